"""Reads one person, with their household, classes, communities and events."""

from datetime import date, datetime

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope

MAX_EVENTS = 20
_PEOPLE = "people p LEFT JOIN addresses a ON a.id = p.address_id"
_COURSE = "c.id, office_title(c) AS title, c.private_learner_id IS NOT NULL AS private"


class Someone(BaseModel):
    id: str
    name: str | None
    email: str | None
    address_id: int | None
    phone: str | None = Field(None, description="In E.164, such as +84912345678.")
    segment: str
    status: str

    @property
    def label(self) -> str:
        return self.name or self.email or self.phone or self.id


class Person(Someone):
    given_name: str | None
    role: str
    locale: str | None
    timezone: str | None
    birth_date: date | None
    created_at: datetime | None
    last_seen_at: datetime | None
    tags: list[str]
    fields: dict[str, str]


class Relative(Someone):
    guardianship: str = Field(description="`active` or `revoked`.")


class Link(BaseModel):
    """A course, community or event, and the person's status in it."""

    id: str
    title: str
    status: str
    starts_at: datetime | None = None
    private: bool = Field(False, description="Whether it is a private lesson.")


class Profile(Person):
    guardians: list[Relative]
    children: list[Relative]
    siblings: list[Someone]
    sharing_address: list[Someone]
    courses: list[Link]
    teaches: list[Link]
    communities: list[Link]
    events: list[Link]


async def person(conn: Connection, person_id: str) -> Person:
    row = await conn.fetchrow(f"SELECT p.*, a.email FROM {_PEOPLE} WHERE p.id = $1", person_id)
    if row is None:
        raise NotFoundError(N_("Nobody has the id “%(id)s”. They may have been erased."), id=person_id[:100])
    return Person(**row)


async def at_address(conn: Connection, email: str | None) -> list[Someone]:
    rows = await conn.fetch(
        f"SELECT p.*, a.email FROM {_PEOPLE} WHERE a.email = $1 ORDER BY p.name, p.id", email
    )
    return [Someone(**row) for row in rows]


async def guardians_of(conn: Connection, learner_id: str) -> list[Relative]:
    return await _relatives(conn, "learner_id", "guardian_id", learner_id)


async def children_of(conn: Connection, guardian_id: str) -> list[Relative]:
    return await _relatives(conn, "guardian_id", "learner_id", guardian_id)


async def read(conn: Connection, scope: Scope, person_id: str) -> Profile:
    scope.require_whole_school()
    found = await person(conn, person_id)

    async def links(query: str) -> list[Link]:
        return [Link(**row) for row in await conn.fetch(query, person_id)]

    siblings = await conn.fetch(
        f"""SELECT p.*, a.email FROM {_PEOPLE} WHERE p.id <> $1 AND p.id IN (
                SELECT theirs.learner_id FROM guardians mine JOIN guardians theirs USING (guardian_id, status)
                WHERE mine.learner_id = $1 AND status = 'active')
            ORDER BY p.name, p.id""",
        person_id,
    )
    return Profile(
        **found.model_dump(),
        guardians=await guardians_of(conn, person_id),
        children=await children_of(conn, person_id),
        siblings=[Someone(**row) for row in siblings],
        sharing_address=[other for other in await at_address(conn, found.email) if other.id != person_id],
        courses=await links(
            f"""SELECT {_COURSE}, e.status FROM enrollments e JOIN courses c ON c.id = course_id
               WHERE person_id = $1 ORDER BY e.status, c.title"""
        ),
        teaches=await links(
            f"""SELECT {_COURSE}, status FROM courses c WHERE present_mentor(c) = $1 AND booker_id IS NULL
                ORDER BY status, title"""
        ),
        communities=await links(
            """SELECT slug AS id, name AS title, m.status
               FROM memberships m JOIN communities ON slug = community
               WHERE person_id = $1 ORDER BY m.status, name"""
        ),
        events=await links(
            f"""SELECT e.id, e.title, e.starts_at,
                       CASE WHEN e.status = 'cancelled' THEN e.status ELSE r.status END AS status
                FROM registrations r JOIN events e ON e.id = event_id
                WHERE person_id = $1 ORDER BY e.starts_at DESC LIMIT {MAX_EVENTS}"""
        ),
    )


async def _relatives(conn: Connection, mine: str, theirs: str, person_id: str) -> list[Relative]:
    rows = await conn.fetch(
        f"""SELECT p.*, a.email, g.status AS guardianship FROM {_PEOPLE} JOIN guardians g ON g.{theirs} = p.id
            WHERE g.{mine} = $1 ORDER BY g.status, p.name, p.id""",
        person_id,
    )
    return [Relative(**row) for row in rows]
