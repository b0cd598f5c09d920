"""Lists people by name for the office: a course's learners and guardians, and an event's door list."""

from dataclasses import replace
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from nhip.base.clock import SQL_YESTERDAY
from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.permissions import NOT_YOUR_CLASS, Permission, Scope
from nhip.calendar import event_groups
from nhip.members.minors import may_be_minor

MAX_FOUND = 20


class Contact(BaseModel):
    id: str
    name: str | None
    email: str | None


class Reachable(Contact):
    phone: str | None


class Enrolled(Reachable):
    status: str
    first_day: date | None
    last_day: date | None
    guardians: list[Reachable]
    needs_address: bool = Field(description="The account uses the address of a revoked guardian.")

    def attends_on(self, day: date) -> bool:
        return self.status == "active" and (self.first_day or day) <= day <= (self.last_day or day)


class Booking(BaseModel):
    id: str = Field(description="Tells it from the event's other bookings.")
    name: str | None
    email: str | None
    seats: int
    status: Literal["registered", "waiting"]
    guest: bool
    learners: list[str] = Field(description="Those whose guardian this is.")
    registered_at: datetime | None
    outside_group: bool = Field(description="A member who is not in the group that the event is for.")

    @property
    def label(self) -> str:
        return self.name or self.email or self.id


async def of_course(conn: Connection, scope: Scope, course_id: str) -> list[Enrolled]:
    """Active and paused enrolments."""
    rows = await conn.fetch(
        """
        SELECT p.id, p.name, a.email, p.phone, e.status, e.first_day, e.last_day,
               EXISTS (SELECT FROM barred_addresses WHERE learner_id = p.id AND address_id = p.address_id)
               AS needs_address,
               (SELECT coalesce(jsonb_agg(guardian ORDER BY name), '[]') FROM (
                   SELECT q.id, q.name, b.email, q.phone
                   FROM guardians g JOIN people q ON q.id = g.guardian_id
                   LEFT JOIN addresses b ON b.id = q.address_id
                   WHERE g.learner_id = p.id AND g.status = 'active' AND q.status = 'active') guardian)
                   AS guardians
        FROM enrollments e JOIN people p ON p.id = e.person_id LEFT JOIN addresses a ON a.id = p.address_id
        WHERE e.course_id = $1 AND e.status IN ('active', 'paused') AND p.status = 'active'
        ORDER BY e.status, p.name, p.id
        """,
        course_id,
    )
    return [Enrolled(**row) for row in rows if scope.covers(course_id)]


async def for_mentor(
    conn: Connection, scope: Scope, course_id: str, session_id: str | None = None
) -> list[Enrolled]:
    """A class's list, or that of one of its sessions. A substitute gets only those of her own sessions.

    It has no child's own address or number, and none that a revoked guardian shares.
    """
    is_own = scope.covers(course_id)
    sessions = await conn.fetch("SELECT id, date FROM sessions WHERE course_id = $1", course_id)
    days = [
        day for each, day in sessions if session_id in (None, each) and (is_own or each in scope.session_ids)
    ]
    if not (is_own or days):
        raise NotFoundError(NOT_YOUR_CLASS)
    learners = await of_course(conn, replace(scope, course_ids=frozenset({course_id})), course_id)
    if session_id or not is_own:
        learners = [each for each in learners if any(map(each.attends_on, days))]
    rows = await conn.fetch(
        f"""SELECT p.id, {may_be_minor(SQL_YESTERDAY)} AS is_child, ARRAY(
                SELECT email FROM barred_addresses JOIN addresses a ON a.id = address_id
                WHERE learner_id = p.id
                UNION ALL SELECT q.phone FROM guardians g JOIN people q ON q.id = g.guardian_id
                          WHERE g.learner_id = p.id AND g.status = 'revoked') AS barred
            FROM people p WHERE p.id = ANY ($1)""",
        [each.id for each in learners],
    )
    found = {row["id"]: row for row in rows}
    for learner in learners:
        _, is_child, barred = found[learner.id]
        learner.needs_address = False
        if is_child:
            learner.email = learner.phone = None
        for person in (learner, *learner.guardians):
            person.email, person.phone = (
                None if one in barred else one for one in (person.email, person.phone)
            )
    return learners


async def candidates(conn: Connection, scope: Scope, course_id: str | None, search: str) -> list[Contact]:
    """Active people, by part of their name or address, who are not in the course, if one is given."""
    scope.require(Permission.PEOPLE_READ)
    rows = await conn.fetch(
        f"""
        SELECT p.id, p.name, a.email FROM people p LEFT JOIN addresses a ON a.id = p.address_id
        WHERE p.status = 'active'
          AND (p.id = $2 OR strpos(a.email, lower($2)) > 0 OR strpos(search_key(p.name), search_key($2)) > 0)
          AND NOT EXISTS (SELECT FROM enrollments WHERE (person_id, course_id, status) = (p.id, $1, 'active'))
        ORDER BY p.name, p.id LIMIT {MAX_FOUND}
        """,
        course_id,
        search.strip(),
    )
    return [Contact(**row) for row in rows]


async def of_event(conn: Connection, scope: Scope, event_id: str) -> list[Booking]:
    """Those with a seat by name, then the waiting list in its order."""
    scope.require(Permission.EVENTS_READ)
    rows = await conn.fetch(
        """
        SELECT b.id, coalesce(b.person_id = ANY ($2), false) AS outside_group,
               b.name, a.email, b.seats, b.status, b.person_id IS NULL AS guest, b.registered_at, ARRAY(
            SELECT p.name FROM guardians g JOIN people p ON p.id = g.learner_id
            WHERE g.guardian_id = b.person_id AND g.status = 'active' AND p.status = 'active'
              AND p.name IS NOT NULL
            ORDER BY p.name) AS learners
        FROM bookings b LEFT JOIN addresses a ON a.id = b.address_id WHERE b.event_id = $1
        ORDER BY b.status, CASE WHEN b.status = 'waiting' THEN b.registered_at END,
                 CASE WHEN b.status = 'waiting' THEN b.person_id END,
                 CASE WHEN b.status = 'waiting' THEN b.guest_id END,
                 search_key(b.name), a.email
        """,
        event_id,
        await event_groups.outsiders(conn, event_id),
    )
    return [Booking(**row) for row in rows]
