"""A family's slots, for programs. Nothing here says who has a time that is not the caller's own."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from nhip.calendar.items import Learner
from nhip.school.slots import back_to_back, booking, choices, families
from nhip.school.slots.booking import Booked, Pick
from nhip.school.slots.bookings import Booking
from nhip.school.slots.store import Slot, SlotId
from nhip.school.timetable.edit_models import Strict
from web.call import Call
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, api


class SlotTime(BaseModel):
    title: str
    mentor_id: str | None
    mentor: str | None
    starts_at: datetime
    ends_at: datetime
    mode: Literal["online", "offline"]
    venue: str | None


class OfferedSlot(SlotTime):
    id: int


class FreeSlot(OfferedSlot):
    learners: list[Learner] = Field(description="Those of my learners for whom I may book it.")


class SlotBooking(SlotTime):
    id: str = Field(description="Also the id of its session in the agenda.")
    learner: Learner


class FreeSlots(BaseModel):
    items: list[FreeSlot]
    back_to_back: list[list[Pick]] = Field(description="Ways to have my unbooked meetings in a row.")
    bookings: list[SlotBooking]


class Moving(Strict):
    move: bool = Field(False, description="Replaces the time held for this learner, mentor and title.")


class ForLearner(Moving):
    learner_id: str = Field(max_length=200)


class Picks(Moving):
    picks: list[Pick] = Field(min_length=1, max_length=back_to_back.MAX_MEETINGS)


class SlotBookings(BaseModel):
    items: list[SlotBooking]


class CancelledBooking(BaseModel):
    id: str
    status: Literal["cancelled"] = "cancelled"


def shown_slot(call: Call, slot: Slot) -> OfferedSlot:
    zone = call.config.school.zone
    return OfferedSlot(
        id=slot.id,
        title=slot.title,
        mentor_id=slot.mentor_id,
        mentor=slot.mentor_name,
        starts_at=slot.span.starts_at.astimezone(zone),
        ends_at=slot.span.ends_at.astimezone(zone),
        mode="online" if slot.meeting_url else "offline",
        venue=slot.venue,
    )


def shown_booking(call: Call, booked: Booking) -> SlotBooking:
    zone, appointment = call.config.school.zone, booked.appointment
    return SlotBooking(
        id=booked.id,
        title=booked.title,
        mentor_id=booked.mentor_id,
        mentor=booked.host_name,
        starts_at=appointment.span.starts_at.astimezone(zone),
        ends_at=appointment.span.ends_at.astimezone(zone),
        mode="online" if appointment.online else "offline",
        venue=appointment.venue,
        learner=Learner(booked.learner_id, booked.learner_name),
    )


async def bookers(call: Call) -> list[str]:
    async with call.db() as conn:
        return await families.at_address(conn, address_of(call))


async def my_meetings(call: Call) -> list[choices.Meeting]:
    booker_ids = await bookers(call)
    async with call.db() as conn:
        return await choices.read(conn, booker_ids, await call.now(conn), call.config.school.zone)


async def book_mine(call: Call, wish: Picks) -> Booked:
    return await booking.book(
        call.runtime, call.caller.actor, await bookers(call), wish.picks, move=wish.move
    )


@api("GET", "/v1/slots", Access.PERSON)
async def free_slots(call: Call) -> FreeSlots:
    """The free slots that my household may book, in order of time, and what I have booked."""
    meetings, items = await my_meetings(call), dict[int, FreeSlot]()
    for meeting in meetings:
        for slot in meeting.free:
            item = items.setdefault(slot.id, FreeSlot(**dict(shown_slot(call, slot)), learners=[]))
            item.learners.append(Learner(meeting.learner_id, meeting.learner_name))
    return FreeSlots(
        items=sorted(items.values(), key=lambda item: (item.starts_at, item.id)),
        back_to_back=[
            [Pick(slot_id=stop.slot.id, learner_id=stop.meeting.learner_id) for stop in visit]
            for visit in back_to_back.visits(meetings)
        ],
        bookings=[shown_booking(call, meeting.booking) for meeting in meetings if meeting.booking],
    )


@api("POST", "/v1/slots/{slot_id}/book", Access.PERSON)
async def book_slot(call: Call, slot_id: SlotId, body: ForLearner) -> SlotBooking:
    """Answers 409 if the slot is taken or past, and then keeps any time held. A repeat changes nothing."""
    wish = Picks(picks=[Pick(slot_id=slot_id, learner_id=body.learner_id)], move=body.move)
    return shown_booking(call, (await book_mine(call, wish)).bookings[0])


@api("POST", "/v1/slot-bookings", Access.PERSON)
async def book_slots(call: Call, body: Picks) -> SlotBookings:
    """Books several slots, or none of them."""
    return SlotBookings(items=[shown_booking(call, each) for each in (await book_mine(call, body)).bookings])


@api("DELETE", "/v1/slot-bookings/{booking_id}", Access.PERSON)
async def cancel_my_booking(call: Call, booking_id: str) -> CancelledBooking:
    """Frees the slot for another family."""
    await booking.cancel(call.runtime, call.caller.actor, await bookers(call), booking_id)
    return CancelledBooking(id=booking_id)
