"""Pauses a restored database, which has forgotten what was sent, held or unsubscribed since its backup.

A copy of the files, such as a server's snapshot, shows only as a gap. So after a gap in which mail fell due,
that mail is held until an admin says whether the database was restored.
"""

from datetime import datetime, timedelta

import structlog

from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.locks import lock_claims
from nhip.base.permissions import Permission, Scope
from nhip.config import Config
from nhip.daily.planning import campaign_schedule
from nhip.daily.tables import plan_items
from nhip.kinds.campaigns import interruptions, store
from nhip.kinds.campaigns.interruptions import Cause, Change
from nhip.kinds.campaigns.model import RUNNING, Status
from nhip.members import settings
from nhip.members.settings import Mode
from nhip.notices.roundups import evening
from nhip.sending import downtime, due_work, ledger, outbox, stop_all
from nhip.sending.downtime import Gap

ACTOR = "system:restored"
WAS_RESTORED = "(SELECT NOT xmin = written_by FROM restore_mark)"
"""True after a dump is loaded."""
NOTE_EVERY = timedelta(minutes=1)

log = structlog.get_logger()


async def pause(conn: Connection, config: Config, now: datetime) -> int:
    """Stops all, and gives up each row that may have gone since the backup. Returns how many those are.

    Not for use inside a transaction: under a savepoint the mark would be written with another id.
    """
    async with conn.transaction():
        await lock_claims(conn)
        await conn.execute("UPDATE restore_mark SET written_by = pg_current_xact_id()::xid")
        return await _give_up(conn, config, now, forgotten_until=now)


async def _give_up(conn: Connection, config: Config, now: datetime, *, forgotten_until: datetime) -> int:
    gap = await downtime.unexplained_gap(conn)
    since = gap.since if gap else await downtime.last_seen(conn)
    await evening.doubt_since(conn, config, since, forgotten_until)
    await downtime.note_restored(conn, now)
    doubted = await plan_items.doubt_due(conn, config.school.day_of(now), now)
    await ledger.add_in_doubt(conn, doubted)
    # Reminders and notices that were due by now may have gone too.
    await due_work.cancel_due(conn, now)
    await outbox.doubt_due(conn, now)
    # A campaign would go again to whoever had it after the backup.
    for campaign in await store.page(conn, statuses=RUNNING):
        await store.set_status(conn, campaign, Status.PAUSED, "paused", actor=ACTOR, now=now)
        await interruptions.record(conn, campaign, Change(Cause.RESTORE), now)
    await stop_all.activate(conn, ACTOR, now)
    return len(doubted)


async def pause_if_restored(conn: Connection, config: Config, now: datetime) -> None:
    """Pauses, or holds what fell due in a gap. Call it before any sending, and every few seconds."""
    if await conn.fetchval(f"SELECT {WAS_RESTORED}"):
        await pause(conn, config, now)
    # A rehearsal's clock jumps, and its mail stays on this machine.
    if config.rehearsal or ((seen := await downtime.last_seen(conn)) and now - seen < NOTE_EVERY):
        return
    async with conn.transaction():
        await lock_claims(conn)
        seen = await downtime.last_seen(conn)
        if seen and now - seen > downtime.LONGEST_TRUSTED and await _hold_due(conn, config, seen, now):
            await downtime.open_gap(conn, Gap(seen, now))
            await audit.record(conn, now, "system", "downtime.held")
            log.warning("mail_held_after_gap", minutes=(now - seen) // timedelta(minutes=1))
        await downtime.note_running(conn, now)


async def _hold_due(conn: Connection, config: Config, seen: datetime, now: datetime) -> bool:
    """Returns whether any mail is due. The plan, campaigns and posts need no mark: they wait for any gap."""
    await evening.ask_if_due(conn, config, now)
    if await outbox.hold_due(conn, now) + await due_work.hold_due(conn, now):
        return True
    if await evening.may_have_gone(conn, config, seen, now):
        return True
    if (await settings.read_or_fail(conn, config)).mode is not Mode.LIVE:
        return False
    plans = [campaign_schedule.of(config, campaign) for campaign in await store.page(conn, statuses=RUNNING)]
    return any(plan and plan.opens_at <= now for plan in plans) or await plan_items.any_due(conn, now)


async def explain_gap(
    conn: Connection, scope: Scope, config: Config, now: datetime, *, was_restored: bool
) -> bool:
    """Gives up the held mail, or lets it go. Returns False if there was no question to answer."""
    scope.require(Permission.SETTINGS_EDIT)
    async with conn.transaction():
        await lock_claims(conn)
        if not (gap := await downtime.unexplained_gap(conn)):
            return False
        await audit.record(
            conn, now, scope.actor, "downtime.restored" if was_restored else "downtime.released"
        )
        if was_restored:
            # Posts have waited since the gap, so those of a later evening have certainly not gone.
            await _give_up(conn, config, now, forgotten_until=gap.until)
        else:
            await downtime.close_gap(conn)
            await outbox.release_held(conn)
            await due_work.release_held(conn)
    return True
