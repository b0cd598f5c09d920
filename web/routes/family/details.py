"""An adult's own phone and language, and how to reach the office."""

from starlette.responses import Response

from nhip.base import languages, phones
from nhip.base.db import Connection
from nhip.base.i18n import N_, Joined, Text
from nhip.base.permissions import Scope
from nhip.mail.senders import Senders
from nhip.school import edits, office_contact
from nhip.school.people import own_details, texting
from nhip.school.people.own_details import Adult, Correction
from web.call import LANGUAGE_COOKIE, Call
from web.family_page import Place, Visit, part
from web.forms.state import FormState
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, page

PATH = "/calendar/details"


@part(Place.SETTINGS, "family/details.html", order=40)
async def adults(call: Call, conn: Connection, visit: Visit) -> list[Adult]:
    return await own_details.adults_at(conn, visit.address_id, visit.today)


@part(Place.SETTINGS, "family/contact.html", order=90)
async def contact(call: Call, conn: Connection, visit: Visit) -> office_contact.Contact:
    """Until an address is set for it, the office is where replies to mail go."""
    stored = await office_contact.read(conn)
    stored.email = stored.email or Senders(call.branding.over(call.config)).reply_to
    return stored


@page("GET", PATH, Access.PERSON)
async def details_form(call: Call) -> Response:
    return await _form_page(call)


@page("POST", PATH, Access.PERSON)
async def correct(call: Call, form: FormState) -> Response:
    address_id = address_of(call)
    with form:
        correction = form.parse(Correction)
        async with edits.editing(call.runtime, Scope(call.caller.actor)) as edit:
            today = call.config.school.day_of(edit.now)
            before = await own_details.owner(edit.conn, address_id, today)
            form.require_unchanged(_values(call, before))
            if correction.locale not in (None, *_languages(call, before)):
                raise form.refuse("locale", Text(N_("Choose one of the school's languages.")))
            await own_details.correct(edit, call.runtime, address_id, correction)
            after = await own_details.owner(edit.conn, address_id, today)
            textable = await texting.of_address(edit.conn, call.runtime, address_id, edit.now)
        said = [Text(N_("Your details are saved."))]
        if textable and after.phone != before.phone:
            is_on = textable[0].standing is texting.TextStanding.TEXTED
            said.append(Text(N_("Texts are on.") if is_on else N_("Texts are off.")))
        if after.locale == before.locale:
            return call.redirect("/calendar", call.gettext(Joined(" ", said)))
        # The language switch would otherwise go on overriding what she has just chosen.
        call.set_cookie(LANGUAGE_COOKIE, "", 0)
        return call.redirect(
            "/calendar", Joined(" ", said).worded(call.config.school.locale_for(after.locale))
        )
    return await _form_page(call, form)


def _values(call: Call, adult: Adult) -> dict[str, object]:
    return {
        "phone": adult.phone and phones.show(adult.phone, call.school.phone_region),
        "locale": adult.locale,
    }


def _languages(call: Call, adult: Adult) -> list[str]:
    return list(dict.fromkeys(filter(None, (*call.school.offered_languages, adult.locale))))


async def _form_page(call: Call, form: FormState | None = None) -> Response:
    async with call.db() as conn:
        adult = await own_details.owner(conn, address_of(call), await call.today(conn))
    form = form or FormState.showing(_values(call, adult))
    return call.render(
        "family/details_form.html",
        status=form.status,
        form=form,
        adult=adult,
        languages=[(tag, languages.name(tag)) for tag in _languages(call, adult)],
        has_texts=bool(call.config.sms.provider),
    )
