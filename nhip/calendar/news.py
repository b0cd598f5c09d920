"""Decides which changes people are told of, and when."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import revisions
from nhip.calendar.items import Appointment
from nhip.calendar.notification_log import Told
from nhip.calendar.revisions import ItemChange, Wait
from nhip.calendar.times import Span
from nhip.config import Config
from nhip.members import settings
from nhip.members.settings import ImportedChanges

# Calendar apps refresh too slowly for a change that is nearer than this.
HORIZON = timedelta(hours=48)
# Edits this close together make one mail. Steady editing puts it off only for so long.
SETTLE, LONGEST_WAIT = timedelta(minutes=5), timedelta(minutes=20)
SETTLE_IN_HASTE, LONGEST_WAIT_IN_HASTE = timedelta(minutes=1), timedelta(minutes=2)
IMMINENT = timedelta(hours=1)


class Hearers(Enum):
    """Who is mailed about an edit, and so reads its message."""

    NOBODY = auto()
    MENTORS = auto()
    EVERYONE = auto()


@dataclass(frozen=True, slots=True)
class NotifyOptions:
    """What an editor chose for a change."""

    tell: bool = True
    message: str | None = None
    translations: Mapping[str, str] = field(default_factory=dict)
    """The message in other languages, by tag."""

    @property
    def texts(self) -> list[str]:
        return list(filter(None, (self.message, *self.translations.values())))


async def owe(
    conn: Connection,
    config: Config,
    changes: Sequence[ItemChange],
    notify: NotifyOptions | None,
    now: datetime,
) -> list[ItemChange]:
    """Notes which of the changes are to be told, and returns those.

    An editor chooses for their own. The setting `imported_changes` chooses for the rest.
    """
    moved = [
        change
        for change in changes
        if change.before
        and (change.before != change.after or change.mentor_before != change.mentor_after)
        and matters(change.before, change.after, now)
    ]
    if not moved:
        return []
    rows = await conn.fetch(
        """SELECT type, id, expected IS NOT NULL AS is_owed,
                  EXISTS (SELECT FROM calendar_mails m WHERE (m.type, m.id) = (r.type, r.id)) AS was_mailed
           FROM unnest($1::text[], $2::text[]) AS moved (type, id)
           JOIN calendar_revisions r USING (type, id)""",
        [change.type for change in moved],
        [change.id for change in moved],
    )
    past = {(row["type"], row["id"]): row for row in rows}
    which = (await settings.read_or_fail(conn, config)).imported_changes

    def is_told(change: ItemChange) -> bool:
        row = past[change.type, change.id]
        return bool(
            row["is_owed"] or (notify.tell if notify else _covers(which, change, row["was_mailed"], now))
        )

    owed = list(filter(is_told, moved))
    words = notify or NotifyOptions()
    await revisions.expect(conn, owed, words.message, words.translations)
    await revisions.put_off(conn, _waits(owed, now))
    return owed


async def hearers(conn: Connection, owed: Sequence[ItemChange]) -> Hearers:
    """A change that puts back what people still expect is news to nobody."""
    rows = await conn.fetch(
        """SELECT appointment, expected, mentor_id IS DISTINCT FROM expected_mentor_id AS has_new_mentor
           FROM unnest($1::text[], $2::text[]) AS owed (type, id) JOIN calendar_revisions USING (type, id)
           WHERE expected IS NOT NULL""",
        [change.type for change in owed],
        [change.id for change in owed],
    )
    read = Appointment.from_json
    if any(read(row["appointment"]).is_news_after(read(row["expected"])) for row in rows):
        return Hearers.EVERYONE
    return Hearers.MENTORS if any(row["has_new_mentor"] for row in rows) else Hearers.NOBODY


def _covers(which: ImportedChanges, change: ItemChange, was_mailed: bool, now: datetime) -> bool:
    before, after = change.before, change.after
    assert before
    horizon = Span(now, now + HORIZON)
    is_near = any(not each.cancelled and each.span.overlaps(horizon) for each in (before, after))
    if which is ImportedChanges.NEAR:
        # An event is near once its reminder has gone. A new mentor alone is no news.
        return before != after and (was_mailed or (is_near and change.type == "session"))
    return which is ImportedChanges.ALL or was_mailed or is_near or before.cancelled != after.cancelled


def _waits(owed: Sequence[ItemChange], now: datetime) -> list[Wait]:
    """One for each event and each course, so that what one edit does to a course is one mail."""
    together = defaultdict(list)
    for change in owed:
        together[change.type, change.course_id or change.id].append(change)
    waits = []
    for (item_type, _), changes in together.items():
        in_haste = any(_is_imminent(change, now) for change in changes)
        settle, longest = (SETTLE_IN_HASTE, LONGEST_WAIT_IN_HASTE) if in_haste else (SETTLE, LONGEST_WAIT)
        ids = [change.id for change in changes]
        waits.append(Wait(item_type, ids, changes[0].course_id, now + settle, now + longest))
    return waits


def _is_imminent(change: ItemChange, now: datetime) -> bool:
    starts = (each.span.starts_at for each in (change.before, change.after) if each and not each.span.all_day)
    return any(abs(start - now) < IMMINENT for start in starts)


def settled_at(change: ItemChange, now: datetime) -> datetime:
    """When the editing counts as over: sooner if people are about to set out."""
    return now + (SETTLE_IN_HASTE if _is_imminent(change, now) else SETTLE)


def matters(known: Appointment, appointment: Appointment, now: datetime) -> bool:
    return max(known.span.ends_at, appointment.span.ends_at) > now


def outdated(item: Record, appointment: Appointment, told: Told | None, now: datetime) -> Appointment | None:
    """What an address still believes of an item, if it is owed news of it."""
    if told and (told.lost or (item["expected"] and told.moves > item["expected_moves"])):
        known = told.appointment
    elif item["expected"]:
        known = Appointment.from_json(item["expected"])
    else:
        return None
    return known if appointment.is_news_after(known) and matters(known, appointment, now) else None
