"""Reads who will be absent, for families, mentors and the office. The timetable is joined as it is now."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.calendar.items import WITHOUT_LINKS, Item, Learner, Via
from nhip.calendar.viewers import IS_ACCOUNT, MAY_TEACH
from nhip.config import Config
from nhip.members import settings
from nhip.members.minors import is_minor

STANDS = """NOT a.taken_back AND (a.marked_by IS NULL OR a.marked_by = a.learner_id OR EXISTS (
    SELECT FROM guardians WHERE (guardian_id, learner_id, status) = (a.marked_by, a.learner_id, 'active')))"""
"""True of `absences a` while it counts. A revoked guardian's word does not."""
COVERED = """absences a
    JOIN people learner ON learner.id = a.learner_id AND learner.status = 'active'
    JOIN enrollments e ON e.person_id = a.learner_id AND e.status = 'active'
    JOIN sessions s ON s.course_id = e.course_id AND s.date BETWEEN a.first_day AND a.last_day
         AND s.id = coalesce(a.session_id, s.id) AND s.status = 'scheduled'
         AND s.date <@ daterange(e.first_day, e.last_day, '[]')
    JOIN LATERAL (SELECT * FROM calendar_items WHERE type = 'session' AND id = s.id LIMIT 1) i ON true"""
"""Each absence `a` with each session `s` that its `learner` would have had, also as the item `i`."""
# As with her page, other families' news does not go to an address that a child shares.
TEACHER_ADDRESS = f"""(
    SELECT p.address_id FROM people p WHERE p.id = i.mentor_id AND {IS_ACCOUNT} AND {MAY_TEACH}
      AND p.address_id NOT IN (SELECT address_id FROM people child WHERE child.address_id = p.address_id
          AND EXISTS (SELECT FROM people p WHERE p.id = child.id AND p.status = 'active'
                                             AND {is_minor("i.date")})))"""
"""The address of the mentor of `i`, if she can be told."""
MENTORS_NOTE = """CASE WHEN a.marked_by = i.mentor_id OR NOT EXISTS (
    SELECT FROM guardians WHERE (guardian_id, learner_id) = (i.mentor_id, a.learner_id)) THEN a.note END"""
"""The note of `a` for the mentor of `i`, who may be the learner's other guardian."""
FOLLOWED = f"""(
    SELECT f.*, f.via = 'guardian' OR NOT {is_minor("$2")} AS may_mark
    FROM people p JOIN course_followers f ON f.person_id = p.id WHERE p.address_id = $1 AND {IS_ACCOUNT})"""
"""The rows of `course_followers` of the address $1, on the day $2. A child may not mark herself absent."""

_ABSENCES = f"""
SELECT a.id, a.learner_id, p.name, a.session_id, a.first_day, a.last_day, a.note,
       author.address_id AS author_address, a.marked_by IS NULL AS by_office, author.name AS author
FROM absences a JOIN people p ON p.id = a.learner_id LEFT JOIN people author ON author.id = a.marked_by
WHERE {STANDS} AND a.last_day >= $2 AND {{}} ORDER BY a.first_day, p.name, a.id"""
_MISSED = f"""
SELECT a.id AS absence_id, {WITHOUT_LINKS}, {TEACHER_ADDRESS} IS NOT NULL AS has_teacher,
       (SELECT says_absent AND o.status = 'sent' FROM absence_mails m
        JOIN outbox_mails o USING (job, address_id)
        WHERE (m.session_id, m.learner_id, m.day) = (s.id, a.learner_id, s.date)
          AND m.address_id = {TEACHER_ADDRESS} ORDER BY m.id DESC LIMIT 1) AS is_mailed
FROM {COVERED} WHERE a.id = ANY($1) AND s.date >= $2 ORDER BY s.date, s.start_time, s.id"""


@dataclass(frozen=True, slots=True)
class Absence:
    id: int
    learner: Learner
    session_id: str | None
    first_day: date
    last_day: date
    sessions: list[Item]
    """Those that it covers, from today on. None if its own session was moved or cancelled."""
    seen_by: Literal["mentor", "some_mentors", "office"]
    """Who can see it. The office always can."""
    is_mailed: bool
    """The mentor of a session of today has had the mail."""
    by_office: bool
    author: str | None
    note: str | None
    may_take_back: bool


@dataclass(frozen=True, slots=True)
class Household:
    absences: list[Absence]
    learners: list[Learner]
    """Those whom the address may mark absent."""
    enrolled: set[tuple[str, str]]
    """The same, each with a course."""
    mentors_see: bool

    def at(self, item: Item) -> list[Absence]:
        return [one for one in self.absences if any(session.id == item.id for session in one.sessions)]

    def expected_at(self, item: Item) -> list[Learner]:
        """Those whom the address may still mark absent from this session."""
        absent = {one.learner.id for one in self.at(item)}
        return [
            one for one in item.learners if (one.id, item.course_id) in self.enrolled and one.id not in absent
        ]


@dataclass(frozen=True, slots=True)
class Absent:
    learner: Learner
    notes: list[str]


async def of_household(conn: Connection, config: Config, address_id: int, now: datetime) -> Household:
    """A note and its author's name are for the address that wrote it, since parents may have parted."""
    today = config.school.day_of(now)
    followed = await conn.fetch(
        f"""SELECT learner_id, learner_name, course_id, may_mark FROM {FOLLOWED} f
            WHERE f.days && daterange($2, NULL) AND EXISTS (
                SELECT FROM enrollments WHERE (person_id, course_id) = (f.learner_id, f.course_id))
            ORDER BY learner_name, learner_id""",
        address_id,
        today,
    )
    own = [row for row in followed if row["may_mark"]]
    mentors_see = (await settings.read(conn, config)).mentor_tools
    reader = _Reader(address_id, {row["learner_id"] for row in own})
    ids = {row["learner_id"] for row in followed}
    return Household(
        await _read(conn, config, "a.learner_id = ANY($1)", ids, now, reader) if ids else [],
        list(dict.fromkeys(Learner(row["learner_id"], row["learner_name"]) for row in own)),
        {(row["learner_id"], row["course_id"]) for row in own},
        mentors_see,
    )


async def of_school(
    conn: Connection, config: Config, scope: Scope, now: datetime, learner_id: str | None = None
) -> list[Absence]:
    """From today on."""
    scope.require(Permission.ROSTERS_READ)
    return await _read(conn, config, "a.learner_id = coalesce($1, a.learner_id)", learner_id, now, None)


async def of_session(
    conn: Connection, config: Config, scope: Scope, session_id: str, now: datetime
) -> list[Absence]:
    scope.require(Permission.ROSTERS_READ)
    return await _read(
        conn, config, f"a.id IN (SELECT a.id FROM {COVERED} WHERE s.id = $1)", session_id, now, None
    )


async def of_mentor(
    conn: Connection, config: Config, scope: Scope, first: date, last: date
) -> list[tuple[Item, list[Absent]]]:
    """The sessions that she teaches on these days and that someone will miss."""
    rows = await conn.fetch(
        f"""SELECT {WITHOUT_LINKS}, learner_id, name, notes FROM (
                SELECT s.id AS session_id, a.learner_id, learner.name,
                       array_remove(array_agg({MENTORS_NOTE} ORDER BY a.id), NULL) AS notes
                FROM {COVERED} WHERE {STANDS} AND a.last_day >= $2 AND s.date BETWEEN $2 AND $3
                                 AND i.mentor_id = ANY($1) GROUP BY 1, 2, 3) absent
            JOIN LATERAL (SELECT * FROM calendar_items WHERE type = 'session' AND id = session_id) i ON true
            ORDER BY i.date, i.start_time, i.id, name""",
        scope.mentor.ids if scope.mentor else (),
        first,
        last,
    )
    sessions: dict[str, tuple[Item, list[Absent]]] = {}
    for row in rows:
        if scope.covers_session(row["id"], row["course_id"]):
            _, absent = sessions.setdefault(row["id"], (Item.of(row, config.school.zone, Via.MENTOR), []))
            absent.append(Absent(Learner(row["learner_id"], row["name"]), row["notes"]))
    return list(sessions.values())


async def expected_at(conn: Connection, scope: Scope, session_id: str) -> list[Learner]:
    """Those of a session's learners who are not marked absent."""
    scope.require(Permission.ROSTERS_READ)
    rows = await conn.fetch(
        f"""SELECT p.id, p.name FROM sessions s JOIN enrollments e USING (course_id)
            JOIN people p ON p.id = e.person_id AND p.status = 'active'
            WHERE s.id = $1 AND e.status = 'active' AND s.date <@ daterange(e.first_day, e.last_day, '[]')
              AND p.id NOT IN (SELECT a.learner_id FROM {COVERED} WHERE s.id = $1 AND {STANDS})
            ORDER BY search_key(p.name), p.id""",
        session_id,
    )
    return [Learner(*row) for row in rows]


@dataclass(frozen=True, slots=True)
class _Reader:
    address_id: int
    may_mark: Collection[str]


async def _read(
    conn: Connection, config: Config, condition: str, value: object, now: datetime, reader: _Reader | None
) -> list[Absence]:
    """With no reader, as the office sees them."""
    today = config.school.day_of(now)
    if not (rows := await conn.fetch(_ABSENCES.format(condition), value, today)):
        return []
    mentors_see = (await settings.read(conn, config)).mentor_tools
    missed = await conn.fetch(_MISSED, [row["id"] for row in rows], today)
    absences = []
    for row in rows:
        own = [session for session in missed if session["absence_id"] == row["id"]]
        told = [mentors_see and session["has_teacher"] for session in own]
        may_mark = not reader or row["learner_id"] in reader.may_mark
        is_author = not reader or (may_mark and row["author_address"] == reader.address_id)
        absences.append(
            Absence(
                id=row["id"],
                learner=Learner(row["learner_id"], row["name"]),
                session_id=row["session_id"],
                first_day=row["first_day"],
                last_day=row["last_day"],
                sessions=[Item.of(session, config.school.zone, Via.GUARDIAN) for session in own],
                seen_by="office" if not any(told) else "mentor" if all(told) else "some_mentors",
                is_mailed=any(session["is_mailed"] for session in own),
                by_office=row["by_office"],
                author=row["author"] if is_author else None,
                note=row["note"] if is_author else None,
                may_take_back=is_author or (may_mark and row["by_office"]),
            )
        )
    return absences
