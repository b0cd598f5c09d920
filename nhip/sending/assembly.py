"""What the outbox's sender asks of whoever puts letters together as they are sent."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Protocol
from uuid import UUID

from nhip.base.db import Connection
from nhip.sending.context import SendingContext
from nhip.sending.outbox.claims import Queued


class Assembly(Protocol):
    """One batch of such letters. Its methods run in the transaction of the claims."""

    @property
    def token(self) -> UUID: ...

    @property
    def rows(self) -> Sequence[Queued]:
        """Those that have something to say, with their letters."""

    async def room(self, conn: Connection, now: datetime) -> int:
        """How many of them may be claimed now."""

    async def claimed(self, conn: Connection, rows: Sequence[Queued]) -> None: ...

    async def put_back(self, conn: Connection, row: Queued) -> None: ...


Assembler = Callable[[SendingContext, Sequence[Queued]], Awaitable[Assembly]]
