"""An address's timeline, reading its mail, and sending that anew. Mai is the mother of An and Bình."""

import asyncio
import re
from collections import Counter
from datetime import timedelta

import pytest

from nhip.base import addresses
from nhip.base.permissions import Permission, Scope
from nhip.calendar import class_reminders
from nhip.members import settings
from nhip.notices.roundups import evening
from nhip.sending import outbox, stop_all
from nhip.timeline import counts, entries
from tests.support.forms import submit
from tests.support.reading import read

MAI, LATER = "mai@example.com", "450 4.2.1 try later"
CLOSURES, NOTICES = "/api/admin/closures", "/api/admin/notices"
STORM = {"date": "2026-03-03", "message": "Bão.", "idempotency_key": "storm"}
NOTICE = {"to": {"course_id": "ielts"}, "subject": "Sách", "body": "Mang sách.", "idempotency_key": "k"}
SIGNED = re.compile(r"[?&;](?:s|t|token)=")


@pytest.fixture
def post(admin):
    async def call(path, body):
        return (await admin.post(path, json=body)).raise_for_status().json()

    return call


@pytest.fixture
async def mai(timetable, timeline_of):
    return await timeline_of(MAI)


@pytest.fixture
def send(timetable, post, db):
    async def one(mail):
        now = await timetable.runtime.clock.now(db)
        if mail == "reminder":
            await settings.write(db, {"class_reminders": True}, "test", now)
            await evening.ask_if_due(db, timetable.runtime.config, now + timedelta(hours=8))
            await timetable.wait(hours=8)
            return None
        made = await (post(CLOSURES, STORM) if mail == "closure" else post(NOTICES, NOTICE))
        await timetable.wait()
        return made

    return one


async def test_each_path_is_on_the_timeline_and_a_days_counts_add_up(
    timetable, send, mai, timeline_of, admin, client, smtp, db, config
):
    smtp.refuse(LATER, to="hung@example.com")
    for mail in ("notice", "reminder", "closure"):
        await send(mail)
    await client.post("/v1/auth/code", json={"email": MAI})
    listed = await mai.mails()
    assert [one["path"] for one in listed] == ["confirmation", "closure", "calendar", "notice"]
    assert [one["subject"] for one in listed] == [None, *(mail.subject for mail in smtp.to(MAI)[2::-1])]
    waiting = (await (await timeline_of("hung@example.com")).mails())[-1]
    assert (waiting["subject"], waiting["status"], waiting["why"]) == (
        "Sách",
        "waiting",
        "E_RECIPIENT_TEMPORARY",
    )

    everyone = Counter()
    for (email,) in await db.fetch("SELECT email FROM addresses"):
        everyone.update((one["path"], one["status"]) for one in await (await timeline_of(email)).mails())
    counted = Counter()
    for count in (await admin.get("/api/admin/mail-counts")).json():
        counted[count["path"], count["status"]] += count["n"]
    assert counted == everyone
    today = config.school.day_of(await timetable.runtime.clock.now(db))
    lately = await counts.lately(db, Scope.unlimited("test"), config, today)
    assert {one.path: one.counts["sent"] for one in lately} == {"closure": 3, "calendar": 3, "notice": 3}


async def test_reading_shows_no_code_no_signed_link_and_nothing_beyond_ones_rights(
    timetable, send, mai, admin, client, smtp, db
):
    await send("reminder")
    await client.post("/v1/auth/code", json={"email": MAI})
    code, reminder = await mai.mails()
    assert SIGNED.search(smtp.to(MAI)[0].text)
    assert (await mai.open(code))["mail"] is None
    assert (await mai.resend(code)).status_code == 409
    assert not SIGNED.search((await admin.post("/api/admin/person-exports/mai")).text)
    for days in (0, 3):
        now = await timetable.runtime.clock.now(db)
        await outbox.tidy(db, now + timedelta(days=days), keep=timedelta(days=90))
        mail = (await mai.open(reminder))["mail"]
        assert "Lê An" in mail["text"]
        assert not SIGNED.search(mail["text"] + mail["html"])
    narrow = Scope("test", frozenset({Permission.PEOPLE_READ}))
    assert {one.subject for one in (await entries.page(timetable.runtime, db, narrow, mai.id)).items} == {
        None
    }


@pytest.mark.parametrize("mail", ["closure", "notice", "reminder"])
async def test_a_mail_goes_anew_once_however_often_it_is_asked(timetable, send, mai, smtp, signed_in, mail):
    await send(mail)
    (first,) = await mai.mails()
    answers = await asyncio.gather(mai.resend(first), mai.resend(first))
    await timetable.wait()
    answers.append(await mai.resend(first))
    await timetable.wait()
    second, _ = await mai.mails()
    assert {answer.json()["id"] for answer in answers} == {second["id"]}
    assert (second["anew"], second["status"]) == (True, "sent")
    assert [each.text for each in smtp.to(MAI)] == [smtp.to(MAI)[0].text] * 2
    (await mai.resend(second)).raise_for_status()
    await timetable.wait()
    assert (len(smtp.to(MAI)), len(smtp.to("an@example.com"))) == (3, 1)


@pytest.mark.parametrize("asked_first", [False, True])
@pytest.mark.parametrize(
    ("mail", "change"),
    [
        ("closure", "reversed"),
        ("closure", "one child"),
        ("closure", "suppressed"),
        ("notice", "both children"),
        ("notice", "stop-all"),
        ("reminder", "switched off"),
    ],
)
async def test_a_mail_never_goes_anew_after_what_would_have_stopped_it(
    timetable, send, mai, post, load, smtp, db, config, mail, change, asked_first
):
    made = await send(mail)
    (first,) = await mai.mails()
    if asked_first:
        (await mai.resend(first)).raise_for_status()
    now = await timetable.runtime.clock.now(db)
    if change == "reversed":
        await post(f"{CLOSURES}/{made['id']}/reverse", {})
    elif change == "suppressed":
        await db.execute("UPDATE addresses SET suppressed_at = $1 WHERE email = $2", now, MAI)
    elif change == "stop-all":
        await stop_all.activate(db, "test", now)
    elif change == "switched off":
        await class_reminders.switch(db, config, mai.id, False, now)
    else:
        revoked = "mai,an,revoked" + "\nmai,binh,revoked" * (change == "both children")
        await load("guardians", f"guardian_id,learner_id,status\n{revoked}")
    if not asked_first:
        assert (await mai.resend(first)).status_code == 409
    await timetable.wait(minutes=10)
    assert [each.subject for each in smtp.to(MAI)].count(first["subject"]) == 1
    # She had the closure, so its lost copy must not keep her from hearing that it is off.
    assert len(smtp.to(MAI)) == 1 + (change == "reversed")


async def test_a_refused_closure_that_goes_anew_counts_as_told(timetable, send, mai, admin, post, smtp):
    smtp.refuse("552 5.2.2 mailbox full", to=MAI, times=1)
    made = await send("closure")
    (first,) = await mai.mails()
    assert first["status"] == "failed"
    page = f"/admin/people/mail/{mai.id}/{first['id']}"
    await submit(admin, await admin.get(page), "anew")
    await timetable.wait()
    assert [one["status"] for one in await mai.mails()] == ["sent", "failed"]
    assert (await admin.get(f"{CLOSURES}/{made['id']}")).json()["not_reached"] == []
    assert "sent anew already" in await read(admin, page)
    await post(f"{CLOSURES}/{made['id']}/reverse", {})
    await timetable.wait()
    assert len(smtp.to(MAI)) == 2


@pytest.mark.parametrize(("mail", "path"), [("closure", CLOSURES), ("notice", NOTICES)])
async def test_a_second_copy_takes_nothing_from_the_report_and_is_no_second_mailing(
    timetable, send, mai, admin, smtp, db, config, mail, path
):
    made = await send(mail)
    report = f"{path}/{made['id']}"
    before = (await admin.get(report)).json()
    smtp.refuse(LATER, to=MAI, times=1)
    (await mai.resend((await mai.mails())[0])).raise_for_status()
    await timetable.wait()
    assert (await mai.mails())[0]["status"] == "waiting"
    assert (await admin.get(report)).json() == before

    await timetable.wait(minutes=30)
    today = config.school.day_of(await timetable.runtime.clock.now(db))
    (mailing,) = await counts.lately(db, Scope.unlimited("test"), config, today)
    assert mailing.counts == {"sent": 5 if mail == "notice" else 4}


async def test_what_is_kept_for_reading_is_exported_and_erased(timetable, send, admin, post, db):
    await send("closure")
    await post(NOTICES, NOTICE | {"subject": "Chúc mừng Lê An"})
    await timetable.wait()
    later = await timetable.runtime.clock.now(db) + timedelta(days=3)
    await outbox.tidy(db, later, keep=timedelta(days=90))
    assert "Chúc mừng Lê An" in (await admin.post("/api/admin/person-exports/mai")).text
    (await admin.delete("/api/admin/persons/an")).raise_for_status()
    assert not await db.fetchval("SELECT count(*) FROM outbox o WHERE o::text LIKE '%Lê An%'")


async def test_a_childs_page_leads_to_her_guardians_mail(send, admin, db):
    await send("notice")
    child = (await admin.get("/admin/people/view/an?lang=en")).text
    assert re.search(r'href="/admin/people/view/mai">.*See the mail to Trần Thị Mai', child)
    page = await read(admin, "/admin/people/view/mai")
    assert page.index("Notice or post Sent") < page.index("Household")
    other = (await addresses.find(db, "dung@example.com")).id
    assert (await admin.get(f"/admin/people/mail/{other}/o1")).status_code == 404
