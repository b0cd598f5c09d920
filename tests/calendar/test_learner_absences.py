"""A family marks a learner absent. The clock starts on Monday, and An's class s1 is on Tuesday at 19:00."""

import asyncio

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.daily import retention
from nhip.privacy import disclosure, erasure, subjects
from tests.support.forms import submit

HUNG, LAN = "hung@example.com", "lan@example.com"


@pytest.fixture
async def mai(timetable, signed_in):
    return await signed_in("mai@example.com")


@pytest.fixture
async def tuesday(timetable, mentor_tools):
    await timetable.wait(days=1)


async def mark(client, status=201, **body):
    session = {} if "first_day" in body else {"session_id": "s1"}
    response = await client.post("/v1/absences", json={"learner_id": "an"} | session | body)
    assert response.status_code == status, response.text
    return response.json().get("id")


async def listed(client):
    return (await client.get("/v1/absences")).json()["items"]


def subjects_to(smtp, address):
    return [mail.subject for mail in smtp.to(address)]


async def test_an_absence_for_a_later_day_is_on_the_pages_and_mails_nobody(
    timetable, mai, hung, lan, admin, smtp
):
    page = await submit(mai, await mai.get("/calendar?lang=en"), "/absences", learner_id="an", note="<b>Flu")
    assert "Lê An is marked absent. The mentor can see it." in page.text
    assert "Absent: Lê An" in page.text and "Lê Bình will be absent" in page.text
    for client, path in ((hung, "/teaching"), (admin, "/admin/sessions/s1"), (admin, "/admin/absences")):
        assert "&lt;b&gt;Flu" in (await client.get(path)).text
    assert "Flu" not in (await lan.get("/teaching")).text
    await timetable.wait(days=1)
    await timetable.change("UPDATE courses SET title = 'IELTS 2' WHERE id = 'ielts'")
    await timetable.wait()
    assert smtp.mails == []

    await submit(mai, page, "/take-back")
    assert "Flu" not in (await hung.get("/teaching")).text and await listed(mai) == []


async def test_todays_mentor_is_mailed_once_and_again_if_it_is_taken_back(timetable, tuesday, mai, smtp):
    body = {"session_id": "s1", "learner_id": "an", "note": "[Sốt](https://example.net) {{ 1 }}"}
    taps = await asyncio.gather(*(mai.post("/v1/absences", json=body) for _ in range(3)))
    assert sorted(tap.status_code for tap in taps) == [201, 409, 409]
    await timetable.wait()
    await timetable.written()
    await timetable.wait()
    (mail,) = smtp.mails
    assert (mail.to, mail.subject) == (HUNG, "Vắng hôm nay: Lê An")
    assert body["note"] in mail.text and 'href="https://example.net' not in mail.html
    assert "The mentor has been emailed." in (await mai.get("/calendar?lang=en")).text

    (absence,) = await listed(mai)
    answers = [(await mai.delete(f"/v1/absences/{absence['id']}")).status_code for _ in range(2)]
    await timetable.wait()
    assert answers == [204, 409]
    assert subjects_to(smtp, HUNG) == ["Vắng hôm nay: Lê An", "Vẫn đi học: Lê An"]


async def test_one_that_is_taken_back_before_its_mail_goes_mails_nobody_and_cannot_go_on_for_ever(
    timetable, tuesday, mai, smtp
):
    for _ in range(5):
        await mai.delete(f"/v1/absences/{await mark(mai)}")
    await mark(mai, 409)
    await timetable.wait()
    assert smtp.mails == [] and await listed(mai) == []


async def test_the_mail_is_on_the_mentors_timeline_and_in_the_days_count(timetable, tuesday, mai, admin, db):
    await mark(mai)
    await timetable.wait()
    (count,) = (await admin.get("/api/admin/mail-counts?date=2026-03-03")).json()
    assert (count["path"], count["status"], count["n"]) == ("calendar", "sent", 1)
    row = await db.fetchrow("SELECT address_id, id FROM outbox")
    assert "không giữ bản sao" in (await admin.get(f"/admin/people/mail/{row[0]}/o{row[1]}")).text
    assert (await admin.get("/admin/today")).is_success


async def test_the_mail_follows_a_change_of_mentor_and_a_cancellation(timetable, tuesday, mai, lan, smtp):
    await mark(mai, note="Dentist")
    await timetable.change("UPDATE sessions SET mentor_id = 'lan' WHERE id = 's1'")
    await timetable.wait()
    assert [mail.to for mail in smtp.mails] == [LAN]
    assert "Dentist" in (await lan.get("/teaching")).text

    await mark(mai, learner_id="binh")
    await timetable.change("UPDATE sessions SET status = 'cancelled' WHERE id = 's1'")
    await timetable.wait()
    assert len(smtp.mails) == 1 and "Dentist" not in (await lan.get("/teaching")).text


async def test_a_session_that_moves_to_another_day_expects_her_again(timetable, mai):
    await mark(mai)
    await mark(mai, learner_id="binh", first_day="2026-03-03", last_day="2026-03-04")
    await timetable.change("UPDATE sessions SET date = '2026-03-04' WHERE id = 's1'")
    assert {one["learner_id"]: one["session_ids"] for one in await listed(mai)} == {"an": [], "binh": ["s1"]}
    assert "That class was moved or cancelled" in (await mai.get("/calendar?lang=en")).text
    await mark(mai)


async def test_without_mentor_tools_the_page_says_that_only_the_office_sees_it(timetable, mai, smtp):
    await timetable.wait(days=1)
    page = await submit(mai, await mai.get("/calendar/absences?lang=en"), "absence", learner_id="an")
    await timetable.wait()
    assert "Only the office can see it" in page.text and smtp.mails == []


async def test_the_other_parent_sees_the_absence_but_not_the_note_and_cannot_undo_it(
    timetable, mai, signed_in, admin
):
    await timetable.add("guardians", guardian_id="dung", learner_id="an")
    dung, absence = await signed_in("dung@example.com"), await mark(mai, note="At my sister's")
    await mark(mai, learner_id="binh")
    page = await dung.get("/calendar?lang=en")
    assert "Absent: Lê An" in page.text
    assert not any(text in page.text for text in ("my sister", "Mai", "Bình", "take-back"))
    assert [one["note"] for one in await listed(dung)] == [None]
    assert (await dung.delete(f"/v1/absences/{absence}")).status_code == 403
    again = await dung.post(
        "/calendar/absences",
        data={"session_id": "s1", "learner_id": "an", "note": "x"},
        follow_redirects=True,
    )
    assert "marked absent already" in again.text and "Your note was not saved." in again.text

    await timetable.change("UPDATE guardians SET status = 'revoked' WHERE guardian_id = 'mai'")
    assert await listed(dung) == await listed(mai) == []


async def test_nor_does_he_read_the_note_as_the_childs_mentor(timetable, tuesday, mai, hung, smtp):
    await timetable.add("guardians", guardian_id="hung", learner_id="an")
    await mark(mai, note="At my sister's")
    await timetable.wait()
    for text in (smtp.to(HUNG)[0].text, (await hung.get("/teaching")).text):
        assert "Lê An" in text and "my sister" not in text


async def test_bad_input_changes_nothing(timetable, mai, signed_in, db):
    await mark(mai, 404, learner_id="chi", session_id="d1")
    await mark(mai, 404, session_id="d1")
    await mark(mai, 404, session_id="none")
    await mark(mai, 404, learner_id="chi", first_day="2026-03-03")
    await mark(await signed_in("an@example.com"), 403)
    await mark(mai, 400, first_day="2026-03-01")
    await mark(mai, 400, first_day="2026-03-04", last_day="2026-03-03")
    await mark(mai, 400, first_day="2026-03-04", last_day="9999-12-31")
    await mark(mai, 400, session_id=None)
    await mark(mai, 400, note="x" * 301)
    await timetable.wait(days=1, hours=12)
    await mark(mai, 409)
    assert await db.fetchval("SELECT count(*) FROM absences") == 0


async def test_an_adult_marks_herself_and_the_office_marks_for_a_family(
    timetable, mai, signed_in, editor, viewer
):
    await timetable.add("enrollments", person_id="dung", course_id="ielts")
    own = await mark(await signed_in("dung@example.com"), learner_id="dung")
    assert (await mai.delete(f"/v1/absences/{own}")).status_code == 404

    page = await submit(
        editor, await editor.get("/admin/sessions/s1"), "absence", learner_id="an", note="Dad rang"
    )
    assert "Dad rang" in page.text
    (absence,) = await listed(mai)
    assert absence["note"] is None
    assert (await viewer.delete(f"/api/admin/absences/{absence['id']}")).status_code == 403
    assert (await mai.delete(f"/v1/absences/{absence['id']}")).status_code == 204
    await submit(editor, await editor.get("/admin/absences?learner_id=an"), "absence", last_day="2026-03-09")
    assert [one["session_ids"] for one in await listed(mai)] == [["s1"]]


async def test_it_is_merged_exported_erased_and_dropped_in_time(
    timetable, tuesday, mai, admin, runtime, db, smtp
):
    await mark(mai, note="Fever")
    await mark(mai, learner_id="binh")
    await timetable.add("people", id="an2", name="Lê An")
    assert (await admin.post("/api/admin/persons/an2/merge", json={"other_id": "an"})).status_code == 200
    child = await subjects.by_person(db, "an2")
    assert [row["note"] for row in (await disclosure.disclose(db, COMMAND_LINE, child))["absences"]] == [
        "Fever"
    ]

    await erasure.erase(runtime, COMMAND_LINE, db, child)
    await timetable.wait()
    assert subjects_to(smtp, HUNG) == ["Vắng hôm nay: Lê Bình"]
    assert not await db.fetchval("SELECT count(*) FROM outbox o WHERE o::text ~ 'Fever'")
    for days, left in ((30, 2), (1, 0)):
        await timetable.wait(days=days)
        await retention.purge(db, runtime.config, await runtime.clock.now(db))
        assert (
            await db.fetchval("SELECT (SELECT count(*) FROM absences) + count(*) FROM absence_mails") == left
        )
