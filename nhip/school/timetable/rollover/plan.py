"""Decides which of a term's weekly runs go on in another term, and why the others do not."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from enum import StrEnum
from operator import itemgetter

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.calendar.viewers import MAY_TEACH
from nhip.school.timetable import holidays
from nhip.school.timetable.terms import Term

# `lesson` is the same for a pupil's private lessons in one subject, whoever teaches them.
_RUNS = f"""
SELECT run.*, office_title(c.title, c.private_learner_id, teacher.id) AS title,
       coalesce(c.private_learner_id || ' ' || caseless(c.title), c.id) AS lesson,
       teacher.id IS NOT NULL AND NOT EXISTS (SELECT FROM people p WHERE p.id = teacher.id AND {MAY_TEACH})
       AS lacks_mentor,
       EXISTS (SELECT FROM enrollments WHERE course_id = c.id) AND NOT EXISTS (
           SELECT FROM enrollments e JOIN people p ON p.id = e.person_id AND p.status = 'active'
           WHERE e.course_id = c.id AND e.status IN ('active', 'paused') AND coalesce(e.last_day >= $2, true)
       ) AS lacks_pupils,
       ARRAY(SELECT s.date FROM weekly_run_sessions link JOIN sessions s ON s.id = link.session_id
             WHERE link.run_id = run.id AND link.state = 'due' AND s.status = 'cancelled'
               AND s.id NOT IN (SELECT unnest(session_ids) FROM closures WHERE reversed_at IS NULL)
       ) AS called_off,
       EXISTS (SELECT FROM weekly_run_sessions WHERE run_id = run.id AND state = 'due') AS meets,
       (SELECT max(s.date) FROM weekly_run_sessions link JOIN sessions s ON s.id = link.session_id
        WHERE link.run_id = run.id AND s.status = 'scheduled') AS last_session
FROM weekly_runs run JOIN courses c ON c.id = run.course_id
LEFT JOIN people teacher ON teacher.id = coalesce(run.mentor_id, c.mentor_id)
WHERE run.term_id = $1 OR $3::date BETWEEN run.first_date AND run.last_date
ORDER BY title, run.weekday, run.start_time, run.id
"""
_LIKENESS: tuple[Callable[[Record], object], ...] = (
    lambda run: (run["weekday"], run["start_time"]),
    lambda run: run["weekday"],
    lambda run: None,
)


class Why(StrEnum):
    ALREADY_THERE = "already_there"
    ALREADY_AT_ANOTHER_TIME = "already_at_another_time"
    NO_PUPILS = "no_pupils"
    MENTOR_INACTIVE = "mentor_inactive"
    ENDED_EARLY = "ended_early"


class ListedRun(BaseModel):
    id: int
    course_id: str
    title: str
    weekday: int = Field(description="1 is Monday.")
    start_time: time | None
    last_session: date | None = Field(description="The last that is not cancelled.")


@dataclass
class Plan:
    copied: list[Record] = field(default_factory=list)
    left_out: dict[Why, list[ListedRun]] = field(default_factory=dict)
    ended_early: list[ListedRun] = field(default_factory=list)
    """Those that are copied only if asked for, whether or not they are."""
    without_pupils: list[ListedRun] = field(default_factory=list)
    """Runs that the next term has already, and from which everyone leaves."""


async def make(conn: Connection, term: Term, to_term: Term, also: Collection[int]) -> Plan:
    """Call it once the leavers are noted. `also` has the ids of runs to copy though they ended early."""
    middle = to_term.first_day + (to_term.last_day - to_term.first_day) / 2
    old = await conn.fetch(_RUNS, term.id, to_term.first_day, None)
    there = await conn.fetch(_RUNS, to_term.id, to_term.first_day, middle)
    called_off, there = [run for run in there if not run["meets"]], [run for run in there if run["meets"]]
    ended = await _ended_early(conn, term, old) | _ended_since(old, called_off)
    found = _already_there(old, there, ended)
    plan = Plan(without_pupils=[ListedRun(**run) for run in there if run["lacks_pupils"]])
    for run in old:
        why = found.get(run["id"]) or _obstacle(run, to_term)
        if not why and run["id"] in ended:
            plan.ended_early.append(ListedRun(**run))
            why = None if run["id"] in also else Why.ENDED_EARLY
        if why:
            plan.left_out.setdefault(why, []).append(ListedRun(**run))
        else:
            plan.copied.append(run)
    return plan


def _obstacle(run: Record, to_term: Term) -> Why | None:
    if run["last_date"] >= to_term.last_day:
        return Why.ALREADY_THERE
    if run["lacks_pupils"]:
        return Why.NO_PUPILS
    return Why.MENTOR_INACTIVE if run["lacks_mentor"] else None


async def _ended_early(conn: Connection, term: Term, runs: Sequence[Record]) -> set[int]:
    """The runs that could have met again after their last date, or whose last sessions were all cancelled."""
    days = [term.first_day + timedelta(days=n) for n in range((term.last_day - term.first_day).days + 1)]
    closed = await holidays.among(conn, days)
    last_open = {day.isoweekday(): day for day in days if day not in closed}
    return {
        run["id"]
        for run in runs
        if run["last_date"] < last_open.get(run["weekday"], date.min)
        # One missed lesson ends nothing, and neither does a closure.
        or sum(day > (run["last_session"] or date.min) for day in run["called_off"]) > 1
    }


def _ended_since(old: Sequence[Record], called_off: Sequence[Record]) -> set[int]:
    """The runs whose successor was ended before it met. One that was started after that goes on."""
    slot = itemgetter("lesson", "weekday", "start_time")
    successors = {slot(run): run["id"] for run in sorted(called_off, key=itemgetter("id"))}
    return {run["id"] for run in old if run["id"] < successors.get(slot(run), 0)}


def _already_there(old: Sequence[Record], there: Sequence[Record], ended: Collection[int]) -> dict[int, Why]:
    """Each run of the next term stands for one of this term's: the likest of the same course or lesson."""
    unmatched = defaultdict(list)
    for run in there:
        unmatched[run["lesson"]].append(run)
    found = {}
    for likeness in _LIKENESS:
        is_exact = likeness is _LIKENESS[0]
        for run in sorted(old, key=lambda each: each["id"] in ended):
            if run["id"] in found or (run["id"] in ended and not is_exact):
                continue
            others = unmatched[run["lesson"]]
            if match := next((other for other in others if likeness(other) == likeness(run)), None):
                others.remove(match)
                found[run["id"]] = Why.ALREADY_THERE if is_exact else Why.ALREADY_AT_ANOTHER_TIME
    return found
