"""Slots for the office's programs. A signed-in mentor reaches her own."""

from pydantic import BaseModel, Field

from nhip.base.errors import NotFoundError
from nhip.base.permissions import Permission
from nhip.school.slots import offers, sheets, store
from nhip.school.slots.booking import Pick
from nhip.school.slots.bookings import Booking
from nhip.school.slots.offers import CalledOff, Offer
from nhip.school.slots.store import SlotId
from web.call import Call
from web.routes.slots.family_api import ForLearner, OfferedSlot, SlotBooking, shown_booking, shown_slot
from web.routing import api

API = "/api/admin"


class OfMentor(BaseModel):
    mentor_id: str | None = Field(None, max_length=200)


class NewSlots(BaseModel):
    items: list[OfferedSlot]
    without_room: list[str] = Field(description="The ids of the mentors who had no time for a slot.")


class FamilyBooking(SlotBooking):
    guardian_id: str = Field(description="Who booked, or in whose name it was booked.")
    guardian: str | None


class ListedSlot(OfferedSlot):
    state: sheets.State
    booking_id: str | None


class SlotList(BaseModel):
    items: list[ListedSlot]
    bookings: list[FamilyBooking]


class ForFamily(ForLearner):
    guardian_id: str = Field(max_length=200, description="For a learner with no guardian, her own id.")


class CancelledBookings(BaseModel):
    cancelled: list[str] = Field(description="The ids of the bookings.")
    not_told: list[str] = Field(description="Those of them whose family could not be mailed.")

    @classmethod
    def of(cls, called_off: CalledOff) -> "CancelledBookings":
        return cls(
            cancelled=[each.id for each in called_off.bookings],
            not_told=[each.id for each in called_off.untold],
        )


def _with_guardian(call: Call, booked: Booking) -> FamilyBooking:
    shown = dict(shown_booking(call, booked))
    return FamilyBooking(**shown, guardian_id=booked.booker_id, guardian=booked.booker_name)


@api("POST", f"{API}/slots", Permission.SESSIONS_EDIT, status=201, audit=None, mentors=True)
async def offer_slots(call: Call, body: Offer) -> NewSlots:
    """Cuts a stretch into slots around lessons, absences and closed days. Answers 409 if none fits."""
    offered = await offers.offer(call.runtime, call.scope, body)
    return NewSlots(
        items=[shown_slot(call, each) for each in offered.slots], without_room=[*offered.without_room]
    )


@api("GET", f"{API}/slots", Permission.ROSTERS_READ, mentors=True)
async def list_slots(call: Call, query: OfMentor) -> SlotList:
    """The slots and bookings from today on."""
    async with call.db() as conn:
        now = await call.now(conn)
        found = await sheets.read(conn, call.scope, query.mentor_id, now, call.config.school.zone)
    lines = [line for sheet in found for line in sheet.lines]
    return SlotList(
        items=[
            ListedSlot(**dict(shown_slot(call, slot)), state=state, booking_id=booked.id if booked else None)
            for _, _, _, state, slot, booked in lines
            if slot
        ],
        bookings=[_with_guardian(call, line.booking) for line in lines if line.booking],
    )


@api("DELETE", API + "/slots/{slot_id}", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def withdraw_slot(call: Call, slot_id: SlotId) -> CancelledBookings:
    """Withdraws a slot. If it is booked, the booking is cancelled and the family is told."""
    count, called_off = await offers.withdraw(call.runtime, call.scope, [slot_id])
    if not count:
        raise NotFoundError(store.NO_SUCH_SLOT)
    return CancelledBookings.of(called_off)


@api("POST", API + "/slots/{slot_id}/book", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def book_for_family(call: Call, slot_id: SlotId, body: ForFamily) -> FamilyBooking:
    """Books in a guardian's name, under the rules that she would meet herself."""
    pick = Pick(slot_id=slot_id, learner_id=body.learner_id)
    booked = await offers.book_for(call.runtime, call.scope, body.guardian_id, pick, move=body.move)
    return _with_guardian(call, booked.bookings[0])


@api("DELETE", API + "/slot-bookings/{booking_id}", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def cancel_for_family(call: Call, booking_id: str) -> CancelledBookings:
    """Cancels a booking and tells the family. Its slot is free again."""
    return CancelledBookings.of(await offers.cancel(call.runtime, call.scope, booking_id))
