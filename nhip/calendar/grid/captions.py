"""Words each item for the place in which it is drawn. A page has hundreds, so its template is spared this."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from nhip.base import formats
from nhip.base.i18n import N_, Text
from nhip.calendar.grid.clashes import Clashes
from nhip.calendar.grid.items import GridItem
from nhip.calendar.grid.rows import By


class Caption(NamedTuple):
    item: GridItem
    path: str
    look: str
    """Its classes in the stylesheet."""
    state: str
    """Empty unless something about it is out of the ordinary."""
    starts: str
    ends: str
    """Empty in a short caption."""
    name: str
    about: str


class Captions:
    def __init__(self, by: By, clashes: Clashes, locale: str) -> None:
        self._by = by
        self._clashes = clashes
        self._locale = locale
        self._all_day, self._online, self._event = (
            Text(word).worded(locale) for word in (N_("All day"), N_("Online"), N_("Event"))
        )

    def of(self, items: Iterable[GridItem], row: str | None, full: bool) -> Iterator[Caption]:
        """`about` is a full caption's second line, less what its row says. A short one's is its tooltip."""
        by = self._by if row else None
        for item in items:
            starts = formats.clock(item.start_time, self._locale) if item.start_time else self._all_day
            ends = (
                formats.clock(item.end_time, self._locale)
                if full and item.start_time and item.end_time
                else ""
            )
            name = item.learner or item.title
            if not item.learner and item.course_title and item.course_title not in name:
                name = f"{item.course_title}: {name}"
            about = (
                None if full else f"{starts} {name}",
                self._event if item.type == "event" else item.learner and item.title,
                None if by is By.MENTOR else item.mentor,
                None if by is By.ROOM else self._online if item.online else item.venue,
            )
            if by is By.COURSE and name == item.course_title and not full:
                name = item.mentor or name
            sort = "event" if item.type == "event" else "lesson" if item.is_private else "group"
            state, path = self._state(item, row), f"/admin/{item.type}s/{quote(item.id)}"
            yield Caption(
                item, path, f"{sort} {state}", state, starts, ends, name, " · ".join(filter(None, about))
            )

    def _state(self, item: GridItem, row: str | None) -> str:
        if not item.is_on:
            return "draft" if item.status == "draft" else "off"
        if item.replaced_id and item.replaced_id == row and self._by is By.MENTOR:
            return "covered"
        if item in self._clashes:
            return "clash"
        return "substitute" if item.replaced_id else "unlinked" if item.lacks_link else ""
