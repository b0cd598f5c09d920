"""What an operator can say of terms and weekly runs. The entity holds the rules."""

import datetime as dt
from typing import Annotated

from pydantic import Field

from nhip.school.entities.runs import MAX_WEEKS
from nhip.school.timetable.edit_models import (
    Date,
    ItemEdit,
    Mode,
    Overwrite,
    Strict,
    Time,
    ToldEdit,
    Trimmed,
    Words,
)
from nhip.school.timetable.run_plan import PATTERN

OptionalDate = Annotated[Date | None, Trimmed]
Weekday = Annotated[int, Field(ge=1, le=7, description="1 is Monday.")]
Name = Annotated[str, Field(max_length=100), Trimmed]


class WeeklyRun(Strict):
    """Dates that are left out are the term's. A mentor, mode or place that is left out is the course's."""

    term_id: Annotated[Annotated[int, Field(ge=1, lt=2**63)] | None, Trimmed] = None
    first_date: OptionalDate = None
    weeks: Annotated[Annotated[int, Field(ge=1, le=MAX_WEEKS)] | None, Trimmed] = None
    last_date: OptionalDate = Field(None, description="In place of weeks.")
    weekdays: set[Weekday] = Field(
        default_factory=set, description="1 is Monday. Left out, it is the weekday of the first date."
    )
    start_time: Time = None
    end_time: Time = None
    mentor_id: Words = None
    mode: Annotated[Mode | None, Trimmed] = None
    venue: Words = None
    address: Words = None
    meeting_url: Words = None
    joining_details: Words = None

    @property
    def columns(self) -> dict[str, object]:
        return self.model_dump(include={*PATTERN, "term_id"}, exclude_none=True)

    def dates(self, first: dt.date, last: dt.date) -> list[dt.date]:
        days = (first + dt.timedelta(days=n) for n in range((last - first).days + 1))
        return [day for day in days if day.isoweekday() in (self.weekdays or {first.isoweekday()})]


class RunEdit(ItemEdit):
    """Clearing the mode, venue, address, link or mentor makes it follow the course again."""

    weekday: Weekday = 1
    start_time: Time = None
    end_time: Time = None
    first_date: Date = dt.date.min
    last_date: Date = dt.date.min
    mode: Annotated[Mode | None, Trimmed] = None
    mentor_id: Words = None
    since: OptionalDate = Field(None, description="The first day that it changes. Left out, from now on.")
    overwrite: Overwrite = False


class NewTerm(Strict):
    name: Name
    first_day: Date
    last_day: Date


class TermEdit(ToldEdit):
    name: Name = ""
    first_day: Date = dt.date.min
    last_day: Date = dt.date.min
