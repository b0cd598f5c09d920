"""The posts that an address may read on its page: those that concern it now, for as long as they are kept."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.config import Config
from nhip.mail import fields
from nhip.mail.letter import Letter
from nhip.mail.render import PageText
from nhip.mail.writing import NOTICE
from nhip.members import own_fields
from nhip.notices import store
from nhip.notices.roundups import contents, letters
from nhip.notices.roundups.contents import Contents, PostFor
from nhip.runtime import Runtime


class ShownPost(NamedTuple):
    id: int
    written_at: datetime
    learners: tuple[str, ...]
    author: str
    about: str | None
    reply_url: str
    text: PageText


async def listed(conn: Connection, config: Config, address_id: int, now: datetime) -> list[PostFor]:
    """Newest first. A family that joins a class can read its earlier posts."""
    rows = await conn.fetch(
        """WITH here AS (SELECT id FROM people WHERE address_id = $1)
           SELECT id FROM notices WHERE is_post AND withdrawn_at IS NULL AND sent_at >= $2 AND (
               id IN (SELECT notice_id FROM post_readers WHERE address_id = ANY (
                   $1 || ARRAY(SELECT address_id FROM former_addresses WHERE person_id IN (TABLE here))))
               OR audience ->> 'course_id' IN (
                   SELECT course_id FROM course_followers WHERE person_id IN (TABLE here)))""",
        address_id,
        now - timedelta(days=config.privacy.keep_posts_days),
    )
    posts = await store.get_many(conn, [row["id"] for row in rows])
    found = await contents.posts_for(conn, posts, config.school.day_of(now), [address_id])
    return found.get(address_id, [])[::-1]


async def get(conn: Connection, config: Config, address_id: int, post_id: int, now: datetime) -> PostFor:
    for each in await listed(conn, config, address_id, now):
        if each.post.id == post_id:
            return each
    raise NotFoundError(N_("There is no such post for this address. It may have been withdrawn."))


async def shown(
    runtime: Runtime,
    conn: Connection,
    address_id: int,
    posts: Collection[PostFor],
    locale: str,
    now: datetime,
) -> list[ShownPost]:
    """With their texts in the page's language, and the reader's values in their fields."""
    if not posts:
        return []
    config, catalog = runtime.config, await runtime.catalog(conn)
    reader = (await letters.recipients(conn, {address_id: Contents(list(posts))}))[address_id]
    wanted = {name for each in posts for name in fields.own_in(each.post.writing)}
    values = await own_fields.of_addresses(conn, wanted, [address_id], config.school.day_of(now))
    found = []
    for each in posts:
        post, own = each.post, values.get(address_id, {})
        letter = Letter(NOTICE, reader._replace(locale=locale), {}, own_fields=own)
        text = catalog.page_text(letter, post.writing)
        author, reply_url = letters.author_of(config, post), letters.reply_url(config, post, text.subject)
        found.append(
            ShownPost(post.id, post.sent_at, each.learners, author, post.shown_about, reply_url, text)
        )
    return found
