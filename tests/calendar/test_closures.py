"""Tuesday has IELTS in the evening and Drawing in the morning. Calendar mail is off, as it is by default."""

import asyncio

import pytest

from nhip.sending import stop_all
from tests.support.forms import submit
from tests.support.timetable import ROOM, agenda_of

CLOSURES = "/api/admin/closures"
STORM = {"date": "2026-03-03", "message": "Bão số 3.\nCác con ở nhà.", "idempotency_key": "storm"}
EVERYONE = [f"{who}@example.com" for who in ("an", "binh", "chi", "hung", "lan", "mai")]


@pytest.fixture(autouse=True)
async def tuesday(timetable):
    await timetable.add("sessions", id="d0", course_id="drawing", date="2026-03-03", start_time="09:00")
    await timetable.add("enrollments", person_id="an", course_id="drawing")


async def cancelled(db):
    return await db.fetchval("SELECT ARRAY(SELECT id FROM sessions WHERE status = 'cancelled' ORDER BY id)")


async def test_each_address_gets_one_mail_at_once_with_its_own_classes(
    timetable, editor, smtp, db, signed_in
):
    answers = await asyncio.gather(*(editor.post(CLOSURES, json=STORM) for _ in range(2)))
    assert [(each.status_code, each.json()["households"]) for each in answers] == [(201, 3)] * 2
    await timetable.wait()
    assert sorted(mail.to for mail in smtp.mails) == EVERYONE
    await timetable.wait(hours=1)
    assert (len(smtp.mails), await cancelled(db)) == (6, ["d0", "s1"])
    (mai,), (binh,), (hung,) = (smtp.to(f"{who}@example.com") for who in ("mai", "binh", "hung"))
    assert mai.subject == "Nghỉ học thứ Ba, 3/3"
    assert all(
        text in mai.text for text in ("Các con ở nhà", "IELTS (Lê An, Lê Bình)", "Vẽ màu nước (Lê An)")
    )
    assert ("Chi" in mai.text, "Vẽ" in binh.text, "Lê An" in hung.text) == (False, False, False)
    assert "Bạn dạy buổi này" in hung.text
    assert not any("ielts-room" in mail.text + mail.html for mail in smtp.mails)
    assert (await agenda_of(await signed_in("mai@example.com")))["s1"]["status"] == "cancelled"


async def test_each_family_reads_the_reason_and_its_reversal_in_its_own_language(timetable, admin, smtp, db):
    await db.execute(
        "UPDATE people SET locale = CASE id WHEN 'mai' THEN 'en-GB' WHEN 'lan' THEN 'es' ELSE locale END"
    )

    async def last_mails():
        await timetable.wait()
        return [smtp.to(f"{who}@example.com")[-1].text for who in ("mai", "lan", "hung")]

    page = await admin.get("/admin/closures?date=2026-03-03")
    preview = await submit(admin, page, "closure", message="Bão to", **{"message.en": "A big storm"})
    refused = await submit(admin, preview, "closure", **{"message.en": f"Meet at {ROOM}"})
    assert refused.status_code == 400 and "Meet at" in refused.text and not await cancelled(db)
    closed = await submit(admin, preview, "closure")
    assert "A big storm" in closed.text
    said = [("A big storm" in text, "Bão to" in text) for text in await last_mails()]
    assert said == [(True, False), (False, True), (False, True)]

    await submit(admin, closed, "/reverse", message="Hết bão")
    assert all("Hết bão" in text and "storm" not in text for text in await last_mails())
    again = STORM | {"translations": {"ES": "Tormenta"}}
    made = (await admin.post(CLOSURES, json=again)).json()
    assert made["translations"] == {"es": "Tormenta"} and "Tormenta" in (await last_mails())[1]
    assert (await admin.post(CLOSURES, json=STORM)).status_code == 409
    await admin.post(f"{CLOSURES}/{made['id']}/reverse", json={"translations": {"es": "Ya pasó"}})
    assert ["Ya pasó" in text for text in await last_mails()] == [False, True, False]


async def test_it_lists_who_was_not_reached(timetable, admin, smtp, db):
    await db.execute(
        """UPDATE addresses SET suppressed_at = '2026-03-01', suppression_reason = 'complaint'
           WHERE email LIKE 'hung@%';
           UPDATE addresses SET unsubscribed_at = '2026-03-01', unsubscribe_source = 'import'
           WHERE email LIKE 'mai@%';
           UPDATE people SET address_id = NULL WHERE id = 'chi'"""
    )
    smtp.refuse("550 5.1.1 No such user", to="binh@example.com")
    made = (await admin.post(CLOSURES, json=STORM)).json()
    await timetable.wait()
    report = (await admin.get(f"{CLOSURES}/{made['id']}")).json()
    assert (report["households"], report["mail"]["sent"]) == (3, 3)
    assert report["reach"] == {"told": 2, "on_its_way": 0, "delayed": 0, "not_reached": 1}
    assert [each["household_told"] for each in report["not_reached"]] == [True, False]
    assert [(each["names"], each["status"]) for each in report["not_reached"]] == [
        (["Lê Bình"], "failed"),
        (["Phạm Hùng"], "suppressed"),
    ]
    assert report["without_address"] == [{"id": "chi", "name": "Phạm Chi", "guardians": ["Phạm Hùng"]}]
    listed = (await admin.get(f"/admin/closures/{made['id']}")).text.partition('id="to-call"')[2]
    to_call, told = listed.split('id="told"')
    assert "Phạm Chi, Phạm Hùng" in to_call and "No such user" in told


async def test_a_mail_that_was_replaced_counts_as_its_replacement(timetable, admin, smtp):
    first = (await admin.post(CLOSURES, json=STORM)).json()
    await admin.patch("/api/admin/sessions/s1", json={"status": "scheduled"})
    await admin.post(CLOSURES, json=STORM | {"idempotency_key": "again"})
    await timetable.wait(minutes=20)
    assert sorted({mail.to for mail in smtp.mails}) == EVERYONE
    report = (await admin.get(f"{CLOSURES}/{first['id']}")).json()
    assert (report["reach"]["told"], report["households"], report["not_reached"]) == (3, 3, [])


async def test_a_new_address_makes_no_second_household(timetable, admin):
    made = (await admin.post(CLOSURES, json=STORM)).json()
    await timetable.wait()
    for who in ("mai", "lan"):
        await admin.put(f"/api/admin/person-addresses/{who}", json={"email": f"{who}@new.example.com"})
    report = (await admin.get(f"{CLOSURES}/{made['id']}")).json()
    assert (made["households"], report["households"], list(report["not_mailed"])) == (3, 3, ["lan"])


async def test_a_household_is_told_only_when_each_of_its_children_is(timetable, admin, smtp, db):
    await db.execute(
        """UPDATE people SET address_id = NULL WHERE id IN ('an', 'binh');
           INSERT INTO guardians (guardian_id, learner_id) VALUES ('dung', 'an')"""
    )
    smtp.refuse("550 5.1.1 No such user", to="mai@example.com")
    made = (await admin.post(CLOSURES, json=STORM)).json()
    assert made["reach"] == {"told": 0, "on_its_way": 3, "delayed": 0, "not_reached": 0}
    await timetable.wait()
    reach = (await admin.get(f"{CLOSURES}/{made['id']}")).json()["reach"]
    assert (reach["told"], reach["not_reached"]) == (2, 1)


async def test_a_reversal_withdraws_what_waits_and_tells_those_who_were_told(timetable, admin, smtp, db):
    await timetable.add("sessions", id="off", course_id="ielts", date="2026-03-03", status="cancelled")
    smtp.refuse("450 4.2.1 try later", to="lan@example.com")
    made = (await admin.post(CLOSURES, json=STORM)).json()
    await timetable.wait()
    smtp.heal()
    for _ in range(2):
        assert (
            await admin.post(f"{CLOSURES}/{made['id']}/reverse", json={"message": "Bão tan."})
        ).status_code == 200
        await timetable.wait(minutes=20)
    assert (await cancelled(db), smtp.to("lan@example.com"), len(smtp.mails)) == (["off"], [], 10)
    again = smtp.to("mai@example.com")[1]
    assert (again.subject, "Bão tan." in again.text, "Bão số 3" in again.text) == (
        "Vẫn học thứ Ba, 3/3",
        True,
        False,
    )


async def test_it_closes_only_the_named_classes_and_nothing_that_is_over(timetable, admin, db, set_clock):
    await admin.post(CLOSURES, json=STORM | {"course_ids": ["ielts"]})
    assert await cancelled(db) == ["s1"]
    await set_clock("2026-03-03T12:00")
    assert (await admin.post(CLOSURES, json=STORM | {"idempotency_key": "noon"})).json()["session_ids"] == []


async def test_bad_input_closes_nothing(timetable, admin, viewer, db):
    for change in (
        {"date": "2026-03-01"},
        {"date": "3/3/2026"},
        {"course_ids": ["nothing"]},
        {"course_ids": []},
        {"message": f"Học bù ở {ROOM}"},
        {"message": "x" * 2001},
        {"idempotency_key": ""},
    ):
        assert (await admin.post(CLOSURES, json=STORM | change)).status_code == 400, change
    assert (await viewer.post(CLOSURES, json=STORM)).status_code == 403
    assert (await cancelled(db), await db.fetchval("SELECT count(*) FROM outbox")) == ([], 0)
    await admin.post(CLOSURES, json=STORM)
    assert (await admin.post(CLOSURES, json=STORM | {"date": "2026-03-07"})).status_code == 409


async def test_stop_all_ends_it(timetable, admin, smtp, db):
    await admin.post(CLOSURES, json=STORM)
    await stop_all.activate(db, "test", await timetable.runtime.clock.now(db))
    await timetable.wait()
    assert smtp.mails == []


async def test_the_form_shows_the_count_before_it_closes_anything(timetable, editor, db):
    page = await editor.get("/admin/closures?date=2026-03-03")
    assert (await submit(editor, page, "closure", message=" ")).status_code == 400
    assert (await submit(editor, page, "closure", message="Bão", course_ids=None)).status_code == 400
    preview = await submit(editor, page, "closure", message="Bão", course_ids=["ielts"])
    assert ("2 gia đình" in preview.text, await cancelled(db)) == (True, [])
    await submit(editor, preview, "closure")
    assert await cancelled(db) == ["s1"]


async def test_a_guardian_revoked_while_it_waits_is_still_told_of_her_other_child(
    timetable, admin, smtp, load
):
    smtp.refuse("450 4.2.1 try later", to="mai@example.com")
    await admin.post(CLOSURES, json=STORM)
    await timetable.wait()
    await load("guardians", "guardian_id,learner_id,status\nmai,an,revoked")
    smtp.heal()
    await timetable.wait(minutes=20)
    (mail,) = smtp.to("mai@example.com")
    assert [text in mail.text for text in ("Bão số 3", "Lê Bình", "Lê An", "Vẽ")] == [
        True,
        True,
        False,
        False,
    ]
    assert len(smtp.mails) == 6
