"""Adds, changes and releases bookings for the office. Each change holds the event's row lock."""

from datetime import datetime
from typing import Annotated, Self

from asyncpg import Record
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from nhip.base import addresses, audit
from nhip.base.db import Connection
from nhip.base.errors import BadValueError, ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import bookings, event_mail, listings, receipts, reminders, rosters, waiting_list
from nhip.calendar.event_pages import Standing
from nhip.calendar.listings import ListedEvent
from nhip.calendar.rosters import Booking
from nhip.calendar.seats import LONGEST_NAME
from nhip.calendar.viewers import IS_ACTIVE, IS_CHILD
from nhip.config.section import Email
from nhip.runtime import Runtime

MAX_SEATS = 1000
NO_BOOKING = N_("There is no such booking. It may have been given up.")
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]
Seats = Annotated[int, Field(ge=1, le=MAX_SEATS)]


class NoRoomError(ConflictError):
    def __init__(self, room: int) -> None:
        super().__init__(
            N_("There is room for only %(count)s. Nothing was changed.")
            if room > 0
            else N_("No seat is free. Nothing was changed."),
            count=room,
        )


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    over_capacity: bool = Field(False, description="Gives the seats even if there is no room.")


class NewBooking(_Request):
    """A person, or else a guest's name with or without an address. A member's address books the member."""

    person_id: str | None = None
    name: Name | None = None
    email: Email | None = None
    seats: Seats = 1
    wait: bool = Field(False, description="Joins the waiting list if there is no room.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if bool(self.person_id) == bool(self.name or self.email):
            raise BadValueError(N_("Choose one of the school's people, or else give a name or an address."))
        return self


class BookingEdit(_Request):
    seats: Seats | None = None
    name: Name | None = Field(None, description="A guest's. A member's is that of their record.")
    seat_now: bool = Field(False, description="Takes the party off the waiting list, ahead of its turn.")


class SavedBooking(Booking):
    mailed: bool = Field(description="Whether a mail about this change is on its way.")


class Door:
    """One event's bookings, for one transaction."""

    def __init__(
        self, runtime: Runtime, conn: Connection, scope: Scope, event_id: str, now: datetime
    ) -> None:
        self._runtime, self._conn, self._scope = runtime, conn, scope
        self._event_id, self._now = event_id, now

    @classmethod
    async def open(cls, runtime: Runtime, conn: Connection, scope: Scope, event_id: str) -> Self:
        scope.require(Permission.EVENTS_EDIT)
        await listings.event(conn, scope, event_id)
        door = cls(runtime, conn, scope, event_id, await runtime.clock.now(conn))
        await door._move_on()
        return door

    async def find(self, booking_id: str) -> Booking:
        listed = await rosters.of_event(self._conn, self._scope, self._event_id)
        if found := next((each for each in listed if each.id == booking_id), None):
            return found
        raise NotFoundError(NO_BOOKING)

    async def add(self, new: NewBooking) -> SavedBooking:
        """Asking again changes nothing. Other seats for someone who has some are refused."""
        event = await self._event()
        if event.status == "cancelled":
            raise ConflictError(N_("This event is cancelled."))
        person_id, address_id = await self._who(new)
        if held := await self._conn.fetchrow(
            """SELECT * FROM bookings WHERE event_id = $1 AND (person_id = $2 OR address_id = $3
                   OR num_nonnulls($2, $3, person_id, address_id) = 0 AND caseless(name) = caseless($4))""",
            *(self._event_id, person_id, address_id, new.name),
        ):
            booking = await self.find(held["id"])
            if booking.seats != new.seats or (booking.guest and new.name not in (None, booking.name)):
                raise ConflictError(
                    N_("%(name)s already has a booking (seats: %(count)s). Change that one instead."),
                    name=booking.label,
                    count=booking.seats,
                )
            return SavedBooking(**dict(booking), mailed=False)
        room = _room(event)
        fits = room is None or new.seats <= room or new.over_capacity
        if not (fits or new.wait):
            raise NoRoomError(room or 0)
        standing = Standing.REGISTERED if fits else Standing.WAITING
        booking_id = await bookings.hold(
            self._conn,
            self._event_id,
            bookings.Holder(person_id, address_id, new.name),
            standing,
            new.seats,
            self._now,
        )
        await self._audit("event.booking_added", new.seats)
        return await self._finish(booking_id, tell=True)

    async def change(self, booking_id: str, edit: BookingEdit) -> SavedBooking:
        row = await self._row(booking_id)
        if row["person_id"] and edit.name not in (None, row["name"]):
            raise InvalidError(N_("A member's name is changed on their own page."))
        seats, seated = edit.seats or row["seats"], row["status"] == Standing.REGISTERED
        standing = Standing.REGISTERED if seated or edit.seat_now else Standing.WAITING
        had, room = row["seats"] if seated else 0, _room(await self._event())
        takes_more = standing is Standing.REGISTERED and not edit.over_capacity and seats > had
        if takes_more and room is not None and seats > had + room:
            raise NoRoomError(had + room)
        is_news = (standing, seats) != (row["status"], row["seats"])
        if is_news or edit.name not in (None, row["name"]):
            await bookings.amend(self._conn, row, standing, seats, edit.name)
            await self._audit("event.booking_changed", seats)
        return await self._finish(booking_id, tell=is_news)

    async def release(self, booking_id: str) -> None:
        row = await self._row(booking_id)
        holders = await event_mail.booked(self._conn, self._event_id, [row["address_id"]])
        await bookings.cancel(self._conn, row)
        for holder in holders:
            await receipts.released(self._conn, self._runtime.config, self._event_id, holder, self._now)
        await self._audit("event.booking_released", row["seats"])
        await self._move_on()

    async def _who(self, new: NewBooking) -> tuple[str | None, int | None]:
        """The person, if it is a member, and the address that the booking is for."""
        address = new.email and await addresses.ensure(
            self._conn, self._runtime.secrets.address_key, new.email
        )
        address_id = address.id if address else None
        person = await self._conn.fetchrow(
            f"""SELECT p.id, CASE WHEN {IS_ACTIVE} THEN p.address_id END FROM people p
                WHERE p.id = $1 AND p.status = 'active' OR p.address_id = $2 AND {IS_ACTIVE}
                ORDER BY p.segment, {IS_CHILD}, p.id LIMIT 1""",
            new.person_id,
            address_id,
        )
        if new.person_id and not person:
            raise InvalidError(N_("There is no such active person."))
        return (person[0], person[1]) if person else (None, address_id)

    async def _finish(self, booking_id: str, *, tell: bool) -> SavedBooking:
        conn, config = self._conn, self._runtime.config
        await self._move_on()
        address_id = (await self._row(booking_id))["address_id"]
        mailed = bool(tell and address_id) and await receipts.send(
            conn, config, self._event_id, address_id, self._now, by_office=True
        )
        await reminders.wake_for_newcomers(conn, self._now, self._event_id)
        return SavedBooking(**dict(await self.find(booking_id)), mailed=mailed)

    async def _row(self, booking_id: str) -> Record:
        query = "SELECT * FROM bookings WHERE event_id = $1 AND id = $2"
        if row := await self._conn.fetchrow(query, self._event_id, booking_id):
            return row
        raise NotFoundError(NO_BOOKING)

    async def _event(self) -> ListedEvent:
        return await listings.event(self._conn, self._scope, self._event_id)

    async def _move_on(self) -> None:
        await waiting_list.move_on(self._conn, self._runtime.config, self._event_id, self._now)

    async def _audit(self, action: str, seats: int) -> None:
        """Without the name: a guest's must go when their booking does."""
        await audit.record(self._conn, self._now, self._scope.actor, action, self._event_id, {"seats": seats})


def _room(event: ListedEvent) -> int | None:
    return None if event.capacity is None else max(event.capacity - event.registered, 0)
