"""The office takes bookings, and whoever books gets a receipt. The talk is on Friday 6 March at 19:30."""

import pytest

from nhip.base.errors import NotFoundError
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.calendar import receipts
from nhip.importing import undo
from nhip.privacy import disclosure, erasure, subjects
from tests.support.forms import submit

EVENT, DOOR, PAGE = "/api/admin/events/talk", "/api/admin/door-lists/talk", "/admin/door-lists/talk"
GUEST = "khach@example.net"


@pytest.fixture
async def booking_mail(timetable, change_settings):
    await change_settings(booking_mail=True)


async def bookings(admin):
    items = (await admin.get(DOOR)).json()["items"]
    return [(each["name"], each["seats"], each["status"]) for each in items]


async def request_seats(client, timetable, smtp, **typed):
    """Returns the page behind the mailed link."""
    await client.post("/seat-requests/talk", data={"email": GUEST, **typed})
    await timetable.wait()
    return await client.get(next(link for link in smtp.mails[-1].links if "token=" in link))


def own_link(mail):
    return next(link for link in mail.links if "/events/talk?u=" in link)


async def test_the_office_adds_changes_and_releases_and_the_waiting_list_moves_on(timetable, admin, smtp):
    await admin.patch(EVENT, json={"capacity": 3})
    mai = (await admin.post(DOOR, json={"email": "Mai@example.com", "seats": 3})).json()
    assert (mai["id"], mai["mailed"]) == ("person:mai", False)
    assert (await admin.post(DOOR, json={"person_id": "mai", "seats": 2})).status_code == 409
    assert (await admin.post(DOOR, json={"name": "Bà Tư"})).status_code == 409
    for name in ("Bà Tư", "Bà Tư", "Ông Năm"):
        guest = (await admin.post(DOOR, json={"name": name, "seats": 2, "wait": True})).json()
    for bad in ({}, {"person_id": "nobody"}, {"name": "A", "seats": 0}, {"email": "a"}):
        assert (await admin.post(DOOR, json=bad)).status_code == 400

    mai_path, guest_path = (f"{DOOR}/bookings/{each['id']}" for each in (mai, guest))
    assert (await admin.patch(mai_path, json={"name": "X"})).status_code == 400
    assert (await admin.patch(guest_path, json={"seat_now": True})).status_code == 409
    await admin.patch(mai_path, json={"seats": 1})
    await admin.patch(guest_path, json={"name": "Ông Sáu"})
    assert await bookings(admin) == [
        ("Bà Tư", 2, "registered"),
        ("Trần Thị Mai", 1, "registered"),
        ("Ông Sáu", 2, "waiting"),
    ]
    await admin.patch(guest_path, json={"seat_now": True, "over_capacity": True})
    await admin.delete(mai_path)
    assert await bookings(admin) == [("Bà Tư", 2, "registered"), ("Ông Sáu", 2, "registered")]
    await timetable.wait()
    assert smtp.mails == []
    notice = {"to": {"event_id": "talk"}, "subject": "Nhớ", "body": "Mang ô.", "idempotency_key": "k"}
    sent = (await admin.post("/api/admin/notices", json=notice)).json()
    assert "Ông Sáu" in (await admin.get(f"/admin/notices/{sent['id']}")).text


async def test_a_privacy_request_finds_a_guest_who_has_no_address(timetable, admin, runtime, db):
    await admin.patch(EVENT, json={"capacity": 1})
    for name in ("Bà Tư", "Ông Năm"):
        await admin.post(DOOR, json={"name": name, "wait": True})
    subject = await subjects.by_guest(db, "bà tư")
    held = await disclosure.disclose(db, COMMAND_LINE, subject)
    assert [row["name"] for row in held["event_guests"]] == ["Bà Tư"]
    assert await erasure.erase(runtime, COMMAND_LINE, db, subject) == {"event_guests": 1}
    await timetable.wait()
    assert await bookings(admin) == [("Ông Năm", 1, "registered")]
    with pytest.raises(NotFoundError):
        await subjects.by_guest(db, "Bà Tư")


async def test_the_console_says_why_there_is_no_room_and_can_go_over_it(timetable, admin):
    await admin.patch(EVENT, json={"capacity": 1})
    page = await submit(admin, await admin.get(f"{PAGE}?q=thi+mai"), "booking", seats="2")
    assert (page.status_code, await bookings(admin)) == (409, [])
    await submit(admin, page, "booking", over_capacity="on")
    stale = await admin.get(f"{PAGE}?booking=person:mai")
    await admin.patch(f"{DOOR}/bookings/person:mai", json={"seats": 1})
    assert (await submit(admin, stale, "booking", seats="3", over_capacity="on")).status_code == 409
    assert await bookings(admin) == [("Trần Thị Mai", 1, "registered")]
    for _ in range(2):
        assert (await admin.post(f"{PAGE}?booking=person:mai", data={"release": "on"})).status_code == 303
    assert await bookings(admin) == []


async def test_a_receipt_has_the_last_count_and_a_link_that_changes_it(
    timetable, booking_mail, calendar_mail, admin, client, signed_in, smtp, set_clock
):
    mai = await signed_in("mai@example.com")
    for seats in (2, 4, 4):
        await mai.post("/v1/events/talk/register", json={"seats": seats})
    await admin.post(DOOR, json={"name": "Khách", "email": GUEST, "seats": 12})
    await admin.post(DOOR, json={"person_id": "dung"})
    await admin.delete(f"{DOOR}/bookings/person:dung")
    await timetable.wait()
    (hers,), (theirs,) = smtp.to("mai@example.com"), smtp.to(GUEST)
    assert (len(smtp.mails), "Số chỗ: 4" in hers.text) == (3, True)
    (released,) = smtp.to("dung@example.com")
    assert (released.subject.partition(":")[0], "trả chỗ" in released.text) == ("Đã huỷ giữ chỗ", False)
    assert "talk-room" not in hers.text + hers.html

    await set_clock("2026-03-06T19:00")
    await submit(client, await client.get(own_link(theirs)), "booking", seats="11")
    await client.post(own_link(hers), data={"action": "give_up"})
    await timetable.wait()
    assert await bookings(admin) == [("Khách", 11, "registered")]
    assert [mail.subject.partition(":")[0] for mail in smtp.to(GUEST)] == ["Đã giữ chỗ"] * 2


@pytest.mark.parametrize(
    ("config_changes", "most"),
    [({}, receipts.MAX_A_DAY_TO_ONE_MAILBOX), ({"access": {"confirmations_per_day": 3}}, 2)],
)
async def test_a_strangers_receipts_are_few_and_hold_nothing_typed(
    timetable, booking_mail, admin, client, smtp, most
):
    await admin.patch(EVENT, json={"public": True})
    page = await submit(client, await request_seats(client, timetable, smtp, name="Cheap pills"), "confirm")
    for seats in range(2, 9):
        await timetable.wait()
        page = await submit(client, page, "booking", seats=str(seats))
    assert len(smtp.mails) == 1 + most
    assert not any(b"pills" in mail.raw or "pills" in mail.text + mail.html for mail in smtp.mails)
    assert await bookings(admin) == [("Cheap pills", 8, "registered")]


async def test_a_second_booking_from_one_address_says_what_is_held(timetable, admin, client, smtp, signed_in):
    await admin.patch(EVENT, json={"public": True})
    await submit(client, await request_seats(client, timetable, smtp, name="Ann", seats="2"), "confirm")
    second = await request_seats(client, timetable, smtp, name="Joe", seats="1")
    assert ": 2 · Ann" in second.text

    mai = await signed_in("mai@example.com")
    stale = await mai.get("/events/talk")
    await admin.post(DOOR, json={"person_id": "mai", "seats": 4})
    await submit(mai, stale, "booking", seats="2")
    assert await bookings(admin) == [("Ann", 2, "registered"), ("Trần Thị Mai", 4, "registered")]


async def test_a_full_event_offers_its_waiting_list(timetable, admin, client, smtp):
    await admin.patch(EVENT, json={"public": True, "capacity": 0})
    assert "Join the waiting list" in (await client.get("/events?lang=en")).text
    await request_seats(client, timetable, smtp)
    assert smtp.mails[0].subject.startswith(("Vào danh sách chờ", "Join the waiting list"))


@pytest.mark.parametrize("way", ["api", "import", "erasure"])
async def test_someone_who_leaves_frees_her_seats(timetable, admin, load, runtime, db, way):
    await admin.patch(EVENT, json={"capacity": 2})
    await timetable.add("events", id="past", starts_at="2026-03-01T09:00")
    await timetable.add("registrations", event_id="past", person_id="mai")
    await admin.post(DOOR, json={"person_id": "mai", "seats": 2})
    await admin.post(DOOR, json={"name": "Bà Tư", "wait": True})
    if way == "api":
        await admin.patch("/api/admin/persons/mai", json={"status": "inactive"})
    elif way == "import":
        await load("people", "id,status\nmai,inactive")
    else:
        await erasure.erase(runtime, Scope.unlimited("test"), db, await subjects.by_person(db, "mai"))
    await timetable.wait()
    assert await bookings(admin) == [("Bà Tư", 1, "registered")]
    assert await db.fetchval("SELECT seats_taken('past')") == (way != "erasure")
    if way == "import":
        await undo.undo(runtime, Scope.unlimited("test"), await db.fetchval("SELECT max(id) FROM imports"))
        assert await bookings(admin) == [("Bà Tư", 1, "registered"), ("Trần Thị Mai", 2, "registered")]


async def test_a_copy_has_the_events_values_and_length_and_no_bookings(timetable, admin):
    await admin.post(DOOR, json={"person_id": "mai"})
    await admin.patch(EVENT, json={"ends_at": "2026-03-06T22:00", "capacity": 9, "status": "cancelled"})
    form = await admin.get("/admin/new-event?copy_of=talk")
    assert (await submit(admin, form, "event")).status_code == 400
    page = await submit(admin, form, "event", starts_at="2026-03-13T18:00")
    typed = (await admin.get(f"/api{page.url.path}")).json()
    called = (await admin.post(f"{EVENT}/copy", json={"starts_at": "2026-03-13T18:00"})).json()
    for copy in (typed, called):
        assert (copy["status"], copy["capacity"], copy["registered"]) == ("scheduled", 9, 0)
        assert (copy["ends_at"][:16], copy["has_meeting_url"]) == ("2026-03-13T13:30", True)
