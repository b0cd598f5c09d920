"""Mails whoever has booked what they now hold, with the link by which they can change it."""

from datetime import datetime, timedelta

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
    if not (await settings.read_or_fail(conn, config)).booking_mail:
        return False
    people = await event_mail.booked(conn, event_id, [address_id])
    events = await revisions.current(conn, "event", [event_id])
    if not (people and events):
        return False
    person, mail = people[0], EventMail(config, events[0], now)
    if mail.appointment.cancelled or mail.appointment.span.ends_at <= now:
        return False
    by_stranger = not by_office and person["person_id"] is None
    if not by_office and await _has_had_enough(conn, person["email"], now):
        return False
    if by_stranger and not await confirmations.has_room(conn, config, now):
        return False
    job = notification_log.new_job(confirmations.GUEST_RECEIPTS if by_stranger else "receipt")
    await notification_log.send(conn, job, [mail.receipt(person)], now, switch=SWITCH, takes_day=False)
    return True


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
