"""Finds the signs of life that a school with no portal has: classes, sign-ins and bookings."""

from datetime import date, timedelta

from nhip.base.db import Connection
from nhip.config import Config
from nhip.members.audience.selection import Selection, day_number, ordinal

HALF_A_FORTNIGHT = timedelta(days=7)


async def last_seen(conn: Connection, config: Config, day: date, selection: Selection) -> dict[int, int]:
    """The last day with such a sign, by address. A class in the fortnight around `day` counts as `day`."""
    if not config.calendar.signs_of_life:
        return {}
    rows = await conn.fetch(
        f"""SELECT address_id, max(seen) AS seen FROM (
                SELECT p.address_id, {ordinal("$3::date")} AS seen
                FROM people p JOIN course_followers f ON f.person_id = p.id
                WHERE {selection.covers("p.address_id")} AND f.course_id IN (
                    SELECT course_id FROM sessions WHERE date BETWEEN $4 AND $5 AND status = 'scheduled')
                UNION ALL
                SELECT p.address_id, {day_number("r.registered_at", "$2")}
                FROM people p JOIN registrations r ON r.person_id = p.id
                WHERE {selection.covers("p.address_id")} AND r.registered_at IS NOT NULL
                UNION ALL
                SELECT address_id, {day_number("at", "$2")} FROM last_sign_ins
                WHERE {selection.covers("address_id")}
            ) AS signs GROUP BY address_id""",
        selection.argument,
        config.school.timezone,
        day,
        day - HALF_A_FORTNIGHT,
        day + HALF_A_FORTNIGHT,
    )
    return {row["address_id"]: row["seen"] for row in rows}
