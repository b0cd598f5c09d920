"""Counts a term for a board: its pupils, its lessons, the families who use the calendar, and its mail."""

from collections import Counter
from datetime import date, datetime

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.calendar import households
from nhip.calendar.households import Attendee
from nhip.config import Config
from nhip.school.timetable.terms import Term
from nhip.timeline import counts
from nhip.timeline.rows import Path, Status

# Without its outbox rows, a closure's mail cannot be told from other calendar mail. Counted together,
# and only as sent or failed, which the ledger keeps, the figures outlast that.
_PATHS = {
    Path.CAMPAIGN: Path.CAMPAIGN,
    Path.NOTICE: Path.NOTICE,
    Path.CALENDAR: Path.CALENDAR,
    Path.CLOSURE: Path.CALENDAR,
    Path.AUTOMATIC: Path.AUTOMATIC,
}

# A session that its run cancelled fell on a holiday or after the run's end, so nobody missed it.
_SESSIONS = """
SELECT s.course_id, s.date, s.start_time, s.status, c.private_learner_id, run.created_at
FROM sessions s JOIN courses c ON c.id = s.course_id
LEFT JOIN weekly_run_sessions link ON link.session_id = s.id LEFT JOIN weekly_runs run ON run.id = link.run_id
WHERE s.date BETWEEN $1 AND $2 AND c.booker_id IS NULL
  AND (s.status = 'scheduled' OR link.state IS DISTINCT FROM 'cancelled')
"""
_LESSONS = f"""
SELECT private_learner_id IS NOT NULL AS is_private,
       count(*) FILTER (WHERE status = 'scheduled' AND date + coalesce(start_time, '00:00') <= $3) AS held,
       count(*) FILTER (WHERE status = 'cancelled') AS cancelled,
       count(*) FILTER (WHERE status = 'scheduled' AND date + coalesce(start_time, '00:00') > $3) AS to_come
FROM ({_SESSIONS}) s GROUP BY 1
"""
# Where an enrolment has no dates, the last change of its status stands in. A term that was typed in after it
# was over has the pupils who were there by then. When someone became inactive is not known.
_PUPILS = f"""
WITH taught AS (
    SELECT course_id, private_learner_id, min(date) AS first_date, max(date) AS last_date,
           greatest($2, (min(created_at) AT TIME ZONE $3)::date) AS known_by
    FROM ({_SESSIONS}) s GROUP BY 1, 2
), enrolled AS (
    SELECT *, status IN ('active', 'paused') AS is_live, (changed_at AT TIME ZONE $3)::date AS changed_on
    FROM enrollments
)
SELECT p.id, p.name, ARRAY(
    SELECT q.address_id FROM people q WHERE q.address_id IS NOT NULL AND q.id = ANY (
        p.id || ARRAY(SELECT guardian_id FROM guardians WHERE learner_id = p.id AND status = 'active')))
FROM people p WHERE p.id IN (
    SELECT e.person_id FROM taught t JOIN enrolled e USING (course_id) JOIN people q ON q.id = e.person_id
    WHERE t.private_learner_id IS NOT NULL AND coalesce(e.last_day >= t.first_date, true)
       OR coalesce(e.first_day <= t.last_date, NOT is_live OR changed_on <= known_by, true)
          AND coalesce(least(e.last_day, CASE WHEN NOT is_live THEN changed_on END) >= t.first_date,
                       is_live AND q.status = 'active'))
"""


class Lessons(BaseModel):
    held: int = Field(0, description="Their time has come, and they were not cancelled.")
    cancelled: int = Field(0, description="Holidays, and dates after a run's end, are not counted.")
    to_come: int = 0


class Mail(BaseModel):
    sent: int = Field(description="The mail server took them.")
    failed: int


class TermSummary(BaseModel):
    term: Term
    as_of: date
    pupils: int = Field(description="Enrolled, during the term, in a course that had a session in it.")
    households: int = Field(description="Of those pupils, as they are linked today.")
    households_subscribed: int = Field(
        description="With a feed that was made by the term's end, and read since its start."
    )
    private_lessons: Lessons
    classes: Lessons
    mail: dict[Path, Mail] = Field(description="To members. `calendar` includes closures.")


async def of_term(conn: Connection, scope: Scope, config: Config, term: Term, now: datetime) -> TermSummary:
    scope.require(Permission.REPORTS_READ)
    school, span = config.school, (term.first_day, term.last_day)
    rows = await conn.fetch(_LESSONS, *span, now.astimezone(school.zone).replace(tzinfo=None))
    lessons = {row["is_private"]: Lessons(**row) for row in rows}
    pupils = [
        Attendee(row[0], row[1], {*row[2]}) for row in await conn.fetch(_PUPILS, *span, school.timezone)
    ]
    grouping = await households.group(conn, pupils)
    families = {grouping.of(pupil.id) for pupil in pupils}
    feeds = await conn.fetch(
        """SELECT address_id FROM calendar_feeds
           WHERE (fetched_at AT TIME ZONE $3)::date >= $1 AND (created_at AT TIME ZONE $3)::date <= $2""",
        *span,
        school.timezone,
    )
    mail: Counter[tuple[Path | None, Status]] = Counter()
    for count in await counts.of_days(conn, scope, config, *span):
        mail[_PATHS.get(count.path), count.status] += count.n
    return TermSummary(
        term=term,
        as_of=school.day_of(now),
        pupils=len(pupils),
        households=len(families),
        households_subscribed=len(families & {grouping.of(row[0]) for row in feeds}),
        private_lessons=lessons.get(True, Lessons()),
        classes=lessons.get(False, Lessons()),
        mail={
            path: Mail(sent=mail[path, Status.SENT], failed=mail[path, Status.FAILED])
            for path in _PATHS.values()
        },
    )
