"""Obeys STOP and START, and reads from the provider those that no webhook brought.

A webhook is lost while the server is down or its key is wrong, and a restore forgets those that came.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import structlog

from nhip.base import phones
from nhip.base.db import Connection
from nhip.base.errors import BadValueError
from nhip.sending.context import SendingContext
from nhip.sending.texts import account, faults, numbers
from nhip.sending.texts.failures import Failure, TextRefused
from nhip.sending.texts.line import Line
from nhip.sending.texts.providers.provider import Reply

OVERLAP = timedelta(days=1)
"""A phone that was offline files a reply late."""
_RESTORED_AT = "(SELECT restored_at FROM downtime)"
_WAS_RESTORED = f"restored_at IS DISTINCT FROM {_RESTORED_AT}"

log = structlog.get_logger()


async def obey(conn: Connection, context: SendingContext, reply: Reply, wall_time: datetime) -> None:
    if not (number := _number_in(reply.number, context.config.school.phone_region)):
        log.warning("text_reply_without_number")
        return
    # A phone whose clock is ahead must not outrank later replies.
    sent_at = min(reply.sent_at or wall_time, wall_time)
    if await numbers.obey(conn, context.secrets, number, reply.keyword, sent_at, reply.id):
        log.info("text_reply", keyword=reply.keyword.name)


def _number_in(text: str, region: str | None) -> str | None:
    """A phone gives the sender as its network does: in full, in the national form, or with no plus."""
    for written in (text, f"+{text}"):
        with suppress(BadValueError):
            return phones.parse(written, region)
    return None


async def catch_up(context: SendingContext, every: timedelta) -> bool:
    """Reads the provider's inbox, at most this often, which also tries the login.

    Returns False if no text may go, because the replies that a restore forgot could not be read.
    """
    async with context.pool.acquire() as conn:
        await conn.execute(
            f"INSERT INTO text_inbox (restored_at) VALUES ({_RESTORED_AT}) ON CONFLICT DO NOTHING"
        )
        inbox = await conn.fetchrow(
            f"""SELECT read_at, {_WAS_RESTORED} AS was_restored, {_RESTORED_AT} AS restored_at FROM text_inbox
                WHERE tried_at <= now() - $1::interval OR {_WAS_RESTORED}""",
            every,
        )
        if inbox is None:
            return True
        login = await account.current(conn, context.config, context.secrets)
    began = datetime.now(UTC)
    async with Line(context.config, login) as line:
        found = await line.replies(inbox["read_at"] - OVERLAP)
    async with context.pool.acquire() as conn:
        now = await context.clock.now(conn)
        if not isinstance(found, TextRefused):
            for reply in sorted(found, key=lambda each: each.sent_at or began):
                await obey(conn, context, reply, datetime.now(UTC))
            await conn.execute(
                "UPDATE text_inbox SET tried_at = now(), read_at = $1, restored_at = $2",
                *(began, inbox["restored_at"]),
            )
            for mended in (Failure.LOGIN, Failure.UNREAD_REPLIES):
                await faults.end(conn, now, mended, late=True)
            return True
        await conn.execute("UPDATE text_inbox SET tried_at = now()")
        if found.failure is Failure.LOGIN:
            await faults.record(conn, found, now)
        elif inbox["was_restored"]:
            await faults.record(conn, TextRefused(Failure.UNREAD_REPLIES, found.detail), now)
    return not inbox["was_restored"]


async def take_as_read(conn: Connection) -> None:
    """An admin has read them on the phone, as the fault asks. It does nothing unless that is shown."""
    if (fault := await faults.current(conn)) and fault.failure is Failure.UNREAD_REPLIES:
        await conn.execute(f"UPDATE text_inbox SET restored_at = {_RESTORED_AT}")
