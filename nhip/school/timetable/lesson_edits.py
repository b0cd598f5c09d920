"""Starts a private lesson in one step, and ends one."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Annotated

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar.deleting import STAYS_CANCELLED
from nhip.calendar.times import DAY
from nhip.runtime import Runtime
from nhip.school.entities.courses import COURSES, ENROLLMENTS, SESSIONS
from nhip.school.people import profile
from nhip.school.timetable import courses, private_lessons, questions, terms, weekly_runs
from nhip.school.timetable.edit_models import Date, Reason, Strict, Time, Title, Trimmed, Words
from nhip.school.timetable.editor import Editor, editing
from nhip.school.timetable.private_lessons import Lesson
from nhip.sending import due_work

TOPIC = "lessons.complete"
USUAL_MINUTES = 30
MAX_MINUTES = 12 * 60


class NewLesson(Strict):
    learner_id: Title
    subject: Title = Field(description="Such as an instrument. It holds nobody's name.")
    mentor_id: Title
    weekday: int = Field(ge=1, le=7, description="1 is Monday.")
    start_time: Time
    minutes: int = Field(USUAL_MINUTES, ge=1, le=MAX_MINUTES)
    venue: Words = None
    term_id: Annotated[Annotated[int, Field(ge=1, lt=2**63)] | None, Trimmed] = None
    first_date: Annotated[Date | None, Trimmed] = Field(None, description="Else the term's, or now if later.")
    last_date: Annotated[Date | None, Trimmed] = Field(None, description="Else the term's.")


class StartedLesson(BaseModel):
    course_id: str
    run_id: int
    sessions_added: int = Field(description="None are if the lesson was there already.")
    clashes: list[str]


class LessonEnd(Reason):
    last_date: Date = Field(description="The sessions after this day are cancelled.")
    tell: bool = Field(True, description="Whether the family and the mentor are mailed.")


async def start(editor: Editor, new: NewLesson) -> StartedLesson:
    """Finds or makes the lesson's course, and gives it a weekly run. The same again adds nothing."""
    editor.scope.require(Permission.PEOPLE_EDIT)
    await _check_people(editor, new)
    if new.start_time is None:
        raise InvalidError(N_("Give the time at which the lesson starts."))
    lesson = Lesson(new.learner_id, new.subject, new.mentor_id)
    course_id = (await private_lessons.find_or_make(editor, [lesson]))[lesson]
    first, last = await _dates(editor, new, new.start_time)
    end_time = (datetime.combine(first, new.start_time) + timedelta(minutes=new.minutes)).time()
    run = {"course_id": course_id, "weekday": new.weekday, "first_date": first, "last_date": last}
    run |= {"start_time": new.start_time, "end_time": end_time, "venue": new.venue}
    await _enrol_for(editor, course_id, new.learner_id, first, last)

    if stored := await _run_at_that_time(editor, course_id, new, first, last):
        if (stored["end_time"], stored["venue"]) != (end_time, new.venue) or not (
            stored["first_date"] <= first and last <= stored["last_date"]
        ):
            raise ConflictError(N_("This lesson is there already, with other details. Change that one."))
        return StartedLesson(course_id=course_id, run_id=stored["id"], sessions_added=0, clashes=[])

    saved = await weekly_runs.save(editor.batch(), [run | {"term_id": new.term_id}])
    if not (added := len(saved.sessions.added) + len(saved.sessions.changed)):
        raise InvalidError(N_("The school is closed on all of these days. Choose other dates."))
    clashes = questions.worded(saved.clashes)
    slips = questions.about_session_time(None, run | {"date": first}, editor.now, editor.zone)
    editor.ask([*slips, *clashes])
    await editor.finish("lesson.started", course_id, {"sessions": added})
    return StartedLesson(
        course_id=course_id, run_id=saved.run_ids[0], sessions_added=added, clashes=[*map(str, clashes)]
    )


async def _check_people(editor: Editor, new: NewLesson) -> None:
    try:
        learner, _ = [await profile.person(editor.conn, each) for each in (new.learner_id, new.mentor_id)]
    except NotFoundError as error:
        raise InvalidError(error.message, **error.values) from None
    if new.learner_id == new.mentor_id:
        raise InvalidError(N_("The learner and the mentor must be two people."))
    if learner.status != "active":
        raise InvalidError(N_("%(name)s is inactive. Make them active first."), name=learner.label)


async def _dates(editor: Editor, new: NewLesson, start_time: time) -> tuple[date, date]:
    """Those of the first and the last session, holidays or not."""
    term = await terms.get(editor.conn, new.term_id) if new.term_id else None
    now = editor.now.astimezone(editor.zone)
    soonest = now.date() if now.time() < start_time else now.date() + DAY
    first = new.first_date or max(soonest, term.first_day if term else soonest)
    if not (last := new.last_date or (term.last_day if term else None)):
        raise InvalidError(N_("Choose a term, or give the date of the last lesson."))
    first += (new.weekday - first.isoweekday()) % 7 * DAY
    last -= (last.isoweekday() - new.weekday) % 7 * DAY
    if last < first:
        raise InvalidError(N_("That day of the week does not fall within these dates. Check them."))
    return first, last


async def _enrol_for(editor: Editor, course_id: str, learner_id: str, first: date, last: date) -> None:
    """A learner who was to leave, or to join later, would not see the new sessions."""
    query = "SELECT * FROM enrollments WHERE person_id = $1 AND course_id = $2"
    stored = await editor.conn.fetchrow(query, learner_id, course_id)
    assert stored
    wider = {
        "first_day": stored["first_day"] and min(stored["first_day"], first),
        "last_day": stored["last_day"] and max(stored["last_day"], last),
    }
    await editor.update(ENROLLMENTS, [(stored, wider)])


async def _run_at_that_time(
    editor: Editor, course_id: str, new: NewLesson, first: date, last: date
) -> Record | None:
    return await editor.conn.fetchrow(
        """SELECT * FROM weekly_runs run
           WHERE (course_id, weekday, start_time) = ($1, $2, $3) AND EXISTS (
               SELECT FROM weekly_run_sessions
               WHERE run_id = run.id AND state = 'due' AND date BETWEEN $4 AND $5)
           ORDER BY first_date""",
        *(course_id, new.weekday, new.start_time, first, last),
    )


async def end(editor: Editor, course_id: str, ending: LessonEnd) -> int:
    """Cancels, and counts, the sessions after a day. The enrolment ends once the family has seen that."""
    conn, school = editor.conn, editor.config.school
    if not (await editor.stored(COURSES, course_id))["private_learner_id"]:
        raise InvalidError(N_("This course is not a private lesson."))
    last = max(ending.last_date, school.day_of(editor.now) - DAY)
    query = "SELECT * FROM sessions WHERE course_id = $1 AND date > $2 AND status = 'scheduled'"
    before = await conn.fetch(query, course_id, last)
    runs = await conn.fetch(
        "SELECT * FROM weekly_runs WHERE course_id = $1 AND last_date > $2", course_id, last
    )
    if runs:
        await weekly_runs.save(editor.batch(), [weekly_runs.row_of(run, **_cut(run, last)) for run in runs])
    # Those that are in no run, or were changed by hand.
    others = await conn.fetch(query, course_id, last)
    await editor.update(SESSIONS, [(session, {"status": "cancelled"}) for session in others])
    await due_work.schedule(conn, TOPIC, course_id, max(school.at(last + DAY), editor.now + STAYS_CANCELLED))
    is_noted = await _note_last_day(editor, course_id, last)
    if before or is_noted:
        notify = replace(ending.notify, tell=ending.tell)
        await editor.finish("lesson.ended", course_id, {"sessions": len(before)}, notify)
    return len(before)


async def _note_last_day(editor: Editor, course_id: str, last: date) -> bool:
    """A lesson that ends with its term has nothing to cancel, and would be copied into the next.

    Where there are later sessions, a last day would keep their cancellation from the family.
    """
    enrolments = await editor.conn.fetch(
        """SELECT * FROM enrollments WHERE course_id = $1 AND status IN ('active', 'paused')
           AND coalesce(first_day <= $2, true) AND coalesce(last_day > $2, true)
           AND NOT EXISTS (SELECT FROM sessions WHERE course_id = $1 AND date > $2)""",
        course_id,
        last,
    )
    await editor.update(ENROLLMENTS, [(each, {"last_day": last}) for each in enrolments])
    return bool(enrolments)


def _cut(run: Record, last: date) -> dict[str, date]:
    """A run that has yet to begin shrinks to one day on which it does not meet."""
    if run["first_date"] <= last:
        return {"last_date": last}
    first = run["first_date"]
    day = first + DAY if first.isoweekday() == run["weekday"] else first
    return {"first_date": day, "last_date": day}


async def complete(runtime: Runtime, task: due_work.DueTask) -> None:
    """Ends the enrolment in a lesson that was ended, unless it has been given new sessions since."""
    async with editing(runtime, Scope.unlimited("system")) as editor:
        learner_id = await editor.conn.fetchval(
            """SELECT person_id FROM enrollments e WHERE course_id = $1 AND status IN ('active', 'paused')
               AND NOT EXISTS (SELECT FROM sessions
                               WHERE course_id = $1 AND status = 'scheduled' AND date >= $2)""",
            task.key,
            editor.config.school.day_of(editor.now),
        )
        if learner_id:
            await courses.enrol(editor, task.key, learner_id, "completed")
