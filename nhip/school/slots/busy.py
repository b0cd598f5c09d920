"""Finds when people cannot meet: their lessons, their bookings, their absences and the closed days."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, tzinfo
from typing import Literal, NamedTuple

from nhip.base.db import Connection
from nhip.calendar.times import DAY, Span, session_span, whole_days
from nhip.school.timetable import closures

# A booking that a closure cancelled keeps its time, since reversing the closure puts it back on.
_SESSIONS = """
SELECT s.date, s.start_time, s.end_time, c.booker_id, coalesce(s.mentor_id, c.mentor_id) AS mentor_id
FROM sessions s JOIN courses c ON c.id = s.course_id
WHERE s.date = ANY ($2) AND (coalesce(s.mentor_id, c.mentor_id) = ANY ($1) OR c.booker_id = ANY ($1))
  AND (s.status = 'scheduled' OR c.booker_id IS NOT NULL AND s.id = ANY ($3))
"""


class Busy(NamedTuple):
    span: Span
    reason: Literal["closed", "away", "lesson", "booking"]


class Diary:
    def __init__(self) -> None:
        self._entries: dict[str, list[Busy]] = defaultdict(list)

    def add(self, person_id: str, busy: Busy) -> None:
        self._entries[person_id].append(busy)

    def obstacle(self, person_ids: Iterable[str], span: Span) -> Busy | None:
        """The first thing that keeps one of these people from meeting at that time."""
        entries = (busy for person_id in person_ids for busy in self._entries[person_id])
        return next((busy for busy in entries if busy.span.overlaps(span)), None)


async def read(conn: Connection, person_ids: Collection[str], days: Collection[date], zone: tzinfo) -> Diary:
    diary = Diary()
    if not days:
        return diary
    # A holiday is only a day without lessons, which is when schools hold conferences.
    standing = await closures.standing(conn, min(days), max(days))
    for closure in standing:
        span = whole_days(closure.date, len(closure.days), zone)
        if closure.mentor_id:
            diary.add(closure.mentor_id, Busy(span, "away"))
        elif closure.course_ids is None:
            for person_id in person_ids:
                diary.add(person_id, Busy(span, "closed"))
    held = {session_id for closure in standing for session_id in closure.all_session_ids}
    for row in await conn.fetch(_SESSIONS, person_ids, {*days, *(day - DAY for day in days)}, held):
        span = session_span(row["date"], row["start_time"], row["end_time"], zone)
        for person_id in filter(None, (row["mentor_id"], row["booker_id"])):
            diary.add(person_id, Busy(span, "booking" if row["booker_id"] else "lesson"))
    return diary


async def classes(
    conn: Connection, learner_ids: Collection[str], days: Collection[date], zone: tzinfo
) -> Diary:
    """The sessions that these learners attend. What another guardian has booked stays hidden."""
    diary = Diary()
    for row in await conn.fetch(
        """SELECT DISTINCT f.learner_id, s.date, s.start_time, s.end_time FROM course_followers f
           JOIN sessions s ON s.course_id = f.course_id AND f.days @> s.date
           JOIN courses c ON c.id = s.course_id
           WHERE f.learner_id = ANY ($1) AND s.date = ANY ($2) AND s.status = 'scheduled'
             AND (c.booker_id IS NULL OR f.via = 'self')""",
        learner_ids,
        {*days, *(day - DAY for day in days)},
    ):
        span = session_span(row["date"], row["start_time"], row["end_time"], zone)
        diary.add(row["learner_id"], Busy(span, "lesson"))
    return diary
