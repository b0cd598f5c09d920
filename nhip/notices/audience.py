"""Whom a notice goes to. An unsubscribe does not stop a notice; a suppression does."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, NamedTuple, Self

from asyncpg import Record
from pydantic import BaseModel, ConfigDict, Field, model_validator

from nhip.base.clock import SQL_YESTERDAY
from nhip.base.db import Connection
from nhip.base.errors import BadValueError, ForbiddenError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import NOT_YOUR_CLASS, Scope
from nhip.calendar.viewers import HAS_TEACHING_ROLE, IS_ACTIVE, IS_CHILD, MAY_TEACH
from nhip.mail.letter import Recipient
from nhip.members.groups import membership, saved
from nhip.members.groups.rules import RULE, TEACHING, Part, lessons_in
from nhip.members.minors import may_be_minor

Key = Annotated[str, Field(min_length=1, max_length=200)]


class Audience(BaseModel):
    """Exactly one of these."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    course_id: Key | None = Field(None, description="Its learners, their guardians and its mentor.")
    session_id: Key | None = Field(None, description="Its course's families, and the session's mentor.")
    mentor_id: Key | None = Field(None, description="The families of all their courses, and the mentor.")
    learner_id: Key | None = Field(None, description="One learner of a course, and their guardians.")
    lessons: Key | None = Field(None, description="A subject: its private lessons' families and mentors.")
    event_id: Key | None = Field(None, description="Those who hold a seat.")
    group_id: int | None = Field(None, ge=1, lt=2**63, description="The accounts in it, and no contacts.")
    all: bool = Field(False, description="Every active account.")

    @model_validator(mode="after")
    def _only_one(self) -> Self:
        if len(self.model_dump(exclude_defaults=True)) != 1:
            raise BadValueError(N_("Choose one class, one event, one group or all accounts."))
        return self


class Subject(NamedTuple):
    """What an audience is gathered around."""

    title: str | None
    course_ids: Sequence[str] = ()
    mentor_ids: Sequence[str | None] = ()
    event_id: str | None = None
    rule: Part | None = None
    """Of all accounts, it takes those that match."""
    day: date | None = None
    """A session's date. Those who join the course later, or leave it before, are left out."""
    learner_id: str | None = None
    """Of its courses, it takes only this learner's family."""
    by_mentor: bool = False
    """A mentor never writes to a child alone, so a minor gets it only if a guardian can be mailed too."""

    def accounts(self, arguments: list[Any]) -> str:
        """Returns SQL that is true of `people p` whom the rule takes, and appends its values."""
        return (
            f"p.segment = 'account' AND {membership.condition(self.rule, arguments)}"
            if self.rule
            else "false"
        )


HAS_LEARNERS = "EXISTS (SELECT FROM enrollments WHERE course_id = c.id AND status = 'active')"
EVERYONE = RULE.validate_python({"all": []})


def is_alone(learner_id: str) -> str:
    """SQL that is true if this learner is a minor, and none of their guardians can be mailed."""
    return f"""(EXISTS (SELECT FROM people p WHERE p.id = {learner_id} AND {may_be_minor(SQL_YESTERDAY)})
        AND NOT EXISTS (
            SELECT FROM guardians g JOIN people p ON p.id = g.guardian_id
            JOIN addresses a ON a.id = p.address_id AND a.email IS NOT NULL AND a.suppressed_at IS NULL
            WHERE g.learner_id = {learner_id} AND g.status = 'active' AND {IS_ACTIVE} AND NOT EXISTS (
                SELECT FROM barred_addresses WHERE learner_id = g.learner_id AND address_id = a.id)))"""


def takes_follower(learner_id: str, by_mentor: str) -> str:
    """SQL that is true of `course_followers f` whom a subject with these two values takes."""
    return f"""(coalesce(f.learner_id = {learner_id}, true)
                AND NOT ({by_mentor} AND f.via = 'self' AND {is_alone("f.learner_id")}))"""


async def addresses(conn: Connection, about: Subject) -> list[Record]:
    """Each row has a `Recipient`'s values, and then whether the address is suppressed."""
    arguments: list[Any] = [about.course_ids, about.mentor_ids, about.event_id, about.day]
    arguments += [about.learner_id, about.by_mentor]
    query = f"""
        SELECT DISTINCT ON (a.id) a.id, a.public_id, a.email, who.name, who.locale, p.timezone, p.given_name,
               a.suppressed_at IS NOT NULL AS suppressed
        FROM (
            SELECT p.address_id, p.id, p.name, p.locale FROM people p
            WHERE p.id IN (SELECT person_id FROM course_followers f WHERE course_id = ANY ($1)
                           AND coalesce(days @> $4::date, true) AND {takes_follower("$5", "$6")})
              AND {IS_ACTIVE}
            UNION ALL SELECT p.address_id, p.id, p.name, p.locale FROM people p
                      WHERE p.id = ANY ($2) AND {MAY_TEACH}
            UNION ALL SELECT address_id, person_id, name, locale FROM bookings
                      WHERE event_id = $3 AND status = 'registered'
            UNION ALL SELECT p.address_id, p.id, p.name, p.locale FROM people p
                      WHERE {IS_ACTIVE} AND {about.accounts(arguments)}
        ) who JOIN addresses a ON a.id = who.address_id AND a.email IS NOT NULL
        LEFT JOIN people p ON p.id = who.id
        -- Where a child uses a parent's address, the mail greets the parent.
        ORDER BY a.id, {IS_CHILD}, p.id"""
    return await conn.fetch(query, *arguments)


async def subject(
    conn: Connection, to: Audience, mentor_course_ids: Collection[str] | None = None
) -> Subject:
    """For a mentor's notice, pass her courses: it then goes to families alone, and only to hers."""
    about = await _subject(conn, to)
    if mentor_course_ids is None:
        return about
    if to.mentor_id:
        # A booked slot is hers only for some weeks, and she would lose the notice with it.
        query = "SELECT ARRAY(SELECT id FROM courses WHERE id = ANY ($1) AND booker_id IS NULL ORDER BY id)"
        about = about._replace(course_ids=await conn.fetchval(query, mentor_course_ids))
    elif to.learner_id:
        about = about._replace(course_ids=[each for each in about.course_ids if each in mentor_course_ids])
    return about._replace(mentor_ids=(), by_mentor=True)


async def _subject(conn: Connection, to: Audience) -> Subject:
    if to.all:
        return Subject(None, rule=EVERYONE)
    if to.group_id:
        group = await saved.get(conn, to.group_id)
        return Subject(group.name, rule=group.rule)
    row = await conn.fetchrow(
        f"""SELECT office_title(c), ARRAY[id], ARRAY[present_mentor(c)], NULL::date
            FROM courses c WHERE id = $1
            UNION ALL SELECT concat(office_title, ', ', date), ARRAY[course_id], ARRAY[mentor_id], date
                      FROM calendar_items WHERE type = 'session' AND id = $2
            UNION ALL SELECT title, '{{}}', '{{}}', NULL FROM events WHERE id = $3
            UNION ALL SELECT coalesce(name, id),
                             ARRAY(SELECT course_id FROM {TEACHING} WHERE mentor_id = $4), ARRAY[id], NULL
                      FROM people p WHERE id = $4 AND {HAS_TEACHING_ROLE}
            UNION ALL SELECT min(title), array_agg(id), array_agg(DISTINCT present_mentor(c)), NULL
                      FROM courses c WHERE id IN ({lessons_in("$5")}) AND {HAS_LEARNERS}
                      HAVING count(*) > 0
            UNION ALL SELECT coalesce(min(p.name), $6), array_agg(course_id), '{{}}', NULL
                      FROM enrollments e JOIN people p ON p.id = e.person_id
                      WHERE p.id = $6 AND e.status = 'active' AND p.status = 'active' HAVING count(*) > 0""",
        *(to.course_id, to.session_id, to.event_id, to.mentor_id, to.lessons, to.learner_id),
    )
    if row is None:
        [wanted] = to.model_dump(exclude_defaults=True).values()
        raise NotFoundError(N_("There is no class or event %(id)s."), id=wanted)
    return Subject(row[0], row[1], row[2], to.event_id, day=row[3], learner_id=to.learner_id)


async def require_in_scope(conn: Connection, scope: Scope, to: Audience) -> None:
    if scope.course_ids is not None:
        await subject_for(conn, scope, to)


async def subject_for(conn: Connection, scope: Scope, to: Audience) -> Subject:
    """Refuses whatever reaches beyond the caller's classes, in the same words whether or not it exists."""
    if scope.teaching:
        with suppress(ForbiddenError):
            return await subject_for(conn, scope.teaching, to)
    if scope.course_ids is None:
        return await subject(conn, to)
    is_herself = scope.mentor and to.mentor_id in scope.mentor.ids
    if to.course_id or to.session_id or to.learner_id or is_herself:
        with suppress(NotFoundError):
            about = await subject(conn, to, scope.course_ids if scope.mentor else None)
            if about.course_ids and all(
                scope.covers_session(to.session_id or "", each) for each in about.course_ids
            ):
                return about
    raise ForbiddenError(NOT_YOUR_CLASS)


async def recipients(conn: Connection, about: Subject) -> list[Recipient]:
    """One for each address. The outbox passes over a suppressed one, and lists it as not reached."""
    return [Recipient(*row[:-1]) for row in await addresses(conn, about)]
