"""The console's Timetable screen: a week as a grid."""

from dataclasses import replace
from datetime import time
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar.grid import hours, items, rows, weeks
from nhip.calendar.grid.captions import Captions
from nhip.calendar.grid.rows import By, Row
from nhip.calendar.grid.weeks import Mark, Week
from nhip.calendar.times import DAY
from nhip.members import barred
from nhip.school.timetable import closures, holidays
from nhip.school.timetable.edit_models import Date
from web.call import Call
from web.routing import Nav, page

MOST_A_DAY = 40
"""Of one row."""
MOST_IN_A_LIST = 100
BUSY_WEEK = 100


class WeekQuery(BaseModel):
    first: Date | None = Field(None, description="Any day of the week. A list shows this day.")
    by: By = By.MENTOR
    of: str = Field("", description="The key of the one row to show.")
    view: Literal["week", "day", "sheets"] = "week"
    only: Mark | Literal[""] = ""
    compact: bool | None = Field(None, description="Bars in place of names. By default, in a busy week.")
    page: int = Field(1, ge=1)

    def link(self, **changes: object) -> str:
        """To the first page of this view, but for the changes."""
        values = {**vars(self), "page": 1, **changes}
        return "?" + urlencode({name: value for name, value in values.items() if value != _DEFAULTS[name]})


_DEFAULTS = vars(WeekQuery())


@page("GET", "/admin/timetable", Permission.TIMETABLE_READ, nav=Nav(N_("Timetable"), "clock", 310))
async def timetable(call: Call, query: WeekQuery) -> Response:
    async with call.db() as conn:
        today = await call.today(conn)
        week = await weeks.read(conn, call.scope, call.config, query.first or today)
        resumes = None if week.sessions else await weeks.next_session_day(conn, call.scope, week.days[0])
        if resumes and not query.first:
            week = await weeks.read(conn, call.scope, call.config, resumes)
        every_row = rows.of(week.sessions, query.by)
        one = await rows.find(conn, call.scope, every_row, query.by, query.of) if query.of else None
        return call.render(
            "calendar/week.html",
            query=query.model_copy(update={"first": week.day}),
            today=today,
            resumes=resumes,
            holidays=await holidays.among(conn, week.days),
            closures=[each for each in await closures.since(conn, week.days[0]) if not each.reversed_at],
            barred=await barred.needing_address(conn),
            captions=Captions(query.by, week.clashes, call.locale),
            **_drawn(query, week, every_row, one),
        )


def _drawn(query: WeekQuery, week: Week, every_row: list[Row], one: Row | None) -> dict[str, Any]:
    """What the page draws of the week. It has both the grid and a day's list, and a phone shows the list."""
    sessions = one.items if one else week.sessions
    marked = week.marked(sessions)
    shown = marked[query.only] if query.only else sessions
    shown_rows = [one] if one else every_row
    if query.only:
        shown_rows = [replace(one, items=shown)] if one else rows.of(shown, query.by)
    listed = [item for item in week.events + shown if item.day == week.day]
    return {
        "days": week.days,
        "a_day": DAY,
        "events": items.by_day(week.events),
        "clashes": week.clashes,
        "count": len(sessions),
        "busy_days": {item.day for item in week.events + shown},
        "marked": marked,
        "choices": every_row,
        "one": one,
        "pages": rows.pages(shown_rows, MOST_A_DAY),
        "has_hours": one is not None or query.view == "sheets",
        "compact": len(shown) > BUSY_WEEK if query.compact is None else query.compact,
        "sheet": hours.sheet,
        "lay_across": hours.lay_across,
        "most_a_day": MOST_A_DAY,
        "listed": sorted(listed, key=lambda item: (item.start_time or time.min, item.title)),
        "most_listed": MOST_IN_A_LIST,
    }
