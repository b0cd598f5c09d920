"""The console's Close a day: one or more days, for the whole school or some of its classes."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

from asyncpg import Record
from starlette.responses import Response

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import week
from nhip.calendar.items import Appointment
from nhip.school.timetable import closure_plans, closure_reports, closures
from web.call import Call
from web.forms.state import FormState
from web.routes.calendar import closing_form, closures_api
from web.routes.calendar.closing_form import Days, DaysQuery
from web.routing import KB, Nav, page

Tick = tuple[str, str]
"""A box's name and value."""


class CloseQuery(DaysQuery):
    """A holiday's link fills in the form."""

    quiet: bool = False
    message: str = ""


@dataclass
class Classes:
    """The boxes of the form: one for each course, and one for all of a mentor's private lessons."""

    days: Days
    sessions: dict[Tick, list[Record]] = field(default_factory=lambda: defaultdict(list))

    def values(self, name: str) -> list[str]:
        return [value for each, value in self.sessions if each == name]


BOXES = ("course_ids", "lessons_of")


@page("GET", "/admin/closures", Permission.TIMETABLE_READ, nav=Nav(N_("Close a day"), "alert", 320))
async def choose(call: Call, query: CloseQuery) -> Response:
    classes = await _classes(call, query)
    typed = {"quiet": query.quiet, "message": query.message}
    return await _page(
        call, classes, FormState.showing(typed | {name: classes.values(name) for name in BOXES})
    )


@page("POST", "/admin/closures", Permission.CLOSURES_EDIT, audit=None, body_limit=512 * KB)
async def close(call: Call, query: DaysQuery, form: FormState) -> Response:
    classes, press = await _classes(call, query), form.values.get("press")
    for name in BOXES:
        form.values[name] = (
            classes.values(name) if press == "all" else [] if press == "none" else form.ticked(name)
        )
    if not press:
        with form:
            ticks = [(name, value) for name in BOXES for value in form.values[name]]
            if classes.sessions and not ticks:
                raise InvalidError(N_("Tick at least one class."))
            # At the last press the preview's word holds, so that a class added meanwhile is closed too.
            is_last = "idempotency_key" in form.values
            whole = "whole_school" in form.values if is_last else classes.sessions.keys() <= {*ticks}
            lessons = [row["course_id"] for tick in ticks for row in classes.sessions.get(tick, ())]
            course_ids = None if whole else sorted({*form.values["course_ids"], *lessons})
            if course_ids == []:
                raise InvalidError(N_("No classes are left in these days."))
            carried = [*ticks, *([("whole_school", "on")] if whole else [])]
            return await closing_form.submit(
                call, form, classes.days, {"course_ids": course_ids}, carried=carried
            )
    return await _page(call, classes, form)


async def _classes(call: Call, query: DaysQuery) -> Classes:
    call.scope.require_whole_school()
    async with call.db() as conn:
        classes = Classes(days := await query.days(call, conn))
        if not days.problem:
            for row in await closure_plans.sessions_in(conn, call.config, days.first, days.last, days.now):
                lessons = "lessons_of", f"mentor:{row['mentor_id'] or ''}"
                classes.sessions[
                    lessons if row["private_learner_id"] else ("course_ids", row["course_id"])
                ].append(row)
    return classes


async def _page(call: Call, classes: Classes, form: FormState) -> Response:
    days, zone = classes.days, call.config.school.zone
    async with call.db() as conn:
        standing = [] if days.problem else await closures.standing(conn, days.first, days.last)
        unfinished = await closure_reports.unfinished(conn, standing, days.now)
        length = 0 if days.problem else (days.last - days.first).days + 1
        entries = await week.read(conn, call.scope, days.first, zone, length) if length else {}
    items = (each.item for day in entries.values() for each in day)
    return call.render(
        "calendar/close_day.html",
        status=form.status,
        form=form,
        days=days,
        tomorrow=days.today + timedelta(days=1),
        classes=classes.sessions,
        span_of=lambda row: Appointment.of(row, zone).span,
        standing=standing,
        unfinished=[each.id for each in unfinished],
        events={item.id: item for item in items if item.type == "event" and not item.appointment.cancelled},
        closures=(await closures_api.recent(call)).items,
    )
