"""The console's pages of a weekly run: making one, changing it from a day on, and removing it."""

from datetime import date

from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.permissions import Permission
from nhip.calendar import households, listings
from nhip.members import settings
from nhip.school.timetable import run_sessions, terms, weekly_runs
from nhip.school.timetable.run_models import RunEdit, WeeklyRun
from nhip.school.timetable.run_plan import ASPECTS, PATTERN
from nhip.school.timetable.terms import Term
from nhip.school.timetable.weekly_runs import StoredRun
from web.call import Call
from web.inputs import Id
from web.routes.calendar.asking_form import AskingForm, path_of
from web.routes.calendar.editing_api import editor
from web.routing import page

USUAL_WEEKS = 8


async def coming_terms(call: Call, conn: Connection) -> list[Term]:
    today = await call.today(conn)
    return [term for term in await terms.every(conn) if term.last_day >= today]


def new_run_form(coming: list[Term], today: date) -> AskingForm:
    """It runs for the rest of the nearest term, if there is one."""
    if not coming:
        return AskingForm.showing({"first_date": today, "weeks": USUAL_WEEKS, "weekdays": []})
    return AskingForm.showing({"term_id": coming[0].id, "weekdays": []})


@page("POST", "/admin/weekly-sessions/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def add_sessions(call: Call, course_id: str, form: AskingForm) -> Response:
    schedule = None
    with form:
        run = form.parse(WeeklyRun)
        async with form.editor(call) as edit:
            schedule = await weekly_runs.schedule(edit, run)
            await weekly_runs.create(edit, course_id, run)
        return call.redirect(path_of("courses", course_id), call.gettext("The sessions are added."))
    async with call.db() as conn:
        return call.render(
            "calendar/weekly_run.html",
            status=form.status,
            form=form,
            course=await listings.course(conn, call.scope, await call.today(conn), course_id),
            schedule=schedule,
            terms=await coming_terms(call, conn),
            mentors=await listings.mentors(conn, call.scope),
            today=await call.today(conn),
        )


@page("GET", "/admin/weekly-runs/{run_id}", Permission.COURSES_EDIT)
async def run(call: Call, run_id: Id) -> Response:
    return await _run_page(call, run_id)


@page("POST", "/admin/weekly-runs/{run_id}", Permission.COURSES_EDIT, audit=None)
async def save_run(call: Call, run_id: Id, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            stored = await weekly_runs.get(edit.conn, call.scope, call.config, run_id, edit.now)
            await weekly_runs.change(edit, run_id, form.with_end(form.changes(RunEdit, _values(stored))))
        return call.redirect(path_of("courses", stored.course_id), call.gettext("The weekly run is saved."))
    return await _run_page(call, run_id, form)


@page("POST", "/admin/weekly-runs/{run_id}/remove", Permission.COURSES_EDIT, audit=None)
async def remove_run(call: Call, run_id: Id) -> Response:
    async with editor(call) as edit:
        course_id = await weekly_runs.remove(edit, run_id, with_set=False)
    return call.redirect(path_of("courses", course_id), call.gettext("The sessions are removed."))


def _values(run: StoredRun) -> dict[str, object]:
    return run.model_dump(include={*PATTERN, "first_date", "last_date"})


async def _run_page(call: Call, run_id: int, form: AskingForm | None = None) -> Response:
    async with call.db() as conn:
        today = await call.today(conn)
        stored = await weekly_runs.get(conn, call.scope, call.config, run_id, await call.now(conn))
        course = await listings.course(conn, call.scope, today, stored.course_id)
        slots = (await run_sessions.slots_of(conn, [run_id]))[run_id]
        form = form or AskingForm.showing(_values(stored))
        return call.render(
            "calendar/run.html",
            status=form.status,
            form=form,
            run=stored,
            course=course,
            today=today,
            by_hand=[
                slot for slot in slots if slot.actual["date"] >= today and any(map(slot.has_own, ASPECTS))
            ],
            mentors=await listings.mentors(conn, call.scope),
            households=await households.count(conn, [course.id], [stored.mentor_id or course.mentor_id]),
            sends_mail=(await settings.read(conn, call.config)).calendar_mail,
        )
