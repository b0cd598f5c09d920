"""Reads events as one reader may see them: a member, the reader of a mail, or a stranger."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from asyncpg import Record

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.calendar import event_groups
from nhip.calendar.items import WITHOUT_LINKS, Item, Via
from nhip.calendar.times import EVENT_ENDS, Span
from nhip.calendar.viewers import IS_ACTIVE, IS_CHILD

# An invitation that comes twenty times over is one that people learn to skip.
MAX_OPEN_EVENTS = 5
MAX_LISTED = 500
NOT_OPEN = N_("No such event is open to you. It may have been cancelled.")


class EventReader(NamedTuple):
    address_id: int | None = None
    """None for a stranger."""
    by_link: bool = False
    """They came by a signed link, so contacts and guests count too, and not only accounts."""


class Standing(StrEnum):
    REGISTERED = "registered"
    WAITING = "waiting"


@dataclass(frozen=True, slots=True)
class EventPage:
    item: Item
    public: bool
    community_name: str | None
    booker_id: str | None
    """The person in whose name the reader would book."""
    has_account: bool
    standing: Standing | None
    seats: int
    """How many the reader has, or waits for."""
    guest_name: str | None
    holder_id: str | None
    """The person in whose name the reader has booked."""

    @property
    def is_open(self) -> bool:
        """Whether the reader may book it. Anyone may book a public event, as a guest."""
        return not self.item.appointment.cancelled and (self.public or self.booker_id is not None)

    @property
    def can_lower(self) -> bool:
        """Whoever has a booking may make it smaller, even if the event is not open to them."""
        return not self.item.appointment.cancelled and self.standing is not None


# The reader is the address $1, came by link if $2, and is in the groups $3.
_EVENTS = f"""
SELECT {WITHOUT_LINKS}, e.public, c.name AS community_name, r.sequence, r.modified_at,
       e.capacity - least(e.capacity, seats_taken(e.id)) AS seats_left,
       booker.id AS booker_id, coalesce(booker.segment = 'account', false) AS has_account,
       mine.standing, coalesce(mine.seats, 0) AS seats, mine.guest_name, mine.holder_id
FROM events e
JOIN calendar_items i ON i.type = 'event' AND i.id = e.id
LEFT JOIN calendar_revisions r ON r.type = 'event' AND r.id = e.id
LEFT JOIN communities c ON c.slug = e.community
LEFT JOIN LATERAL (
    SELECT p.id, p.segment FROM people p
    WHERE p.address_id = $1 AND ($2 OR p.segment = 'account') AND {IS_ACTIVE}
      AND (e.group_id IS NULL OR e.group_id = ANY ($3))
      AND (e.public OR e.community IS NULL OR c.status = 'active' AND EXISTS (
        SELECT FROM memberships m
        WHERE m.community = e.community AND m.status = 'active' AND m.person_id = ANY (p.id || ARRAY(
            SELECT g.learner_id FROM guardians g JOIN people learner ON learner.id = g.learner_id
            WHERE g.guardian_id = p.id AND g.status = 'active' AND learner.status = 'active' AND NOT EXISTS (
                SELECT FROM barred_addresses WHERE learner_id = g.learner_id AND address_id = $1)))))
    ORDER BY p.segment, {IS_CHILD}, p.id LIMIT 1
) booker ON true
LEFT JOIN LATERAL (
    SELECT status AS standing, sum(seats)::int AS seats, max(name) AS guest_name, min(id) AS holder_id FROM (
        SELECT r.status, r.seats, NULL AS name, p.id FROM people p JOIN registrations r ON r.person_id = p.id
        WHERE p.address_id = $1 AND r.event_id = e.id AND ($2 OR p.segment = 'account') AND {IS_ACTIVE}
        UNION ALL
        SELECT status, seats, name, NULL FROM event_guests WHERE $2 AND address_id = $1 AND event_id = e.id
    ) held WHERE status <> 'cancelled' GROUP BY status ORDER BY status LIMIT 1
) mine ON true
WHERE e.status <> 'draft'
"""
_VISIBLE = "(e.public OR booker.id IS NOT NULL OR mine.standing IS NOT NULL)"
# A signed link also shows an event that its reader cannot book, unless that is for a group.
_OPENS = f"($2 AND e.group_id IS NULL OR {_VISIBLE})"


async def _fetch(conn: Connection, reader: EventReader, rest: str, *values: object) -> list[Record]:
    groups = await event_groups.of_address(conn, reader.address_id)
    return await conn.fetch(f"{_EVENTS} AND {rest}", *reader, groups, *values)


async def by_id(conn: Connection, reader: EventReader, event_id: str, zone: tzinfo) -> EventPage:
    return _only(await _fetch(conn, reader, f"e.id = $4 AND {_OPENS}", event_id), zone)


async def by_slug(
    conn: Connection,
    reader: EventReader,
    slug: str,
    event_id: str | None,
    now: datetime,
    zone: tzinfo,
    *,
    for_office: bool = False,
) -> EventPage:
    """Of several events with one slug, the next to come, or else the last. The office can look at any."""
    rest = f"""e.slug = $4 AND e.id = coalesce($5, e.id) AND ($7 OR {_OPENS})
               ORDER BY {EVENT_ENDS} <= $6, e.status <> 'scheduled', abs(extract(epoch FROM e.starts_at - $6))
               LIMIT 1"""
    return _only(await _fetch(conn, reader, rest, slug, event_id, now, for_office), zone)


async def coming(conn: Connection, reader: EventReader, since: datetime, zone: tzinfo) -> list[EventPage]:
    """The events that the reader may see and that end after `since`, soonest first, cancelled ones too."""
    rest = f"{EVENT_ENDS} > $4 AND {_VISIBLE} ORDER BY e.starts_at, e.id LIMIT {MAX_LISTED}"
    return _ending_after(since, await _fetch(conn, reader, rest, since), zone)


async def open_events(
    conn: Connection, address_id: int, window: Span, now: datetime, zone: tzinfo
) -> list[EventPage]:
    """The next few events in the window that a member could join and has no seat at."""
    rest = f"""e.status = 'scheduled' AND {EVENT_ENDS} > $4 AND e.starts_at < $5
               AND booker.id IS NOT NULL AND mine.standing IS DISTINCT FROM 'registered'
               ORDER BY e.starts_at, e.id"""
    rows = await _fetch(conn, EventReader(address_id), rest, now, window.ends_at)
    return _ending_after(now, rows, zone)[:MAX_OPEN_EVENTS]


def _ending_after(moment: datetime, rows: list[Record], zone: tzinfo) -> list[EventPage]:
    return [page for row in rows if (page := _page(row, zone)).item.appointment.span.ends_at > moment]


def _only(rows: list[Record], zone: tzinfo) -> EventPage:
    if not rows:
        raise NotFoundError(NOT_OPEN)
    return _page(rows[0], zone)


def _page(row: Record, zone: tzinfo) -> EventPage:
    return EventPage(
        Item.of(row, zone, Via.OPEN),
        row["public"],
        row["community_name"],
        row["booker_id"],
        row["has_account"],
        row["standing"] and Standing(row["standing"]),
        row["seats"],
        row["guest_name"],
        row["holder_id"],
    )
