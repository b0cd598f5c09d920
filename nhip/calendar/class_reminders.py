"""Writes a roundup's part about tomorrow's sessions, and keeps each address's switch for it."""

from collections.abc import Collection
from datetime import date, datetime
from typing import Any

from nhip.base.db import Connection
from nhip.calendar import households, letters, revisions
from nhip.calendar.items import Item, Via
from nhip.calendar.notification_log import CalendarMail, Line
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.mail.links import Links
from nhip.sending import outbox

TEMPLATE = "class_reminder"
MAX_LISTED = 30


async def write(
    conn: Connection, config: Config, links: Links, day: date, address_ids: Collection[int] | None = None
) -> list[CalendarMail]:
    """One for each of these addresses, or of all, that has a session on the day and wants reminders."""
    ids, left_out = await _sessions_and_left_out(conn, day, address_ids)
    sessions = await revisions.current(conn, "session", ids)
    items = {row["id"]: Item.of(row, config.school.zone, Via.SELF) for row in sessions}
    mails = []
    for household, concerning in await households.concerned(conn, sessions):
        if household.address_id in left_out or not (
            address_ids is None or household.address_id in address_ids
        ):
            continue
        own = [each for each in concerning if household.follows(each) or household.teaches(each)]
        if not own:
            continue
        entries: list[dict[str, Any]] = [
            {
                "title": letters.title_for(config, items[session["id"]], household),
                "learners": household.learners(session),
                "teaches": household.teaches(session),
                "link_to_follow": items[session["id"]].link_to_follow,
                "now": letters.describe(config, items[session["id"]].appointment, household.head["timezone"]),
            }
            for session in own[:MAX_LISTED]
        ]
        recipient = letters.recipient_of(household.head)
        data = {
            "day": entries[0]["now"]["day"],
            "sessions": entries,
            "more": len(own) - len(entries),
            "calendar_url": letters.calendar_url(config, household.head),
            "switch_url": links.class_reminders(recipient.public_id),
        }
        lines = [Line(each, items[each["id"]].appointment, reminds=True) for each in own]
        mails.append(CalendarMail(Letter(TEMPLATE, recipient, data, sender="learning"), lines))
    return mails


async def _sessions_and_left_out(
    conn: Connection, day: date, address_ids: Collection[int] | None
) -> tuple[list[str], set[int]]:
    row = await conn.fetchrow(
        """WITH reader AS (SELECT id FROM people WHERE address_id = ANY ($2))
           SELECT ARRAY(
               SELECT s.id FROM sessions s JOIN courses c ON c.id = s.course_id
               WHERE s.date = $1 AND s.status = 'scheduled' AND (
                   $2::bigint[] IS NULL OR s.mentor_id IN (TABLE reader) OR c.mentor_id IN (TABLE reader)
                   OR c.id IN (SELECT course_id FROM course_followers WHERE person_id IN (TABLE reader)))),
               ARRAY(SELECT address_id FROM class_reminder_opt_outs)""",
        day,
        address_ids,
    )
    assert row
    return row[0], set(row[1])


async def are_wanted(conn: Connection, address_id: int) -> bool:
    return not await conn.fetchval(
        "SELECT true FROM class_reminder_opt_outs WHERE address_id = $1", address_id
    )


async def carry_opt_outs(conn: Connection, moves: str) -> None:
    """For each (old, new) that a query selects, switches the new address off if the old one is."""
    await conn.execute(
        f"""INSERT INTO class_reminder_opt_outs
            SELECT new, at FROM ({moves}) AS move (old, new) JOIN class_reminder_opt_outs ON address_id = old
            ON CONFLICT DO NOTHING"""
    )


async def switch(conn: Connection, config: Config, address_id: int, wanted: bool, now: datetime) -> None:
    """The recipient's own switch. Switching off also ends a reminder that is still waiting."""
    if wanted:
        await conn.execute("DELETE FROM class_reminder_opt_outs WHERE address_id = $1", address_id)
        return
    async with conn.transaction():
        # A roundup that is being put together would otherwise keep its classes.
        await revisions.wait_for_writers(conn)
        await conn.execute(
            "INSERT INTO class_reminder_opt_outs VALUES ($1, $2) ON CONFLICT DO NOTHING", address_id, now
        )
        await outbox.outdate(conn)
        await outbox.cancel_template(conn, TEMPLATE, address_id)
