"""Counts the mails that it would take to close the busiest of the coming days."""

from datetime import date, timedelta

from nhip.base.db import Connection
from nhip.config import Config

AHEAD = timedelta(days=7)


async def addresses(conn: Connection, config: Config, today: date) -> int:
    """How many addresses have a class, a class to teach or a seat on that day."""
    most = await conn.fetchval(
        """WITH classes AS (
               SELECT s.date, s.course_id, coalesce(s.mentor_id, c.mentor_id) AS mentor_id
               FROM sessions s JOIN courses c ON c.id = s.course_id
               WHERE s.date BETWEEN $1 AND $2 AND s.status = 'scheduled'
           ), concerned AS (
               SELECT date, person_id FROM classes JOIN course_followers USING (course_id) WHERE date <@ days
               UNION ALL
               SELECT date, mentor_id FROM classes
           )
           SELECT count(address_id) FROM (
               SELECT date, address_id FROM concerned JOIN people p ON p.id = person_id
               WHERE p.status = 'active'
               UNION
               SELECT (e.starts_at AT TIME ZONE $3)::date, b.address_id
               FROM events e JOIN bookings b ON b.event_id = e.id
               WHERE e.status = 'scheduled' AND (e.starts_at AT TIME ZONE $3)::date BETWEEN $1 AND $2
           ) AS told GROUP BY date ORDER BY 1 DESC LIMIT 1""",
        today,
        today + AHEAD,
        config.school.timezone,
    )
    return most or 0
