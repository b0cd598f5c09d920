"""Sends an admin's test text at once, past all that waits, and registers the webhook."""

from datetime import timedelta
from uuid import uuid4

from nhip.base.locks import lock_texts
from nhip.base.permissions import Permission, Scope
from nhip.sending import pace
from nhip.sending.context import SendingContext
from nhip.sending.outbox import MailStatus, texts
from nhip.sending.texts import account, attempts, consent, faults, jobs, replies
from nhip.sending.texts.failures import Failure, TextRefused
from nhip.sending.texts.jobs import TextRecord
from nhip.sending.texts.line import Line
from nhip.sending.texts.sender import TextRun

USEFUL_FOR = timedelta(minutes=10)


async def send(context: SendingContext, scope: Scope, number: str, body: str) -> TextRecord:
    """It is tried once. A STOP, the countries and the daily limit hold for it too."""
    scope.require(Permission.SETTINGS_EDIT)
    config, job = context.config, f"trial:{uuid4()}"
    async with context.pool.acquire() as conn, conn.transaction():
        now = await context.clock.now(conn)
        await jobs.queue(
            conn, context, job, {number: body}, now=now, useful_until=now + USEFUL_FOR, to_staff=True
        )
        await lock_texts(conn)
        await replies.take_as_read(conn)
        rows = await texts.of_job(conn, job)
        if not rows:
            obstacles = await consent.obstacles(conn, context, [number], to_staff=True)
            return TextRecord(number, MailStatus.SUPPRESSED, obstacles[number], body, now)
        claimed = []
        if await jobs.left_today(conn, config, now):
            claimed = await attempts.claim(conn, context, rows, now)
        else:
            await texts.explain(conn, rows[0].id, Failure.DAILY_LIMIT)
        # A text in flight still goes. This keeps it from being tried again.
        await jobs.cancel(conn, job)
        login = await account.current(conn, config, context.secrets)
    async with Line(config, login) as line:
        for attempt in claimed:
            await TextRun(context, line).send(attempt)
        is_registered = await line.register_webhook()
    async with context.pool.acquire() as conn:
        now = await context.clock.now(conn)
        (record,) = await jobs.read(conn, job, now)
        if record.is_told:
            await pace.wait_until(conn, faults.WAIT, now)
        if is_registered:
            await faults.end(conn, now, Failure.NO_WEBHOOK, late=True)
        elif record.is_told:
            await faults.record(conn, TextRefused(Failure.NO_WEBHOOK), now, is_late=True)
    return record
