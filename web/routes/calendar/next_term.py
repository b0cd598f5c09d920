"""Starts the next term from this one: its dates, who leaves, a preview, and the undo."""

import hashlib
from collections.abc import Sequence

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.responses import Response

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission
from nhip.calendar.news import NotifyOptions
from nhip.school.timetable import holiday_edits, holidays, questions, terms
from nhip.school.timetable.edit_models import NewHoliday
from nhip.school.timetable.rollover import copying, pupils, record
from nhip.school.timetable.rollover.copying import Choices, Named, Outcome
from nhip.school.timetable.rollover.pupils import Enrolment, Key
from nhip.school.timetable.rollover.record import Undo
from nhip.school.timetable.run_models import NewTerm
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form, Id
from web.routes.calendar.editing_api import editor
from web.routing import MB, api, page

HOLIDAY_ROWS = 4
_SHOWN = TypeAdapter(list[tuple[str, str, bool]])
"""Each enrolment that the page listed, and whether it was to end already."""


class Target(BaseModel):
    to: Id | None = Field(None, description="The term to copy into. Left out, it is the next.")
    new: bool = Field(False, description="Make that term first.")


class Ticks(Form):
    to: Id
    shown: str
    stays: list[int] = Field([], description="Places in `shown`.")
    also: list[Id] = Field([], description="Runs to copy although they ended early.")
    confirmed: str = Field("", description="The digest of the choices that were previewed.")


@api("POST", "/api/admin/terms/{term_id}/rollover", Permission.COURSES_EDIT, body_limit=MB, audit=None)
async def roll_over(call: Call, term_id: Id, body: Choices) -> Outcome:
    """Copies a term's weekly runs into a later term. Enrolments go on, but for those who leave."""
    return await copying.roll_over(call.runtime, call.scope, term_id, body)


@api("POST", "/api/admin/rollovers/{rollover_id}/undo", Permission.COURSES_EDIT, audit=None)
async def undo_rollover(call: Call, rollover_id: Id) -> Undo:
    """Takes a rollover back, but for runs that have begun, been mailed about or been changed."""
    async with editor(call) as edit:
        return await record.undo(edit, rollover_id)


@page("GET", "/admin/terms/{term_id}/next", Permission.COURSES_EDIT)
async def next_term(call: Call, term_id: Id, query: Target) -> Response:
    async with call.db() as conn:
        term = await terms.get(conn, term_id)
        later = [each.id for each in await terms.every(conn) if each.first_day > term.last_day]
    if query.new or not (query.to or later):
        return await _new_term_page(call, term_id, FormState.showing({}))
    return await _list_page(call, term_id, query.to or later[0])


@page("POST", "/admin/terms/{term_id}/next/new", Permission.COURSES_EDIT, audit=None)
async def make_next_term(call: Call, term_id: Id, form: FormState) -> Response:
    with form:
        new, days_off = form.parse(NewTerm), _typed_holidays(form)
        async with editor(call) as edit:
            for holiday in days_off:
                await holiday_edits.add(edit, holiday, NotifyOptions())
            to_term = await terms.get(edit.conn, await terms.create(edit, new))
            copying.require_later(await terms.get(edit.conn, term_id), to_term)
        return call.redirect(f"/admin/terms/{term_id}/next?to={to_term.id}")
    return await _new_term_page(call, term_id, form)


@page("POST", "/admin/terms/{term_id}/next", Permission.COURSES_EDIT, body_limit=4 * MB, audit=None)
async def start_next_term(call: Call, term_id: Id, form: Ticks) -> Response:
    choices = _choices(form)
    is_preview = form.confirmed != _digest(choices)
    outcome = await roll_over(call, term_id, choices.model_copy(update={"dry_run": is_preview}))
    if is_preview:
        return await _list_page(call, term_id, form.to, choices, outcome)
    if outcome.id is None:
        return call.redirect(
            f"/admin/terms/{term_id}/next?to={form.to}", call.gettext("This was done already.")
        )
    return call.redirect(f"/admin/rollovers/{outcome.id}", call.gettext("The next term is on the calendar."))


@page("GET", "/admin/rollovers/{rollover_id}", Permission.COURSES_EDIT)
async def rollover(call: Call, rollover_id: Id) -> Response:
    async with call.db() as conn:
        found, today = await record.get(conn, rollover_id), await call.today(conn)
        undo = await record.foresee_undo(conn, call.scope, call.config, found, today)
        to_term = await terms.get(conn, found.to_term_id)
    return call.render("calendar/rollover.html", rollover=found, undo=undo, to_term=to_term, today=today)


@page("POST", "/admin/rollovers/{rollover_id}/undo", Permission.COURSES_EDIT, audit=None)
async def undo(call: Call, rollover_id: Id) -> Response:
    done = await undo_rollover(call, rollover_id)
    notice = call.gettext(
        "Weekly runs removed: %(runs)s. Enrolments put back: %(count)s.",
        runs=done.runs,
        count=done.enrollments,
    )
    return call.redirect(f"/admin/rollovers/{rollover_id}", notice)


def _typed_holidays(form: FormState) -> list[NewHoliday]:
    found = []
    for n in range(HOLIDAY_ROWS):
        typed = {name: form.values.get(f"holiday{n}_{name}", "") for name in NewHoliday.model_fields}
        if any(text.strip() for text in typed.values()):
            try:
                found.append(NewHoliday.model_validate(typed))
            except ValidationError as error:
                problem = Text(N_("A holiday needs a name and a first day."))
                raise form.refuse(f"holiday{n}_{error.errors()[0]['loc'][0]}", problem) from None
    return found


def _choices(form: Ticks) -> Choices:
    """Only what was ticked or unticked counts, so someone who was enrolled meanwhile is no leaver."""
    try:
        shown = _SHOWN.validate_json(form.shown)
    except ValidationError:
        raise InvalidError(N_("The form arrived damaged. Open its page again.")) from None
    choices, ticked = Choices(to_term_id=form.to, also_run_ids=form.also), {*form.stays}
    for n, (person_id, course_id, was_leaving) in enumerate(shown):
        if was_leaving == (n in ticked):
            named = Named(person_id=person_id, course_id=course_id)
            (choices.staying if was_leaving else choices.leaving).append(named)
    return choices


def _digest(choices: Choices) -> str:
    return hashlib.sha256(choices.model_dump_json().encode()).hexdigest()[:16]


def _ticked(enrolled: Sequence[Enrolment], choices: Choices | None) -> set[Key]:
    keys = {each.key for each in enrolled if not each.is_leaving}
    if choices:
        keys |= {Key(each.person_id, each.course_id) for each in choices.staying}
        keys -= {Key(each.person_id, each.course_id) for each in choices.leaving}
    return keys


async def _new_term_page(call: Call, term_id: int, form: FormState) -> Response:
    async with call.db() as conn:
        term = await terms.get(conn, term_id)
        known = await holidays.since(conn, term.last_day)
    return call.render(
        "calendar/new_next_term.html",
        status=form.status,
        form=form,
        term=term,
        holidays=known,
        rows=HOLIDAY_ROWS,
    )


async def _list_page(
    call: Call, term_id: int, to_id: int, choices: Choices | None = None, preview: Outcome | None = None
) -> Response:
    async with call.db() as conn:
        term, to_term = await terms.get(conn, term_id), await terms.get(conn, to_id)
        copying.require_later(term, to_term)
        enrolled = [each for each in await pupils.of_term(conn, call.scope, term, to_term) if each.is_active]
        days_off = await holidays.since(conn, to_term.first_day)
        return call.render(
            "calendar/next_term.html",
            term=term,
            to_term=to_term,
            later=[each for each in await terms.every(conn) if each.first_day > term.last_day],
            holidays=[each for each in days_off if each.first_day <= to_term.last_day],
            earlier=await record.from_term(conn, term_id),
            enrolled=enrolled,
            shown=_SHOWN.dump_json([(*each.key, each.is_leaving) for each in enrolled]).decode(),
            ticked=_ticked(enrolled, choices),
            also=choices.also_run_ids if choices else [],
            digest=choices and _digest(choices),
            preview=preview,
            clashes=preview and questions.worded(preview.clashes),
            today=await call.today(conn),
        )
