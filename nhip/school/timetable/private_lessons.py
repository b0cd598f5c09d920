"""Finds and makes private lessons. Each is a course for one learner, which lasts from term to term."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from asyncpg import Record

from nhip.base.db import Connection
from nhip.school.entities.courses import COURSES, ENROLLMENTS
from nhip.school.timetable.editor import Editor

_STORED = """
SELECT DISTINCT ON (l.n) c.id, c.slug, c.title, c.status, e.status AS enrolment,
       caseless(l.subject) AS subject
FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS l (learner_id, subject, mentor_id, n)
LEFT JOIN courses c ON c.private_learner_id = l.learner_id AND caseless(c.title) = caseless(l.subject)
                   AND c.mentor_id IS NOT DISTINCT FROM l.mentor_id AND c.booker_id IS NULL
LEFT JOIN enrollments e ON (e.person_id, e.course_id) = (l.learner_id, c.id)
ORDER BY l.n, c.status, e.status, c.id
"""


@dataclass(frozen=True, slots=True)
class Lesson:
    """What tells one private lesson from another."""

    learner_id: str
    subject: str
    mentor_id: str | None


@dataclass(frozen=True, slots=True)
class MissingRows:
    ids: dict[Lesson, str] = field(default_factory=dict)
    """Each lesson's course, once the rows are written."""
    courses: list[dict[str, str | None]] = field(default_factory=list)
    enrollments: list[dict[str, str | None]] = field(default_factory=list)


async def find(conn: Connection, lessons: Collection[Lesson]) -> dict[Lesson, str]:
    """The courses of those that exist."""
    return {lesson: row["id"] for lesson, row in await _stored(conn, lessons) if row["id"]}


async def find_or_make(editor: Editor, lessons: Collection[Lesson]) -> dict[Lesson, str]:
    """Each lesson's course, active and with its learner enrolled. The caller finishes the edit."""
    missing = await missing_rows(editor.conn, lessons, editor.now)
    for entity, rows in ((COURSES, missing.courses), (ENROLLMENTS, missing.enrollments)):
        if rows:
            await editor.insert(entity, *rows)
    return missing.ids


async def missing_rows(conn: Connection, lessons: Collection[Lesson], now: datetime) -> MissingRows:
    """What `find_or_make` would write."""
    missing, seen = MissingRows(), dict[Lesson, str]()
    for lesson, row in await _stored(conn, lessons):
        caseless = Lesson(lesson.learner_id, row["subject"], lesson.mentor_id)
        if caseless in seen:
            missing.ids[lesson] = seen[caseless]
            continue
        # An id stands in links and logs, which outlast an erasure, so it says nothing of anyone.
        course_id = missing.ids[lesson] = seen[caseless] = row["id"] or f"lesson-{secrets.token_hex(6)}"
        if not row["id"]:
            missing.courses.append(_new_course(course_id, lesson, now))
        elif row["status"] != "active":
            missing.courses.append(
                {name: row[name] for name in ("id", "slug", "title")} | {"status": "active"}
            )
        if row["enrolment"] != "active":
            enrolment = {"person_id": lesson.learner_id, "course_id": course_id, "status": "active"}
            missing.enrollments.append({**enrolment})
    return missing


def _new_course(course_id: str, lesson: Lesson, now: datetime) -> dict[str, str | None]:
    return {
        "id": course_id,
        "slug": course_id,
        "title": lesson.subject,
        "mode": "offline",
        "mentor_id": lesson.mentor_id,
        "private_learner_id": lesson.learner_id,
        "created_at": now.isoformat(),
    }


async def _stored(conn: Connection, lessons: Collection[Lesson]) -> list[tuple[Lesson, Record]]:
    rows = await conn.fetch(
        _STORED,
        [lesson.learner_id for lesson in lessons],
        [lesson.subject for lesson in lessons],
        [lesson.mentor_id for lesson in lessons],
    )
    return list(zip(lessons, rows, strict=True))
