"""The rule for a clash: two items that need one course, mentor, venue or learner at the same time.

The grid marks what this finds, and the forms and imports ask about the same.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date, tzinfo
from itertools import pairwise
from operator import itemgetter
from typing import Literal, NamedTuple

from nhip.base.db import Connection
from nhip.calendar.grid import items
from nhip.calendar.grid.items import MINUTES_A_DAY, GridItem
from nhip.calendar.times import DAY

NEIGHBOURS = 5
"""How many of a pile of items at one time each is compared with, so that the work grows in step."""

Shared = Literal["course", "mentor", "venue", "learners"]
Clashes = dict[GridItem, set[Shared]]
_Use = tuple[int, int, GridItem]
"""An item, with its start and end in minutes."""


class Pair(NamedTuple):
    shared: Shared
    earlier: GridItem
    later: GridItem


async def on_days(
    conn: Connection, days: Collection[date], every: Iterable[GridItem], zone: tzinfo
) -> list[Pair]:
    """The clashes among `every` item of these days, and over midnight with the days around them.

    They come in the order of `Shared`. Each item that clashes is in at least one pair.
    """
    uses = _uses(every)
    before = {day - DAY for day in days}.difference(days)
    after = {
        item.day + DAY for start, end, item in uses if (end - 1) // MINUTES_A_DAY > start // MINUTES_A_DAY
    }.difference(days)
    around = [
        *await items.sessions(conn, before - after, only_late=True),
        *await items.sessions(conn, after),
        *await items.events(conn, before | after, zone),
    ]
    of_course, of_mentor, of_room = (defaultdict[str, list[_Use]](list) for _ in range(3))
    for use in sorted(uses + _uses(around), key=itemgetter(0)):
        item = use[2]
        if item.course_id:
            of_course[item.course_id].append(use)
        if item.mentor_id:
            of_mentor[item.mentor_id].append(use)
        if room := item.room:
            of_room[room.casefold()].append(use)
    queues: dict[Shared, Iterable[list[_Use]]] = {
        "course": of_course.values(),
        "mentor": of_mentor.values(),
        "venue": of_room.values(),
        "learners": await _of_learners(conn, of_course),
    }
    return [
        Pair(shared, earlier, later)
        for shared, each in queues.items()
        for queue in each
        if len(queue) > 1
        for earlier, later in _overlapping(queue)
        if shared != "learners" or earlier.course_id != later.course_id
    ]


def by_item(pairs: Iterable[Pair]) -> Clashes:
    """What each item shares with another."""
    clashes: Clashes = {}
    for shared, *both in pairs:
        for item in both:
            clashes.setdefault(item, set()).add(shared)
    return clashes


def _uses(every: Iterable[GridItem]) -> list[_Use]:
    uses = []
    for item in every:
        # An all-day event, such as a week of exams, does not fill its venue.
        if item.is_on and (item.start_time or item.type == "session"):
            midnight, (start, end) = item.day.toordinal() * MINUTES_A_DAY, item.minutes
            uses.append((midnight + start, midnight + end, item))
    return uses


async def _of_learners(conn: Connection, of_course: dict[str, list[_Use]]) -> list[list[_Use]]:
    """For each learner with several courses, the sessions that fall within their enrolments."""
    rows = await conn.fetch(
        """SELECT array_agg(course_id), array_agg(first_day), array_agg(last_day) FROM enrollments
           WHERE status = 'active' GROUP BY person_id
           HAVING count(*) > 1 AND (SELECT status FROM people WHERE id = person_id) = 'active'"""
    )
    return [
        sorted(
            [
                use
                for course_id, first, last in zip(*row, strict=True)
                for use in of_course.get(course_id, ())
                if (first or date.min) <= use[2].day <= (last or date.max)
            ],
            key=itemgetter(0),
        )
        for row in rows
    ]


def _overlapping(queue: list[_Use]) -> list[tuple[GridItem, GridItem]]:
    """`queue` is in order of start. Nearly every one has no overlap, and is done with in one look."""
    for earlier, later in pairwise(queue):
        if later[0] < earlier[1]:
            return list(_pairs(sorted(queue, key=lambda use: (use[0], use[2].course_id or ""))))
    return []


def _pairs(queue: list[_Use]) -> Iterator[tuple[GridItem, GridItem]]:
    longest = queue[0]
    for n, use in enumerate(queue[1:], 1):
        start, end, item = use
        for _, earlier_end, earlier in (longest, *queue[max(n - NEIGHBOURS, 0) : n]):
            if start < earlier_end:
                yield earlier, item
        if end > longest[1]:
            longest = use
