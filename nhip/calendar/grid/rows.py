"""Sorts a week's sessions into rows, one for each mentor, room or course, and cuts those into pages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Scope
from nhip.calendar.grid.items import GridItem, by_day

# What one page draws, so that a large school's takes no longer than a small one's.
MAX_ROWS = 50
MAX_ITEMS = 400

# The keys of the rows that are not one mentor, room or course.
_NONE, _ONLINE, _PRIVATE = "-", "-online", "-private:"


class By(StrEnum):
    MENTOR = "mentor"
    ROOM = "room"
    COURSE = "course"


@dataclass(slots=True)
class Row:
    key: str
    name: str | Text
    items: list[GridItem] = field(default_factory=list)
    """In order of time."""

    @property
    def days(self) -> dict[date, list[GridItem]]:
        return by_day(self.items)


def of(items: Iterable[GridItem], by: By) -> list[Row]:
    """In order of name. A substitute's session is also in the row of the mentor whom she replaces."""
    rows: dict[str, Row] = {}
    for item in items:
        for key, name in _places(item, by):
            same = _sameness(key, by)
            if same not in rows:
                rows[same] = Row(key, _special_name(key, by) or name or key)
            rows[same].items.append(item)
    return sorted(rows.values(), key=_order)


async def find(conn: Connection, scope: Scope, rows: Iterable[Row], by: By, key: str) -> Row:
    """The row with this key. One that has nothing this week is empty."""
    if row := next((row for row in rows if _sameness(row.key, by) == _sameness(key, by)), None):
        return row
    name = _special_name(key, by) or (key if by is By.ROOM else None)
    if not name and by is By.COURSE and scope.covers(key):
        name = await conn.fetchval(
            """SELECT CASE WHEN private_learner_id IS NULL THEN mailed_title(title) ELSE office_title(c) END
               FROM courses c WHERE id = $1""",
            key,
        )
    elif not name and by is By.MENTOR:
        name = await conn.fetchval(
            """SELECT coalesce(name, id) FROM people WHERE id = $1 AND EXISTS (
                   SELECT FROM calendar_items WHERE mentor_id = $1
                   AND ($2::text[] IS NULL OR course_id = ANY ($2)))""",
            key,
            scope.course_ids,
        )
    if not name:
        raise NotFoundError(N_("The timetable has no such mentor or course."))
    return Row(key, name)


def pages(rows: Iterable[Row], most_a_day: int) -> list[list[Row]]:
    """A row is never split. Of each of its days, `most_a_day` items are drawn."""
    cut: list[list[Row]] = [[]]
    drawn = 0
    for row in rows:
        size = len(row.items)
        if size > most_a_day:
            size = sum(min(count, most_a_day) for count in Counter(item.day for item in row.items).values())
        if cut[-1] and (drawn + size > MAX_ITEMS or len(cut[-1]) == MAX_ROWS):
            cut.append([])
            drawn = 0
        cut[-1].append(row)
        drawn += size
    return cut


def _places(item: GridItem, by: By) -> Iterator[tuple[str, str | None]]:
    if by is By.MENTOR:
        yield item.mentor_id or _NONE, item.mentor
        if item.replaced_id:
            yield item.replaced_id, item.replaced
    elif by is By.ROOM:
        yield item.room or (_ONLINE if item.online else _NONE), None
    elif item.is_private:
        yield f"{_PRIVATE}{item.course_title}", None
    else:
        yield item.course_id or _NONE, item.course_title


def _sameness(key: str, by: By) -> str:
    """Rooms and subjects are typed, so their case may vary. Ids are exact."""
    return key.casefold() if by is By.ROOM or key.startswith(_PRIVATE) else key


def _special_name(key: str, by: By) -> Text | None:
    if key == _NONE:
        return Text(N_("No mentor") if by is By.MENTOR else N_("No room"))
    if key == _ONLINE:
        return Text(N_("Online"))
    if key.startswith(_PRIVATE):
        return Text(N_("%(subject)s (private)"), subject=key.removeprefix(_PRIVATE))
    return None


def _order(row: Row) -> tuple[bool, str]:
    """Room 2 comes before Room 10, and Álvarez among the As."""
    letters = unicodedata.normalize("NFD", str(row.name).casefold().replace("đ", "d\x7f"))
    plain = re.sub(r"[\u0300-\u036f]", "", letters)
    return isinstance(row.name, Text), re.sub(r"\d+", lambda digits: digits[0].zfill(9), plain)
