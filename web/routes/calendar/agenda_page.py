"""/calendar: one timeline for learners, guardians and mentors, with the other parts around it."""

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator
from starlette.responses import Response

from nhip.base.errors import ConflictError, NotFoundError
from nhip.calendar import agenda, bookings, event_pages, next_classes, seats, viewers
from nhip.calendar.absences import reading as absences
from nhip.calendar.event_pages import EventReader
from nhip.calendar.times import MAX_DAYS, coming_days
from web import family_page
from web.call import Call
from web.family_page import Visit
from web.inputs import Form
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, page


class SeatForm(Form):
    event_id: str
    days: int = Field(7, ge=1, le=MAX_DAYS)


class Ahead(BaseModel):
    """Any number of days will do: a member who edits the URL gets the nearest that there is."""

    days: int = 7

    @field_validator("days", mode="wrap")
    @classmethod
    def _nearest(cls, value: object, parse: ValidatorFunctionWrapHandler) -> int:
        try:
            return min(max(int(parse(value)), 1), MAX_DAYS)
        except ValidationError:
            return 7


@page("GET", "/calendar", Access.PERSON)
async def timeline(call: Call, query: Ahead) -> Response:
    address_id, zone = address_of(call), call.config.school.zone
    async with call.db() as conn:
        now = await call.now(conn)
        window = coming_days(now, query.days, zone)
        is_invited = not (await viewers.read(conn, address_id)).only_teaches
        items = await agenda.read(conn, address_id, window, zone)
        return call.render(
            "calendar/agenda.html",
            days=query.days,
            now=now,
            zone=str(call.times.zone),
            items=items,
            household=await absences.of_household(conn, call.config, address_id, now),
            later=await next_classes.after(conn, address_id, window, items, now, zone),
            invitations=await event_pages.open_events(conn, address_id, window, now, zone)
            if is_invited
            else [],
            parts=await family_page.read(call, conn, Visit(address_id, now, call.config.school.day_of(now))),
        )


@page("POST", "/calendar/seats", Access.PERSON)
async def take_seat(call: Call, form: SeatForm) -> Response:
    back, reader = f"/calendar?days={form.days}", EventReader(address_of(call))
    try:
        async with call.db() as conn:
            await seats.book(conn, call.config, reader, form.event_id, bookings.Party(), await call.now(conn))
    except (ConflictError, NotFoundError) as error:
        return call.redirect(back, call.gettext(error), tone="warn")
    return call.redirect(back, call.gettext("You have a seat. The event is now in your calendar."))


@page("POST", "/calendar/seats/give-up", Access.PERSON)
async def give_up_seat(call: Call, form: SeatForm) -> Response:
    async with call.db() as conn:
        await seats.give_up(
            conn, call.config, EventReader(address_of(call)), form.event_id, await call.now(conn)
        )
    return call.redirect(f"/calendar?days={form.days}", call.gettext("You have given up your seat."))
