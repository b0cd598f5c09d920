"""Finds the booked slots that can no longer take place, and asks for them to be cancelled."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.calendar.viewers import MAY_TEACH
from nhip.sending import due_work

TOPIC = "slots.cancel_lapsed"

_LAPSED = f"""
SELECT b.session_id FROM booked_times b JOIN sessions s ON s.id = b.session_id
JOIN courses c ON c.id = s.course_id
WHERE lower(b.hours) > $1::timestamptz AT TIME ZONE (SELECT zone FROM calendar_edition) AND NOT (
    EXISTS (SELECT FROM people p WHERE p.id = b.mentor_id AND {MAY_TEACH})
    AND EXISTS (SELECT FROM course_followers f JOIN people p ON p.id = f.person_id
                WHERE f.course_id = c.id AND p.status = 'active')
    AND EXISTS (SELECT FROM enrollments WHERE person_id = c.private_learner_id
                AND status IN ('active', 'paused') AND coalesce(last_day >= s.date, true)))
"""


async def find(conn: Connection, now: datetime) -> list[str]:
    """Those whose mentor or learner has left, or whose booker is inactive or no longer the guardian."""
    return [session_id for (session_id,) in await conn.fetch(_LAPSED, now)]


async def follow(conn: Connection, now: datetime) -> None:
    if await find(conn, now):
        await due_work.schedule(conn, TOPIC, "all", now)
