"""Whom notices concern now, child by child. It reads many notices at once, whatever their audiences."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, Literal, NamedTuple, Protocol

from asyncpg import Range

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.calendar.viewers import IS_ACTIVE, MAY_TEACH
from nhip.members.groups import membership
from nhip.members.groups.rules import Part, Rule
from nhip.notices import audience
from nhip.notices.audience import Audience, Subject

_AT_ADDRESS = "p.address_id IS NOT NULL AND ($1::bigint[] IS NULL OR p.address_id = ANY ($1))"


class Addressed(Protocol):
    id: int
    to: Audience
    group_rule: Rule | None
    mentor_course_ids: list[str] | None


class NoticeReader(NamedTuple):
    notice_id: int
    address_id: int
    person_id: str | None
    """None for an event's guest who has no record."""
    via: Literal["self", "guardian", "mentor", "registered", "member"]
    learner_id: str | None
    learner_name: str | None


async def of(
    conn: Connection, notices: Iterable[Addressed], today: date, address_ids: Collection[int] | None = None
) -> list[NoticeReader]:
    """One for each notice, person and child. Those without an address are left out."""
    alike: defaultdict[tuple[Audience, str], list[Addressed]] = defaultdict(list)
    for notice in notices:
        alike[notice.to, repr((notice.group_rule, notice.mentor_course_ids))].append(notice)
    groups = list(alike.values())
    subjects = await _subjects(conn, [group[0] for group in groups])
    rows = await _of_classes_and_events(conn, subjects, today, address_ids)
    for n, about in subjects.items():
        if about.rule:
            rows += [(n, *row) for row in await _of_accounts(conn, about, about.rule, address_ids)]
    return [NoticeReader(notice.id, *rest) for n, *rest in rows for notice in groups[n]]


async def _subjects(conn: Connection, notices: Sequence[Addressed]) -> dict[int, Subject]:
    """By position. A notice whose class or event has been deleted has none."""
    found = {}
    # The office's notices to whole classes take one query together.
    query = "SELECT id, present_mentor(c) FROM courses c WHERE id = ANY ($1)"
    courses = {
        course_id: Subject(None, [course_id], [mentor_id])
        for course_id, mentor_id in await conn.fetch(query, [notice.to.course_id for notice in notices])
    }
    for n, notice in enumerate(notices):
        with suppress(NotFoundError):
            if notice.group_rule:
                found[n] = Subject(None, rule=notice.group_rule)
            elif notice.to.course_id in courses and notice.mentor_course_ids is None:
                found[n] = courses[notice.to.course_id]
            else:
                found[n] = await audience.subject(conn, notice.to, notice.mentor_course_ids)
    return found


async def _of_classes_and_events(
    conn: Connection, subjects: dict[int, Subject], today: date, address_ids: Collection[int] | None
) -> list[tuple[Any, ...]]:
    # One index serves, by course or by person. Given both, PostgreSQL reads every class for a few families.
    if address_ids is None:
        column, wanted = "course_id", {each for about in subjects.values() for each in about.course_ids}
    else:
        people = await conn.fetch("SELECT id FROM people WHERE address_id = ANY ($1)", address_ids)
        column, wanted = "person_id", {person_id for (person_id,) in people}
    rows = await conn.fetch(
        f"""SELECT 'course', f.course_id, f.days,
                   f.course_id <> ALL ($3) OR {audience.takes_follower("NULL", "true")},
                   p.address_id, p.id, f.via, f.learner_id, f.learner_name
            FROM course_followers f JOIN people p ON p.id = f.person_id
            WHERE f.{column} = ANY ($2) AND f.days && daterange($6, NULL)
              AND {IS_ACTIVE} AND p.address_id IS NOT NULL
            UNION ALL SELECT 'mentor', p.id, NULL, true, p.address_id, p.id, 'mentor', NULL, NULL
                      FROM people p WHERE p.id = ANY ($4) AND {MAY_TEACH} AND {_AT_ADDRESS}
            UNION ALL SELECT 'event', event_id, NULL, true, address_id, person_id, 'registered', NULL, NULL
                      FROM bookings p
                      WHERE event_id = ANY ($5) AND status = 'registered' AND {_AT_ADDRESS}""",
        address_ids,
        wanted,
        {each for about in subjects.values() if about.by_mentor for each in about.course_ids},
        {each for about in subjects.values() for each in about.mentor_ids},
        {about.event_id for about in subjects.values()},
        today,
    )
    # Joined here: PostgreSQL cannot tell how many subjects there are, and its plan would be quadratic.
    takers: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
    for n, about in subjects.items():
        ids: dict[str, Sequence[str | None]]
        ids = {"course": about.course_ids, "mentor": about.mentor_ids, "event": [about.event_id]}
        for sort, keys in ids.items():
            for key in keys:
                takers[sort, key].append(n)
    return list(
        {
            (n, *reader)
            for sort, key, days, mentors_may_write, *reader in rows
            for n in takers[sort, key]
            if sort != "course" or _takes(subjects[n], reader[3], days, mentors_may_write)
        }
    )


def _takes(about: Subject, learner_id: str, days: "Range[date]", mentors_may_write: bool) -> bool:
    return (
        about.learner_id in (None, learner_id)
        and (mentors_may_write or not about.by_mentor)
        and (not about.day or (days.lower or date.min) <= about.day < (days.upper or date.max))
    )


async def _of_accounts(
    conn: Connection, about: Subject, rule: Part, address_ids: Collection[int] | None
) -> list[tuple[Any, ...]]:
    """A guardian stands for those of her children who match the rule, or for all of them if none does."""
    arguments: list[Any] = [address_ids]
    rows = await conn.fetch(
        f"""WITH member AS MATERIALIZED (
                SELECT p.id, p.address_id FROM people p
                WHERE {IS_ACTIVE} AND {_AT_ADDRESS} AND {about.accounts(arguments)}
            ), child AS (
                SELECT m.id AS guardian_id, p.id, p.name, rank() OVER (
                    PARTITION BY m.id ORDER BY ({membership.condition(rule, arguments)}) IS NOT true)
                FROM member m JOIN guardians g ON g.guardian_id = m.id AND g.status = 'active'
                JOIN people p ON p.id = g.learner_id AND p.status = 'active'
                WHERE NOT EXISTS (
                    SELECT FROM barred_addresses WHERE learner_id = p.id AND address_id = m.address_id)
            )
            SELECT m.address_id, m.id, CASE WHEN child.id IS NULL THEN 'member' ELSE 'guardian' END,
                   child.id, child.name
            FROM member m LEFT JOIN child ON child.guardian_id = m.id AND child.rank = 1""",
        *arguments,
    )
    return [tuple(row) for row in rows]
