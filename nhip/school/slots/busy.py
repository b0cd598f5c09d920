"""Finds when people cannot meet: their lessons, their bookings, their absences and the closed days."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, tzinfo
from typing import Literal, NamedTuple

from nhip.base.db import Connection
from nhip.calendar.times import DAY, Span, session_span, whole_days
from nhip.school.timetable import closures, holidays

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
    for day in await holidays.among(conn, days):
        for person_id in person_ids:
            diary.add(person_id, Busy(whole_days(day, 1, zone), "closed"))
    standing = await closures.standing(conn, min(days), max(days))
    for closure in standing:
        if closure.mentor_id:
            diary.add(closure.mentor_id, Busy(whole_days(closure.date, len(closure.days), zone), "away"))
    held = {session_id for closure in standing for session_id in closure.all_session_ids}
    for row in await conn.fetch(_SESSIONS, person_ids, {*days, *(day - DAY for day in days)}, held):
        span = session_span(row["date"], row["start_time"], row["end_time"], zone)
        for person_id in filter(None, (row["mentor_id"], row["booker_id"])):
            diary.add(person_id, Busy(span, "booking" if row["booker_id"] else "lesson"))
    return diary
