"""Finds the people whom an alert concerns, with or without an address, and which of them may be texted."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime
from enum import IntEnum, auto
from typing import Any, NamedTuple

from nhip.base.db import Connection
from nhip.calendar.times import Span
from nhip.calendar.viewers import IS_ACTIVE, MAY_TEACH
from nhip.members.minors import is_minor


class Change(IntEnum):
    """Someone with several is texted the first."""

    CLOSED = auto()
    CANCELLED = auto()
    BACK_ON = auto()
    SUBSTITUTE = auto()
    MENTOR_BACK = auto()


class ChangedSession(NamedTuple):
    course_id: str
    mentor_ids: Collection[str | None]
    day: date
    span: Span
    change: Change
    closed_days: tuple[date, date] | None = None
    """The first and last, if the whole school is closed."""


class Reader(NamedTuple):
    """One person, as they stand for one learner or for themselves."""

    person_id: str
    stands_for: str
    address_id: int | None
    can_be_mailed: bool
    locale: str | None
    number: str | None
    """None for a child, and for a number that a revoked guardian of the learner has too."""
    useful_until: datetime
    sessions: Sequence[ChangedSession] = ()


def relations(courses: str, mentors: str) -> str:
    """SQL for those who follow or teach, given the parameters that hold the ids."""
    return f"""SELECT person_id, learner_id, course_id, days FROM course_followers
               WHERE course_id = ANY ({courses})
               UNION ALL SELECT id, id, NULL, NULL FROM people p WHERE id = ANY ({mentors}) AND {MAY_TEACH}"""


async def _rows(
    conn: Connection, who: str, arguments: Sequence[Any], today: date, among: Collection[str] | None
) -> list[Any]:
    day, only = (f"${len(arguments) + n}" for n in (1, 2))
    return await conn.fetch(
        f"""WITH who (person_id, stands_for, course_id, days) AS MATERIALIZED (
                SELECT * FROM ({who}) AS each WHERE {only}::text[] IS NULL OR person_id = ANY ({only}))
            SELECT p.id, stands_for, p.address_id, a.email IS NOT NULL AND a.suppressed_at IS NULL, p.locale,
                   CASE WHEN p.phone IS NOT NULL AND NOT {is_minor(day)}
                             -- A child whose only guardian was revoked is still a child.
                             AND NOT EXISTS (SELECT FROM guardians WHERE learner_id = p.id) AND NOT EXISTS (
                            SELECT FROM guardians g JOIN people revoked ON revoked.id = g.guardian_id
                            WHERE (g.learner_id, g.status, revoked.phone) = (stands_for, 'revoked', p.phone))
                        THEN p.phone END,
                   course_id, days
            FROM who JOIN people p ON p.id = who.person_id AND {IS_ACTIVE}
            LEFT JOIN addresses a ON a.id = p.address_id ORDER BY p.id, stands_for""",
        *(*arguments, today, among),
    )


async def of_relations(
    conn: Connection,
    who: str,
    arguments: Sequence[Any],
    today: date,
    useful_until: datetime,
    among: Collection[str] | None = None,
) -> list[Reader]:
    """`who` is SQL with the columns of `relations`."""
    rows = await _rows(conn, who, arguments, today, among)
    return list(dict.fromkeys(Reader._make((*row[:6], useful_until, ())) for row in rows))


async def of_sessions(
    conn: Connection, sessions: Sequence[ChangedSession], today: date, among: Collection[str] | None = None
) -> list[Reader]:
    """Each with their own of these sessions."""
    by_course, by_mentor = defaultdict(list), defaultdict(list)
    for session in sessions:
        by_course[session.course_id].append(session)
        for mentor_id in filter(None, set(session.mentor_ids)):
            by_mentor[mentor_id].append(session)
    found = []
    for row in await _rows(conn, relations("$1", "$2"), [list(by_course), list(by_mentor)], today, among):
        if days := row["days"]:
            first, end = days.lower or date.min, days.upper or date.max
            own = [each for each in by_course[row["course_id"]] if first <= each.day < end]
        else:
            own = by_mentor[row["id"]]
        if own:
            found.append(Reader._make((*row[:6], max(each.span.ends_at for each in own), own)))
    return found
