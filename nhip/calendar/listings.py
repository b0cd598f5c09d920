"""Reads courses, sessions and events for an operator: as stored, with nothing inherited."""

import datetime as dt
from typing import Self

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope, in_scope
from nhip.calendar.times import EVENT_ENDS
from nhip.calendar.viewers import MAY_TEACH

MISSING = {
    "courses": N_("There is no such course. Check its id."),
    "sessions": N_("There is no such session. Check its id."),
    "events": N_("There is no such event. Check its id."),
}


class Mentor(BaseModel):
    id: str
    name: str | None


class ListedItem(BaseModel):
    id: str
    status: str
    mode: str | None
    venue: str | None
    address: str | None
    has_meeting_url: bool
    meeting_url: str | None = Field(description="Given only to those who may change it.")
    joining_details: str | None = Field(description="Given only with the link.")

    @classmethod
    def of(cls, row: Record, scope: Scope) -> Self:
        hidden = () if scope.allows(Permission.MEETING_LINKS_SEE) else ("meeting_url", "joining_details")
        return cls.model_validate(dict(row) | dict.fromkeys(hidden))


class Course(ListedItem):
    slug: str
    title: str
    office_title: str = Field(description="The title, with a private lesson's learner and mentor.")
    private_learner_id: str | None = Field(description="Whose private lesson it is, if anyone's.")
    booker_id: str | None = Field(description="Who booked it, if it is a booked slot.")
    summary: str | None
    mentor_id: str | None
    mentor_name: str | None
    learners: int
    next_date: dt.date | None


class CourseFilter(BaseModel):
    q: str = Field("", max_length=100, description="Words of the title, or of a private lesson's names.")
    private: bool | None = Field(None, description="Only private lessons, or only the other courses.")
    mentor_id: str | None = Field(None, max_length=200)


class LessonCount(Mentor):
    lessons: int


class Session(ListedItem):
    """Null in the title, mode, venue, address, link or mentor means "as the course"."""

    course_id: str
    office_title: str = Field(description="Its course's, with a private lesson's learner and this mentor.")
    date: dt.date
    start_time: dt.time | None
    end_time: dt.time | None
    title: str | None
    mentor_id: str | None
    mentor_name: str | None


class ListedEvent(ListedItem):
    slug: str
    title: str
    summary: str | None
    starts_at: dt.datetime
    ends_at: dt.datetime | None
    all_day: bool
    community: str | None
    community_name: str | None
    group_id: int | None
    group_name: str | None
    public: bool
    capacity: int | None
    registered: int = Field(description="The seats taken.")
    waiting: int = Field(description="The seats that the waiting list asks for.")


_COURSES = """
SELECT c.*, c.meeting_url IS NOT NULL AS has_meeting_url, p.name AS mentor_name, office_title(c),
       (SELECT count(*) FROM enrollments e JOIN people learner ON learner.id = e.person_id
        WHERE e.course_id = c.id AND e.status = 'active' AND learner.status = 'active') AS learners,
       (SELECT min(date) FROM sessions WHERE course_id = c.id AND date >= $1 AND status = 'scheduled')
       AS next_date
FROM courses c LEFT JOIN people p ON p.id = c.mentor_id
"""
_SESSIONS = """
SELECT s.*, s.meeting_url IS NOT NULL AS has_meeting_url, p.name AS mentor_name,
       office_title(c.title, c.private_learner_id, coalesce(s.mentor_id, c.mentor_id))
FROM sessions s JOIN courses c ON c.id = s.course_id LEFT JOIN people p ON p.id = s.mentor_id
"""
_EVENTS = """
SELECT e.*, e.meeting_url IS NOT NULL AS has_meeting_url, c.name AS community_name,
       (SELECT name FROM groups WHERE id = e.group_id) AS group_name, seats_taken(e.id) AS registered,
       (SELECT coalesce(sum(seats), 0) FROM bookings WHERE event_id = e.id AND status = 'waiting') AS waiting
FROM events e LEFT JOIN communities c ON c.slug = e.community
"""


async def mentors(conn: Connection, scope: Scope) -> list[Mentor]:
    scope.require_whole_school()
    rows = await conn.fetch(f"SELECT p.id, p.name FROM people p WHERE {MAY_TEACH} ORDER BY p.name, p.id")
    return [Mentor(**row) for row in rows]


async def communities(conn: Connection, scope: Scope) -> list[tuple[str, str]]:
    scope.require(Permission.EVENTS_READ)
    return [
        (slug, name) for slug, name in await conn.fetch("SELECT slug, name FROM communities ORDER BY name")
    ]


async def groups(conn: Connection, scope: Scope) -> list[tuple[str, str]]:
    """The ids and names of those that an event can be for."""
    scope.require(Permission.EVENTS_READ)
    rows = await conn.fetch("SELECT id, name FROM groups ORDER BY caseless(name), id")
    return [(str(group_id), name) for group_id, name in rows]


async def courses(
    conn: Connection, scope: Scope, today: dt.date, wanted: CourseFilter, limit: int, skip: int
) -> list[Course]:
    rows = await conn.fetch(
        f"""{_COURSES} WHERE c.booker_id IS NULL AND {in_scope("c.id", 5)}
              AND NOT EXISTS (SELECT FROM unnest($2::text[]) AS word
                              WHERE strpos(search_key(office_title(c)), search_key(word)) = 0)
              AND ((c.private_learner_id IS NOT NULL) = $6) IS NOT false
              AND ($7::text IS NULL OR coalesce(present_mentor(c), '') = $7)
            ORDER BY c.status, office_title, c.id LIMIT $3 OFFSET $4""",
        *(today, wanted.q.split(), limit, skip, scope.course_ids, wanted.private, wanted.mentor_id),
    )
    return [Course.of(row, scope) for row in rows]


async def lesson_counts(conn: Connection, scope: Scope) -> list[LessonCount]:
    """How many private lessons each mentor has or had. Those with no mentor count under a blank id."""
    rows = await conn.fetch(
        f"""SELECT coalesce(p.id, '') AS id, p.name, count(*) AS lessons
            FROM courses c LEFT JOIN people p ON p.id = present_mentor(c)
            WHERE c.private_learner_id IS NOT NULL AND c.booker_id IS NULL AND {in_scope("c.id", 1)}
            GROUP BY p.id ORDER BY p.name, p.id""",
        scope.course_ids,
    )
    return [LessonCount(**row) for row in rows]


async def course(conn: Connection, scope: Scope, today: dt.date, course_id: str) -> Course:
    row = await conn.fetchrow(f"{_COURSES} WHERE c.id = $2", today, course_id)
    if row and scope.covers(course_id):
        return Course.of(row, scope)
    raise NotFoundError(MISSING["courses"])


async def sessions(conn: Connection, scope: Scope, course_id: str) -> list[Session]:
    rows = await conn.fetch(
        f"{_SESSIONS} WHERE s.course_id = $1 ORDER BY s.date, s.start_time, s.id", course_id
    )
    return [Session.of(row, scope) for row in rows if scope.covers(course_id)]


async def session(conn: Connection, scope: Scope, session_id: str) -> Session:
    row = await conn.fetchrow(f"{_SESSIONS} WHERE s.id = $1", session_id)
    if row and scope.covers_session(session_id, row["course_id"]):
        return Session.of(row, scope)
    raise NotFoundError(MISSING["sessions"])


async def events(
    conn: Connection, scope: Scope, now: dt.datetime, past: bool, limit: int, skip: int
) -> list[ListedEvent]:
    """Those still to end, soonest first; or those that are over, latest first."""
    scope.require(Permission.EVENTS_READ)
    rows = await conn.fetch(
        f"{_EVENTS} WHERE ({EVENT_ENDS} <= $1) = $2"
        f" ORDER BY e.starts_at {'DESC' if past else 'ASC'}, e.id LIMIT $3 OFFSET $4",
        now,
        past,
        limit,
        skip,
    )
    return [ListedEvent.of(row, scope) for row in rows]


async def event(conn: Connection, scope: Scope, event_id: str) -> ListedEvent:
    scope.require_whole_school()
    if row := await conn.fetchrow(f"{_EVENTS} WHERE e.id = $1", event_id):
        return ListedEvent.of(row, scope)
    raise NotFoundError(MISSING["events"])
