"""Lists a term's pupils, and notes who leaves. The others' enrolments go on as they are."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from pydantic import BaseModel

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.school.timetable.terms import Term

# A lesson that was made up after the term's end is still the term's, so whoever leaves keeps it.
_ENROLLED = """
WITH taught AS (
    SELECT run.course_id, max(s.date) AS until
    FROM weekly_runs run JOIN weekly_run_sessions link ON link.run_id = run.id
    JOIN sessions s ON s.id = link.session_id AND s.status = 'scheduled' AND s.date < $3
    WHERE run.term_id = $1 GROUP BY 1
)
SELECT e.person_id, e.course_id, coalesce(p.name, p.id) AS name, c.title, e.status, e.last_day,
       greatest($2::date, until) AS ends_on,
       (SELECT name FROM people WHERE id = c.mentor_id) AS mentor_name, p.status = 'active' AS is_active,
       coalesce(e.last_day < $3, false) AS is_leaving
FROM enrollments e JOIN courses c ON c.id = e.course_id LEFT JOIN taught USING (course_id)
JOIN people p ON p.id = e.person_id
WHERE e.status IN ('active', 'paused') AND coalesce(e.first_day <= $2, true)
ORDER BY search_key(p.name), p.id, c.title, c.id
"""


class Key(NamedTuple):
    person_id: str
    course_id: str


class Enrolment(BaseModel):
    person_id: str
    course_id: str
    name: str
    title: str
    mentor_name: str | None
    status: str
    is_active: bool
    """Of the person."""
    last_day: date | None
    is_leaving: bool
    """It already ends before the next term."""
    ends_on: date
    """The last day that it gets if the pupil leaves."""

    @property
    def key(self) -> Key:
        return Key(self.person_id, self.course_id)


async def of_term(conn: Connection, scope: Scope, term: Term, to_term: Term) -> list[Enrolment]:
    """Every enrolment, by pupil. A course with no run in the term may have other sessions, or get them."""
    scope.require(Permission.PEOPLE_EDIT)
    return [
        Enrolment(**row) for row in await conn.fetch(_ENROLLED, term.id, term.last_day, to_term.first_day)
    ]


async def require_known(conn: Connection, person_ids: Collection[str], keys: Collection[Key]) -> None:
    """A mistyped id would carry someone who leaves into the next term."""
    unknown = await conn.fetchval(
        """SELECT id FROM unnest($1::text[]) AS id WHERE id NOT IN (SELECT id FROM people)
           UNION ALL SELECT person_id FROM unnest($2::text[], $3::text[]) AS named (person_id, course_id)
           LEFT JOIN enrollments e USING (person_id, course_id) WHERE e.status IS NULL""",
        person_ids,
        [key.person_id for key in keys],
        [key.course_id for key in keys],
    )
    if unknown is not None:
        raise InvalidError(
            N_("There is no such pupil or enrolment: %(id)s. Nothing was changed."), id=unknown
        )
