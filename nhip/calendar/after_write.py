"""The one step that follows every write, whether it came by console, API, import or ingest."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.calendar import (
    bookings,
    lapsed_bookings,
    news,
    notices,
    reminders,
    revisions,
    waiting_mail,
    welcomes,
)
from nhip.calendar.absences import mentor_mail
from nhip.calendar.news import NotifyOptions
from nhip.calendar.revisions import ItemChange
from nhip.config import Config
from nhip.kinds import revision


async def after_people_write(conn: Connection, now: datetime) -> None:
    """The part of `after_write` that a transaction needs if it wrote only people or enrolments."""
    freed = await bookings.release_inactive(conn, now)
    await waiting_mail.recheck(conn, now)
    await welcomes.withdraw_ended(conn)
    await mentor_mail.withdraw_outdated(conn)
    await lapsed_bookings.follow(conn, now)
    for event_id in freed:
        await reminders.wake_for_newcomers(conn, now, event_id)


async def after_write(
    conn: Connection, config: Config, now: datetime, notify: NotifyOptions | None = None
) -> list[ItemChange]:
    """Raises the revision of each item that changed, and asks for the mails that this calls for.

    Call it last in a transaction that wrote courses, sessions, events, registrations or guardians: it holds
    a lock until the commit. `notify` is an editor's choice. An import has none.
    Returns the changes that are to be told.
    """
    async with conn.transaction():
        if await revisions.events_were_changed(conn):
            # A dispatch may have checked a batch of mail that shows the event as it was.
            await revision.bump(conn)
        await bookings.release_inactive(conn, now)
        await revisions.new_edition(conn)
        changes = await revisions.save_written(conn, config.school.zone, now)
        await waiting_mail.recheck(conn, now)
        await welcomes.withdraw_ended(conn)
        await mentor_mail.follow(conn, config, now)
        await lapsed_bookings.follow(conn, now)
        # Before the changes are followed, so that an event that has just moved waits for the editing to stop.
        await reminders.wake_for_newcomers(conn, now)
        owed = await news.owe(conn, config, changes, notify, now)
        await notices.follow(conn, [change for change in owed if change.type == "session"], now)
        await reminders.follow(conn, [change for change in changes if change.type == "event"], now)
    return owed
