"""The office offers slots, books them for guardians, and withdraws them. Each booking is its booker's."""

from dataclasses import dataclass, field
from datetime import timedelta

from tests.office.office import API, EDITS_SETTLE, OPENS_AT
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects import settings
from tests.office.subjects.people import MENTOR, People
from tests.office.subjects.settings import Switches

# Between the terms, so that no lesson or closure is in the way.
DAY = OPENS_AT.date() + timedelta(weeks=8, days=3)
TITLE = "Chat"


@dataclass
class Slots:
    ids: list[int] = field(default_factory=list)
    offers: int = 0


async def listed(office):
    return (await office.do("GET", f"{API}/slots")).json()


async def offer(office):
    slots = office[Slots]
    new = {"mentor_id": "mentor", "title": TITLE, "venue": "Nook", "minutes": 10, "date": str(DAY)}
    new |= {"start_time": f"{6 + slots.offers % 4:02}:00", "end_time": f"{6 + slots.offers % 4:02}:30"}
    slots.offers += 1
    if made := await office.do("POST", f"{API}/slots", new, may_refuse=[400, 409]):
        slots.ids += [item["id"] for item in made.json()["items"]]


def note_change(office):
    office[Switches].allowed.add(TITLE)
    office.has_changed(EDITS_SETTLE)


@action()
async def offer_slots(office):
    await offer(office)


@action(weight=4, which=WHICH, family=WHICH, who=WHICH, move=EITHER)
async def book_slot(office, which, family, who, move):
    if not office[Slots].ids:
        await offer(office)
    if not office[Switches].stopped:
        await settings.change(office, booking_mail=True)
    family, before = nth(office[People].families, family), await listed(office)
    slot, adult = nth(office[Slots].ids, which), nth(family.guardians, who)
    if not (slot and adult):
        return
    new = {"guardian_id": adult.id, "learner_id": family.child_id, "move": move}
    if not await office.do("POST", f"{API}/slots/{slot}/book", new, may_refuse=[404, 409]):
        assert await listed(office) == before
    note_change(office)


@action(which=WHICH)
async def withdraw_slot(office, which):
    if slot := nth(office[Slots].ids, which):
        await office.do("DELETE", f"{API}/slots/{slot}", may_refuse=[404])
        office[Slots].ids.remove(slot)
        note_change(office)


@promise
def only_the_mentor_reads_whose_booking_it_is(office, mail):
    assert mail.to == MENTOR or f"{TITLE}: " not in mail.text


@claim
async def each_guardian_has_just_the_booking_that_the_office_lists_for_her(office):
    if not office[Slots].offers:
        return
    bookings = (await office.get(f"{API}/slots"))["bookings"]
    assert len({each["starts_at"] for each in bookings}) == len(bookings)
    for family in office[People].families:
        for adult in (one for one in family.guardians if one.active):
            items = await office.school.agenda(adult.email)
            hers = [item.id for item in items if item.title == TITLE and not item.appointment.cancelled]
            assert hers == [each["id"] for each in bookings if each["guardian_id"] == adult.id]
            assert len(hers) <= 1
            office.checked["booked slots"] += len(hers)
