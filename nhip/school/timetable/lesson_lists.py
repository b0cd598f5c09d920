"""Reads someone's private lessons, and what a new one is likely to be."""

from datetime import date, time
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.i18n import Text
from nhip.base.permissions import Scope
from nhip.base.text import fold
from nhip.calendar.items import PrivateLesson
from nhip.members.groups import choices
from nhip.school.people.profile import Person

# A lesson once for each run that has sessions to come, or once with no run.
_LESSONS = """
SELECT c.id AS course_id, c.title AS subject, e.status,
       learner.id AS learner_id, learner.name AS learner_name,
       mentor.id AS mentor_id, mentor.name AS mentor_name, run.id AS run_id, run.weekday, run.start_time,
       run.end_time, run.first_date, run.last_date, coalesce(run.venue, c.venue) AS venue,
       coalesce(run.mode, c.mode) AS mode
FROM courses c
JOIN people learner ON learner.id = c.private_learner_id
JOIN enrollments e ON (e.person_id, e.course_id) = (learner.id, c.id)
LEFT JOIN weekly_runs run ON run.course_id = c.id AND EXISTS (
    SELECT FROM weekly_run_sessions WHERE run_id = run.id AND state = 'due' AND date >= $2)
LEFT JOIN people mentor ON mentor.id = coalesce(run.mentor_id, c.mentor_id)
WHERE learner.id = $1 OR mentor.id = $1 AND (e.status IN ('active', 'paused') OR run.id IS NOT NULL)
ORDER BY run.weekday, run.start_time, run.first_date, e.status, learner.name, c.id
"""


class ListedLesson(NamedTuple):
    course_id: str
    subject: str
    status: str
    """Of the enrolment."""
    learner_id: str
    learner_name: str | None
    mentor_id: str | None
    mentor_name: str | None
    run_id: int | None
    weekday: int | None
    start_time: time | None
    end_time: time | None
    first_date: date | None
    last_date: date | None
    venue: str | None
    mode: str

    def title_for(self, person_id: str) -> Text | str:
        names = PrivateLesson(self.learner_name, self.mentor_name)
        return (names.for_family if person_id == self.learner_id else names.for_mentor)(self.subject)


class Usual(NamedTuple):
    subject: str | None
    minutes: int | None
    venue: str | None


async def of_person(conn: Connection, scope: Scope, person_id: str, today: date) -> list[ListedLesson]:
    """All that they take or took, and those that they still teach, in the order of the week."""
    rows = await conn.fetch(_LESSONS, person_id, today)
    return [ListedLesson(*row) for row in rows if scope.covers(row["course_id"])]


async def usual(conn: Connection, mentor_id: str | None, other: Person | None) -> Usual:
    """A mentor's commonest lesson. With no mentor, the school's commonest length.

    Failing that, the subject is one that a field of the person names, such as their "Instrument".
    """
    row = await conn.fetchrow(
        """SELECT mode() WITHIN GROUP (ORDER BY c.title) FILTER (WHERE c.mentor_id = $1),
                  mode() WITHIN GROUP (ORDER BY (extract(epoch FROM end_time - start_time) / 60)::int)
                      FILTER (WHERE end_time > start_time),
                  mode() WITHIN GROUP (ORDER BY run.venue) FILTER (WHERE c.mentor_id = $1)
           FROM courses c LEFT JOIN weekly_runs run ON run.course_id = c.id
           WHERE c.private_learner_id IS NOT NULL AND c.booker_id IS NULL
             AND ($1::text IS NULL OR c.mentor_id = $1)""",
        mentor_id,
    )
    assert row
    said = {fold(value) for value in other.fields.values()} if other else set()
    named = next((subject for subject in await choices.lesson_subjects(conn) if fold(subject) in said), None)
    return Usual(row[0] or named, row[1], row[2])


async def venues(conn: Connection) -> list[str]:
    rows = await conn.fetch(
        "SELECT venue FROM weekly_runs UNION SELECT venue FROM courses EXCEPT SELECT NULL ORDER BY 1"
    )
    return [venue for (venue,) in rows]
