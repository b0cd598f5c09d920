"""A mentor's pages of one class and of one session: who is in it, and how to reach their guardians."""

from starlette.responses import Response

from nhip.base.errors import NotFoundError
from nhip.base.permissions import NOT_YOUR_CLASS
from nhip.calendar import rosters, teaching
from nhip.school.timetable import own_sessions
from web.call import Call
from web.navigation import TEACHING
from web.routing import Access, page


@page("GET", TEACHING + "/classes/{course_id:path}", Access.MENTOR)
async def class_page(call: Call, course_id: str) -> Response:
    async with call.db() as conn:
        found = next(
            (each for each in await teaching.classes(conn, call.scope) if each.id == course_id), None
        )
        if found is None:
            raise NotFoundError(NOT_YOUR_CLASS)
        zone, today = call.config.school.zone, await call.today(conn)
        return call.render(
            "teaching/class.html",
            taught=found,
            learners=await rosters.for_mentor(conn, call.scope, course_id),
            sessions=await teaching.sessions(conn, call.scope, zone, today, course_id=course_id),
        )


@page("GET", TEACHING + "/sessions/{session_id:path}", Access.MENTOR)
async def session_page(call: Call, session_id: str) -> Response:
    async with call.db() as conn:
        item = await teaching.session(conn, call.scope, call.config.school.zone, session_id)
        assert item.course_id
        return call.render(
            "teaching/session.html",
            item=item,
            learners=await rosters.for_mentor(conn, call.scope, item.course_id, session_id),
            may_put_back=await own_sessions.may_put_back(conn, call.scope, session_id),
            is_own_class=call.scope.covers(item.course_id),
            now=await call.now(conn),
        )
