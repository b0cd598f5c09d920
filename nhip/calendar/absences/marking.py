"""Marks a learner absent, and takes that back. Writes `absences`."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import BadValueError, ConflictError, ForbiddenError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import revisions
from nhip.calendar.absences import mentor_mail
from nhip.calendar.absences.reading import FOLLOWED, STANDS
from nhip.calendar.times import session_span
from nhip.config import Config
from nhip.mail.plain import one_line
from nhip.sending import stop_all

LONGEST_NOTE = 300
MOST_DAYS = 92
FURTHEST = timedelta(days=366)
# Each one for today may mail a mentor twice, and one account must not spend the quota.
MOST_FOR_TODAY = 5
MOST_A_DAY = 60
NOT_YOURS = N_("You have no such learner in that class, so nothing was changed.")

Note = Annotated[str, Field(max_length=LONGEST_NOTE), AfterValidator(one_line)]


class NewAbsence(BaseModel):
    model_config = ConfigDict(extra="forbid")

    learner_id: str
    session_id: str | None = None
    first_day: date | None = Field(None, description="In place of a session: all sessions from this day.")
    last_day: date | None = Field(None, description="Left out, it is the first day.")
    note: Note | None = Field(None, description="For the mentor and the office. No other guardian sees it.")

    @model_validator(mode="after")
    def _session_or_days(self) -> Self:
        if bool(self.session_id) == bool(self.first_day) or (self.session_id and self.last_day):
            raise BadValueError(N_("Give either a session, or the first day of the absence."))
        return self


@dataclass(frozen=True, slots=True)
class Marked:
    id: int
    learner_id: str
    session_id: str | None
    first_day: date
    last_day: date


class AlreadyAbsentError(ConflictError):
    """A second tap, or the other guardian was first."""


async def mark_own(
    conn: Connection, config: Config, address_id: int, new: NewAbsence, now: datetime
) -> Marked:
    """For a guardian, or an adult who learns."""
    today = config.school.day_of(now)
    async with conn.transaction():
        await _lock(conn)
        author = await conn.fetchrow(
            f"""SELECT person_id, may_mark FROM {FOLLOWED} f WHERE learner_id = $3 AND ($4::text IS NULL
                    OR EXISTS (SELECT FROM sessions
                               WHERE id = $4 AND course_id = f.course_id AND date <@ days))
                ORDER BY may_mark DESC, person_id LIMIT 1""",
            *(address_id, today, new.learner_id, new.session_id),
        )
        if author is None:
            raise NotFoundError(NOT_YOURS)
        if not author["may_mark"]:
            raise ForbiddenError(N_("Only a guardian or the office can mark a child absent."))
        marked = await _insert(conn, config, new, author["person_id"], now)
        await _keep_to_limits(conn, marked, config.school.at(today), today)
        await mentor_mail.follow(conn, config, now)
    return marked


async def mark_for_family(
    conn: Connection, config: Config, scope: Scope, new: NewAbsence, now: datetime
) -> Marked:
    scope.require(Permission.SESSIONS_EDIT)
    async with conn.transaction():
        await _lock(conn)
        marked = await _insert(conn, config, new, None, now)
        await audit.record(conn, now, scope.actor, "person.marked_absent", new.learner_id)
        await mentor_mail.follow(conn, config, now)
    return marked


async def take_back_own(
    conn: Connection, config: Config, address_id: int, absence_id: int, now: datetime
) -> None:
    """What the household marked, or the office for it. One guardian cannot undo another's word."""
    async with conn.transaction():
        await _lock(conn)
        is_hers = await conn.fetchval(
            f"""SELECT a.marked_by IS NULL OR (author.address_id = $1) IS TRUE
                FROM absences a LEFT JOIN people author ON author.id = a.marked_by
                WHERE a.id = $3 AND a.learner_id IN (SELECT learner_id FROM {FOLLOWED} f WHERE may_mark)""",
            *(address_id, config.school.day_of(now), absence_id),
        )
        if is_hers is None:
            raise NotFoundError(N_("There is no such absence."))
        if not is_hers:
            raise ForbiddenError(
                N_("Another guardian marked this. Ask them, or the office, to take it back.")
            )
        await _take_back(conn, config, absence_id, now)


async def take_back_for_family(
    conn: Connection, config: Config, scope: Scope, absence_id: int, now: datetime
) -> None:
    scope.require(Permission.SESSIONS_EDIT)
    async with conn.transaction():
        await _lock(conn)
        learner_id = await _take_back(conn, config, absence_id, now)
        await audit.record(conn, now, scope.actor, "person.absence_taken_back", learner_id)


async def purge(conn: Connection, before: date) -> None:
    await conn.execute("DELETE FROM absences WHERE last_day < $1", before)
    await mentor_mail.purge(conn, before)


async def _lock(conn: Connection) -> None:
    """Two taps take turns, and neither a stop nor a change of the timetable comes in between."""
    await stop_all.hold_off(conn)
    await revisions.wait_for_writers(conn)


async def _insert(
    conn: Connection, config: Config, new: NewAbsence, author_id: str | None, now: datetime
) -> Marked:
    learner = await conn.fetchrow(
        "SELECT name FROM people WHERE id = $1 AND status = 'active'", new.learner_id
    )
    if learner is None:
        raise NotFoundError(NOT_YOURS)
    if new.first_day:
        first, last = _checked_days(new.first_day, new.last_day or new.first_day, config.school.day_of(now))
    else:
        first = last = await _day_of_session(conn, config, new, now)
    absence_id = await conn.fetchval(
        f"""INSERT INTO absences (learner_id, session_id, first_day, last_day, note, marked_by, marked_at)
            SELECT $1, $2, $3, $4, $5, $6, $7 WHERE NOT EXISTS (
                SELECT FROM absences a WHERE learner_id = $1 AND {STANDS}
                  AND first_day <= $3 AND last_day >= $4 AND (session_id IS NULL OR session_id = $2))
            RETURNING id""",
        *(new.learner_id, new.session_id, first, last, new.note or None, author_id, now),
    )
    if absence_id is None:
        raise AlreadyAbsentError(
            N_("%(name)s is marked absent already. Nothing was changed."),
            name=learner["name"] or new.learner_id,
        )
    return Marked(absence_id, new.learner_id, new.session_id, first, last)


def _checked_days(first: date, last: date, today: date) -> tuple[date, date]:
    if first < today:
        raise InvalidError(N_("An absence can begin today or later. Past days are not recorded."))
    if last < first:
        raise InvalidError(N_("The last day is before the first."))
    if (last - first).days >= MOST_DAYS or first > today + FURTHEST:
        raise InvalidError(
            N_("An absence can last up to %(most)s days, and begin within a year."), most=MOST_DAYS
        )
    return first, last


async def _day_of_session(conn: Connection, config: Config, new: NewAbsence, now: datetime) -> date:
    session = await conn.fetchrow(
        """SELECT s.date, s.start_time, s.end_time, s.status
           FROM sessions s JOIN enrollments e USING (course_id)
           WHERE s.id = $1 AND e.person_id = $2 AND e.status = 'active'
             AND s.date <@ daterange(e.first_day, e.last_day, '[]')""",
        new.session_id,
        new.learner_id,
    )
    if session is None:
        raise NotFoundError(N_("The learner is not enrolled for that session, so nothing was changed."))
    day: date = session["date"]
    if session_span(day, session["start_time"], session["end_time"], config.school.zone).ends_at <= now:
        raise ConflictError(N_("That session is over, so nothing was changed."))
    if session["status"] != "scheduled":
        raise ConflictError(N_("That session is cancelled, so nobody is expected."))
    return day


async def _keep_to_limits(conn: Connection, marked: Marked, midnight: datetime, today: date) -> None:
    days = await conn.fetch(
        "SELECT first_day FROM absences WHERE learner_id = $1 AND marked_by IS NOT NULL AND marked_at >= $2",
        marked.learner_id,
        midnight,
    )
    for_today = sum(day == today for (day,) in days) if marked.first_day == today else 0
    if len(days) > MOST_A_DAY or for_today > MOST_FOR_TODAY:
        raise ConflictError(N_("This was changed too often today. Please contact the office."))


async def _take_back(conn: Connection, config: Config, absence_id: int, now: datetime) -> str:
    row = await conn.fetchrow(
        "SELECT learner_id, last_day, taken_back FROM absences WHERE id = $1", absence_id
    )
    if row is None:
        raise NotFoundError(N_("There is no such absence."))
    if row["taken_back"]:
        raise ConflictError(N_("This absence was taken back already."))
    if row["last_day"] < config.school.day_of(now):
        raise ConflictError(N_("That absence is over, so nothing was changed."))
    await conn.execute("UPDATE absences SET taken_back = true, note = NULL WHERE id = $1", absence_id)
    await mentor_mail.follow(conn, config, now)
    return str(row["learner_id"])
