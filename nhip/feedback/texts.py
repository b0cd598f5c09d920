"""Stores what the provider of texts reports: deliveries, failures, STOP and START."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

import structlog

from nhip.base import phones
from nhip.base.errors import BadValueError, NotFoundError
from nhip.base.i18n import N_
from nhip.config.sms import Sms
from nhip.runtime import Runtime
from nhip.sending.providers.webhook import NotAuthenticError
from nhip.sending.texts import account, attempts, numbers, providers
from nhip.sending.texts.keywords import Keyword
from nhip.sending.texts.line import Line
from nhip.sending.texts.providers.provider import Reply, Report, TextWebhookCall

log = structlog.get_logger()


async def receive(
    runtime: Runtime, name: str, query: str, headers: Mapping[str, str], body: bytes, wall_time: datetime
) -> tuple[str, str]:
    """Returns, once the event is stored, the body and the type of the answer that the provider expects."""
    config = runtime.config
    if name not in providers.PROVIDERS:
        raise NotFoundError(
            N_("There is no such provider. Use one of: %(names)s."), names=", ".join(providers.PROVIDERS)
        )
    if name != config.sms.provider:
        raise NotAuthenticError(N_("This webhook is off. Fill in [sms] in nhip.toml."))
    async with runtime.pool.acquire() as conn:
        login = await account.current(conn, config, runtime.secrets)
    provider, url = providers.of(config), providers.webhook_url(config) + (query and f"?{query}")
    event = provider.read_webhook(login, TextWebhookCall(headers, body, wall_time, url))
    if isinstance(event, Reply):
        await _obey(runtime, login, event, wall_time)
    elif isinstance(event, Report):
        async with runtime.pool.acquire() as conn, conn.transaction():
            if not await attempts.apply(conn, event, await runtime.clock.now(conn)):
                log.info("text_report_unmatched")
    return provider.acknowledgement


async def _obey(runtime: Runtime, login: Sms, reply: Reply, wall_time: datetime) -> None:
    if not (number := _number_in(reply.number, runtime.config.school.phone_region)):
        log.warning("text_reply_without_number")
        return
    # A STOP waits for nothing. A START may have been held up on its way, and be older than the last STOP.
    if reply.keyword is Keyword.START and reply.sent_at is None:
        async with Line(runtime.config, login) as line:
            reply = await line.dated(reply)
    # A phone whose clock is ahead must not outrank later replies.
    sent_at = min(reply.sent_at or wall_time, wall_time)
    async with runtime.pool.acquire() as conn:
        is_new = await numbers.obey(conn, runtime.secrets, number, reply.keyword, sent_at, reply.id)
    log.info("text_reply", keyword=reply.keyword.name, repeated=not is_new)


def _number_in(text: str, region: str | None) -> str | None:
    """A phone gives the sender as its network does: in full, in the national form, or with no plus."""
    for written in (text, f"+{text}"):
        with suppress(BadValueError):
            return phones.parse(written, region)
    return None
