"""Sends the texts that are due in the outbox, at the pace and under the daily limit.

It never takes mail's lock on claims, and holds no connection to the database while the provider has a text.
"""

import asyncio
import time
from collections.abc import Callable
from datetime import datetime, timedelta

import structlog

from nhip.base import disk
from nhip.base.db import FAULTS, Connection
from nhip.base.locks import lock_texts
from nhip.sending import back_off, pace
from nhip.sending.claim_batcher import PATIENCE_SECONDS, RETRY_SECONDS
from nhip.sending.context import SendingContext
from nhip.sending.outbox import texts
from nhip.sending.outcomes import InDoubt
from nhip.sending.texts import account, attempts, faults, jobs, replies
from nhip.sending.texts.attempts import Attempt
from nhip.sending.texts.failures import Failure, TextOutcome, TextRefused
from nhip.sending.texts.line import Line

PACE = "texts"
RUN_SECONDS = 30
IN_FLIGHT = 10
"""The most texts that one worker's crash can leave in doubt."""
LONGEST_PAUSE = 1.0
LEFTOVERS_HOUR = 6
READ_REPLIES_EVERY = timedelta(minutes=5)
MAX_UNEXPLAINED = 3
"""So many silences or unknown refusals in a row are the account's fault."""

log = structlog.get_logger()


async def has_due(conn: Connection, now: datetime) -> bool:
    return await texts.has_due(conn, now) and not await faults.is_waiting(conn, now)


async def send_due(context: SendingContext, should_stop: Callable[[], bool] = lambda: False) -> None:
    """Returns when nothing is due, when a fault or a full disk makes all wait, or after half a minute."""
    async with context.pool.acquire() as conn:
        # On a full disk a STOP could not be stored.
        if not await has_due(conn, await context.clock.now(conn)) or await disk.is_full(conn):
            return
        login = await account.current(conn, context.config, context.secrets)
    if not await replies.catch_up(context, READ_REPLIES_EVERY):
        async with context.pool.acquire() as conn:
            await faults.make_all_wait(conn, await context.clock.now(conn))
        return
    async with Line(context.config, login) as line:
        await TextRun(context, line).send_all(should_stop)


class TextRun:
    def __init__(self, context: SendingContext, line: Line) -> None:
        self._context = context
        self._line = line
        self._in_flight: set[asyncio.Task[None]] = set()
        self._unexplained = 0

    async def send_all(self, should_stop: Callable[[], bool]) -> None:
        deadline = time.monotonic() + RUN_SECONDS
        try:
            while not should_stop() and time.monotonic() < deadline:
                async with self._context.pool.acquire() as conn, conn.transaction():
                    claimed, pause = await self._claim(conn)
                self._in_flight.update(asyncio.create_task(self.send(attempt)) for attempt in claimed)
                if pause is not None:
                    await asyncio.sleep(min(pause, LONGEST_PAUSE))
                elif self._in_flight:
                    await asyncio.wait(
                        self._in_flight, timeout=LONGEST_PAUSE, return_when=asyncio.FIRST_COMPLETED
                    )
                else:
                    return
                for task in [task for task in self._in_flight if task.done()]:
                    self._in_flight.remove(task)
                    task.result()
        finally:
            # Whatever ends the run, what the provider says of these must be recorded.
            for end in await asyncio.gather(*self._in_flight, return_exceptions=True):
                if end:
                    log.error("text_not_recorded", error=type(end).__name__)

    async def _claim(self, conn: Connection) -> tuple[list[Attempt], float | None]:
        """Also returns the seconds until the next may go, or None if the pace is not what it waits for."""
        await lock_texts(conn)
        config, now = self._context.config, await self._context.clock.now(conn)
        # The daily limit is renewed at midnight, which is no time for what is left of yesterday.
        today = config.school.day_of(now)
        if now < (morning := config.school.at(today, LEFTOVERS_HOUR)):
            await texts.put_off(conn, config.school.at(today, 0) - timedelta(hours=1), morning)
        if not await has_due(conn, now):
            return [], None
        # After a fault, one text at a time finds out whether it is over.
        is_wary = self._unexplained or await pace.faults(conn, faults.WAIT, now)
        free = (1 if is_wary else IN_FLIGHT) - len(self._in_flight)
        if free <= 0:
            return [], None
        if not (left := await jobs.left_today(conn, config, now)):
            await faults.make_all_wait(conn, now)
            await faults.record(conn, TextRefused(Failure.DAILY_LIMIT), now)
            return [], None
        slot = pace.first_open_slot(await pace.next_at(conn, PACE), now)
        room = pace.room(slot, now, config.sms.per_minute) if config.waits else free
        if not room:
            return [], (slot - now).total_seconds()
        if not (rows := await texts.lock_due(conn, now, min(free, left, room))):
            return [], None
        claimed = await attempts.claim(conn, self._context, rows, now)
        if not config.waits:
            return claimed, 0
        slot += timedelta(minutes=len(claimed) / config.sms.per_minute)
        await pace.wait_until(conn, PACE, slot)
        return claimed, max(0, (slot - now).total_seconds())

    async def send(self, attempt: Attempt) -> None:
        outcome = await self._line.send(attempt.text)
        suspect = _unexplained(outcome)
        self._unexplained = self._unexplained + 1 if suspect else 0
        is_repeated = self._unexplained >= MAX_UNEXPLAINED
        result = outcome.failure if isinstance(outcome, TextRefused) else type(outcome).__name__
        log.info("text_handed_over", delivery=str(attempt.text.delivery_id), outcome=result)
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                async with self._context.pool.acquire() as conn, conn.transaction():
                    now = await self._context.clock.now(conn)
                    await attempts.record(conn, attempt, outcome, now)
                    if suspect and (is_repeated or await pace.faults(conn, faults.WAIT, now)):
                        # Each probe of a silent provider may lose a text, so these waits grow the longest.
                        await faults.make_all_wait(conn, now, longest=back_off.WAITS[-1])
                        await faults.record(conn, suspect, now)
                return
            except FAULTS:
                if time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(RETRY_SECONDS)


def _unexplained(outcome: TextOutcome) -> TextRefused | None:
    """The fault that this outcome would be, if it is not the one text's doing."""
    if isinstance(outcome, InDoubt):
        return TextRefused(Failure.NO_ANSWER)
    return outcome if isinstance(outcome, TextRefused) and outcome.failure is Failure.REFUSED else None
