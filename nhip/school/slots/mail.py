"""Sends a booking's confirmation, and word that the school has cancelled it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from nhip.base.db import Connection
from nhip.calendar import letters, notification_log, slot_letters
from nhip.calendar.items import Appointment
from nhip.calendar.slot_letters import TEMPLATE, News
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.sending import outbox, stop_all

SWITCH = "booking_mail"
# A family can move its time again and again, and must not spend the school's quota by that.
MAX_A_DAY_TO_ONE_FAMILY = 10


async def confirm(conn: Connection, config: Config, ids: Collection[str], now: datetime) -> set[str]:
    """Tells a family what it now holds, and a mentor of a new booking that her feed may be too slow for.

    Returns the bookings whose booker is mailed. The mentor hears of later changes as of any session's.
    """
    if not (await settings.read_or_fail(conn, config)).booking_mail:
        return set()
    await notification_log.withdraw_outdated(conn, "session", ids)
    mails, told, tomorrow = [], set[str](), config.school.day_of(now) + DAY
    for reader, sessions in await slot_letters.readers(conn, ids):
        if own := list(filter(reader.follows, sessions)):
            if await _has_had_enough(conn, reader.address_id, now):
                continue
            told.update(session["id"] for session in own)
        else:
            own = [each for each in sessions if not each["moves"] and each["date"] <= tomorrow]
        if own:
            news: News = "booked" if own[0]["status"] == "scheduled" else "cancelled"
            mails.append(slot_letters.mail(config, reader, own, news, now))
    job = notification_log.new_job("slots")
    await notification_log.send(conn, job, mails, now, switch=SWITCH, takes_day=False)
    return told


async def call_off(conn: Connection, config: Config, ids: Collection[str], now: datetime) -> set[str]:
    """Like a closure's mail it needs no switch, or the family would come. Returns the bookings told of."""
    if not ids or await stop_all.is_active(conn):
        return set()
    await notification_log.withdraw_outdated(conn, "session", ids)
    mails = [
        slot_letters.mail(config, reader, own, "called_off", now)
        for reader, sessions in await slot_letters.readers(conn, ids)
        if (own := list(filter(reader.follows, sessions)))
    ]
    job = notification_log.new_job("slots")
    await notification_log.send(conn, job, mails, now, switch=None, takes_day=False)
    return {line.item["id"] for mail in mails for line in mail.lines}


async def before_erasure(
    conn: Connection, config: Config, person_ids: Collection[str], now: datetime
) -> None:
    """Tells each mentor which of her times fall away with these people. The mail names none of them."""
    if await stop_all.is_active(conn) or not (await settings.read_or_fail(conn, config)).calendar_mail:
        return
    rows = await conn.fetch(
        """SELECT b.session_id, mailed_title(c.title) AS title FROM booked_times b
           JOIN sessions s ON s.id = b.session_id JOIN courses c ON c.id = s.course_id
           WHERE ARRAY[c.booker_id, c.private_learner_id] && $1 AND b.mentor_id <> ALL ($1)
             AND upper(b.hours) > $2""",
        person_ids,
        now.astimezone(config.school.zone).replace(tzinfo=None),
    )
    titles = {row["session_id"]: row["title"] for row in rows}
    for reader, sessions in await slot_letters.readers(conn, list(titles)):
        if not (own := list(filter(reader.teaches, sessions))):
            continue
        gone = [replace(Appointment.of(each, config.school.zone), cancelled=True) for each in own]
        meetings = [
            {
                "title": titles[each["id"]],
                "learners": [],
                "now": letters.describe(config, was, reader.head["timezone"]),
            }
            for each, was in zip(own, gone, strict=True)
        ]
        data = {"news": "called_off", "meetings": meetings, "teaches": True, "slots_url": None}
        await outbox.enqueue(
            conn,
            notification_log.new_job("slots"),
            [Letter(TEMPLATE, letters.recipient_of(reader.head), data, sender="learning")],
            now=now,
            useful_until=max(was.span.ends_at for was in gone),
            switch="calendar_mail",
        )


async def _has_had_enough(conn: Connection, address_id: int, now: datetime) -> bool:
    had: int = await conn.fetchval(
        """SELECT count(*) FROM outbox
           WHERE address_id = $1 AND template = $2 AND queued_at > $3 AND state <> 'cancelled'""",
        *(address_id, TEMPLATE, now - DAY),
    )
    return had >= MAX_A_DAY_TO_ONE_FAMILY
