"""Finds what each address's roundup holds, by its relations as they are now."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.calendar import class_reminders, slot_letters
from nhip.calendar.notification_log import CalendarMail
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.links import Links
from nhip.members.settings import Settings
from nhip.notices import post_readers, readers, store
from nhip.notices.questions import reminders as questions
from nhip.notices.readers import NoticeReader
from nhip.notices.roundups.reminders import Reminder, Source
from nhip.notices.store import Notice
from nhip.sending import downtime

SOURCES: tuple[Source, ...] = (questions.unanswered,)


class PostFor(NamedTuple):
    """A post as one address reads it."""

    post: Notice
    readers: list[NoticeReader]

    @property
    def learners(self) -> tuple[str, ...]:
        """The names to give, which a learner who reads of their own class does not need."""
        if len(self.readers) == 1 and self.readers[0].via == "self":
            return ()
        named = {(each.learner_name, each.learner_id) for each in self.readers if each.learner_name}
        return tuple(name for name, _ in sorted(named))


@dataclass
class Contents:
    posts: list[PostFor] = field(default_factory=list)
    """Oldest first."""
    reminders: list[Reminder] = field(default_factory=list)
    classes: CalendarMail | None = None


async def posts_for(
    conn: Connection, posts: Iterable[Notice], today: date, address_ids: Collection[int]
) -> dict[int, list[PostFor]]:
    """By address, those of the posts that concern it, oldest first."""
    by_id = {post.id: post for post in posts}
    found: defaultdict[int, defaultdict[int, list[NoticeReader]]] = defaultdict(lambda: defaultdict(list))
    for reader in await readers.of(conn, by_id.values(), today, address_ids) if by_id else ():
        found[reader.address_id][reader.notice_id].append(reader)
    return {
        address_id: [PostFor(by_id[post_id], own[post_id]) for post_id in sorted(own)]
        for address_id, own in found.items()
    }


async def gather(
    conn: Connection,
    config: Config,
    links: Links,
    settings: Settings,
    evening: date,
    now: datetime,
    address_ids: Collection[int] | None = None,
) -> dict[int, Contents]:
    """By address. One with nothing to say is left out."""
    found: defaultdict[int, Contents] = defaultdict(Contents)
    hour = config.school.at(evening, settings.roundup_hour)
    # Until an admin explains a gap, nobody knows which posts have gone.
    owed = (
        {} if await downtime.unexplained_gap(conn) else await post_readers.owed(conn, now, hour, address_ids)
    )
    posts = await store.get_many(conn, set().union(*owed.values()))
    for address_id, own in (await posts_for(conn, posts, evening, owed.keys())).items():
        found[address_id].posts = [each for each in own if each.post.id in owed[address_id]]
    if settings.booking_mail:
        # For whoever gets tomorrow's classes, that list replaces it: it has the booked slots too.
        for mail in await slot_letters.reminders(conn, config, evening + DAY, now, address_ids):
            found[mail.address_id].classes = mail
    if settings.class_reminders:
        for mail in await class_reminders.write(conn, config, links, evening + DAY, address_ids):
            found[mail.address_id].classes = mail
    for reminder in await reminders(conn, config, evening, hour, address_ids):
        found[reminder.address_id].reminders.append(reminder)
    return {
        address_id: own
        for address_id, own in found.items()
        if own.posts or own.classes or any(reminder.alone for reminder in own.reminders)
    }


async def reminders(
    conn: Connection,
    config: Config,
    evening: date,
    hour: datetime,
    address_ids: Collection[int] | None = None,
) -> list[Reminder]:
    """Without those about a post that has not had its evening."""
    found = [
        reminder for source in SOURCES for reminder in await source(conn, config.school, evening, address_ids)
    ]
    query = "SELECT id FROM notices WHERE is_post AND sent_at > $1"
    later = {post_id for (post_id,) in await conn.fetch(query, hour)} if found else set()
    return [reminder for reminder in found if reminder.notice_id not in later]
