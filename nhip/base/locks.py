"""The locks that put claims, holds, replans and changes of settings into one order."""

from nhip.base.db import Connection

SENDING = 0x6E686970_02
TEXTS = 0x6E686970_57
SILENT_SECONDS = 15
"""PostgreSQL ends the session of a holder that says nothing for this long, which frees the lock."""


async def lock_claims(conn: Connection) -> None:
    """Keeps all mail from being claimed until this transaction ends. Every later claim sees what it wrote."""
    await _lock(conn, SENDING)


async def lock_texts(conn: Connection) -> None:
    """Keeps texts from being claimed until this transaction ends. Workers so share one pace and one limit."""
    await _lock(conn, TEXTS)


async def _lock(conn: Connection, key: int) -> None:
    await conn.execute(
        "SELECT set_config('idle_in_transaction_session_timeout', $2, true), pg_advisory_xact_lock($1)",
        key,
        f"{SILENT_SECONDS}s",
    )


async def lock_claims_briefly(conn: Connection) -> None:
    """Takes the lock on claims for a transaction that is quick whatever the school's size.

    From version 17, PostgreSQL then also ends a holder that went silent in the middle of a statement.
    """
    await conn.execute(
        """SELECT set_config('idle_in_transaction_session_timeout', $2, true),
                  CASE WHEN current_setting('transaction_timeout', true) IS NOT NULL
                       THEN set_config('transaction_timeout', $2, true) END
           FROM pg_advisory_xact_lock($1)""",
        SENDING,
        f"{SILENT_SECONDS}s",
    )
