"""The console's Courses screen: a course's defaults, its weekly runs and sessions, and who is in it."""

from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import households, listings, rosters
from nhip.calendar.listings import Course
from nhip.members import settings
from nhip.school.doubles.courses import is_empty
from nhip.school.timetable import courses, weekly_runs
from nhip.school.timetable.edit_models import CourseEdit, Date, NewCourse
from web.call import Call
from web.inputs import Form
from web.routes.calendar.asking_form import AskingForm, path_of
from web.routes.calendar.editing_api import CourseQuery, course_detail, editor, page_of_courses
from web.routes.calendar.runs_screen import coming_terms, new_run_form
from web.routes.slots import staff_pages as slot_pages
from web.routing import Nav, page

FIELDS = (
    *("title", "summary", "status", "mentor_id"),
    *("mode", "venue", "address", "meeting_url", "joining_details"),
)
OWN_PAGES = (
    "/admin/new-course",
    "/admin/new-lesson",
    "/admin/end-lesson",
    "/admin/merge-course",
    "/admin/sessions",
    "/admin/weekly-sessions",
    "/admin/weekly-runs",
)


class PersonSearch(BaseModel):
    find: str = Field("", max_length=100, description="Part of the name or address of someone to enrol.")


class EnrolmentForm(Form):
    person_id: str
    status: Literal["active", "withdrawn"]
    first_day: Date | None = None


@page("GET", "/admin/courses", Permission.TIMETABLE_READ, nav=Nav(N_("Courses"), "book", 330, also=OWN_PAGES))
async def all_courses(call: Call, query: CourseQuery) -> Response:
    """Private lessons are listed only when they are asked for, or searched."""
    if query.private is None and not query.q.strip():
        query = query.model_copy(update={"private": False})
    async with call.db() as conn:
        counts = await listings.lesson_counts(conn, call.scope)
    listed = await page_of_courses(call, query)
    return call.render("calendar/courses.html", page=listed, query=query, lesson_counts=counts)


@page("GET", "/admin/new-course", Permission.COURSES_EDIT)
async def new_course(call: Call) -> Response:
    return await _new_course_page(call, AskingForm.showing({"mode": "offline", "status": "hidden"}))


@page("POST", "/admin/new-course", Permission.COURSES_EDIT, audit=None)
async def create_course(call: Call, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            course_id = await courses.create(edit, form.parse(NewCourse))
        notice = call.gettext("The course is created. Now add its sessions and its learners.")
        return call.redirect(path_of("courses", course_id), notice)
    return await _new_course_page(call, form)


@page("GET", "/admin/courses/{course_id:path}", Permission.TIMETABLE_READ)
async def course(call: Call, course_id: str, query: PersonSearch) -> Response:
    return await _course_page(call, course_id, find=query.find)


@page("POST", "/admin/courses/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def save_course(call: Call, course_id: str, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            stored = await listings.course(edit.conn, call.scope, await call.today(edit.conn), course_id)
            await courses.change(edit, course_id, form.changes(CourseEdit, _values(stored)))
        return call.redirect(path_of("courses", course_id), call.gettext("The course is saved."))
    return await _course_page(call, course_id, form=form)


@page("POST", "/admin/enrollments/{course_id:path}", Permission.PEOPLE_EDIT, audit=None)
async def enrol(call: Call, course_id: str, form: EnrolmentForm) -> Response:
    async with editor(call) as edit:
        await courses.enrol(edit, course_id, form.person_id, form.status, form.first_day)
    notice = N_("The learner is enrolled.") if form.status == "active" else N_("The learner is withdrawn.")
    return call.redirect(path_of("courses", course_id), call.gettext(notice))


def _values(course: Course) -> dict[str, object]:
    return {name: getattr(course, name) for name in FIELDS}


async def _new_course_page(call: Call, form: AskingForm) -> Response:
    async with call.db() as conn:
        mentors = await listings.mentors(conn, call.scope)
    return call.render("calendar/new_course.html", status=form.status, form=form, mentors=mentors)


async def _course_page(
    call: Call, course_id: str, form: AskingForm | None = None, find: str = ""
) -> Response:
    detail = await course_detail(call, course_id)
    if detail.course.booker_id:
        return call.redirect(slot_pages.path_of(detail.course.mentor_id))
    form = form or AskingForm.showing(_values(detail.course))
    async with call.db() as conn:
        now, today = await call.now(conn), await call.today(conn)
        terms = await coming_terms(call, conn)
        return call.render(
            "calendar/course.html",
            status=form.status,
            form=form,
            run_form=new_run_form(terms, today),
            terms=terms,
            course=detail.course,
            sessions=detail.sessions,
            runs=await weekly_runs.of_course(conn, call.scope, call.config, course_id, now),
            roster=await rosters.of_course(conn, call.scope, course_id),
            is_empty=await is_empty(conn, course_id),
            find=find,
            found=await rosters.candidates(conn, call.scope, course_id, find) if find.strip() else None,
            mentors=await listings.mentors(conn, call.scope),
            households=await households.count(conn, [course_id], [detail.course.mentor_id]),
            sends_mail=(await settings.read(conn, call.config)).calendar_mail,
            today=today,
        )
