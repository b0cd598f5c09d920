"""The recipient's own switch for class reminders, on the calendar page and behind the mail's link."""

from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.i18n import N_
from nhip.calendar import class_reminders
from nhip.mail.links import PATH
from nhip.members import settings
from web.call import Call
from web.family_page import Place, Visit, part
from web.inputs import Form
from web.routes.calendar.agenda_api import address_of
from web.routes.calendar.signed_reader import address_by_link
from web.routing import Access, page

SWITCHED = {True: N_("Class reminders are on."), False: N_("Class reminders are off.")}


class ReminderForm(Form):
    wanted: bool = False


@part(Place.SETTINGS, "family/class_reminders.html", order=20)
async def own_reminders(call: Call, conn: Connection, visit: Visit) -> dict[str, bool] | None:
    if not (await settings.read(conn, call.config)).class_reminders:
        return None
    return {"wanted": await class_reminders.are_wanted(conn, visit.address_id)}


@page("POST", "/calendar/class-reminders", Access.PERSON)
async def switch(call: Call, form: ReminderForm) -> Response:
    async with call.db() as conn:
        await class_reminders.switch(conn, call.config, address_of(call), form.wanted, await call.now(conn))
    return call.redirect("/calendar", call.gettext(SWITCHED[form.wanted]))


@page("GET", PATH + "/class-reminders", Access.SIGNED)
async def switch_page(call: Call) -> Response:
    public_id = call.runtime.links.read_class_reminders(call.request.query_params)
    async with call.db() as conn:
        wanted = await class_reminders.are_wanted(conn, await address_by_link(call, conn, public_id))
    return call.render("calendar/class_reminders.html", wanted=wanted)


@page("POST", PATH + "/class-reminders", Access.SIGNED)
async def switch_by_link(call: Call, form: ReminderForm) -> Response:
    public_id = call.runtime.links.read_class_reminders(call.request.query_params)
    async with call.db() as conn:
        address_id = await address_by_link(call, conn, public_id)
        await class_reminders.switch(conn, call.config, address_id, form.wanted, await call.now(conn))
    return call.redirect(f"{call.route.path}?{call.request.url.query}", call.gettext(SWITCHED[form.wanted]))
