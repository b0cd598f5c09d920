"""/calendar: one timeline for learners, guardians and mentors, with open events and feeds beneath."""

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator
from starlette.responses import Response

from nhip.base.errors import ConflictError, NotFoundError
from nhip.calendar import agenda, bookings, class_reminders, event_pages, feeds, next_classes, seats, viewers
from nhip.calendar.event_pages import EventReader
from nhip.calendar.times import MAX_DAYS, coming_days
from nhip.members import settings
from nhip.school.people import texting
from web.call import Call
from web.forms import shown_once
from web.inputs import Form
from web.routes.calendar.agenda_api import address_of
from web.routes.calendar.feeds_api import MAX_LABEL
from web.routing import Access, page


class SeatForm(Form):
    event_id: str
    days: int = Field(7, ge=1, le=MAX_DAYS)


class FeedForm(Form):
    label: str | None = Field(None, max_length=MAX_LABEL)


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
        has_reminders = (await settings.read(conn, call.config)).class_reminders
        items = await agenda.read(conn, address_id, window, zone)
        return call.render(
            "calendar/agenda.html",
            days=query.days,
            now=now,
            zone=str(call.times.zone),
            items=items,
            later=await next_classes.after(conn, address_id, window, items, now, zone),
            invitations=await event_pages.open_events(conn, address_id, window, now, zone)
            if is_invited
            else [],
            reminders=await class_reminders.are_wanted(conn, address_id) if has_reminders else None,
            adults=await texting.of_address(conn, call.runtime, address_id, now),
            feeds=await feeds.owned_by(conn, address_id),
            most_feeds=feeds.MAX_FEEDS,
            most_label=MAX_LABEL,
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


@page("POST", "/calendar/feeds", Access.PERSON)
async def create_feed(call: Call, form: FeedForm) -> Response:
    async with call.transaction() as conn:
        feed = await feeds.create(conn, call.config, address_of(call), form.label, await call.now(conn))
        return call.redirect(await shown_once.keep(call, conn, "/calendar/feeds", feed))


@page("GET", "/calendar/feeds", Access.PERSON)
async def new_feed(call: Call) -> Response:
    feed = await shown_once.take(call)
    if feed is None:
        gone = call.gettext(
            "A calendar link is shown only once. If you did not copy it, revoke it and make another."
        )
        return call.redirect("/calendar", gone, tone="info")
    return call.render("calendar/new_feed.html", feed=feed)


@page("POST", "/calendar/feeds/{feed_id}/revoke", Access.PERSON)
async def revoke_feed(call: Call, feed_id: str) -> Response:
    async with call.db() as conn:
        await feeds.revoke(conn, address_of(call), feed_id)
    return call.redirect("/calendar", call.gettext("The link is revoked and no longer works."))
