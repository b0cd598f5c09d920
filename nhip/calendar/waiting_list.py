"""Gives free seats to those who wait for them."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.calendar import bookings, event_groups, event_mail, notification_log, receipts, revisions
from nhip.calendar.event_mail import EventMail
from nhip.calendar.event_pages import Standing
from nhip.config import Config
from nhip.members import settings


async def lock(conn: Connection, event_id: str) -> None:
    """A statement of its own, so that a count that follows sees the seats taken while this one waited."""
    await conn.execute("SELECT FROM events WHERE id = $1 FOR NO KEY UPDATE", event_id)


async def move_on(conn: Connection, config: Config, event_id: str, now: datetime) -> None:
    """Locks the event, seats each waiting party that fits, first come first, and tells them."""
    await lock(conn, event_id)
    waiting = await conn.fetch(
        """
        SELECT b.*, e.capacity - seats_taken($1) AS room
        FROM bookings b JOIN events e ON e.id = b.event_id
        WHERE b.event_id = $1 AND b.status = 'waiting' AND e.status = 'scheduled' AND e.starts_at > $2
        ORDER BY b.registered_at, b.person_id, b.guest_id
        """,
        event_id,
        now,
    )
    outsiders = await event_groups.outsiders(conn, event_id) if waiting else []
    seated, given = [], 0
    for party in waiting:
        fits = party["room"] is None or given + party["seats"] <= party["room"]
        if fits and party["person_id"] not in outsiders:
            await bookings.amend(conn, party, Standing.REGISTERED, party["seats"])
            seated.append(party)
            given += party["seats"]
    if not (address_ids := [party["address_id"] for party in seated if party["address_id"]]):
        return
    if (await settings.read_or_fail(conn, config)).calendar_mail:
        (event,) = await revisions.current(conn, "event", [event_id])
        mail = EventMail(config, event, now)
        people = await event_mail.booked(conn, event_id, address_ids)
        await notification_log.send(
            conn, notification_log.new_job("seats"), [mail.to(each, promoted=True) for each in people], now
        )
    else:
        for address_id in address_ids:
            await receipts.send(conn, config, event_id, address_id, now, by_office=True)
