"""Reminds those who have a seat at an event, and tells them when it moves or is cancelled."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import event_mail, news, notification_log, revisions, rewrites, waiting_list
from nhip.calendar.event_mail import ALL_DAY_LEAD, LEAD, EventMail, remind_at
from nhip.calendar.revisions import ItemChange
from nhip.config import Config
from nhip.members import settings
from nhip.runtime import Runtime
from nhip.sending import due_work

TOPIC = rewrites.EVENT_TOPIC
# How often a reminder looks whether calendar mail has been switched on.
RETRY_AFTER = timedelta(minutes=10)


async def follow(conn: Connection, changes: Sequence[ItemChange], now: datetime) -> None:
    deadlines = await revisions.deadlines(conn, "event", [change.id for change in changes]) if changes else {}
    for change in changes:
        if change.before is None:
            if change.after.span.starts_at > now:
                await due_work.schedule(conn, TOPIC, change.id, max(now, remind_at(change.after.span)))
        elif change.after != change.before:
            settled = news.settled_at(change, now)
            await due_work.schedule(conn, TOPIC, change.id, min(settled, deadlines.get(change.id, settled)))


async def wake_for_newcomers(conn: Connection, now: datetime, event_id: str | None = None) -> None:
    """Asks for a run where someone booked after the others were reminded, or can leave the waiting list."""
    rows = await conn.fetch(
        """
        SELECT e.id FROM events e
        WHERE e.status = 'scheduled' AND e.starts_at > $1 AND e.id = coalesce($4, e.id) AND EXISTS (
            SELECT FROM bookings b LEFT JOIN addresses a ON a.id = b.address_id AND a.suppressed_at IS NULL
            WHERE b.event_id = e.id AND CASE b.status
                WHEN 'waiting' THEN e.capacity IS NULL OR b.seats <= e.capacity - seats_taken(e.id)
                ELSE a.id IS NOT NULL
                     AND e.starts_at <= CASE WHEN e.all_day THEN $3::timestamptz ELSE $2 END AND (
                    SELECT reminded FROM calendar_mails m
                    WHERE (m.type, m.id, m.address_id) = ('event', e.id, a.id) AND lost IS NULL
                    ORDER BY number DESC LIMIT 1) IS NOT TRUE
            END)
        ORDER BY e.id
        """,
        now,
        now + LEAD,
        now + ALL_DAY_LEAD,
        event_id,
    )
    for row in rows:
        await due_work.schedule(conn, TOPIC, row["id"], now)


async def send(runtime: Runtime, task: due_work.DueTask) -> None:
    async with runtime.pool.acquire() as conn, conn.transaction():
        await queue(conn, runtime.config, task.key, await runtime.clock.now(conn))


async def queue(conn: Connection, config: Config, event_id: str, now: datetime) -> None:
    """Queues what is owed for one event. While calendar mail is off, news is dropped and reminders wait."""
    ids = [event_id]
    await waiting_list.move_on(conn, config, event_id, now)
    await revisions.wait_for_writers(conn)
    if not (found := await revisions.current(conn, "event", ids)):
        return
    mail = EventMail(config, found[0], now)
    await notification_log.withdraw_outdated(conn, "event", ids)
    await rewrites.ask(conn, now)
    settled = []
    if (await settings.read_or_fail(conn, config)).calendar_mail:
        past = await notification_log.read(conn, "event", ids)
        owed = [
            _owed(mail, found[0], person, past.get((event_id, person["address_id"])), now)
            for person in await event_mail.booked(conn, event_id)
        ]
        await notification_log.send(
            conn, notification_log.new_job("event"), [each for each in owed if each], now
        )
        settled = [key for key, known in past.items() if known.lost]
    elif mail.is_soon:
        await due_work.schedule(conn, TOPIC, event_id, now + RETRY_AFTER)
    await revisions.settle(conn, "event", ids)
    await notification_log.settle(conn, "event", ids, settled)
    if (later := remind_at(mail.appointment.span)) > now and not mail.appointment.cancelled:
        await due_work.schedule(conn, TOPIC, event_id, later)


def _owed(
    mail: EventMail, event: Record, person: Record, past: notification_log.Told | None, now: datetime
) -> notification_log.CalendarMail | None:
    before = news.outdated(event, mail.appointment, past, now)
    # Whoever booked after the change never knew anything else. Revisions count whole seconds.
    if (
        not past
        and person["registered_at"]
        and person["registered_at"] > event["modified_at"] + timedelta(seconds=1)
    ):
        before = None
    if person["waiting"]:
        # A move is nothing to those without a seat. That the event is off, or on again, is.
        return (
            mail.to(person, before) if before and (mail.appointment.cancelled or before.cancelled) else None
        )
    if past and past.part == "promoted" and not mail.appointment.cancelled:
        return mail.to(person, before, promoted=True)
    reminded = past and past.reminded and past.appointment.span.ends_at > now
    return mail.to(person, before) if before or (mail.is_soon and not reminded) else None
