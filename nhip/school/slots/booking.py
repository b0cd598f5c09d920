"""Books, moves and cancels for a family. Each call is one transaction, so a refusal changes nothing."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pydantic import Field

from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.calendar.news import NotifyOptions
from nhip.runtime import Runtime
from nhip.school.slots import bookings, busy, families, mail, store
from nhip.school.slots.bookings import Booking
from nhip.school.slots.store import Slot, SlotId
from nhip.school.timetable.edit_models import Strict
from nhip.school.timetable.editor import Editor, editing

HAS_BEGUN = N_("This time has already begun or is over, so nothing was changed.")


class Pick(Strict):
    slot_id: SlotId
    learner_id: str = Field(max_length=200)


class Booked(NamedTuple):
    bookings: list[Booking]
    is_new: bool
    """False if the family had all of these times already."""
    is_mailed: bool


async def book(
    runtime: Runtime,
    actor: str,
    booker_ids: Collection[str],
    picks: Sequence[Pick],
    *,
    move: bool = False,
    in_name_of: str | None = None,
) -> Booked:
    """Books all the times or none. With `move`, each replaces the family's time for the same meeting.

    The bookers are those of one address. Staff say `in_name_of` which of them they book.
    """
    async with editing(runtime, Scope(actor)) as editor:
        ids, changed = [], []
        for pick in picks:
            booking_id, is_new = await _book(editor, booker_ids, pick, move, in_name_of)
            ids.append(booking_id)
            changed += [booking_id] * is_new
        mailed = set[str]()
        if changed:
            await editor.finish("slot.booked", changed[0], {"sessions": len(changed)}, NotifyOptions())
            mailed = await mail.confirm(editor.conn, editor.config, changed, editor.now)
        return Booked(await bookings.among(editor.conn, ids, editor.zone), bool(changed), bool(mailed))


async def _book(
    editor: Editor, booker_ids: Collection[str], pick: Pick, move: bool, in_name_of: str | None
) -> tuple[str, bool]:
    conn, zone = editor.conn, editor.zone
    ties = [
        tie
        for tie in await families.of_bookers(conn, [in_name_of] if in_name_of else booker_ids)
        if tie.learner_id == pick.learner_id
    ]
    if not ties:
        raise NotFoundError(N_("A time can be booked only for a learner of one's own family."))
    slot = await store.get(conn, pick.slot_id, zone)
    if not (tie := next((tie for tie in ties if tie.opens(slot)), None)):
        raise NotFoundError(N_("This time is only for the families of that mentor's learners."))
    theirs = await bookings.made_by(conn, booker_ids, editor.config.school.day_of(editor.now), zone)
    same = [each for each in theirs if each.is_for(pick.learner_id, slot)]
    if had := next((each for each in same if each.fills(slot)), None):
        return had.id, False
    await _require_free(editor, slot, booker_ids, tie)
    to_come = [each for each in same if each.appointment.span.starts_at > editor.now]
    if not (held := max(to_come, key=lambda each: each.is_on, default=None)):
        return await bookings.add(editor, slot, tie.learner_id, tie.booker_id), True
    if held.is_on and not move:
        raise ConflictError(
            N_("A time with this mentor is already booked for %(name)s. Move or cancel that one."),
            name=tie.learner_name or tie.learner_id,
        )
    await bookings.move(editor, held, slot)
    return held.id, True


async def _require_free(editor: Editor, slot: Slot, booker_ids: Collection[str], tie: families.Tie) -> None:
    if slot.span.starts_at <= editor.now:
        raise ConflictError(HAS_BEGUN)
    diary = await busy.read(editor.conn, {slot.mentor_id, *booker_ids}, [slot.day], editor.zone)
    if diary.obstacle([slot.mentor_id], slot.span):
        raise ConflictError(N_("This time is no longer free, so nothing was changed. Choose another."))
    if diary.obstacle(booker_ids, slot.span):
        raise ConflictError(N_("This overlaps another of the family's times. Choose another."))
    classes = await busy.classes(editor.conn, [tie.learner_id], [slot.day], editor.zone)
    if classes.obstacle([tie.learner_id], slot.span):
        raise ConflictError(
            N_("%(name)s has a class at that time. Choose another."), name=tie.learner_name or tie.learner_id
        )


async def cancel(runtime: Runtime, actor: str, booker_ids: Collection[str], booking_id: str) -> bool:
    """False if it was cancelled already."""
    async with editing(runtime, Scope(actor)) as editor:
        booking = await bookings.get(editor.conn, booking_id, editor.zone)
        if booking not in await bookings.made_by(editor.conn, booker_ids, booking.day, editor.zone):
            raise NotFoundError(bookings.NO_SUCH_BOOKING)
        if booking.is_on and booking.appointment.span.starts_at <= editor.now:
            raise ConflictError(HAS_BEGUN)
        await bookings.cancel(editor, [booking])
        if booking.is_on:
            await editor.finish("slot.cancelled", booking.id, {}, NotifyOptions())
            await mail.confirm(editor.conn, editor.config, [booking.id], editor.now)
        return booking.is_on
