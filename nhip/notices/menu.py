"""Lists whom the caller can write to."""

from datetime import datetime
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.permissions import Mentor, Scope
from nhip.calendar.viewers import HAS_TEACHING_ROLE
from nhip.members.groups import choices, saved
from nhip.members.groups.rules import TEACHING
from nhip.notices.audience import HAS_LEARNERS


class Choice(NamedTuple):
    id: str
    title: str
    starts_at: datetime | None = None


async def of(conn: Connection, scope: Scope, now: datetime) -> dict[str, list[Choice]]:
    """Whom the caller can write to, by the sort of audience."""
    if scope.mentor:
        return await _mentor_menu(conn, scope, scope.mentor)
    return {
        "course": await courses(conn, scope),
        "mentor": await mentors(conn, scope),
        "lessons": await lesson_subjects(conn, scope),
        "event": await events(conn, scope, now),
        "group": await groups(conn, scope),
    }


async def _mentor_menu(conn: Connection, scope: Scope, mentor: Mentor) -> dict[str, list[Choice]]:
    learners = await conn.fetch(
        """SELECT DISTINCT learner_id, coalesce(learner_name, learner_id) FROM course_followers
           WHERE course_id = ANY ($1) AND course_id IN (SELECT id FROM courses WHERE booker_id IS NULL)
           ORDER BY 2, 1""",
        scope.course_ids,
    )
    sessions = await conn.fetch(
        """SELECT id, concat(office_title, ', ', date) FROM calendar_items
           WHERE type = 'session' AND id = ANY ($1) ORDER BY date, start_time""",
        scope.session_ids,
    )
    return {
        "course": await courses(conn, scope),
        "session": [Choice(*row) for row in sessions],
        "learner": [Choice(*row) for row in learners],
        "mentor": [Choice(mentor.id, mentor.name or mentor.id)] if learners else [],
    }


async def courses(conn: Connection, scope: Scope) -> list[Choice]:
    """A private lesson is written to from its own page, or with its mentor's or its subject's."""
    rows = await conn.fetch(
        f"SELECT id, title FROM courses c WHERE private_learner_id IS NULL AND {HAS_LEARNERS} ORDER BY 2, 1"
    )
    return [Choice(*row) for row in rows if scope.covers(row["id"])]


async def mentors(conn: Connection, scope: Scope) -> list[Choice]:
    scope.require_whole_school()
    rows = await conn.fetch(
        f"""SELECT id, coalesce(name, id) FROM people p WHERE {HAS_TEACHING_ROLE}
              AND id IN (SELECT teaching.mentor_id FROM {TEACHING} JOIN courses c ON c.id = course_id
                         WHERE {HAS_LEARNERS}) ORDER BY 2, 1"""
    )
    return [Choice(*row) for row in rows]


async def lesson_subjects(conn: Connection, scope: Scope) -> list[Choice]:
    scope.require_whole_school()
    return [Choice(*pair) for pair in (await choices.lesson_subjects(conn)).items()]


async def events(conn: Connection, scope: Scope, now: datetime) -> list[Choice]:
    """Those of the past week too, for a word of thanks or a coat left behind."""
    scope.require_whole_school()
    rows = await conn.fetch(
        """SELECT id, title, starts_at FROM events
           WHERE status <> 'draft' AND starts_at > $1::timestamptz - interval '7 days'
           ORDER BY starts_at, id""",
        now,
    )
    return [Choice(*row) for row in rows]


async def groups(conn: Connection, scope: Scope) -> list[Choice]:
    return [Choice(str(group.id), group.name) for group in await saved.listed(conn, scope)]
