"""The pages on which a mentor cancels, puts back or moves a session."""

from typing import Literal
from urllib.parse import quote

from starlette.responses import Response

from nhip.calendar import households, listings, teaching
from nhip.calendar.listings import Session
from nhip.school.timetable import own_sessions
from nhip.school.timetable.edit_models import SessionEdit
from nhip.sending import stop_all
from web.call import Call
from web.navigation import TEACHING
from web.routes.calendar.asking_form import AskingForm
from web.routing import Access, page

Step = Literal["cancel", "put-back", "move"]


@page("GET", TEACHING + "/cancel/{session_id:path}", Access.MENTOR)
async def cancel_page(call: Call, session_id: str) -> Response:
    return await _form_page(call, "cancel", session_id)


@page("POST", TEACHING + "/cancel/{session_id:path}", Access.MENTOR)
async def cancel(call: Call, session_id: str, form: AskingForm) -> Response:
    form.values["status"] = "cancelled"
    return await _save(call, "cancel", session_id, form)


@page("GET", TEACHING + "/put-back/{session_id:path}", Access.MENTOR)
async def put_back_page(call: Call, session_id: str) -> Response:
    return await _form_page(call, "put-back", session_id)


@page("POST", TEACHING + "/put-back/{session_id:path}", Access.MENTOR)
async def put_back(call: Call, session_id: str, form: AskingForm) -> Response:
    form.values["status"] = "scheduled"
    return await _save(call, "put-back", session_id, form)


@page("GET", TEACHING + "/move/{session_id:path}", Access.MENTOR)
async def move_page(call: Call, session_id: str) -> Response:
    return await _form_page(call, "move", session_id)


@page("POST", TEACHING + "/move/{session_id:path}", Access.MENTOR)
async def move(call: Call, session_id: str, form: AskingForm) -> Response:
    return await _save(call, "move", session_id, form)


def _times(session: Session) -> dict[str, object]:
    return {"date": session.date, "start_time": session.start_time}


async def _save(call: Call, step: Step, session_id: str, form: AskingForm) -> Response:
    with form:
        async with form.editor(call, asks_if_unheard=False) as editor:
            await teaching.session(editor.conn, call.scope, editor.zone, session_id)
            stored = await listings.session(editor.conn, call.scope, session_id)
            edit = form.changes(SessionEdit, _times(stored))
            is_news = await own_sessions.change(editor, session_id, edit)
            saved = await teaching.session(editor.conn, call.scope, editor.zone, session_id)
        path = f"{TEACHING}/sessions/{quote(session_id)}"
        if not is_news:
            return call.redirect(path, call.gettext("It was so already. Nothing was changed."), tone="info")
        if saved.appointment.cancelled:
            return call.redirect(path, call.gettext("It is cancelled. The families will be emailed."))
        if step == "put-back":
            return call.redirect(
                path, call.gettext("It is back on. Whoever heard that it was cancelled is emailed.")
            )
        # A substitute who moves it far ahead sees it again only when it is near.
        return call.redirect(
            path if call.scope.covers(saved.course_id) else TEACHING,
            call.gettext("It is moved. The families will be emailed."),
        )
    return await _form_page(call, step, session_id, form)


async def _form_page(call: Call, step: Step, session_id: str, form: AskingForm | None = None) -> Response:
    async with call.db() as conn:
        item = await teaching.session(conn, call.scope, call.config.school.zone, session_id)
        stored = await listings.session(conn, call.scope, session_id)
        return call.render(
            "teaching/change.html",
            status=form.status if form else 200,
            step=step,
            item=item,
            may_put_back=await own_sessions.may_put_back(conn, call.scope, session_id),
            form=form or AskingForm.showing(_times(stored)),
            households=await households.count(conn, [stored.course_id], [], [stored.date]),
            unreachable=await households.unreachable(conn, [stored.course_id], [stored.date]),
            stopped=own_sessions.STOPPED if await stop_all.is_active(conn) else None,
            now=await call.now(conn),
        )
