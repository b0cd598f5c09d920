"""Mends, withdraws or hastens a post. Each comes wholly before or after a roundup's claim."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import revisions
from nhip.config import Config
from nhip.mail.writing import WrittenText
from nhip.members import settings
from nhip.notices import at_once, mailing, mentor_rules, post_readers, proofreading, store
from nhip.notices.questions import store as questions
from nhip.notices.questions.ask import Ask
from nhip.notices.roundups import hours
from nhip.notices.store import Notice
from nhip.runtime import Runtime
from nhip.sending import outbox, stop_all

WITHDRAWN = N_("This post is withdrawn.")
HAS_GONE = N_("This post has gone out, so it stays as it was. To correct it, write another.")
EXPIRED = N_("No roundup took this post within a week, so it is only on the families' pages.")

Stage = Literal["waiting", "gone", "expired", "withdrawn"]


class PostState(BaseModel):
    stage: Stage = Field(description="Gone once any roundup has taken it. Expired if none did in a week.")
    next_roundup_at: datetime | None = Field(
        description="When those who are still owed it are due theirs. Null while all mail is stopped."
    )


async def state(conn: Connection, config: Config, post: Notice, now: datetime) -> PostState:
    if post.withdrawn_at:
        return PostState(stage="withdrawn", next_roundup_at=None)
    return PostState(
        stage=await _stage(conn, config, post, now),
        next_roundup_at=await next_roundup_at(conn, config, post.sent_at, now),
    )


async def _stage(conn: Connection, config: Config, post: Notice, now: datetime) -> Stage:
    if await post_readers.has_gone(conn, post.id):
        return "gone"
    # If all its readers take posts at once, no roundup ever takes it.
    hour = (await settings.read_or_fail(conn, config)).roundup_hour
    if post.sent_at <= hours.latest(config.school, hour, now) and await post_readers.all_have_had(
        conn, post.id
    ):
        return "gone"
    if post.sent_at <= now - timedelta(days=config.privacy.keep_plans_days):
        return "gone"  # The outbox has let go of the mail that would tell.
    return "expired" if post.sent_at <= now - post_readers.OWED_FOR else "waiting"


async def next_roundup_at(
    conn: Connection, config: Config, written_at: datetime, now: datetime
) -> datetime | None:
    if await stop_all.is_active(conn):
        return None
    return hours.next_for(
        config.school, (await settings.read_or_fail(conn, config)).roundup_hour, written_at, now
    )


async def require_waiting(conn: Connection, config: Config, post: Notice, now: datetime) -> None:
    stage = (await state(conn, config, post, now)).stage if post.is_post else "gone"
    if stage != "waiting":
        raise ConflictError({"withdrawn": WITHDRAWN, "expired": EXPIRED, "gone": HAS_GONE}[stage])


async def _hold(conn: Connection, scope: Scope, post_id: int) -> Notice:
    """Reads the post, and lets no roundup take it and nobody answer it until the transaction ends."""
    scope.require_in_any_class(Permission.NOTICES_SEND)
    await revisions.wait_for_writers(conn)
    await questions.find(conn, post_id, lock=True)
    await outbox.outdate(conn)
    return await store.read(conn, scope, post_id)


async def mend(
    runtime: Runtime,
    scope: Scope,
    post_id: int,
    texts: Mapping[str, WrittenText],
    ask: Ask | None,
    revision: int | None = None,
) -> Notice:
    """Replaces its text and its question, but only over the `revision` that its editor showed."""
    async with runtime.pool.acquire() as conn:
        post = await store.read(conn, scope, post_id)
        writing = await proofreading.checked_writing(runtime, conn, scope, post.to, texts)
        writing = writing.model_copy(update={"author": post.writing.author})
        async with conn.transaction():
            post, now = await _hold(conn, scope, post_id), await runtime.clock.now(conn)
            if (post.writing.texts, post.ask) == (texts, ask) and not post.withdrawn_at:
                return post
            await require_waiting(conn, runtime.config, post, now)
            if revision not in (None, post.revision):
                raise ConflictError(
                    N_("Someone changed this while your page was open. Look at it again first.")
                )
            await questions.refuse_if_answered(conn, post_id)
            post = await store.set_writing(conn, post_id, writing)
            if post.ask != ask:
                post = await store.set_ask(conn, runtime.config, post, ask, now)
            concerned = await store.concerned(conn, post)
            # Whoever takes posts at once, and has not had this one yet, gets the new text.
            waiting = await outbox.cancel(conn, post.job)
            again = await outbox.make_room(conn, post.job, await at_once.among(conn, waiting))
            readers = [concerned[each] for each in again & concerned.keys()]
            await mailing.queue(conn, post, readers, now, until=now + store.USEFUL_FOR)
            await audit.record(conn, now, scope.actor, "post.mended", str(post_id))
            return post


async def withdraw(runtime: Runtime, scope: Scope, post_id: int) -> Notice:
    """Takes it off the families' pages, and out of all mail that has not gone."""
    async with runtime.pool.acquire() as conn, conn.transaction():
        post, now = await _hold(conn, scope, post_id), await runtime.clock.now(conn)
        if not post.is_post:
            raise ConflictError(N_("This was sent as a notice, so it cannot be withdrawn."))
        if post.withdrawn_at:
            return post
        await outbox.cancel(conn, post.job)
        await audit.record(conn, now, scope.actor, "post.withdrawn", str(post_id))
        return await store.set_withdrawn(conn, post_id, now)


async def send_now(runtime: Runtime, scope: Scope, post_id: int, *, despite_stop: bool) -> Notice:
    """Makes it a notice, which is in no roundup. Whoever had it at once does not get it again."""
    async with runtime.pool.acquire() as conn, conn.transaction():
        await stop_all.hold_off(conn)
        post, now = await _hold(conn, scope, post_id), await runtime.clock.now(conn)
        if not post.is_post:
            return post
        await require_waiting(conn, runtime.config, post, now)
        await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        concerned = await store.concerned(conn, post)
        notice = await store.set_sent(conn, post_id, len(concerned), now)
        await post_readers.forget(conn, post_id)
        readers = [concerned[each] for each in await outbox.make_room(conn, notice.job, concerned.keys())]
        await mailing.queue(conn, notice, readers, now, until=now + store.USEFUL_FOR)
        await mentor_rules.check_limit(conn, scope, runtime.config, store.JOBS, now)
        await audit.record(
            conn, now, scope.actor, "notice.sent", str(post_id), {"recipients": len(concerned)}
        )
        return notice
