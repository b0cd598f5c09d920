"""Makes a roundup's contents into its letter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import Any
from urllib.parse import quote

from nhip.base.db import Connection
from nhip.calendar.viewers import IS_ACTIVE, IS_CHILD
from nhip.config import Config, placeholders
from nhip.mail import fields
from nhip.mail.letter import ROUNDUP, Letter, Part, Recipient
from nhip.mail.links import Links
from nhip.mail.senders import Senders
from nhip.mail.writing import NOTICE
from nhip.members import own_fields
from nhip.notices import store
from nhip.notices.roundups.contents import Contents, PostFor
from nhip.notices.store import Notice

PAGE = "/calendar/posts"
SENDER = "learning"
MAX_POSTS = 30
MAX_REMINDERS = 10


async def recipients(conn: Connection, contents: Mapping[int, Contents]) -> dict[int, Recipient]:
    """Whom each roundup greets: someone whom its posts concern, and a parent before a child."""
    concerned = {one.person_id for own in contents.values() for each in own.posts for one in each.readers}
    rows = await conn.fetch(
        f"""SELECT DISTINCT ON (a.id) a.id, a.public_id, a.email, p.name,
                   coalesce(p.locale, (SELECT min(locale) FROM bookings WHERE address_id = a.id)),
                   p.timezone, p.given_name
            FROM addresses a LEFT JOIN people p ON p.address_id = a.id AND {IS_ACTIVE}
            WHERE a.id = ANY ($1) AND a.email IS NOT NULL
            ORDER BY a.id, p.id IN (SELECT unnest($2::text[])) DESC, {IS_CHILD}, p.segment, p.id""",
        list(contents),
        concerned - {None},
    )
    return {row["id"]: Recipient(*row) for row in rows}


async def write(
    conn: Connection, config: Config, links: Links, contents: Mapping[int, Contents], today: date
) -> dict[int, Letter]:
    """By address. A roundup that has only classes is the class reminder as it stands."""
    posts = {each.post.id: each.post for own in contents.values() for each in own.posts}
    wanted = {post_id: fields.own_in(post.writing).keys() for post_id, post in posts.items()}
    values = await own_fields.of_addresses(conn, set().union(*wanted.values()), list(contents), today)
    writer, letters = _Writer(config, links), {}
    for address_id, recipient in (await recipients(conn, contents)).items():
        own = contents[address_id]
        if own.classes and not (own.posts or own.reminders):
            letters[address_id] = own.classes.letter
        else:
            letters[address_id] = writer.letter(recipient, own, values.get(address_id, {}))
    return letters


class _Writer:
    def __init__(self, config: Config, links: Links) -> None:
        self._config, self._links = config, links
        self._page = None if placeholders.in_mailed_links(config) else config.school.public_url + PAGE
        self._bylines: dict[tuple[int, str], dict[str, Any]] = {}

    def letter(self, recipient: Recipient, contents: Contents, values: Mapping[str, str]) -> Letter:
        locale = self._config.school.locale_for(recipient.locale)
        listed = [(each.learners, each) for each in contents.posts[:MAX_POSTS]]
        # One child's posts, then those for several, then those for no child.
        listed.sort(key=lambda pair: (not pair[0], len(pair[0]), pair[0]))
        sections = [
            {
                "learners": learners,
                "posts": [{**self._byline(each, locale), "part": n} for n, (_, each) in run],
            }
            for learners, run in groupby(enumerate(listed), lambda numbered: numbered[1][0])
        ]
        to_answer = [
            {
                "title": reminder.title(locale),
                "learners": reminder.learners,
                "by": reminder.by and reminder.by.isoformat(),
                "url": reminder.link(self._links, recipient),
            }
            for reminder in sorted(contents.reminders, key=lambda each: each.by or date.max)[:MAX_REMINDERS]
        ]
        post_ids = {each.post.id for each in contents.posts}
        asked_before = sum(reminder.notice_id not in post_ids for reminder in contents.reminders)
        data = {
            "count": len(post_ids) + asked_before + bool(contents.classes),
            "sections": sections,
            "more": len(post_ids) - len(listed),
            "to_answer": to_answer,
            "classes": contents.classes and contents.classes.letter.data,
            "classes_template": contents.classes and contents.classes.letter.template,
            "page_url": self._page,
            "at_once_url": self._links.posts_at_once(recipient.public_id),
        }
        parts = _parts([each.post for _, each in listed], data)
        return Letter(ROUNDUP, recipient, data, sender=SENDER, own_fields=values, parts=parts)

    def _byline(self, each: PostFor, locale: str) -> dict[str, Any]:
        post, school = each.post, self._config.school
        if (post.id, locale) not in self._bylines:
            self._bylines[post.id, locale] = {
                "id": post.id,
                "author": author_of(self._config, post),
                "about": post.shown_about,
                "reply_url": reply_url(self._config, post, post.title(locale, school.name)),
                "url": f"{school.public_url}{PAGE}/{post.id}",
            }
        return self._bylines[post.id, locale]


def author_of(config: Config, post: Notice) -> str:
    return (post.writing.author and post.writing.author.name) or config.school.name


def reply_url(config: Config, post: Notice, subject: str) -> str:
    mailbox = (post.writing.author and post.writing.author.reply_to) or Senders(config).reply_to
    return f"mailto:{quote(mailbox, safe='@')}?subject={quote(f'Re: {subject}', safe='')}"


def _parts(posts: Sequence[Notice], data: Mapping[str, Any]) -> list[Part]:
    classes = [Part(data["classes_template"], data["classes"])] if data["classes"] else []
    return [*(Part(NOTICE, {}, post.writing) for post in posts), *classes]


async def with_parts(conn: Connection, letter: Letter) -> Letter | None:
    """Completes a roundup that the outbox has kept, which only names its posts. None once one is deleted."""
    ids: Collection[int] = [post["id"] for section in letter.data["sections"] for post in section["posts"]]
    posts = {post.id: post for post in await store.get_many(conn, ids)}
    if len(posts) < len(ids):
        return None
    return replace(letter, parts=_parts([posts[post_id] for post_id in ids], letter.data))
