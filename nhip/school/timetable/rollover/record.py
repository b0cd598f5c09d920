"""Writes `rollovers` and what each one did, and undoes one as far as nobody has relied on it."""

from collections.abc import Sequence
from datetime import date, datetime, time
from enum import StrEnum

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import revisions
from nhip.config import Config
from nhip.school.entities.courses import ENROLLMENTS
from nhip.school.timetable import weekly_runs
from nhip.school.timetable.editor import Editor
from nhip.school.timetable.rollover.pupils import Enrolment
from nhip.school.timetable.terms import Term
from nhip.school.timetable.weekly_runs import Saved

_SESSION = (
    "start_time",
    "end_time",
    "mentor_id",
    "mode",
    "venue",
    "address",
    "meeting_url",
    "joining_details",
)
PATTERN = ("course_id", "weekday", *_SESSION)
"""What a run's copy takes from it."""


def _row(table: str, names: Sequence[str]) -> str:
    return f"ROW({', '.join(f'{table}.{name}' for name in names)})"


_DIGEST = f"md5({_row('run', PATTERN)}::text)"
_ROLLOVERS = """SELECT r.*, (SELECT name FROM terms WHERE id = from_term_id) AS from_name,
                       (SELECT name FROM terms WHERE id = to_term_id) AS to_name FROM rollovers r"""
_RUNS = f"""
SELECT run.id, run.course_id, run.weekday, run.start_time, own.sessions,
       office_title(c.title, c.private_learner_id, coalesce(run.mentor_id, c.mentor_id)) AS title,
       CASE WHEN own.has_begun THEN 'begun' WHEN own.was_mailed THEN 'mailed'
            WHEN own.was_changed OR made.digest <> {_DIGEST} THEN 'changed'
            WHEN made.has_older_sessions THEN 'older_sessions' END AS why
FROM rollover_runs made JOIN weekly_runs run ON run.id = made.run_id JOIN courses c ON c.id = run.course_id,
LATERAL (
    SELECT count(*) AS sessions, bool_or(s.date BETWEEN $2 AND $3 AND s.status = 'scheduled') AS has_begun,
           bool_or(EXISTS (SELECT FROM calendar_mails WHERE type = 'session' AND id = s.id)
                   OR s.id IN (SELECT audience ->> 'session_id' FROM notices)) AS was_mailed,
           bool_or(s.title IS NOT NULL OR s.status = 'cancelled' AND link.state = 'due' OR s.date <> link.date
                   OR {_row("s", _SESSION)} IS DISTINCT FROM {_row("link", _SESSION)}) AS was_changed
    FROM weekly_run_sessions link JOIN sessions s ON s.id = link.session_id WHERE link.run_id = run.id) AS own
WHERE made.rollover_id = $1 ORDER BY title, run.weekday, run.id
"""
_ENROLMENTS = """
SELECT noted.*, e.first_day, coalesce(p.name, p.id) AS name, c.title,
       e.last_day IS DISTINCT FROM noted.last_day
       OR e.status <> noted.status AND (e.status = 'completed' AND e.last_day < $2) IS NOT true AS was_changed
FROM rollover_enrollments noted JOIN enrollments e USING (person_id, course_id)
JOIN people p ON p.id = person_id JOIN courses c ON c.id = course_id
WHERE rollover_id = $1 ORDER BY search_key(p.name), c.title
"""


class Rollover(BaseModel):
    id: int
    from_term_id: int
    from_name: str
    to_term_id: int
    to_name: str
    at: datetime
    undone_at: datetime | None
    runs: int
    sessions: int
    leaving: int = Field(description="How many enrolments it gave a last day.")


class WhyKept(StrEnum):
    BEGUN = "begun"
    MAILED = "mailed"
    CHANGED = "changed"
    OLDER_SESSIONS = "older_sessions"
    RUN_STAYS = "run_stays"


class KeptRun(BaseModel):
    id: int
    course_id: str
    title: str
    weekday: int
    start_time: time | None
    why: WhyKept


class KeptEnrolment(BaseModel):
    person_id: str
    course_id: str
    name: str
    title: str
    why: WhyKept


class Undo(BaseModel):
    """What an undo takes back, and what it leaves as it is."""

    runs: int
    sessions: int
    enrollments: int
    kept_runs: list[KeptRun]
    kept_enrollments: list[KeptEnrolment]


async def add(
    conn: Connection, term: Term, to_term: Term, saved: Saved, changed: Sequence[Enrolment], now: datetime
) -> int:
    """`changed` has the enrolments as they were before."""
    rollover_id: int = await conn.fetchval(
        """INSERT INTO rollovers (from_term_id, to_term_id, at, runs, sessions, leaving)
           VALUES ($1, $2, $3, $4, $5, $6) RETURNING id""",
        *(term.id, to_term.id, now, len(saved.run_ids), len(saved.sessions.added)),
        sum(not each.is_leaving for each in changed),
    )
    await conn.execute(
        f"""INSERT INTO rollover_runs (run_id, rollover_id, digest, has_older_sessions)
            SELECT id, $1, {_DIGEST}, id IN (
                SELECT run_id FROM weekly_run_sessions WHERE run_id = ANY ($2) AND session_id <> ALL ($3))
            FROM weekly_runs run WHERE id = ANY ($2)""",
        rollover_id,
        saved.run_ids,
        saved.sessions.added,
    )
    await conn.executemany(
        """INSERT INTO rollover_enrollments
               (rollover_id, person_id, course_id, status, last_day_before, last_day)
           SELECT $1, person_id, course_id, status, $4, last_day FROM enrollments
           WHERE (person_id, course_id) = ($2, $3)""",
        [(rollover_id, *each.key, each.last_day) for each in changed],
    )
    return rollover_id


async def from_term(conn: Connection, term_id: int) -> list[Rollover]:
    rows = await conn.fetch(f"{_ROLLOVERS} WHERE from_term_id = $1 ORDER BY id DESC", term_id)
    return [Rollover(**row) for row in rows]


async def get(conn: Connection, rollover_id: int) -> Rollover:
    if row := await conn.fetchrow(f"{_ROLLOVERS} WHERE id = $1", rollover_id):
        return Rollover(**row)
    raise NotFoundError(N_("There is no such rollover. Its term may have been deleted."))


async def foresee_undo(
    conn: Connection, scope: Scope, config: Config, rollover: Rollover, today: date
) -> Undo:
    """Of one that is undone, it lists what stayed."""
    scope.require(Permission.PEOPLE_READ)
    return (await _examine(conn, config, rollover, today))[0]


async def undo(editor: Editor, rollover_id: int) -> Undo:
    """Tells nobody. The sessions leave a subscribed calendar when it is next read."""
    editor.scope.require(Permission.PEOPLE_EDIT)
    conn, today = editor.conn, editor.config.school.day_of(editor.now)
    await revisions.wait_for_writers(conn)
    rollover = await get(conn, rollover_id)
    outcome, run_ids, restored = await _examine(conn, editor.config, rollover, today)
    if not (run_ids or restored):
        return outcome
    await weekly_runs.delete(conn, run_ids)
    if restored:
        names = ("person_id", "course_id", "status", "first_day")
        rows = (
            {name: row[name] for name in names} | {"last_day": row["last_day_before"]} for row in restored
        )
        await editor.insert(ENROLLMENTS, *rows)
        await conn.executemany(
            "DELETE FROM rollover_enrollments WHERE (rollover_id, person_id, course_id) = ($1, $2, $3)",
            [(rollover_id, row["person_id"], row["course_id"]) for row in restored],
        )
    await conn.execute("UPDATE rollovers SET undone_at = $2 WHERE id = $1", rollover_id, editor.now)
    detail = {"sessions": outcome.sessions, "kept": len(outcome.kept_runs) + len(outcome.kept_enrollments)}
    await editor.finish("term.rollover_undone", rollover.to_name, detail)
    return outcome


async def _examine(
    conn: Connection, config: Config, rollover: Rollover, today: date
) -> tuple[Undo, list[int], list[Record]]:
    """Also returns the ids of the runs to delete, and the enrolments to put back."""
    runs = await conn.fetch(_RUNS, rollover.id, config.school.day_of(rollover.at), today)
    going, kept_runs = [run for run in runs if not run["why"]], [KeptRun(**run) for run in runs if run["why"]]
    # Put back, someone who leaves would see the next term's sessions of a run that stays.
    staying_courses = {run.course_id for run in kept_runs}
    restored, kept = [], []
    for row in await conn.fetch(_ENROLMENTS, rollover.id, today):
        if row["was_changed"] or row["course_id"] in staying_courses:
            kept.append(
                KeptEnrolment(**row, why=WhyKept.CHANGED if row["was_changed"] else WhyKept.RUN_STAYS)
            )
        else:
            restored.append(row)
    outcome = Undo(
        runs=len(going),
        sessions=sum(run["sessions"] for run in going),
        enrollments=len(restored),
        kept_runs=kept_runs,
        kept_enrollments=kept,
    )
    return outcome, [run["id"] for run in going], restored
