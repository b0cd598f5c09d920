"""Leases and claims the outbox's mail, and notes why a row has to wait."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from nhip.base.db import Connection
from nhip.mail.letter import Letter, Message
from nhip.sending import due_work
from nhip.sending.outbox.copies import IS_READABLE
from nhip.sending.outbox.jobs import REWRITE_TOPIC, cancel_where
from nhip.sending.outbox.resends import STAMP
from nhip.sending.outbox.rows import E_RENDER, PACE, MailStatus, parse_letter
from nhip.sending.outcomes import Code

LEASE = timedelta(seconds=30)
FIRST_WAIT = timedelta(minutes=1)
LONGEST_WAIT = timedelta(minutes=15)
_ADDRESS = "SELECT FROM addresses a WHERE a.id = o.address_id"
_UNCHANGED = f"{_ADDRESS} AND md5({STAMP}) = o.cleared_under"
_STILL_CLEARED = f"(o.cleared_under IS NULL OR EXISTS ({_UNCHANGED}))"
_ADDRESS_IS_FREE = f"(o.cleared_under IS NULL OR EXISTS ({_ADDRESS} FOR SHARE SKIP LOCKED))"
# The lock lasts until the commit, so an opt-out comes wholly before or after a claim.
_CLAIMS_ADDRESS = f"(o.cleared_under IS NULL OR EXISTS ({_UNCHANGED} FOR SHARE OF a SKIP LOCKED))"
# Rows that keep failing go behind the others, and take turns, so that they starve nobody.
_IN_TURN = "greatest(tries, 1), job_size, id"
_SWITCHED_ON = "(o.switch IS NULL OR EXISTS (SELECT FROM settings WHERE key = o.switch AND value = 'true'))"
_REACHABLE = (
    "EXISTS (SELECT FROM addresses WHERE id = o.address_id AND email IS NOT NULL AND suppressed_at IS NULL)"
)
# A claim outlasts its lease only if its worker has died, and then holds up nothing more.
# That lease is in real time, like the relay's timeout, so moving a rehearsal's clock does not end it.
_IS_NEXT = """(o.subjects = '{}' OR NOT EXISTS (
    SELECT FROM outbox earlier
    WHERE earlier.address_id = o.address_id AND earlier.id < o.id AND earlier.subjects && o.subjects
      AND (earlier.state = 'waiting' OR earlier.leased_until > clock_timestamp()
           AND (SELECT status = 'sending' FROM deliveries WHERE id = earlier.delivery_id))))"""
_IS_DUE = f"""state = 'waiting' AND o.address_id IS NOT NULL AND NOT held AND next_try_at <= $1
              AND (leased_until IS NULL OR leased_until <= $1)
              AND NOT EXISTS (SELECT FROM pace WHERE name = '{PACE}' AND next_at > $1) AND {_IS_NEXT}"""


@dataclass(frozen=True, slots=True)
class Queued:
    id: int
    letter: Letter
    takes_day: bool
    tries: int
    singled_out: bool
    """The relay has taken other mail since it refused this one."""
    job: str
    is_assembled: bool


async def has_due(conn: Connection, now: datetime) -> bool:
    return bool(await conn.fetchval(f"SELECT EXISTS (SELECT FROM outbox o WHERE {_IS_DUE})", now))


async def lease(conn: Connection, now: datetime, limit: int, *, assembled: bool = False) -> list[Queued]:
    """Takes the next rows, of the smallest jobs first, and ends those among them that can no longer go.

    The lease only spares other workers the rendering. It is the claim that decides who sends.
    With `assembled`, it also takes rows whose letters are put together as they are sent.
    """
    rows = await conn.fetch(
        f"""WITH taken AS (
                UPDATE outbox o SET leased_until = $2, rewrite = rewrite AND {_SWITCHED_ON},
                    state = CASE WHEN useful_until <= $1 THEN 'expired'
                                 WHEN NOT {_SWITCHED_ON} THEN 'cancelled'
                                 WHEN NOT {_REACHABLE} THEN 'suppressed'
                                 WHEN NOT {_STILL_CLEARED} THEN 'cancelled' ELSE state END
                WHERE id = ANY(ARRAY(
                    SELECT id FROM outbox o WHERE {_IS_DUE} AND {_ADDRESS_IS_FREE}
                      AND ($4 OR NOT is_assembled)
                    ORDER BY {_IN_TURN} LIMIT $3 FOR UPDATE SKIP LOCKED))
                RETURNING *)
            SELECT id, letter::text, takes_day, tries, singled_out, job, is_assembled FROM taken
            WHERE state = 'waiting' ORDER BY {_IN_TURN}""",
        now,
        now + LEASE,
        limit,
        assembled,
    )
    queued = []
    for row_id, letter, *rest in rows:
        if parsed := parse_letter(letter):
            queued.append(Queued(row_id, parsed, *rest))
        else:
            await conn.execute(
                "UPDATE outbox SET state = 'expired', error_code = $2, error = $3 WHERE id = $1",
                *(row_id, E_RENDER, "The queued mail is damaged."),
            )
    return queued


async def end_lease(conn: Connection, ids: Sequence[int]) -> None:
    leased = _unlocked("id = ANY($1) AND state = 'waiting'")
    await conn.execute(f"UPDATE outbox SET leased_until = NULL WHERE id = ANY({leased})", ids)


def _unlocked(condition: str) -> str:
    """SQL that locks the rows which meet the condition and are free, and gives an array of their ids."""
    return f"ARRAY(SELECT id FROM outbox WHERE {condition} FOR NO KEY UPDATE SKIP LOCKED)"


async def claim(
    conn: Connection,
    now: datetime,
    messages: Mapping[int, Message],
    within: timedelta,
    assembly: UUID | None = None,
) -> set[UUID]:
    """Returns the deliveries whose rows are now ours. The caller holds the lock on claims.

    It passes over a row that is being cancelled. Waiting for that transaction would hold up all mail.
    The outcome will be recorded `within` that long, unless the worker dies.
    """
    rows = await conn.fetch(
        f"""UPDATE outbox o SET state = 'claimed', delivery_id = c.delivery_id,
                                subject = CASE WHEN {IS_READABLE} THEN c.subject END,
                                error_code = NULL, error = NULL, assembly = NULL,
                                leased_until = clock_timestamp() + $4
            FROM unnest($2::bigint[], $3::uuid[], $5::text[]) AS c (id, delivery_id, subject)
            WHERE o.id = c.id AND state = 'waiting' AND next_try_at <= $1 AND useful_until > $1
              AND NOT held AND {_SWITCHED_ON} AND {_REACHABLE} AND {_IS_NEXT} AND {_CLAIMS_ADDRESS}
              AND (NOT is_assembled OR assembly = $6)
              AND o.id = ANY({_unlocked("id = ANY($2)")})
            RETURNING c.delivery_id""",
        now,
        list(messages),
        [message.delivery_id for message in messages.values()],
        within,
        [message.subject for message in messages.values()],
        assembly,
    )
    return {delivery_id for (delivery_id,) in rows}


async def put_back(conn: Connection, row_id: int, delivery_id: UUID, now: datetime) -> bool:
    """Undoes a claim whose mail certainly reached nobody."""
    row = await conn.fetchrow(
        """UPDATE outbox SET state = CASE WHEN letter IS NULL THEN 'cancelled' ELSE 'waiting' END,
                             delivery_id = NULL, leased_until = NULL
           WHERE id = $1 AND delivery_id = $2 RETURNING state, address_id, subjects""",
        row_id,
        delivery_id,
    )
    if row and row["state"] == MailStatus.CANCELLED and row["subjects"]:
        # What waits behind it was written for someone who had read it.
        behind = "state = 'waiting' AND address_id = $1 AND id > $2 AND subjects && $3"
        await cancel_where(conn, behind, row["address_id"], row_id, row["subjects"], still_owed=True)
        await due_work.schedule(conn, REWRITE_TOPIC, "", now)
    return bool(row)


async def note_failure(
    conn: Connection, row_id: int, code: str, error: str, now: datetime, first_wait: timedelta = FIRST_WAIT
) -> None:
    """Counts a try. A row that still waits does so for twice as long as the last time."""
    await conn.execute(
        """UPDATE outbox SET error_code = $2, error = $3, tries = tries + 1, leased_until = NULL,
                             next_try_at = $4::timestamptz + least($5::interval * 2 ^ least(tries, 10), $6)
           WHERE id = $1""",
        row_id,
        code,
        error,
        now,
        first_wait,
        LONGEST_WAIT,
    )


async def single_out(conn: Connection, but: Sequence[int]) -> None:
    """Notes on the rows that met an unknown refusal that the relay has taken other mail since."""
    refused = _unlocked("state = 'waiting' AND tries > 0 AND error_code = $1 AND NOT singled_out")
    await conn.execute(
        f"UPDATE outbox SET singled_out = true WHERE id = ANY({refused}) AND id <> ALL($2)",
        Code.E_REJECTED,
        but,
    )


async def postpone(
    conn: Connection, until: datetime, code: str, error: str, sender: str | None = None
) -> None:
    """Makes one sender's rows wait, or with no sender only says why all do."""
    affected = _unlocked(
        """state = 'waiting' AND address_id IS NOT NULL AND next_try_at < $1
           AND (sender = $4 OR $4 IS NULL AND error_code IS DISTINCT FROM $2)"""
    )
    await conn.execute(
        f"""UPDATE outbox SET error_code = $2, error = $3,
                              next_try_at = CASE WHEN sender = $4 THEN $1 ELSE next_try_at END
            WHERE id = ANY({affected})""",
        until,
        code,
        error,
        sender,
    )
