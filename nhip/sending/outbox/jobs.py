"""Queues the outbox's jobs, and stops, withdraws, holds and deletes their rows."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from nhip.base.db import Connection, changed
from nhip.base.locks import lock_claims
from nhip.mail.letter import Letter
from nhip.sending import due_work
from nhip.sending.outbox.copies import COPY
from nhip.sending.outbox.rows import LETTERS, TEXT_JOBS, WHY_UNSENT, MailStatus

REWRITE_TOPIC = "outbox.rewrite"
"""The due work that writes withdrawn mail afresh."""


async def enqueue(
    conn: Connection,
    job: str,
    letters: Sequence[Letter],
    *,
    now: datetime,
    useful_until: datetime,
    not_before: datetime | None = None,
    switch: str | None = None,
    stoppable: bool = True,
    takes_day: bool = False,
    subjects: Mapping[int, Sequence[str]] | None = None,
    is_assembled: bool = False,
) -> int:
    """Queues one mail an address, and returns how many were new. An address gets a job's mail once.

    `switch` names a setting that must be on when a mail goes. Stop-all ends a job that is `stoppable`.
    With `takes_day`, a recipient gets no engagement mail later that day.
    `subjects` says, by address, what each mail is about. Such mail goes after earlier mail on any of its
    subjects, and the caller undertakes to write it afresh if it is withdrawn.
    With `is_assembled` the letters are blank, and are put together as they are sent.
    """
    status = await conn.execute(
        """INSERT INTO outbox (job, address_id, template, sender, letter, job_size, queued_at, next_try_at,
                               useful_until, switch, stoppable, takes_day, subjects, rewrite, is_assembled)
           SELECT $1, address_id, letter ->> 'template', letter ->> 'sender', letter, cardinality($2),
                  $4, $5, $6, $7, $8, $9,
                  ARRAY(SELECT jsonb_array_elements_text($10::jsonb -> address_id::text)), $10 <> '{}',
                  $11
           FROM ROWS FROM (unnest($2::bigint[]), jsonb_array_elements($3::text::jsonb))
                AS new (address_id, letter)
           ON CONFLICT (job, address_id) DO NOTHING""",
        job,
        [letter.recipient.address_id for letter in letters],
        LETTERS.dump_json(list(letters)).decode(),
        now,
        not_before or now,
        useful_until,
        switch,
        stoppable,
        takes_day,
        {str(address_id): list(about) for address_id, about in (subjects or {}).items()},
        is_assembled,
    )
    return changed(status)


async def cancel(conn: Connection, job: str) -> list[int]:
    """Stops a job's mail and texts that still wait. Returns the addresses that therefore never get it."""
    stopped = await cancel_where(conn, "job = ANY($1)", [job, TEXT_JOBS + job])
    return [address_id for address_id in stopped if address_id is not None]


async def withdraw(conn: Connection, job: str, address_ids: Collection[int]) -> None:
    """Withdraws a job's mail to these addresses, unless it has gone."""
    await cancel_where(conn, "job = $1 AND address_id = ANY($2)", job, address_ids, still_owed=True)


async def make_room(conn: Connection, job: str, address_ids: Collection[int]) -> set[int]:
    """Deletes the job's unsent rows of these addresses. Returns those for which it can now be queued."""
    condition = "job = $1 AND address_id = ANY($2)"
    await conn.execute(
        f"DELETE FROM outbox o WHERE {condition} AND {WHY_UNSENT} IS NOT NULL", job, address_ids
    )
    kept = await conn.fetch(f"SELECT address_id FROM outbox WHERE {condition}", job, address_ids)
    return {*address_ids} - {address_id for (address_id,) in kept}


async def cancel_template(conn: Connection, template: str, address_id: int) -> None:
    """Stops one address's waiting mail of this template, whatever its job."""
    await cancel_where(conn, "template = $1 AND address_id = $2", template, address_id)


async def stop(conn: Connection) -> None:
    """Stops every job that is stoppable."""
    async with conn.transaction():
        await lock_claims(conn)
        await cancel_where(conn, "stoppable")


async def cancel_naming(
    conn: Connection, address_ids: Sequence[int], names: Sequence[str], now: datetime
) -> None:
    """Withdraws and empties these addresses' mail where it holds one of the names."""
    condition = """address_id = ANY($1)
                   AND EXISTS (SELECT FROM unnest($2::text[]) name WHERE strpos(letter::text, name) > 0)"""
    await cancel_where(conn, condition, address_ids, names, still_owed=True)
    await due_work.schedule(conn, REWRITE_TOPIC, "", now)


async def cancel_where(
    conn: Connection, condition: str, *arguments: object, still_owed: bool = False
) -> list[int | None]:
    """Returns the address of each row that was waiting. A text has none."""
    if not still_owed:
        await conn.execute(f"UPDATE outbox SET rewrite = false WHERE rewrite AND {condition}", *arguments)
    # A mail in flight loses its letter too. It may yet be refused, and then must not be tried again.
    rows = await conn.fetch(
        f"""UPDATE outbox o SET letter = NULL, copy = {COPY},
                                state = CASE WHEN state = 'waiting' THEN 'cancelled' ELSE state END
            FROM (SELECT id AS found, state AS was FROM outbox
                  WHERE letter IS NOT NULL AND {condition} ORDER BY id FOR NO KEY UPDATE) locked
            WHERE id = found RETURNING address_id, was""",
        *arguments,
    )
    return [address_id for address_id, was in rows if was == MailStatus.WAITING]


async def progress(conn: Connection, job: str) -> dict[MailStatus, int]:
    rows = await conn.fetch("SELECT status, count(*) FROM outbox_mails WHERE job = $1 GROUP BY 1", job)
    return dict.fromkeys(MailStatus, 0) | {MailStatus(status): count for status, count in rows}


async def hold_due(conn: Connection, now: datetime) -> int:
    """Keeps back each row that may have gone, if the database was restored. Returns how many."""
    query = "UPDATE outbox SET held = true WHERE state = 'waiting' AND next_try_at <= $1"
    return changed(await conn.execute(query, now))


async def release_held(conn: Connection) -> None:
    await conn.execute("UPDATE outbox SET held = false WHERE held")


async def doubt_due(conn: Connection, now: datetime) -> None:
    """After a restore, gives up each row that may have gone since the backup."""
    await conn.execute(
        "UPDATE outbox SET state = 'unknown' WHERE state = 'waiting' AND (next_try_at <= $1 OR held)", now
    )


async def tidy(conn: Connection, now: datetime, keep: timedelta) -> None:
    """Ends the rows whose time is over, empties their letters, and deletes them after `keep`."""
    await conn.execute(
        f"""UPDATE outbox o SET letter = NULL, copy = {COPY},
                                state = CASE WHEN state = 'waiting' THEN 'expired' ELSE state END
            WHERE useful_until <= $1 AND letter IS NOT NULL""",
        now,
    )
    await conn.execute("DELETE FROM outbox WHERE useful_until < $1", now - keep)
