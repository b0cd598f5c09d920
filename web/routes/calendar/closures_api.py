"""Closures and mentors' absences over the admin API."""

from datetime import timedelta

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.school.timetable import closing, closure_plans, closure_reports, closures
from nhip.school.timetable.closure_plans import NewClosure, Preview
from nhip.school.timetable.closure_reports import ClosureReport
from nhip.school.timetable.closures import Closure
from nhip.school.timetable.edit_models import Reason, Strict
from web.call import Call
from web.inputs import Id
from web.routes.calendar.editing_api import editor
from web.routing import api

LISTED_FOR = timedelta(days=30)


class Sending(Strict):
    despite_stop: bool = Field(False, description="After stop-all, an admin must set this to send.")


class Closing(Sending, NewClosure):
    pass


class Reversal(Sending, Reason):
    tell: bool = Field(False, description="Mails everyone concerned, also if the closure told nobody.")


class ClosingReport(ClosureReport):
    was_closed_already: bool = Field(description="Someone else had done all this, and the report is theirs.")


class Closures(BaseModel):
    items: list[Closure]


@api("POST", "/api/admin/closures", Permission.CLOSURES_EDIT, status=201, audit=None)
async def close_day(call: Call, body: Closing) -> ClosingReport:
    """Closes days, or one mentor's sessions in them. Each address is mailed once, at once."""
    async with editor(call) as edit:
        closed = await closing.close(edit, body, call.scope, despite_stop=body.despite_stop)
    return ClosingReport(**dict(await closure(call, closed.id)), was_closed_already=closed.was_closed_already)


@api("POST", "/api/admin/closures/preview", Permission.CLOSURES_EDIT, audit=None)
async def preview(call: Call, body: Closing) -> Preview:
    """What a closure would do, with its texts and its substitutes' clashes. It changes nothing."""
    async with call.db() as conn:
        now = await call.now(conn)
        plan = await closure_plans.make(conn, call.config, body, now)
        return await closure_plans.preview(conn, call.scope, call.runtime, body, plan, now)


@api("GET", "/api/admin/closures", Permission.TIMETABLE_READ)
async def recent(call: Call) -> Closures:
    """Closures and absences of the last 30 days, and those to come."""
    async with call.db() as conn:
        return Closures(items=[*await closures.since(conn, await call.today(conn) - LISTED_FOR)])


@api("GET", "/api/admin/closures/{closure_id}", Permission.TIMETABLE_READ)
async def closure(call: Call, closure_id: Id) -> ClosureReport:
    """A closure, with how far its mail has got."""
    async with call.db() as conn:
        return await closure_reports.report(conn, call.scope, call.config, closure_id, await call.now(conn))


@api("POST", "/api/admin/closures/{closure_id}/reverse", Permission.CLOSURES_EDIT, audit=None)
async def reverse(call: Call, closure_id: Id, body: Reversal) -> ClosureReport:
    """Puts the sessions back on, and tells those who had been told. Repeating it repeats nothing."""
    async with editor(call) as edit:
        await closing.reverse(
            edit, closure_id, body, call.scope, despite_stop=body.despite_stop, tell=body.tell
        )
    return await closure(call, closure_id)


@api("POST", "/api/admin/closures/{closure_id}/tell", Permission.CLOSURES_EDIT, audit=None)
async def tell_rest(call: Call, closure_id: Id, body: Sending) -> ClosureReport:
    """Tells the households whose mail was stopped, or was never written. Nobody gets it twice."""
    async with editor(call) as edit:
        await closing.tell_rest(edit, closure_id, call.scope, despite_stop=body.despite_stop)
    return await closure(call, closure_id)
