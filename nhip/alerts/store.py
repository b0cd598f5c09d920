"""Writes `alerts` and `alert_marks`."""

from collections.abc import Collection, Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from nhip.alerts.public_words import Words
from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_

Member = str | int
"""A person's id or an address's."""


class Alert(BaseModel):
    id: int
    closure_id: int | None
    is_reversal: bool
    notice_id: int | None
    job: str
    words: dict[str, Words]
    raised_at: datetime
    text_at: datetime | None
    only_unseen: bool
    follow_until: datetime | None
    after_stop: int | None


class MarkKind(StrEnum):
    SEEN = "seen"
    CALLED = "called"


class Mark(NamedTuple):
    kind: MarkKind
    member: Member
    at: datetime
    actor: str | None


async def add(
    conn: Connection,
    job: str,
    words: Mapping[str, Words],
    now: datetime,
    *,
    closure_id: int | None = None,
    is_reversal: bool = False,
    notice_id: int | None = None,
) -> Alert:
    """Call it before the job's mail is queued, which then gets its "Got it"."""
    alert_id = await conn.fetchval(
        """INSERT INTO alerts (job, words, raised_at, closure_id, is_reversal, notice_id)
           VALUES ($1, $2, $3, $4, $5, $6) RETURNING id""",
        job,
        {language: each.model_dump() for language, each in words.items()},
        *(now, closure_id, is_reversal, notice_id),
    )
    return await get(conn, alert_id)


async def _find(conn: Connection, condition: str, *arguments: object) -> Alert | None:
    row = await conn.fetchrow(f"SELECT * FROM alerts WHERE {condition}", *arguments)
    return Alert(**row) if row else None


async def get(conn: Connection, alert_id: int, *, lock: bool = False) -> Alert:
    """The lock puts a press of "Got it" or a stop wholly before or after the queueing of its texts."""
    if alert := await _find(conn, "id = $1 FOR NO KEY UPDATE" if lock else "id = $1", alert_id):
        return alert
    raise NotFoundError(N_("There is no such alert."))


async def of_job(conn: Connection, job: str) -> Alert | None:
    return await _find(conn, "job = $1", job)


async def of_closure(conn: Connection, closure_id: int | None, *, is_reversal: bool) -> Alert | None:
    return await _find(conn, "closure_id = $1 AND is_reversal = $2", closure_id, is_reversal)


async def followed(conn: Connection) -> list[int]:
    rows = await conn.fetch("SELECT id FROM alerts WHERE follow_until IS NOT NULL ORDER BY id")
    return [alert_id for (alert_id,) in rows]


async def plan_texts(
    conn: Connection, alert_id: int, at: datetime, until: datetime, after_stop: int | None, only_unseen: bool
) -> Alert:
    await conn.execute(
        "UPDATE alerts SET text_at = $2, follow_until = $3, after_stop = $4, only_unseen = $5 WHERE id = $1",
        *(alert_id, at, until, after_stop, only_unseen),
    )
    return await get(conn, alert_id)


async def end_following(conn: Connection, alert_id: int) -> None:
    query = "UPDATE alerts SET follow_until = NULL WHERE id = $1 AND follow_until IS NOT NULL"
    await conn.execute(query, alert_id)


async def marks(conn: Connection, alert_id: int) -> list[Mark]:
    """Oldest first."""
    rows = await conn.fetch("SELECT * FROM alert_marks WHERE alert_id = $1 ORDER BY at", alert_id)
    return [Mark(MarkKind(r["kind"]), r["person_id"] or r["address_id"], r["at"], r["actor"]) for r in rows]


def _split(members: Collection[Member]) -> tuple[list[str], list[int]]:
    return [m for m in members if isinstance(m, str)], [m for m in members if isinstance(m, int)]


_NAMED = "alert_id = $1 AND kind = $2 AND (person_id = ANY ($3) OR address_id = ANY ($4))"


async def has_mark(conn: Connection, alert_id: int, kind: MarkKind, members: Collection[Member]) -> bool:
    query = f"SELECT EXISTS (SELECT FROM alert_marks WHERE {_NAMED})"
    return bool(await conn.fetchval(query, alert_id, kind, *_split(members)))


async def mark(
    conn: Connection,
    alert_id: int,
    kind: MarkKind,
    members: Collection[Member],
    now: datetime,
    actor: str | None = None,
) -> None:
    """The first mark of a kind stands."""
    await conn.execute(
        """INSERT INTO alert_marks (alert_id, kind, at, actor, person_id, address_id)
           SELECT $1::bigint, $2::text, $3::timestamptz, $4::text, * FROM (
               SELECT unnest($5::text[]), NULL::bigint UNION ALL SELECT NULL, unnest($6::bigint[])) AS member
           ON CONFLICT DO NOTHING""",
        *(alert_id, kind, now, actor, *_split(members)),
    )


async def unmark(conn: Connection, alert_id: int, kind: MarkKind, members: Collection[Member]) -> None:
    await conn.execute(f"DELETE FROM alert_marks WHERE {_NAMED}", alert_id, kind, *_split(members))


async def purge_marks(conn: Connection, before: datetime) -> None:
    """Those of a closure stay for as long after its last day."""
    await conn.execute(
        """DELETE FROM alert_marks m USING alerts a LEFT JOIN closures c ON c.id = a.closure_id
           WHERE a.id = m.alert_id AND greatest(m.at, c.last_date) < $1""",
        before,
    )
