"""Confirms by mail what anyone may ask for on a public form, such as a sign-up or a seat.

Bots fill such forms with strangers' addresses. So each mailbox, each visitor and all of them together have a
limit, and nothing here answers differently for an address that the school knows.
"""

import hashlib
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from nhip.base import addresses
from nhip.base.db import Connection
from nhip.base.errors import TooManyError
from nhip.base.i18n import N_
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.sending import budgets, outbox
from nhip.sending.context import SendingContext

LIFETIME = timedelta(days=7)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
REPEAT_WITHIN = timedelta(minutes=10)
MAX_A_DAY_TO_ONE_ADDRESS = 3
LOCK = 0x6E686970_20
GUEST_RECEIPTS = "guest_receipt"
"""Is in the job of a mail that a stranger causes by booking, which takes from the same budget."""


@dataclass(frozen=True)
class Confirmation:
    address: addresses.Address
    data: dict[str, Any]
    confirmed: bool


@dataclass(frozen=True)
class Usage:
    asked: int
    """Requests whose link has not expired."""
    confirmed: int
    today: int
    """Requests in the last 24 hours."""
    budget: int


async def ask(
    context: SendingContext,
    conn: Connection,
    purpose: str,
    email: str,
    client: str,
    data: Mapping[str, object],
    letter: Callable[[addresses.Address, str], Letter],
    switch: str | None = None,
) -> None:
    """Keeps `data`, and queues the letter with the token. That letter must hold nothing that was typed.

    `email` is normalised, and `client` is an IP address. Raises TooManyError past the client's limit or the
    school's. A repeat, and a request past the mailbox's limit, silently do nothing.
    """
    key = context.secrets.address_key
    client_hash = budgets.visitor_hash(key, client)
    async with conn.transaction():
        # Otherwise requests that arrive together would all pass the counts.
        await conn.execute("SELECT pg_advisory_xact_lock($1)", LOCK)
        now = await context.clock.now(conn)
        await _refuse_past_limits(context, conn, client_hash, now)
        earlier = await conn.fetch(
            """SELECT email = $1 AND purpose = $3 AND data = $4 AND asked_at > $5 AND confirmed_at IS NULL
                      AS same
               FROM confirmations JOIN addresses a ON a.id = address_id
               WHERE mailbox_of(email) = mailbox_of($1) AND asked_at > $2""",
            email,
            now - DAY,
            purpose,
            dict(data),
            now - REPEAT_WITHIN,
        )
        if len(earlier) >= MAX_A_DAY_TO_ONE_ADDRESS or any(row["same"] for row in earlier):
            return
        was_erased = await addresses.is_erased(conn, key, email)
        address = await addresses.ensure(conn, key, email)
        token = secrets.token_urlsafe(32)
        await conn.execute(
            """INSERT INTO confirmations
                   (token_hash, purpose, address_id, data, client_hash, asked_at, was_erased)
               VALUES ($1, $2, $3, $4, $5, $6, $7)""",
            _hash(token),
            purpose,
            address.id,
            dict(data),
            client_hash,
            now,
            was_erased,
        )
        job = f"confirmation:{_hash(token).hex()[:24]}"
        await outbox.enqueue(
            conn,
            job,
            [letter(address, token)],
            now=now,
            useful_until=now + DAY,
            switch=switch,
            stoppable=False,
        )


async def find(conn: Connection, purpose: str, token: str, now: datetime) -> Confirmation | None:
    """Returns the request behind a link that has not expired, and changes nothing."""
    row = await conn.fetchrow(
        """SELECT a.id, a.public_id, a.email, data, confirmed_at IS NOT NULL
           FROM confirmations JOIN addresses a ON a.id = address_id
           WHERE token_hash = $1 AND purpose = $2 AND asked_at > $3 AND a.email IS NOT NULL""",
        _hash(token),
        purpose,
        now - LIFETIME,
    )
    return Confirmation(addresses.Address(*row[:3]), *row[3:]) if row else None


async def confirm(conn: Connection, purpose: str, token: str, now: datetime) -> Confirmation | None:
    """Returns the request to the first caller alone, who acts on it in the same transaction."""
    first = await conn.fetchval(
        """UPDATE confirmations SET confirmed_at = $3
           WHERE token_hash = $1 AND purpose = $2 AND asked_at > $4 AND confirmed_at IS NULL
           RETURNING true""",
        _hash(token),
        purpose,
        now,
        now - LIFETIME,
    )
    return await find(conn, purpose, token, now) if first else None


async def tidy(conn: Connection, key: str, now: datetime) -> None:
    """Deletes expired requests. A stranger's request must not bring an erased address back for good."""
    async with conn.transaction():
        unwanted = await conn.fetch(
            """SELECT DISTINCT a.email FROM confirmations c JOIN addresses a ON a.id = c.address_id
               WHERE was_erased AND asked_at <= $1 AND a.email IS NOT NULL
                 AND NOT EXISTS (SELECT FROM people WHERE address_id = a.id)
                 AND NOT EXISTS (SELECT FROM confirmations
                                 WHERE address_id = a.id AND confirmed_at IS NOT NULL)""",
            now - LIFETIME,
        )
        for (email,) in unwanted:
            await addresses.reduce_to_hash(conn, key, email)
        await conn.execute("DELETE FROM confirmations WHERE asked_at <= $1", now - LIFETIME)


async def usage(context: SendingContext, conn: Connection) -> Usage:
    now = await context.clock.now(conn)
    counts = await conn.fetchrow(
        """SELECT count(*) AS asked, count(confirmed_at) AS confirmed,
                  count(*) FILTER (WHERE asked_at > $2) AS today
           FROM confirmations WHERE asked_at > $1""",
        now - LIFETIME,
        now - DAY,
    )
    assert counts
    taken = await _taken(conn, now)
    return Usage(**counts, budget=_allowed(await _budget(context.config, conn, now), taken))


async def has_room(conn: Connection, config: Config, now: datetime) -> bool:
    """Whether the budget allows one more mail. The answer holds until the transaction ends."""
    await conn.execute("SELECT pg_advisory_xact_lock($1)", LOCK)
    taken = await _taken(conn, now)
    return taken < _allowed(await _budget(config, conn, now), taken)


async def _taken(conn: Connection, now: datetime) -> int:
    taken: int = await conn.fetchval(
        """SELECT (SELECT count(*) FROM confirmations WHERE asked_at > $1)
                + (SELECT count(*) FROM outbox
                   WHERE queued_at > $1 AND strpos(job, $2) > 0 AND state <> 'cancelled')""",
        now - DAY,
        GUEST_RECEIPTS,
    )
    return taken


async def _budget(config: Config, conn: Connection, now: datetime) -> budgets.Budget:
    most = config.access.confirmations_per_day
    budget = await budgets.read(conn, config, now, without_quota=most)
    return replace(budget, size=min(budget.size, most))


def _allowed(budget: budgets.Budget, taken: int) -> int:
    """The most mails in 24 hours, as the quota stands."""
    return min(budget.size, taken) if budget.is_tight(taken) and not budget.quota_has_room else budget.size


async def _refuse_past_limits(
    context: SendingContext, conn: Connection, client_hash: bytes, now: datetime
) -> None:
    asked = await conn.fetch(
        "SELECT asked_at, client_hash = $1 FROM confirmations WHERE asked_at > $2", client_hash, now - DAY
    )
    by_client = [moment for moment, is_theirs in asked if is_theirs]
    if sum(moment > now - HOUR for moment in by_client) >= context.config.access.confirmations_per_client:
        raise TooManyError(N_("Too many requests came from your network. Please try again in an hour."), HOUR)
    budget = await _budget(context.config, conn, now)
    if len(by_client) >= budget.for_one or not await has_room(conn, context.config, now):
        raise TooManyError(N_("We have had too many requests today. Please try again tomorrow."), DAY)


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
