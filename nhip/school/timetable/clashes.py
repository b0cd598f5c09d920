"""Finds the sessions that need one course, mentor, room or learner at the same time."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date, tzinfo
from typing import NamedTuple

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar.items import Appointment
from nhip.calendar.times import DAY, Span

SHARED = ("course", "mentor", "venue", "learners")
"""Of several things that two sessions share, the first is named."""
NEIGHBOURS = 5
"""How many of a pile of sessions at one time each is compared with, so that the work grows in step."""


@dataclass
class Clash:
    shared: str
    course_id: str
    title: str
    other_course_id: str
    other_title: str
    days: set[date] = field(default_factory=set)
    session_ids: list[str] = field(default_factory=list)


class _Session(NamedTuple):
    span: Span
    row: Record


async def find(conn: Connection, session_ids: Collection[str], zone: tzinfo) -> list[Clash]:
    """The clashes of these sessions, as they are now stored, with each other and with any other."""
    own = {*session_ids}
    days = await conn.fetchval("SELECT ARRAY(SELECT DISTINCT date FROM sessions WHERE id = ANY ($1))", own)
    rows = await conn.fetch(
        """SELECT type, id, course_id, office_title, status, date, start_time, end_time, mode, venue, address,
                  mentor_id
           FROM calendar_items WHERE type = 'session' AND date = ANY ($1) AND status = 'scheduled'""",
        {day + n * DAY for day in days for n in (-1, 0, 1)},
    )
    pairs: dict[tuple[str, str], tuple[str, Record, Record]] = {}
    queues = await _by_need(conn, rows, zone)
    for shared in SHARED:
        for queue in queues[shared].values():
            for earlier, later in _overlapping(queue):
                ours, theirs = (later, earlier) if later["id"] in own else (earlier, later)
                if ours["id"] in own:
                    pairs.setdefault((earlier["id"], later["id"]), (shared, ours, theirs))
    found: dict[tuple[str, str, str], Clash] = {}
    for shared, ours, theirs in sorted(pairs.values(), key=lambda pair: (pair[1]["date"], pair[2]["id"])):
        titled = ours["course_id"], ours["office_title"], theirs["course_id"], theirs["office_title"]
        clash = found.setdefault((shared, ours["course_id"], theirs["course_id"]), Clash(shared, *titled))
        clash.days.add(ours["date"])
        clash.session_ids.append(ours["id"])
    return list(found.values())


async def _by_need(
    conn: Connection, rows: list[Record], zone: tzinfo
) -> dict[str, dict[str, list[_Session]]]:
    """For each course, mentor, venue and learner, the sessions that need it, in order of time."""
    enrolled = await conn.fetch(
        """SELECT s.id, array_agg(person_id) FROM sessions s JOIN enrollments e USING (course_id)
           WHERE s.id = ANY ($1) AND e.status = 'active' AND s.date <@ daterange(first_day, last_day, '[]')
           GROUP BY 1""",
        [row["id"] for row in rows],
    )
    learners = {row[0]: row[1] for row in enrolled}
    queues: dict[str, dict[str, list[_Session]]] = {shared: defaultdict(list) for shared in SHARED}
    timed = [(Appointment.of(row, zone), row) for row in rows]
    for appointment, row in sorted(timed, key=lambda each: (each[0].span.starts_at, each[1]["course_id"])):
        needs = (
            [row["course_id"]],
            [row["mentor_id"]],
            [appointment.venue and appointment.place.casefold()],
            learners.get(row["id"], ()),
        )
        for shared, keys in zip(SHARED, needs, strict=True):
            for key in filter(None, keys):
                queues[shared][key].append(_Session(appointment.span, row))
    return queues


def _overlapping(queue: list[_Session]) -> Iterator[tuple[Record, Record]]:
    longest = queue[0]
    for n, session in enumerate(queue[1:], 1):
        if longest.span.ends_at > session.span.starts_at:
            for earlier in (longest, *queue[max(n - NEIGHBOURS, 0) : n]):
                if earlier.span.overlaps(session.span):
                    yield earlier.row, session.row
        if session.span.ends_at > longest.span.ends_at:
            longest = session
