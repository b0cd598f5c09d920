"""Writes a lesson sheet's courses: private lessons with their enrolments, and new group classes."""

from dataclasses import replace

from nhip.base import i18n
from nhip.base.i18n import N_
from nhip.importing.timetable.pairing import said
from nhip.school import staging
from nhip.school.batch import Batch
from nhip.school.entities.courses import COURSES, ENROLLMENTS
from nhip.school.timetable import run_sessions

_IS_MISSING = "NOT EXISTS (SELECT FROM courses WHERE id = s.course_id)"


async def write(batch: Batch) -> None:
    """Leaves the table `handed_over`, of the lessons with a new mentor."""
    await _list_handed_over(batch)
    await batch.warn(
        N_("Courses that are new, and have no learners yet: %(count)s. See rows %(rows)s."),
        f"""SELECT min(line), min(title) FROM sheet_runs s
            WHERE learner IS NULL AND {_IS_MISSING} GROUP BY course_id""",
    )
    await _add(batch)
    await _hand_over(batch)
    await _open(batch)


async def _add(batch: Batch) -> None:
    lesson = i18n.word(N_("Lesson"), batch.config.school.locale).replace("'", "''")
    values = {
        "id": "course_id",
        "slug": "course_id",
        "title": f"coalesce(title, '{lesson}')",
        "mode": "CASE WHEN venue IS NULL AND meeting_url IS NOT NULL THEN 'online' ELSE 'offline' END",
        "mentor_id": "mentor_id",
        "private_learner_id": "learner",
    }
    batch.report.add_part(
        "courses", await staging.derive(batch, COURSES, values, f"sheet_runs s WHERE {_IS_MISSING}")
    )


async def _list_handed_over(batch: Batch) -> None:
    """A lesson is handed over if the sheet has all its runs to come, and gives them one new mentor."""
    await batch.execute(
        f"""CREATE TEMP TABLE handed_over AS
            SELECT c.id, c.slug, c.title, c.mentor_id AS former_id, s.mentor_id, s.line,
                   s.mentor_id IS DISTINCT FROM {said("c", "mentor_id")} AS is_said_anew
            FROM (SELECT course_id, min(line) AS line, min(mentor_id) AS mentor_id FROM sheet_runs
                  WHERE last_date >= $1 GROUP BY 1
                  HAVING count(DISTINCT mentor_id) = 1 AND count(mentor_id) = count(*)) AS s
            JOIN courses c ON c.id = s.course_id
            WHERE private_learner_id IS NOT NULL AND s.mentor_id IS DISTINCT FROM c.mentor_id
              AND NOT EXISTS (SELECT FROM weekly_runs r WHERE course_id = c.id AND last_date >= $1
                              AND NOT EXISTS (SELECT FROM sheet_runs WHERE run_id = r.id))
              AND NOT EXISTS (SELECT FROM weekly_runs r WHERE course_id = c.id AND last_date >= $1
                              AND r.file_values ->> 'mentor_id' = s.mentor_id)""",
        batch.config.school.day_of(batch.now),
    )


async def _hand_over(batch: Batch) -> None:
    values = {name: name for name in ("id", "slug", "title", "mentor_id")}
    batch.report.add_part("courses", await staging.derive(batch, COURSES, values, "handed_over s"))
    await run_sessions.keep_past_mentors(
        batch, "SELECT id, former_id FROM handed_over JOIN courses USING (id, mentor_id)"
    )


async def _open(batch: Batch) -> None:
    """A new run says anew that the lesson goes on, even if the learner had left it."""
    anew, today = replace(batch, overwrite=True), batch.config.school.day_of(batch.now)
    lessons = "sheet_runs s JOIN courses c ON c.id = s.course_id WHERE is_new AND learner IS NOT NULL"
    to_come = f"last_date >= '{today}'"
    values = {"id": "c.id", "slug": "c.slug", "title": "c.title", "status": "'active'"}
    hidden = f"{lessons} AND {to_come} AND c.status <> 'active'"
    batch.report.add_part("courses", await staging.derive(anew, COURSES, values, hidden))
    values = {"person_id": "learner", "course_id": "c.id", "last_day": "NULL"}
    values["status"] = f"CASE WHEN {to_come} THEN 'active' END"
    has_left = "EXISTS (SELECT FROM enrollments WHERE course_id = c.id AND last_day < s.first_date)"
    enrolled = await staging.derive(anew, ENROLLMENTS, values, lessons, clears={"last_day": has_left})
    batch.report.add_part("enrollments", enrolled)
