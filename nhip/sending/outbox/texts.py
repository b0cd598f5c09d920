"""The outbox's rows whose point of contact is a phone number."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from nhip.base.db import Connection, changed
from nhip.sending.outbox.jobs import cancel_where
from nhip.sending.outbox.rows import TEXT_JOBS, MailStatus

TEMPLATE = "text"
STAFF_TEMPLATE = "staff_text"

# A link may act for its recipient, and staff read the copy.
_LINK = re.compile(r"(https?://[^\s/?#]+)[/?#]\S+")
# A number's texts go in order, so that a correction never comes before what it corrects.
_IS_DUE = """o.number_id IS NOT NULL AND o.state = 'waiting' AND NOT o.held AND o.next_try_at <= $1
    AND NOT EXISTS (
        SELECT FROM outbox earlier WHERE earlier.number_id = o.number_id AND earlier.id < o.id
           AND (earlier.state = 'waiting' AND NOT earlier.held AND earlier.next_try_at <= $1
                OR earlier.leased_until > clock_timestamp()
                   AND (SELECT status = 'sending' FROM deliveries WHERE id = earlier.delivery_id)))"""
_ROWS = """SELECT o.id, n.id, n.number, letter -> 'data' ->> 'body', template, useful_until
           FROM outbox o JOIN phone_numbers n ON n.id = o.number_id"""


class QueuedText(NamedTuple):
    id: int
    number_id: int
    number: str
    body: str
    template: str
    useful_until: datetime


async def enqueue(
    conn: Connection,
    job: str,
    bodies: Mapping[int, str],
    template: str,
    *,
    now: datetime,
    useful_until: datetime,
    not_before: datetime | None = None,
    stoppable: bool = True,
) -> int:
    """Takes the bodies by the id of their number, and returns how many were new."""
    status = await conn.execute(
        """INSERT INTO outbox (job, number_id, template, sender, letter, copy, job_size, queued_at,
                               next_try_at, useful_until, stoppable, takes_day)
           SELECT $1, number_id, $5, '', jsonb_build_object('data', jsonb_build_object('body', body)),
                  jsonb_build_object('body', copy), cardinality($2), $6, $7, $8, $9, false
           FROM unnest($2::bigint[], $3::text[], $4::text[]) AS new (number_id, body, copy)
           ON CONFLICT (job, number_id) WHERE number_id IS NOT NULL DO NOTHING""",
        TEXT_JOBS + job,
        list(bodies),
        list(bodies.values()),
        [_LINK.sub(r"\1/…", body) for body in bodies.values()],
        *(template, now, not_before or now, useful_until, stoppable),
    )
    return changed(status)


async def cancel(conn: Connection, job: str, numbers: Collection[str] | None = None) -> int:
    condition = """job = $1 AND ($2::text[] IS NULL
                                 OR (SELECT number FROM phone_numbers WHERE id = number_id) = ANY($2))"""
    return len(await cancel_where(conn, condition, TEXT_JOBS + job, None if numbers is None else [*numbers]))


async def cancel_beginning(conn: Connection, prefix: str) -> None:
    await cancel_where(conn, "number_id IS NOT NULL AND starts_with(job, $1)", TEXT_JOBS + prefix)


async def make_room(conn: Connection, job: str) -> None:
    query = "DELETE FROM outbox WHERE job = $1 AND state IN ('waiting', 'cancelled')"
    await conn.execute(query, TEXT_JOBS + job)


async def put_off(conn: Connection, due_before: datetime, until: datetime) -> None:
    await conn.execute(
        """UPDATE outbox SET next_try_at = $2 WHERE id IN (
               SELECT id FROM outbox WHERE state = 'waiting' AND number_id IS NOT NULL AND next_try_at < $1
               FOR NO KEY UPDATE SKIP LOCKED)""",
        due_before,
        until,
    )


async def has_due(conn: Connection, now: datetime) -> bool:
    return bool(await conn.fetchval(f"SELECT EXISTS (SELECT FROM outbox o WHERE {_IS_DUE})", now))


async def lock_due(conn: Connection, now: datetime, limit: int) -> list[QueuedText]:
    """Locks the next rows and their numbers, so that a STOP comes wholly before or after their claim."""
    rows = await conn.fetch(
        f"""{_ROWS} WHERE {_IS_DUE} ORDER BY greatest(tries, 1), job_size, o.id LIMIT $2
            FOR NO KEY UPDATE OF o SKIP LOCKED FOR SHARE OF n SKIP LOCKED""",
        now,
        limit,
    )
    return [QueuedText(*row) for row in rows]


async def of_job(conn: Connection, job: str) -> list[QueuedText]:
    return [QueuedText(*row) for row in await conn.fetch(f"{_ROWS} WHERE job = $1", TEXT_JOBS + job)]


async def claim(conn: Connection, deliveries: Mapping[int, UUID], within: timedelta) -> None:
    """Claims rows that the caller has locked. The outcome will be recorded `within` that long."""
    await conn.execute(
        """UPDATE outbox o SET state = 'claimed', delivery_id = c.delivery_id, error_code = NULL,
                               error = NULL, leased_until = clock_timestamp() + $3
           FROM unnest($1::bigint[], $2::uuid[]) AS c (id, delivery_id) WHERE o.id = c.id""",
        *(list(deliveries), list(deliveries.values()), within),
    )


async def end(conn: Connection, row_id: int, state: MailStatus, code: str | None = None) -> None:
    """Ends a waiting row that can no longer go."""
    await conn.execute(
        "UPDATE outbox SET state = $2, error_code = coalesce($3, error_code), letter = NULL WHERE id = $1",
        *(row_id, state, code),
    )


async def explain(conn: Connection, row_id: int, code: str) -> None:
    """Notes why a row was put back, and counts no try."""
    await conn.execute("UPDATE outbox SET error_code = $2 WHERE id = $1", row_id, code)


async def delete(conn: Connection, number_ids: Collection[int]) -> int:
    return changed(await conn.execute("DELETE FROM outbox WHERE number_id = ANY($1)", number_ids))
