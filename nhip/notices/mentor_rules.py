"""What holds for a mentor's notices and not for the office's: her name, her limit and what she may use."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from nhip.base.db import Connection
from nhip.base.errors import InvalidError, TooManyError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.config import Config
from nhip.kinds.content import cards
from nhip.mail import fields
from nhip.mail.writing import Author, Writing, WrittenText
from nhip.members import settings
from nhip.notices.audience import Subject

MOST_A_DAY = 30
QUOTA_SHARE = 0.2
"""Of the relay's daily limit. Her first notice of a day goes even if it is larger."""


async def check_texts(
    conn: Connection, scope: Scope, config: Config, texts: Mapping[str, WrittenText]
) -> None:
    """Call it before proofreading, whose remarks would tell her of the school's fields and groups."""
    if not scope.mentor:
        return
    writing = await cards.writing(conn, config, texts)
    if fields.own_in(writing):
        raise InvalidError(N_("Only the office can put the school's own fields in a mail. Take them out."))
    if any(card.group_id for card in writing.events):
        raise InvalidError(N_("One of its events is only for a group. Take its card out."))


def signed(scope: Scope, about: Subject, writing: Writing) -> Writing:
    mentor = (scope.teaching or scope).mentor
    author = Author(name=mentor.name, email=scope.actor) if mentor and about.by_mentor else None
    return writing.model_copy(update={"author": author})


async def check_limit(conn: Connection, scope: Scope, config: Config, jobs: str, now: datetime) -> None:
    """Call it in the transaction that has queued her mail. `jobs` is what a notice's job starts with."""
    if not scope.mentor:
        return
    await conn.execute("SELECT pg_advisory_xact_lock(hashtextextended('notices of ' || $1, 0))", scope.actor)
    today = config.school.day_of(now)
    rows = await conn.fetch(
        """SELECT (SELECT count(*) FROM outbox WHERE job = $3 || n.id) FROM notices n
           WHERE sent_by = $1 AND sent_at >= $2 AND mentor_course_ids IS NOT NULL""",
        *(scope.actor, config.school.at(today, 0), jobs),
    )
    mails = [count for (count,) in rows if count]
    if len(rows) > MOST_A_DAY or await passes_share(conn, config, mails):
        raise TooManyError(
            N_("This would pass your limit for today, so nothing was sent. Ask the office to send it."),
            config.school.at(today + timedelta(days=1), 0) - now,
        )


async def passes_share(conn: Connection, config: Config, mails: Sequence[int]) -> bool:
    """Takes the number of mails in each of her sendings today."""
    quota = (await settings.read_or_fail(conn, config)).daily_quota
    return bool(quota and len(mails) > 1 and sum(mails) > quota * QUOTA_SHARE)
