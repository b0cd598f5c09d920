"""The calendars that were imported. Writes `calendar_sources`, `calendar_series` and `calendar_entries`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time
from enum import StrEnum
from itertools import count
from pathlib import PurePath
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.importing.reading.calendar_export import Export


class Role(StrEnum):
    COURSE = "course"
    NEW_COURSE = "new"
    EVENT = "event"
    HOLIDAY = "holiday"
    NOTHING = "skip"


class Answer(NamedTuple):
    """What a series is."""

    role: Role
    course_id: str | None = None

    def __str__(self) -> str:
        return f"{self.role}:{self.course_id}" if self.course_id else self.role


@dataclass(frozen=True)
class Calendar:
    id: int | None
    """None until its first import."""
    name: str


class Entry(NamedTuple):
    """A session, an event or a holiday, as its calendar last gave it."""

    record_id: str
    key: str
    series: str | None
    day: date
    start_time: time | None
    is_off: bool = False
    """The calendar has cancelled it, so it may also put it back on."""


_SHARED = """
SELECT c.id, c.name, caseless(c.name) = caseless($1) AS has_name, count(e.key) AS size,
       count(*) FILTER (WHERE e.table_name = $6) AS of_sort,
       count(*) FILTER (WHERE split_part(e.key, '-', 2) IN (SELECT split_part(unnest($2::text[]), '-', 2)))
           AS by_id,
       count(*) FILTER (WHERE (e.series, e.day) IN (SELECT * FROM unnest($3::text[], $4::date[]))) AS by_day,
       EXISTS (SELECT FROM calendar_series WHERE source_id = c.id AND key = ANY($3)) AS has_title
FROM calendar_sources c LEFT JOIN calendar_entries e ON e.source_id = c.id
WHERE c.id <> ALL($5) GROUP BY c.id
"""


async def names(conn: Connection) -> list[str]:
    return [name for (name,) in await conn.fetch("SELECT name FROM calendar_sources ORDER BY name")]


async def named(conn: Connection, name: str) -> Calendar:
    query = "SELECT id, name FROM calendar_sources WHERE caseless(name) = caseless($1) ORDER BY id"
    return Calendar(*(await conn.fetchrow(query, name) or (None, name)))


async def recognise(
    conn: Connection, export: Export, file_name: str, table: str, but: Collection[int] = ()
) -> Calendar:
    """The calendar of which the file is a later export, or a new one.

    A name alone proves nothing: Outlook calls every calendar "Calendar". Nor does one shared entry, which
    may be an invitation. Of two that fit as well, it is the one that has filled `table`.
    """
    name = export.name or PurePath(file_name).stem
    dates = [(key, one.day) for key, series in export.series.items() for one in series.occurrences]
    ids = {*export.private, *(bad.id for bad in export.bad)}.union(
        *(series.entry_ids for series in export.series.values())
    )
    rows = await conn.fetch(
        _SHARED, name, list(ids), [key for key, _ in dates], [day for _, day in dates], list(but), table
    )
    fitting = [
        (shared, row["has_name"], row["of_sort"], row["id"], row["name"])
        for row in rows
        for shared in [max(row["by_id"], row["by_day"])]
        if 2 * shared > row["size"]
        or (row["has_name"] and (shared or row["has_title"]))
        or (row["by_id"] and not export.name)
    ]
    if fitting:
        return Calendar(*max(fitting)[-2:])
    taken = {one.casefold() for one in await names(conn)}
    numbered = (name if n == 1 else f"{name} {n}" for n in count(1))
    return Calendar(None, next(one for one in numbered if one.casefold() not in taken))


async def add(conn: Connection, name: str) -> int:
    return int(await conn.fetchval("INSERT INTO calendar_sources (name) VALUES ($1) RETURNING id", name))


async def answers(conn: Connection, calendar: Calendar, export: Export) -> dict[str, Answer]:
    """What was said of the export's series, under their titles or under those that they had before.

    Having been an event once does not make a repeating series one: someone must have chosen that.
    """
    rows = await conn.fetch("SELECT * FROM calendar_series WHERE source_id = $1", calendar.id)
    said = {row["key"]: row for row in rows}
    by_entry = {
        row["entry_id"]: row
        for row in await conn.fetch(
            """SELECT DISTINCT ON (1) 'ics-' || split_part(e.key, '-', 2) AS entry_id, s.course_id,
                      CASE table_name WHEN 'sessions' THEN 'course' ELSE rtrim(table_name, 's') END AS role,
                      coalesce(was.repeats, false) AS repeats
               FROM calendar_entries e
               LEFT JOIN sessions s ON (table_name, record_id) = ('sessions', s.id)
               LEFT JOIN calendar_series was ON (was.source_id, was.key) = (e.source_id, e.series)
               WHERE e.source_id = $1 AND NOT is_off AND (s.id IS NOT NULL OR table_name <> 'sessions')
                 AND coalesce(e.series <> ALL($2), true)
               ORDER BY 1, day DESC""",
            calendar.id,
            list(export.series),
        )
    }
    found = {}
    for key, series in export.series.items():
        earlier = (by_entry[one] for one in sorted(series.entry_ids) if one in by_entry)
        row = said.get(key) or next(earlier, None)
        if row and (row["role"] != Role.EVENT or row["repeats"] or not series.repeats):
            found[key] = Answer(Role(row["role"]), row["course_id"])
    return found


async def remember(conn: Connection, source_id: int, export: Export, said: Mapping[str, Answer]) -> None:
    await conn.execute(
        """INSERT INTO calendar_series AS s
           SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::boolean[])
           ON CONFLICT (source_id, key) DO UPDATE
           SET role = excluded.role, course_id = excluded.course_id,
               repeats = excluded.repeats OR (s.repeats AND s.role = excluded.role)""",
        source_id,
        list(said),
        [answer.role for answer in said.values()],
        [answer.course_id for answer in said.values()],
        [export.series[key].repeats for key in said],
    )


async def note(conn: Connection, source_id: int, table: str, entries: Iterable[Entry]) -> None:
    """A record belongs to the last calendar that listed it."""
    if columns := list(zip(*entries, strict=True)):
        await conn.execute(
            """INSERT INTO calendar_entries
                   (source_id, table_name, record_id, key, series, day, start_time, is_off)
               SELECT $1, $2, *
               FROM unnest($3::text[], $4::text[], $5::text[], $6::date[], $7::time[], $8::boolean[])
               ON CONFLICT (table_name, record_id) DO UPDATE
               SET (source_id, key, series, day, start_time, is_off) = ($1, excluded.key, excluded.series,
                   excluded.day, excluded.start_time, excluded.is_off)""",
            source_id,
            table,
            *columns,
        )


async def entries(conn: Connection, source_id: int, table: str) -> list[Entry]:
    rows = await conn.fetch(
        f"SELECT {', '.join(Entry._fields)} FROM calendar_entries WHERE (source_id, table_name) = ($1, $2)",
        source_id,
        table,
    )
    return [Entry(*row) for row in rows]
