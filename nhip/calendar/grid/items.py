"""Reads a week's sessions and events as a grid needs them: few columns, since there may be thousands."""

from collections.abc import Collection, Iterable
from datetime import date, time, tzinfo
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.calendar.items import WITHOUT_LINKS, Appointment, ItemType
from nhip.calendar.times import EVENT_ENDS, USUAL_LENGTH, whole_days

MINUTES_A_DAY = 24 * 60
_USUAL_MINUTES = USUAL_LENGTH.seconds // 60


class GridItem(NamedTuple):
    type: ItemType
    id: str
    day: date
    start_time: time | None
    """None if it takes the whole day."""
    end_time: time | None
    status: str
    title: str
    online: bool
    venue: str | None
    address: str | None
    lacks_link: bool = False
    course_id: str | None = None
    course_title: str | None = None
    is_private: bool = False
    learner: str | None = None
    """The name of a private lesson's learner."""
    mentor_id: str | None = None
    mentor: str | None = None
    replaced_id: str | None = None
    """The mentor of its run or its course, if another teaches it."""
    replaced: str | None = None

    @property
    def is_on(self) -> bool:
        return self.status == "scheduled"

    @property
    def minutes(self) -> tuple[int, int]:
        """Its start and end, from its day's midnight. An end before the start is on the next day."""
        start, end = self.start_time, self.end_time
        if start is None:
            return 0, MINUTES_A_DAY
        first = start.hour * 60 + start.minute
        length = (end.hour * 60 + end.minute - first) % MINUTES_A_DAY if end else 0
        return first, first + (length or _USUAL_MINUTES)

    @property
    def room(self) -> str | None:
        if self.online or not self.venue:
            return None
        return f"{self.venue}, {self.address}" if self.address else self.venue


def by_day(items: Iterable[GridItem]) -> dict[date, list[GridItem]]:
    days: dict[date, list[GridItem]] = {}
    for item in items:
        days.setdefault(item.day, []).append(item)
    return days


def _less_links(function: str, column: str) -> str:
    """SQL. A link has a dot, and looking for one is much quicker than the function's pattern."""
    return f"CASE WHEN strpos({column}, '.') > 0 THEN {function}({column}) ELSE {column} END"


async def sessions(conn: Connection, days: Collection[date], only_late: bool = False) -> list[GridItem]:
    """The whole school's, in order of time. `only_late` keeps those that may run past midnight."""
    if not days:
        return []
    late = f"i.end_time <= i.start_time OR i.start_time > time '00:00' - interval '{_USUAL_MINUTES} minutes'"
    title, course_title = (_less_links("mailed_title", column) for column in ("i.title", "i.course_title"))
    venue, address = (_less_links("without_meeting_link", column) for column in ("i.venue", "i.address"))
    rows = await conn.fetch(
        f"""
        SELECT i.type, i.id, i.date, i.start_time, i.end_time, i.status, {title}, i.mode = 'online', {venue},
               {address}, i.mode = 'online' AND i.meeting_url IS NULL, i.course_id, {course_title},
               i.private_learner_id IS NOT NULL, learner.name, i.mentor_id, mentor.name, usual.id,
               CASE WHEN usual.id IS NOT NULL THEN (SELECT name FROM people WHERE id = usual.id) END
        FROM calendar_items i
        JOIN courses c ON c.id = i.course_id
        LEFT JOIN people learner ON learner.id = i.private_learner_id
        LEFT JOIN people mentor ON mentor.id = i.mentor_id
        LEFT JOIN weekly_run_sessions planned ON planned.session_id = i.id AND planned.mentor_id IS NOT NULL
        CROSS JOIN LATERAL (SELECT nullif(coalesce(planned.mentor_id, c.mentor_id), i.mentor_id) AS id) usual
        WHERE i.type = 'session' AND i.date = ANY ($1) AND ({late if only_late else "true"})
        ORDER BY i.date, i.start_time NULLS FIRST, i.id COLLATE "C"
        """,
        days,
    )
    return list(map(GridItem._make, rows))


async def events(conn: Connection, days: Collection[date], zone: tzinfo) -> list[GridItem]:
    """An event is on each of its days, with the part of it that falls on that day."""
    if not days:
        return []
    stretch = whole_days(min(days), (max(days) - min(days)).days + 1, zone)
    rows = await conn.fetch(
        f"""SELECT {WITHOUT_LINKS} FROM events e JOIN calendar_items i ON i.type = 'event' AND i.id = e.id
            WHERE e.starts_at < $2 AND {EVENT_ENDS} > $1 ORDER BY e.starts_at, e.id""",
        stretch.starts_at,
        stretch.ends_at,
    )
    found, appointments = [], [(row, Appointment.of(row, zone)) for row in rows]
    for day in sorted(days):
        whole = whole_days(day, 1, zone)
        for row, at in appointments:
            if not at.span.overlaps(whole):
                continue
            part = max(at.span.starts_at, whole.starts_at), min(at.span.ends_at, whole.ends_at)
            start, end = (
                None if part == (whole.starts_at, whole.ends_at) else moment.astimezone(zone).time()
                for moment in part
            )
            where = at.online, at.venue, at.address, at.online and not row["has_link"]
            found.append(GridItem("event", row["id"], day, start, end, row["status"], row["title"], *where))
    return found
