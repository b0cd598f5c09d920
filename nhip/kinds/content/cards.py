"""Reads the events whose cards a written mail shows."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from nhip.base.db import Connection
from nhip.base.i18n import N_
from nhip.config import Config
from nhip.config.school import School
from nhip.kinds.content.events import OPEN_EVENTS, Event
from nhip.mail import commonmark
from nhip.mail.writing import EventCard, Writing, WrittenText

MAX_OFFERED = 50
FOR_ANOTHER_GROUP = N_("“%(event)s” is only for one group. Send this to that group, or take its card out.")


def _card(config: Config, event: Event) -> EventCard:
    return EventCard(
        id=event.id,
        title=event.title,
        starts_at=event.starts_at.astimezone(config.school.zone),
        all_day=event.all_day,
        place=event.place or "",
        online=event.online,
        url=config.event_url(event.slug, event_id=event.id),
        group_id=event.group_id,
        full=event.full,
    )


async def writing(conn: Connection, config: Config, texts: Mapping[str, WrittenText]) -> Writing:
    """The texts, with their events as they are now. One that is cancelled or a draft gets no card."""
    ids = [event_id for text in texts.values() for event_id in commonmark.event_ids(text)]
    rows = await conn.fetch(f"{OPEN_EVENTS} AND e.id = ANY($1) ORDER BY e.id", ids) if ids else []
    return Writing(texts=dict(texts), events=tuple(_card(config, Event(*row)) for row in rows))


async def full(conn: Connection, events: Sequence[EventCard]) -> list[str]:
    """The ids of those that have no seat left now."""
    query = "SELECT id FROM events WHERE id = ANY($1) AND capacity <= seats_taken(id) ORDER BY id"
    return [event_id for (event_id,) in await conn.fetch(query, [event.id for event in events])]


async def over(
    conn: Connection, school: School, events: Sequence[EventCard], at: datetime
) -> list[EventCard]:
    """Those that have ended by then, and so take no booking. One with no end lasts an hour, or its day."""
    if not events:
        return []
    rows = await conn.fetch(
        """SELECT id FROM events WHERE id = ANY($1)
           AND CASE WHEN all_day THEN greatest(starts_at, ends_at) < $3
                    WHEN ends_at > starts_at THEN ends_at <= $2
                    ELSE starts_at + interval '1 hour' <= $2 END""",
        *([event.id for event in events], at, school.at(school.day_of(at), 0)),
    )
    return [event for event in events if event.id in {row["id"] for row in rows}]


async def upcoming(conn: Connection, config: Config, now: datetime) -> list[EventCard]:
    """What an author can choose from, soonest first."""
    query = f"{OPEN_EVENTS} AND e.starts_at > $1 ORDER BY e.starts_at, e.id LIMIT {MAX_OFFERED}"
    return [_card(config, Event(*row)) for row in await conn.fetch(query, now)]
