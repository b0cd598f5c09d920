"""Stores what the provider of texts reports: deliveries, failures, STOP and START."""

import re
from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

import structlog

from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.runtime import Runtime
from nhip.sending import ledger
from nhip.sending.providers.webhook import NotAuthenticError
from nhip.sending.texts import account, attempts, faults, providers, replies
from nhip.sending.texts.failures import Failure, TextRefused
from nhip.sending.texts.keywords import Keyword
from nhip.sending.texts.line import Line
from nhip.sending.texts.providers.provider import Reply, Report, TextWebhookCall

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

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
    try:
        event = provider.read_webhook(login, TextWebhookCall(headers, body, wall_time, url))
    except NotAuthenticError:
        await _note_refusal(runtime, query + body.decode(errors="replace"))
        raise
    # A STOP waits for nothing. A START may have been held up on its way, and be older than the last STOP.
    if isinstance(event, Reply) and event.keyword is Keyword.START and event.sent_at is None:
        async with Line(config, login) as line:
            event = await line.dated(event)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        if isinstance(event, Reply):
            await replies.obey(conn, runtime, event, wall_time)
        elif isinstance(event, Report) and not await attempts.apply(conn, event, now):
            log.info("text_report_unmatched")
        await faults.end(conn, now, Failure.SIGNATURE, late=True)
    return provider.acknowledgement


async def _note_refusal(runtime: Runtime, call: str) -> None:
    """Only the provider knows a text's id, so no stranger can raise this alarm."""
    if found := _ID.search(call):
        async with runtime.pool.acquire() as conn, conn.transaction():
            if await ledger.lock_text(conn, UUID(found[0]), found[0]):
                now = await runtime.clock.now(conn)
                await faults.record(conn, TextRefused(Failure.SIGNATURE), now, is_late=True)
