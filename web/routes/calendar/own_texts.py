"""A guardian's own switch for texts, on the calendar page."""

from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.school.people import texting
from web.call import Call
from web.family_page import Place, Visit, part
from web.inputs import Form
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, page


class TextsForm(Form):
    person_id: str
    number: str
    wanted: bool


@part(Place.SETTINGS, "family/texts.html", order=50)
async def own_answers(call: Call, conn: Connection, visit: Visit) -> object:
    return await texting.of_address(conn, call.runtime, visit.address_id, visit.now)


@page("POST", "/calendar/texts", Access.PERSON)
async def switch_texts(call: Call, form: TextsForm) -> Response:
    try:
        async with call.db() as conn, conn.transaction():
            await texting.record_own(
                conn, call.runtime, address_of(call), form.person_id, form.number, form.wanted
            )
    except ConflictError as error:
        return call.redirect("/calendar", call.gettext(error), tone="warn")
    if form.wanted:
        return call.redirect("/calendar", call.gettext("Your yes to texts is on record."))
    return call.redirect("/calendar", call.gettext("You will get no more texts at this number."))
