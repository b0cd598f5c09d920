"""Writes and reads bookings. Each is a course of one session, which only its booker and its mentor see."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import date, tzinfo
from typing import Any

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.calendar.items import Appointment
from nhip.school.entities.courses import COURSES, SESSIONS
from nhip.school.slots.store import Slot
from nhip.school.timetable import closures
from nhip.school.timetable.editor import Editor

NO_SUCH_BOOKING = N_("There is no such booking.")
_AS_THE_COURSE = dict.fromkeys(("mentor_id", "mode", "venue", "address", "meeting_url", "joining_details"))


@dataclass(frozen=True, slots=True)
class Booking:
    id: str
    """Of its session."""
    course_id: str
    title: str
    mentor_id: str | None
    """With whom it was booked, even while a substitute has it."""
    mentor_name: str | None
    host_name: str | None
    """Whom the family will meet: the substitute, while there is one."""
    learner_id: str
    learner_name: str | None
    booker_id: str
    booker_name: str | None
    day: date
    appointment: Appointment

    @property
    def is_on(self) -> bool:
        return not self.appointment.cancelled

    def fills(self, slot: Slot) -> bool:
        return (
            self.is_on
            and self.mentor_id == slot.mentor_id
            and self.appointment.span.starts_at == slot.span.starts_at
        )

    def is_for(self, learner_id: str, slot: Slot) -> bool:
        """Whether it is the same meeting, at whatever time. A family holds one of each."""
        ours = self.learner_id, self.mentor_id, self.title.casefold()
        return ours == (learner_id, slot.mentor_id, slot.title.casefold())


async def _select(conn: Connection, zone: tzinfo, condition: str, *arguments: object) -> list[Booking]:
    rows = await conn.fetch(
        f"""SELECT i.id, i.course_id, mailed_title(c.title) AS title, c.mentor_id, mentor.name AS mentor_name,
                   host.name AS host_name,
                   learner.id AS learner_id, learner.name AS learner_name, c.booker_id,
                   booker.name AS booker_name, i.date AS day, i.type, i.date, i.start_time, i.end_time,
                   i.status, i.mode, without_meeting_link(i.venue) AS venue,
                   without_meeting_link(i.address) AS address
            FROM courses c JOIN calendar_items i ON i.type = 'session' AND i.course_id = c.id
            JOIN people booker ON booker.id = c.booker_id
            JOIN people learner ON learner.id = c.private_learner_id
            LEFT JOIN people mentor ON mentor.id = c.mentor_id
            LEFT JOIN people host ON host.id = i.mentor_id
            WHERE c.booker_id IS NOT NULL AND {condition} ORDER BY i.date, i.start_time, i.id""",
        *arguments,
    )
    names = [each.name for each in fields(Booking) if each.name != "appointment"]
    return [Booking(**{n: row[n] for n in names}, appointment=Appointment.of(row, zone)) for row in rows]


async def among(conn: Connection, ids: Collection[str], zone: tzinfo) -> list[Booking]:
    return await _select(conn, zone, "i.id = ANY ($1)", ids)


async def get(conn: Connection, booking_id: str, zone: tzinfo) -> Booking:
    if found := await among(conn, [booking_id], zone):
        return found[0]
    raise NotFoundError(NO_SUCH_BOOKING)


async def made_by(conn: Connection, booker_ids: Collection[str], since: date, zone: tzinfo) -> list[Booking]:
    """Cancelled ones too, but none for a child who is no longer theirs."""
    theirs = "c.id IN (SELECT course_id FROM course_followers WHERE person_id = ANY ($1)) AND i.date >= $2"
    return await _select(conn, zone, theirs, booker_ids, since)


async def made_with(
    conn: Connection, mentor_ids: Collection[str] | None, since: date, zone: tzinfo
) -> list[Booking]:
    """Those that are on. None stands for every mentor."""
    theirs = "($1::text[] IS NULL OR c.mentor_id = ANY ($1)) AND i.date >= $2 AND i.status = 'scheduled'"
    return await _select(conn, zone, theirs, mentor_ids, since)


def course_row(title: str, venue: str | None, meeting_url: str | None) -> dict[str, Any]:
    # An id stands in links and logs, which outlast an erasure, so it says nothing of anyone.
    course_id = f"booking-{secrets.token_hex(8)}"
    return {"id": course_id, "slug": course_id, "title": title} | _place(venue, meeting_url)


def _place(venue: str | None, meeting_url: str | None) -> dict[str, Any]:
    return {"mode": "online" if meeting_url else "offline", "venue": venue, "meeting_url": meeting_url}


def _time(slot: Slot, zone: tzinfo) -> dict[str, Any]:
    start, end = (moment.astimezone(zone).time() for moment in (slot.span.starts_at, slot.span.ends_at))
    return {"date": slot.day, "start_time": start, "end_time": end, "status": "scheduled"}


async def add(editor: Editor, slot: Slot, learner_id: str, booker_id: str) -> str:
    course = course_row(slot.title, slot.venue, slot.meeting_url)
    course_id: str = course["id"]
    await editor.insert(COURSES, course | {"mentor_id": slot.mentor_id, "private_learner_id": learner_id})
    # No file or form may name a booker, so the entity has no such column.
    await editor.conn.execute("UPDATE courses SET booker_id = $2 WHERE id = $1", course_id, booker_id)
    await editor.insert(SESSIONS, {"id": course_id, "course_id": course_id} | _time(slot, editor.zone))
    return course_id


async def move(editor: Editor, booking: Booking, slot: Slot) -> None:
    """It stays the same session, so that a calendar app moves its entry."""
    course, session = (
        await editor.stored(COURSES, booking.course_id),
        await editor.stored(SESSIONS, booking.id),
    )
    await editor.update(COURSES, [(course, _place(slot.venue, slot.meeting_url))])
    await editor.update(SESSIONS, [(session, _time(slot, editor.zone) | _AS_THE_COURSE)])


async def cancel(editor: Editor, bookings: Sequence[Booking]) -> None:
    sessions = [await editor.stored(SESSIONS, booking.id) for booking in bookings]
    await editor.update(SESSIONS, [(session, {"status": "cancelled"}) for session in sessions])
    await closures.let_go(editor.conn, [booking.id for booking in bookings])


async def forget_before(conn: Connection, day: date) -> None:
    await conn.execute(
        """DELETE FROM courses c WHERE booker_id IS NOT NULL
           AND NOT EXISTS (SELECT FROM sessions WHERE course_id = c.id AND date >= $1)""",
        day,
    )
