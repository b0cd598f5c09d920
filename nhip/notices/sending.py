"""Sends a notice or writes a post, once for each key, and stops one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from nhip.alerts import store as alerts
from nhip.alerts import texting
from nhip.alerts.texting import TextPreview
from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.config import Config
from nhip.mail.letter import Recipient
from nhip.mail.writing import Writing, WrittenText
from nhip.notices import (
    at_once,
    audience,
    mailing,
    mentor_rules,
    notice_alerts,
    post_readers,
    proofreading,
    store,
)
from nhip.notices import readers as notice_readers
from nhip.notices.audience import Audience
from nhip.notices.questions import store as questions
from nhip.notices.questions.ask import Ask
from nhip.notices.store import Notice
from nhip.runtime import Runtime
from nhip.sending import outbox, stop_all


async def send(
    runtime: Runtime,
    to: Audience,
    texts: Mapping[str, WrittenText],
    key: str,
    scope: Scope,
    *,
    despite_stop: bool,
    urgent: bool = False,
    text_after_minutes: int | None = 0,
    ask: Ask | None = None,
    as_post: bool = False,
) -> Notice:
    """A key that was used gives that notice again, and sends nothing. Only an urgent one has texts.

    A post goes now only to those who take posts at once. During stop-all it waits for them too.
    """
    actor = scope.actor
    if urgent and as_post:
        raise InvalidError(N_("What is urgent cannot wait for the roundup. Send it now."))
    if urgent:
        scope.require(Permission.ALERTS_SEND)
        scope = _as_office(scope)
    async with runtime.pool.acquire() as conn, conn.transaction():
        await audience.require_in_scope(conn, scope, to)
        await conn.execute("SELECT pg_advisory_xact_lock(hashtextextended('notice ' || $1, 0))", key)
        if earlier := await store.sent_with(conn, key):
            if (earlier.to, earlier.writing.texts, earlier.urgent, earlier.ask) != (
                to,
                texts,
                urgent,
                ask,
            ) or (earlier.is_post and not as_post):
                raise ConflictError(N_("This key was used for another notice, number %(id)s."), id=earlier.id)
            return earlier
        now = await runtime.clock.now(conn)
        writing = await proofreading.checked_writing(runtime, conn, scope, to, texts)
        if not as_post:
            await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        about = await audience.subject_for(conn, scope, to)
        writing = mentor_rules.signed(scope, about, writing)
        recipients = await audience.recipients(conn, about)
        notice = await store.add(
            conn, key, to, about, writing, len(recipients), now, actor, urgent=urgent, is_post=as_post
        )
        if ask:
            notice = await store.set_ask(conn, runtime.config, notice, ask, now)
        if as_post:
            recipients = await _owe_post(conn, runtime.config, notice, recipients)
        if urgent:
            await _raise_alert(conn, runtime, notice, text_after_minutes)
        await mailing.queue(conn, notice, recipients, now, until=now + store.USEFUL_FOR)
        await mentor_rules.check_limit(conn, scope, runtime.config, store.JOBS, now)
        action = "post.written" if as_post else "notice.sent"
        details = to.model_dump(exclude_defaults=True) | {"recipients": notice.recipients}
        await audit.record(conn, now, actor, action, str(notice.id), details)
        return notice


def _as_office(scope: Scope) -> Scope:
    """An alert is the school's, and must also reach a child who has no guardian."""
    return replace(scope, teaching=None)


async def _owe_post(
    conn: Connection, config: Config, post: Notice, recipients: Sequence[Recipient]
) -> list[Recipient]:
    """Records whom it is for, and returns those of them who get it at once."""
    found = await notice_readers.of(conn, [post], config.school.day_of(post.sent_at))
    await post_readers.add(conn, (reader[:3] for reader in found))
    await stop_all.hold_off(conn)
    if await stop_all.is_active(conn):
        return []
    wanting = await at_once.among(conn, {reader.address_id for reader in found})
    return [recipient for recipient in recipients if recipient.address_id in wanting]


async def _raise_alert(conn: Connection, runtime: Runtime, notice: Notice, after_minutes: int | None) -> None:
    now, readers = notice.sent_at, await notice_alerts.readers_of(conn, runtime.config, notice)
    words = await notice_alerts.words(conn, runtime.config, notice.writing, readers, now)
    alert = await alerts.add(conn, notice.job, words, now, notice_id=notice.id)
    if after_minutes is not None:
        await texting.start(conn, runtime, alert, readers, now, after_minutes=after_minutes)


async def preview_texts(
    conn: Connection, runtime: Runtime, scope: Scope, to: Audience, writing: Writing
) -> TextPreview | None:
    """What it would text if it were urgent. None if the school has no texts, or the caller may send none."""
    if not (runtime.config.sms.provider and scope.allows(Permission.ALERTS_SEND)):
        return None
    await audience.require_in_scope(conn, scope, to)
    now, about = await runtime.clock.now(conn), await audience.subject(conn, to)
    readers = await notice_alerts.concerned(conn, runtime.config, to, about, now, now + store.USEFUL_FOR)
    words = await notice_alerts.words(conn, runtime.config, writing, readers, now)
    return await texting.preview(conn, runtime, words, readers, now)


async def stop(conn: Connection, notice: Notice, now: datetime) -> int:
    """Ends its mail and texts that have not gone, and closes its question. Returns how many mails end."""
    await questions.close(conn, notice.id, now)
    if alert := await alerts.of_job(conn, notice.job):
        await texting.stop(conn, alert)
    return len(await outbox.cancel(conn, notice.job))
