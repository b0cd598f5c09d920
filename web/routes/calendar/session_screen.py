"""The console's page of one session: how it differs from its course, and cancelling it."""

from starlette.responses import Response

from nhip.base.permissions import Permission
from nhip.calendar import households, listings
from nhip.calendar.absences import reading as absences
from nhip.calendar.listings import Session
from nhip.calendar.times import session_span
from nhip.members import settings
from nhip.school.timetable import sessions
from nhip.school.timetable.edit_models import Onward, SessionEdit
from web.call import Call
from web.routes.calendar.asking_form import AskingForm, path_of
from web.routing import page

FIELDS = (
    "date",
    "start_time",
    "end_time",
    "title",
    "status",
    "mentor_id",
    "mode",
    "venue",
    "address",
    "meeting_url",
    "joining_details",
)


@page("GET", "/admin/sessions/{session_id:path}", Permission.TIMETABLE_READ)
async def session(call: Call, session_id: str) -> Response:
    return await _session_page(call, session_id)


@page("POST", "/admin/sessions/{session_id:path}", Permission.SESSIONS_EDIT, audit=None)
async def save_session(call: Call, session_id: str, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            stored = await listings.session(edit.conn, call.scope, session_id)
            await sessions.change(edit, session_id, form.with_end(form.changes(SessionEdit, _values(stored))))
            saved = await listings.session(edit.conn, call.scope, session_id)
        return call.redirect(path_of("courses", saved.course_id), _outcome(call, saved))
    return await _session_page(call, session_id, form)


def _values(session: Session) -> dict[str, object]:
    return {name: getattr(session, name) for name in FIELDS}


def _outcome(call: Call, saved: Session) -> str:
    """Gives the whole time, since its end may have moved with its start."""
    span = session_span(saved.date, saved.start_time, saved.end_time, call.config.school.zone)
    when = call.times.moment(saved.date) if span.all_day else call.times.span(span.starts_at, span.ends_at)
    if saved.status == "cancelled":
        return call.gettext("The session is cancelled: %(when)s.", when=when)
    return call.gettext("The session is saved: %(when)s.", when=when)


async def _session_page(call: Call, session_id: str, form: AskingForm | None = None) -> Response:
    async with call.db() as conn:
        row = await listings.session(conn, call.scope, session_id)
        course = await listings.course(conn, call.scope, await call.today(conn), row.course_id)
        stored = AskingForm.showing(_values(row))
        later = {each: await sessions.following(conn, session_id, each) for each in Onward}
        now, sees_learners = await call.now(conn), call.scope.allows(Permission.ROSTERS_READ)
        span = session_span(row.date, row.start_time, row.end_time, call.config.school.zone)
        is_to_come = row.status == "scheduled" and span.ends_at > now
        return call.render(
            "calendar/session.html",
            status=form.status if form else 200,
            form=form or stored,
            stored=stored,
            session=row,
            course=course,
            absences=await absences.of_session(conn, call.config, call.scope, session_id, now)
            if sees_learners
            else [],
            expected=await absences.expected_at(conn, call.scope, session_id)
            if sees_learners and is_to_come
            else [],
            later={each.value: len(rows) for each, rows in later.items()},
            moved=[each for each in later[Onward.RUN] if each["is_moved"]],
            mentors=await listings.mentors(conn, call.scope),
            households=await households.count(
                conn, [course.id], [row.mentor_id or course.mentor_id], [row.date]
            ),
            sends_mail=(await settings.read(conn, call.config)).calendar_mail,
        )
