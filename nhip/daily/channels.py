"""The channels of the outbox. Each sends the rows of one sort of contact, and waits for no other."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol

from nhip.base.db import Connection
from nhip.config import Config
from nhip.notices.roundups import assembly
from nhip.sending import outbox_sender
from nhip.sending.context import SendingContext
from nhip.sending.texts import sender as text_sender


class Channel(Protocol):
    async def has_due(self, conn: Connection, now: datetime) -> bool: ...

    async def send_due(self, context: SendingContext, should_stop: Callable[[], bool] = ...) -> None:
        """Claims and sends its due rows. Returns when none can go, or after half a minute."""


class _Mail:
    async def has_due(self, conn: Connection, now: datetime) -> bool:
        return await outbox_sender.has_due(conn, now)

    async def send_due(
        self, context: SendingContext, should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        await outbox_sender.send_due(context, should_stop, assembly.assemble)


MAIL: Channel = _Mail()


def of(config: Config) -> list[Channel]:
    return [MAIL, text_sender] if config.sms.provider else [MAIL]


def of_tick(config: Config) -> list[Channel]:
    """The day's mail waits for the tick's pass, which so sends texts only to make a rehearsed hour whole."""
    return of(config) if config.rehearsal else [MAIL]
