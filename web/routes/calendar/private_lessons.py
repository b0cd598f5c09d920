"""Starting and ending a private lesson, by form or by API."""

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission
from nhip.base.text import fold
from nhip.calendar import households, listings
from nhip.members import settings
from nhip.members.groups import choices
from nhip.school.people import profile, search
from nhip.school.people.search import ListedPerson
from nhip.school.timetable import lesson_edits, lesson_lists, terms
from nhip.school.timetable.lesson_edits import LessonEnd, NewLesson, StartedLesson
from web.call import Call
from web.routes.calendar.asking_form import AskingForm, Quiet, typed_translations
from web.routes.calendar.editing_api import editor
from web.routes.people import person_path
from web.routing import api, page

MAX_FOUND = 8


class Origin(BaseModel):
    """The person from whose page the form was opened."""

    learner_id: str | None = Field(None, max_length=200)
    mentor_id: str | None = Field(None, max_length=200)

    @property
    def person_id(self) -> str | None:
        return self.learner_id or self.mentor_id


class EndedLesson(BaseModel):
    sessions_cancelled: int


@api("POST", "/api/admin/private-lessons", Permission.COURSES_EDIT, status=201, audit=None)
async def start_lesson(call: Call, body: NewLesson) -> StartedLesson:
    """Makes a private lesson's course, enrolment and weekly run. The same call again adds nothing."""
    async with editor(call) as edit:
        return await lesson_edits.start(edit, body)


@api("POST", "/api/admin/private-lessons/{course_id:path}/end", Permission.COURSES_EDIT, audit=None)
async def end_lesson(call: Call, course_id: str, body: LessonEnd) -> EndedLesson:
    """Cancels a private lesson's sessions after a day, and then completes its enrolment."""
    async with editor(call) as edit:
        return EndedLesson(sessions_cancelled=await lesson_edits.end(edit, course_id, body))


@page("GET", "/admin/new-lesson", Permission.COURSES_EDIT)
async def new_lesson_page(call: Call, query: Origin) -> Response:
    async with call.db() as conn:
        person = await profile.person(conn, query.person_id) if query.person_id else None
        usual, today = await lesson_lists.usual(conn, query.mentor_id, person), await call.today(conn)
        term_id = next((term.id for term in await terms.every(conn) if term.last_day > today), None)
    values = usual._asdict() | query.model_dump() | {"term_id": term_id}
    values["minutes"] = usual.minutes or lesson_edits.USUAL_MINUTES
    return await _new_lesson_page(call, query, AskingForm.showing(values))


@page("POST", "/admin/new-lesson", Permission.COURSES_EDIT, audit=None)
async def save_lesson(call: Call, query: Origin, form: AskingForm) -> Response:
    found: list[ListedPerson] = []
    with form:
        if not query.learner_id:
            async with call.db() as conn:
                found = await _find_learner(call, conn, form)
            if not form.values["learner_id"]:
                nobody = N_("Nobody has this name. Check it, or add the person first, under People.")
                several = N_("Choose who is meant, or type more of the name.")
                raise form.refuse("learner", Text(several if found else nobody))
        new = form.parse(NewLesson)
        async with form.editor(call) as edit:
            added = (await lesson_edits.start(edit, new)).sessions_added
        notice = (
            call.gettext("The lesson is added. Sessions: %(count)s.", count=added)
            if added
            else call.gettext("This lesson is there already.")
        )
        return call.redirect(f"{person_path(query.person_id or new.learner_id)}#lessons", notice)
    return await _new_lesson_page(call, query, form, found)


async def _find_learner(call: Call, conn: Connection, form: AskingForm) -> list[ListedPerson]:
    """Those whom the typed name finds. Sets `learner_id` to the one who was chosen, or alone has that name.

    A choice counts only while the name still finds them, since the name may have been typed anew.
    """
    typed = form.values.get("learner", "").strip()[:100]
    found = await search.find(conn, call.scope, typed, limit=MAX_FOUND) if typed else []
    chosen = [one for one in found if one.id == form.values.get("learner_id")]
    meant = chosen or [one for one in found if fold(one.name or "") == fold(typed)]
    form.values["learner_id"] = meant[0].id if len(meant) == 1 else ""
    return found


async def _new_lesson_page(
    call: Call, origin: Origin, form: AskingForm, found: list[ListedPerson] | None = None
) -> Response:
    async with call.db() as conn:
        today = await call.today(conn)
        return call.render(
            "calendar/new_lesson.html",
            status=form.status,
            form=form,
            origin=origin,
            person=await profile.person(conn, origin.person_id) if origin.person_id else None,
            found=found,
            mentors=await listings.mentors(conn, call.scope),
            subjects=await choices.lesson_subjects(conn),
            venues=await lesson_lists.venues(conn),
            terms=[term for term in await terms.every(conn) if term.last_day >= today],
            today=today,
        )


@page("GET", "/admin/end-lesson/{course_id:path}", Permission.COURSES_EDIT)
async def end_lesson_page(call: Call, course_id: str) -> Response:
    async with call.db() as conn:
        today = await call.today(conn)
    return await _end_lesson_page(call, course_id, AskingForm.showing({"last_date": today}))


@page("POST", "/admin/end-lesson/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def save_end(call: Call, course_id: str, form: AskingForm) -> Response:
    with form:
        typed = form.parse(LessonEnd, ("last_date", "message")).model_dump()
        telling = {"tell": not form.parse(Quiet).quiet, "translations": typed_translations(form)}
        async with form.editor(call) as edit:
            cancelled = await lesson_edits.end(edit, course_id, LessonEnd.model_validate(typed | telling))
            course = await listings.course(edit.conn, call.scope, await call.today(edit.conn), course_id)
        notice = call.gettext("The lesson ends. Sessions cancelled: %(count)s.", count=cancelled)
        return call.redirect(f"{person_path(course.private_learner_id or '')}#lessons", notice)
    return await _end_lesson_page(call, course_id, form)


async def _end_lesson_page(call: Call, course_id: str, form: AskingForm) -> Response:
    async with call.db() as conn:
        course = await listings.course(conn, call.scope, await call.today(conn), course_id)
        if not course.private_learner_id:
            raise NotFoundError(N_("This course is not a private lesson."))
        return call.render(
            "calendar/end_lesson.html",
            status=form.status,
            form=form,
            course=course,
            households=await households.count(conn, [course_id], [course.mentor_id]),
            sends_mail=(await settings.read(conn, call.config)).calendar_mail,
        )
