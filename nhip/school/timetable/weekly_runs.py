"""Saves weekly runs, many at once or one from a form, and removes one that nobody has been told of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission, Scope
from nhip.calendar import notices, revisions
from nhip.config import Config
from nhip.school import ingest
from nhip.school.batch import Batch
from nhip.school.entities.courses import COURSES
from nhip.school.entities.runs import MAX_WEEKS, TERM_OF, WEEKLY_RUNS
from nhip.school.timetable import clashes, holidays, questions, run_sessions
from nhip.school.timetable.clashes import Clash
from nhip.school.timetable.editor import Editor, Values
from nhip.school.timetable.run_models import RunEdit, WeeklyRun
from nhip.school.timetable.run_plan import WEEK, Reach, in_week_of
from nhip.school.timetable.run_sessions import Synced

_MISSING = N_("There is no such weekly run. It may have been removed already.")
_FROM_NOW = Reach()


class RunDates(NamedTuple):
    dates: list[date]
    skipped: dict[date, str | None]
    """The holidays among the run's days, with their names."""


@dataclass(frozen=True)
class Saved:
    run_ids: list[int]
    """In the order of the rows."""
    runs_added: int
    runs_changed: int
    sessions: Synced
    clashes: list[Clash]


class StoredRun(BaseModel):
    """Its later sessions are like this. A mentor, mode or place that is null follows the course."""

    id: int
    course_id: str
    term_id: int | None
    term_name: str | None
    weekday: int = Field(description="1 is Monday.")
    first_date: date
    last_date: date
    start_time: time | None
    end_time: time | None
    mentor_id: str | None
    mentor_name: str | None
    mode: str | None
    venue: str | None
    address: str | None
    meeting_url: str | None
    has_meeting_url: bool
    joining_details: str | None
    sessions: int = Field(description="Those that are not cancelled.")
    removable: bool = Field(description="Whether nobody knows of it yet.")


# People know of a run once a mail has named a session of it, a calendar app has read it, or one of
# its days has passed.
_RUNS = """
SELECT run.*, run.meeting_url IS NOT NULL AS has_meeting_url, own.sessions,
       (SELECT name FROM terms WHERE id = term_id) AS term_name,
       (SELECT name FROM people WHERE id = run.mentor_id) AS mentor_name,
       own.is_known IS NOT true AND NOT EXISTS (
           SELECT FROM calendar_feeds f JOIN people p ON p.address_id = f.address_id
           WHERE f.fetched_at > run.created_at AND p.id IN (
               SELECT person_id FROM course_followers WHERE course_id = run.course_id
               UNION SELECT mentor_id FROM calendar_items WHERE course_id = run.course_id)
       ) AS removable
FROM weekly_runs run, LATERAL (
    SELECT count(*) FILTER (WHERE s.status = 'scheduled') AS sessions,
           bool_or(s.date < $2 AND s.date >= (run.created_at AT TIME ZONE $3)::date
                   OR EXISTS (SELECT FROM calendar_mails WHERE type = 'session' AND id = s.id)) AS is_known
    FROM weekly_run_sessions JOIN sessions s ON s.id = session_id WHERE run_id = run.id) AS own
WHERE run.course_id = $1 ORDER BY first_date, weekday, start_time, id
"""


async def of_course(
    conn: Connection, scope: Scope, config: Config, course_id: str, now: datetime
) -> list[StoredRun]:
    rows = await conn.fetch(_RUNS, course_id, config.school.day_of(now), config.school.timezone)
    hidden = (
        {} if scope.allows(Permission.MEETING_LINKS_SEE) else {"meeting_url": None, "joining_details": None}
    )
    return [StoredRun(**{**row, **hidden}) for row in rows if scope.covers(course_id)]


async def get(conn: Connection, scope: Scope, config: Config, run_id: int, now: datetime) -> StoredRun:
    course_id = await conn.fetchval("SELECT course_id FROM weekly_runs WHERE id = $1", run_id)
    for run in await of_course(conn, scope, config, course_id, now):
        if run.id == run_id:
            return run
    raise NotFoundError(_MISSING)


async def save(batch: Batch, rows: Sequence[Values], reach: Reach = _FROM_NOW) -> Saved:
    """Makes or changes the runs and their sessions. The caller audits it, and has the calendar follow.

    A row has columns of WEEKLY_RUNS. With an `id` it changes that run, and a key that it leaves out stays.
    """
    report, run_ids = await ingest.write_within(batch, WEEKLY_RUNS, rows)
    synced = await run_sessions.sync(batch, run_ids, reach)
    found = await clashes.find(batch.conn, [*synced.added, *synced.changed], batch.config.school.zone)
    return Saved(run_ids, report.added, report.changed, synced, found)


def row_of(run: Mapping[str, Any] | Record, **changes: object) -> dict[str, Any]:
    """The row that `save` takes to make these changes to a stored run."""
    kept = (
        "id",
        "course_id",
        "weekday",
        "first_date",
        "last_date",
        *(["mode"] if "venue" in changes else []),
    )
    return {name: run[name] for name in kept} | changes


def moved_dates(run: Record, weekday: int, reach: Reach) -> dict[str, date]:
    """The dates with which a run that moves to another day keeps its number of sessions."""
    first, last = run["first_date"], run["last_date"]
    old_first = first + timedelta(days=(run["weekday"] - first.isoweekday()) % 7)
    old_last = last - timedelta(days=(last.isoweekday() - run["weekday"]) % 7)
    new_first, new_last = (
        in_week_of(day, weekday) + reach.weeks_later * WEEK for day in (old_first, old_last)
    )
    if reach.since and reach.since <= old_first and not first <= new_first < first + WEEK:
        first = new_first
    if not last - WEEK < new_last <= last:
        last = new_last
    return {"first_date": min(first, last), "last_date": last}


async def join_terms(conn: Connection) -> None:
    """Gives each run that has no term the one in which it lies, if any."""
    term = TERM_OF("run")
    await conn.execute(
        f"UPDATE weekly_runs run SET term_id = {term} WHERE term_id IS NULL AND {term} IS NOT NULL"
    )


async def schedule(editor: Editor, run: WeeklyRun) -> RunDates:
    dates = run.dates(*await _span(editor, run))
    skipped = await holidays.among(editor.conn, dates)
    return RunDates([day for day in dates if day not in skipped], skipped)


async def _span(editor: Editor, run: WeeklyRun) -> tuple[date, date]:
    """What the run leaves open is as the rest of its term."""
    term = await editor.conn.fetchrow("SELECT * FROM terms WHERE id = $1", run.term_id)
    if run.term_id and not term:
        raise InvalidError(N_("There is no such term. It may have been deleted."))
    first = run.first_date or (term and max(term["first_day"], editor.config.school.day_of(editor.now)))
    last = run.last_date or (first + timedelta(days=7 * run.weeks - 1) if first and run.weeks else None)
    last = last or (term and term["last_day"])
    if not (first and last):
        raise InvalidError(N_("Choose a term, or give the first date and the number of weeks."))
    if not (run.first_date or run.weekdays):
        raise InvalidError(N_("Tick the days of the week on which it meets."))
    holidays.check_span(first, last, 7 * MAX_WEEKS)
    return first, last


async def create(editor: Editor, course_id: str, run: WeeklyRun) -> tuple[int, list[str]]:
    """Makes a run for each weekday, or none if a session exists already.

    Returns the id of the first run, and those of all the sessions.
    """
    conn = editor.conn
    await editor.stored(COURSES, course_id)
    dates, skipped = await schedule(editor, run)
    if not dates:
        raise InvalidError(N_("The school is closed on all of these days. Choose other dates."))
    if await conn.fetchval(
        """SELECT true FROM sessions WHERE course_id = $1 AND status = 'scheduled'
           AND date = ANY ($2) AND start_time IS NOT DISTINCT FROM $3""",
        course_id,
        dates,
        run.start_time,
    ):
        raise ConflictError(N_("The course already has a session at one of these times. Choose other dates."))
    by_weekday: dict[int, list[date]] = {}
    for day in sorted([*dates, *skipped]):
        by_weekday.setdefault(day.isoweekday(), []).append(day)
    ids = await conn.fetchval(
        "SELECT ARRAY(SELECT nextval('weekly_runs_id_seq') FROM generate_series(1, $1))", len(by_weekday)
    )
    same = run.columns | {"course_id": course_id, "set_id": ids[0] if ids[1:] else None}
    rows = [
        same | {"id": id_, "weekday": weekday, "first_date": days[0], "last_date": days[-1]}
        for id_, (weekday, days) in zip(ids, by_weekday.items(), strict=True)
    ]
    saved = await save(editor.batch(), rows)
    first = {"date": dates[0], "start_time": run.start_time, "end_time": run.end_time}
    preview = Text(
        N_("Sessions to add: %(count)s, from %(first)s to %(last)s."),
        count=len(dates),
        first=questions.DayText(dates[0]),
        last=questions.DayText(dates[-1]),
    )
    slips = questions.about_session_time(None, first, editor.now, editor.zone)
    editor.ask([preview, *slips, *questions.worded(saved.clashes)])
    made = [*saved.sessions.added, *saved.sessions.changed]
    await editor.finish("course_session.created", course_id, {"sessions": len(made)})
    return ids[0], made


async def change(editor: Editor, run_id: int, edit: RunEdit) -> Synced:
    """Changes the run from a day on. Its dates add or cancel sessions, whatever that day is."""
    run = await editor.conn.fetchrow("SELECT * FROM weekly_runs WHERE id = $1", run_id)
    if run is None or not editor.scope.covers(run["course_id"]):
        raise NotFoundError(_MISSING)
    given = with_length_kept(run, edit.columns)
    changes = {name: value for name, value in given.items() if value != run[name]}
    if not changes:
        return Synced()
    today = editor.config.school.day_of(editor.now)
    reach = Reach(edit.since if edit.since and edit.since > today else None, edit.overwrite)
    if "weekday" in changes:
        changes = moved_dates(run, changes["weekday"], replace(reach, since=reach.since or today)) | changes
    saved = await save(editor.batch(), [row_of(run, **changes)], reach)
    tomorrow = {"date": today + timedelta(days=1)}
    slips = questions.about_session_time(
        {**run, **tomorrow}, {**run, **changes, **tomorrow}, editor.now, editor.zone
    )
    editor.ask([*await about(editor, saved), *slips])
    await editor.finish("weekly_run.updated", run["course_id"], {"fields": sorted(changes)}, edit.notify)
    return saved.sessions


def with_length_kept(before: Values | Record, given: Values) -> dict[str, Any]:
    """A new start that comes with no end keeps the length."""
    values = dict(given)
    if given.get("start_time") and "end_time" not in given and before["start_time"] and before["end_time"]:
        old_start, old_end, start = (
            datetime.combine(date(2000, 1, 2), each)
            for each in (before["start_time"], before["end_time"], given["start_time"])
        )
        values["end_time"] = (start + (old_end - old_start)).time()
    return values


async def about(editor: Editor, saved: Saved) -> list[Text]:
    """What saving runs has done to their sessions, for someone to agree to."""
    return [*await describe(editor.conn, saved.sessions), *questions.worded(saved.clashes)]


async def describe(conn: Connection, synced: Synced) -> list[Text]:
    found = []
    for ids, sentence in (
        (synced.changed, N_("Sessions that change: %(count)s (%(days)s).")),
        (synced.added, N_("Sessions that are added, with no email: %(count)s (%(days)s).")),
        (synced.cancelled, N_("Sessions that are cancelled: %(count)s (%(days)s).")),
        (synced.kept, N_("Sessions that keep what was changed by hand: %(count)s (%(days)s).")),
    ):
        if ids:
            days = await conn.fetchval(
                "SELECT array_agg(DISTINCT date) FROM sessions WHERE id = ANY ($1)", ids
            )
            found.append(Text(sentence, count=len(ids), days=questions.days(days)))
    return found


async def tell_together(editor: Editor, session_ids: Sequence[str]) -> None:
    """Queues a finished edit's mail now. Left to settle, a household would get one for each course."""
    if session_ids:
        await notices.tell(editor.conn, editor.config, session_ids, editor.now)


async def remove(editor: Editor, run_id: int, *, with_set: bool = True) -> str:
    """Deletes the run and its sessions without a word to anyone, and returns its course's id.

    `with_set` takes the runs of the other weekdays that were made with it.
    """
    conn = editor.conn
    await revisions.wait_for_writers(conn)
    rows = await conn.fetch("SELECT * FROM weekly_runs WHERE id = $1 OR $2 AND set_id = $1", run_id, with_set)
    if not rows or not editor.scope.covers(course_id := str(rows[0]["course_id"])):
        raise NotFoundError(_MISSING)
    ids = [row["id"] for row in rows]
    runs = await of_course(conn, editor.scope, editor.config, course_id, editor.now)
    if any(run.id in ids and not run.removable for run in runs):
        raise ConflictError(
            N_("People already know of these sessions. Cancel them instead, so that they are told.")
        )
    await editor.finish("course_session.deleted", course_id, {"sessions": await delete(conn, ids)})
    return course_id


async def delete(conn: Connection, run_ids: Sequence[int]) -> int:
    """Deletes runs, whoever knows of them, and counts the sessions that go with them."""
    sessions = await run_sessions.delete(conn, run_ids)
    await conn.execute("DELETE FROM weekly_runs WHERE id = ANY ($1)", run_ids)
    return sessions
