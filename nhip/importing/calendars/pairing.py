"""Finds the stored session or event that each date of an export stands for."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from nhip.importing.reading.calendar_export import Occurrence

SAME_WEEK = timedelta(days=6)


@dataclass(eq=False)
class Listed:
    """A date in the file."""

    occurrence: Occurrence
    series: str
    subject: str
    """A session's course, or an event's series."""

    @property
    def day(self) -> date:
        return self.occurrence.day

    @property
    def start_time(self) -> time | None:
        start = self.occurrence.start
        return start.time().replace(second=0) if isinstance(start, datetime) else None


@dataclass(eq=False)
class Stored:
    """A record. The calendar's own has the day and time that the calendar last gave it."""

    id: str
    title: str
    subject: str
    key: str
    series: str | None
    day: date
    start_time: time | None
    status: str
    is_own: bool
    is_others: bool
    """Another calendar lists it."""
    is_off: bool
    is_closed: bool
    """A closure has cancelled it."""
    is_coming: bool
    is_moved_by_hand: bool
    required: dict[str, object]
    """The values that a row for it must have."""


def pair(
    listed: Sequence[Listed], stored: Sequence[Stored], *, today: date, same_subject: bool, is_whole: bool
) -> dict[Listed, Stored]:
    """Pairs them by ever weaker signs. Time comes before UID, since some apps number their entries anew.

    With `same_subject`, a UID counts only within a subject. A closure's record stays on its day, so that a
    class which was moved out of that day takes place.
    """
    pairs: dict[Listed, Stored] = {}
    free = sorted(
        stored, key=lambda one: (not one.is_own, one.status != "scheduled", one.start_time or time())
    )

    def by(sign: Callable[[Listed | Stored], Hashable], may: Callable[[Stored], bool] = bool) -> None:
        nonlocal free
        waiting: dict[Hashable, deque[Stored]] = defaultdict(deque)
        for record in filter(may, free):
            waiting[sign(record)].append(record)
        for one in listed:
            if one not in pairs and (records := waiting.get(sign(one))):
                pairs[one] = records.popleft()
        taken = set(pairs.values())
        free = [record for record in free if record not in taken]

    def uid(one: Listed | Stored) -> Hashable:
        return one.key if isinstance(one, Stored) else one.occurrence.key, same_subject and one.subject

    by(lambda one: (uid(one), one.subject, one.day, one.start_time))
    by(lambda one: (one.subject, one.day, one.start_time))
    by(uid, lambda record: not (record.is_others or record.is_closed))
    by(lambda one: (one.subject, one.day), lambda record: not record.is_others)
    if is_whole:
        known = {record.key for record in stored if record.is_own}
        unpaired = (one for one in listed if one not in pairs and one.occurrence.key not in known)
        new = [one for one in unpaired if one.day >= today and not one.occurrence.cancelled]
        gone = [r for r in free if r.is_own and r.is_coming and not (r.is_off or r.is_closed)]
        pairs |= _within_a_week(new, gone)
    return pairs


def _within_a_week(new: Sequence[Listed], gone: Sequence[Stored]) -> dict[Listed, Stored]:
    """A class that has changed its weekday under a new UID keeps its order."""
    waiting: dict[str, deque[Stored]] = defaultdict(deque)
    for record in sorted(gone, key=lambda one: one.day):
        waiting[record.subject].append(record)
    pairs = {}
    for one in sorted(new, key=lambda one: one.day):
        records = waiting[one.subject]
        while records and records[0].day < one.day - SAME_WEEK:
            records.popleft()
        if records and records[0].day <= one.day + SAME_WEEK:
            pairs[one] = records.popleft()
    return pairs
