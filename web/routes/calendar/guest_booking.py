"""A stranger's request for a seat, and the page behind the mailed link. Only a POST there books."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.calendar import event_pages, guests
from nhip.calendar.bookings import Party
from nhip.calendar.event_pages import EventReader
from nhip.calendar.seats import LONGEST_NAME, MAX_SEATS
from nhip.mail.destinations import usable
from nhip.sending import confirmations
from web.call import Call
from web.errors import HttpError
from web.forms.public import PublicForm
from web.forms.state import FormState
from web.routes.calendar.event_page import BOOKED, render_event
from web.routing import KB, Access, page


class GuestForm(PublicForm):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME)] = ""
    seats: int = Field(1, ge=1, le=MAX_SEATS)


class BookingToken(BaseModel):
    token: str = ""


@page("POST", "/seat-requests/{event_id:path}", Access.PUBLIC, body_limit=4 * KB)
async def ask(call: Call, event_id: str, form: FormState) -> Response:
    async with call.db() as conn:
        event = await event_pages.by_id(conn, EventReader(), event_id, call.config.school.zone)
        with form:
            typed = form.parse(GuestForm)
            if not typed.website:
                party = Party(typed.seats, name=typed.name or None, locale=call.locale)
                await guests.ask(call.runtime, conn, event, typed.email, party, call.client)
            notice = call.gettext("Now look in your inbox. You have no seat until you confirm from our mail.")
            return call.redirect(event.item.path, notice, tone="info")
        return await render_event(call, conn, event, EventReader(), form)


@page("GET", guests.CONFIRM_PATH, Access.SIGNED)
async def confirm_page(call: Call, query: BookingToken) -> Response:
    async with call.db() as conn:
        request, event, own_page = await _request(call, conn, query.token)
        if request.confirmed or not event.is_open:
            return call.redirect(own_page)
        return call.render(
            "calendar/confirm_seat.html",
            event=event,
            request=request,
            own_page=own_page,
            now=await call.now(conn),
        )


@page("POST", guests.CONFIRM_PATH, Access.SIGNED, body_limit=4 * KB)
async def confirm(call: Call, query: BookingToken) -> Response:
    async with call.db() as conn:
        _, _, own_page = await _request(call, conn, query.token)
        try:
            standing = await guests.confirm(conn, call.config, query.token, await call.now(conn))
        except (ConflictError, NotFoundError) as error:
            return call.redirect(own_page, call.gettext(error), tone="warn")
    return call.redirect(own_page, standing and call.gettext(BOOKED[standing]))


async def _request(
    call: Call, conn: Connection, token: str
) -> tuple[confirmations.Confirmation, event_pages.EventPage, str]:
    """The request, its event, and the path at which its address can change the booking."""
    request = await confirmations.find(conn, guests.PURPOSE, token, await call.now(conn))
    if request is None:
        raise HttpError(400, "bad_link", N_("It has expired, or part of it was lost. Please book again."))
    call.person_locale, school = request.data["locale"], call.config.school
    event = await event_pages.by_id(
        conn, EventReader(request.address.id, True), request.data["event_id"], school.zone
    )
    url = call.runtime.links.personal(
        f"{usable(school.public_url)}{event.item.path}", request.address.public_id
    )
    return request, event, f"{url}&lang={call.locale}"
