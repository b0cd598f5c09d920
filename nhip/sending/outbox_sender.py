"""Sends the mail that is due in the outbox."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from uuid import UUID, uuid4

import structlog

from nhip.base import disk
from nhip.base.db import Connection
from nhip.base.log import scrub
from nhip.config import Config
from nhip.mail.errors import RenderError
from nhip.mail.letter import Message, Purpose
from nhip.sending import back_off, ledger, outbox, pace
from nhip.sending.assembly import Assembler, Assembly
from nhip.sending.bounces import refusals
from nhip.sending.claim_batcher import PATIENCE_SECONDS, Grant, Outgoing, Result
from nhip.sending.context import SendingContext
from nhip.sending.ledger import NewEntry
from nhip.sending.outbox import claims
from nhip.sending.outbox.claims import Queued
from nhip.sending.outcomes import Accepted, Code, InDoubt, RefusalScope, Refused
from nhip.sending.relay import Stream
from nhip.sending.send_loop import SendLoop

RUN_SECONDS = 30
BATCH_SECONDS = 5
"""A small job waits no longer than this behind a large one."""
BATCH_ROWS = 500
LONGEST_ACCOUNT_WAIT = timedelta(seconds=30)
SENDER_WAIT = timedelta(minutes=5)
TRIES_OF_AN_UNKNOWN_REFUSAL = 3

log = structlog.get_logger()


async def has_due(conn: Connection, now: datetime) -> bool:
    return await claims.has_due(conn, now)


async def send_due(
    context: SendingContext,
    should_stop: Callable[[], bool] = lambda: False,
    assembler: Assembler | None = None,
) -> None:
    """Returns when nothing is due, when the relay or a full disk makes all wait, or after half a minute.

    With no `assembler`, it passes over the letters that are put together as they are sent.
    """
    async with context.gateway.outbox_lock:
        async with context.pool.acquire() as conn:
            after_fault = await pace.faults(conn, outbox.PACE, await context.clock.now(conn)) > 0
        loop: SendLoop[Queued] = SendLoop(context, Stream.TRANSACTIONAL, should_stop, after_fault)
        deadline = time.monotonic() + RUN_SECONDS
        while not (loop.stopped_by or should_stop()) and time.monotonic() < deadline:
            async with context.pool.acquire() as conn:
                now = await context.clock.now(conn)
                if not await has_due(conn, now) or await disk.is_full(conn):
                    return
                # Another transaction may hold the due rows, and asking again at once would spin.
                if not (rows := await claims.lease(conn, now, BATCH_ROWS, assembled=bool(assembler))):
                    return
            await _send_batch(context, loop, rows, now, assembler)


async def _send_batch(
    context: SendingContext,
    loop: SendLoop[Queued],
    rows: Sequence[Queued],
    now: datetime,
    assembler: Assembler | None,
) -> None:
    catalog = await context.catalog()
    unrenderable: dict[int, str] = {}

    def compose(row: Queued) -> Message | None:
        try:
            return context.gateway.compose(catalog, row.letter, uuid4(), now)
        except RenderError as error:
            unrenderable[row.id] = str(error)
            return None

    blank = [row for row in rows if row.is_assembled]
    assembly = await assembler(context, blank) if assembler and blank else None
    ready = [*(row for row in rows if not row.is_assembled), *(assembly.rows if assembly else ())]
    queue = _OutboxQueue(context.config, assembly)
    await loop.send(queue, ready, compose, BATCH_SECONDS)
    async with context.pool.acquire() as conn:
        now = await context.clock.now(conn)
        if queue.sent_any:
            await claims.single_out(conn, but=[row.id for row in loop.unexplained])
            await pace.set_faults(conn, outbox.PACE, 0)
        if loop.stopped_by:
            await _make_all_wait(conn, now, loop.stopped_by, queue.sent_any)
        # They wait, since the template may be mended in time.
        for row_id, error in unrenderable.items():
            await claims.note_failure(conn, row_id, outbox.E_RENDER, error, now)
        await claims.end_lease(conn, [row.id for row in rows])


async def _make_all_wait(conn: Connection, now: datetime, failure: Refused | InDoubt, sent_any: bool) -> None:
    faults = await pace.faults(conn, outbox.PACE, now) + 1
    until = now + min(back_off.wait_after(faults), LONGEST_ACCOUNT_WAIT)
    await pace.wait_until(conn, outbox.PACE, until)
    await pace.set_faults(conn, outbox.PACE, faults)
    # A relay that takes mail, and only finds it too fast, is no trouble to report.
    if isinstance(failure, Refused) and not (sent_any and failure.code is Code.E_RATE_LIMIT_EXCEEDED):
        log.warning("outbox_waits", code=failure.code)
        # The reply may name one recipient, and is shown beside all the others.
        await claims.postpone(conn, until, failure.code, str(scrub(failure.text)))


class _OutboxQueue:
    def __init__(self, config: Config, assembly: Assembly | None) -> None:
        self._config = config
        self._assembly = assembly
        self._is_outdated = False
        self.sent_any = False

    async def claim(self, conn: Connection, now: datetime, mails: Sequence[Outgoing[Queued]]) -> Grant | None:
        if self._is_outdated:
            return None
        claimed = await self._claim_rows(conn, now, mails)
        for purpose, takes_day in ((Purpose.TRANSACTIONAL, True), (ledger.NOTICE, False)):
            entries = [
                NewEntry.of(mail.row.letter, mail.message)
                for mail in mails
                if mail.message.delivery_id in claimed and mail.row.takes_day == takes_day
            ]
            await ledger.begin(conn, entries, purpose, now, self._config.school.day_of(now))
        return Grant(len(mails), claimed)

    async def _claim_rows(
        self, conn: Connection, now: datetime, mails: Sequence[Outgoing[Queued]]
    ) -> set[UUID]:
        messages = {mail.row.id: mail.message for mail in mails}
        within = timedelta(seconds=self._config.smtp.timeout + PATIENCE_SECONDS)
        assembled = [mail for mail in mails if mail.row.is_assembled]
        if not (self._assembly and assembled):
            return await claims.claim(conn, now, messages, within)
        for mail in assembled[await self._assembly.room(conn, now) :]:
            del messages[mail.row.id]
        claimed = await claims.claim(conn, now, messages, within, self._assembly.token)
        taken = [mail.row for mail in assembled if mail.message.delivery_id in claimed]
        if taken:
            await self._assembly.claimed(conn, taken)
        # What kept all of these back most likely holds for the rest, which the next batch makes again.
        self._is_outdated = not taken and len(assembled) > 1
        return claimed

    async def record(self, conn: Connection, now: datetime, results: Sequence[Result[Queued]]) -> None:
        accepted = {}
        for mail, outcome in results:
            if isinstance(outcome, Accepted):
                accepted[mail.message.delivery_id] = outcome.provider_id
            elif isinstance(outcome, InDoubt):
                await ledger.doubt(conn, mail.message.delivery_id)
            elif outcome is None:
                await self._put_back(conn, now, mail)
            else:
                await self._refused(conn, now, mail, outcome)
        if accepted:
            await ledger.accept(conn, accepted)
            self.sent_any = True
            log.info("outbox_sent", count=len(accepted))

    async def _refused(
        self, conn: Connection, now: datetime, mail: Outgoing[Queued], refused: Refused
    ) -> None:
        row, delivery_id = mail.row, mail.message.delivery_id
        log.warning("mail_refused", delivery=str(delivery_id), code=refused.code)
        is_sure = refused.recognised or (row.singled_out and row.tries + 1 >= TRIES_OF_AN_UNKNOWN_REFUSAL)
        if refused.scope is RefusalScope.RECIPIENT and refused.permanent and is_sure:
            await refusals.record(conn, self._config, delivery_id, refused, now)
            await ledger.refuse(conn, delivery_id, refused.code)
        else:
            await self._put_back(conn, now, mail)
        if refused.scope is RefusalScope.RECIPIENT:
            await claims.note_failure(conn, row.id, refused.code, refused.text, now)
        elif not (refused.recognised and refused.status):
            # An unknown reply or silence may be this one mail's doing, so the others get their turn first.
            await claims.note_failure(conn, row.id, refused.code, refused.text, now, back_off.wait_after(2))
        if refused.scope is RefusalScope.SENDER:
            await claims.postpone(conn, now + SENDER_WAIT, refused.code, refused.text, row.letter.sender)

    async def _put_back(self, conn: Connection, now: datetime, mail: Outgoing[Queued]) -> None:
        if await claims.put_back(conn, mail.row.id, mail.message.delivery_id, now):
            await ledger.withdraw(conn, mail.message.delivery_id)
            if self._assembly and mail.row.is_assembled:
                await self._assembly.put_back(conn, mail.row)
