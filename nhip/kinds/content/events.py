"""Events, as the kinds that mention them see them. A meeting link is never read out."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from nhip.config import Config
from nhip.kinds.base import Context, Data
from nhip.kinds.shard import midnight

NOTICE = timedelta(hours=3)
"""Less than this is too late to invite anyone."""
HORIZON_DAYS = 30

OPEN_EVENTS = """
    SELECT e.id, e.slug, mailed_title(e.title), e.starts_at, e.community, c.name, e.mode = 'online',
           CASE WHEN e.mode = 'offline'
                THEN without_meeting_link(concat_ws(', ', e.venue, e.address)) END,
           e.capacity IS NOT NULL AND e.capacity <= seats_taken(e.id), e.all_day, e.group_id
    FROM events e LEFT JOIN communities c ON c.slug = e.community
    WHERE e.status = 'scheduled' AND (e.community IS NULL OR c.status = 'active')
"""


class Event(NamedTuple):
    id: str
    slug: str
    title: str
    starts_at: datetime
    community: str | None
    community_name: str | None
    online: bool
    place: str | None
    full: bool
    all_day: bool
    group_id: int | None

    def shown(self, config: Config, segment: str) -> Data:
        return {
            "id": self.id,
            "title": self.title,
            "starts_at": (
                config.school.day_of(self.starts_at) if self.all_day else self.starts_at
            ).isoformat(),
            "community_name": self.community_name,
            "online": self.online,
            "place": self.place,
            "url": config.event_url(self.slug, segment, self.id),
        }


async def upcoming(ctx: Context, days: int, *, of_groups: bool = False) -> list[Event]:
    """Those that start by the end of the day `days` ahead, soonest first.

    A caller that asks for those `of_groups` too must offer each only to its group.
    """
    if "events" not in ctx.memo:
        rows = await ctx.conn.fetch(
            f"{OPEN_EVENTS} AND e.starts_at >= $1 AND e.starts_at < $2 ORDER BY e.starts_at, e.id",
            ctx.at + NOTICE,
            midnight(ctx, HORIZON_DAYS + 1),
        )
        ctx.memo["events"] = [Event(*row) for row in rows]
    end = midnight(ctx, days + 1)
    return [
        event for event in ctx.memo["events"] if event.starts_at < end and (of_groups or not event.group_id)
    ]


async def by_id(ctx: Context, ids: Collection[str], *, of_groups: bool = False) -> dict[str, Event]:
    """Those of them that are still on."""
    rows = await ctx.conn.fetch(f"{OPEN_EVENTS} AND e.id = ANY($1)", list(ids))
    return {row[0]: Event(*row) for row in rows if of_groups or not row["group_id"]}


async def summaries(ctx: Context, ids: Collection[str]) -> dict[str, str | None]:
    rows = await ctx.conn.fetch(
        "SELECT id, without_meeting_link(summary) FROM events WHERE id = ANY($1)", list(ids)
    )
    return {row[0]: row[1] for row in rows}


def as_mailed(ctx: Context, mailed: Iterable[Data], now_on: dict[str, Event], segment: str) -> bool:
    """Whether each event is still on, at the time, the place and the link that the mail gives."""
    for entry in mailed:
        if (event := now_on.get(entry["id"])) is None:
            return False
        shown = event.shown(ctx.config, segment)
        if any(shown[key] != entry[key] for key in ("starts_at", "online", "place")):
            return False
        # A row that 0.1.0 planned links to the school's own site, even if [links] names no page for events.
        if entry["url"] not in (shown["url"], ctx.config.links.url("event", segment, slug=event.slug)):
            return False
    return True


def urgency(ctx: Context, starts_at: datetime) -> float:
    return 1.2 if starts_at - ctx.at <= timedelta(days=3) else 1.0
