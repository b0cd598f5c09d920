"""Stops all mail to members at once, and keeps it stopped until an admin switches some of it on again."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.members import settings
from nhip.sending import outbox

LOCK = 0x6E686970_33


async def activate(conn: Connection, actor: str, now: datetime) -> None:
    """Stops members' mail. Sign-in codes, confirmations and the send API's transactional mail go on."""
    async with conn.transaction():
        await conn.execute("SELECT pg_advisory_xact_lock($1)", LOCK)
        await settings.switch_off(conn, actor, now)
        await outbox.stop(conn)


async def is_active(conn: Connection) -> bool:
    """Whether stop-all is in force: none of the switches that it turned off has been on since."""
    return bool(
        await conn.fetchval(
            """SELECT action = 'settings.stop_all' FROM audit_log
               WHERE action IN ('settings.stop_all', 'settings.updated') AND (
                   action = 'settings.stop_all' OR detail ->> 'mode' <> 'off'
                   OR 'true' IN (detail ->> 'daily_email_enabled', detail ->> 'calendar_mail',
                                 detail ->> 'class_reminders', detail ->> 'booking_mail'))
               ORDER BY id DESC LIMIT 1"""
        )
    )


async def latest(conn: Connection) -> int | None:
    """Tells one press of the button from the next."""
    entry_id: int | None = await conn.fetchval(
        "SELECT max(id) FROM audit_log WHERE action = 'settings.stop_all'"
    )
    return entry_id


async def still_off(conn: Connection) -> dict[str, object]:
    """The settings that stop-all turned off and that nobody has set since, each with its earlier value."""
    rows = await conn.fetch(
        """SELECT key, was FROM (
               SELECT DISTINCT ON (key) key, action, before -> key AS was FROM audit_log, jsonb_each(detail)
               WHERE action IN ('settings.stop_all', 'settings.updated')
                 AND (action = 'settings.updated' OR before -> key <> value)
               ORDER BY key, id DESC) AS last_set
           WHERE action = 'settings.stop_all' ORDER BY key <> 'mode', key"""
    )
    return {row["key"]: row["was"] for row in rows}


async def hold_off(conn: Connection) -> None:
    """Makes a stop wait for the caller's transaction."""
    await conn.execute("SELECT pg_advisory_xact_lock_shared($1)", LOCK)


async def check_may_send(conn: Connection, scope: Scope, *, despite_stop: bool) -> None:
    """Refuses a notice or a closure after stop-all, unless an admin sends it knowingly.

    A stop waits for the caller's transaction, so it comes before this check or after the mail is queued.
    """
    await hold_off(conn)
    if not await is_active(conn):
        return
    if not scope.allows(Permission.SETTINGS_EDIT):
        raise ForbiddenError(
            N_("All mail is stopped. Until an admin starts it again, only an admin can send this.")
        )
    if not despite_stop:
        raise ConflictError(
            N_("All mail is stopped, so nothing was sent. Confirm that this should still go.")
        )
