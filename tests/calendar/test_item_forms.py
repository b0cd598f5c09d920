"""What is typed into a session's, a course's or an event's form takes effect, and is mailed in good time."""

from datetime import date

import pytest

from tests.calendar.test_term import COURSE, EVENT, SESSION, fill, questions
from tests.support.forms import submit

pytestmark = pytest.mark.usefixtures("calendar_mail")
LINK = "https://meet.example.com/new-room"


@pytest.fixture
async def office(timetable, editor):
    await timetable.add("registrations", event_id="talk", person_id="mai")
    await timetable.add("sessions", id="s2", course_id="ielts", date=date(2026, 3, 10))
    await editor.get("/admin/courses?lang=en")
    return editor


@pytest.mark.parametrize(("path", "table"), [(SESSION, "sessions"), (EVENT, "events")])
async def test_cancelling_what_a_colleague_has_just_edited_cancels_it_when_saved_again(
    office, timetable, db, smtp, path, table
):
    page = await office.get(path)
    await office.patch(f"/api{path}", json={"title": "Mock exam"})
    refused = await submit(office, page, "cancel-form", message="Snow.")
    assert refused.status_code == 409
    await submit(office, refused, table.removesuffix("s"))
    assert await db.fetchval(f"SELECT status FROM {table} WHERE title = 'Mock exam'") == "cancelled"
    await timetable.wait(minutes=6)
    assert ["Snow." in mail.text for mail in smtp.to("mai@example.com")] == [True]


async def test_a_cancellation_whose_message_is_refused_still_cancels_once_that_is_mended(office, db):
    refused = await fill(office, SESSION, "cancel-form", message="See https://zoom.us/j/123456789")
    assert "Save, and cancel the session" in refused.text
    await submit(office, refused, "session", message="See you next week.")
    assert await db.fetchval("SELECT status FROM sessions WHERE id = 's1'") == "cancelled"


@pytest.mark.parametrize(
    ("path", "form", "typed", "said"),
    [
        (SESSION, "session", {"meeting_url": LINK}, "Nobody is emailed"),
        (SESSION, "session", {"mentor_id": "lan"}, "Only the mentors"),
        (SESSION, "session", {}, "Nobody is emailed"),
        (SESSION, "session", {"start_time": "18:00", "quiet": "on"}, "Nobody is emailed"),
        (COURSE, "course", {"mentor_id": "lan"}, "Only the mentors"),
        (EVENT, "event", {"meeting_url": LINK}, "Nobody is emailed"),
    ],
)
async def test_a_message_that_families_would_not_get_is_asked_about(office, path, form, typed, said):
    asked = await fill(office, path, form, message="Bring a pencil.", **typed)
    assert [each.startswith(said) for each in questions(asked)] == [True]
    assert "Bring a pencil." in asked.text
    assert (await submit(office, asked, form)).history


async def test_a_slip_and_a_message_that_will_not_go_are_each_asked_about_once(office, db):
    page = await fill(office, SESSION, "session", start_time="03:00", message="Early!", quiet="on")
    page = await submit(office, page, "session")
    assert questions(page)[0].startswith("Nobody is emailed")
    await submit(office, page, "session")
    assert await db.fetchval("SELECT start_time::text FROM sessions WHERE id = 's1'") == "03:00:00"


async def test_a_second_session_gets_its_five_minutes_and_both_are_one_mail(office, timetable, smtp):
    await office.patch("/api/admin/sessions/s1", json={"start_time": "18:00"})
    await timetable.wait(minutes=4)
    await office.patch("/api/admin/sessions/s2", json={"start_time": "18:00"})
    await timetable.wait(minutes=4)
    assert smtp.mails == []
    await timetable.wait(minutes=1)
    assert len(smtp.to("mai@example.com")) == 1


async def test_steady_edits_put_off_an_earlier_one_for_twenty_minutes_at_most(office, timetable, smtp):
    await office.patch("/api/admin/sessions/s1", json={"status": "cancelled"})
    for n in range(5):
        assert smtp.mails == []
        await office.patch("/api/admin/events/talk", json={"starts_at": f"2026-03-06T18:0{n}"})
        await timetable.wait(minutes=3)
        await office.patch("/api/admin/sessions/s2", json={"start_time": f"18:0{n}"})
        await timetable.wait(minutes=1)
    assert len(smtp.to("mai@example.com")) == 2
    assert not any("18:04" in mail.text for mail in smtp.to("an@example.com"))
    await timetable.wait(minutes=4)
    assert ["18:04" in mail.text for mail in smtp.to("an@example.com")] == [False, True]


async def test_steady_edits_put_off_an_urgent_change_for_two_minutes_at_most(office, timetable, smtp):
    await timetable.wait(days=1, hours=9, minutes=30)
    for n in range(3):
        assert smtp.to("an@example.com") == []
        await office.patch("/api/admin/sessions/s1", json={"start_time": f"19:1{n}"})
        await timetable.wait(seconds=41)
    assert ["19:12" in mail.text for mail in smtp.to("an@example.com")] == [True]
