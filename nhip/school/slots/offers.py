"""What a mentor or the office does with slots: offer them, book for a family, and withdraw them."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from nhip.base.errors import BadValueError, ConflictError, ForbiddenError, InvalidError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission, Scope
from nhip.calendar import lapsed_bookings, listings
from nhip.calendar.items import USUAL_SLOT_TITLE
from nhip.calendar.news import NotifyOptions
from nhip.calendar.times import Span, session_span
from nhip.runtime import Runtime
from nhip.school.entities.courses import COURSES
from nhip.school.slots import booking, bookings, busy, families, mail, store
from nhip.school.slots.bookings import Booking
from nhip.school.slots.busy import Busy, Diary
from nhip.school.slots.store import Slot
from nhip.school.timetable.edit_models import Date, Strict, Time, Words
from nhip.school.timetable.editor import Editor, editing
from nhip.sending import due_work

MAX_MENTORS = 200
PersonId = Annotated[str, Field(max_length=200)]


class Offer(Strict):
    mentor_id: PersonId | None = Field(None, description="A signed-in mentor may leave it out.")
    mentor_ids: list[PersonId] = Field([], max_length=MAX_MENTORS, description="Several mentors at once.")
    date: Date
    start_time: Time
    end_time: Time
    minutes: int = Field(ge=5, le=240, description="The length of each slot.")
    title: Words = Field(None, description="A family holds one time a child, mentor and title.")
    venue: Words = None
    meeting_url: Words = Field(None, description="Makes them online. Only whoever books sees it.")

    @model_validator(mode="after")
    def _is_a_stretch(self) -> Self:
        if not (self.start_time and self.end_time and self.start_time < self.end_time):
            raise BadValueError(N_("Give a start, and an end that is later on the same day."))
        return self


class Offered(NamedTuple):
    slots: list[Slot]
    without_room: dict[str, str]
    """By id, the names of the mentors who got none."""


class CalledOff(NamedTuple):
    bookings: list[Booking]
    untold: list[Booking]
    """Those whose booker could not be mailed."""


def own_mentor_ids(scope: Scope, permission: Permission) -> Collection[str] | None:
    """Whose slots the caller may reach. None is everyone's."""
    if scope.mentor:
        return scope.mentor.ids
    scope.require(permission)
    return None


def require_own(scope: Scope, mentor_ids: Collection[str | None]) -> None:
    own = own_mentor_ids(scope, Permission.SESSIONS_EDIT)
    if own is not None and not {*mentor_ids} <= {*own}:
        raise ForbiddenError(N_("These are another mentor's slots."))


async def offer(runtime: Runtime, scope: Scope, wish: Offer) -> Offered:
    """Cuts the stretch into slots around all that each mentor already has, her slots included."""
    mentor_ids = {*wish.mentor_ids, *filter(None, [wish.mentor_id])}
    if not mentor_ids and scope.mentor:
        mentor_ids = {scope.mentor.id}
    require_own(scope, mentor_ids)
    async with editing(runtime, Scope(scope.actor)) as editor:
        conn, zone = editor.conn, editor.zone
        names = {each.id: each.name or each.id for each in await listings.mentors(conn, editor.scope)}
        if not mentor_ids or not mentor_ids <= names.keys():
            raise InvalidError(N_("Choose at least one mentor, and only mentors who are active."))
        title = wish.title or Text(USUAL_SLOT_TITLE).worded(editor.config.school.locale)
        await _require_bookable(editor, title, wish)
        stretch = session_span(wish.date, wish.start_time, wish.end_time, zone)
        if stretch.ends_at <= editor.now:
            raise InvalidError(booking.HAS_BEGUN)
        diary = await busy.read(conn, mentor_ids, [wish.date], zone)
        for slot in await store.since(conn, wish.date, mentor_ids, zone):
            diary.add(slot.mentor_id, Busy(slot.span, "booking"))
        rows = [
            {"mentor_id": mentor_id, "title": title, "venue": wish.venue, "meeting_url": wish.meeting_url}
            | {"date": str(wish.date), "start_time": str(start), "end_time": str(end)}
            for mentor_id in sorted(mentor_ids)
            for span in _cut(stretch, timedelta(minutes=wish.minutes), diary, mentor_id, editor.now)
            for start, end in [(span.starts_at.astimezone(zone).time(), span.ends_at.astimezone(zone).time())]
        ]
        if not rows:
            raise ConflictError(_why_none(diary.obstacle(mentor_ids, stretch)))
        slots = await store.among(conn, await store.add(conn, rows), zone)
        await editor.finish("slots.offered", str(wish.date), {"slots": len(slots)})
    left_out = mentor_ids - {slot.mentor_id for slot in slots}
    return Offered(slots, {each: name for each, name in names.items() if each in left_out})


async def _require_bookable(editor: Editor, title: str, wish: Offer) -> None:
    """Tries the course that a booking would make, so that its rules refuse the mentor and not a family."""
    trial = editor.conn.transaction()
    await trial.start()
    try:
        await editor.insert(COURSES, bookings.course_row(title, wish.venue, wish.meeting_url))
    finally:
        await trial.rollback()


def _cut(stretch: Span, length: timedelta, diary: Diary, mentor_id: str, now: datetime) -> Iterator[Span]:
    start = stretch.starts_at
    while (span := Span(start, start + length)).ends_at <= stretch.ends_at:
        obstacle = diary.obstacle([mentor_id], span)
        if not obstacle and start > now:
            yield span
        start = obstacle.span.ends_at if obstacle else span.ends_at


def _why_none(obstacle: Busy | None) -> str:
    match obstacle and obstacle.reason:
        case "closed":
            return N_("No slots were added: the school is closed on that day.")
        case "away":
            return N_("No slots were added: the mentor is away on that day.")
        case None:
            return N_("No slots were added: the time is shorter than one slot.")
    return N_("No slots were added: lessons or earlier slots already fill that time.")


async def book_for(
    runtime: Runtime, scope: Scope, guardian_id: str, pick: booking.Pick, *, move: bool
) -> booking.Booked:
    """Books under the rules that the family would meet itself."""
    async with runtime.pool.acquire() as conn:
        require_own(scope, [(await store.get(conn, pick.slot_id, runtime.config.school.zone)).mentor_id])
        booker_ids = await families.around(conn, guardian_id)
    return await booking.book(runtime, scope.actor, booker_ids, [pick], move=move, in_name_of=guardian_id)


async def withdraw(
    runtime: Runtime, scope: Scope, slot_ids: Collection[int], answer: str | None = None
) -> tuple[int, CalledOff]:
    """Takes slots away and cancels their bookings, about which a form is asked first. Says how many went."""
    async with editing(runtime, Scope(scope.actor), answer) as editor:
        slots = await store.among(editor.conn, slot_ids, editor.zone)
        mentor_ids = {slot.mentor_id for slot in slots}
        require_own(scope, mentor_ids)
        if not slots:
            return 0, CalledOff([], [])
        booked = [
            each
            for each in await bookings.made_with(editor.conn, mentor_ids, slots[0].day, editor.zone)
            if each.appointment.span.starts_at > editor.now and any(map(each.fills, slots))
        ]
        editor.ask(
            Text(N_("The booking for %(name)s will be cancelled."), name=each.learner_name or each.learner_id)
            for each in booked
        )
        await store.delete(editor.conn, [slot.id for slot in slots])
        detail = {"slots": len(slots)}
        return len(slots), await _call_off(editor, booked, "slots.withdrawn", str(slots[0].day), detail)


async def withdraw_free(runtime: Runtime, scope: Scope, mentor_id: str | None) -> int:
    """Ends the booking: takes away every slot that nobody has. With no mentor, all that the caller may."""
    require_own(scope, [mentor_id] if mentor_id else [])
    mentor_ids = [mentor_id] if mentor_id else own_mentor_ids(scope, Permission.SESSIONS_EDIT)
    async with editing(runtime, Scope(scope.actor)) as editor:
        today = editor.config.school.day_of(editor.now)
        booked = await bookings.made_with(editor.conn, mentor_ids, today, editor.zone)
        slots = await store.since(editor.conn, today, mentor_ids, editor.zone)
        if ids := [slot.id for slot in slots if not any(each.fills(slot) for each in booked)]:
            await store.delete(editor.conn, ids)
            await editor.finish("slots.withdrawn", str(slots[0].day), {"slots": len(ids)})
        return len(ids)


async def cancel(runtime: Runtime, scope: Scope, booking_id: str) -> CalledOff:
    """Cancels a family's booking, and leaves its slot free."""
    async with editing(runtime, Scope(scope.actor)) as editor:
        found = await bookings.get(editor.conn, booking_id, editor.zone)
        require_own(scope, [found.mentor_id])
        if not found.is_on:
            return CalledOff([], [])
        if found.appointment.span.starts_at <= editor.now:
            raise ConflictError(booking.HAS_BEGUN)
        return await _call_off(editor, [found], "slot.cancelled", found.id, {})


async def cancel_lapsed(runtime: Runtime, task: due_work.DueTask) -> None:
    async with editing(runtime, Scope("system")) as editor:
        ids = await lapsed_bookings.find(editor.conn, editor.now)
        for each in await bookings.among(editor.conn, ids, editor.zone):
            await _call_off(editor, [each], "slot.cancelled", each.id, {})


async def _call_off(
    editor: Editor, booked: Sequence[Booking], action: str, subject: str, detail: dict[str, int]
) -> CalledOff:
    await bookings.cancel(editor, booked)
    await editor.finish(action, subject, detail, NotifyOptions())
    told = await mail.call_off(editor.conn, editor.config, [each.id for each in booked], editor.now)
    return CalledOff([*booked], [each for each in booked if each.id not in told])
