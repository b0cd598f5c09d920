"""Sends a calendar mail to one address again, while all that it says is still so and still theirs to know."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from asyncpg import Record

from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.calendar import (
    class_reminders,
    event_mail,
    households,
    letters,
    notification_log,
    revisions,
    rewrites,
)
from nhip.calendar.items import Appointment
from nhip.config import Config
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.sending.outbox import resends

_CAUSE = "again"
JOBS = f"{notification_log.JOBS}{_CAUSE}:"
"""Starts the job of a second copy, which belongs to no closure."""
OUTDATED = N_("What it tells of has changed since, or is over.")
UNRELATED = N_("It is about a class, a child or an event that no longer concerns this address.")


@dataclass(frozen=True, slots=True)
class Repeat:
    original: resends.Row
    letter: Letter
    items: Sequence[Record]
    said: dict[str, Record]
    """The original's rows of `calendar_mails`, by item."""


async def prepare(conn: Connection, config: Config, original: resends.Row, now: datetime) -> Repeat:
    """Raises ConflictError with the reason, if the mail must not go again. It writes nothing."""
    query = "SELECT * FROM calendar_mails WHERE job = $1 AND address_id = $2"
    rows = await conn.fetch(query, original.job, original.address_id)
    said = {row["id"]: row for row in rows}
    items = await revisions.current(conn, rows[0]["type"], list(said)) if rows else []
    if (
        not (letter := original.letter)
        or original.useful_until <= now
        or len(items) != len(said)
        or any(item["moves"] != said[item["id"]]["moves"] for item in items)
        or all(Appointment.of(item, config.school.zone).span.ends_at <= now for item in items)
    ):
        raise ConflictError(OUTDATED)
    is_reminder = letter.template == class_reminders.TEMPLATE
    switch = "class_reminders" if is_reminder else original.switch
    if switch and not getattr(await settings.read_or_fail(conn, config), switch):
        raise ConflictError(N_("Mail of this sort is switched off."))
    if is_reminder and not await class_reminders.are_wanted(conn, original.address_id):
        raise ConflictError(N_("They have switched class reminders off."))
    find_reader = _booker if rows[0]["type"] == "event" else _head_of_household
    reader = await find_reader(conn, letter, items)
    if reader is None or any(row["part"] == "ends" for row in rows):
        raise ConflictError(UNRELATED)
    recipient = letters.recipient_of(reader)
    if not letter.recipient.name:
        recipient = recipient._replace(name=None)
    return Repeat(replace(original, switch=switch), replace(letter, recipient=recipient), items, said)


async def _booker(conn: Connection, letter: Letter, events: Sequence[Record]) -> Record | None:
    booked = await event_mail.booked(conn, events[0]["id"], [letter.recipient.address_id])
    said = letter.data.keys() & {"waiting", "seats"}
    return next((person for person in booked if all(person[key] == letter.data[key] for key in said)), None)


async def _head_of_household(conn: Connection, letter: Letter, sessions: Sequence[Record]) -> Record | None:
    entries = letter.data.get("sessions", [letter.data])
    for household, _ in await households.concerned(conn, sessions):
        if household.address_id == letter.recipient.address_id:
            names = {name for session in sessions for name in household.learners(session)}
            teaches = any(map(household.teaches, sessions))
            if all(household.follows(each) or household.teaches(each) for each in sessions) and all(
                names.issuperset(entry["learners"]) and (teaches or not entry["teaches"]) for entry in entries
            ):
                return household.head
    return None


async def queue(conn: Connection, config: Config, repeat: Repeat, now: datetime) -> str:
    """Returns the new mail's job. The caller has waited for writers since before `prepare`.

    It is logged like any other, so a later change or a lost relation withdraws it.
    """
    original, address_id = repeat.original, repeat.original.address_id
    await rewrites.ask(conn, now)
    past = await notification_log.read(conn, repeat.items[0]["type"], list(repeat.said))
    lines = []
    for item in repeat.items:
        told, appointment = past[item["id"], address_id], Appointment.of(item, config.school.zone)
        # To someone who may have had it, it is no news: should it be lost, they still know.
        before, part = (told.appointment, repeat.said[item["id"]]["part"]) if told.lost else (None, None)
        lines.append(notification_log.Line(item, appointment, before, told.reminded, part))
    job = notification_log.new_job(_CAUSE)
    if original.reached_nobody:
        # In the original's place, so that a closure's report is true.
        job = original.job
        await resends.set_aside(conn, job, address_id)
        await notification_log.forget_lost(conn, job, address_id)
    await notification_log.send(
        conn,
        job,
        [notification_log.CalendarMail(repeat.letter, lines)],
        now,
        switch=original.switch,
        takes_day=original.takes_day,
        useful_until=original.useful_until,
    )
    return job
