"""Terms, holidays and weekly runs for operators. In a PATCH, an absent field stays and null clears."""

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.calendar import listings
from nhip.school.timetable import terms, weekly_runs
from nhip.school.timetable.run_models import NewTerm, RunEdit, TermEdit
from nhip.school.timetable.terms import Term
from nhip.school.timetable.weekly_runs import StoredRun
from web.call import Call
from web.inputs import Id
from web.routes.calendar.editing_api import editor
from web.routing import api


class Terms(BaseModel):
    items: list[Term]


class RunQuery(BaseModel):
    course_id: str


class Runs(BaseModel):
    items: list[StoredRun]


class ChangedRun(BaseModel):
    run: StoredRun
    added: list[str]
    changed: list[str]
    cancelled: list[str]
    kept: list[str] = Field(description="The sessions that keep what was changed by hand.")


@api("GET", "/api/admin/terms", Permission.TIMETABLE_READ)
async def all_terms(call: Call) -> Terms:
    """Every term, earliest first."""
    async with call.db() as conn:
        return Terms(items=await terms.every(conn))


@api("POST", "/api/admin/terms", Permission.COURSES_EDIT, status=201, audit=None)
async def create_term(call: Call, body: NewTerm) -> Term:
    """Makes a term. The weekly runs within its dates that have no term join it."""
    async with editor(call) as edit:
        return await terms.get(edit.conn, await terms.create(edit, body))


@api("PATCH", "/api/admin/terms/{term_id}", Permission.COURSES_EDIT, audit=None)
async def edit_term(call: Call, term_id: Id, body: TermEdit) -> Term:
    """Changes a term. The runs that begin in its first week or end in its last follow its dates."""
    async with editor(call) as edit:
        await terms.change(edit, term_id, body)
        return await terms.get(edit.conn, term_id)


@api("DELETE", "/api/admin/terms/{term_id}", Permission.COURSES_EDIT, audit=None)
async def delete_term(call: Call, term_id: Id) -> None:
    """Deletes a term. Its runs and sessions stay."""
    async with editor(call) as edit:
        await terms.delete(edit, term_id)


@api("GET", "/api/admin/weekly-runs", Permission.TIMETABLE_READ)
async def runs(call: Call, query: RunQuery) -> Runs:
    """A course's weekly runs."""
    async with call.db() as conn:
        await listings.course(conn, call.scope, await call.today(conn), query.course_id)
        now = await call.now(conn)
        return Runs(items=await weekly_runs.of_course(conn, call.scope, call.config, query.course_id, now))


@api("PATCH", "/api/admin/weekly-runs/{run_id}", Permission.COURSES_EDIT, audit=None)
async def edit_run(call: Call, run_id: Id, body: RunEdit) -> ChangedRun:
    """Changes a run's later sessions, cancelled ones too. New dates add or cancel sessions."""
    async with editor(call) as edit:
        synced = await weekly_runs.change(edit, run_id, body)
        run = await weekly_runs.get(edit.conn, call.scope, call.config, run_id, edit.now)
    return ChangedRun(run=run, **vars(synced))
