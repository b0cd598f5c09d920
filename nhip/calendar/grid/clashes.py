"""Finds the items of a week that need the same mentor, room or learner at the same time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Literal

from nhip.base.db import Connection
from nhip.calendar.grid.items import MINUTES_A_DAY, GridItem

Shared = Literal["mentor", "room", "learner"]
Clashes = dict[GridItem, set[Shared]]
_Use = tuple[int, int, GridItem]


async def among(conn: Connection, items: Iterable[GridItem]) -> Clashes:
    """What each item that clashes shares with another. Only those that take place count."""
    of_mentor, of_room, of_course = (defaultdict[str | None, list[_Use]](list) for _ in range(3))
    for item in items:
        # An all-day event, such as a week of exams, does not fill its venue.
        if not item.is_on or (item.type == "event" and item.start_time is None):
            continue
        midnight, (start, end) = item.day.toordinal() * MINUTES_A_DAY, item.minutes
        use = midnight + start, midnight + end, item
        if item.mentor_id:
            of_mentor[item.mentor_id].append(use)
        if room := item.room:
            of_room[room.casefold()].append(use)
        of_course[item.course_id].append(use)
    of_learner = (
        [
            use
            for course_id, first, last in taken
            for use in of_course.get(course_id, ())
            if first <= use[2].day <= last
        ]
        for taken in await _taken_together(conn)
    )
    timetables: dict[Shared, Iterable[list[_Use]]] = {
        "mentor": of_mentor.values(),
        "room": of_room.values(),
        "learner": of_learner,
    }
    clashes: Clashes = {}
    for shared, each in timetables.items():
        for uses in each:
            for item in _overlapping(uses):
                clashes.setdefault(item, set()).add(shared)
    return clashes


async def _taken_together(conn: Connection) -> list[Sequence[tuple[str, date, date]]]:
    """The courses of each learner who has several, each with their first and last day in it."""
    rows = await conn.fetch(
        """SELECT array_agg((course_id, coalesce(first_day, '-infinity'), coalesce(last_day, 'infinity')))
           FROM enrollments e JOIN people p ON p.id = e.person_id
           WHERE e.status = 'active' AND p.status = 'active' GROUP BY e.person_id HAVING count(*) > 1"""
    )
    return [row[0] for row in rows]


def _overlapping(uses: list[_Use]) -> Iterator[GridItem]:
    busy_until, holder = 0, None
    for start, end, item in sorted(uses, key=lambda use: use[0]):
        if holder and start < busy_until:
            yield from (holder, item)
        if end > busy_until:
            busy_until, holder = end, item
