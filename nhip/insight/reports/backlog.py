"""Reads the later work that is late, failing or given up: the outbox and due tasks."""

from datetime import datetime, timedelta
from typing import NamedTuple

from nhip.base.db import Connection

SHOWN_FOR = timedelta(days=3)


class Trouble(NamedTuple):
    name: str
    """The mail's template, or the task's topic."""
    given_up: bool
    amount: int
    error: str | None
    notice_id: int | None = None
    closure_id: int | None = None


async def of_outbox(conn: Connection, now: datetime) -> list[Trouble]:
    rows = await conn.fetch(
        """SELECT template, status <> 'waiting' OR useful_until <= $1, count(*), max(error),
                  substring(job FROM '^office_notice:([0-9]+)$')::bigint, closures.id
           FROM outbox_mails LEFT JOIN closures USING (job)
           WHERE useful_until > $2 AND status IN ('waiting', 'expired', 'failed', 'unknown')
             AND CASE WHEN status = 'waiting' THEN error_code IS NOT NULL OR useful_until <= $1
                      ELSE status = 'expired' OR next_try_at > $2 END
           GROUP BY 1, 2, 5, 6 ORDER BY 1, 2, 5, 6""",
        now,
        now - SHOWN_FOR,
    )
    return [Trouble(*row) for row in rows]


async def of_due_work(conn: Connection) -> list[Trouble]:
    rows = await conn.fetch(
        """SELECT topic, given_up_at IS NOT NULL, count(*), max(error) FROM due_work WHERE error IS NOT NULL
           GROUP BY 1, 2 ORDER BY 1, 2"""
    )
    return [Trouble(*row) for row in rows]


async def longest_due(conn: Connection, now: datetime) -> timedelta:
    since = await conn.fetchval(
        """SELECT least((SELECT min(due_at) FROM due_work WHERE due_at < $1 AND given_up_at IS NULL),
                        (SELECT min(next_try_at) FROM outbox
                         WHERE state = 'waiting' AND address_id IS NOT NULL AND next_try_at < $1))""",
        now,
    )
    return now - since if since else timedelta()
