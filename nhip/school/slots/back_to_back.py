"""Finds times that follow each other, so that a family with several meetings comes in once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from nhip.calendar.times import Span
from nhip.school.slots.choices import Meeting
from nhip.school.slots.store import Slot

LONGEST_WAIT = timedelta(minutes=15)
MAX_OFFERED = 3
# The search tries every order of the meetings.
MAX_MEETINGS = 6


class Stop(NamedTuple):
    meeting: Meeting
    slot: Slot


Visit = tuple[Stop, ...]


def _follows(end: datetime, span: Span) -> bool:
    return timedelta() <= span.starts_at - end <= LONGEST_WAIT


def adjoins(slot: Slot, others: Iterable[Meeting]) -> bool:
    """Whether it is just before or after a time that the family has for one of these meetings."""
    booked = (other.booking.appointment.span for other in others if other.booking)
    return any(_follows(span.ends_at, slot.span) or _follows(slot.span.ends_at, span) for span in booked)


def visits(meetings: Sequence[Meeting]) -> list[Visit]:
    """For each title, a few ways to have as many as possible of its unbooked meetings in a row."""
    by_title = defaultdict(list)
    for meeting in meetings:
        if meeting.free and not meeting.booking:
            by_title[meeting.title.casefold()].append(meeting)
    return [visit for alike in by_title.values() for visit in _spread(_longest(alike[:MAX_MEETINGS]))]


def _length(visit: Visit) -> timedelta:
    return visit[-1].slot.span.ends_at - visit[0].slot.span.starts_at


def _longest(meetings: Sequence[Meeting]) -> list[Visit]:
    @cache
    def starting(n: int, slot: Slot, left: frozenset[int]) -> Visit:
        onward = [
            (Stop(meetings[n], slot), *starting(other, later, left - {other}))
            for other in sorted(left)
            for later in meetings[other].free
            if _follows(slot.span.ends_at, later.span)
        ]
        return min(
            onward, key=lambda visit: (-len(visit), _length(visit)), default=(Stop(meetings[n], slot),)
        )

    every = frozenset(range(len(meetings)))
    found = [starting(n, slot, every - {n}) for n in sorted(every) for slot in meetings[n].free]
    most = max(2, *map(len, found))
    return [visit for visit in found if len(visit) == most]


def _spread(found: Sequence[Visit]) -> list[Visit]:
    """The first, the last and some between, of those that do not overlap."""
    apart: list[Visit] = []
    for visit in sorted(found, key=lambda visit: (visit[-1].slot.span.ends_at, _length(visit))):
        if not apart or visit[0].slot.span.starts_at >= apart[-1][-1].slot.span.ends_at:
            apart.append(visit)
    if len(apart) <= MAX_OFFERED:
        return apart
    return [apart[n * (len(apart) - 1) // (MAX_OFFERED - 1)] for n in range(MAX_OFFERED)]
