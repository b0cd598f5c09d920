"""Sums up the clashes of some sessions, for a form or an import to ask about."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, tzinfo

from nhip.base.db import Connection
from nhip.calendar.grid import clashes, items
from nhip.calendar.grid.items import GridItem


@dataclass
class Clash:
    shared: str
    course_id: str
    title: str
    other_course_id: str | None
    """None if the other is an event."""
    other_title: str
    days: set[date] = field(default_factory=set)
    session_ids: list[str] = field(default_factory=list)


async def find(conn: Connection, session_ids: Collection[str], zone: tzinfo) -> list[Clash]:
    """The clashes of these sessions, as they are now stored, with each other and with anything else.

    Of several things that two of them share, the first is named.
    """
    own = {*session_ids}

    def is_own(item: GridItem) -> bool:
        return item.type == "session" and item.id in own

    days = await conn.fetchval("SELECT ARRAY(SELECT DISTINCT date FROM sessions WHERE id = ANY ($1))", own)
    every = await items.sessions(conn, days) + await items.events(conn, days, zone)
    pairs: dict[tuple[GridItem, GridItem], tuple[str, GridItem, GridItem]] = {}
    for shared, earlier, later in await clashes.on_days(conn, days, every, zone):
        ours, theirs = (later, earlier) if is_own(later) else (earlier, later)
        if is_own(ours):
            pairs.setdefault((earlier, later), (shared, ours, theirs))
    titles = await _office_titles(conn, {item.id for pair in pairs for item in pair if item.course_id})
    found: dict[tuple[str, str, str, str], Clash] = {}
    for what, ours, theirs in sorted(pairs.values(), key=lambda pair: (pair[1].day, pair[2].id)):
        assert ours.course_id
        other_title = titles.get(theirs.id, theirs.title) if theirs.course_id else theirs.title
        clash = found.setdefault(
            (what, ours.course_id, theirs.type, theirs.course_id or theirs.id),
            Clash(what, ours.course_id, titles.get(ours.id, ours.title), theirs.course_id, other_title),
        )
        clash.days.add(ours.day)
        clash.session_ids.append(ours.id)
    return list(found.values())


async def _office_titles(conn: Connection, session_ids: Collection[str]) -> dict[str, str]:
    rows = await conn.fetch(
        "SELECT id, office_title FROM calendar_items WHERE type = 'session' AND id = ANY ($1)", session_ids
    )
    return {row["id"]: row["office_title"] for row in rows}
