"""What an operator can change. A field that is absent stays as it is; null or blank text clears it.

These only give each field its type. The entities hold the rules and limits, as they do for an import.
"""

import datetime as dt
import re
import unicodedata
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nhip.base.errors import BadValueError
from nhip.base.i18n import N_
from nhip.calendar.news import NotifyOptions
from nhip.config.section import Locale
from nhip.mail.writing import MAX_LANGUAGES

YEARS = range(2000, 2100)
LONGEST_MESSAGE = 2000


def _trimmed(value: object) -> object:
    return unicodedata.normalize("NFC", value).strip() or None if isinstance(value, str) else value


def _written(value: object) -> object:
    """Refuses a number, which pydantic would take for seconds since 1970."""
    if isinstance(value, int | float) or (isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+", value)):
        raise BadValueError(N_("This is a number. Write dates as 2026-03-06 and times as 19:30"))
    return value


def _plausible(day: dt.date) -> dt.date:
    if day.year not in YEARS:
        raise BadValueError(N_("The year must be from %(first)s to %(last)s"), first=YEARS[0], last=YEARS[-1])
    return day


def _wall_clock(time: dt.time) -> dt.time:
    if time.tzinfo:
        raise BadValueError(N_("This has an offset. Give the time on the school's clock, such as 19:30"))
    return time


Trimmed = BeforeValidator(_trimmed)
Mode = Literal["online", "offline"]
Title = Annotated[str, Trimmed]
Words = Annotated[str | None, Trimmed]
Message = Annotated[Annotated[str, Field(max_length=LONGEST_MESSAGE)] | None, Trimmed]
Date = Annotated[dt.date, BeforeValidator(_written), AfterValidator(_plausible)]
Time = Annotated[Annotated[dt.time, BeforeValidator(_written), AfterValidator(_wall_clock)] | None, Trimmed]
Moment = Annotated[dt.datetime, BeforeValidator(_written), AfterValidator(_plausible)]
Overwrite = Annotated[bool, Field(description="Later sessions take it even where they were changed by hand.")]


class Onward(StrEnum):
    """The later sessions that take a change too."""

    WEEKDAY = "weekday"
    RUN = "run"


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class Reason(Strict):
    message: Message = Field(None, description="The reason, which goes into the mail.")
    translations: dict[Locale, Message] = Field(
        {}, max_length=MAX_LANGUAGES, description="The reason in other languages, for those who read them."
    )

    @property
    def notify(self) -> NotifyOptions:
        written = {language: text for language, text in self.translations.items() if text}
        return NotifyOptions(message=self.message, translations=written)


class ToldEdit(Reason):
    """Defaults are never written: only the fields that were given are."""

    tell: bool = Field(True, description="Whether those concerned are mailed about the change.")

    @property
    def notify(self) -> NotifyOptions:
        return replace(super().notify, tell=self.tell)

    @property
    def columns(self) -> dict[str, object]:
        return self.model_dump(
            exclude_unset=True, exclude={"tell", "onward", "overwrite", "since", *Reason.model_fields}
        )


class ItemEdit(ToldEdit):
    venue: Words = None
    address: Words = None
    meeting_url: Words = None
    joining_details: Words = Field(None, description="Shown only to those who may see the link.")


class CourseEdit(ItemEdit):
    title: Title = ""
    summary: Words = None
    status: Literal["active", "hidden"] = Field("active", description="A hidden course is not advertised.")
    mode: Mode = "online"
    mentor_id: Words = None


class NewCourse(CourseEdit):
    title: Title


class SessionEdit(ItemEdit):
    """Clearing the title, mode, venue, address, link or mentor makes it follow the course again."""

    date: Date = dt.date.min
    start_time: Time = None
    end_time: Time = None
    title: Words = None
    status: Literal["scheduled", "cancelled"] = "scheduled"
    mode: Annotated[Mode | None, Trimmed] = None
    mentor_id: Words = None
    onward: Annotated[Onward | None, Trimmed] = Field(
        None, description="Also changes the later sessions on this weekday, or all later ones of its run."
    )
    overwrite: Overwrite = False


class EventEdit(ItemEdit):
    """A time without an offset is on the school's clock. A start with no time makes it last all day."""

    title: Title = ""
    summary: Words = None
    starts_at: Moment = dt.datetime.min.replace(tzinfo=dt.UTC)
    ends_at: Annotated[Moment | None, Trimmed] = None
    all_day: bool = Field(False, description="It fills the days from that of starts_at to that of ends_at.")
    status: Literal["scheduled", "cancelled", "draft"] = "scheduled"
    community: Words = None
    group_id: Annotated[int | None, Trimmed] = Field(None, description="Only this group sees it and books.")
    public: bool = Field(False, description="Whether anyone may see it and book.")
    mode: Mode = "online"
    capacity: Annotated[int | None, Trimmed] = None

    @model_validator(mode="before")
    @classmethod
    def _date_alone(cls, given: object) -> object:
        if isinstance(given, dict) and re.fullmatch(r"\d{4}-\d\d-\d\d", str(given.get("starts_at"))):
            return {"all_day": True} | given
        return given


class NewEvent(EventEdit):
    title: Title
    starts_at: Moment


class EventCopy(EventEdit):
    """What differs from the original."""

    starts_at: Moment


class NewHoliday(Strict):
    name: Annotated[str, Field(max_length=100), Trimmed]
    first_day: Date
    last_day: Annotated[Date | None, Trimmed] = Field(None, description="Left out, it is one day.")
