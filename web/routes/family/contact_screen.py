"""The office says how families reach it."""

from starlette.responses import Response

from nhip.base import phones
from nhip.base.errors import BadValueError
from nhip.base.permissions import Permission
from nhip.school import office_contact
from nhip.school.office_contact import Contact
from web.call import Call
from web.forms.state import FormState
from web.routing import page

PATH = "/admin/welcome/contact"


@page("GET", PATH, Permission.SETTINGS_READ)
async def contact_form(call: Call) -> Response:
    async with call.db() as conn:
        form = FormState.showing(_values(call, await office_contact.read(conn)))
    return call.render("family/contact_form.html", form=form)


@page("POST", PATH, Permission.SETTINGS_EDIT, audit="contact.changed")
async def save_contact(call: Call, form: FormState) -> Response:
    with form:
        typed = form.parse(Contact)
        try:
            typed.phone = typed.phone and phones.parse(typed.phone.strip(), call.school.phone_region)
        except BadValueError as error:
            raise form.refuse("phone", error) from None
        async with call.transaction() as conn:
            stored = await office_contact.read(conn, lock=True)
            form.require_unchanged(_values(call, stored))
            given = {name: getattr(typed, name) for name in Contact.model_fields if name in form.values}
            await office_contact.write(conn, call.scope, stored.model_copy(update=given))
        return call.redirect(PATH, call.gettext("Saved."))
    return call.render("family/contact_form.html", status=form.status, form=form)


def _values(call: Call, contact: Contact) -> dict[str, object]:
    return contact.model_dump() | {
        "phone": contact.phone and phones.show(contact.phone, call.school.phone_region)
    }
