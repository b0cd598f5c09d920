"""It is Monday morning. Mai's An and Bình take IELTS tomorrow, and An takes Drawing too."""

from contextlib import AsyncExitStack
from datetime import date
from io import BytesIO
from itertools import count

import pytest
from PIL import Image

from nhip.base.permissions import COMMAND_LINE
from nhip.calendar import class_reminders, notification_log
from nhip.config.school import School
from nhip.daily import channels, tick
from nhip.daily.dispatch import restore
from nhip.members.audience import load as audience
from nhip.notices.roundups import assembly
from nhip.privacy.disclosure import disclose
from nhip.privacy.subjects import by_person
from nhip.runtime import Runtime
from nhip.sending import outbox_sender
from tests.support.forms import submit

MAI, NOTICES = "mai@example.com", "/api/admin/notices"
KEYS = count()


@pytest.fixture
async def at(timetable, set_clock):
    await timetable.add("enrollments", person_id="an", course_id="drawing")

    async def tick_at(moment):
        await set_clock(f"2026-03-{moment}")
        await tick.begin(timetable.runtime)
        await timetable.wait()

    return tick_at


@pytest.fixture
async def post(admin):
    async def write(subject, to=None, body="Xin chào.", client=admin, **more):
        given = {"to": to or {"course_id": "ielts"}, "subject": subject, "body": body, "when": "roundup"}
        response = await client.post(NOTICES, json={**given, "idempotency_key": f"k{next(KEYS)}", **more})
        assert response.status_code == 201, response.text
        return f"{NOTICES}/{response.json()['id']}"

    return write


def subjects(smtp, address=MAI):
    return [mail.subject for mail in smtp.to(address)]


async def test_one_mail_holds_the_posts_by_child_and_tomorrows_classes(
    at, post, lan, smtp, change_settings, admin
):
    await change_settings(class_reminders=True)
    path = await post("Bài tập", body="Làm **bài 3** <b>nhé</b>, {given_name}.")
    await post("Mang cọ", {"course_id": "drawing"}, client=lan)
    await at("02T16:07")
    assert smtp.mails == []
    for moment in ("02T17:07", "02T18:07", "03T17:07"):
        await at(moment)
    (mail,) = smtp.to(MAI)
    order = [
        "Lê An\n",
        "Mang cọ",
        "Vũ Lan",
        "mailto:lan@example.com",
        "Lê An, Lê Bình",
        "Bài tập",
        "IELTS (Lê An",
    ]
    assert sorted(order, key=mail.text.index) == order
    assert mail.text.count("Làm bài 3 <b>nhé</b>, Mai.") == 1
    assert "&lt;b&gt;nhé" in mail.html
    assert not any(text in mail.text + mail.html for text in ("ielts-room", "Phạm Chi"))
    report = (await admin.get(path)).json()
    assert (report["post"]["stage"], report["counts"]["sent"], report["not_reached"]) == ("gone", 4, [])


async def test_a_late_post_and_a_missed_evening_go_in_the_next_roundup(
    at, post, smtp, set_clock, change_settings
):
    await post("Một")
    await set_clock("2026-03-03T17:30")
    await post("Hai")
    await at("03T19:07")
    await change_settings(roundup_hour=20)
    await at("03T20:07")
    assert subjects(smtp) == ["Một"]
    await at("04T20:07")
    assert subjects(smtp) == ["Một", "Hai"]


@pytest.mark.parametrize("loss", ["450 4.2.1 try later", "421 4.3.2 down", "stop"])
async def test_a_lost_roundups_posts_are_in_the_next(at, post, smtp, admin, change_settings, loss):
    await post("Một")
    smtp.refuse("450 4.2.1 try later" if loss == "stop" else loss, to=MAI)
    await at("02T17:07")
    if loss == "stop":
        assert (await admin.post("/api/admin/emails/orchestrator/stop-all")).status_code == 200
        smtp.heal()
        await at("03T17:07")
        await change_settings(mode="preview")
    assert subjects(smtp) == []
    smtp.heal()
    await at("04T09:07")
    await post("Hai")
    await at("04T17:07")
    await at("05T17:07")
    (mail,) = smtp.to(MAI)
    assert [mail.text.count(f"\n{each}\n") for each in ("Một", "Hai")] == [1, 1]


async def test_a_roundup_in_doubt_is_not_repeated(at, post, smtp, admin):
    path = await post("Một", {"course_id": "drawing"})
    smtp.drop(to=MAI)
    await at("02T17:07")
    smtp.heal()
    smtp.clear()
    await at("03T17:07")
    assert subjects(smtp) == []
    assert (await admin.get(path)).json()["counts"]["unknown"] == 1


async def test_a_restore_gives_up_only_what_may_have_gone(
    at, post, smtp, db, config, set_clock, change_settings
):
    await post("Một")
    await set_clock("2026-03-03T09:00")
    await post("Hai")
    await restore.pause(db, config, config.school.at(date(2026, 3, 3), 10))
    await change_settings(mode="preview")
    await at("03T17:07")
    assert subjects(smtp) == ["Hai"]


@pytest.fixture
async def move_school(timetable):
    """Restarts the installation in another time zone. The tests' moments stay those of Vietnam."""
    first = timetable.runtime
    async with AsyncExitStack() as stack:

        async def move_to(zone):
            school = School(**first.config.school.model_dump(exclude_unset=True) | {"timezone": zone})
            config = first.config.model_copy(update={"school": school})
            timetable.runtime = Runtime(first.home, config, first.secrets, first.pool)
            stack.push_async_callback(timetable.runtime.gateway.close)

        yield move_to


@pytest.mark.parametrize(
    ("before", "sent", "after", "same_day", "next_day"),
    [
        ("Asia/Ho_Chi_Minh", "02T17:07", "Europe/London", "03T00:07", "04T00:07"),
        ("America/Los_Angeles", "03T08:07", "Asia/Ho_Chi_Minh", "03T17:07", "04T17:07"),
    ],
)
async def test_a_new_time_zone_brings_no_second_roundup_that_day(
    at, post, smtp, move_school, before, sent, after, same_day, next_day
):
    await move_school(before)
    await post("Một")
    await at(sent)
    await post("Hai")
    await move_school(after)
    await at(same_day)
    assert subjects(smtp) == ["Một"]
    await at(next_day)
    assert subjects(smtp) == ["Một", "Hai"]


@pytest.mark.parametrize(
    ("before", "queued", "after", "retried", "evening"),
    [
        ("Asia/Ho_Chi_Minh", "02T17:07", "America/Los_Angeles", "02T18:07", "03T08:07"),
        ("America/Los_Angeles", "03T08:07", "Asia/Ho_Chi_Minh", "03T09:07", "03T17:07"),
    ],
)
async def test_a_waiting_roundup_goes_in_the_new_time_zones_evening(
    at, post, smtp, move_school, change_settings, before, queued, after, retried, evening
):
    """Else it would come at two in the night, or call today's class tomorrow's."""
    await change_settings(class_reminders=True)
    await move_school(before)
    await post("Một")
    smtp.refuse("450 4.2.1 try later")
    await at(queued)
    smtp.heal()
    await move_school(after)
    await at(retried)
    assert subjects(smtp) == []
    await at(evening)
    (mail,) = smtp.to(MAI)
    assert "Một" in mail.text


@pytest.mark.parametrize("was_queued", [False, True])
@pytest.mark.parametrize(("was_restored", "told"), [(False, [1, 1]), (True, [0, 1])])
async def test_posts_wait_for_a_gap_to_be_explained_and_only_those_before_it_are_in_doubt(
    at, post, smtp, db, config, set_clock, change_settings, was_queued, was_restored, told
):
    real = config.model_copy(update={"rehearsal": False})
    await post("Một")
    smtp.refuse("450 4.2.1 try later")
    await at(last_seen := "02T17:07" if was_queued else "02T16:07")
    smtp.heal()
    for moment in (last_seen, "02T19:00"):
        await restore.pause_if_restored(db, real, await set_clock(f"2026-03-{moment}"))
    await at("02T19:07")
    await post("Hai")
    await at("03T17:07")
    assert smtp.mails == []
    now = await set_clock("2026-03-03T18:00")
    assert await restore.explain_gap(db, COMMAND_LINE, config, now, was_restored=was_restored)
    await change_settings(mode="preview")
    for moment in ("03T18:07", "04T17:07", "05T17:07"):
        await at(moment)
    (mail,) = smtp.to(MAI)
    assert [mail.text.count(f"\n{each}\n") for each in ("Một", "Hai")] == told


async def test_it_is_put_together_as_it_is_sent(at, post, smtp, timetable, change_settings):
    await change_settings(class_reminders=True)
    await post("IELTS")
    await post("Vẽ", {"course_id": "drawing"})
    smtp.refuse("450 4.2.1 try later")
    await at("02T17:07")
    await timetable.change(
        """UPDATE guardians SET status = 'revoked' WHERE learner_id = 'an';
           UPDATE enrollments SET last_day = '2026-03-01' WHERE person_id = 'chi';
           UPDATE sessions SET status = 'cancelled' WHERE id = 's1'"""
    )
    smtp.heal()
    await timetable.wait(minutes=20)
    (mail,) = smtp.to(MAI)
    assert (mail.subject, "Lê Bình" in mail.text) == ("IELTS", True)
    assert not any(text in mail.text for text in ("Lê An", "Vẽ", "19:00"))
    assert subjects(smtp, "chi@example.com") == []


async def test_a_new_address_gets_only_what_the_old_one_did_not(at, post, smtp, load):
    await post("Một")
    await at("02T17:07")
    await post("Hai")
    smtp.refuse("550 5.1.1 no such user", to=MAI)
    await at("03T17:07")
    await load("people", "id,email\nmai,new@example.com")
    await at("03T18:07")
    await at("04T17:07")
    assert subjects(smtp, "new@example.com") == ["Hai"]


@pytest.mark.parametrize("change", ["mend", "withdraw", "revoke"])
async def test_a_change_between_putting_together_and_the_claim_holds(
    at, post, smtp, admin, timetable, monkeypatch, change
):
    path, batches = await post("Sai"), count()

    async def assemble_then_change(context, rows):
        batch = await assembly.assemble(context, rows)
        if next(batches):
            return batch
        if change == "revoke":
            await timetable.change("UPDATE guardians SET status = 'revoked'")
        elif change == "mend":
            assert (await admin.put(f"{path}/text", json={"subject": "Đúng", "body": "…"})).status_code == 200
        else:
            assert (await admin.post(f"{path}/withdraw")).status_code == 200
        return batch

    async def send_due(context):
        await outbox_sender.send_due(context, assembler=assemble_then_change)

    monkeypatch.setattr(channels.MAIL, "send_due", send_due)
    await at("02T17:07")
    assert subjects(smtp) == (["Đúng"] if change == "mend" else [])
    late = await admin.put(f"{path}/text", json={"subject": "Muộn", "body": "…"})
    assert late.status_code == (await admin.post(f"{path}/send-now", json={})).status_code == 409


async def test_at_once_and_send_now_keep_a_post_out_of_the_roundup(at, post, smtp, admin, client, timetable):
    await post("Một")
    await at("02T17:07")
    await submit(client, await client.get(next(x for x in smtp.to(MAI)[0].links if "at-once" in x)), "")
    await post("Hai")
    path = await post("Ba")
    await timetable.wait()
    assert subjects(smtp) == ["Một", "Hai", "Ba"]
    for _ in range(2):
        assert (await admin.post(f"{path}/send-now", json={})).json()["is_post"] is False
    await at("03T16:07")
    await at("03T17:07")
    assert (subjects(smtp), subjects(smtp, "an@example.com")) == (["Một", "Hai", "Ba"], ["Một", "Ba", "Hai"])


async def test_a_long_roundup_links_to_the_rest(at, post, smtp, signed_in):
    for n in range(32):
        await post(f"Số {n}", body=f"Đầu {n}.\n\n" + "Những điều cần nhớ.\n\n" * 130)
    await at("02T17:07")
    (mail,) = smtp.to(MAI)
    assert 60_000 < len(mail.html.encode()) <= 95_000
    assert all(f"Số {n}\n" in mail.text for n in range(30))
    assert "còn 2 bài nữa" in mail.text
    mai = await signed_in(MAI)
    assert "Những điều cần nhớ" in (await mai.get(next(x for x in mail.links if "/posts/" in x))).text
    assert "Đầu 31." in (await mai.get("/calendar/posts")).text


async def test_roundups_leave_a_closures_share_of_the_quota(at, post, smtp, change_settings, db):
    await change_settings(daily_quota=6)
    await post("Một")
    await at("02T17:07")
    assert (len(smtp.mails), await db.fetchval("SELECT mails FROM closure_reserve")) == (3, 5)
    await at("03T19:07")
    await at("04T19:07")
    assert len(smtp.mails) == len({mail.to for mail in smtp.mails}) == 4


async def test_it_tires_its_reader_and_is_on_her_timeline(at, post, db, config, admin):
    await post("Một")
    await at("02T17:07")
    day = date(2026, 3, 3)
    (mai,) = [each for each in await audience.members(db, config, day) if each.email == MAI]
    assert (mai.history.past_week, mai.history.roundups, mai.history.last_day) == (1, 1, None)
    row = await db.fetchrow(
        "SELECT address_id, o.id FROM outbox o JOIN people p USING (address_id) WHERE p.id = 'mai'"
    )
    page = await admin.get(f"/admin/people/mail/{row[0]}/o{row[1]}")
    assert "Xin chào." in page.text
    assert "&amp;s=" not in page.text


async def test_the_timeline_foresees_a_roundup_until_it_has_gone(at, post, db, admin):
    address_id = await db.fetchval("SELECT address_id FROM people WHERE id = 'mai'")

    async def roundups():
        items = (await admin.get(f"/api/admin/people/{address_id}/timeline")).json()["items"]
        return [(each["day"], each["status"]) for each in items if each["kind"] == "roundup"]

    await post("Một")
    assert await roundups() == [("2026-03-02", "waiting")]
    assert (await admin.get(f"/admin/people/mail/{address_id}/r20260302")).status_code == 200
    await at("02T17:07")
    await post("Hai")
    assert await roundups() == [("2026-03-03", "waiting"), ("2026-03-02", "sent")]


async def test_a_waiting_class_reminder_of_the_last_release_is_the_days_roundup(
    at, post, smtp, db, timetable, change_settings
):
    await change_settings(class_reminders=True)
    await post("Một")
    runtime, midnight = timetable.runtime, timetable.runtime.config.school.at(date(2026, 3, 3))
    mails = await class_reminders.write(db, runtime.config, runtime.links, date(2026, 3, 3))
    now, job = await runtime.clock.now(db), "calendar:classes:2026-03-03"
    await notification_log.send(db, job, mails, now, switch="class_reminders", useful_until=midnight)
    await at("02T17:07")
    assert subjects(smtp) == ["Ngày mai: IELTS"]
    await at("03T17:07")
    assert subjects(smtp)[1:] == ["Một"]


async def test_an_erased_child_is_in_no_roundup_and_old_posts_are_deleted(
    at, post, smtp, admin, timetable, db
):
    await post("Một", body="Khen Lê An.")
    await post("Riêng", {"learner_id": "an"})
    held = await disclose(db, COMMAND_LINE, await by_person(db, "mai"))
    assert sorted(each["texts"]["vi"]["subject"] for each in held["posts"]) == ["Một", "Riêng"]
    smtp.refuse("450 4.2.1 try later")
    await at("02T17:07")
    (await admin.delete("/api/admin/persons/an")).raise_for_status()
    smtp.heal()
    await timetable.wait(minutes=20)
    (mail,) = smtp.to(MAI)
    assert ("Lê Bình" in mail.text, "Lê An" in mail.text + mail.html) == (True, False)
    assert await db.fetchval("SELECT count(*) FROM notices") == 1
    await timetable.wait(days=181)
    await tick.tidy(timetable.runtime)
    assert await db.fetchval("SELECT count(*) FROM notices") == 0


async def test_a_classs_post_and_picture_are_for_its_families(
    at, post, smtp, admin, client, signed_in, timetable
):
    Image.new("RGB", (40, 30), "red").save(photo := BytesIO(), "PNG")
    picture = (await admin.post("/api/admin/pictures", content=photo.getvalue())).json()
    page = (await post("Ảnh", body=f"![Lớp]({picture['source']}#banner)")).replace(NOTICES, "/calendar/posts")
    await at("02T17:07")
    in_mail = smtp.to(MAI)[0].html.split('<img src="')[1].partition('"')[0].replace("&amp;", "&")
    mai, dung = await signed_in(MAI), await signed_in("dung@example.com")

    async def shown():
        tries = [(client, in_mail), (mai, picture["url"]), (dung, picture["url"]), (client, picture["url"])]
        answers = [await who.get(url, follow_redirects=True) for who, url in tries]
        pages = [(await who.get(page)).status_code for who in (mai, dung)]
        return [each.headers["content-type"] == "image/png" for each in answers], pages

    assert await shown() == ([True, True, False, False], [200, 404])
    assert "Ảnh" in (await mai.get("/calendar")).text
    await timetable.change("UPDATE guardians SET status = 'revoked'")
    assert await shown() == ([False] * 4, [404, 404])


async def test_a_mentor_posts_by_default_and_mends_on_the_page(at, lan, hung, smtp):
    editor = await lan.get("/admin/notices/new?course=drawing", follow_redirects=True)
    confirm = await submit(lan, editor, "text", **{"subject.vi": "Sai", "body.vi": "Mang cọ."})
    page = await submit(lan, confirm, "send")
    assert (await hung.get(f"{page.url.path}/text")).status_code == 403
    await submit(lan, await lan.get(f"{page.url.path}/text"), "text", **{"subject.vi": "Đúng"})
    assert "Đúng" in (await lan.get("/admin/notices")).text
    await at("02T17:07")
    assert subjects(smtp) == ["Đúng"]
