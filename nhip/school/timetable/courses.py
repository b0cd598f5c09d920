"""Creates and changes courses, and enrols in them."""

from datetime import date

from nhip.school.entities import made_ids
from nhip.school.entities.courses import COURSES, ENROLLMENTS
from nhip.school.timetable import questions
from nhip.school.timetable.edit_models import CourseEdit, NewCourse
from nhip.school.timetable.editor import Editor


async def create(editor: Editor, course: NewCourse) -> str:
    slug = await made_ids.unused_slug(editor.conn, COURSES, course.title)
    made = {"id": slug, "slug": slug, "created_at": editor.now}
    await editor.insert(COURSES, course.columns | made)
    after = await editor.stored(COURSES, slug)
    editor.ask([*questions.about_summary(course.summary, after), *questions.about_link(None, after)])
    await editor.finish("course.created", slug, {})
    return slug


async def change(editor: Editor, course_id: str, edit: CourseEdit) -> None:
    before = await editor.stored(COURSES, course_id)
    if not (fields := await editor.update(COURSES, [(before, edit.columns)])):
        return
    after = await editor.stored(COURSES, course_id)
    found = [*questions.about_summary(edit.summary, after), *questions.about_link(before, after)]
    if {"mentor_id", "mode", "venue"} & {*fields}:
        coming = await editor.conn.fetchval(
            "SELECT ARRAY(SELECT id FROM sessions WHERE course_id = $1 AND date >= $2)",
            course_id,
            editor.config.school.day_of(editor.now),
        )
        found += await questions.about_clashes(editor.conn, coming, editor.zone)
    editor.ask(found)
    await editor.finish("course.updated", course_id, {"fields": fields}, edit.notify)


async def enrol(
    editor: Editor, course_id: str, person_id: str, status: str, first_day: date | None = None
) -> None:
    """Enrolling someone who was to leave keeps them on."""
    await editor.stored(COURSES, course_id)
    row = {"person_id": person_id, "course_id": course_id, "status": status}
    dates = {"first_day": first_day, "last_day": None} if status == "active" else {}
    if await editor.insert(ENROLLMENTS, row | dates):
        await editor.finish("enrollment.updated", course_id, {"person_id": person_id, "status": status})
