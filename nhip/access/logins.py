"""Starts, finds and ends logins. A login is an address's, and its rights are looked up on every request."""

import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum

from nhip.access import mentors, staff
from nhip.access.callers import Caller, digest
from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.config import Config


class Proof(StrEnum):
    """What a login was made by."""

    MAILED_CODE = "mailed_code"
    PASSKEY = "passkey"
    RECOVERY_CODE = "recovery_code"
    SERVER_LINK = "server_link"
    WELCOME_LINK = "welcome_link"


# Others may read a mailbox, or the copies that a provider keeps of what it sent.
_LACKS_PASSKEY = f"""proof = '{Proof.MAILED_CODE}'
                     AND EXISTS (SELECT FROM passkeys p WHERE p.address_id = logins.address_id)"""


async def caller_at(conn: Connection, config: Config, email: str, address_id: int | None) -> Caller | None:
    """The joint rights of the address's active accounts and of its console role. None if it has neither."""
    people = await conn.fetch(
        """SELECT id, name, locale, timezone, given_name FROM people
           WHERE address_id = $1 AND segment = 'account' AND status = 'active'
           ORDER BY created_at DESC NULLS LAST, id""",
        address_id,
    )
    scope = await staff.scope_of(conn, config, email)
    if not people:
        return Caller(scope, address_id) if scope.permissions else None
    ids = tuple(person["id"] for person in people)
    return Caller(scope, address_id, ids, *people[0][1:])


async def start(
    conn: Connection,
    config: Config,
    address_id: int,
    now: datetime,
    proof: Proof = Proof.MAILED_CODE,
    passkey_id: int | None = None,
) -> str:
    """Returns the cookie's value."""
    token = secrets.token_urlsafe(32)
    await conn.execute("DELETE FROM logins WHERE expires_at <= $1", now)
    await conn.execute(
        """INSERT INTO logins (token_hash, address_id, created_at, expires_at, proof, passkey_id)
           VALUES ($1, $2, $3, $4, $5, $6)""",
        digest(token),
        address_id,
        now,
        now + timedelta(days=config.access.login_days),
        proof,
        passkey_id,
    )
    await conn.execute(
        "INSERT INTO last_sign_ins VALUES ($1, $2) ON CONFLICT (address_id) DO UPDATE SET at = $2",
        address_id,
        now,
    )
    return token


async def caller_of(conn: Connection, config: Config, token: str, now: datetime) -> Caller | None:
    address = await conn.fetchrow(
        f"""SELECT a.email, a.id, needs_role, proof, {_LACKS_PASSKEY} AS lacks_passkey
           FROM logins JOIN addresses a ON a.id = address_id
           WHERE token_hash = $1 AND expires_at > $2 AND a.email IS NOT NULL""",
        digest(token),
        now,
    )
    caller = await caller_at(conn, config, address["email"], address["id"]) if address else None
    if address is None or caller is None:
        return None
    if caller.person_ids:
        teaching = await mentors.scope_at(conn, config, address["id"], address["email"], now)
        caller = replace(caller, teaching=teaching)
    if address["proof"] == Proof.WELCOME_LINK:
        if address["needs_role"] or not caller.person_ids:
            return None
        has_rights = bool(caller.scope.permissions or caller.teaching)
        return replace(caller, scope=Scope(caller.actor), teaching=None, needs_code=has_rights)
    if not caller.scope.permissions:
        return None if address["needs_role"] else caller
    if address["lacks_passkey"]:
        return replace(caller, scope=Scope(caller.actor), teaching=None, lacks_passkey=True)
    return caller


async def lacks_passkey(conn: Connection, token: str) -> bool:
    return bool(
        await conn.fetchval(f"SELECT {_LACKS_PASSKEY} FROM logins WHERE token_hash = $1", digest(token))
    )


async def set_passkey(conn: Connection, token: str, passkey_id: int) -> None:
    """Counts the login as made by the passkey that it has just added."""
    await conn.execute(
        "UPDATE logins SET proof = $2, passkey_id = coalesce(passkey_id, $3) WHERE token_hash = $1",
        digest(token),
        Proof.PASSKEY,
        passkey_id,
    )


async def detach_passkey(conn: Connection, token: str, passkey_id: int) -> None:
    """Lets this login outlive the passkey that made it."""
    await conn.execute(
        "UPDATE logins SET passkey_id = NULL WHERE token_hash = $1 AND passkey_id = $2",
        digest(token),
        passkey_id,
    )


async def end_recovered(conn: Connection, address_id: int, *, but: str) -> None:
    """Ends the logins that were made by a recovery code."""
    await conn.execute(
        "DELETE FROM logins WHERE address_id = $1 AND proof = $2 AND token_hash <> $3",
        address_id,
        Proof.RECOVERY_CODE,
        digest(but),
    )


async def end_all(conn: Connection, address_id: int) -> None:
    await conn.execute("DELETE FROM logins WHERE address_id = $1", address_id)


async def end(conn: Connection, token: str) -> None:
    await conn.execute("DELETE FROM logins WHERE token_hash = $1", digest(token))
