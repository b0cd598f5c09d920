"""Courses, sessions and events for operators. In a PATCH, an absent field stays and null clears."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.calendar import listings, rosters
from nhip.calendar.listings import Course, CourseFilter, ListedEvent, ListedItem, Mentor, Session
from nhip.calendar.rosters import Enrolled
from nhip.school.timetable import courses, events, holidays, sessions, weekly_runs
from nhip.school.timetable.edit_models import (
    CourseEdit,
    EventCopy,
    EventEdit,
    NewCourse,
    NewEvent,
    NewHoliday,
    SessionEdit,
    WeeklyRun,
)
from nhip.school.timetable.editor import Editor, editing
from nhip.school.timetable.holidays import Holiday
from web.call import Call
from web.inputs import Id
from web.paging import Page, Paging
from web.routing import api

L = TypeVar("L", bound=ListedItem)


class CourseQuery(Paging, CourseFilter):
    pass


class EventQuery(Paging):
    past: bool = Field(False, description="Events that are over, instead of those to come.")


class NewSessions(WeeklyRun):
    course_id: str


class CourseDetail(BaseModel):
    course: Course
    sessions: list[Session]


class Sessions(BaseModel):
    run_id: int
    items: list[Session]


class Roster(BaseModel):
    items: list[Enrolled]


class Holidays(BaseModel):
    items: list[Holiday]


class Mentors(BaseModel):
    items: list[Mentor]


def editor(call: Call) -> AbstractAsyncContextManager[Editor]:
    return editing(call.runtime, call.scope)


async def page_of_courses(call: Call, query: CourseQuery) -> Page[Course]:
    async with call.db() as conn:
        rows = await listings.courses(
            conn, call.scope, await call.today(conn), query, query.limit + 1, query.after or 0
        )
    return _page(rows, query)


async def page_of_events(call: Call, query: EventQuery) -> Page[ListedEvent]:
    async with call.db() as conn:
        rows = await listings.events(
            conn, call.scope, await call.now(conn), query.past, query.limit + 1, query.after or 0
        )
    return _page(rows, query)


async def course_detail(call: Call, course_id: str) -> CourseDetail:
    async with call.db() as conn:
        course = await listings.course(conn, call.scope, await call.today(conn), course_id)
        rows = await listings.sessions(conn, call.scope, course_id)
    return CourseDetail(course=course, sessions=rows)


def _page(rows: Sequence[L], query: Paging) -> Page[L]:
    """These lists are short and ordered by text or time, so the cursor is a count of rows."""
    following = (query.after or 0) + query.limit if len(rows) > query.limit else None
    return Page(items=list(rows[: query.limit]), next=following)


@api("GET", "/api/admin/mentors", Permission.TIMETABLE_READ)
async def mentors(call: Call) -> Mentors:
    """Everyone who may teach."""
    async with call.db() as conn:
        return Mentors(items=await listings.mentors(conn, call.scope))


@api("GET", "/api/admin/courses", Permission.TIMETABLE_READ)
async def all_courses(call: Call, query: CourseQuery) -> Page[Course]:
    """Courses, by title."""
    return await page_of_courses(call, query)


@api("GET", "/api/admin/courses/{course_id:path}", Permission.TIMETABLE_READ)
async def course(call: Call, course_id: str) -> CourseDetail:
    """A course with all its sessions."""
    return await course_detail(call, course_id)


@api("POST", "/api/admin/courses", Permission.COURSES_EDIT, status=201, audit=None)
async def create_course(call: Call, body: NewCourse) -> Course:
    """Makes a course. Its id and slug are made of its title."""
    async with editor(call) as edit:
        return await listings.course(
            edit.conn, call.scope, await call.today(edit.conn), await courses.create(edit, body)
        )


@api("GET", "/api/admin/rosters/{course_id:path}", Permission.ROSTERS_READ)
async def roster(call: Call, course_id: str) -> Roster:
    """A course's learners, each with their guardians."""
    async with call.db() as conn:
        await listings.course(conn, call.scope, await call.today(conn), course_id)
        return Roster(items=await rosters.of_course(conn, call.scope, course_id))


@api("PATCH", "/api/admin/courses/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def edit_course(call: Call, course_id: str, body: CourseEdit) -> Course:
    """Changes what the course's sessions inherit."""
    async with editor(call) as edit:
        await courses.change(edit, course_id, body)
        return await listings.course(edit.conn, call.scope, await call.today(edit.conn), course_id)


@api("POST", "/api/admin/sessions", Permission.COURSES_EDIT, status=201, audit=None)
async def add_sessions(call: Call, body: NewSessions) -> Sessions:
    """Makes a run of weekly sessions, less holidays. Answers 409, and makes none, if one of them exists."""
    async with editor(call) as edit:
        run_id, ids = await weekly_runs.create(edit, body.course_id, body)
        return Sessions(
            run_id=run_id,
            items=[
                row for row in await listings.sessions(edit.conn, call.scope, body.course_id) if row.id in ids
            ],
        )


@api("DELETE", "/api/admin/weekly-runs/{run_id}", Permission.COURSES_EDIT, audit=None)
async def remove_run(call: Call, run_id: Id) -> None:
    """Deletes a run's sessions. Answers 409 once people know of them."""
    async with editor(call) as edit:
        await weekly_runs.remove(edit, run_id)


@api("PATCH", "/api/admin/sessions/{session_id:path}", Permission.SESSIONS_EDIT, audit=None)
async def edit_session(call: Call, session_id: str, body: SessionEdit) -> Session:
    """Moves or cancels a session, or makes it differ from its course. A new start alone keeps its length."""
    async with editor(call) as edit:
        await sessions.change(edit, session_id, body)
        return await listings.session(edit.conn, call.scope, session_id)


@api("GET", "/api/admin/events", Permission.EVENTS_READ)
async def all_events(call: Call, query: EventQuery) -> Page[ListedEvent]:
    """Events, nearest first."""
    return await page_of_events(call, query)


@api("GET", "/api/admin/events/{event_id:path}", Permission.EVENTS_READ)
async def event(call: Call, event_id: str) -> ListedEvent:
    """An event, with the number of seats taken."""
    async with call.db() as conn:
        return await listings.event(conn, call.scope, event_id)


@api("POST", "/api/admin/events", Permission.EVENTS_EDIT, status=201, audit=None)
async def create_event(call: Call, body: NewEvent) -> ListedEvent:
    """Makes an event. Its id and slug are made of its title."""
    async with editor(call) as edit:
        return await listings.event(edit.conn, call.scope, await events.create(edit, body))


@api("POST", "/api/admin/events/{event_id:path}/copy", Permission.EVENTS_EDIT, status=201, audit=None)
async def copy_event(call: Call, event_id: str, body: EventCopy) -> ListedEvent:
    """Makes a new event like this one, with no bookings. A new start alone keeps its length."""
    async with editor(call) as edit:
        return await listings.event(edit.conn, call.scope, await events.copy(edit, event_id, body))


@api("PATCH", "/api/admin/events/{event_id:path}", Permission.EVENTS_EDIT, audit=None)
async def edit_event(call: Call, event_id: str, body: EventEdit) -> ListedEvent:
    """Changes, moves or cancels an event. A new start alone keeps its length."""
    async with editor(call) as edit:
        await events.change(edit, event_id, body)
        return await listings.event(edit.conn, call.scope, event_id)


@api("GET", "/api/admin/holidays", Permission.TIMETABLE_READ)
async def all_holidays(call: Call) -> Holidays:
    """The holidays that are not over."""
    async with call.db() as conn:
        return Holidays(items=await holidays.since(conn, await call.today(conn)))


@api("POST", "/api/admin/holidays", Permission.CLOSURES_EDIT, status=201, audit="holiday.added")
async def add_holiday(call: Call, body: NewHoliday) -> Holiday:
    """Makes later weekly runs skip these days. It cancels no session."""
    async with call.transaction() as conn:
        holiday_id = await holidays.add(conn, call.scope, body)
        return next(each for each in await holidays.since(conn, body.first_day) if each.id == holiday_id)


@api("DELETE", "/api/admin/holidays/{holiday_id}", Permission.CLOSURES_EDIT, audit="holiday.removed")
async def remove_holiday(call: Call, holiday_id: Id) -> None:
    """Removes a holiday. It adds no session."""
    async with call.transaction() as conn:
        await holidays.remove(conn, call.scope, holiday_id)
