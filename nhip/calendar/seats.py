"""Takes and gives up seats at an event, and moves its waiting list on.

Each change holds the event's row lock, so the seats taken never pass the capacity.
"""

from datetime import datetime

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.calendar import bookings, event_pages, receipts, reminders, waiting_list
from nhip.calendar.bookings import Holder, Party
from nhip.calendar.event_pages import NOT_OPEN, EventPage, EventReader, Standing
from nhip.config import Config

MAX_SEATS = 10
LONGEST_NAME = 100


async def book(
    conn: Connection, config: Config, reader: EventReader, event_id: str, party: Party, now: datetime
) -> Standing:
    """Books for the address's household. Asking again changes nothing, unless the head count differs."""
    async with conn.transaction():
        await waiting_list.move_on(conn, config, event_id, now)
        event = await event_pages.by_id(conn, reader, event_id, config.school.zone)
        if not (event.is_open or event.can_lower):
            raise NotFoundError(NOT_OPEN)
        wanted = party.seats or event.seats or 1
        is_renamed = not event.booker_id and party.name not in (None, event.guest_name)
        if event.standing is Standing.REGISTERED and wanted == event.seats and not is_renamed:
            return event.standing
        if event.item.appointment.span.ends_at <= now:
            raise ConflictError(N_("This event is over."))
        if wanted > event.seats:
            if not event.is_open:
                raise ConflictError(N_("Ask the school if you need more seats."))
            await _keep_to_one_mailbox(conn, reader, event_id, wanted)
        standing = _standing_for(event, wanted, party.wait)
        holder = Holder(event.booker_id or event.holder_id, reader.address_id, party.name, party.locale)
        await bookings.release(conn, reader, event_id, keeping=holder.person_id)
        await bookings.hold(conn, event_id, holder, standing, wanted, now, keeps_place=bool(event.standing))
        await waiting_list.move_on(conn, config, event_id, now)
        if reader.address_id and (standing, wanted) != (event.standing, event.seats):
            await receipts.send(conn, config, event_id, reader.address_id, now, by_office=False)
        await reminders.wake_for_newcomers(conn, now, event_id)
    return standing


async def give_up(
    conn: Connection, config: Config, reader: EventReader, event_id: str, now: datetime
) -> None:
    """Gives up the address's seats, or its place on the waiting list. Asking again changes nothing."""
    async with conn.transaction():
        await waiting_list.lock(conn, event_id)
        if not await bookings.release(conn, reader, event_id):
            raise NotFoundError(N_("You have no seat at this event."))
        if reader.address_id:
            await receipts.withdraw(conn, event_id, reader.address_id, template=None)
        await waiting_list.move_on(conn, config, event_id, now)


async def _keep_to_one_mailbox(conn: Connection, reader: EventReader, event_id: str, wanted: int) -> None:
    """Addresses such as an+1@ and an+2@ are one person's, and share the most seats that one may take."""
    held = await bookings.held_by_aliases(conn, reader, event_id)
    if held and held + wanted > MAX_SEATS:
        raise ConflictError(
            N_("One mailbox can book %(most)s seats, and yours has %(held)s under another address."),
            most=MAX_SEATS,
            held=held,
        )


def _standing_for(event: EventPage, wanted: int, wait: bool) -> Standing:
    if event.standing and not event.is_open:
        return event.standing
    if event.item.seats_left is None:
        return Standing.REGISTERED
    seated = event.standing is Standing.REGISTERED
    room = event.item.seats_left + (event.seats if seated else 0)
    if wanted <= room:
        return Standing.REGISTERED
    # Asking for more must not cost a household the seats that it has.
    if not seated and (wait or event.standing is Standing.WAITING):
        return Standing.WAITING
    if room:
        raise ConflictError(N_("There is room for only %(count)s. Nothing was changed."), count=room)
    raise ConflictError(N_("This event is full. You can join its waiting list."))
