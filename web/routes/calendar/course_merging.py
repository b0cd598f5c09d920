"""The page that merges two courses, and the button that deletes an empty one."""

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base.errors import ConflictError, InvalidError
from nhip.base.permissions import Permission
from nhip.calendar import listings
from nhip.school.doubles import courses
from web.call import Call
from web.inputs import Form
from web.routes.admin import doubles as api
from web.routes.calendar.asking_form import path_of
from web.routing import page


class Other(BaseModel):
    other_id: str | None = None


class MergeForm(Form):
    other_id: str


@page("GET", "/admin/merge-course/{course_id:path}", Permission.COURSES_EDIT)
async def merge_page(call: Call, course_id: str, query: Other) -> Response:
    async with call.db() as conn:
        today = await call.today(conn)
        course = await listings.course(conn, call.scope, today, course_id)
        titles = await courses.partners(conn, course)
        other = await listings.course(conn, call.scope, today, query.other_id) if query.other_id else None
    merged, obstacle = None, None
    if other:
        try:
            pair = courses.Pair(other_id=other.id)
            merged = await api.merge_courses(call, course_id, api.MergeQuery(dry_run=True), pair)
        except (ConflictError, InvalidError) as error:
            obstacle = error
    return call.render(
        "calendar/merge_course.html",
        course=course,
        other=other,
        titles=titles,
        merged=merged,
        obstacle=obstacle,
    )


@page("POST", "/admin/merge-course/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def merge(call: Call, course_id: str, form: MergeForm) -> Response:
    await api.merge_courses(call, course_id, api.MergeQuery(), courses.Pair(other_id=form.other_id))
    return call.redirect(path_of("courses", course_id), call.gettext("The two are now one."))


@page("POST", "/admin/delete-course/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def delete(call: Call, course_id: str) -> Response:
    await api.delete_course(call, course_id)
    return call.redirect("/admin/courses", call.gettext("The course is deleted."))
