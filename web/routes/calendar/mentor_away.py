"""The console's page for a mentor who is away: her sessions are cancelled or get a substitute."""

from datetime import timedelta
from typing import Annotated, Any, NamedTuple

from asyncpg import Record
from starlette.responses import Response

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import listings
from nhip.calendar.items import Appointment
from nhip.school.timetable import closure_plans, closures
from nhip.school.timetable.edit_models import Trimmed
from web.call import Call
from web.forms.state import FormState
from web.routes.calendar import closing_form
from web.routes.calendar.closing_form import Days, DaysQuery
from web.routing import KB, page

# A form takes 1,000 fields, and nobody goes through even this many one by one.
MOST_CHOSEN_SINGLY = 200
CANCEL, KEEP, BY = "cancel", "keep", "by:"


class AwayQuery(DaysQuery):
    mentor_id: Annotated[str | None, Trimmed] = None


class Absence(NamedTuple):
    days: Days
    mentor_id: str | None
    mentors: dict[str, str]
    """The names of all who may teach, by id."""
    sessions: list[Record]
    has_slots: bool


@page("GET", "/admin/away", Permission.TIMETABLE_READ)
async def choose(call: Call, query: AwayQuery) -> Response:
    return await _page(call, await _absence(call, query), FormState.showing({}))


@page("POST", "/admin/away", Permission.CLOSURES_EDIT, audit=None, body_limit=512 * KB)
async def save(call: Call, query: AwayQuery, form: FormState) -> Response:
    absence = await _absence(call, query)
    if not form.values.get("press"):
        with form:
            if not absence.mentor_id:
                raise InvalidError(N_("Choose the mentor who is away."))
            carried = [
                (name, value) for name, value in form.values.items() if name.startswith("for") and value
            ]
            return await closing_form.submit(
                call,
                form,
                absence.days,
                _choices(absence, form),
                carried=carried,
                mentors=absence.mentors,
                span_of=lambda row: Appointment.of(row, call.config.school.zone).span,
            )
    return await _page(call, absence, form)


def _choices(absence: Absence, form: FormState) -> dict[str, Any]:
    """The menu `for` holds for each session whose own menu, `for.ID`, is left alone."""
    chosen = {
        row["id"]: str(form.values.get(f"for.{row['id']}") or form.values.get("for") or CANCEL)
        for row in absence.sessions
    }
    concerned = [session_id for session_id, choice in chosen.items() if choice != KEEP]
    if chosen and not concerned:
        raise InvalidError(N_("All the sessions would go ahead as planned, so there is nothing to do."))
    return {
        "mentor_id": absence.mentor_id,
        "session_ids": concerned if len(concerned) < len(chosen) else None,
        "substitutes": {
            key: choice.removeprefix(BY) for key, choice in chosen.items() if choice.startswith(BY)
        },
    }


async def _absence(call: Call, query: AwayQuery) -> Absence:
    async with call.db() as conn:
        mentors = {each.id: each.name or each.id for each in await listings.mentors(conn, call.scope)}
        days, mentor_id = (
            await query.days(call, conn),
            query.mentor_id if query.mentor_id in mentors else None,
        )
        sessions, has_slots = [], False
        if mentor_id and not days.problem:
            sessions = await closure_plans.sessions_in(
                conn, call.config, days.first, days.last, days.now, mentor_id
            )
            has_slots = await closure_plans.has_slots(
                conn, call.config, days.first, days.last, days.now, mentor_id
            )
    return Absence(days, mentor_id, mentors, sessions, has_slots)


async def _page(call: Call, absence: Absence, form: FormState) -> Response:
    days = absence.days
    async with call.db() as conn:
        standing = await closures.standing(conn, days.today)
    return call.render(
        "calendar/mentor_away.html",
        status=form.status,
        form=form,
        **absence._asdict(),
        tomorrow=days.today + timedelta(days=1),
        one_by_one=len(absence.sessions) <= MOST_CHOSEN_SINGLY,
        span_of=lambda row: Appointment.of(row, call.config.school.zone).span,
        absences=[each for each in standing if each.is_absence],
    )
