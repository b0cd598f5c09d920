"""The console's page of terms and holidays."""

from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar.news import NotifyOptions
from nhip.members import settings
from nhip.school.timetable import holiday_edits, holidays, terms
from nhip.school.timetable.edit_models import NewHoliday
from nhip.school.timetable.run_models import NewTerm, TermEdit
from nhip.school.timetable.terms import Term
from web.call import Call
from web.inputs import Id
from web.routes.calendar.asking_form import AskingForm, Quiet
from web.routes.calendar.editing_api import editor
from web.routing import Nav, page

PATH = "/admin/terms"
OWN_PAGES = ("/admin/timetable/holidays", "/admin/next-term", "/admin/term-summary")


@page("GET", PATH, Permission.TIMETABLE_READ, nav=Nav(N_("Terms"), "calendar", 335, also=OWN_PAGES))
async def all_terms(call: Call) -> Response:
    return await _terms_page(call)


@page("POST", PATH, Permission.COURSES_EDIT, audit=None)
async def create_term(call: Call, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            await terms.create(edit, form.parse(NewTerm))
        return call.redirect(PATH, call.gettext("The term is saved. Now add its holidays."))
    return await _terms_page(call, term_form=form)


@page("GET", "/admin/terms/{term_id}", Permission.COURSES_EDIT)
async def term(call: Call, term_id: Id) -> Response:
    return await _term_page(call, term_id)


@page("POST", "/admin/terms/{term_id}", Permission.COURSES_EDIT, audit=None)
async def save_term(call: Call, term_id: Id, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            stored = await terms.get(edit.conn, term_id)
            await terms.change(edit, term_id, form.changes(TermEdit, _values(stored)))
        return call.redirect(PATH, call.gettext("The term is saved."))
    return await _term_page(call, term_id, form)


@page("POST", "/admin/terms/{term_id}/delete", Permission.COURSES_EDIT, audit=None)
async def delete_term(call: Call, term_id: Id) -> Response:
    async with editor(call) as edit:
        await terms.delete(edit, term_id)
    return call.redirect(PATH, call.gettext("The term is deleted."))


@page("GET", "/admin/timetable/holidays", Permission.TIMETABLE_READ)
async def all_holidays(call: Call) -> Response:
    return await _terms_page(call)


@page("POST", "/admin/timetable/holidays", Permission.CLOSURES_EDIT, audit=None)
async def add_holiday(call: Call, form: AskingForm) -> Response:
    with form:
        holiday = form.parse(NewHoliday)
        notify = NotifyOptions(tell=not form.parse(Quiet).quiet, message=holiday.name)
        async with form.editor(call) as edit:
            await holiday_edits.add(edit, holiday, notify)
        return call.redirect(PATH, call.gettext("The holiday is saved."))
    return await _terms_page(call, holiday_form=form)


@page("POST", "/admin/timetable/holidays/{holiday_id}/remove", Permission.CLOSURES_EDIT, audit=None)
async def remove_holiday(call: Call, holiday_id: Id) -> Response:
    async with editor(call) as edit:
        count = await holiday_edits.remove(edit, holiday_id)
    notice = call.gettext("The holiday is removed. Sessions that are on again: %(count)s.", count=count)
    return call.redirect(PATH, notice)


def _values(term: Term) -> dict[str, object]:
    return term.model_dump(include={*NewTerm.model_fields})


async def _terms_page(
    call: Call, term_form: AskingForm | None = None, holiday_form: AskingForm | None = None
) -> Response:
    sent = term_form or holiday_form
    async with call.db() as conn:
        today = await call.today(conn)
        return call.render(
            "calendar/terms.html",
            status=sent.status if sent else 200,
            today=today,
            terms=await terms.every(conn),
            holidays=await holidays.since(conn, today),
            term_form=term_form or AskingForm.showing({}),
            holiday_form=holiday_form or AskingForm.showing({}),
            sends_mail=(await settings.read(conn, call.config)).calendar_mail,
        )


async def _term_page(call: Call, term_id: int, form: AskingForm | None = None) -> Response:
    async with call.db() as conn:
        stored = await terms.get(conn, term_id)
        form = form or AskingForm.showing(_values(stored))
        sends_mail = (await settings.read(conn, call.config)).calendar_mail
    return call.render(
        "calendar/term.html", status=form.status, form=form, term=stored, sends_mail=sends_mail
    )
