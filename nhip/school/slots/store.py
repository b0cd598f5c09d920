"""Writes and reads `slots`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from typing import Annotated, Any

from pydantic import Field

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.calendar.times import Span, session_span
from nhip.calendar.viewers import MAY_TEACH

SlotId = Annotated[int, Field(ge=1, lt=2**63)]
NO_SUCH_SLOT = N_("This time is not on offer. It may have been withdrawn.")


@dataclass(frozen=True, slots=True)
class Slot:
    id: int
    mentor_id: str
    mentor_name: str | None
    title: str
    day: date
    span: Span
    venue: str | None
    meeting_url: str | None


async def _select(conn: Connection, zone: tzinfo, condition: str, *arguments: object) -> list[Slot]:
    rows = await conn.fetch(
        f"""SELECT s.id, s.mentor_id, p.name, mailed_title(s.title) AS title, s.date, s.start_time,
                   s.end_time, without_meeting_link(s.venue) AS venue, s.meeting_url
            FROM slots s JOIN people p ON p.id = s.mentor_id AND {MAY_TEACH}
            WHERE {condition} ORDER BY s.date, s.start_time, p.name, s.id""",
        *arguments,
    )
    return [
        Slot(
            id=row["id"],
            mentor_id=row["mentor_id"],
            mentor_name=row["name"],
            title=row["title"],
            day=row["date"],
            span=session_span(row["date"], row["start_time"], row["end_time"], zone),
            venue=row["venue"],
            meeting_url=row["meeting_url"],
        )
        for row in rows
    ]


async def among(conn: Connection, ids: Collection[int], zone: tzinfo) -> list[Slot]:
    return await _select(conn, zone, "s.id = ANY ($1)", ids)


async def get(conn: Connection, slot_id: int, zone: tzinfo) -> Slot:
    if found := await among(conn, [slot_id], zone):
        return found[0]
    raise NotFoundError(NO_SUCH_SLOT)


async def since(conn: Connection, day: date, mentor_ids: Collection[str] | None, zone: tzinfo) -> list[Slot]:
    """In order of time. None stands for every mentor."""
    condition = "s.date >= $1 AND ($2::text[] IS NULL OR s.mentor_id = ANY ($2))"
    return await _select(conn, zone, condition, day, mentor_ids)


async def any_since(conn: Connection, day: date) -> bool:
    return bool(await conn.fetchval("SELECT EXISTS (SELECT FROM slots WHERE date >= $1)", day))


async def add(conn: Connection, rows: Sequence[dict[str, Any]]) -> list[int]:
    added = await conn.fetch(
        """INSERT INTO slots (mentor_id, title, date, start_time, end_time, venue, meeting_url)
           SELECT mentor_id, title, date, start_time, end_time, venue, meeting_url
           FROM jsonb_populate_recordset(NULL::slots, $1) RETURNING id""",
        rows,
    )
    return [slot_id for (slot_id,) in added]


async def delete(conn: Connection, ids: Collection[int]) -> None:
    await conn.execute("DELETE FROM slots WHERE id = ANY ($1)", ids)


async def drop_doubles(conn: Connection, kept_id: str, other_id: str) -> None:
    """Before two mentors' records are merged, deletes the other's slots that overlap the kept one's."""
    await conn.execute(
        """DELETE FROM slots other USING slots kept WHERE kept.mentor_id = $1 AND other.mentor_id = $2
           AND kept.date = other.date
           AND (kept.start_time, kept.end_time) OVERLAPS (other.start_time, other.end_time)""",
        kept_id,
        other_id,
    )


async def forget_before(conn: Connection, day: date) -> None:
    await conn.execute("DELETE FROM slots WHERE date < $1", day)
