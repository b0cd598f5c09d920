"""Stores the times that all workers share, such as when the next mail may go."""

from datetime import date, datetime, timedelta

from nhip.base.db import Connection
from nhip.config import Config
from nhip.policy.hours import CLOSING_HOUR

CATCH_UP = timedelta(seconds=2.5)
"""This much of a pause is made up for, so that a slow database does not slow the pace."""
IDLE = timedelta(seconds=10)
"""After a longer pause the pace starts afresh."""
BURSTS_A_MINUTE = 600
FAULTS_COUNT_FOR = timedelta(minutes=20)
"""A fault that comes later than this after the last wait is a new one."""


def first_open_slot(next_at: datetime | None, now: datetime) -> datetime:
    return now if next_at is None or now - next_at > IDLE else max(next_at, now - CATCH_UP)


def room(slot: datetime, now: datetime, per_minute: int) -> int:
    """How many mails may go at this moment."""
    if slot > now:
        return 0
    return int((now - slot) / timedelta(minutes=1) * per_minute) + max(1, per_minute // BURSTS_A_MINUTE)


def room_until_closing(config: Config, day: date, start: datetime, per_minute: int) -> int:
    """How many mails the pace lets go between `start` and the end of that day's sending."""
    return int((config.school.at(day, CLOSING_HOUR) - start) / timedelta(minutes=1) * per_minute)


async def next_at(conn: Connection, name: str) -> datetime | None:
    moment: datetime | None = await conn.fetchval("SELECT next_at FROM pace WHERE name = $1", name)
    return moment


async def wait_until(conn: Connection, name: str, moment: datetime) -> None:
    await conn.execute(
        "INSERT INTO pace VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET next_at = $2", name, moment
    )


async def faults(conn: Connection, name: str, now: datetime) -> int:
    """How many times in a row the relay has made this queue wait."""
    found = await conn.fetchval(
        "SELECT faults FROM pace WHERE name = $1 AND next_at > $2", name, now - FAULTS_COUNT_FOR
    )
    return found or 0


async def set_faults(conn: Connection, name: str, count: int) -> None:
    await conn.execute("UPDATE pace SET faults = $2 WHERE name = $1 AND faults <> $2", name, count)


async def claim_interval(conn: Connection, name: str, now: datetime, every: timedelta) -> bool:
    """False if it was last claimed less than `every` ago."""
    return bool(
        await conn.fetchval(
            """INSERT INTO pace VALUES ($1, $3)
               ON CONFLICT (name) DO UPDATE SET next_at = $3 WHERE pace.next_at <= $2 RETURNING true""",
            name,
            now,
            now + every,
        )
    )
