"""Works out what a weekly run's sessions should be. It is pure: `run_sessions` reads and writes."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from typing import Any

WEEK = timedelta(weeks=1)
WHEN = ("date", "start_time", "end_time")
ASPECTS = (WHEN, ("mentor_id",), ("mode", "venue", "address"), ("meeting_url", "joining_details"))
"""A session follows its run in each of these, or has its own. Half of one would be what nobody chose."""
PLANNED = tuple(name for aspect in ASPECTS for name in aspect)
PATTERN = ("weekday", *PLANNED[1:])

Values = dict[str, Any]


class State(StrEnum):
    DUE = "due"
    CANCELLED = "cancelled"
    """The run cancelled it, since it is on a closed day or outside the run's dates."""
    SPARED = "spared"
    """Likewise not due, but someone had cancelled or moved it."""


@dataclass(frozen=True)
class Reach:
    """Which of its sessions a change to a run reaches."""

    since: date | None = None
    """The first day. Without it, those that have not begun."""
    overwrite: bool = False
    """Also those that were changed by hand."""
    fields: frozenset[str] = frozenset()
    """What they take from the run, even if its last session has it already."""
    weeks_later: int = 0


@dataclass(frozen=True, slots=True)
class Slot:
    """A run's session."""

    session_id: str
    planned: Values
    """What the run gave it."""
    actual: Values
    """What it has, and its status."""
    state: State = State.DUE

    def has_own(self, aspect: Sequence[str]) -> bool:
        return any(self.actual[name] != self.planned[name] for name in aspect)

    def off(self, *, cancel: bool) -> "Slot":
        """The slot once it is no longer due."""
        if cancel and self.actual["status"] == "scheduled":
            return replace(self, state=State.CANCELLED, actual=self.actual | {"status": "cancelled"})
        return replace(self, state=State.SPARED)


@dataclass(frozen=True)
class Calendar:
    now: datetime
    """On the school's clock, with no zone."""
    closed: Container[date]
    reopened: Container[date] = ()

    def is_coming(self, session: Values) -> bool:
        return datetime.combine(session["date"], session["start_time"] or time.max) > self.now


def in_week_of(day: date, weekday: int) -> date:
    return day + timedelta(days=weekday - day.isoweekday())


class Plan:
    """One run, as it is now stored, and its slots in order of their planned dates."""

    def __init__(
        self, run: Mapping[str, Any], slots: Sequence[Slot], calendar: Calendar, reach: Reach
    ) -> None:
        self._run, self._slots, self._calendar, self._reach = run, slots, calendar, reach
        # The last slot had every earlier change, so what differs from it is new.
        last = slots[-1].planned | {"weekday": slots[-1].planned["date"].isoweekday()} if slots else run
        self._changed = {name for name in PATTERN if run[name] != last[name] or name in reach.fields}
        self.kept: list[str] = []
        """The sessions that do not take the change, since they were changed by hand."""
        self.slots = [self._with_status(self._changed_slot(slot), slot) for slot in slots]

    def _is_within(self, day: date) -> bool:
        return bool(self._run["first_date"] <= day <= self._run["last_date"])

    def _changed_slot(self, slot: Slot) -> Slot:
        since, is_coming = self._reach.since, self._calendar.is_coming
        if not self._changed or not (slot.planned["date"] >= since if since else is_coming(slot.actual)):
            return slot
        planned = slot.planned | {name: self._run[name] for name in self._changed - {"weekday"}}
        if "weekday" in self._changed:
            planned["date"] = (
                in_week_of(planned["date"], self._run["weekday"]) + self._reach.weeks_later * WEEK
            )
        if is_coming(slot.planned) and not is_coming(planned):
            # This week's new time has passed, so the old one holds.
            planned |= {name: slot.planned[name] for name in WHEN}
        actual, is_kept = dict(slot.actual), False
        for aspect in ASPECTS:
            new = {name: planned[name] for name in aspect}
            if any(new[name] != slot.planned[name] for name in aspect):
                if self._reach.overwrite or not slot.has_own(aspect):
                    actual |= new
                is_kept |= actual != actual | new
        if is_kept:
            self.kept.append(slot.session_id)
        return replace(slot, planned=planned, actual=actual)

    def _with_status(self, slot: Slot, before: Slot) -> Slot:
        if not self._calendar.is_coming(slot.actual):
            return slot
        day = slot.planned["date"]
        # A session that stands on a closed day is left to whoever closed the day.
        stands = slot.state is State.DUE and day == before.planned["date"]
        if self._is_within(day) and (stands or day not in self._calendar.closed):
            restored = {"status": "scheduled"} if slot.state is State.CANCELLED else {}
            return replace(slot, state=State.DUE, actual=slot.actual | restored)
        if slot.state is State.CANCELLED:
            return slot
        if slot.has_own(["date"]):
            return slot.off(cancel=not (self._is_within(day) or self._is_within(slot.actual["date"])))
        return slot.off(cancel=slot.state is State.DUE)

    def missing(self) -> Iterator[Values]:
        """The sessions to add, those on closed days included. Each is like the one that follows it."""
        run, calendar = self._run, self._calendar
        by_week = {in_week_of(slot.planned["date"], 1): slot.planned for slot in self.slots}
        first, last = min(by_week, default=date.max), max(by_week, default=date.max)
        like, weekday = {name: run[name] for name in PLANNED[1:]}, run["weekday"]
        week = in_week_of(max(run["last_date"], last if by_week else date.min), 1)
        while week + WEEK > run["first_date"]:
            if week in by_week:
                like, weekday = by_week[week], by_week[week]["date"].isoweekday()
            elif self._is_within(day := in_week_of(week, weekday)):
                session = like | {"date": day}
                is_wanted = (
                    not first < week < last or day in calendar.reopened or self._left_a_closed_day(day)
                )
                if not by_week or (is_wanted and calendar.is_coming(session)):
                    yield session
            week -= WEEK

    def _left_a_closed_day(self, day: date) -> bool:
        """Whether its week was skipped for a weekday that the run has now left."""
        former = in_week_of(day, self._slots[-1].planned["date"].isoweekday())
        return (
            "weekday" in self._changed
            and former in self._calendar.closed
            and former >= (self._reach.since or former)
        )
