"""Tells the time: PostgreSQL's, plus an offset in rehearsal. A worker's own clock decides nothing."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from nhip.base import installation
from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_

# The clock runs on after a move, so naming the same time twice is not a step back.
SAME_MOMENT = timedelta(hours=1)
SQL_YESTERDAY = "(SELECT (now() + clock_offset)::date - 1 FROM installation)"
"""For SQL that is given no time. It is not after today in any zone."""


@dataclass(frozen=True)
class Clock:
    rehearsal: bool

    async def now(self, conn: Connection) -> datetime:
        now: datetime = await conn.fetchval(
            "SELECT clock_timestamp() + CASE WHEN $1 THEN clock_offset ELSE '0' END FROM installation",
            self.rehearsal,
        )
        return now

    async def move_to(self, conn: Connection, moment: datetime) -> None:
        """Only forward, once a tick has run: going back would make the records contradict each other."""
        if not self.rehearsal:
            raise ConflictError(
                N_("The clock moves only in a rehearsal. Set NHIP_REHEARSAL=true in a new home.")
            )
        async with conn.transaction():
            has_ticked = await conn.fetchval("SELECT last_tick_at IS NOT NULL FROM installation FOR UPDATE")
            now = await self.now(conn)
            if has_ticked and moment < now - SAME_MOMENT:
                already = f"{now.astimezone(moment.tzinfo):%Y-%m-%d %H:%M}"
                raise ConflictError(
                    N_("The clock only moves forward, and it is %(already)s. Name a later time."),
                    already=already,
                )
            if moment > now or not has_ticked:
                await installation.set_clock(conn, moment)
