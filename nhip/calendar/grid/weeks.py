"""Reads the week that the Timetable shows."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple

from nhip.base import formats
from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.calendar.grid import clashes, items
from nhip.calendar.grid.clashes import Clashes
from nhip.calendar.grid.items import GridItem
from nhip.calendar.times import DAY
from nhip.config import Config

Mark = Literal["cancelled", "substitute", "clash"]


class Week(NamedTuple):
    day: date
    """The one of its days that a list shows."""
    days: list[date]
    sessions: list[GridItem]
    events: list[GridItem]
    clashes: Clashes

    def marked(self, sessions: Sequence[GridItem]) -> dict[Mark, list[GridItem]]:
        """Those of the sessions that are out of the ordinary."""
        clashing = {item.id for item in self.clashes if item.type == "session"}
        return {
            "cancelled": [item for item in sessions if not item.is_on],
            "substitute": [item for item in sessions if item.replaced_id and item.is_on],
            "clash": [item for item in sessions if item.id in clashing],
        }


async def read(conn: Connection, scope: Scope, config: Config, day: date) -> Week:
    """The week of the day. It begins on the weekday that is usual in the school's locale."""
    first = day - (day.weekday() - formats.first_weekday(config.school.locale)) % 7 * DAY
    days = [first + n * DAY for n in range(7)]
    sessions, events = await items.sessions(conn, days), await items.events(conn, days, config.school.zone)
    # A class clashes also with one that the caller may not see.
    found = clashes.by_item(await clashes.on_days(conn, days, sessions + events, config.school.zone))
    if scope.course_ids is not None:
        sessions, events = [item for item in sessions if scope.covers(item.course_id)], []
        found = {item: found[item] for item in sessions if item in found}
    return Week(day, days, sessions, events, found)


async def next_session_day(conn: Connection, scope: Scope, since: date) -> date | None:
    day: date | None = await conn.fetchval(
        """SELECT min(date) FROM sessions
           WHERE date >= $1 AND status = 'scheduled' AND ($2::text[] IS NULL OR course_id = ANY ($2))""",
        since,
        scope.course_ids,
    )
    return day
