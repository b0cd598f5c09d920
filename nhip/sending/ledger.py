"""Writes the ledger: `deliveries`, the refs that they have taken, and their share of the quota.

A mail's row is committed as `sending` before the relay sees the mail. Each later write names the status that
it starts from, so recording an outcome twice changes nothing. A text's row has a number in place of an
address, and takes no ref and no quota.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

from nhip.base.db import Connection
from nhip.mail.letter import Letter, Message, Purpose
from nhip.policy.history import ENGAGED
from nhip.sending import quota
from nhip.sending.outcomes import Accepted, Code, InDoubt, Outcome

NOTICE = "notice"
"""The purpose of mail from the outbox that leaves the day's engagement mail free to go."""


class NewEntry(NamedTuple):
    id: UUID
    address_id: int
    kind: str
    ref: str | None
    from_email: str | None

    @classmethod
    def of(cls, letter: Letter, message: Message) -> "NewEntry":
        return cls(
            message.delivery_id, letter.recipient.address_id, letter.template, letter.ref, message.from_email
        )


class LedgerEntry(NamedTuple):
    id: UUID
    status: str
    provider_id: str | None
    ref: str | None
    """For the send API, a digest of the request."""

    @property
    def outcome(self) -> Outcome:
        return Accepted(self.provider_id) if self.status == "sent" else InDoubt()


class Settled(NamedTuple):
    id: UUID
    address_id: int
    plan_date: date | None


class TextEntry(NamedTuple):
    id: UUID
    row_id: int
    """Its row in the outbox."""
    number_id: int
    sent_at: datetime
    is_settled: bool
    """It was delivered, or has failed."""


def mailed_on(day: str, address_id: str, purposes: str) -> str:
    """SQL that is true if the address had, or may have had, such a mail that day."""
    return f"""EXISTS (SELECT FROM deliveries d WHERE d.address_id = {address_id} AND d.day = {day}
                       AND d.status <> 'failed' AND d.purpose IN ({purposes}))"""


async def holder_of(conn: Connection, key: str) -> LedgerEntry | None:
    row = await conn.fetchrow(
        "SELECT id, status, provider_id, ref FROM deliveries WHERE idempotency_key = $1", key
    )
    return LedgerEntry(*row) if row else None


async def claim_key(conn: Connection, key: str) -> LedgerEntry | None:
    """Makes others with this key wait for the transaction. Returns the mail that has the key already."""
    await conn.execute("SELECT pg_advisory_xact_lock(hashtext('idempotency'), hashtext($1))", key)
    return await holder_of(conn, key)


async def has(conn: Connection, delivery_id: UUID) -> bool:
    return bool(await conn.fetchval("SELECT true FROM deliveries WHERE id = $1", delivery_id))


async def begin(
    conn: Connection,
    entries: Sequence[NewEntry],
    purpose: str,
    now: datetime,
    day: date,
    *,
    plan_date: date | None = None,
    key: str | None = None,
) -> None:
    """Records mails as being sent. Planned mail takes its ref, and fails as a whole if one is taken."""
    if not entries:
        return
    await conn.execute(
        """WITH new AS (
               SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::text[], $5::text[])
                             AS new (id, address_id, kind, ref, from_email)),
           refs AS (INSERT INTO sent_refs SELECT address_id, kind, ref, $8 FROM new WHERE $11)
           INSERT INTO deliveries (id, address_id, kind, ref, from_email, purpose, status, sent_at, day,
                                   plan_date, idempotency_key)
           SELECT *, $6, 'sending', $7, $8, $9, $10 FROM new""",
        *zip(*entries, strict=True),
        purpose,
        now,
        day,
        plan_date,
        key,
        _takes_ref(purpose, plan_date),
    )
    await quota.add(conn, now, len(entries), outside_plan=plan_date is None)


async def accept(conn: Connection, provider_ids: Mapping[UUID, str | None]) -> None:
    await conn.execute(
        """UPDATE deliveries d SET status = 'sent', provider_id = a.provider_id
           FROM unnest($1::uuid[], $2::text[]) AS a (id, provider_id) WHERE d.id = a.id""",
        list(provider_ids),
        list(provider_ids.values()),
    )


async def doubt(conn: Connection, delivery_id: UUID) -> None:
    """The relay may have the mail, so it keeps its key, its ref and its share of the quota."""
    await conn.execute(
        "UPDATE deliveries SET status = 'unknown' WHERE id = $1 AND status = 'sending'", delivery_id
    )


async def refuse(conn: Connection, delivery_id: UUID, code: Code | None) -> None:
    """The mail certainly reached nobody, so it gives back its key, its ref and its share of the quota."""
    row = await conn.fetchrow(
        """UPDATE deliveries SET status = 'failed', error_code = $2, idempotency_key = NULL
           WHERE id = $1 AND status IN ('sending', 'unknown')
           RETURNING address_id, kind, ref, purpose, plan_date, sent_at""",
        delivery_id,
        code,
    )
    if row is None:
        return
    if _takes_ref(row["purpose"], row["plan_date"]):
        await conn.execute("DELETE FROM sent_refs WHERE (address_id, kind, ref) = ($1, $2, $3)", *row[:3])
    await quota.add(conn, row["sent_at"], -1, outside_plan=row["plan_date"] is None)


async def withdraw(conn: Connection, delivery_id: UUID) -> None:
    """Removes a mail that reached nobody and will be tried again."""
    await refuse(conn, delivery_id, None)
    # The running counts follow updates, and outlive deletions.
    await conn.execute("UPDATE deliveries SET status = 'sending' WHERE id = $1", delivery_id)
    await conn.execute("DELETE FROM deliveries WHERE id = $1", delivery_id)


async def confirm(conn: Connection, delivery_id: UUID) -> Settled | None:
    """Records that a mail in doubt did go."""
    row = await conn.fetchrow(
        """UPDATE deliveries SET status = 'sent' WHERE id = $1 AND status = 'unknown'
           RETURNING id, address_id, plan_date""",
        delivery_id,
    )
    return Settled(*row) if row else None


async def drop(conn: Connection, delivery_id: UUID) -> Settled | None:
    """Records that the provider took a mail and did not send it, which is as good as a refusal."""
    row = await conn.fetchrow(
        """UPDATE deliveries SET status = 'unknown' WHERE id = $1 AND status IN ('sent', 'unknown')
           RETURNING id, address_id, plan_date""",
        delivery_id,
    )
    if row:
        await refuse(conn, delivery_id, Code.E_REJECTED)
    return Settled(*row) if row else None


async def doubt_stuck(conn: Connection, before: datetime) -> list[Settled]:
    """Gives up the mails whose worker died. Losing one is better than sending two."""
    rows = await conn.fetch(
        """UPDATE deliveries SET status = 'unknown' WHERE status = 'sending' AND sent_at < $1
           RETURNING id, address_id, plan_date""",
        before,
    )
    return [Settled(*row) for row in rows]


async def add_in_doubt(conn: Connection, mails: Sequence[tuple[NewEntry, datetime, date]]) -> None:
    """Records planned mail that may have gone since a backup, each with its time and its day."""
    await conn.executemany(
        """WITH ref AS (INSERT INTO sent_refs VALUES ($2, $3, $4, $7) ON CONFLICT DO NOTHING)
           INSERT INTO deliveries (id, address_id, kind, ref, from_email, purpose, status, sent_at, day,
                                   plan_date)
           VALUES ($1, $2, $3, $4, $5, 'engagement', 'unknown', $6, $7, $7)""",
        [(*entry, at, day) for entry, at, day in mails],
    )


async def add_refs(conn: Connection, query: str, *arguments: object) -> None:
    """Marks items as had. `query` selects an address id, a kind, a ref and a day."""
    await conn.execute(
        f"INSERT INTO sent_refs (address_id, kind, ref, day) {query} ON CONFLICT DO NOTHING", *arguments
    )


async def mark_bounced(conn: Connection, delivery_id: UUID | None, now: datetime) -> None:
    await conn.execute("UPDATE deliveries SET bounced_at = $2 WHERE id = $1", delivery_id, now)


async def mark_complained(conn: Connection, delivery_id: UUID | None, now: datetime) -> None:
    await conn.execute("UPDATE deliveries SET complained_at = $2 WHERE id = $1", delivery_id, now)


async def weigh(conn: Connection, delivery_id: UUID) -> None:
    """Brings a mail's row in line with its clicks and opens."""
    await conn.execute(
        """UPDATE deliveries d
           SET weight = s.weight, engaged_at = s.engaged_at,
               opened_at = s.opened_at, clicked_at = s.clicked_at
           FROM (SELECT coalesce(max(weight), 0) AS weight,
                        max(at) FILTER (WHERE weight >= $2::real) AS engaged_at,
                        min(at) FILTER (WHERE type = 'open') AS opened_at,
                        min(at) FILTER (WHERE type = 'click') AS clicked_at
                 FROM signals WHERE delivery_id = $1 AND weight > 0) s
           WHERE d.id = $1 AND (d.weight, d.engaged_at, d.opened_at, d.clicked_at)
                 IS DISTINCT FROM (s.weight, s.engaged_at, s.opened_at, s.clicked_at)""",
        delivery_id,
        ENGAGED,
    )


async def begin_texts(conn: Connection, number_ids: Mapping[UUID, int], now: datetime, day: date) -> None:
    await conn.execute(
        """INSERT INTO deliveries (id, number_id, kind, purpose, status, sent_at, day)
           SELECT *, 'text', $3, 'sending', $4, $5 FROM unnest($1::uuid[], $2::bigint[])""",
        *(list(number_ids), list(number_ids.values()), NOTICE, now, day),
    )


async def accept_text(conn: Connection, delivery_id: UUID, provider_id: str | None) -> None:
    """A report of its failure may have come before the provider's answer, and then stands."""
    await conn.execute(
        "UPDATE deliveries SET status = 'sent', provider_id = $2 WHERE id = $1 AND status <> 'failed'",
        *(delivery_id, provider_id),
    )


async def deliver_text(conn: Connection, delivery_id: UUID, now: datetime) -> None:
    await conn.execute(
        """UPDATE deliveries SET status = 'sent', error_code = NULL, delivered_at = $2
           WHERE id = $1 AND delivered_at IS NULL""",
        *(delivery_id, now),
    )


async def fail_text(conn: Connection, delivery_id: UUID, code: str) -> None:
    query = "UPDATE deliveries SET status = 'failed', error_code = $2 WHERE id = $1"
    await conn.execute(query, delivery_id, code)


async def withdraw_text(conn: Connection, delivery_id: UUID) -> None:
    """Removes a text that reached nobody and will be tried again."""
    await conn.execute("DELETE FROM deliveries WHERE id = $1", delivery_id)


async def lock_text(conn: Connection, delivery_id: UUID | None, provider_id: str) -> TextEntry | None:
    """Finds a text by either of its ids."""
    row = await conn.fetchrow(
        """SELECT d.id, o.id, d.number_id, sent_at, status = 'failed' OR delivered_at IS NOT NULL
           FROM deliveries d JOIN outbox o ON o.delivery_id = d.id
           WHERE d.number_id IS NOT NULL AND (d.id = $1 OR provider_id = $2) FOR NO KEY UPDATE OF d""",
        *(delivery_id, provider_id),
    )
    return TextEntry(*row) if row else None


async def count_texts(conn: Connection, day: date) -> int:
    query = "SELECT count(*) FROM deliveries WHERE day = $1 AND number_id IS NOT NULL"
    return int(await conn.fetchval(query, day))


async def delete_texts(conn: Connection, number_ids: Collection[int]) -> None:
    await conn.execute("DELETE FROM deliveries WHERE number_id = ANY($1)", number_ids)


async def delete_old_texts(conn: Connection, today: date) -> None:
    """No plan needs a text's history, so it goes with its row of the outbox."""
    await conn.execute(
        """DELETE FROM deliveries d WHERE number_id IS NOT NULL AND day < $1
           AND NOT EXISTS (SELECT FROM outbox WHERE delivery_id = d.id)""",
        today,
    )


def _takes_ref(purpose: str, plan_date: date | None) -> bool:
    return purpose == Purpose.ENGAGEMENT and plan_date is not None
