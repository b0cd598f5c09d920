"""Stores what keeps all texts from going, and makes them wait."""

from datetime import datetime, timedelta
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.sending import back_off, pace
from nhip.sending.texts.failures import Failure, TextRefused

WAIT = "texts_wait"
"""Its row of `pace`."""
LONGEST_WAIT = timedelta(seconds=30)


class Fault(NamedTuple):
    failure: Failure
    detail: str
    since: datetime


async def current(conn: Connection) -> Fault | None:
    row = await conn.fetchrow("SELECT failure, detail, since FROM text_faults ORDER BY last_at DESC LIMIT 1")
    return Fault(Failure(row[0]), row[1], row[2]) if row else None


async def record(conn: Connection, refused: TextRefused, now: datetime, *, is_late: bool = False) -> None:
    await conn.execute(
        """INSERT INTO text_faults AS f VALUES ($1, $2, $3, $3, $4)
           ON CONFLICT (failure) DO UPDATE SET detail = $2, last_at = $3, is_late = f.is_late OR $4""",
        *(refused.failure, refused.detail, now, is_late),
    )


async def end(conn: Connection, before: datetime, failure: Failure | None = None, *, late: bool) -> None:
    """Forgets the faults that were last seen before that time. Those of delivery reports only if `late`."""
    await conn.execute(
        """DELETE FROM text_faults
           WHERE last_at <= $1 AND failure = coalesce($2, failure) AND ($3 OR NOT is_late)""",
        *(before, failure, late),
    )


async def is_waiting(conn: Connection, now: datetime) -> bool:
    return (await pace.next_at(conn, WAIT) or now) > now


async def make_all_wait(
    conn: Connection, now: datetime, shortest: timedelta = timedelta(), longest: timedelta = LONGEST_WAIT
) -> None:
    """Each wait is longer than the last. The texts that were in flight together count as one fault."""
    if await is_waiting(conn, now):
        return
    count = await pace.faults(conn, WAIT, now) + 1
    await pace.wait_until(conn, WAIT, now + max(shortest, min(back_off.wait_after(count), longest)))
    await pace.set_faults(conn, WAIT, count)
