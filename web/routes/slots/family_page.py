"""The page on which a family books, moves and cancels, and its line on the family's page."""

from pydantic import Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.calendar.slot_letters import PAGE
from nhip.school.slots import back_to_back, booking, choices, families
from nhip.school.slots.booking import Pick
from nhip.school.slots.bookings import Booking
from nhip.school.slots.choices import Meeting
from nhip.school.slots.store import SlotId
from web.call import Call
from web.family_page import Place, Visit, part
from web.inputs import Form
from web.routes.slots.family_api import Picks, book_mine, bookers, my_meetings
from web.routing import Access, page


class Chosen(Form):
    """A learner for each slot."""

    slot_id: list[SlotId] = Field(min_length=1, max_length=back_to_back.MAX_MEETINGS)
    learner_id: list[str] = Field(min_length=1)
    move: bool = False


async def _meetings(call: Call, conn: Connection, visit: Visit) -> list[Meeting]:
    booker_ids = await families.at_address(conn, visit.address_id)
    return await choices.read(conn, booker_ids, visit.now, call.config.school.zone)


@part(Place.NEEDS_ANSWER, "family/slots_to_book.html", order=40)
async def slots_to_book(call: Call, conn: Connection, visit: Visit) -> list[Meeting]:
    return [each for each in await _meetings(call, conn, visit) if each.free and not each.booking]


@part(Place.NEWS, "family/booked_slots.html", order=30)
async def booked_slots(call: Call, conn: Connection, visit: Visit) -> list[Meeting]:
    return [each for each in await _meetings(call, conn, visit) if each.booking]


def whose_and_when(call: Call, booked: Booking) -> str:
    span = booked.appointment.span
    return f"{booked.learner_name or booked.title}, {call.times.span(span.starts_at, span.ends_at)}"


@page("GET", PAGE, Access.PERSON)
async def slots_page(call: Call) -> Response:
    meetings = await my_meetings(call)
    return call.render(
        "slots/family.html",
        meetings=meetings,
        visits=back_to_back.visits(meetings),
        adjoins=back_to_back.adjoins,
    )


@page("POST", PAGE, Access.PERSON)
async def book(call: Call, form: Chosen) -> Response:
    pairs = zip(form.slot_id, form.learner_id, strict=False)
    picks = [Pick(slot_id=slot_id, learner_id=learner_id[:200]) for slot_id, learner_id in pairs]
    try:
        booked = await book_mine(call, Picks(picks=picks, move=form.move))
    except (ConflictError, NotFoundError) as error:
        return call.redirect(PAGE, call.gettext(error), tone="warn")
    times = "; ".join(whose_and_when(call, each) for each in booked.bookings)
    if not booked.is_new:
        return call.redirect(
            PAGE, call.gettext("This was already booked: %(times)s.", times=times), tone="info"
        )
    return call.redirect(PAGE, call.gettext("Booked: %(times)s.", times=times))


@page("POST", PAGE + "/{booking_id}/cancel", Access.PERSON)
async def cancel(call: Call, booking_id: str) -> Response:
    try:
        await booking.cancel(call.runtime, call.caller.actor, await bookers(call), booking_id)
    except (ConflictError, NotFoundError) as error:
        return call.redirect(PAGE, call.gettext(error), tone="warn")
    return call.redirect(PAGE, call.gettext("The booking is cancelled."))
