"""Reads what a family has booked, and the free times that it may choose from."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from nhip.base.db import Connection
from nhip.base.i18n import Text
from nhip.calendar.items import PrivateLesson
from nhip.school.slots import bookings, busy, families, store
from nhip.school.slots.bookings import Booking
from nhip.school.slots.store import Slot


@dataclass(slots=True)
class Meeting:
    """One that a family can book or has booked: for one child, with one mentor, under one title."""

    learner_id: str
    learner_name: str | None
    title: str
    mentor_name: str | None
    booking: Booking | None = None
    free: list[Slot] = field(default_factory=list)

    @property
    def full_title(self) -> Text | str:
        return PrivateLesson(self.learner_name, self.mentor_name).for_family(self.title)


async def read(conn: Connection, booker_ids: Collection[str], now: datetime, zone: tzinfo) -> list[Meeting]:
    """A meeting whose times have all gone is listed too, with none free."""
    today = now.astimezone(zone).date()
    meetings: dict[tuple[str, str | None, str], Meeting] = {}
    for each in await bookings.made_by(conn, booker_ids, today, zone):
        if each.is_on and each.appointment.span.starts_at > now:
            meetings[each.learner_id, each.mentor_id, each.title.casefold()] = Meeting(
                each.learner_id, each.learner_name, each.title, each.host_name, each
            )
    if await store.any_since(conn, today):
        ties = await families.of_bookers(conn, booker_ids)
        mentor_ids = {tie.mentor_id for tie in ties}
        slots = [
            slot for slot in await store.since(conn, today, mentor_ids, zone) if slot.span.starts_at > now
        ]
        days = {slot.day for slot in slots}
        diary = await busy.read(conn, {*mentor_ids, *booker_ids}, days, zone)
        classes = await busy.classes(conn, {tie.learner_id for tie in ties}, days, zone)
        for slot in slots:
            is_free = not diary.obstacle([slot.mentor_id, *booker_ids], slot.span)
            for learner_id, name in {t.learner_id: t.learner_name for t in ties if t.opens(slot)}.items():
                meeting = meetings.setdefault(
                    (learner_id, slot.mentor_id, slot.title.casefold()),
                    Meeting(learner_id, name, slot.title, slot.mentor_name),
                )
                meeting.free += [slot] * (is_free and not classes.obstacle([learner_id], slot.span))
    return sorted(meetings.values(), key=lambda m: (m.learner_name or "", m.mentor_name or "", m.title))
