"""Courses, sessions and events for operators. In a PATCH, an absent field stays and null clears."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.calendar import listings, rosters
from nhip.calendar.listings import Course, CourseFilter, ListedEvent, ListedItem, Mentor, Session
from nhip.calendar.rosters import Enrolled
from nhip.school.timetable import courses, events, own_sessions, sessions
from nhip.school.timetable.edit_models import (
    CourseEdit,
    EventCopy,
    EventEdit,
    NewCourse,
    NewEvent,
    SessionEdit,
)
from nhip.school.timetable.editor import Editor, editing
from web.call import Call
from web.paging import Page, Paging
from web.routing import api

L = TypeVar("L", bound=ListedItem)


class CourseQuery(Paging, CourseFilter):
    pass


class EventQuery(Paging):
    past: bool = Field(False, description="Events that are over, instead of those to come.")


class CourseDetail(BaseModel):
    course: Course
    sessions: list[Session]


class Roster(BaseModel):
    items: list[Enrolled]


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


@api("GET", "/api/admin/rosters/{course_id:path}", Permission.ROSTERS_READ, mentors=True)
async def roster(call: Call, course_id: str) -> Roster:
    """A course's learners, each with their guardians."""
    async with call.db() as conn:
        if call.scope.mentor:
            return Roster(items=await rosters.for_mentor(conn, call.scope, course_id))
        await listings.course(conn, call.scope, await call.today(conn), course_id)
        return Roster(items=await rosters.of_course(conn, call.scope, course_id))


@api("PATCH", "/api/admin/courses/{course_id:path}", Permission.COURSES_EDIT, audit=None)
async def edit_course(call: Call, course_id: str, body: CourseEdit) -> Course:
    """Changes what the course's sessions inherit."""
    async with editor(call) as edit:
        await courses.change(edit, course_id, body)
        return await listings.course(edit.conn, call.scope, await call.today(edit.conn), course_id)


@api("PATCH", "/api/admin/sessions/{session_id:path}", Permission.SESSIONS_EDIT, audit=None, mentors=True)
async def edit_session(call: Call, session_id: str, body: SessionEdit) -> Session:
    """Moves or cancels a session, or makes it differ from its course. A new start alone keeps its length."""
    async with editor(call) as edit:
        change = own_sessions.change if call.scope.mentor else sessions.change
        await change(edit, session_id, body)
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
