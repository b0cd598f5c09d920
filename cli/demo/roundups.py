"""What the week's roundups came to: for the school, and in one household's mailbox."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import httpx2

from cli.demo import summary
from cli.language import _
from cli.output import out
from nhip.base.i18n import Number
from nhip.mail.letter import ROUNDUP
from nhip.mail.mime import delivery_of
from nhip.notices import store
from nhip.runtime import Runtime
from nhip.sending.outbox.copies import COPY


@dataclass(frozen=True)
class Item:
    title: str
    children: list[str]
    author: str | None
    """None for a reminder of a question."""


@dataclass(frozen=True)
class Mail:
    date: date
    subject: str
    items: list[Item]
    """Empty unless it is a roundup."""


@dataclass(frozen=True)
class Week:
    posts: int
    roundups: int
    items: int
    household: str
    mails: list[Mail]


async def read(runtime: Runtime, mailpit_url: str, household: str) -> Week:
    """The mails are those that Mailpit has, and their items those that the outbox recorded."""
    async with httpx2.AsyncClient(base_url=mailpit_url, trust_env=False, timeout=60) as mailpit:
        found = await mailpit.get("/api/v1/search", params={"query": f"to:{household}"})
    received = found.raise_for_status().json()["messages"]
    subjects = {delivery_of(f"<{mail['MessageID']}>"): mail["Subject"] for mail in received}
    school = runtime.config.school
    async with runtime.pool.acquire() as conn:
        rows = await conn.fetch(
            f"""SELECT d.id, {COPY} -> 'data' FROM outbox o JOIN deliveries d ON d.id = o.delivery_id
               WHERE o.template = $1 AND d.status = 'sent'""",
            ROUNDUP,
        )
        days = await conn.fetch(
            "SELECT id, day FROM deliveries WHERE id = ANY ($1) ORDER BY sent_at", [*subjects]
        )
        post_ids = [post_id for (post_id,) in await conn.fetch("SELECT id FROM notices WHERE is_post")]
        titles = {
            each.id: each.title(school.locale, school.name) for each in await store.get_many(conn, post_ids)
        }
    held = {delivery: list(_items(data, titles)) for delivery, data in rows}
    mails = [Mail(day, subjects[delivery], held.get(delivery, [])) for delivery, day in days]
    return Week(len(titles), len(held), sum(map(len, held.values())), household, mails)


def _items(roundup: Mapping[str, Any], titles: Mapping[int, str]) -> Iterator[Item]:
    posts = [
        Item(titles[post["id"]], section["learners"], post["author"])
        for section in roundup["sections"]
        for post in section["posts"]
        if post["id"] in titles
    ]
    yield from posts
    # A question that comes with its post is no item of its own.
    for asked in roundup["to_answer"]:
        if not any(asked["title"].startswith(post.title) for post in posts):
            yield Item(asked["title"], asked["learners"], None)


def show(week: Week) -> None:
    summary.heading(_("The mails that %(address)s got this week, and what they held", address=week.household))
    table = summary.table(_("Day"), _("Subject"), _("What it held"))
    for mail in week.mails:
        lines = (
            f"{', '.join(item.children)}: {item.title} ({item.author or _('yet to answer')})"
            for item in mail.items
        )
        table.add_row(f"{mail.date:%a %d %b}", mail.subject, "\n".join(lines) or "·")
    out.print(table)
    total = _(
        "In the whole school, %(roundups)s roundups held %(items)s items, from %(posts)s posts.",
        roundups=Number(week.roundups),
        items=Number(week.items),
        posts=Number(week.posts),
    )
    out.print(f"  {total}")
