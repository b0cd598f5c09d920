"""Mails whoever has booked what they now hold, with the link by which they can change it."""

from datetime import datetime, timedelta

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import event_mail, notification_log, revisions
from nhip.calendar.event_mail import EventMail
from nhip.config import Config
from nhip.members import settings
from nhip.sending import confirmations, outbox

TEMPLATE = "booking_receipt"
SWITCH = "booking_mail"
MAX_A_DAY_TO_ONE_MAILBOX = 5
DAY = timedelta(days=1)


async def send(
    conn: Connection, config: Config, event_id: str, address_id: int, now: datetime, *, by_office: bool
) -> bool:
    """Replaces a receipt that has not gone yet. Says whether one is on its way."""
    await withdraw(conn, event_id, address_id)
    mail = await _writer(conn, config, event_id, now)
    if not mail or not (people := await event_mail.booked(conn, event_id, [address_id])):
        return False
    person = people[0]
    by_stranger = not by_office and person["person_id"] is None
    if not by_office and await _has_had_enough(conn, person["email"], now):
        return False
    if by_stranger and not await confirmations.has_room(conn, config, now):
        return False
    job = notification_log.new_job(confirmations.GUEST_RECEIPTS if by_stranger else "receipt")
    await notification_log.send(conn, job, [mail.receipt(person)], now, switch=SWITCH, takes_day=False)
    return True


async def released(conn: Connection, config: Config, event_id: str, holder: Record, now: datetime) -> None:
    """Tells an address that the office has ended a booking. `holder` is its former row of `booked`."""
    address_id = holder["address_id"]
    if await event_mail.booked(conn, event_id, [address_id]):
        # Someone else at the address still has seats.
        await send(conn, config, event_id, address_id, now, by_office=True)
        return
    await withdraw(conn, event_id, address_id, template=None)
    if mail := await _writer(conn, config, event_id, now):
        job = notification_log.new_job("receipt")
        await notification_log.send(conn, job, [mail.release(holder)], now, switch=SWITCH, takes_day=False)


async def withdraw(conn: Connection, event_id: str, address_id: int, template: str | None = TEMPLATE) -> None:
    """Withdraws the address's waiting receipts for the event, or with no template all its mail about it."""
    rows = await conn.fetch(
        f"""SELECT job FROM outbox o WHERE address_id = $1 AND $2 = ANY (subjects)
              AND template = coalesce($3, template) AND starts_with(job, $4) AND {outbox.UNDER_WAY}""",
        address_id,
        f"event:{event_id}",
        template,
        notification_log.JOBS,
    )
    await notification_log.withdraw(conn, ((job, address_id) for (job,) in rows))


async def _writer(conn: Connection, config: Config, event_id: str, now: datetime) -> EventMail | None:
    """None while receipts are off, and for an event that is cancelled or over."""
    if not (await settings.read_or_fail(conn, config)).booking_mail:
        return None
    for event in await revisions.current(conn, "event", [event_id]):
        mail = EventMail(config, event, now)
        if not mail.appointment.cancelled and mail.appointment.span.ends_at > now:
            return mail
    return None


async def _has_had_enough(conn: Connection, email: str, now: datetime) -> bool:
    """Anyone who is forwarded a link can change the booking again and again."""
    had: int = await conn.fetchval(
        """SELECT count(*) FROM outbox o JOIN addresses a ON a.id = o.address_id
           WHERE template = $1 AND queued_at > $2 AND state <> 'cancelled'
             AND mailbox_of(a.email) = mailbox_of($3)""",
        TEMPLATE,
        now - DAY,
        email,
    )
    return had >= MAX_A_DAY_TO_ONE_MAILBOX
