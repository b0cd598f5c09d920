"""Tuesday is closed. Mai, Hùng, Lan and the child An have phones, and all have agreed to texts."""

import asyncio
import re
from urllib.parse import urlsplit

import pytest

from nhip.base.errors import ForbiddenError
from nhip.base.permissions import Permission, Scope
from nhip.daily import retention
from nhip.daily.dispatch import restore
from nhip.mail.writing import WrittenText
from nhip.notices import sending as notice_sending
from nhip.notices.audience import Audience
from nhip.privacy import disclosure, erasure, subjects
from nhip.sending import stop_all
from tests.support.forms import submit
from tests.support.reading import Page
from tests.support.texts import consenting
from tests.support.timetable import ROOM
from workflows import ids
from workflows.sweep import Sweep

API = "/api/admin"
STORM = {"date": "2026-03-03", "message": "Bão số 3.", "idempotency_key": "storm"}
URGENT = {"to": {"course_id": "ielts"}, "subject": "Cúp điện", "body": "Về sớm.", "idempotency_key": "k"}
PHONES = {who: f"+8491234567{n}" for n, who in enumerate(("mai", "hung", "lan", "an", "dung", "binh"))}


@pytest.fixture
def config_changes(carrier):
    return {"sms": carrier.settings}


@pytest.fixture(autouse=True)
async def tuesday(timetable, runtime, admin, client):
    for each in (admin, client):
        each.cookies.set("nhip_lang", "en")
    await timetable.add("sessions", id="d0", course_id="drawing", date="2026-03-03", start_time="09:00")
    await consenting(runtime, {who: PHONES[who] for who in ("mai", "hung", "lan", "an")})


def texted(carrier, since=0):
    return sorted(who for text in carrier.texts[since:] for who, phone in PHONES.items() if phone == text.to)


def text_to(carrier, who):
    return [text for text in carrier.texts if text.to == PHONES[who]][-1]


def link_in(text):
    return urlsplit(re.search(r"https?://\S+/a/\w+", text)[0]).path


async def close(admin, **more):
    answer = await admin.post(f"{API}/closures", json=STORM | more)
    assert answer.status_code == 201, answer.text
    return answer.json()


async def roll_of(admin, closure):
    return (await admin.get(f"{API}/closures/{closure['id']}")).json()["roll_call"]


async def test_the_preview_shows_the_texts_that_then_go(timetable, admin, carrier, runtime, db):
    await db.execute("UPDATE people SET locale = 'en', address_id = NULL WHERE id = 'mai'")
    await consenting(runtime, {"lan": PHONES["lan"]}, granted=False)
    wish = {"translations": {"en": "It’s a storm."}}
    shown = (await admin.post(f"{API}/closures/preview", json=STORM | wish)).json()["texts"]
    assert (shown["numbers"], shown["not_texted"], carrier.texts) == (2, {"no_consent": 1}, [])
    await close(admin, **wish)
    await timetable.wait()
    assert texted(carrier) == ["hung", "mai"]
    without_link = re.compile(r"/a/\w{24}").sub
    sent = {without_link("", text.body) for text in carrier.texts}
    assert sent == {without_link("", sample["body"]) for sample in shown["samples"]}
    assert (
        f"{runtime.config.school.name}: Closed Tue 3 Mar. It's a storm. http" in text_to(carrier, "mai").body
    )


async def test_a_changed_reason_is_shown_again_before_it_is_texted(timetable, admin, carrier):
    preview = await submit(
        admin, await admin.get("/admin/closures?date=2026-03-03"), "closure", message="Bão"
    )
    again = await submit(admin, preview, "closure", message="Lụt")
    assert "Read the text again" in again.text
    await submit(admin, again, "closure")
    await timetable.wait()
    assert len(carrier.texts) == 3 and all("Lụt" in text.body for text in carrier.texts)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE guardians SET status = 'revoked' WHERE guardian_id = 'mai'",
        "UPDATE enrollments SET last_day = '2026-03-02' WHERE course_id = 'ielts'",
        """INSERT INTO address_bars (learner_id, address_id)
           SELECT learner_id, address_id FROM guardians JOIN people ON id = guardian_id WHERE id = 'mai'""",
        """UPDATE people SET phone = (SELECT phone FROM people WHERE id = 'mai') WHERE id = 'dung';
           INSERT INTO guardians (guardian_id, learner_id, status)
           VALUES ('dung', 'an', 'revoked'), ('dung', 'binh', 'revoked')""",
    ],
)
async def test_only_adults_who_may_see_the_class_are_texted(timetable, admin, carrier, change):
    await timetable.change(change)
    await close(admin)
    await timetable.wait()
    assert texted(carrier) == ["hung", "lan"]


async def test_a_waiting_text_ends_with_the_enrolment_and_with_the_class(timetable, admin, carrier):
    await close(admin)
    for child in ("an", "binh"):
        ended = {"person_id": child, "course_id": "ielts", "status": "completed"}
        assert (await admin.put(f"{API}/enrollments", json=ended)).is_success
    await timetable.wait(hours=26)
    assert texted(carrier) == ["hung"]


@pytest.mark.parametrize("typed", ["le binh bị ốm", "Cháu Bình bị ốm", f"Học tại {ROOM} mã 77"])
async def test_no_text_or_page_holds_a_name_or_a_room(timetable, admin, client, carrier, smtp, typed):
    await admin.post(
        f"{API}/notices", json=URGENT | {"subject": typed, "body": f"Về.\n\n{typed}", "urgent": True}
    )
    await timetable.wait()
    text = text_to(carrier, "mai").body
    shown = " ".join(Page((await client.get(link_in(text))).text).lines)
    assert "Về." in shown and typed == smtp.to("mai@example.com")[0].subject
    assert not re.search("b[iì]nh|meet\\.|mã 77", text.replace(link_in(text), "") + shown, re.I)


async def test_only_those_who_have_not_pressed_are_texted_later(timetable, admin, client, carrier, smtp, db):
    await db.execute("UPDATE people SET address_id = NULL WHERE id = 'lan'")
    closure = await close(admin, text_after_minutes=10)
    await timetable.wait()
    assert texted(carrier) == ["lan"]
    pages = {who: await client.get(link_in(smtp.to(f"{who}@example.com")[0].text)) for who in ("mai", "hung")}
    assert "Bão số 3." in pages["mai"].text and "Lê" not in pages["mai"].text
    assert (await roll_of(admin, closure))["seen"] == 0
    for _ in range(2):
        assert 'id="got-it"' not in (await submit(client, pages["mai"], "got-it")).text
    await timetable.wait(minutes=11)
    assert (texted(carrier), (await roll_of(admin, closure))["seen"]) == (["hung", "lan"], 1)
    forged = pages["mai"].url.path[:8] + "a" * 19
    assert (await client.post(forged)).status_code == 400


async def test_a_reversal_texts_those_who_were_texted_and_stops_the_rest(
    timetable, admin, client, carrier, db
):
    await db.execute("UPDATE people SET address_id = NULL, locale = 'en' WHERE id = 'lan'")
    closure = await close(admin, text_after_minutes=10)
    await timetable.wait()
    stale = await client.get(link := link_in(text_to(carrier, "lan").body))
    await admin.post(f"{API}/closures/{closure['id']}/reverse", json={})
    await timetable.wait(minutes=11)
    assert texted(carrier) == ["lan", "lan"] and "back on Tue 3 Mar." in text_to(carrier, "lan").body
    now = await submit(client, stale, "got-it")
    assert "has taken its earlier message back" in now.text and (await roll_of(admin, closure))["seen"] == 0
    await submit(client, await client.get(link), "got-it")
    assert (await roll_of(admin, closure))["seen"] == 1


async def test_a_substitute_hears_when_she_is_not_needed(timetable, admin, carrier, db):
    await db.execute("UPDATE people SET locale = 'en'")
    absence = await close(admin, mentor_id="hung", substitute_id="lan")
    await timetable.wait()
    assert texted(carrier) == ["lan", "mai"] and "A substitute teaches" in text_to(carrier, "mai").body
    await admin.post(f"{API}/closures/{absence['id']}/reverse", json={})
    await timetable.wait()
    assert texted(carrier, 2) == ["lan", "mai"] and "No substitute" in text_to(carrier, "lan").body


@pytest.mark.parametrize("how", ["stop", "restore"])
async def test_stop_all_and_a_restore_hold_texts(timetable, admin, carrier, runtime, db, how):
    closure, now = await close(admin, text_after_minutes=10), await runtime.clock.now(db)
    await (stop_all.activate(db, "test", now) if how == "stop" else restore.pause(db, runtime.config, now))
    await timetable.wait(minutes=11)
    path = f"{API}/alerts/{closure['roll_call']['alert_id']}/text"
    assert (carrier.texts, (await admin.post(path, json={})).status_code) == ([], 409)
    for queued in (3, 0):
        assert (await admin.post(path, json={"despite_stop": True})).json() == {"queued": queued}
        await timetable.wait()
    assert texted(carrier) == ["hung", "lan", "mai"]


async def test_two_people_work_through_the_call_list(timetable, admin, editor, viewer, carrier, runtime, db):
    await db.execute("UPDATE people SET address_id = NULL WHERE id IN ('mai', 'an', 'binh', 'lan')")
    await consenting(runtime, {"lan": PHONES["lan"]}, granted=False)
    closure = await close(admin)
    await timetable.wait()
    roll = await roll_of(admin, closure)
    [lan] = [each for each in roll["households"] if each["to_call"]]
    assert (roll["reach"]["told"], lan["name"]) == (2, "Vũ Lan")
    page = await admin.get(f"/admin/closures/{closure['id']}")
    assert f"tel:{PHONES['lan']}" in page.text.partition('id="to-call"')[2].partition("</section>")[0]
    assert "Still to call 1" in " ".join(Page((await admin.get("/admin/today")).text).lines)
    path, tick = f"{API}/alerts/{roll['alert_id']}/calls", {"household": lan["key"]}
    assert (await viewer.post(path, json=tick)).status_code == 403
    answers = await asyncio.gather(*(each.post(path, json=tick) for each in (admin, editor)))
    assert sorted(bool(each.json()["called_already_by"]) for each in answers) == [False, True]
    done = await admin.get(page.url)
    assert "Every household has been told or called" in done.text
    await submit(admin, done, "/calls", household=lan["key"], called="False")
    assert (await roll_of(admin, closure))["to_call"] == 1


@pytest.mark.parametrize("config_changes", [{}])
async def test_with_mail_alone_it_has_got_it_and_no_word_of_texts(timetable, admin, client, smtp):
    preview = await submit(
        admin, await admin.get("/admin/closures?date=2026-03-03"), "closure", message="Bão"
    )
    closed = await submit(admin, preview, "closure")
    await timetable.wait()
    await submit(client, await client.get(link_in(smtp.to("mai@example.com")[0].text)), "got-it")
    shown = " ".join(Page(preview.text).lines + Page((await admin.get(closed.url)).text).lines)
    assert "Have seen it 1" in shown and not re.search(r"Text |texts|segment", shown)


@pytest.mark.parametrize("to", [{"course_id": "ielts"}, {"all": True}])
async def test_only_an_urgent_notice_is_texted(timetable, admin, carrier, smtp, db, to):
    await db.execute("UPDATE people SET address_id = NULL WHERE id IN ('mai', 'an', 'binh')")
    await admin.post(f"{API}/notices", json=URGENT | {"to": to})
    await timetable.wait()
    assert not carrier.texts and "/a/" not in smtp.mails[0].text
    urgent = URGENT | {"to": to, "urgent": True, "idempotency_key": "2"}
    shown = (await admin.post(f"{API}/notices/preview", json=urgent)).json()["texts"]
    sent = (await admin.post(f"{API}/notices", json=urgent)).json()
    await timetable.wait()
    assert shown["numbers"] == len(carrier.texts) and "Cúp điện" in text_to(carrier, "mai").body
    roll = (await admin.get(f"{API}/notices/{sent['id']}")).json()["roll_call"]
    [home] = [each for each in roll["households"] if "Lê An" in each["name"]]
    assert (home["stage"], roll["to_call"]) == ("told", 0)


async def test_texting_is_a_permission_of_its_own(runtime):
    teacher = Scope("hung@example.com", frozenset({Permission.NOTICES_SEND}), frozenset({"ielts"}))
    texts = {"vi": WrittenText(subject="Gấp", body="Về sớm.")}
    with pytest.raises(ForbiddenError):
        await notice_sending.send(
            runtime, Audience(course_id="ielts"), texts, "k", teacher, despite_stop=False, urgent=True
        )


async def test_marks_are_exported_erased_and_purged(timetable, admin, client, carrier, runtime, db):
    await close(admin)
    await timetable.wait()
    for who in ("mai", "lan"):
        await client.post(link_in(text_to(carrier, who).body))
    scope, mai = Scope.unlimited("test"), await subjects.by_person(db, "mai")
    assert len((await disclosure.disclose(db, scope, mai))["alert_marks"]) == 1
    await erasure.erase(runtime, scope, db, mai)
    assert (await client.get(link_in(text_to(carrier, "mai").body))).status_code == 404
    for days, left in ((0, 1), (400, 0)):
        await timetable.wait(days=days)
        await retention.purge(db, runtime.config, await runtime.clock.now(db))
        assert await db.fetchval("SELECT count(*) FROM alert_marks") == left


async def test_its_workflow_texts_a_late_consent_once_though_its_history_is_lost(
    timetable, admin, carrier, runtime, db, play, temporal
):
    async def until_texted(count):
        async with asyncio.timeout(60):
            while len(carrier.texts) < count:
                await Sweep(runtime, temporal).wake()
                await timetable.wait()
                await asyncio.sleep(0.2)

    await timetable.add("guardians", guardian_id="dung", learner_id="chi")
    run = temporal.get_workflow_handle(ids.of("alert", (await close(admin))["roll_call"]["alert_id"]))
    await Sweep(runtime, temporal).wake()
    await until_texted(3)
    await run.terminate()
    await consenting(runtime, {"dung": PHONES["dung"]})
    await until_texted(4)
    await timetable.wait(hours=13)
    await run.signal("wake")
    assert await run.result() == 4 and texted(carrier) == ["dung", "hung", "lan", "mai"]


async def test_a_session_put_back_by_hand_is_texted_to_those_who_were_texted(timetable, admin, carrier, db):
    await db.execute("UPDATE people SET locale = 'en'; UPDATE people SET address_id = NULL WHERE id = 'lan'")
    closure = await close(admin, text_after_minutes=60)
    await timetable.wait()
    for status in ("scheduled", "scheduled", "cancelled"):
        assert (await admin.patch(f"{API}/sessions/d0", json={"status": status})).is_success
        await timetable.wait()
    assert texted(carrier) == ["lan"] * 3
    assert "back on Tue 3 Mar. http" in carrier.texts[1].body and "cancelled" in carrier.texts[2].body
    page = await admin.get(f"/admin/closures/{closure['id']}")
    assert "Class is back on Tue 3 Mar." in page.text.partition('id="reversal-texts"')[2]


@pytest.mark.parametrize(("night", "at_once"), [("2026-03-01T23:00", 0), ("2026-03-02T23:00", 3)])
async def test_at_night_only_the_coming_days_closure_is_texted(
    timetable, admin, carrier, set_clock, night, at_once
):
    await set_clock(night)
    shown = (await admin.post(f"{API}/closures/preview", json=STORM)).json()["texts"]
    closure = await close(admin)
    await timetable.wait(hours=8)
    roll = await roll_of(admin, closure)
    assert (len(carrier.texts), roll["morning_at"]) == (at_once, shown["morning_at"])
    await timetable.wait(hours=1)
    assert len(carrier.texts) == 3


async def test_a_texts_link_shows_no_class_to_a_phone_that_a_revoked_guardian_has(
    timetable, admin, client, carrier, db
):
    await close(admin)
    await timetable.wait()
    link = link_in(text_to(carrier, "mai").body)
    assert "Your classes" in (await client.get(link)).text
    await db.execute(
        """UPDATE people SET phone = (SELECT phone FROM people WHERE id = 'mai') WHERE id = 'dung';
           INSERT INTO guardians (guardian_id, learner_id, status)
           VALUES ('dung', 'an', 'revoked'), ('dung', 'binh', 'revoked')"""
    )
    assert "Your classes" not in (await client.get(link)).text
