"""Works out what a closure would do: its sessions, their substitutes, and whom it concerns."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from asyncpg import Record
from pydantic import BaseModel, Field, model_validator

from nhip.alerts import readers, texting
from nhip.alerts.readers import Change
from nhip.alerts.texting import TextAfterMinutes, TextPreview
from nhip.base.db import Connection
from nhip.base.errors import BadValueError, ConflictError, InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.calendar import households
from nhip.calendar.items import Appointment
from nhip.calendar.news import NotifyOptions
from nhip.calendar.viewers import MAY_TEACH
from nhip.config import Config
from nhip.runtime import Runtime
from nhip.school.slots import store as slots
from nhip.school.timetable import closure_alerts, closures, holidays
from nhip.school.timetable.closures import StoredClosure
from nhip.school.timetable.edit_models import Date, Reason


class NewClosure(Reason):
    date: Date
    idempotency_key: str = Field(min_length=1, max_length=200, description="Repeating it repeats nothing.")
    last_date: Date | None = Field(None, description="Left out, it is one day.")
    course_ids: list[str] | None = Field(None, min_length=1, description="Left out, the whole school closes.")
    tell: bool = Field(True, description="Whether those concerned are mailed.")
    text_after_minutes: TextAfterMinutes = 0
    mentor_id: str | None = Field(
        None, min_length=1, description="Who is away. Only her sessions are concerned."
    )
    session_ids: list[str] | None = Field(None, min_length=1, description="Only these of her sessions.")
    substitute_id: str | None = Field(None, min_length=1, description="Left out, her sessions are cancelled.")
    substitutes: dict[str, Annotated[str, Field(min_length=1)] | None] = Field(
        {}, description="Exceptions by session: another substitute, or null to cancel it."
    )

    @model_validator(mode="after")
    def _needs_mentor(self) -> Self:
        if not self.mentor_id and (self.session_ids or self.substitute_id or self.substitutes):
            raise BadValueError(N_("Sessions and substitutes go with a mentor_id. Say who is away"))
        return self

    @property
    def until(self) -> dt.date:
        return self.last_date or self.date

    @property
    def notify(self) -> NotifyOptions:
        return replace(super().notify, tell=self.tell)


@dataclass(frozen=True, slots=True)
class Plan:
    """Sessions are rows of calendar_items."""

    cancelled: list[Record]
    substituted: list[tuple[Record, str]]
    held: list[Record]
    """An absent mentor's sessions that are cancelled already, and stay so."""
    standing: list[StoredClosure]
    """The other closures of these days."""
    made_already: StoredClosure | None
    """The closure that has done all that is asked."""
    has_slots: bool = False
    """Whether it keeps families from booking slots that are on offer."""

    @property
    def told(self) -> list[Record]:
        """The sessions that its mail is about."""
        held = {row["id"] for row in self.held}
        return [*self.cancelled, *(row for row, _ in self.substituted if row["id"] not in held)]


class SubstituteClash(BaseModel):
    session_id: str
    substitute_id: str
    teaches: str | None = Field(description="The title of her other session. Null if she is away herself.")


class Preview(BaseModel):
    courses: list[str]
    sessions: int = Field(description="Those that it would cancel.")
    substituted: int
    households: int
    without_address: int
    clashes: list[SubstituteClash]
    texts: TextPreview | None = Field(description="Null if the school has no texts, or nobody is told.")


async def sessions_in(
    conn: Connection,
    config: Config,
    first: dt.date,
    last: dt.date,
    now: dt.datetime,
    mentor_id: str | None = None,
) -> list[Record]:
    """The sessions of these days that are on and not over. A mentor's include those that a closure holds."""
    standing = await closures.standing(conn, first, last) if mentor_id else []
    rows = await conn.fetch(
        """SELECT i.*, p.name AS mentor_name FROM calendar_items i LEFT JOIN people p ON p.id = i.mentor_id
           WHERE type = 'session' AND date BETWEEN $1 AND $2 AND ($3::text IS NULL OR mentor_id = $3)
             AND (i.status = 'scheduled' OR i.id = ANY ($4))
           ORDER BY date, start_time NULLS FIRST, office_title, i.id""",
        first,
        last,
        mentor_id,
        [session_id for each in standing for session_id in (*each.session_ids, *each.held_ids)],
    )
    return not_over(rows, config, now)


async def has_slots(
    conn: Connection, config: Config, first: dt.date, last: dt.date, now: dt.datetime, mentor_id: str | None
) -> bool:
    """Whether slots of these days are still to come. With no mentor, anyone's."""
    offered = await slots.since(conn, first, [mentor_id] if mentor_id else None, config.school.zone)
    return any(slot.day <= last and slot.span.starts_at > now for slot in offered)


def not_over(sessions: Iterable[Record], config: Config, now: dt.datetime) -> list[Record]:
    return [row for row in sessions if Appointment.of(row, config.school.zone).span.ends_at > now]


def check_days(first: dt.date, last: dt.date, today: dt.date) -> None:
    holidays.check_span(first, last)
    if last < today:
        raise InvalidError(N_("That day is over. Choose today or a later one."))


async def make(conn: Connection, config: Config, wish: NewClosure, now: dt.datetime) -> Plan:
    today = config.school.day_of(now)
    check_days(wish.date, wish.until, today)
    await _check_names(conn, wish)
    standing = await closures.standing(conn, wish.date, wish.until)
    sessions = [
        row
        for row in await sessions_in(conn, config, wish.date, wish.until, now, wish.mentor_id)
        if (not wish.course_ids or row["course_id"] in wish.course_ids)
        and (not wish.session_ids or row["id"] in wish.session_ids)
    ]
    hides_slots = not wish.course_ids and await has_slots(
        conn, config, wish.date, wish.until, now, wish.mentor_id
    )
    plan = Plan([], [], [], standing, None, hides_slots)
    for row in sessions:
        substitute_id = wish.substitutes.get(row["id"], wish.substitute_id)
        if substitute_id:
            plan.substituted.append((row, substitute_id))
        if row["status"] == "scheduled":
            plan.cancelled.extend([] if substitute_id else [row])
        # A substitute puts back on what only her absence had cancelled.
        elif not substitute_id or any(each.keeps_cancelled(row, substitute_id) for each in standing):
            plan.held.append(row)
    if not (plan.cancelled or plan.substituted):
        for each in standing:
            if _has_done(each, wish, plan.held, today):
                return Plan([], [], [], standing, each)
    if {*(wish.session_ids or ()), *wish.substitutes} - {row["id"] for row in sessions}:
        raise ConflictError(
            N_("One of the sessions is over, or is not this mentor's in these days. Look at them again.")
        )
    if wish.mentor_id and not (sessions or plan.has_slots):
        raise ConflictError(N_("This mentor has no sessions left in these days."))
    return plan


def _has_done(closure: StoredClosure, wish: NewClosure, held: Sequence[Record], today: dt.date) -> bool:
    if not (closure.includes(max(wish.date, today)) and closure.includes(wish.until)):
        return False
    if wish.mentor_id or closure.is_absence:
        is_hers = closure.is_absence and closure.mentor_id == wish.mentor_id is not None
        return is_hers and closure.all_session_ids >= {row["id"] for row in held}
    return closure.course_ids is None or bool(wish.course_ids and {*closure.course_ids} >= {*wish.course_ids})


async def _check_names(conn: Connection, wish: NewClosure) -> None:
    known = await conn.fetchval("SELECT ARRAY(SELECT id FROM courses WHERE id = ANY ($1))", wish.course_ids)
    if unknown := sorted({*(wish.course_ids or ())} - {*known}):
        raise InvalidError(N_("There is no course %(id)s."), id=unknown[0][:100])
    if not wish.mentor_id:
        return
    substitutes = set(filter(None, (wish.substitute_id, *wish.substitutes.values())))
    if wish.mentor_id in substitutes:
        raise InvalidError(N_("The substitute is the mentor who is away. Choose another."))
    known = await conn.fetchval(
        f"SELECT ARRAY(SELECT id FROM people p WHERE id = $1 OR id = ANY ($2) AND {MAY_TEACH})",
        wish.mentor_id,
        substitutes,
    )
    if unknown := sorted({wish.mentor_id, *substitutes} - {*known}):
        raise InvalidError(N_("There is no active mentor %(id)s."), id=unknown[0][:100])


async def preview(
    conn: Connection, scope: Scope, runtime: Runtime, wish: NewClosure, plan: Plan, now: dt.datetime
) -> Preview:
    scope.require_whole_school()
    config = runtime.config
    courses = {row["course_id"]: row["office_title"] for row in plan.told}
    mentors = {*(row["mentor_id"] for row in plan.told), *(each for _, each in plan.substituted)}
    days = {row["date"] for row in plan.told}
    return Preview(
        courses=list(courses.values()),
        sessions=len(plan.cancelled),
        substituted=len(plan.substituted),
        households=await households.count(conn, list(courses), list(mentors), days),
        without_address=len(await households.unreachable(conn, list(courses), days)),
        clashes=await _clashes(conn, config, plan),
        texts=await _texts(conn, runtime, wish, plan, now) if wish.tell and config.sms.provider else None,
    )


async def _texts(
    conn: Connection, runtime: Runtime, wish: NewClosure, plan: Plan, now: dt.datetime
) -> TextPreview:
    config, substitutes = runtime.config, {row["id"]: each for row, each in plan.substituted}
    days = None if wish.course_ids or wish.mentor_id else (wish.date, wish.until)
    sessions = [
        closure_alerts.changed(config, row, Change.SUBSTITUTE, substitutes[row["id"]])
        if row["id"] in substitutes
        else closure_alerts.changed(config, row, Change.CANCELLED, row["mentor_id"], closed_days=days)
        for row in plan.told
    ]
    found = await readers.of_sessions(conn, sessions, config.school.day_of(now))
    words = await closure_alerts.words(conn, config, wish.notify, found, now)
    return await texting.preview(conn, runtime, words, found, now)


async def _clashes(conn: Connection, config: Config, plan: Plan) -> list[SubstituteClash]:
    """Each session at whose time its substitute teaches another, or is away herself."""
    told, zone = {row["id"] for row in plan.told}, config.school.zone
    given = [(row, substitute_id) for row, substitute_id in plan.substituted if row["id"] in told]
    theirs = await conn.fetch(
        """SELECT * FROM calendar_items WHERE type = 'session' AND status = 'scheduled'
             AND mentor_id = ANY ($1) AND date = ANY ($2) ORDER BY date, start_time""",
        {substitute_id for _, substitute_id in given},
        {row["date"] + dt.timedelta(days=n) for row, _ in given for n in (-1, 0, 1)},
    )
    busy = [(row, row["mentor_id"], Appointment.of(row, zone).span) for row in theirs]
    found = []
    for row, substitute_id in given:
        span = Appointment.of(row, zone).span
        titles = [
            each["office_title"] for each, who, at in busy if who == substitute_id and at.overlaps(span)
        ]
        if any(each.mentor_id == substitute_id and each.includes(row["date"]) for each in plan.standing):
            titles = [None]
        found += [
            SubstituteClash(session_id=row["id"], substitute_id=substitute_id, teaches=t) for t in titles
        ]
        busy.append((row, substitute_id, span))
    return found
