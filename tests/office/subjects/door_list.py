"""The office keeps the door lists of galas for the donors, which are too far off for invitations."""

import re
from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects import settings
from tests.office.subjects.people import TAG, People
from tests.office.subjects.settings import Switches

CAPACITY = 3
SEATS = range(1, 4)


@dataclass
class Galas:
    ids: list[str] = field(default_factory=list)
    seats: dict[tuple[str, str], int] = field(default_factory=dict)
    """The last count that the office saved, by gala and address."""


async def bookings(office, gala):
    return (await office.do("GET", f"{API}/door-lists/{gala}")).json()["items"]


def note(office, gala, answer):
    if answer:
        office[Galas].seats[gala, answer.json()["email"]] = answer.json()["seats"]


async def add(office):
    ids = office[Galas].ids
    new = {"title": f"Gala {len(ids) + 1}", "starts_at": f"{office.day(200)}T19:00"}
    if ids:
        made = (await office.do("POST", f"{API}/events/{ids[0]}/copy", new)).json()
    else:
        group = await office.do("POST", f"{API}/groups", {"name": "Gala guests", "rule": {"tag": TAG}})
        new |= {"capacity": CAPACITY, "group_id": group.json()["id"]}
        made = (await office.do("POST", f"{API}/events", new)).json()
    assert (made["registered"], made["group_name"]) == (0, "Gala guests")
    ids.append(made["id"])


@action()
async def add_or_copy_gala(office):
    await add(office)


@action(weight=3, which=WHICH, who=WHICH, seats=SEATS, phoned=EITHER)
async def book_at_the_door(office, which, who, seats, phoned):
    if not office[Galas].ids:
        await add(office)
    if not office[Switches].stopped:
        await settings.change(office, booking_mail=True)
    gala, adult = nth(office[Galas].ids, which), nth(office[People].adults.values(), who)
    new = {"person_id": adult.id, "seats": seats, "wait": True}
    note(office, gala, await office.do("POST", f"{API}/door-lists/{gala}", new, may_refuse=[400, 409]))
    if phoned:
        caller = {"name": f"Caller {who}", "wait": True}
        await office.do("POST", f"{API}/door-lists/{gala}", caller, may_refuse=[409])


@action(weight=2, which=WHICH, who=WHICH, seats=range(4))
async def change_or_release_booking(office, which, who, seats):
    gala = nth(office[Galas].ids, which) if office[Galas].ids else None
    if not gala or not (listed := await bookings(office, gala)):
        return
    path = f"{API}/door-lists/{gala}/bookings/{nth(listed, who)['id']}"
    if seats:
        note(office, gala, await office.do("PATCH", path, {"seats": seats}, may_refuse=[409]))
    else:
        await office.do("DELETE", path)


@promise
def a_receipt_has_the_last_count(office, mail):
    if re.match("(Booked|On the waiting list|Đã giữ chỗ|Trong danh sách chờ): Gala", mail.subject):
        gala = office[Galas].ids[int(re.search(r"Gala (\d+)", mail.subject)[1]) - 1]
        assert int(re.search(r"(?:Seats|Số chỗ): (\d+)", mail.text)[1]) == office[Galas].seats[gala, mail.to]


@claim
async def door_lists_keep_to_the_seats_and_mark_outsiders(office):
    by_id = {f"person:{adult.id}": adult for adult in office[People].adults.values()}
    for gala in office[Galas].ids:
        listed = (await office.get(f"{API}/door-lists/{gala}"))["items"]
        assert sum(each["seats"] for each in listed if each["status"] == "registered") <= CAPACITY
        for each in listed:
            if adult := by_id.get(each["id"]):
                assert (adult.active, each["outside_group"]) == (True, not adult.tagged)
