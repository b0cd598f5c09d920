"""Hands texts to the provider over HTTP, and tells a refusal from doubt."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Self

import httpx2

from nhip.config import Config
from nhip.config.sms import Sms, is_local
from nhip.sending.outcomes import InDoubt
from nhip.sending.texts import providers
from nhip.sending.texts.failures import Failure, TextOutcome, TextRefused
from nhip.sending.texts.providers.provider import OutgoingText, Reply

CONNECT_SECONDS = 5
LOOK_UP_SECONDS = 5
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Line:
    """Open it with `async with`. It checks no consent, and records nothing."""

    def __init__(self, config: Config, account: Sms) -> None:
        self._account = account
        self._provider = providers.of(config)
        self._webhook_url = providers.webhook_url(config)
        url = account.url or self._provider.url
        self._client = httpx2.AsyncClient(
            base_url=url,
            auth=(account.account, account.token),
            # Connecting gives up first, so that a host that is down puts no text in doubt.
            timeout=httpx2.Timeout(None, connect=min(CONNECT_SECONDS, account.timeout / 3)),
            trust_env=not is_local(url),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.aclose()

    async def send(self, text: OutgoingText) -> TextOutcome:
        try:
            async with asyncio.timeout(self._account.timeout):
                response = await self._provider.post(self._client, self._account, text, self._webhook_url)
        except _NEVER_SENT as error:
            return TextRefused(Failure.UNREACHABLE, type(error).__name__)
        except (httpx2.HTTPError, TimeoutError):
            return InDoubt()
        # A 5xx may come from a gateway in front of the provider, after the text has gone.
        if response.is_server_error:
            return InDoubt()
        if response.status_code == 429:
            return TextRefused(Failure.TOO_FAST)
        return self._provider.read_answer(response, text)

    async def register_webhook(self) -> bool:
        """Returns False if the provider needs it and did not take it."""
        try:
            if self._provider.register:
                async with asyncio.timeout(self._account.timeout):
                    await self._provider.register(self._client, self._webhook_url)
        except (httpx2.HTTPError, TimeoutError):
            return False
        return True

    async def replies(self, since: datetime) -> list[Reply] | TextRefused:
        try:
            async with asyncio.timeout(self._account.timeout):
                return await self._provider.list_replies(self._client, self._account, since)
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            return TextRefused(Failure.LOGIN if status == 401 else Failure.REFUSED, f"HTTP {status}")
        except (httpx2.HTTPError, TimeoutError, ValueError) as error:
            return TextRefused(Failure.NO_ANSWER, type(error).__name__)

    async def dated(self, reply: Reply) -> Reply:
        """Asks the provider when a reply was sent. It stays undated if there is no answer."""
        if self._provider.look_up_time:
            with suppress(httpx2.HTTPError, TimeoutError, ValueError):
                async with asyncio.timeout(LOOK_UP_SECONDS):
                    sent_at = await self._provider.look_up_time(self._client, self._account, reply.id)
                return replace(reply, sent_at=sent_at)
        return reply
