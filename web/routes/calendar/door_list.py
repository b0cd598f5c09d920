"""An event's door list, in the console and the admin API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import listings, rosters
from nhip.calendar.door import MAX_SEATS, NO_BOOKING, BookingEdit, Door, NewBooking, NoRoomError, SavedBooking
from nhip.calendar.rosters import Booking
from nhip.calendar.seats import LONGEST_NAME
from nhip.school.exporter import csv_lines
from web.call import Call
from web.downloads import csv_download
from web.forms.state import FormState
from web.routes.calendar.asking_form import path_of
from web.routing import api, page

API = "/api/admin/door-lists/{event_id:path}"
PAGE = "/admin/door-lists/{event_id:path}"
COLUMNS = ("name", "email", "seats", "status", "guest", "learners", "registered_at")
SAVED = {
    "registered": N_("%(name)s is on the list. Seats: %(count)s."),
    "waiting": N_("%(name)s is on the waiting list. Seats: %(count)s."),
}


class Bookings(BaseModel):
    items: list[Booking]


class DoorQuery(BaseModel):
    format: Literal["html", "csv"] = "html"
    add: bool = False
    q: str = Field("", max_length=100, description="Part of the name or address of a member to add.")
    booking: str | None = Field(None, description="The booking to change.")


@asynccontextmanager
async def _door(call: Call, event_id: str) -> AsyncIterator[Door]:
    async with call.transaction() as conn:
        yield await Door.open(call.runtime, conn, call.scope, event_id)


@api("GET", API, Permission.EVENTS_READ)
async def door_list(call: Call, event_id: str) -> Bookings:
    """Who has a seat at an event, by name, and then who waits for one."""
    async with call.db() as conn:
        await listings.event(conn, call.scope, event_id)
        return Bookings(items=await rosters.of_event(conn, call.scope, event_id))


@api("POST", API, Permission.EVENTS_EDIT, status=201, audit=None)
async def add_booking(call: Call, event_id: str, body: NewBooking) -> SavedBooking:
    """Books for a member or a guest. Answers 409 if there is no room, or they have another booking."""
    async with _door(call, event_id) as door:
        return await door.add(body)


@api("PATCH", API + "/bookings/{booking_id:path}", Permission.EVENTS_EDIT, audit=None)
async def change_booking(call: Call, event_id: str, booking_id: str, body: BookingEdit) -> SavedBooking:
    """Changes the seats or a guest's name, or seats a party that waits. Answers 409 if there is no room."""
    async with _door(call, event_id) as door:
        return await door.change(booking_id, body)


@api("DELETE", API + "/bookings/{booking_id:path}", Permission.EVENTS_EDIT, audit=None)
async def release_booking(call: Call, event_id: str, booking_id: str) -> None:
    """Ends a booking, and gives its seats to the waiting list."""
    async with _door(call, event_id) as door:
        await door.release(booking_id)


@page("GET", PAGE, Permission.EVENTS_READ)
async def door_page(call: Call, event_id: str, query: DoorQuery) -> Response:
    if query.format == "html":
        return await _page(call, event_id, query)
    bookings = (await door_list(call, event_id)).items

    async def lines(conn: Connection) -> AsyncIterator[str]:
        rows = [booking.model_dump() | {"learners": ", ".join(booking.learners)} for booking in bookings]
        cells = ([row[name] for name in COLUMNS] for row in rows)
        yield csv_lines([COLUMNS, *cells], call.config.school.zone)

    return csv_download(call, "door-list", lines)


@page("POST", PAGE, Permission.EVENTS_EDIT, audit=None)
async def save_booking(call: Call, event_id: str, query: DoorQuery, form: FormState) -> Response:
    here, no_room = path_of("door-lists", event_id), False
    if query.booking and form.values.get("release"):
        with suppress(NotFoundError):
            async with _door(call, event_id) as door:
                await door.release(query.booking)
        return call.redirect(here, call.gettext("The booking is released."))
    with form:
        try:
            async with _door(call, event_id) as door:
                saved = await _save(door, query.booking, form)
        except NotFoundError as error:
            return call.redirect(here, call.gettext(error), tone="warn")
        except ConflictError as error:
            no_room = isinstance(error, NoRoomError)
            raise
        said = call.gettext(SAVED[saved.status], name=saved.label, count=saved.seats)
        mail = call.gettext("They get an email.") if saved.mailed else call.gettext("No email is sent.")
        return call.redirect(here, f"{said} {mail}")
    return await _page(call, event_id, query, form, no_room=no_room)


async def _save(door: Door, booking_id: str | None, form: FormState) -> SavedBooking:
    if booking_id is None:
        return await door.add(form.parse(NewBooking))
    edit, stored = form.parse(BookingEdit), _values(await door.find(booking_id))
    # A second press finds its own values stored, which is nobody else's change.
    if any(stored[name] != value for name, value in edit if name in stored and value is not None):
        form.require_unchanged(stored)
    return await door.change(booking_id, edit)


def _values(booking: Booking) -> dict[str, object]:
    return {"seats": booking.seats} | ({"name": booking.name} if booking.guest else {})


async def _page(
    call: Call, event_id: str, query: DoorQuery, form: FormState | None = None, *, no_room: bool = False
) -> Response:
    async with call.db() as conn:
        event = await listings.event(conn, call.scope, event_id)
        bookings = await rosters.of_event(conn, call.scope, event_id)
        found = await rosters.candidates(conn, call.scope, None, query.q) if query.q.strip() else []
    chosen = next((each for each in bookings if each.id == query.booking), None)
    if query.booking and not chosen:
        return call.redirect(path_of("door-lists", event_id), call.gettext(NO_BOOKING), tone="warn")
    return call.render(
        "calendar/door_list.html",
        status=form.status if form else 200,
        event=event,
        bookings=bookings,
        chosen=chosen,
        adding=not chosen and bool(query.add or query.q or form),
        query=query,
        found=found,
        form=form or FormState.showing(_values(chosen) if chosen else {"seats": 1}),
        no_room=no_room,
        most_seats=MAX_SEATS,
        longest_name=LONGEST_NAME,
    )
