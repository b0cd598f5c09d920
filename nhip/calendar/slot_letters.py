"""Writes the letters about booked slots, among them a roundup's reminder."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Literal

from asyncpg import Record

from nhip.base.db import Connection
from nhip.calendar import households, letters, notification_log, revisions
from nhip.calendar.households import Addressee
from nhip.calendar.items import Appointment, Item, Via
from nhip.calendar.notification_log import CalendarMail, Line
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.letter import Letter

TEMPLATE = "slot_booking"
PAGE = "/calendar/slots"

News = Literal["booked", "cancelled", "called_off", "reminder"]


async def reminders(
    conn: Connection, config: Config, day: date, now: datetime, address_ids: Collection[int] | None
) -> list[CalendarMail]:
    """For the bookers of that day, but for those whose confirmation came late enough to be the reminder."""
    if not (ids := await booked_on(conn, day, address_ids)):
        return []
    past, mails = await notification_log.read(conn, "session", ids), []
    for reader, sessions in await readers(conn, ids):
        own = list(filter(reader.follows, sessions))
        if not all((told := past.get((s["id"], reader.address_id))) and told.reminded for s in own):
            mails.append(mail(config, reader, own, "reminder", now))
    return mails


async def booked_on(conn: Connection, day: date, address_ids: Collection[int] | None = None) -> list[str]:
    rows = await conn.fetch(
        """SELECT session_id FROM booked_times JOIN people booker ON booker.id = booker_id
           WHERE lower(hours)::date = $1 AND ($2::bigint[] IS NULL OR booker.address_id = ANY ($2))""",
        day,
        address_ids,
    )
    return [session_id for (session_id,) in rows]


async def readers(conn: Connection, ids: Collection[str]) -> list[tuple[Addressee, list[Record]]]:
    concerned = await households.concerned(conn, await revisions.current(conn, "session", ids))
    return [(reader, sessions) for reader, sessions in concerned if not reader.head["suppressed"]]


def mail(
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
