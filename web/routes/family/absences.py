"""Marking a learner absent from the family's page."""

from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError, NotFoundError
from nhip.base.i18n import N_, Joined, Text
from nhip.calendar.absences import reading
from nhip.calendar.absences.marking import AlreadyAbsentError, Marked, NewAbsence
from web.call import Call
from web.family_page import Place, Visit, part
from web.forms.state import FormState
from web.inputs import Id
from web.routes.calendar.agenda_api import address_of
from web.routes.family import absences_api
from web.routing import Access, page

PATH = "/calendar/absences"
SEEN_BY = {
    "mentor": N_("The mentor can see it."),
    "some_mentors": N_("The office can see it, but not every mentor."),
    "office": N_(
        "Only the office can see it. The mentor is not told, so contact the school if it is urgent."
    ),
}
NOTE_LOST = N_("Your note was not saved.")


@part(Place.NEWS, "family/absences.html", order=10)
async def own_absences(call: Call, conn: Connection, visit: Visit) -> dict[str, object] | None:
    household = await reading.of_household(conn, call.config, visit.address_id, visit.now)
    return {"household": household, "seen_by": SEEN_BY} if household.absences else None


@page("GET", PATH, Access.PERSON)
async def absence_form(call: Call) -> Response:
    return await _form_page(call)


@page("POST", PATH, Access.PERSON)
async def mark(call: Call, form: FormState) -> Response:
    with form:
        new = form.parse(NewAbsence)
        try:
            marked = await absences_api.mark(call, new)
        except (ConflictError, ForbiddenError, NotFoundError) as error:
            said = Joined(" ", [error, Text(NOTE_LOST)] if new.note else [error])
            tone = "info" if isinstance(error, AlreadyAbsentError) else "warn"
            return call.redirect("/calendar", call.gettext(said), tone=tone)
        return await _confirm(call, marked)
    return await _form_page(call, form)


@page("POST", PATH + "/{absence_id}/take-back", Access.PERSON)
async def take_back(call: Call, absence_id: Id) -> Response:
    try:
        await absences_api.take_back(call, absence_id)
    except (ConflictError, ForbiddenError, NotFoundError) as error:
        return call.redirect("/calendar", call.gettext(error), tone="warn")
    return call.redirect("/calendar", call.gettext("The absence is taken back."))


async def _confirm(call: Call, marked: Marked) -> Response:
    async with call.db() as conn:
        household = await reading.of_household(conn, call.config, address_of(call), await call.now(conn))
    absence = next((one for one in household.absences if one.id == marked.id), None)
    if absence is None:
        return call.redirect("/calendar", call.gettext("Saved."))
    said = Text(N_("%(name)s is marked absent."), name=absence.learner.name or absence.learner.id)
    seen = SEEN_BY[absence.seen_by] if absence.sessions else N_("There is no class on those days yet.")
    tone = "good" if absence.seen_by == "mentor" else "info"
    return call.redirect("/calendar", call.gettext(Joined(" ", [said, Text(seen)])), tone=tone)


async def _form_page(call: Call, form: FormState | None = None) -> Response:
    async with call.db() as conn:
        now = await call.now(conn)
        household = await reading.of_household(conn, call.config, address_of(call), now)
    today = call.config.school.day_of(now)
    form = form or FormState.showing({"first_day": today})
    return call.render(
        "family/absent_days.html", status=form.status, form=form, household=household, today=today
    )
