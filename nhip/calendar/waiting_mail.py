"""Withdraws mail that is still in the outbox from addresses that have lost their relation to its subject."""

from collections.abc import Sequence
from datetime import datetime

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import households, notification_log, revisions, rewrites
from nhip.sending import outbox

# An address may still follow a course for a sibling, but must not read a barred learner's name.
_WAITING = f"""
SELECT o.job, o.address_id, EXISTS (
    SELECT FROM barred_addresses b JOIN people p ON p.id = b.learner_id
    WHERE b.address_id = o.address_id
      AND jsonb_path_exists(o.letter, '$.**.learners[*] ? (@ == $name)', jsonb_build_object('name', p.name))
) AS names_barred
FROM outbox o WHERE o.letter IS NOT NULL AND starts_with(o.job, $1) AND {outbox.UNDER_WAY}
"""


async def recheck(conn: Connection, now: datetime) -> None:
    """Withdraws such mail, and asks for what is still owed in its place.

    Call it last in a transaction that wrote people or enrolments: it holds a lock until the commit.
    """
    await revisions.wait_for_writers(conn)
    await outbox.outdate(conn)
    await _withdraw_unrelated(conn)
    await rewrites.ask(conn, now)


async def _withdraw_unrelated(conn: Connection) -> None:
    names_barred = {(row[0], row[1]): row[2] for row in await conn.fetch(_WAITING, notification_log.JOBS)}
    if not names_barred:
        return
    # Not a join: a closure fills both tables at once, and a plan made for them as they were is quadratic.
    rows = await conn.fetch(
        """SELECT job, address_id, type, id FROM calendar_mails
           WHERE job = ANY ($1) AND lost IS NULL AND part IS DISTINCT FROM 'ends'""",
        {job for job, _ in names_barred},
    )
    lines = [row for row in rows if (row["job"], row["address_id"]) in names_barred]
    related = await _related(conn, lines)
    await notification_log.withdraw(
        conn,
        (
            (job, address_id)
            for job, address_id, item_type, item_id in lines
            if names_barred[job, address_id] or (item_type, item_id, address_id) not in related
        ),
    )


async def _related(conn: Connection, lines: Sequence[Record]) -> set[tuple[str, str, int]]:
    """The type and id of each of the lines' items, with each address that may be told of it."""
    session_ids, event_ids = (
        {line["id"] for line in lines if line["type"] == each} for each in ("session", "event")
    )
    sessions = await revisions.current(conn, "session", session_ids)
    booked = await conn.fetch(
        "SELECT event_id, address_id FROM bookings WHERE event_id = ANY ($1)", event_ids
    )
    return {("event", event_id, address_id) for event_id, address_id in booked} | {
        ("session", session["id"], household.address_id)
        for household, own in await households.concerned(conn, sessions)
        for session in own
        if household.follows(session) or household.teaches(session)
    }
