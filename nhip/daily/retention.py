"""Drops raw signals once they are old. What planning needs of them stays on the ledger and on people."""

from datetime import datetime, timedelta

from nhip.alerts import store as alerts
from nhip.base.db import Connection, changed
from nhip.calendar import bookings, welcomes
from nhip.calendar.absences import marking as absences
from nhip.config import Config
from nhip.importing import history, uploads
from nhip.notices import drafts
from nhip.notices import store as notices
from nhip.notices.questions import store as questions
from nhip.school.slots import bookings as slot_bookings
from nhip.school.slots import store as slots

ROWS_AT_ONCE = 20_000

# Each takes the oldest rows by an index, so that an hour with nothing to purge costs next to nothing.
_PURGES = {
    "signals": """id = ANY(ARRAY(
        SELECT id FROM (SELECT id, at FROM signals ORDER BY id LIMIT $2) AS oldest WHERE at < $1))""",
    "activity": "ctid = ANY(ARRAY(SELECT ctid FROM activity WHERE at < $1 ORDER BY at LIMIT $2))",
    # A hard bounce or a complaint is the evidence for stopping an address, and lasts as long as that.
    "feedback_events": """id = ANY(ARRAY(
        SELECT id FROM (SELECT id, received_at FROM feedback_events
                        WHERE type NOT IN ('hard_bounce', 'complaint') ORDER BY id LIMIT $2) AS oldest
        WHERE received_at < $1))""",
}


async def purge(conn: Connection, config: Config, now: datetime) -> dict[str, int]:
    """Returns how many rows went, by table."""
    cutoff = now - timedelta(days=config.privacy.keep_signals_days)
    gone = dict.fromkeys(_PURGES, 0)
    for table, old in _PURGES.items():
        delete = f"DELETE FROM {table} WHERE {old}"
        while rows := changed(await conn.execute(delete, cutoff, ROWS_AT_ONCE)):
            gone[table] += rows
    await bookings.forget_guests(conn, now - timedelta(days=config.privacy.keep_guests_days))
    oldest_slot = config.school.day_of(now) - timedelta(days=config.privacy.keep_slots_days)
    await slot_bookings.forget_before(conn, oldest_slot)
    await slots.forget_before(conn, oldest_slot)
    await absences.purge(conn, config.school.day_of(now) - timedelta(days=config.privacy.keep_absences_days))
    await welcomes.purge(conn, now)
    await history.purge(conn, now)
    await uploads.purge(conn, now)
    await drafts.purge(conn, now)
    await questions.purge(conn, config, now)
    await notices.purge_posts(conn, now - timedelta(days=config.privacy.keep_posts_days))
    await alerts.purge_marks(conn, now - timedelta(days=config.privacy.keep_plans_days))
    return gone
