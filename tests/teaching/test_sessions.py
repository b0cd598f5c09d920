"""A mentor reads her class lists, and cancels or moves her own sessions."""

import pytest

from nhip.sending import stop_all
from tests.support.forms import submit

SESSIONS = "/api/admin/sessions"
CANCEL = {"status": "cancelled"}


async def test_her_list_has_guardians_contacts_and_none_of_a_child_or_a_revoked_guardian(hung, timetable):
    await timetable.change(
        """UPDATE people SET phone = '+84912000001' WHERE id = 'mai';
           UPDATE people SET phone = '+84912000002' WHERE id IN ('an', 'dung');
           INSERT INTO guardians (guardian_id, learner_id, status) VALUES ('dung', 'an', 'revoked')"""
    )
    for path in ("/teaching/classes/ielts", "/teaching/sessions/s1", "/api/admin/rosters/ielts"):
        text = (await hung.get(path)).text
        assert all(each in text for each in ("Lê An", "mai@example.com", "+84912000001")), path
        assert not any(each in text for each in ("Dũng", "an@example.com", "+84912000002")), path
    for path in ("/teaching/classes/drawing", "/teaching/sessions/d1", "/api/admin/rosters/drawing"):
        assert (await hung.get(path)).status_code == 404, path


async def test_a_substitute_sees_only_those_who_attend_her_session(substitute, timetable):
    await timetable.change("UPDATE enrollments SET first_day = '2026-03-09' WHERE person_id = 'binh'")
    roster = (await substitute.get("/api/admin/rosters/ielts")).json()["items"]
    assert [each["id"] for each in roster] == ["an"]
    assert "/teaching/sessions/s2" in (await substitute.get("/teaching")).text
    for path in ("/teaching/classes/ielts", "/teaching/sessions/s1", "/teaching/cancel/s1"):
        assert (await substitute.get(path)).status_code == 404, path
    assert (await substitute.patch(f"{SESSIONS}/s2", json=CANCEL)).status_code == 200


@pytest.mark.parametrize("calendar_mail", [True, False])
async def test_families_and_the_office_hear_of_her_cancellation_once(
    hung, viewer, timetable, smtp, change_settings, calendar_mail
):
    await change_settings(calendar_mail=calendar_mail)
    page = await hung.get("/teaching/cancel/s1?lang=en")
    stale = await hung.get("/teaching/cancel/s1")
    assert "It is cancelled." in (await submit(hung, page, "change", message="I am ill")).text
    assert "Nothing was changed." in (await submit(hung, stale, "change")).text
    await timetable.wait(minutes=6)
    [mail] = smtp.to("mai@example.com")
    assert "I am ill" in mail.text
    home = (await viewer.get("/admin/today?lang=en")).text
    assert "Cancelled by Phạm Hùng" in home
    assert "I am ill" in home
    assert (await viewer.get("/admin/audit")).text.count("Cancelled a session, as its mentor") == 1


async def test_a_clash_is_asked_about_and_names_nobody_else(lan, timetable, db):
    await timetable.change(
        """INSERT INTO courses (id, slug, title, mentor_id, private_learner_id, mode, venue, address)
           VALUES ('own', 'own', 'Piano', 'hung', 'an', 'offline', 'Phòng 201', '5 Phố Mẫu');
           INSERT INTO sessions (id, course_id, date, start_time, end_time)
           VALUES ('p1', 'own', '2026-03-08', '09:00', '10:00')"""
    )
    asked = await submit(lan, await lan.get("/teaching/move/d1?lang=en"), "change", date="2026-03-08")
    assert "The room is taken" in asked.text
    assert not any(each in asked.text for each in ("Piano", "Lê An", "Hùng"))
    assert "It is moved." in (await submit(lan, asked, "change")).text
    assert await db.fetchval("SELECT date::text FROM sessions WHERE id = 'd1'") == "2026-03-08"


async def test_she_can_change_nothing_else(hung, substitute, runtime, db):
    before = await db.fetch("SELECT * FROM sessions ORDER BY id")

    async def status(session_id, edit):
        return (await hung.patch(f"{SESSIONS}/{session_id}", json=edit)).status_code

    for edit in ({"mentor_id": "lan"}, {"venue": "X"}, CANCEL | {"onward": "run"}, CANCEL | {"tell": False}):
        assert await status("s1", edit) == 403, edit
    assert [await status(each, CANCEL) for each in ("d1", "s2", "none")] == [404] * 3
    assert await status("s1", {"date": "2026-03-01"}) == 400
    await db.execute("UPDATE guardians SET status = 'revoked' WHERE learner_id = 'an'")
    assert await status("s1", CANCEL | {"message": "Meet me instead"}) == 400
    await stop_all.activate(db, "test", await runtime.clock.now(db))
    assert await status("s1", CANCEL) == 409
    assert await db.fetch("SELECT * FROM sessions ORDER BY id") == before


async def test_a_viewer_who_teaches_reads_the_school_and_changes_only_her_own_class(hung, admin, db):
    await db.execute("INSERT INTO staff SELECT address_id, 'viewer' FROM people WHERE id = 'hung'")
    assert (await hung.get("/api/admin/rosters/drawing")).status_code == 200
    assert (await hung.get("/teaching/classes/drawing")).status_code == 404
    assert (await hung.patch(f"{SESSIONS}/d1", json=CANCEL)).status_code == 404
    assert (await hung.post("/admin/sessions/s1", data=CANCEL)).status_code == 403
    assert (await hung.patch(f"{SESSIONS}/s1", json=CANCEL)).status_code == 200


@pytest.mark.parametrize("calendar_mail", [True, False])
async def test_she_undoes_her_own_cancellation(hung, viewer, timetable, smtp, change_settings, calendar_mail):
    await change_settings(calendar_mail=calendar_mail)
    page = await submit(hung, await hung.get("/teaching/cancel/s1?lang=en"), "change")
    await timetable.wait(minutes=6)
    assert "/teaching/put-back/s1" in page.text
    assert "It is back on." in (await submit(hung, await hung.get("/teaching/put-back/s1"), "change")).text
    await timetable.wait(minutes=6)
    assert len({mail.subject for mail in smtp.to("mai@example.com")}) == len(smtp.to("mai@example.com")) == 2
    assert "Cancelled by" not in (await viewer.get("/admin/today?lang=en")).text


@pytest.mark.parametrize("cause", ["office", "closures", "holidays"])
async def test_she_cannot_put_back_what_the_office_keeps_off(hung, admin, cause):
    assert (await hung.patch(f"{SESSIONS}/s1", json=CANCEL)).is_success
    if cause == "office":
        for status in ("scheduled", "cancelled"):
            await admin.patch(f"{SESSIONS}/s1", json={"status": status})
    else:
        closure = {"date": "2026-03-03", "course_ids": ["ielts"], "idempotency_key": "k"}
        body = closure if cause == "closures" else {"name": "Nghỉ", "first_day": "2026-03-03"}
        assert (await admin.post(f"/api/admin/{cause}", json=body)).is_success
    assert (await hung.patch(f"{SESSIONS}/s1", json={"status": "scheduled"})).status_code == 409


async def test_her_changes_stop_at_her_share_of_the_quota(hung, change_settings):
    await change_settings(daily_quota=40)
    moves = [await hung.patch(f"{SESSIONS}/s1", json={"start_time": f"1{n}:00"}) for n in range(3)]
    assert [each.status_code for each in moves] == [200, 200, 429]
