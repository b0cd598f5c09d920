"""Reminds each household of tomorrow's sessions, in one mail a day."""

from datetime import date, datetime, timedelta
from typing import Any

from nhip.base.db import Connection
from nhip.calendar import households, letters, notification_log, revisions, rewrites
from nhip.calendar.items import Item, Via
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.runtime import Runtime
from nhip.sending import downtime, due_work, outbox

TOPIC = rewrites.CLASSES_TOPIC
# A tick in a later one of these hours makes up for a missed one, and finds sessions that were added since.
HOURS = range(17, 22)
MAX_LISTED = 30
REMEMBERED_FOR = timedelta(days=60)


async def ask_if_due(conn: Connection, config: Config, now: datetime) -> None:
    local = now.astimezone(config.school.zone)
    if (
        local.hour in HOURS
        and (await settings.read(conn, config)).class_reminders
        and not await downtime.was_restored_since(conn, config.school.at(local.date(), HOURS.start))
    ):
        await due_work.schedule(conn, TOPIC, (local.date() + DAY).isoformat(), now)


async def send(runtime: Runtime, task: due_work.DueTask) -> None:
    config, day = runtime.config, date.fromisoformat(task.key)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        if (
            config.school.day_of(now) >= day
            or not (await settings.read_or_fail(conn, config)).class_reminders
        ):
            return
        await revisions.wait_for_writers(conn)
        await rewrites.ask(conn, now)
        job = f"{rewrites.CLASSES_JOBS}{day}"
        ids, left_out = await _sessions_and_left_out(conn, day, job)
        sessions = await revisions.current(conn, "session", ids)
        items = {row["id"]: Item.of(row, config.school.zone, Via.SELF) for row in sessions}
        mails = []
        for household, concerning in await households.concerned(conn, sessions):
            own = [each for each in concerning if household.follows(each) or household.teaches(each)]
            if not own or household.address_id in left_out or household.head["suppressed"]:
                continue
            entries: list[dict[str, Any]] = [
                {
                    "title": letters.title_for(config, items[session["id"]], household),
                    "learners": household.learners(session),
                    "teaches": household.teaches(session),
                    "link_to_follow": items[session["id"]].link_to_follow,
                    "now": letters.describe(
                        config, items[session["id"]].appointment, household.head["timezone"]
                    ),
                }
                for session in own[:MAX_LISTED]
            ]
            recipient = letters.recipient_of(household.head)
            data = {
                "day": entries[0]["now"]["day"],
                "sessions": entries,
                "more": len(own) - len(entries),
                "calendar_url": letters.calendar_url(config, household.head),
                "switch_url": runtime.links.class_reminders(recipient.public_id),
            }
            lines = [notification_log.Line(each, items[each["id"]].appointment, reminds=True) for each in own]
            mails.append(
                notification_log.CalendarMail(
                    Letter("class_reminder", recipient, data, sender="learning"), lines
                )
            )
        free = await outbox.make_room(conn, job, [mail.address_id for mail in mails])
        # It says "tomorrow", so it must not go after midnight.
        await notification_log.send(
            conn,
            job,
            [mail for mail in mails if mail.address_id in free],
            now,
            switch="class_reminders",
            takes_day=False,
            useful_until=config.school.at(day),
        )
        await notification_log.forget_before(conn, now - REMEMBERED_FOR)


async def _sessions_and_left_out(conn: Connection, day: date, job: str) -> tuple[list[str], set[int]]:
    row = await conn.fetchrow(
        f"""SELECT ARRAY(SELECT id FROM sessions WHERE date = $1 AND status = 'scheduled'),
                  ARRAY(SELECT address_id FROM class_reminder_opt_outs
                        UNION SELECT address_id FROM outbox o
                        WHERE job = $2 AND {outbox.WHY_UNSENT} IS DISTINCT FROM 'withdrawn')""",
        day,
        job,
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
        # A run that is under way would otherwise queue the reminder after it was looked for here.
        await revisions.wait_for_writers(conn)
        await conn.execute(
            "INSERT INTO class_reminder_opt_outs VALUES ($1, $2) ON CONFLICT DO NOTHING", address_id, now
        )
        await outbox.cancel_template(conn, "class_reminder", address_id)
