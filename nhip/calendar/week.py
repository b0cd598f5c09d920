"""Reads a week of the whole school's sessions and events, for the office."""

from datetime import date, tzinfo
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.calendar.items import WITHOUT_LINKS, Item, Via
from nhip.calendar.times import DAY, EVENT_ENDS, whole_days

DAYS = 7


class WeekItem(NamedTuple):
    item: Item
    people: int
    """A session's learners, or the seats taken at an event."""

    @property
    def is_private_lesson(self) -> bool:
        return self.item.type == "session" and self.people == 1


async def read(
    conn: Connection, scope: Scope, first: date, zone: tzinfo, length: int = DAYS
) -> dict[date, list[WeekItem]]:
    """Each day's entries in order of time. An event is on each of its days."""
    week = whole_days(first, length, zone)
    rows = await conn.fetch(
        f"""
        SELECT {WITHOUT_LINKS}, p.name AS mentor_name,
               (SELECT count(*) FROM enrollments e JOIN people learner ON learner.id = e.person_id
                WHERE e.course_id = i.course_id AND e.status = 'active' AND learner.status = 'active'
                  AND i.date <@ daterange(e.first_day, e.last_day, '[]'))
                AS people
        FROM calendar_items i LEFT JOIN people p ON p.id = i.mentor_id
        WHERE i.type = 'session' AND i.date BETWEEN $1 AND $2
        UNION ALL
        SELECT {WITHOUT_LINKS}, NULL, seats_taken(e.id)
        FROM events e JOIN calendar_items i ON i.type = 'event' AND i.id = e.id
        WHERE e.starts_at < $4 AND {EVENT_ENDS} > $3
        """,
        first,
        first + (length - 1) * DAY,
        week.starts_at,
        week.ends_at,
    )
    entries = [
        WeekItem(Item.of(row, zone, Via.OPEN), row["people"])
        for row in rows
        if scope.covers(row["course_id"])
    ]
    entries.sort(key=lambda entry: (entry.item.appointment.span.starts_at, entry.item.full_title))

    def is_on(day: date, item: Item) -> bool:
        span = item.appointment.span
        if item.type == "session":
            return span.starts_at.astimezone(zone).date() == day
        return span.overlaps(whole_days(day, 1, zone))

    days = (first + n * DAY for n in range(length))
    return {day: [entry for entry in entries if is_on(day, entry.item)] for day in days}
