"""Serves feeds. Every request checks the token and the viewer's relations; only the bytes are cached."""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.calendar import agenda, event_groups, event_pages, feeds, ics, viewers
from nhip.calendar.event_pages import EventReader
from nhip.calendar.items import Item
from nhip.calendar.times import DAY, whole_days
from nhip.calendar.viewers import IS_ACCOUNT
from nhip.config import Config

DAYS_BACK = 30
DAYS_AHEAD = 60
# The agenda is read afresh this often in any case, which moves the window and notes that the feed is in use.
REREAD_AFTER = timedelta(minutes=5)
CACHE_BYTES = 32 * 2**20

# All that decides what a feed shows, far more cheaply than reading it: the edition stands for every
# session and event, and the relations are read as they are.
_STAMP = f"""
SELECT f.id, f.address_id, (SELECT edition FROM calendar_edition), ARRAY(
    SELECT (
        p.id, p.role, p.locale,
        ARRAY(SELECT follower FROM course_followers follower WHERE person_id = p.id),
        ARRAY(SELECT event_id FROM registrations WHERE person_id = p.id AND status = 'registered')
    ) FROM people p WHERE p.address_id = f.address_id AND {IS_ACCOUNT}
)::text AS relations, EXISTS (SELECT FROM events WHERE group_id IS NOT NULL) AS groups
FROM calendar_feeds f JOIN people p ON (p.id, p.address_id) = (f.person_id, f.address_id)
WHERE f.token_hash = $1 AND {IS_ACCOUNT}
"""


@dataclass(frozen=True, slots=True)
class FeedDocument:
    body: bytes
    etag: str


@dataclass(frozen=True, slots=True)
class _Entry:
    stamp: dict[str, Any]
    read_at: datetime
    items_hash: bytes
    document: FeedDocument


class FeedServer:
    def __init__(self, config: Config, cache_bytes: int = CACHE_BYTES) -> None:
        self._config = config
        self._room = cache_bytes
        self._entries: OrderedDict[UUID, _Entry] = OrderedDict()
        self._public: tuple[object, FeedDocument] | None = None

    async def serve(self, conn: Connection, token: str, now: datetime) -> FeedDocument:
        """A fault propagates. An empty feed in its place would wipe the subscriber's calendar."""
        stamp = await _stamp(conn, token)
        entry = self._entries.get(stamp["id"])
        if entry and entry.stamp == stamp and now - entry.read_at < REREAD_AFTER:
            return entry.document

        zone = self._config.school.zone
        window = whole_days(
            self._config.school.day_of(now) - DAYS_BACK * DAY, DAYS_BACK + 1 + DAYS_AHEAD, zone
        )
        with_links = self._config.calendar.meeting_links_in_feeds
        # One snapshot, so that the stamp describes exactly the items that are cached under it.
        async with conn.transaction(isolation="repeatable_read", readonly=True):
            stamp = await _stamp(conn, token)
            viewer = await viewers.read(conn, stamp["address_id"])
            items = await agenda.read(conn, stamp["address_id"], window, zone, with_links=with_links)
        await feeds.note_fetch(conn, stamp["id"], now)

        locale = viewer.locale or self._config.school.locale
        items_hash = hashlib.sha256(repr((items, locale)).encode()).digest()
        if entry and entry.items_hash == items_hash:
            entry = replace(entry, stamp=stamp, read_at=now)
        else:
            entry = _Entry(stamp, now, items_hash, self._build(items, locale))
        self._keep(stamp["id"], entry)
        return entry.document

    async def serve_public(self, conn: Connection, now: datetime) -> FeedDocument:
        school = self._config.school
        # Read first: if an edit falls between this and the events, the next request reads them again.
        stamp = await conn.fetchval("SELECT edition FROM calendar_edition"), school.day_of(now)
        if not self._public or self._public[0] != stamp:
            events = await event_pages.coming(
                conn, EventReader(), school.at(stamp[1] - DAYS_BACK * DAY), school.zone
            )
            self._public = stamp, self._build([event.item for event in events], school.locale)
        return self._public[1]

    def _build(self, items: list[Item], locale: str) -> FeedDocument:
        body = ics.feed(self._config, items, locale)
        return FeedDocument(body, f'"{hashlib.sha256(body).hexdigest()[:32]}"')

    def _keep(self, feed_id: UUID, entry: _Entry) -> None:
        if old := self._entries.pop(feed_id, None):
            self._room += len(old.document.body)
        self._entries[feed_id] = entry
        self._room -= len(entry.document.body)
        while self._room < 0:
            self._room += len(self._entries.popitem(last=False)[1].document.body)


async def _stamp(conn: Connection, token: str) -> dict[str, Any]:
    stamp = await conn.fetchrow(_STAMP, feeds.hash_of(token))
    if stamp is None:
        raise NotFoundError(N_("There is no such feed. Make a new one on the calendar page."))
    groups = await event_groups.of_address(conn, stamp["address_id"]) if stamp["groups"] else []
    return {**stamp, "groups": groups}
