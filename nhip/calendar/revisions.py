"""Writes `calendar_revisions`: which sessions and events changed, whoever wrote them, and however."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar.items import PRIVATE_NAMES, WITHOUT_LINKS, Appointment, ItemType

_WRITTEN = """
WITH written AS (DELETE FROM calendar_writes RETURNING *)
SELECT ARRAY(SELECT id FROM written WHERE table_name = 'sessions'
             UNION SELECT id FROM sessions
             WHERE course_id = ANY (ARRAY(SELECT id FROM written WHERE table_name = 'courses'))),
       ARRAY(SELECT DISTINCT id FROM written WHERE table_name = 'events')
"""
_EVERYTHING = "SELECT ARRAY(SELECT id FROM sessions), ARRAY(SELECT id FROM events)"

# Instants go in as numbers, since their text depends on the connection's time zone.
_CHANGED = f"""
SELECT {WITHOUT_LINKS}, fresh.digest, r.appointment, r.mentor_id AS mentor_before
FROM calendar_items i
CROSS JOIN LATERAL (SELECT md5((
    $1::text, i.course_id, i.course_title, i.title, i.summary, i.status, i.date, i.start_time, i.end_time,
    extract(epoch FROM i.starts_at), extract(epoch FROM i.ends_at),
    i.mode, i.venue, i.address, i.meeting_url, i.mentor_id
)::text || CASE WHEN i.type = 'event' AND i.all_day THEN 'all day' ELSE '' END
    || coalesce(i.joining_details, '') || coalesce(({PRIVATE_NAMES})::text, '')) AS digest) fresh
LEFT JOIN LATERAL (SELECT * FROM calendar_revisions WHERE (type, id) = (i.type, i.id) LIMIT 1) r ON true
WHERE i.type = $2 AND i.id = ANY ($3) AND r.digest IS DISTINCT FROM fresh.digest
"""

_SAVE = """
INSERT INTO calendar_revisions AS r (type, id, digest, appointment, mentor_id, modified_at, sequence, moves)
VALUES ($1, $2, $3, $4, $5, date_trunc('second', $6::timestamptz), 0, 0)
ON CONFLICT (type, id) DO UPDATE SET
    digest = excluded.digest,
    appointment = excluded.appointment,
    mentor_id = excluded.mentor_id,
    sequence = r.sequence + 1,
    moves = r.moves + (r.appointment <> excluded.appointment)::int,
    -- The format counts whole seconds, and two edits can fall in one.
    modified_at = greatest(excluded.modified_at, r.modified_at + interval '1 second')
"""


@dataclass(frozen=True, slots=True)
class ItemChange:
    type: ItemType
    id: str
    course_id: str | None
    before: Appointment | None
    after: Appointment
    mentor_before: str | None
    mentor_after: str | None


class Wait(NamedTuple):
    """How long the news of some items that were edited together waits."""

    type: ItemType
    ids: list[str]
    course_id: str | None
    settles_at: datetime
    """Unless they are edited again."""
    tell_by: datetime


async def new_edition(conn: Connection) -> None:
    """Makes cached feeds look again, also after a deletion, which leaves nothing to compare.

    It waits for other writers to commit. Else a course's edit and its session's could each miss the other.
    """
    await conn.execute("UPDATE calendar_edition SET edition = edition + 1")


async def wait_for_writers(conn: Connection) -> None:
    """Keeps the revisions as they are until the transaction ends."""
    await conn.execute("SELECT FROM calendar_edition FOR UPDATE")


async def are_behind(conn: Connection) -> bool:
    """Whether something that an item shows, such as a name, was written since `save_written`."""
    return bool(await conn.fetchval("SELECT EXISTS (SELECT FROM calendar_writes)"))


async def events_were_changed(conn: Connection) -> bool:
    """Whether an event that was there before has been written or deleted since `save_written`."""
    return bool(
        await conn.fetchval(
            """SELECT true FROM calendar_writes w
               JOIN calendar_revisions r ON (r.type, r.id) = ('event', w.id)
               WHERE table_name = 'events' LIMIT 1"""
        )
    )


async def save_written(conn: Connection, zone: tzinfo, now: datetime) -> list[ItemChange]:
    """Compares the items that were written since the last call, and saves and returns those that differ."""
    written = await conn.fetchrow(_WRITTEN)
    if await conn.fetchval(
        "UPDATE calendar_edition SET zone = $1 WHERE zone IS DISTINCT FROM $1 RETURNING true", str(zone)
    ):
        written = await conn.fetchrow(_EVERYTHING)
    assert written
    changes, saved = [], []
    for item_type, ids in zip(("session", "event"), written, strict=True):
        for row in await conn.fetch(_CHANGED, str(zone), item_type, ids) if ids else ():
            before = Appointment.from_json(row["appointment"]) if row["appointment"] else None
            after, key = Appointment.of(row, zone), (row["type"], row["id"])
            changes.append(
                ItemChange(*key, row["course_id"], before, after, row["mentor_before"], row["mentor_id"])
            )
            saved.append((*key, row["digest"], after.to_json(), row["mentor_id"], now))
    await conn.executemany(_SAVE, saved)
    return changes


async def expect(
    conn: Connection, changes: Sequence[ItemChange], message: str | None, translations: Mapping[str, str]
) -> None:
    """Notes that news is owed. Of several quick edits, the first says what people still expect."""
    words = message, translations, bool(message or translations)
    await conn.executemany(
        """
        UPDATE calendar_revisions
        SET expected = coalesce(expected, $3), expected_moves = coalesce(expected_moves, moves - $4),
            expected_mentor_id = CASE WHEN expected IS NULL THEN $5 ELSE expected_mentor_id END,
            message = CASE WHEN expected IS NULL OR $8 THEN $6 ELSE message END,
            translations = CASE WHEN expected IS NULL OR $8 THEN $7 ELSE translations END
        WHERE type = $1 AND id = $2
        """,
        [
            (c.type, c.id, c.before.to_json(), int(c.before != c.after), c.mentor_before, *words)
            for c in changes
            if c.before
        ],
    )


async def put_off(conn: Connection, waits: Sequence[Wait]) -> None:
    """An edit never moves an earlier `tell_by`. One made in haste takes its course's older news along."""
    await conn.executemany(
        """UPDATE calendar_revisions
           SET settles_at = CASE WHEN id = ANY ($2) THEN $4 ELSE least(settles_at, $4) END,
               tell_by = least(tell_by, $5)
           WHERE type = $1 AND expected IS NOT NULL
             AND id = ANY ($2::text[] || ARRAY(SELECT id FROM sessions WHERE course_id = $3))""",
        waits,
    )


async def deadlines(conn: Connection, item_type: ItemType, ids: Collection[str]) -> dict[str, datetime]:
    """For those of the items whose news waits, when it goes however the editing goes on."""
    query = "SELECT id, tell_by FROM calendar_revisions WHERE type = $1 AND id = ANY ($2)"
    return {row[0]: row[1] for row in await conn.fetch(query, item_type, ids) if row[1]}


async def reword(
    conn: Connection,
    item_type: ItemType,
    ids: Collection[str],
    message: str | None,
    translations: Mapping[str, str],
) -> None:
    """Replaces the office's words about the latest change, for those who have yet to hear of it."""
    query = "UPDATE calendar_revisions SET message = $3, translations = $4 WHERE type = $1 AND id = ANY ($2)"
    await conn.execute(query, item_type, ids, message, translations)


async def settle(conn: Connection, item_type: ItemType, ids: Collection[str]) -> None:
    """Notes that no news is owed any more."""
    await conn.execute(
        """UPDATE calendar_revisions
           SET expected = NULL, expected_moves = NULL, expected_mentor_id = NULL, settles_at = NULL,
               tell_by = NULL
           WHERE type = $1 AND id = ANY ($2) AND expected IS NOT NULL""",
        item_type,
        ids,
    )


async def current(conn: Connection, item_type: ItemType, ids: Collection[str]) -> list[Record]:
    """The items as a mail may tell of them now, with their revisions, in order of time.

    `dates` has a session's date and those that it was moved from, on which people may still expect it.
    """
    return await conn.fetch(
        f"""
        SELECT {WITHOUT_LINKS}, r.sequence, r.modified_at, r.moves, r.expected, r.expected_moves,
               r.expected_mentor_id, without_meeting_link(r.message) AS message,
               (SELECT jsonb_object_agg(key, without_meeting_link(value))
                FROM jsonb_each_text(r.translations)) AS translations,
               i.date || ARRAY(
                   SELECT ((known ->> 'starts_at')::timestamptz AT TIME ZONE zone)::date
                   FROM calendar_edition, (
                       SELECT r.expected UNION
                       SELECT replaces FROM calendar_mails m WHERE (m.type, m.id) = (i.type, i.id)
                   ) AS earlier (known) WHERE known IS NOT NULL) AS dates
        FROM calendar_items i JOIN calendar_revisions r USING (type, id)
        WHERE i.type = $1 AND i.id = ANY ($2) AND r.id = ANY ($2)
        ORDER BY i.date, i.start_time NULLS FIRST, i.id
        """,
        item_type,
        ids,
    )
