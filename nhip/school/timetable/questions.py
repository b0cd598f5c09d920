"""Finds what looks like a slip in an edit, so that the console can ask before it saves."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from asyncpg import Record

from nhip.base import formats
from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_, Joined, Text
from nhip.calendar.times import DAY, Span, session_span
from nhip.school.timetable import clashes, closures, holidays
from nhip.school.timetable.clashes import Clash

LONGEST_LIKELY = timedelta(hours=9)
HALF_A_DAY = timedelta(hours=12)
WAKING_HOURS = range(6, 23)
MAX_NAMED = 5

Row = Mapping[str, Any] | Record

_SHARED = {
    "course": N_("The course already has a session at this time on %(days)s."),
    "mentor": N_("The mentor also teaches “%(title)s” at this time on %(days)s."),
    "venue": N_("“%(title)s” has the same room at this time on %(days)s."),
    "learners": N_("Some of the learners have “%(title)s” at this time on %(days)s."),
}
_SHARED_UNNAMED = {
    "course": _SHARED["course"],
    "mentor": N_("You have another session at this time on %(days)s."),
    "venue": N_("The room is taken at this time on %(days)s."),
    "learners": N_("Some of the learners have something else at this time on %(days)s."),
}


class QuestionsError(ConflictError):
    """Nothing was saved. The same edit is, once it comes with `digest` as its answer."""

    def __init__(self, questions: Sequence[Text]) -> None:
        super().__init__(N_("Nothing is saved yet. Is this what you mean?"))
        self.questions = questions
        self.digest = hashlib.sha256("\n".join(map(str, questions)).encode()).hexdigest()[:16]


class DayText(Text):
    """A date among a Text's values."""

    def __init__(self, value: date) -> None:
        super().__init__(value.isoformat())
        self._value = value

    def worded(self, locale: str) -> str:
        return formats.day(self._value, locale)


def days(values: Collection[date]) -> Text:
    ordered = sorted(values)
    return Joined("; ", [*map(DayText, ordered[:MAX_NAMED]), *(["…"] if ordered[MAX_NAMED:] else [])])


def about_time(before: Span | None, after: Span, now: datetime, zone: tzinfo) -> Iterator[Text]:
    """Asks about a time that was probably meant for the other half of the day, or for another date."""
    if after == before:
        return
    start, end = after.starts_at.astimezone(zone), after.ends_at.astimezone(zone)
    if after.ends_at <= now and not (before and before.ends_at <= now):
        yield Text(N_("%(day)s is in the past."), day=DayText(start.date()))
    if after.all_day:
        return
    times = {"start": formats.Clock(start.time()), "end": formats.Clock(end.time())}
    moved = abs(after.starts_at - before.starts_at) % DAY if before and not before.all_day else None
    if LONGEST_LIKELY < after.length < DAY and (not before or after.length != before.length):
        hours = f"{after.length / timedelta(hours=1):.3g}"
        yield Text(
            N_("From %(start)s to %(end)s is %(hours)s hours. Check morning and evening."),
            hours=hours,
            **times,
        )
    elif moved == HALF_A_DAY or (start.hour not in WAKING_HOURS and moved != timedelta()):
        yield Text(N_("It would run from %(start)s to %(end)s. Check morning and evening."), **times)


def about_session_time(before: Row | None, after: Row, now: datetime, zone: tzinfo) -> Iterator[Text]:
    def times(row: Row) -> tuple[date, time | None, time | None]:
        return row["date"], row["start_time"], row["end_time"]

    if before and times(before) == times(after):
        return
    if after["end_time"] and not after["start_time"]:
        yield Text(N_("It has an end and no start, so it would take all day."))
    old = session_span(*times(before), zone) if before else None
    yield from about_time(old, session_span(*times(after), zone), now, zone)


def about_link(before: Record | None, after: Record) -> Iterator[Text]:
    def lacks_link(row: Record) -> bool:
        return bool(row["mode"] == "online" and not row["meeting_url"])

    if lacks_link(after) and not (before and lacks_link(before)):
        yield Text(N_("It is online and has no link. People will read “Link to follow” until you add one."))


def about_summary(typed: str | None, after: Record) -> Iterator[Text]:
    if typed and after["joining_details"] and after["summary"] != typed:
        yield Text(
            N_(
                "The description holds a meeting link or passcode, so all of it moves to the joining details."
                " Only those who may see the link will read it."
            )
        )


async def about_clashes(
    conn: Connection, session_ids: Sequence[str], zone: tzinfo, *, with_titles: bool = True
) -> list[Text]:
    """Asks about sessions, as they are now stored, that fall on a holiday or overlap another.

    A mentor is asked without titles, since a private lesson's names its learner.
    """
    overlaps = await clashes.find(conn, session_ids, zone)
    unnamed = {each.shared: Text(_SHARED_UNNAMED[each.shared], days=days(each.days)) for each in overlaps}
    found = worded(overlaps) if with_titles else [*unnamed.values()]
    dates = await conn.fetchval(
        "SELECT ARRAY(SELECT date FROM sessions WHERE id = ANY ($1) AND status = 'scheduled')", session_ids
    )
    if closed := await holidays.among(conn, dates):
        found.append(Text(N_("The school is closed on %(days)s."), days=days(closed)))
    for name, away in (await closures.absent_mentors(conn, session_ids)).items():
        found.append(Text(N_("%(name)s is away on %(days)s."), name=name, days=days(away)))
    return found


def worded(found: Sequence[Clash]) -> list[Text]:
    return [Text(_SHARED[clash.shared], title=clash.other_title, days=days(clash.days)) for clash in found]
