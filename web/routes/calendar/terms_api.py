"""Terms, holidays and weekly runs for operators. In a PATCH, an absent field stays and null clears."""

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.calendar import listings
from nhip.calendar.listings import Session
from nhip.calendar.news import NotifyOptions
from nhip.school.timetable import holiday_edits, holidays, terms, weekly_runs
from nhip.school.timetable.edit_models import NewHoliday
from nhip.school.timetable.holidays import Holiday
from nhip.school.timetable.run_models import NewTerm, RunEdit, TermEdit, WeeklyRun
from nhip.school.timetable.terms import Term
from nhip.school.timetable.weekly_runs import StoredRun
from web.call import Call
from web.inputs import Id
from web.routes.calendar.editing_api import editor
from web.routing import api


class Terms(BaseModel):
    items: list[Term]


class Holidays(BaseModel):
    items: list[Holiday]


class Following(BaseModel):
    update_runs: bool = Field(False, description="Whether the weekly runs that exist follow, with mail.")


class NewSessions(WeeklyRun):
    course_id: str


class Sessions(BaseModel):
    run_id: int
    items: list[Session]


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


@api("GET", "/api/admin/holidays", Permission.TIMETABLE_READ)
async def all_holidays(call: Call) -> Holidays:
    """The holidays that are not over."""
    async with call.db() as conn:
        return Holidays(items=await holidays.since(conn, await call.today(conn)))


@api("POST", "/api/admin/holidays", Permission.CLOSURES_EDIT, status=201, audit=None)
async def add_holiday(call: Call, body: NewHoliday, query: Following) -> Holiday:
    """Makes later weekly runs skip these days. It cancels sessions only with `update_runs`."""
    async with editor(call) as edit:
        holiday_id = await holiday_edits.add(edit, body, NotifyOptions(), update_runs=query.update_runs)
        return next(each for each in await holidays.since(edit.conn, body.first_day) if each.id == holiday_id)


@api("DELETE", "/api/admin/holidays/{holiday_id}", Permission.CLOSURES_EDIT, audit=None)
async def remove_holiday(call: Call, holiday_id: Id, query: Following) -> None:
    """Removes a holiday. It adds or restores sessions only with `update_runs`."""
    async with editor(call) as edit:
        await holiday_edits.remove(edit, holiday_id, update_runs=query.update_runs)


@api("POST", "/api/admin/sessions", Permission.COURSES_EDIT, status=201, audit=None)
async def add_sessions(call: Call, body: NewSessions) -> Sessions:
    """Makes a weekly run for each weekday, less holidays. 409, and none is made, if a session exists."""
    async with editor(call) as edit:
        run_id, ids = await weekly_runs.create(edit, body.course_id, body)
        rows = await listings.sessions(edit.conn, call.scope, body.course_id)
        return Sessions(run_id=run_id, items=[row for row in rows if row.id in ids])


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


@api("DELETE", "/api/admin/weekly-runs/{run_id}", Permission.COURSES_EDIT, audit=None)
async def remove_run(call: Call, run_id: Id) -> None:
    """Deletes the runs that one call made, with their sessions. Answers 409 once people know of them."""
    async with editor(call) as edit:
        await weekly_runs.remove(edit, run_id, with_set=True)
