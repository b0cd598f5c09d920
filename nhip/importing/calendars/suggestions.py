"""Suggests what a series is. It never suggests an event, which anyone may book, for what may be a class."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from nhip.base.db import Connection
from nhip.base.text import fold
from nhip.importing.calendars.store import Answer, Role
from nhip.importing.reading.calendar_export import DAY, Series, series_key

_FILLERS = frozenset(
    {"class", "lesson", "lessons", "weekly", "with", "and", "the", "lop", "voi", "clase", "de", "con"}
)
_HOLIDAY = re.compile(
    r"\b(holidays?|break|vacations?|half.term|closed|no (class(es)?|lessons?|school)|nghỉ|tết"
    r"|vacaciones|festivo|feriado|cerrado|(sin|no hay) clases?)\b",
    re.IGNORECASE,
)


def words_of(title: str) -> frozenset[str]:
    return frozenset(map(fold, re.findall(r"\w+", title))) - _FILLERS


@dataclass(frozen=True)
class Course:
    id: str
    title: str
    """As the office reads it, so a private lesson's names its learner."""
    is_active: bool
    learner: str | None

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.title)


class Courses:
    def __init__(self, courses: Iterable[Course]) -> None:
        self.by_id = {course.id: course for course in courses}
        self.active = [course for course in self.by_id.values() if course.is_active]
        self._by_title, self._by_word = defaultdict(list), defaultdict(list)
        for course in self.by_id.values():
            self._by_title[series_key(course.title)].append(course)
        for course in self.active:
            for word in words_of(course.learner) if course.learner else course.words:
                self._by_word[word].append(course)

    def titled(self, title: str) -> Course | None:
        """The one active course with just this title."""
        found = [course for course in self._by_title.get(series_key(title), ()) if course.is_active]
        return found[0] if len(found) == 1 else None

    def named(self, text: str) -> Course | None:
        """By its id or its title, also if it is hidden."""
        same = self._by_title.get(series_key(text), ())
        return self.by_id.get(text) or (same[0] if len(same) == 1 else self.titled(text))

    def near(self, title: str) -> list[Course]:
        """Those whose title, or whose one learner's name, shares a word with it."""
        found = (course for word in sorted(words_of(title)) for course in self._by_word.get(word, ()))
        return list(dict.fromkeys(found))

    def like(self, series: Series) -> list[Course]:
        """Those that the title names in other words. A one-off may say more, as "Guitar make-up" does."""
        words, near = words_of(series.title), self.near(series.title)
        same = [c for c in near if words == c.words or (c.learner and words <= c.words)]
        if same or series.repeats:
            return same
        within = [course for course in near if course.words <= words]
        return [course for course in within if not any(course.words < other.words for other in within)]


async def courses(conn: Connection) -> Courses:
    rows = await conn.fetch(
        """SELECT c.id, office_title(title, private_learner_id, mentor_id), c.status = 'active', p.name
           FROM courses c LEFT JOIN people p ON p.id = private_learner_id WHERE booker_id IS NULL
           ORDER BY 2, 1"""
    )
    return Courses(Course(*row) for row in rows)


def suggest(series: Series, known: Courses) -> Answer | None:
    """None where someone must choose."""
    dates = series.occurrences
    if all(one.all_day or one.end - one.start >= DAY for one in dates):
        if _HOLIDAY.search(series.title):
            return Answer(Role.HOLIDAY)
        return Answer(Role.NOTHING if series.repeats else Role.EVENT)
    if like := known.like(series):
        return Answer(Role.COURSE, like[0].id) if len(like) == 1 else None
    if series.repeats:
        return Answer(Role.NEW_COURSE)
    may_be_class = known.near(series.title) or re.search(r"(?i)\b(class|lesson|lớp|clase)\b", series.title)
    return None if may_be_class or any(one.place.meeting_url for one in dates) else Answer(Role.EVENT)
