"""The pages on which a mentor or the office offers slots, sees who has booked, and books for a family."""

from typing import NamedTuple
from urllib.parse import urlencode

from pydantic import Field, Json
from starlette.responses import Response

from nhip.base.errors import ConflictError, InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import listings
from nhip.calendar.items import USUAL_SLOT_TITLE
from nhip.members import settings
from nhip.school.slots import families, invitation, offers, sheets, store
from nhip.school.slots.booking import Pick
from nhip.school.slots.offers import CalledOff, Offer, PersonId
from nhip.school.slots.store import SlotId
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form
from web.routes.calendar.asking_form import AskingForm
from web.routes.slots.family_page import whose_and_when
from web.routes.slots.staff_api import OfMentor
from web.routes.writing.notices import PATH as NOTICES
from web.routing import page

PATH = "/admin/slots"
USUAL_MINUTES = 15


class Shown(OfMentor):
    sheets: bool = Field(False, description="Every mentor's list, for printing.")


class Ticked(Form):
    slot_id: list[SlotId] = Field([])
    answer: str = Field("", alias="_answer")


class Pair(NamedTuple):
    guardian_id: PersonId
    learner_id: PersonId


class Family(Form):
    family: Json[Pair]
    move: bool = False


def path_of(mentor_id: str | None) -> str:
    return f"{PATH}?{urlencode({'mentor_id': mentor_id})}" if mentor_id else PATH


@page("GET", PATH, Permission.ROSTERS_READ, mentors=True)
async def slots_page(call: Call, query: Shown) -> Response:
    return await _sheets_page(call, query, AskingForm.showing({}))


async def _sheets_page(call: Call, query: Shown, form: AskingForm) -> Response:
    in_full = bool(query.mentor_id or query.sheets or call.scope.mentor)
    async with call.db() as conn:
        now = await call.now(conn)
        found = await sheets.read(conn, call.scope, query.mentor_id, now, call.config.school.zone)
        return call.render(
            "slots/sheets.html",
            status=form.status,
            form=form,
            query=query,
            now=now,
            sheets=found,
            in_full=in_full,
            not_booked={each.mentor_id: await sheets.not_booked(conn, each) for each in found if in_full},
            sends_receipts=(await settings.read(conn, call.config)).booking_mail,
        )


@page("GET", PATH + "/new", Permission.SESSIONS_EDIT, mentors=True)
async def offer_page(call: Call, query: OfMentor) -> Response:
    usual = {"title": call.gettext(USUAL_SLOT_TITLE), "minutes": USUAL_MINUTES}
    chosen = [query.mentor_id] if query.mentor_id else []
    return await _offer_page(call, FormState.showing(usual | {"mentor_ids": chosen, "everyone": False}))


@page("POST", PATH + "/new", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def offer(call: Call, form: FormState) -> Response:
    with form:
        wish = form.parse(Offer)
        if form.values.get("everyone"):
            wish = wish.model_copy(update={"mentor_ids": [each.id for each in await _mentors(call)]})
        offered = await offers.offer(call.runtime, call.scope, wish)
        said = call.gettext("Slots added: %(count)s.", count=len(offered.slots))
        if names := ", ".join(offered.without_room.values()):
            said += " " + call.gettext("There was no room for any for: %(names)s.", names=names)
        mentor_ids = {slot.mentor_id for slot in offered.slots}
        back = path_of(mentor_ids.pop() if len(mentor_ids) == 1 else None)
        return call.redirect(back, said, tone="warn" if names else "good")
    return await _offer_page(call, form)


async def _mentors(call: Call) -> list[listings.Mentor]:
    async with call.db() as conn:
        return [] if call.scope.mentor else await listings.mentors(conn, call.scope)


async def _offer_page(call: Call, form: FormState) -> Response:
    return call.render("slots/offer.html", status=form.status, form=form, mentors=await _mentors(call))


@page("POST", PATH + "/withdraw", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def withdraw(call: Call, query: Shown, form: AskingForm) -> Response:
    with form:
        ticked = form.parse(Ticked)
        if not ticked.slot_id:
            raise InvalidError(N_("Tick the slots to withdraw."))
        count, called_off = await offers.withdraw(call.runtime, call.scope, ticked.slot_id, ticked.answer)
        said = call.gettext("Slots withdrawn: %(count)s.", count=count)
        return _after_calling_off(call, query.mentor_id, said, called_off)
    return await _sheets_page(call, query, form)


@page("POST", PATH + "/withdraw-free", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def withdraw_free(call: Call, query: OfMentor) -> Response:
    count = await offers.withdraw_free(call.runtime, call.scope, query.mentor_id)
    return call.redirect(path_of(query.mentor_id), call.gettext("Slots withdrawn: %(count)s.", count=count))


@page("POST", PATH + "/bookings/{booking_id}/cancel", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def cancel(call: Call, booking_id: str, query: OfMentor) -> Response:
    try:
        called_off = await offers.cancel(call.runtime, call.scope, booking_id)
    except ConflictError as error:
        return call.redirect(path_of(query.mentor_id), call.gettext(error), tone="warn")
    return _after_calling_off(call, query.mentor_id, call.gettext("The booking is cancelled."), called_off)


def _after_calling_off(call: Call, mentor_id: str | None, said: str, called_off: CalledOff) -> Response:
    if told := len(called_off.bookings) - len(called_off.untold):
        said += " " + call.gettext("Cancelled bookings whose family is being emailed: %(count)s.", count=told)
    if names := ", ".join(each.booker_name or each.booker_id for each in called_off.untold):
        said += " " + call.gettext("No email can go, so please tell: %(names)s.", names=names)
    return call.redirect(path_of(mentor_id), said, tone="warn" if names else "good")


@page("POST", PATH + "/post", Permission.NOTICES_SEND, audit=None, mentors=True)
async def draft_post(call: Call, query: OfMentor) -> Response:
    try:
        async with call.db() as conn:
            key = await invitation.draft(conn, call.scope, call.school, query.mentor_id, await call.now(conn))
    except ConflictError as error:
        return call.redirect(path_of(query.mentor_id), call.gettext(error), tone="warn")
    return call.redirect(f"{NOTICES}/drafts/{key}/text")


@page("GET", PATH + "/{slot_id}/book", Permission.SESSIONS_EDIT, mentors=True)
async def book_page(call: Call, slot_id: SlotId) -> Response:
    return await _book_page(call, slot_id, FormState.showing({"move": False}))


@page("POST", PATH + "/{slot_id}/book", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def book(call: Call, slot_id: SlotId, form: FormState) -> Response:
    with form:
        chosen = form.parse(Family)
        guardian_id, learner_id = chosen.family
        pick = Pick(slot_id=slot_id, learner_id=learner_id)
        booked = await offers.book_for(call.runtime, call.scope, guardian_id, pick, move=chosen.move)
        [one] = booked.bookings
        said = call.gettext("Booked: %(times)s.", times=whose_and_when(call, one))
        if booked.is_new and not booked.is_mailed:
            name = one.booker_name or one.booker_id
            said += " " + call.gettext("No email can go, so please tell: %(names)s.", names=name)
        return call.redirect(path_of(one.mentor_id), said)
    return await _book_page(call, slot_id, form)


async def _book_page(call: Call, slot_id: int, form: FormState) -> Response:
    async with call.db() as conn:
        slot = await store.get(conn, slot_id, call.config.school.zone)
        offers.require_own(call.scope, [slot.mentor_id])
        ties = [tie for tie in await families.of_mentors(conn, [slot.mentor_id]) if tie.opens(slot)]
    return call.render(
        "slots/book.html", status=form.status, form=form, slot=slot, ties=ties, back=path_of(slot.mentor_id)
    )
