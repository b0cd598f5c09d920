"""Events' own pages: for members, for the reader of a signed link, and where public for anyone."""

from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import bookings, door, event_pages, ics, seats
from nhip.calendar.event_pages import EventPage, EventReader, Standing
from nhip.calendar.seats import LONGEST_NAME, MAX_SEATS
from nhip.config.links import event_path
from nhip.members import settings
from web.call import Call
from web.forms import held
from web.forms.state import FormState
from web.inputs import Form
from web.routes.calendar.feeds_api import feed_server, served
from web.routes.calendar.signed_reader import address_by_link
from web.routing import Access, api, page

BOOKED = {
    Standing.REGISTERED: N_("Your booking is saved."),
    Standing.WAITING: N_("You are on the waiting list."),
}
HELD_MEANWHILE = N_("This address already has a booking (seats: %(count)s). Nothing was changed.")


class EventPageQuery(BaseModel):
    e: str | None = Field(None, description="The event's id, where several share the slug.")
    ics: bool = False


class BookingForm(Form):
    action: Literal["book", "wait", "give_up"] = "book"
    event_id: str | None = None
    """Of the event that the page showed."""
    held: int | None = None
    """The seats that the page showed as booked."""
    seats: int | None = Field(None, ge=1, le=door.MAX_SEATS)
    name: str | None = Field(None, max_length=LONGEST_NAME)


@page("GET", "/events", Access.PUBLIC)
async def events(call: Call) -> Response:
    async with call.db() as conn:
        now = await call.now(conn)
        coming = await event_pages.coming(conn, _signed_in(call), now, call.config.school.zone)
    return call.render("calendar/public_events.html", events=coming, now=now)


@api("GET", "/events.ics", Access.PUBLIC)
async def events_feed(call: Call) -> Response:
    """The public events from 30 days back, as iCalendar. It holds no meeting link."""
    async with call.db() as conn:
        return served(call, await feed_server(call).serve_public(conn, await call.now(conn)), "no-cache")


@page("GET", "/events/{slug:path}", Access.PUBLIC)
async def event(call: Call, slug: str, query: EventPageQuery) -> Response:
    async with call.db() as conn:
        reader = await _reader(call, conn, slug)
        try:
            found = await _event(call, conn, reader, slug, query.e)
        except NotFoundError:
            return call.render("calendar/no_event.html", status=404)
        if query.ics:
            content = ics.attachment(call.config, found.item, call.locale)
            headers = {"Content-Disposition": 'attachment; filename="event.ics"'}
            return Response(content, headers=headers, media_type="text/calendar; charset=utf-8")
        return await render_event(call, conn, found, reader, FormState.showing({}))


@page("POST", "/events/{slug:path}", Access.PUBLIC)
async def book(call: Call, slug: str, query: EventPageQuery, form: BookingForm) -> Response:
    here = f"{event_path(slug)}?{call.request.url.query}".rstrip("?")
    if "u" not in call.request.query_params and not call.visitor:
        return await held.ask_to_sign_in(call)
    async with call.db() as conn:
        now, reader = await call.now(conn), await _reader(call, conn, slug)
        if reader.address_id is None:
            raise NotFoundError(event_pages.NOT_OPEN)
        found = await _event(call, conn, reader, slug, query.e or form.event_id)
        try:
            if form.action == "give_up":
                await seats.give_up(conn, call.config, reader, found.item.id, now)
                # Without the booking, the event may be closed to them.
                onward = here if found.is_open else "/events"
                return call.redirect(onward, call.gettext("You have given up your seat."))
            if (form.seats or 0) > max(MAX_SEATS, found.seats):
                raise InvalidError(N_("Ask the school if you need more seats."))
            if found.seats and form.held is not None and found.seats not in (form.held, form.seats):
                raise ConflictError(HELD_MEANWHILE, count=found.seats)
            party = bookings.Party(form.seats, form.action == "wait", form.name, call.locale)
            standing = await seats.book(conn, call.config, reader, found.item.id, party, now)
        except (ConflictError, NotFoundError) as error:
            return call.redirect(here, call.gettext(error), tone="warn")
    return call.redirect(here, call.gettext(BOOKED[standing]))


async def render_event(
    call: Call, conn: Connection, found: EventPage, reader: EventReader, form: FormState
) -> Response:
    """`form` is a stranger's request for a seat."""
    return call.render(
        "calendar/public_event.html",
        status=form.status,
        event=found,
        reader=reader,
        form=form,
        now=await call.now(conn),
        most_seats=MAX_SEATS,
        longest_name=LONGEST_NAME,
        sends_mail=(await settings.read(conn, call.config)).calendar_mail,
    )


def _signed_in(call: Call) -> EventReader:
    return EventReader(call.visitor.address_id if call.visitor and call.visitor.person_ids else None)


def _is_office(call: Call) -> bool:
    """The office can look at any page that it can send a link to."""
    return call.route.method == "GET" and call.scope.allows(Permission.EVENTS_READ)


async def _reader(call: Call, conn: Connection, slug: str) -> EventReader:
    """A signed link speaks for its address, whoever is signed in."""
    query = call.request.query_params
    if "u" not in query:
        return _signed_in(call)._replace(by_link=_is_office(call))
    return EventReader(
        await address_by_link(call, conn, call.runtime.links.read_seat(slug, query)), by_link=True
    )


async def _event(
    call: Call, conn: Connection, reader: EventReader, slug: str, event_id: str | None
) -> EventPage:
    now, zone = await call.now(conn), call.config.school.zone
    return await event_pages.by_slug(conn, reader, slug, event_id, now, zone, for_office=_is_office(call))
