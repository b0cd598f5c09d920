"""Works out a mentor's rights from the timetable. Nothing is stored, so they end when her teaching does."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.base.permissions import TO_TEACH, Mentor, Scope
from nhip.config import Config
from nhip.members import settings
from nhip.members.minors import may_be_minor

DAYS_AHEAD = 28
"""A course is hers if she has one of its sessions within so many days of its next one."""
DAYS_AFTER_COURSE = 21
"""For so long after its last session, a course stays with those who taught its last week."""
SUBSTITUTE_BEFORE, SUBSTITUTE_AFTER = 7, 1

_ACCOUNTS = f"""
SELECT id, name FROM people mentor
WHERE address_id = $1 AND segment = 'account' AND status = 'active' AND role <> 'member'
  AND NOT EXISTS (
      SELECT FROM people p WHERE address_id = $1 AND status = 'active' AND {may_be_minor("$2")})
ORDER BY id
"""
# A session's regular mentor is its run's or its course's. Whoever is named only on sessions gets only those,
# since a substitute looks the same as a successor. For that reason too, imported sessions that name someone
# else up to the course's end no longer count for the course's mentor.
_COURSES = f"""
WITH named AS (
    SELECT id FROM courses WHERE mentor_id = ANY ($1)
    UNION SELECT course_id FROM weekly_runs WHERE mentor_id = ANY ($1)
), held AS (
    SELECT s.course_id, s.date, c.mentor_id AS of_course, given.mentor_id AS of_run,
           CASE WHEN given.run_id IS NULL AND NOT EXISTS (
               SELECT FROM substitutions WHERE session_id = s.id AND stands) THEN s.mentor_id END AS own,
           min(s.date) FILTER (WHERE s.date >= $2) OVER course AS next_day,
           max(s.date) OVER course AS last_day
    FROM named JOIN courses c USING (id) JOIN sessions s ON s.course_id = c.id
    LEFT JOIN weekly_run_sessions given ON given.session_id = s.id
    WHERE given.state IS DISTINCT FROM 'cancelled' WINDOW course AS (PARTITION BY s.course_id)
), taught AS (
    SELECT *, CASE WHEN own <> of_course AND count(*) OVER hers > 1 AND max(date) OVER hers = last_day
                   THEN NULL ELSE coalesce(of_run, of_course) END AS mentor_id
    FROM held WINDOW hers AS (PARTITION BY course_id, own)
)
SELECT course_id FROM taught
WHERE mentor_id = ANY ($1) AND coalesce(
    date >= next_day AND date <= next_day + {DAYS_AHEAD},
    date > last_day - 7 AND last_day >= $2::date - {DAYS_AFTER_COURSE})
UNION SELECT id FROM courses c
      WHERE mentor_id = ANY ($1) AND NOT EXISTS (SELECT FROM sessions WHERE course_id = c.id)
"""
_SINGLE_SESSIONS = f"""
SELECT id FROM sessions WHERE mentor_id = ANY ($1) AND course_id <> ALL ($3)
  AND date BETWEEN $2::date - {SUBSTITUTE_AFTER} AND $2::date + {SUBSTITUTE_BEFORE}
"""


async def scope_at(
    conn: Connection, config: Config, address_id: int, email: str, now: datetime
) -> Scope | None:
    """None unless a mentor has this address, no child shares it, and `mentor_tools` is on."""
    today = config.school.day_of(now)
    accounts = await conn.fetch(_ACCOUNTS, address_id, today)
    if not (accounts and (await settings.read(conn, config)).mentor_tools):
        return None
    ids = tuple(account["id"] for account in accounts)
    course_ids = frozenset(row[0] for row in await conn.fetch(_COURSES, ids, today))
    session_ids = frozenset(row[0] for row in await conn.fetch(_SINGLE_SESSIONS, ids, today, course_ids))
    permissions = TO_TEACH if course_ids or session_ids else frozenset()
    return Scope(email, permissions, course_ids, session_ids, Mentor(ids, accounts[0]["name"]))
