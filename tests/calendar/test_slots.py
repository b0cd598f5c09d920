"""Slots. It is Monday 2 March. Hùng teaches Mai's An and Bình on Tuesday at 19:00, and Lan teaches Chi."""

import asyncio
from collections import Counter

import asyncpg
import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.daily import retention
from nhip.notices.roundups import evening
from nhip.privacy import disclosure, erasure, subjects
from tests.support.forms import submit
from tests.support.school import add
from tests.support.timetable import agenda_of, events_in, subscribe

API = "/api/admin"
WEDNESDAY = {"date": "2026-03-04", "start_time": "16:00", "end_time": "17:00", "minutes": 15}


@pytest.fixture
async def offer(timetable, admin, change_settings):
    await change_settings(booking_mail=True, calendar_mail=True)

    async def offer(mentor_id="hung", **changes):
        made = await admin.post(
            f"{API}/slots", json=WEDNESDAY | {"mentor_id": mentor_id, "title": "Talk"} | changes
        )
        assert made.status_code == 201, made.text
        return {item["starts_at"][11:16]: item["id"] for item in made.json()["items"]}

    return offer


@pytest.fixture
async def mai(timetable, signed_in):
    return await signed_in("mai@example.com")


@pytest.fixture
async def dung(timetable, signed_in):
    """An's father, who lives apart from Mai."""
    await timetable.add("guardians", guardian_id="dung", learner_id="an")
    return await signed_in("dung@example.com")


async def book(client, slot_id, learner_id="an", status=200, **more):
    answer = await client.post(f"/v1/slots/{slot_id}/book", json={"learner_id": learner_id, **more})
    assert answer.status_code == status, answer.text
    return answer.json().get("id")


async def free(client):
    return [item["starts_at"][11:16] for item in (await client.get("/v1/slots")).json()["items"]]


async def held(client):
    return [item["starts_at"][11:16] for item in (await client.get("/v1/slots")).json()["bookings"]]


async def test_a_stretch_is_cut_around_lessons_absences_closed_days_and_earlier_slots(offer, admin):
    tuesday = {"date": "2026-03-03", "start_time": "18:10", "end_time": "21:10", "minutes": 20}
    assert list(await offer(**tuesday)) == ["18:10", "18:30", "20:30", "20:50"]
    assert list(await offer(date="2026-03-02", start_time="08:40", end_time="09:25")) == ["09:10"]
    await admin.post(f"{API}/closures", json={"date": "2026-03-05", "idempotency_key": "all"})
    await admin.post(
        f"{API}/closures", json={"date": "2026-03-07", "mentor_id": "lan", "idempotency_key": "k"}
    )
    for changes, status, words in (
        (tuesday, 409, "already fill"),
        ({"date": "2026-03-05"}, 409, "closed"),
        ({"date": "2026-03-07", "mentor_id": "lan"}, 409, "away"),
        ({"minutes": 90}, 409, "shorter"),
        ({"date": "2026-03-01"}, 400, "is over"),
        ({"end_time": "04:00"}, 400, "later on the same day"),
        ({"mentor_id": "mai"}, 400, "mentor"),
        ({"meeting_url": "javascript:1"}, 400, "meeting_url"),
    ):
        answer = await admin.post(f"{API}/slots", json=WEDNESDAY | {"mentor_id": "hung"} | changes)
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
    both = WEDNESDAY | {"date": "2026-03-07", "mentor_ids": ["hung", "lan"]}
    made = (await admin.post(f"{API}/slots", json=both)).json()
    assert (len(made["items"]), made["without_room"]) == (4, ["lan"])


async def test_a_holiday_can_be_a_conference_day(offer, admin, mai):
    await admin.post(f"{API}/holidays", json={"name": "Họp phụ huynh", "first_day": "2026-03-04"})
    await book(mai, (await offer())["16:00"])
    assert await held(mai) == ["16:00"]


async def test_no_time_is_offered_at_which_the_child_has_a_class(offer, mai, timetable):
    await timetable.add("enrollments", person_id="an", course_id="drawing")
    slots = await offer("lan", date="2026-03-03", start_time="18:45", end_time="19:15")
    assert await free(mai) == ["18:45"]
    await book(mai, slots["19:00"], status=409)


async def test_a_mentor_who_has_only_free_slots_can_be_away(offer, admin, mai, timetable, db):
    await offer(), await offer("lan", start_time="10:00", end_time="10:15")
    await timetable.add("enrollments", person_id="an", course_id="drawing")
    form = await admin.get("/admin/away?mentor_id=hung&date=2026-03-04&lang=en")
    preview = await submit(admin, form, "closure", message="Flu")
    assert "can no longer be booked" in preview.text
    assert "The absence is saved." in (await submit(admin, preview, "closure")).text
    assert await free(mai) == ["10:00"]
    assert (
        await admin.post(f"{API}/closures/{await db.fetchval('SELECT id FROM closures')}/reverse")
    ).is_success
    assert len(await free(mai)) == 5


async def test_a_booking_is_a_session_of_its_booker_and_its_mentor_alone(
    offer, mai, dung, hung, signed_in, timetable, smtp
):
    slots, an = await offer(meeting_url="https://meet.example.com/talk"), await signed_in("an@example.com")
    feed = await subscribe(mai)
    await mai.get(feed)
    hers, his = await book(mai, slots["16:00"]), await book(dung, slots["16:30"])
    for client, ids in ((mai, {hers}), (dung, {his}), (hung, {hers, his}), (an, set())):
        assert {each for each in await agenda_of(client) if each.startswith("booking")} == ids
    assert (await agenda_of(hung))[hers]["title"] == "Talk: Lê An"
    assert events_in((await mai.get(feed)).content).keys() >= {f"session-{hers}"}
    assert await free(mai) == await free(dung) == ["16:15", "16:45"] and await free(an) == []
    for path in ("/calendar?lang=en", "/calendar/slots", "/v1/slots", feed):
        text = (await mai.get(path)).text
        assert his not in text and "Dũng" not in text
        assert "slots" not in path or "meet.example.com" not in text
    assert (await mai.delete(f"/v1/slot-bookings/{his}")).status_code == 404
    await timetable.wait(minutes=30)
    assert [each.to for each in smtp.mails if "Talk" in each.subject] == [
        "mai@example.com",
        "dung@example.com",
    ]
    assert "16:00" in smtp.to("mai@example.com")[-1].text and "meet.example" not in smtp.mails[-1].text


async def test_a_refusal_or_a_second_tap_changes_nothing(offer, mai, dung, timetable, db):
    slots, lans = await offer(), await offer("lan")
    mine, _ = await book(mai, slots["16:00"]), await book(dung, slots["16:15"])
    state = "SELECT ARRAY(SELECT s::text FROM sessions s ORDER BY id), (SELECT count(*) FROM outbox)"
    before = await db.fetchrow(state)
    assert await book(mai, slots["16:00"]) == mine
    await book(mai, slots["16:30"], "chi", 404)
    await book(mai, lans["16:30"], "an", 404)
    await book(mai, 999, "an", 404)
    await book(mai, slots["16:15"], "binh", 409)
    await book(mai, slots["16:15"], "an", 409, move=True)
    await book(mai, slots["16:30"], "an", 409)
    picks = [
        {"slot_id": slots["16:30"], "learner_id": "binh"},
        {"slot_id": slots["16:15"], "learner_id": "an"},
    ]
    assert (await mai.post("/v1/slot-bookings", json={"picks": picks, "move": True})).status_code == 409
    assert await db.fetchrow(state) == before
    await db.execute("UPDATE installation SET clock_offset = clock_offset + '2 days 7:35'")
    await book(mai, slots["16:30"], "binh", 409)
    assert (await mai.delete(f"/v1/slot-bookings/{mine}")).status_code == 409


async def test_fifty_families_racing_for_ten_slots_get_ten_bookings(offer, signed_in, db):
    slots, parents = list((await offer(end_time="18:30")).values()), []
    for n in range(50):
        await add(db, "people", id=f"p{n}", email=f"p{n}@example.com")
        await add(db, "people", id=f"c{n}", name=f"Child {n}")
        await add(db, "guardians", guardian_id=f"p{n}", learner_id=f"c{n}")
        await add(db, "enrollments", person_id=f"c{n}", course_id="ielts")
        parents.append(await signed_in(f"p{n}@example.com"))
    answers = await asyncio.gather(
        *(
            parent.post(f"/v1/slots/{slots[n % 10]}/book", json={"learner_id": f"c{n}"})
            for n, parent in enumerate(parents)
        )
    )
    assert Counter(answer.status_code for answer in answers) == {200: 10, 409: 40}
    assert await db.fetchval("SELECT count(DISTINCT start_time) FROM sessions WHERE id LIKE 'booking%'") == 10


async def test_a_family_moves_and_cancels_on_its_page_and_each_hears_once(offer, mai, timetable, smtp):
    slots = await offer()
    assert "/calendar/slots" in (await mai.get("/calendar")).text
    booking_id = await book(mai, slots["16:00"])
    await timetable.wait(minutes=30)
    smtp.clear()
    chosen = {"slot_id": slots["16:45"], "learner_id": "an", "move": "on"}
    page = await mai.post("/calendar/slots?lang=en", data=chosen, follow_redirects=True)
    assert "Booked: Lê An" in page.text and (await agenda_of(mai))[booking_id]["starts_at"][11:16] == "16:45"
    await timetable.wait(minutes=30)
    await submit(mai, page, "/cancel")
    assert (await agenda_of(mai))[booking_id]["status"] == "cancelled" and len(await free(mai)) == 4
    await timetable.wait(minutes=30)
    assert Counter(each.to for each in smtp.mails) == {"mai@example.com": 2, "hung@example.com": 2}


async def test_siblings_get_times_back_to_back_and_nobody_is_in_two_at_once(offer, mai, timetable, admin, db):
    await timetable.change("UPDATE enrollments SET course_id = 'drawing' WHERE person_id = 'binh'")
    hungs, lans = await offer(end_time="16:30"), await offer("lan", start_time="16:15", end_time="16:30")
    await submit(mai, await mai.get("/calendar/slots"), "visit-1")
    assert await held(mai) == ["16:00", "16:15"] and await free(mai) == []
    await book(mai, hungs["16:15"], "an", 409, move=True)
    first, second = await book(mai, hungs["16:00"]), await book(mai, lans["16:15"], "binh")
    moved = await admin.patch(f"{API}/sessions/{first}", json={"start_time": "16:20"})
    assert moved.status_code == 409 and "two booked slots at once" in moved.text
    await db.execute("UPDATE courses SET booker_id = 'dung' WHERE id = $1", second)
    with pytest.raises(asyncpg.ExclusionViolationError, match="mentor_is_booked_once"):
        await db.execute("UPDATE sessions SET start_time = '16:00', mentor_id = 'hung' WHERE id = $1", second)


async def test_a_lesson_hides_a_free_slot_and_clashes_with_a_booked_one(offer, mai, admin):
    await book(mai, (await offer())["16:00"])
    form = await admin.get("/admin/sessions/s1?lang=en")
    asked = await submit(admin, form, "/s1", date="2026-03-04", start_time="16:00", end_time="16:30")
    assert "also teaches “Talk: Lê An (Phạm Hùng)”" in asked.text
    await admin.patch(f"{API}/sessions/s1", json={"date": "2026-03-04", "start_time": "16:40"})
    assert await free(mai) == ["16:15"]


async def test_a_mentor_keeps_her_own_slots_and_a_family_is_told_of_a_withdrawal(
    offer, hung, lan, mai, timetable, change_settings, smtp
):
    page = await submit(hung, await hung.get("/admin/slots/new?lang=en"), "offer", **WEDNESDAY)
    assert "Slots added: 4." in page.text and "/admin/slots" in (await hung.get("/teaching")).text
    assert "/calendar/slots" in (await submit(hung, page, "/post?mentor_id=hung")).text
    first = (await hung.get(f"{API}/slots")).json()["items"][0]["id"]
    page = await submit(hung, await hung.get(f"/admin/slots/{first}/book"), "book", family='["mai", "an"]')
    assert "Trần Thị Mai" in page.text and await held(mai) == ["16:00"]
    [booked] = (await hung.get(f"{API}/slots")).json()["bookings"]
    assert (await lan.get(f"{API}/slots")).json() == {"items": [], "bookings": []}
    for answer in (
        await lan.post(f"{API}/slots", json=WEDNESDAY | {"mentor_id": "hung", "date": "2026-03-05"}),
        await lan.get("/admin/slots?mentor_id=hung"),
        await lan.get(f"/admin/slots/{first}/book"),
        await lan.post("/admin/slots/withdraw-free?mentor_id=hung"),
        await lan.delete(f"{API}/slots/{first}"),
        await lan.delete(f"{API}/slot-bookings/{booked['id']}"),
        await mai.get(f"{API}/slots"),
    ):
        assert answer.status_code == 403, answer.url
    await timetable.wait()
    smtp.clear()
    await change_settings(booking_mail=False, calendar_mail=False)
    asked = await submit(hung, page, "withdraw", slot_id=first)
    assert "The booking for Lê An will be cancelled." in asked.text and await held(mai) == ["16:00"]
    assert "being emailed: 1." in (await submit(hung, asked, "withdraw", slot_id=first)).text
    await timetable.wait(minutes=30)
    assert [each.to for each in smtp.mails] == ["mai@example.com"]
    assert smtp.mails[0].subject == "Đã huỷ lịch hẹn: Gặp phụ huynh với Phạm Hùng"
    await submit(hung, page, "/withdraw-free?mentor_id=hung")
    assert await free(mai) == []


@pytest.mark.parametrize("closure", [{}, {"mentor_id": "hung"}])
async def test_a_closure_reaches_bookings_and_its_reversal_spares_those_moved_or_given_up(
    closure, offer, mai, dung, admin, timetable, smtp
):
    slots, later = await offer(), await offer(date="2026-03-06", start_time="10:00", end_time="10:15")
    await book(mai, slots["16:00"]), await book(mai, slots["16:15"], "binh")
    his = await book(dung, slots["16:30"])
    await timetable.wait()
    smtp.clear()
    made = await admin.post(f"{API}/closures", json={"date": "2026-03-04", "idempotency_key": "k"} | closure)
    await timetable.wait()
    assert sorted(each.to[:4] for each in smtp.mails) == ["dung", "hung", "mai@"]
    assert "16:45" not in smtp.to("mai@example.com")[0].text and await free(mai) == ["10:00"]
    await book(mai, later["10:00"])
    await dung.delete(f"/v1/slot-bookings/{his}")
    assert (await admin.post(f"{API}/closures/{made.json()['id']}/reverse")).is_success
    assert (await held(mai), await held(dung)) == (["10:00", "16:15"], [])


@pytest.mark.parametrize(("with_classes", "with_post"), [(False, False), (False, True), (True, True)])
async def test_a_booker_is_reminded_once(
    with_classes, with_post, offer, mai, admin, timetable, change_settings, db, config, smtp
):
    await change_settings(class_reminders=with_classes)
    await book(mai, (await offer())["16:00"])
    await timetable.wait()
    await timetable.wait(days=1, hours=7, minutes=10)
    if with_post:
        post = {"to": {"course_id": "ielts"}, "subject": "Hi", "body": "A pencil", "when": "roundup"}
        assert (await admin.post(f"{API}/notices", json=post | {"idempotency_key": "k"})).is_success
    smtp.clear()
    for _ in range(3):
        await timetable.wait(hours=1)
        await evening.ask_if_due(db, config, await timetable.runtime.clock.now(db))
    [mail] = smtp.to("mai@example.com")
    assert ("Talk" in mail.text, "A pencil" in mail.text) == (True, with_post)


@pytest.mark.parametrize("erased", ["mai", "an"])
async def test_an_erasure_tells_the_mentor_and_names_nobody(erased, offer, mai, timetable, runtime, db, smtp):
    await book(mai, (await offer())["16:00"])
    await timetable.wait(minutes=30)
    smtp.clear()
    await erasure.erase(runtime, COMMAND_LINE, db, await subjects.by_person(db, erased))
    await timetable.wait(minutes=30)
    [mail] = smtp.mails
    assert (mail.to, mail.subject) == ("hung@example.com", "Đã huỷ lịch hẹn: Talk")
    assert "16:00" in mail.text and "Lê An" not in mail.text and "Mai" not in mail.text


@pytest.mark.parametrize(
    ("entity", "rows", "is_told"),
    [
        ("guardians", "guardian_id,learner_id,status\nmai,an,revoked", False),
        ("people", "id,status\nmai,inactive", False),
        ("enrollments", "person_id,course_id,status\nan,ielts,withdrawn", True),
        ("people", "id,status\nhung,inactive", True),
    ],
)
async def test_a_booking_ends_when_one_of_the_three_leaves(
    entity, rows, is_told, offer, mai, load, timetable, db, smtp
):
    booking_id = await book(mai, (await offer())["16:00"])
    await load(entity, rows)
    await timetable.wait(minutes=30)
    assert await db.fetchval("SELECT status FROM sessions WHERE id = $1", booking_id) == "cancelled"
    assert ["huỷ" in each.subject for each in smtp.to("mai@example.com")][-1:] == [True] * is_told


async def test_bookings_are_no_courses_and_are_merged_exported_erased_and_forgotten(
    offer, mai, dung, admin, timetable, runtime, db, config
):
    await timetable.add("people", id="hung2", name="Hùng", role="mentor")
    slots, _ = await offer(), await offer("hung2", start_time="16:45", end_time="17:15")
    hers, his = await book(mai, slots["16:00"]), await book(dung, slots["16:15"])
    for path in (f"{API}/courses", "/admin/courses", "/admin/people/view/hung", "/admin/people/view/an"):
        assert "Talk" not in (await admin.get(path)).text
    assert hers in (await admin.get("/admin/timetable?of=hung")).text
    assert (
        await admin.put(f"{API}/enrollments", json={"person_id": "an", "course_id": hers})
    ).status_code == 400
    assert (await admin.post(f"{API}/persons/hung2/merge", json={"other_id": "hung"})).is_success
    assert await free(mai) == ["16:30", "16:45", "17:00"] and await held(mai) == ["16:00"]

    subject = await subjects.by_person(db, "dung")
    disclosed = await disclosure.disclose(db, COMMAND_LINE, subject)
    assert [row["session_id"] for row in disclosed["booked_times"]] == [his] and hers not in str(disclosed)
    await erasure.erase(runtime, COMMAND_LINE, db, subject)
    assert (await free(mai))[0] == "16:15"
    await erasure.erase(runtime, COMMAND_LINE, db, await subjects.by_person(db, "hung2"))
    await timetable.wait()
    assert await held(mai) == []

    await offer("lan")
    left = "SELECT (SELECT count(*) FROM slots), (SELECT count(*) FROM courses WHERE booker_id IS NOT NULL)"
    for days, counts in ((182, (4, 1)), (1, (0, 0))):
        await db.execute("UPDATE installation SET clock_offset = clock_offset + $1 * interval '1 day'", days)
        await retention.purge(db, config, await runtime.clock.now(db))
        assert tuple(await db.fetchrow(left)) == counts


async def test_a_notice_to_all_her_families_outlasts_a_booking(offer, mai, hung, db):
    await book(mai, (await offer())["16:00"])
    notice = {"to": {"mentor_id": "hung"}, "subject": "Trip", "body": "Sign.", "idempotency_key": "k"}
    sent = (await hung.post(f"{API}/notices", json=notice)).json()
    await db.execute("DELETE FROM courses WHERE booker_id IS NOT NULL")
    assert (await hung.get(f"{API}/notices/{sent['id']}")).status_code == 200


async def test_a_booked_time_names_the_child_and_a_substitute(offer, mai, admin, db):
    await book(mai, (await offer())["16:00"])
    away = {"date": "2026-03-04", "mentor_id": "hung", "substitute_id": "lan", "idempotency_key": "k"}
    assert (await admin.post(f"{API}/closures", json=away)).is_success
    title = "Talk with " + await db.fetchval("SELECT name FROM people WHERE id = 'lan'")
    assert f"{title} (Lê An)" in (await mai.get("/calendar?lang=en")).text
    assert title in (await mai.get("/calendar/slots?lang=en")).text
