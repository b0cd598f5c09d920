"""Settles what each series of an export is, from the answers given, those remembered, and its title."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Joined, Text
from nhip.base.text import fold
from nhip.importing.calendars import store, suggestions
from nhip.importing.calendars.store import Answer, Calendar, Role
from nhip.importing.calendars.suggestions import Courses
from nhip.importing.questions import Question, Topic
from nhip.importing.reading.calendar_export import Export, Series, series_key
from nhip.importing.reading.options import Options
from nhip.school.report import quoted
from nhip.school.timetable.questions import DayText

ALL, SUGGESTED = "all", "suggested"
_ROLES = {role.value: Answer(role) for role in Role if role is not Role.COURSE}


@dataclass(frozen=True)
class Match:
    series: Series
    answer: Answer | None
    suggestion: Answer | None
    is_needed: bool
    """False for one that is over or has no title, which is left out unless it is answered."""

    @property
    def is_open(self) -> bool:
        return self.answer is None and self.is_needed

    @property
    def question(self) -> Question:
        text = Text(
            N_("What is %(entry)s: a course, an event, a holiday or nothing?"),
            entry=describe(self.series.title, self.series.occurrences[0].day),
        )
        # An answer is split at its first "=".
        about = self.series.key if "=" in self.series.title else self.series.title
        return Question(Topic.SERIES, text, about, str(self.suggestion or "ANSWER"))


@dataclass(frozen=True)
class Matching:
    calendar: Calendar
    matches: list[Match]
    courses: Courses

    @property
    def asked(self) -> list[Match]:
        return [one for one in self.matches if one.is_open]


def describe(title: str, day: date | None) -> Text:
    """An entry as someone would look for it in their calendar."""
    name = quoted(title) if title else Text(N_("(no title)"))
    return Text(N_("%(title)s on %(day)s"), title=name, day=DayText(day)) if day else Joined("", [name])


async def match(
    conn: Connection,
    export: Export,
    file_name: str,
    read_as: str,
    options: Options,
    today: date,
    other_calendars: Collection[int] = (),
) -> Matching:
    """To read a calendar as "events" answers all that is open. As "sessions", a title names a course."""
    if options.calendar:
        calendar = await store.named(conn, options.calendar)
    else:
        calendar = await store.recognise(conn, export, file_name, read_as, other_calendars)
    courses = await suggestions.courses(conn)
    recalled = await store.answers(conn, calendar, export) if options.recall_matches else {}
    given = {key if key in export.series else series_key(key): text for key, text in options.matches.items()}
    course = next((text for name, text in options.constants.items() if fold(name) == "courseid"), None)
    matches = []
    for key, series in export.series.items():
        suggestion = suggestions.suggest(series, courses)
        if text := given.get(key) or (course and f"{Role.COURSE}:{course}"):
            answer = _read(text, suggestion, courses)
        else:
            answer = _known(series, recalled.get(key), read_as, courses)
        is_over = all(one.last_day < today for one in series.occurrences)
        is_needed = bool(series.title) and not (is_over and read_as != "sessions")
        if answer is None and is_needed and ALL in options.matches:
            answer = _read(options.matches[ALL], suggestion, courses)
        matches.append(Match(series, answer, suggestion, is_needed))
    matches.sort(key=lambda one: (not one.series.repeats, fold(one.series.title)))
    return Matching(calendar, matches, courses)


def _known(series: Series, recalled: Answer | None, read_as: str, courses: Courses) -> Answer | None:
    if read_as == "events":
        return recalled or (Answer(Role.EVENT) if series.title else None)
    if recalled and (recalled.course_id or read_as != "sessions"):
        return recalled
    course = courses.named(series.title) if read_as == "sessions" else courses.titled(series.title)
    return Answer(Role.COURSE, course.id) if course else recalled


def _read(text: str, suggestion: Answer | None, courses: Courses) -> Answer | None:
    if text == SUGGESTED:
        return suggestion
    if text in _ROLES:
        return _ROLES[text]
    name = text.removeprefix(f"{Role.COURSE}:")
    if course := courses.named(name):
        return Answer(Role.COURSE, course.id)
    raise InvalidError(N_("%(name)s is not the id or the title of one course."), name=quoted(name))


def unused(given: Mapping[str, str], exports: Collection[Export]) -> list[str]:
    """The answers that are about no series."""
    keys = {key for export in exports for key in export.series}
    return [name for name in given if name != ALL and keys.isdisjoint((name, series_key(name)))]


def usable(given: Mapping[str, str], courses: Courses) -> dict[str, str]:
    """The answers, less those that are blank or name no course."""
    return {
        key: text
        for key, text in given.items()
        if text in _ROLES or courses.named(text.removeprefix(f"{Role.COURSE}:"))
    }
