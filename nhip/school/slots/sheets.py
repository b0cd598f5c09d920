"""Reads each mentor's slots with who has booked them, for her and for the office."""

from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import Literal, NamedTuple

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.calendar.times import Span
from nhip.school.slots import bookings, busy, families, offers, store
from nhip.school.slots.bookings import Booking
from nhip.school.slots.store import Slot

State = Literal["free", "booked", "over", "closed", "away", "busy"]


class Line(NamedTuple):
    """A booking that was moved by hand has no slot."""

    day: date
    span: Span
    title: str
    state: State
    slot: Slot | None
    booking: Booking | None


@dataclass(slots=True)
class Sheet:
    mentor_id: str
    mentor_name: str | None
    lines: list[Line] = field(default_factory=list)

    def count(self, state: State) -> int:
        return sum(line.state == state for line in self.lines)


async def read(
    conn: Connection, scope: Scope, mentor_id: str | None, now: datetime, zone: tzinfo
) -> list[Sheet]:
    """From today on, by the mentor's name. With no mentor, all that the caller may see."""
    mentor_ids = offers.own_mentor_ids(scope, Permission.ROSTERS_READ)
    if mentor_id:
        if mentor_ids is not None:
            offers.require_own(scope, [mentor_id])
        mentor_ids = [mentor_id]
    today, sheets = now.astimezone(zone).date(), dict[str, Sheet]()
    slots = await store.since(conn, today, mentor_ids, zone)
    diary = await busy.read(conn, {slot.mentor_id for slot in slots}, {slot.day for slot in slots}, zone)
    unfilled = {(slot.mentor_id, slot.span.starts_at): slot for slot in slots}
    for each in await bookings.made_with(conn, mentor_ids, today, zone):
        if each.mentor_id:
            span = each.appointment.span
            filled = unfilled.pop((each.mentor_id, span.starts_at), None)
            sheet = sheets.setdefault(each.mentor_id, Sheet(each.mentor_id, each.mentor_name))
            sheet.lines.append(Line(each.day, span, each.title, "booked", filled, each))
    for slot in unfilled.values():
        sheet = sheets.setdefault(slot.mentor_id, Sheet(slot.mentor_id, slot.mentor_name))
        sheet.lines.append(Line(slot.day, slot.span, slot.title, _state(slot, diary, now), slot, None))
    for sheet in sheets.values():
        sheet.lines.sort(key=lambda line: line.span.starts_at)
    return sorted(sheets.values(), key=lambda sheet: sheet.mentor_name or "")


def _state(slot: Slot, diary: busy.Diary, now: datetime) -> State:
    match diary.obstacle([slot.mentor_id], slot.span):
        case None:
            return "free" if slot.span.starts_at > now else "over"
        case busy.Busy(reason="closed" | "away" as reason):
            return reason
    return "busy"


async def not_booked(conn: Connection, sheet: Sheet) -> list[str]:
    """The names of the learners who could have one of the free slots, and have no time on the sheet."""
    free = [line.slot for line in sheet.lines if line.slot and line.state == "free"]
    booked = {line.booking.learner_id for line in sheet.lines if line.booking}
    ties = await families.of_mentors(conn, [sheet.mentor_id]) if free else []
    waiting = {
        t.learner_id: t.learner_name for t in ties if t.learner_id not in booked and any(map(t.opens, free))
    }
    return [name or learner_id for learner_id, name in waiting.items()]
