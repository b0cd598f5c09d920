"""The agenda, open events and seats. No route takes a learner's id: scope comes from relations alone."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from nhip.calendar import agenda, bookings, event_pages, seats
from nhip.calendar.event_pages import EventReader
from nhip.calendar.items import Item, ItemType, Learner, Via
from nhip.calendar.seats import MAX_SEATS
from nhip.calendar.times import MAX_DAYS, coming_days
from web.call import Call
from web.routing import Access, api


class Days(BaseModel):
    days: int = Field(7, ge=1, le=MAX_DAYS, description="Today and the days after it, in the school's zone.")


class AgendaItem(BaseModel):
    type: ItemType
    id: str
    title: str
    starts_at: datetime
    ends_at: datetime
    all_day: bool
    status: Literal["scheduled", "cancelled"]
    via: Via
    teaches: bool
    learners: list[Learner] = Field(description="The viewer's own learners in this session.")
    course_id: str | None
    course_title: str | None
    summary: str | None
    mentor: str | None
    mode: Literal["online", "offline"]
    venue: str | None
    address: str | None
    meeting_url: str | None = Field(description="Null on open, cancelled and offline items.")
    joining_details: str | None = Field(description="Such as a passcode. Null wherever the link is withheld.")
    seats: int | None = Field(description="At an event: the head count that I booked, or wait for.")
    seats_left: int | None = Field(description="On open events that have a capacity.")


class Agenda(BaseModel):
    items: list[AgendaItem]


class Seat(BaseModel):
    event_id: str
    status: Literal["registered", "waiting", "cancelled"]


class SeatRequest(BaseModel):
    seats: int | None = Field(None, ge=1, le=MAX_SEATS, description="The household's head count.")
    wait: bool = Field(False, description="Whether to join the waiting list if there is no room.")


def address_of(call: Call) -> int:
    assert call.caller.address_id is not None, "Access.PERSON admits only callers who have an address"
    return call.caller.address_id


@api("GET", "/v1/calendar/agenda", Access.PERSON)
async def my_agenda(call: Call, query: Days) -> Agenda:
    """The sessions that I or my learners attend or that I teach, and the events where I have a seat."""
    zone = call.config.school.zone
    async with call.db() as conn:
        window = coming_days(await call.now(conn), query.days, zone)
        items = await agenda.read(conn, address_of(call), window, zone)
    return Agenda(items=[_shown(call, item) for item in items])


@api("GET", "/v1/calendar/open-events", Access.PERSON)
async def open_events(call: Call, query: Days) -> Agenda:
    """Up to five events that I could join and have not."""
    zone = call.config.school.zone
    async with call.db() as conn:
        now = await call.now(conn)
        window = coming_days(now, query.days, zone)
        events = await event_pages.open_events(conn, address_of(call), window, now, zone)
    return Agenda(items=[_shown(call, event.item) for event in events])


@api("POST", "/v1/events/{event_id:path}/register", Access.PERSON)
async def register(call: Call, event_id: str, body: SeatRequest) -> Seat:
    """Takes seats for my household. Answers 409 if the event is over, or full and I do not ask to wait."""
    reader, party = EventReader(address_of(call)), bookings.Party(body.seats, body.wait)
    async with call.db() as conn:
        standing = await seats.book(conn, call.config, reader, event_id, party, await call.now(conn))
    return Seat(event_id=event_id, status=standing.value)


@api("DELETE", "/v1/events/{event_id:path}/register", Access.PERSON)
async def cancel(call: Call, event_id: str) -> Seat:
    """Gives up my seats, or my place on the waiting list."""
    async with call.db() as conn:
        await seats.give_up(conn, call.config, EventReader(address_of(call)), event_id, await call.now(conn))
    return Seat(event_id=event_id, status="cancelled")


def _shown(call: Call, item: Item) -> AgendaItem:
    appointment, zone = item.appointment, call.config.school.zone
    return AgendaItem(
        type=item.type,
        id=item.id,
        title=item.title_for(item.via).worded(call.locale) if item.private else item.title,
        starts_at=appointment.span.starts_at.astimezone(zone),
        ends_at=appointment.span.ends_at.astimezone(zone),
        all_day=appointment.span.all_day,
        status="cancelled" if appointment.cancelled else "scheduled",
        via=item.via,
        teaches=item.teaches,
        learners=list(item.learners),
        course_id=item.course_id,
        course_title=item.course_title,
        summary=item.summary,
        mentor=item.mentor,
        mode="online" if appointment.online else "offline",
        venue=appointment.venue,
        address=appointment.address,
        meeting_url=item.meeting_url,
        joining_details=item.joining_details,
        seats=item.seats,
        seats_left=item.seats_left,
    )
