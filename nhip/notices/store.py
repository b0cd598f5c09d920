"""Stores notices and posts, and says who may read them. Writes `notices`."""

from collections.abc import Collection
from datetime import datetime, timedelta

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import ForbiddenError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import NOT_YOUR_CLASS, Scope, in_scope
from nhip.config import Config
from nhip.mail import fields, pictures
from nhip.mail.letter import Recipient
from nhip.mail.writing import Writing
from nhip.members.groups.rules import Rule
from nhip.notices import audience
from nhip.notices.audience import Audience, Subject
from nhip.notices.questions import asking
from nhip.notices.questions import store as questions
from nhip.notices.questions.ask import Ask
from nhip.sending import outbox

USEFUL_FOR = timedelta(hours=24)
JOBS = "office_notice:"


class Notice(BaseModel):
    id: int
    to: Audience = Field(validation_alias="audience")
    about: str | None = Field(description="The title of its class, event or group.")
    group_rule: Rule | None = Field(exclude=True)
    """As it was at sending. Editing or deleting the group does not change whom the notice is for."""
    mentor_course_ids: list[str] | None = Field(exclude=True)
    """Set if a mentor wrote it: those of her classes that it is for."""
    writing: Writing
    ask: Ask | None = Field(description="Its question as it was asked. The last day may have moved since.")
    recipients: int = Field(description="Addresses, suppressed ones included.")
    sent_at: datetime
    sent_by: str
    urgent: bool = Field(description='It has "Got it" and a call list, and may have texts.')
    is_post: bool = Field(
        description="It goes in the evening's roundup, and `sent_at` is when it was written."
    )
    revision: int = Field(description="Rises each time that a post is mended.")
    withdrawn_at: datetime | None

    @property
    def shown_about(self) -> str | None:
        """What its readers are told that it is about. A group's name is the office's own business."""
        to = self.to
        return self.about if to.course_id or to.session_id or to.event_id or to.lessons else None

    @property
    def job(self) -> str:
        return f"{JOBS}{self.id}"

    def title(self, locale: str, school: str) -> str:
        """Its subject with no reader's value in it."""
        language = self.writing.language_for(locale)
        return fields.as_title(self.writing.texts[language].subject, school) if language else ""


async def add(
    conn: Connection,
    key: str,
    to: Audience,
    about: Subject,
    writing: Writing,
    recipients: int,
    now: datetime,
    actor: str,
    *,
    urgent: bool,
    is_post: bool,
) -> Notice:
    rule = about.rule.as_json() if to.group_id and about.rule else None
    data, whom = writing.model_dump(mode="json"), to.model_dump(exclude_defaults=True)
    notice_id = await conn.fetchval(
        """INSERT INTO notices (idempotency_key, audience, about, group_rule, writing, recipients,
                                sent_at, sent_by, urgent, mentor_course_ids, is_post)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id""",
        *(key, whom, about.title, rule, data, recipients, now, actor, urgent),
        about.course_ids if about.by_mentor else None,
        is_post,
    )
    if writing.for_class:
        await pictures.keep_for_class(conn, writing)
    return await get(conn, notice_id)


async def set_writing(conn: Connection, post_id: int, writing: Writing) -> Notice:
    query = "UPDATE notices SET writing = $2, revision = revision + 1 WHERE id = $1"
    await conn.execute(query, post_id, writing.model_dump(mode="json"))
    if writing.for_class:
        await pictures.keep_for_class(conn, writing)
    return await get(conn, post_id)


async def set_ask(conn: Connection, config: Config, notice: Notice, ask: Ask | None, now: datetime) -> Notice:
    """Its own wording is taken to be in the school's language, unless the notice is only in another."""
    school = config.school
    if ask:
        about, today = await subject(conn, notice), school.day_of(now)
        asked = await asking.check(conn, config, notice.to, about, ask, today, urgent=notice.urgent)
        if notice.is_post:
            await asking.check_may_wait(conn, config, asked.last_day, notice.sent_at, now)
        language = notice.writing.language_for(school.locale) or school.locale
        await questions.put(conn, notice.id, language, asked.last_day)
    else:
        await questions.delete(conn, notice.id)
    await conn.execute(
        "UPDATE notices SET ask = $2 WHERE id = $1", notice.id, ask and ask.model_dump(mode="json")
    )
    return notice.model_copy(update={"ask": ask})


async def set_withdrawn(conn: Connection, post_id: int, now: datetime) -> Notice:
    await conn.execute("UPDATE notices SET withdrawn_at = $2 WHERE id = $1", post_id, now)
    return await get(conn, post_id)


async def set_sent(conn: Connection, post_id: int, recipients: int, now: datetime) -> Notice:
    """Makes a post a notice."""
    query = "UPDATE notices SET is_post = false, recipients = $2, sent_at = $3 WHERE id = $1"
    await conn.execute(query, post_id, recipients, now)
    return await get(conn, post_id)


async def delete_posts_about(conn: Connection, learner_ids: Collection[str]) -> None:
    """Deletes the posts to these learners' families alone, which can speak of them in any words."""
    rows = await conn.fetch(
        """WITH own AS (SELECT id FROM courses WHERE private_learner_id = ANY ($1))
           DELETE FROM notices WHERE is_post AND (
               audience ->> 'learner_id' = ANY ($1) OR audience ->> 'course_id' IN (TABLE own)
               OR audience ->> 'session_id' IN (SELECT id FROM sessions WHERE course_id IN (TABLE own)))
           RETURNING id""",
        learner_ids,
    )
    for (post_id,) in rows:
        await outbox.cancel(conn, f"{JOBS}{post_id}")


async def purge_posts(conn: Connection, written_before: datetime) -> None:
    """One with a question stays for as long as its answers."""
    await conn.execute(
        """DELETE FROM notices n WHERE is_post AND sent_at < $1
             AND NOT EXISTS (SELECT FROM questions WHERE notice_id = n.id)""",
        written_before,
    )


async def sent_with(conn: Connection, key: str) -> Notice | None:
    row = await conn.fetchrow("SELECT * FROM notices WHERE idempotency_key = $1", key)
    return Notice(**row) if row else None


async def subject(conn: Connection, notice: Notice) -> Subject:
    if notice.group_rule:
        return Subject(notice.about, rule=notice.group_rule)
    return await audience.subject(conn, notice.to, notice.mentor_course_ids)


async def concerned(conn: Connection, notice: Notice) -> dict[int, Recipient]:
    """Those who are in its audience now, by address. Nobody is once its class or event is deleted."""
    try:
        about = await subject(conn, notice)
    except NotFoundError:
        return {}
    return {each.address_id: each for each in await audience.recipients(conn, about)}


async def get(conn: Connection, notice_id: int) -> Notice:
    row = await conn.fetchrow("SELECT * FROM notices WHERE id = $1", notice_id)
    if row is None:
        raise NotFoundError(N_("There is no notice %(id)s."), id=notice_id)
    return Notice(**row)


async def get_many(conn: Connection, ids: Collection[int]) -> list[Notice]:
    return [Notice(**row) for row in await conn.fetch("SELECT * FROM notices WHERE id = ANY ($1)", ids)]


def written_by(first: int) -> str:
    """SQL that is true of a mentor's own notices to her present classes. `hers` gives the values."""
    return f"""(sent_by = ${first} AND (mentor_course_ids <@ ${first + 1}::text[]
                                        OR audience ->> 'session_id' = ANY (${first + 2})))"""


def hers(scope: Scope) -> tuple[object, ...]:
    return scope.actor, scope.course_ids, scope.session_ids


async def read(conn: Connection, scope: Scope, notice_id: int) -> Notice:
    """A mentor reads only her own, and only while she teaches all whom it went to."""
    notice = await get(conn, notice_id)
    await audience.require_in_scope(conn, scope, notice.to)
    if scope.mentor and not await conn.fetchval(
        f"SELECT EXISTS (SELECT FROM notices WHERE id = $1 AND {written_by(2)})", notice_id, *hers(scope)
    ):
        raise ForbiddenError(NOT_YOUR_CLASS)
    return notice


async def page(conn: Connection, scope: Scope, before_id: int | None, limit: int) -> list[Notice]:
    """Newest first."""
    if scope.mentor:
        own = f"""SELECT * FROM notices WHERE ($1::bigint IS NULL OR id < $1) AND {written_by(3)}
                  ORDER BY id DESC LIMIT $2"""
        return [Notice(**row) for row in await conn.fetch(own, before_id, limit, *hers(scope))]
    course_id = """coalesce(audience ->> 'course_id',
                            (SELECT course_id FROM sessions WHERE id = audience ->> 'session_id'))"""
    query = f"""SELECT * FROM notices WHERE ($1::bigint IS NULL OR id < $1) AND {in_scope(course_id, 3)}
                ORDER BY id DESC LIMIT $2"""
    return [Notice(**row) for row in await conn.fetch(query, before_id, limit, scope.course_ids)]
