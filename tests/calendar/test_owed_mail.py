"""Mail goes in order, and what is owed outlives its row. Tuesday's closure concerns four addresses."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from nhip.members import settings
from nhip.runtime import open_runtime
from nhip.sending import outbox_sender, stop_all
from tests.support.forms import submit

CLOSURES, NOTICES = "/api/admin/closures", "/api/admin/notices"
STORM = {"date": "2026-03-03", "message": "Bão.", "idempotency_key": "storm"}
NOTICE = {"to": {"course_id": "ielts"}, "subject": "Sách", "body": "Mang sách.", "idempotency_key": "k"}
KNOWINGLY = {"despite_stop": True}
OFF, ON = "Nghỉ học", "Vẫn học"
MAI, LATER = "mai@example.com", "450 4.2.1 try later"


@pytest.fixture
def heard(smtp):
    """How each address's subjects begin, in order."""

    def read():
        found = {}
        for mail in smtp.mails:
            found.setdefault(mail.to.partition("@")[0], []).append(
                " ".join(mail.subject.partition(":")[0].split()[:2])
            )
        return found

    return read


@pytest.fixture
def post(admin):
    async def call(path, body):
        return (await admin.post(path, json=body)).raise_for_status().json()

    return call


@pytest.fixture
def press_stop_all(timetable, db):
    async def press():
        await stop_all.activate(db, "test", await timetable.runtime.clock.now(db))

    return press


@pytest.fixture
def at_rcpt(timetable, smtp, home, config, db):
    """Another worker sends what is due, and its mail to Mai waits at RCPT until the block ends."""

    @asynccontextmanager
    async def hold(*, then_refused=False):
        smtp.hang("rcpt", to=MAI, times=1)
        async with open_runtime(home, config) as other:
            sending = asyncio.create_task(outbox_sender.send_due(other))
            await smtp.hanging.wait()
            while await db.fetchval("SELECT count(*) FROM outbox_mails WHERE status <> 'sent'") > 1:
                await asyncio.sleep(0.02)
            yield
            smtp.heal()
            if then_refused:
                smtp.refuse(LATER, "data", to=MAI, times=1)
            await sending
        await timetable.wait(minutes=2)

    return hold


@pytest.fixture
def half_told(timetable, smtp, post, press_stop_all):
    """Closes the day, and stops all once An and Bình have been told."""

    async def close():
        for who in ("mai", "hung"):
            smtp.refuse(LATER, to=f"{who}@example.com")
        made = await post(CLOSURES, STORM)
        await timetable.wait()
        await press_stop_all()
        smtp.heal()
        await timetable.wait(minutes=20)
        assert len(smtp.mails) == 2
        return f"{CLOSURES}/{made['id']}"

    return close


@pytest.mark.parametrize(("refused", "expected"), [(False, [OFF, ON]), (True, None)])
async def test_a_reversal_never_overtakes_the_closure_that_another_worker_holds(
    timetable, post, at_rcpt, heard, refused, expected
):
    made = await post(CLOSURES, STORM)
    async with at_rcpt(then_refused=refused):
        await post(f"{CLOSURES}/{made['id']}/reverse", {})
        await timetable.wait()
        assert heard() == {who: [OFF, ON] for who in ("an", "binh", "hung")}
    assert heard().get("mai") == expected


async def test_a_dead_workers_mail_holds_up_the_next_only_for_a_while(timetable, post, db, heard):
    made = await post(CLOSURES, STORM)
    await timetable.wait()
    await db.execute("UPDATE deliveries SET status = 'sending'")
    await post(f"{CLOSURES}/{made['id']}/reverse", {})
    await timetable.wait()
    assert heard()["mai"] == [OFF]
    await db.execute("UPDATE outbox SET leased_until = leased_until - interval '3 minutes'")
    await timetable.wait()
    assert heard()["mai"] == [OFF, ON]


async def test_a_correction_does_not_overtake_the_notice_that_was_put_off(timetable, post, smtp, heard):
    smtp.refuse(LATER, to=MAI, times=1)
    await post(NOTICES, NOTICE)
    await timetable.wait()
    await post(NOTICES, NOTICE | {"subject": "Vở", "idempotency_key": "k2"})
    await timetable.wait()
    await timetable.wait(minutes=2)
    assert heard()["mai"] == heard()["an"] == ["Sách", "Vở"]


async def test_a_mail_withdrawn_in_flight_and_then_refused_is_written_afresh(post, at_rcpt, load, smtp):
    await post(CLOSURES, STORM)
    async with at_rcpt(then_refused=True):
        await load("guardians", "guardian_id,learner_id,status\nmai,an,revoked")
    (mail,) = smtp.to(MAI)
    assert ("Lê Bình" in mail.text, "Lê An" in mail.text) == (True, False)


@pytest.mark.parametrize("mail", ["closure", "notice", "reminder"])
async def test_erasing_one_child_leaves_the_parent_her_mail(timetable, admin, post, smtp, db, mail):
    smtp.refuse(LATER, to=MAI)
    if mail == "reminder":
        await timetable.wait(hours=8)
        now = await timetable.runtime.clock.now(db)
        await settings.write(db, {"class_reminders": True}, "test", now)
        await db.execute(
            "INSERT INTO due_work (topic, key, due_at) VALUES ('calendar.class_reminders', '2026-03-03', $1)",
            now,
        )
    elif mail == "notice":
        await post(NOTICES, NOTICE | {"body": "Lê An và Lê Bình mang sách."})
    else:
        made = await post(CLOSURES, STORM)
    await timetable.wait()
    (await admin.delete("/api/admin/persons/an")).raise_for_status()
    smtp.heal()
    await timetable.wait(minutes=2)
    (sent,) = smtp.to(MAI)
    assert ("Lê Bình" in sent.text, "Lê An" in sent.text, len(smtp.mails)) == (True, False, 4)
    if mail == "closure":
        assert (await admin.get(f"{CLOSURES}/{made['id']}")).json()["not_reached"] == []


async def test_closing_again_after_stop_all_tells_the_rest(timetable, half_told, post, heard, smtp):
    path = await half_told()
    for _ in range(2):
        again = await post(CLOSURES, STORM | KNOWINGLY | {"message": "Bão to.", "idempotency_key": "again"})
        await timetable.wait()
    assert heard() == {who: [OFF] for who in ("an", "binh", "hung", "mai")}
    assert (f"{CLOSURES}/{again['id']}", again["mail"]["sent"]) == (path, 4)
    assert "Bão to." in smtp.to(MAI)[0].text
    await post(f"{path}/reverse", KNOWINGLY)
    await timetable.wait()
    assert heard() == {who: [OFF, ON] for who in ("an", "binh", "hung", "mai")}


async def test_only_the_told_hear_of_a_reversal_after_stop_all(
    timetable, half_told, post, heard, calendar_mail
):
    path = await half_told()
    await calendar_mail(True)
    await timetable.change("UPDATE people SET given_name = 'Mai' WHERE id = 'mai'")
    await timetable.wait(minutes=20)
    await post(f"{path}/reverse", {})
    await timetable.wait(minutes=20)
    assert heard() == {"an": [OFF, ON], "binh": [OFF, ON]}


async def test_the_closures_page_tells_the_rest(timetable, half_told, admin, editor, heard):
    path = (await half_told()).removeprefix("/api")
    assert (
        f'href="{path}"'
        in (await admin.get("/admin/closures?date=2026-03-03")).text.partition("</form>\n")[2]
    )
    assert "/tell" not in (await editor.get(path)).text
    page = await submit(admin, await admin.get(path), "/tell")
    await timetable.wait()
    assert ("/tell" in page.text, heard()) == (False, {who: [OFF] for who in ("an", "binh", "hung", "mai")})


@pytest.mark.parametrize(("path", "body"), [(CLOSURES, STORM), (NOTICES, NOTICE)])
async def test_mail_that_bounced_goes_to_the_corrected_address_once(
    timetable, post, smtp, load, heard, path, body
):
    smtp.refuse("550 5.1.1 No such user", to=MAI)
    await post(path, body)
    await timetable.wait()
    for rows in ("id,email\nmai,right@example.com", "id,name\nmai,Mai"):
        await load("people", rows)
        await timetable.wait(minutes=2)
    assert (len(heard()["right"]), len(smtp.mails)) == (1, 4)


async def test_a_change_of_mentor_that_was_stopped_is_told_with_the_next_news(
    timetable, calendar_mail, admin, smtp, press_stop_all
):
    smtp.refuse(LATER)
    await admin.patch("/api/admin/sessions/s1", json={"mentor_id": "lan"})
    await timetable.wait(minutes=6)
    await press_stop_all()
    smtp.heal()
    await calendar_mail(True)
    await admin.patch("/api/admin/sessions/s1", json={"start_time": "18:00"})
    await timetable.wait(minutes=6)
    (old,), (new,) = smtp.to("hung@example.com"), smtp.to("lan@example.com")
    assert ("không còn dạy" in old.text, "18:00" in old.text, "18:00" in new.text) == (True, False, True)


async def test_a_seat_that_opened_is_told_at_the_guests_new_address(timetable, calendar_mail, smtp, load):
    smtp.refuse(LATER, to="dung@example.com")
    await timetable.add("registrations", event_id="talk", person_id="dung", status="waiting")
    await timetable.wait()
    await load("people", "id,email\ndung,new@example.com")
    await timetable.wait(minutes=2)
    assert [(mail.to, mail.subject) for mail in smtp.mails] == [
        ("new@example.com", "Bạn đã có chỗ: Luyện nói")
    ]


async def test_the_waiting_list_hears_when_a_postponed_event_has_its_date(
    timetable, calendar_mail, admin, smtp
):
    await timetable.change("UPDATE events SET capacity = 1")
    await timetable.add("registrations", event_id="talk", person_id="an")
    await timetable.add("registrations", event_id="talk", person_id="chi", status="waiting")
    for edit in ({"status": "draft"}, {"status": "scheduled", "starts_at": "2026-03-20T18:00"}):
        (await admin.patch("/api/admin/events/talk", json=edit)).raise_for_status()
        await timetable.wait(minutes=6)
    _, mail = smtp.to("chi@example.com")
    assert (mail.subject, list(mail.parsed.iter_attachments())) == ("Đã có lịch lại: Luyện nói", [])
    assert [
        text in mail.text for text in ("20/3", "vẫn ở trong danh sách chờ", "Chỗ của bạn", "đính kèm")
    ] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(("path", "body"), [(CLOSURES, STORM), (NOTICES, NOTICE)])
async def test_after_stop_all_only_an_admin_who_was_told_can_send(
    timetable, admin, editor, smtp, db, press_stop_all, path, body
):
    await press_stop_all()
    assert (await editor.post(path, json=body | KNOWINGLY)).status_code == 403
    assert (await admin.post(path, json=body)).status_code == 409
    assert await db.fetchval("SELECT count(*) FROM sessions WHERE status = 'cancelled'") == 0
    assert (await admin.post(path, json=body | KNOWINGLY)).status_code == 201
    await timetable.wait()
    assert (len(smtp.mails), await stop_all.is_active(db)) == (4, True)
    for page in ("/admin", "/admin/mode"):
        assert "Mọi thư đang bị dừng" in (await editor.get(page)).text
    # Off by choice is no stop.
    for mode in ("preview", "off"):
        await settings.write(db, {"mode": mode}, "test", await timetable.runtime.clock.now(db))
    assert (await editor.post(path, json=body | {"idempotency_key": "later"})).status_code == 201


@pytest.mark.parametrize("form", ["closure", "notice"])
async def test_a_page_from_before_stop_all_sends_nothing_until_it_has_said_so(
    admin, timetable, db, press_stop_all, form
):
    async def last_page():
        if form == "closure":
            page = await admin.get("/admin/closures?date=2026-03-03")
            return await submit(admin, page, "closure", message="Bão")
        typed = {"subject.vi": "Sách", "body.vi": "Mang sách.", "to": "all"}
        return await submit(
            admin, await admin.get("/admin/notices/new", follow_redirects=True), "writing", **typed
        )

    async def queued_by(page):
        await submit(admin, page, "closure" if form == "closure" else "/send")
        return await db.fetchval("SELECT EXISTS (SELECT FROM outbox)")

    stale = await last_page()
    await press_stop_all()
    assert not await queued_by(stale)
    page = await last_page()
    assert "Mọi thư đang bị dừng" in page.text
    assert await queued_by(page)
