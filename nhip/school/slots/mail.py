"""Mails about bookings: a confirmation, word that the school has cancelled, and a reminder."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Literal

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import class_reminders, households, letters, notification_log, revisions
from nhip.calendar.households import Addressee
from nhip.calendar.items import Appointment, Item, Via
from nhip.calendar.notification_log import CalendarMail, Line
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.notices.roundups import hours
from nhip.runtime import Runtime
from nhip.sending import downtime, due_work, outbox, stop_all

TEMPLATE = "slot_booking"
SWITCH = "booking_mail"
REMINDER_TOPIC = "slots.reminders"
PAGE = "/calendar/slots"
# A family can move its time again and again, and must not spend the school's quota by that.
MAX_A_DAY_TO_ONE_FAMILY = 10

News = Literal["booked", "cancelled", "called_off", "reminder"]


async def confirm(conn: Connection, config: Config, ids: Collection[str], now: datetime) -> set[str]:
    """Tells a family what it now holds, and a mentor of a new booking that her feed may be too slow for.

    Returns the bookings whose booker is mailed. The mentor hears of later changes as of any session's.
    """
    if not (await settings.read_or_fail(conn, config)).booking_mail:
        return set()
    await notification_log.withdraw_outdated(conn, "session", ids)
    mails, told, tomorrow = [], set[str](), config.school.day_of(now) + DAY
    for reader, sessions in await _readers(conn, ids):
        if own := list(filter(reader.follows, sessions)):
            if await _has_had_enough(conn, reader.address_id, now):
                continue
            told.update(session["id"] for session in own)
        else:
            own = [each for each in sessions if not each["moves"] and each["date"] <= tomorrow]
        if own:
            news: News = "booked" if own[0]["status"] == "scheduled" else "cancelled"
            mails.append(_mail(config, reader, own, news, now))
    job = notification_log.new_job("slots")
    await notification_log.send(conn, job, mails, now, switch=SWITCH, takes_day=False)
    return told


async def call_off(conn: Connection, config: Config, ids: Collection[str], now: datetime) -> set[str]:
    """Like a closure's mail it needs no switch, or the family would come. Returns the bookings told of."""
    if not ids or await stop_all.is_active(conn):
        return set()
    await notification_log.withdraw_outdated(conn, "session", ids)
    mails = [
        _mail(config, reader, own, "called_off", now)
        for reader, sessions in await _readers(conn, ids)
        if (own := list(filter(reader.follows, sessions)))
    ]
    job = notification_log.new_job("slots")
    await notification_log.send(conn, job, mails, now, switch=None, takes_day=False)
    return {line.item["id"] for mail in mails for line in mail.lines}


async def ask_for_reminders(conn: Connection, config: Config, now: datetime) -> None:
    school, hour = config.school, (await settings.read(conn, config)).roundup_hour
    tomorrow = school.day_of(now) + DAY
    if (
        hours.is_evening(school, hour, now)
        and await _booked_on(conn, tomorrow)
        and not await downtime.was_restored_since(conn, hours.latest(school, hour, now))
    ):
        await due_work.schedule(conn, REMINDER_TOPIC, tomorrow.isoformat(), now)


async def remind(runtime: Runtime, task: due_work.DueTask) -> None:
    """Reminds the bookers who get no mail about tomorrow's classes, and did not book only today."""
    config, day = runtime.config, date.fromisoformat(task.key)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now, current = await runtime.clock.now(conn), await settings.read_or_fail(conn, config)
        if config.school.day_of(now) >= day or not current.booking_mail:
            return
        await revisions.wait_for_writers(conn)
        ids, mails = await _booked_on(conn, day), []
        past = await notification_log.read(conn, "session", ids)
        for reader, sessions in await _readers(conn, ids):
            if current.class_reminders and await class_reminders.are_wanted(conn, reader.address_id):
                continue
            own = list(filter(reader.follows, sessions))
            if not all((told := past.get((s["id"], reader.address_id))) and told.reminded for s in own):
                mails.append(_mail(config, reader, own, "reminder", now))
        job = f"{notification_log.JOBS}slots:{day}"
        free = await outbox.make_room(conn, job, [mail.address_id for mail in mails])
        mails = [mail for mail in mails if mail.address_id in free]
        # It says "tomorrow", so it must not go after midnight.
        await notification_log.send(
            conn, job, mails, now, switch=SWITCH, takes_day=False, useful_until=config.school.at(day)
        )


async def _booked_on(conn: Connection, day: date) -> list[str]:
    rows = await conn.fetch("SELECT session_id FROM booked_times WHERE lower(hours)::date = $1", day)
    return [session_id for (session_id,) in rows]


async def _readers(conn: Connection, ids: Collection[str]) -> list[tuple[Addressee, list[Record]]]:
    concerned = await households.concerned(conn, await revisions.current(conn, "session", ids))
    return [(reader, sessions) for reader, sessions in concerned if not reader.head["suppressed"]]


def _mail(
    config: Config, reader: Addressee, sessions: Sequence[Record], news: News, now: datetime
) -> CalendarMail:
    lines, entries, tomorrow = [], [], config.school.day_of(now) + DAY
    for session in sessions:
        item = Item.of(session, config.school.zone, Via.SELF)
        is_change = news != "reminder" and session["expected"]
        before = Appointment.from_json(session["expected"]) if is_change else None
        reminds = session["date"] <= tomorrow and not item.appointment.cancelled
        lines.append(Line(session, item.appointment, before, reminds))
        entries.append(
            {
                "title": letters.title_for(config, item, reader),
                "learners": reader.learners(session),
                "now": letters.describe(config, item.appointment, reader.head["timezone"]),
            }
        )
    calendar_url = letters.calendar_url(config, reader.head)
    data = {
        "news": news,
        "meetings": entries,
        "teaches": not reader.follows(sessions[0]),
        "slots_url": calendar_url and config.school.public_url + PAGE,
    }
    return CalendarMail(Letter(TEMPLATE, letters.recipient_of(reader.head), data, sender="learning"), lines)


async def _has_had_enough(conn: Connection, address_id: int, now: datetime) -> bool:
    had: int = await conn.fetchval(
        """SELECT count(*) FROM outbox
           WHERE address_id = $1 AND template = $2 AND queued_at > $3 AND state <> 'cancelled'""",
        *(address_id, TEMPLATE, now - DAY),
    )
    return had >= MAX_A_DAY_TO_ONE_FAMILY
