"""An leaves IELTS on 15 March, and Dũng joins it on the 16th. It meets on the 3rd and the 17th."""

from datetime import date

import pytest

from nhip.school.timetable import enrolments
from tests.support.timetable import agenda_of, events_in, subscribe


@pytest.fixture(autouse=True)
async def dated(timetable, calendar_mail):
    await timetable.add("sessions", id="s2", course_id="ielts", date=date(2026, 3, 17))
    await timetable.add("enrollments", person_id="dung", course_id="ielts", first_day=date(2026, 3, 16))
    await timetable.change("UPDATE enrollments SET last_day = '2026-03-15' WHERE person_id = 'an'")


async def test_each_sees_the_sessions_of_their_own_dates(signed_in, db):
    an, dung, mai = [await signed_in(f"{who}@example.com") for who in ("an", "dung", "mai")]
    assert (list(await agenda_of(an, 30)), list(await agenda_of(dung, 30))) == (["s1"], ["s2"])
    assert [len(item["learners"]) for item in (await agenda_of(mai, 30)).values()] == [2, 1]
    feed = await subscribe(an)
    assert len(events_in((await an.get(feed)).content)) == 1
    await db.execute("UPDATE enrollments SET last_day = NULL")
    assert len(events_in((await an.get(feed)).content)) == 2


@pytest.mark.parametrize(
    ("session", "change", "told"),
    [
        ("s1", {"status": "cancelled"}, {"an"}),
        ("s2", {"status": "cancelled"}, {"dung"}),
        ("s1", {"date": "2026-03-18"}, {"an", "dung"}),
    ],
)
async def test_each_is_told_of_the_sessions_that_they_expect(timetable, admin, smtp, session, change, told):
    await admin.patch(f"/api/admin/sessions/{session}", json=change)
    await timetable.wait(minutes=6)
    assert {mail.to.partition("@")[0] for mail in smtp.mails} == {"binh", "mai", "hung", *told}
    assert ("Lê An" in smtp.to("mai@example.com")[0].text) == ("an" in told)


async def test_a_notice_about_a_session_goes_by_its_date(timetable, admin, smtp):
    notice = {"to": {"session_id": "s2"}, "subject": "Books", "body": "Bring them.", "idempotency_key": "k"}
    await admin.post("/api/admin/notices", json=notice)
    await timetable.wait(minutes=6)
    assert {mail.to.partition("@")[0] for mail in smtp.mails} == {"binh", "mai", "hung", "dung"}


async def test_an_enrolment_ends_after_its_last_day_and_starts_afresh(timetable, runtime, admin, db):
    query = "SELECT status, last_day FROM enrollments WHERE person_id = 'an'"
    for days, status in ((13, "active"), (1, "completed")):
        await timetable.wait(days=days)
        await enrolments.end_due(runtime)
        assert await db.fetchval(query) == status
    await admin.put(
        "/api/admin/enrollments", json={"person_id": "an", "course_id": "ielts", "status": "active"}
    )
    assert tuple(await db.fetchrow(query)) == ("active", None)
