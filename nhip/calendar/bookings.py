"""Writes `registrations` and `event_guests`. The caller holds the event's row lock."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from asyncpg import Record

from nhip.base import by_hand
from nhip.base.db import Connection
from nhip.calendar.event_pages import EventReader, Standing
from nhip.calendar.times import EVENT_ENDS
from nhip.calendar.viewers import IS_ACTIVE


@dataclass(frozen=True, slots=True)
class Party:
    seats: int | None = None
    """Left out, it is one, or as many as were booked before."""
    wait: bool = False
    """Whether to join the waiting list if there is no room."""
    name: str | None = None
    locale: str | None = None
    """The name and language are kept only for a guest."""


class Holder(NamedTuple):
    """A member, or else a guest, who has an address, a name or both."""

    person_id: str | None
    address_id: int | None
    name: str | None = None
    locale: str | None = None


async def held_by_aliases(conn: Connection, reader: EventReader, event_id: str) -> int:
    """The seats that the other addresses of the reader's mailbox have, or wait for."""
    held = await conn.fetchval(
        """SELECT sum(seats) FROM bookings b JOIN addresses a ON a.id = b.address_id
           WHERE event_id = $1 AND a.id <> $2
             AND mailbox_of(a.email) = (SELECT mailbox_of(email) FROM addresses WHERE id = $2)""",
        event_id,
        reader.address_id,
    )
    return held or 0


async def release(conn: Connection, reader: EventReader, event_id: str, keeping: str | None = None) -> bool:
    """Cancels what the address holds, but for the row of `keeping`. Says whether it ever held anything."""
    await by_hand.start(conn)
    return bool(
        await conn.fetchval(
            f"""
            WITH members AS (
                UPDATE registrations r SET status = 'cancelled' FROM people p
                WHERE r.event_id = $3 AND p.id = r.person_id AND p.id IS DISTINCT FROM $4
                  AND p.address_id = $1 AND ($2 OR p.segment = 'account') AND {IS_ACTIVE} RETURNING 1
            ), guests AS (
                UPDATE event_guests SET status = 'cancelled' WHERE event_id = $3 AND address_id = $1
                RETURNING 1
            )
            SELECT EXISTS (TABLE members) OR EXISTS (TABLE guests)
            """,
            *reader,
            event_id,
            keeping,
        )
    )


async def hold(
    conn: Connection,
    event_id: str,
    holder: Holder,
    standing: Standing,
    seats: int,
    now: datetime,
    *,
    keeps_place: bool = False,
) -> str:
    """Returns the booking's id. With `keeps_place`, it stays where it was in the queue."""
    await by_hand.start(conn)
    changes = "status = $3, seats = $4, registered_at = CASE WHEN $6 THEN t.registered_at ELSE $5 END"
    values = standing, seats, now, keeps_place
    if holder.person_id:
        await conn.execute(
            f"""INSERT INTO registrations AS t (event_id, person_id, status, seats, registered_at)
                VALUES ($1, $2, $3, $4, $5) ON CONFLICT (event_id, person_id) DO UPDATE SET {changes}""",
            *(event_id, holder.person_id, *values),
        )
        return f"person:{holder.person_id}"
    guest_id = await conn.fetchval(
        f"""INSERT INTO event_guests AS t (event_id, address_id, status, seats, registered_at, name, locale)
            VALUES ($1, $2, $3, $4, $5, $7, $8)
            ON CONFLICT (event_id, address_id) DO UPDATE SET {changes}, name = coalesce($7, t.name)
            RETURNING id""",
        *(event_id, holder.address_id, *values, holder.name, holder.locale),
    )
    return f"guest:{guest_id}"


async def amend(
    conn: Connection, booking: Record, standing: Standing, seats: int, name: str | None = None
) -> None:
    """Changes a row of the view `bookings`. Only a guest's takes a name."""
    await by_hand.start(conn)
    await conn.execute(
        """WITH member AS (
               UPDATE registrations SET status = $4, seats = $5 WHERE event_id = $1 AND person_id = $2)
           UPDATE event_guests SET status = $4, seats = $5, name = coalesce($6, name) WHERE id = $3""",
        *(booking["event_id"], booking["person_id"], booking["guest_id"], standing, seats, name),
    )


async def cancel(conn: Connection, booking: Record) -> None:
    """Ends a row of the view `bookings`. Nothing is kept of a guest."""
    await by_hand.start(conn)
    await conn.execute(
        """WITH member AS (
               UPDATE registrations SET status = 'cancelled' WHERE event_id = $1 AND person_id = $2)
           DELETE FROM event_guests WHERE id = $3""",
        *(booking["event_id"], booking["person_id"], booking["guest_id"]),
    )


async def release_inactive(conn: Connection, now: datetime) -> list[str]:
    """Ends inactive people's bookings of events that are not over, and returns those events.

    It only frees seats, so it needs no lock.
    """
    rows = await conn.fetch(
        f"""UPDATE registrations r SET status = 'cancelled' FROM events e, people p
            WHERE e.id = r.event_id AND p.id = r.person_id AND p.status <> 'active'
              AND r.status <> 'cancelled' AND {EVENT_ENDS} > $1 RETURNING e.id""",
        now,
    )
    return sorted({event_id for (event_id,) in rows})


async def forget_guests(conn: Connection, ended_before: datetime) -> None:
    """Deletes strangers' bookings of past events. It needs no lock, as nobody can book those."""
    await conn.execute(
        f"DELETE FROM event_guests g USING events e WHERE e.id = g.event_id AND {EVENT_ENDS} < $1",
        ended_before,
    )
