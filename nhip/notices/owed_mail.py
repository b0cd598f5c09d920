"""Writes afresh the mail that was withdrawn by an erasure, or in flight and then handed back by the relay."""

from nhip.calendar import waiting_mail
from nhip.notices import mailing
from nhip.runtime import Runtime
from nhip.sending.due_work import DueTask


async def rewrite(runtime: Runtime, task: DueTask) -> None:
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        await waiting_mail.recheck(conn, now)
        await mailing.follow_audience(conn, now)
