"""Finds a household's next classes when the days on its calendar have none, as before a term."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from itertools import dropwhile

from nhip.base.db import Connection
from nhip.calendar import agenda
from nhip.calendar.items import Item
from nhip.calendar.times import DAY, Span, whole_days

LOOK_AHEAD = 366 * DAY


async def after(
    conn: Connection, address_id: int, window: Span, shown: Iterable[Item], now: datetime, zone: tzinfo
) -> list[Item]:
    """The first week of classes after the window. Empty while a class that is shown is still to come."""

    def is_to_come(item: Item) -> bool:
        at = item.appointment
        return item.type == "session" and not at.cancelled and at.span.ends_at > now

    if any(map(is_to_come, shown)):
        return []
    later = await agenda.read(conn, address_id, Span(window.ends_at, window.ends_at + LOOK_AHEAD), zone)
    if not (items := list(dropwhile(lambda item: not is_to_come(item), later))):
        return []
    week = whole_days(items[0].appointment.span.starts_at.astimezone(zone).date(), 7, zone)
    return [item for item in items if item.type == "session" and item.appointment.span.overlaps(week)]
