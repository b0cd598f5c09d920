"""Follows an alert, whether it is a closure's or an urgent notice's."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from nhip.alerts import store, texting
from nhip.alerts.readers import Reader
from nhip.alerts.store import Alert
from nhip.alerts.texting import TextPreview
from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import revisions
from nhip.config import Config
from nhip.notices import notice_alerts
from nhip.notices import store as notices
from nhip.runtime import Runtime
from nhip.school.timetable import closure_alerts
from nhip.sending import downtime, stop_all

WHILE_TEXTS_WAIT = timedelta(minutes=1)


@dataclass(frozen=True)
class Progress:
    now: datetime
    next_at: datetime | None
    """When to look again. None once it is over."""
    waiting: int = 0
    gone: int = 0


async def _to_text(conn: Connection, config: Config, alert: Alert, now: datetime) -> list[Reader]:
    if alert.notice_id:
        return await notice_alerts.readers_of(conn, config, await notices.get(conn, alert.notice_id))
    return await closure_alerts.to_text(conn, config, alert, now)


async def recheck(conn: Connection, config: Config, now: datetime) -> None:
    """Stops waiting texts to those who are no longer concerned. Call it last in a transaction that wrote."""
    for alert in await texting.with_waiting_texts(conn, now):
        waiting = await texting.waiting(conn, alert, now)
        await texting.cancel_unrelated(conn, alert, waiting, await _to_text(conn, config, alert, now), now)


async def follow(runtime: Runtime, alert_id: int) -> Progress:
    """Brings its texts in line with who is concerned and has agreed by now. Repeating it repeats nothing."""
    async with runtime.pool.acquire() as conn, conn.transaction():
        await stop_all.hold_off(conn)
        await revisions.wait_for_writers(conn)
        now, alert = await runtime.clock.now(conn), await store.get(conn, alert_id, lock=True)
        is_stopped = alert.after_stop != await stop_all.latest(conn) or not runtime.config.sms.provider
        if is_stopped or not alert.follow_until or alert.follow_until <= now:
            await store.end_following(conn, alert_id)
            return Progress(now, None, gone=len(await texting.may_have_had(conn, alert, now)))
        readers = await _to_text(conn, runtime.config, alert, now)
        await texting.cancel_unrelated(conn, alert, await texting.waiting(conn, alert, now), readers, now)
        # A database that may have been restored does not know which texts have gone.
        if not await downtime.unexplained_gap(conn):
            await texting.queue_missing(conn, runtime, alert, readers, now)
        waiting, gone = await texting.waiting(conn, alert, now), await texting.may_have_had(conn, alert, now)
        due_at = await texting.next_due(conn, alert, now)
    next_at = max(now + WHILE_TEXTS_WAIT, alert.text_at or now, due_at) if waiting else alert.follow_until
    return Progress(now, min(next_at, alert.follow_until), len(waiting - gone), len(gone))


async def preview_rest(conn: Connection, runtime: Runtime, alert_id: int, now: datetime) -> TextPreview:
    """What `text_rest` would send."""
    alert = await store.get(conn, alert_id)
    readers = await texting.unseen(conn, alert, await _to_text(conn, runtime.config, alert, now))
    ended = await texting.ended(conn, alert, now)
    rest = [each for each in readers if each.number and each.number not in ended]
    return await texting.preview(conn, runtime, alert.words, rest, now)


async def text_rest(
    conn: Connection, runtime: Runtime, scope: Scope, alert_id: int, now: datetime, *, despite_stop: bool
) -> int:
    """Texts at once all who have had no text and have not seen it. Returns how many."""
    scope.require(Permission.ALERTS_SEND)
    if not runtime.config.sms.provider:
        raise ConflictError(N_("The school has no provider of texts."))
    await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
    await revisions.wait_for_writers(conn)
    alert = await store.get(conn, alert_id, lock=True)
    readers = await _to_text(conn, runtime.config, alert, now)
    return await texting.start(conn, runtime, alert, readers, now, only_unseen=True) if readers else 0
