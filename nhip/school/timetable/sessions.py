"""Changes a session, alone or with those that follow it."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from asyncpg import Record

from nhip.base.db import Connection
from nhip.school.entities.courses import SESSIONS
from nhip.school.timetable import holidays, questions, weekly_runs
from nhip.school.timetable.edit_models import Onward, SessionEdit
from nhip.school.timetable.editor import Editor, Values
from nhip.school.timetable.run_plan import PATTERN, WEEK, WHEN, Reach, in_week_of
from nhip.school.timetable.run_sessions import Synced

_PLACING = {"date", "start_time", "end_time", "status", "mode", "venue", "mentor_id"}

_LATER_IN_RUN = """
SELECT s.*, theirs.state, (s.date, s.start_time, s.end_time)
            IS DISTINCT FROM (theirs.date, theirs.start_time, theirs.end_time) AS is_moved
FROM weekly_run_sessions ours JOIN weekly_runs run ON run.id = ours.run_id
JOIN weekly_runs other ON other.course_id = run.course_id
  AND (other.id = run.id OR $2 = 'run' AND other.set_id = run.set_id)
JOIN weekly_run_sessions theirs ON theirs.run_id = other.id AND theirs.date > ours.date
JOIN sessions s ON s.id = theirs.session_id
WHERE ours.session_id = $1 ORDER BY s.date
"""
# What its file said of a session tells where it belongs, wherever it has been moved since.
_LATER_IN_FILE = """
WITH listed AS (
    SELECT s.*, coalesce((file_values ->> 'date')::date, date) AS listed_date,
           coalesce((file_values ->> 'start_time')::time, start_time) AS listed_start
    FROM sessions s WHERE course_id = (SELECT course_id FROM sessions WHERE id = $1)
      AND NOT EXISTS (SELECT FROM weekly_run_sessions WHERE session_id = s.id))
SELECT later.*, 'due' AS state, later.listed_date - s.listed_date AS days_later,
       (later.date - later.listed_date, later.start_time) NOT IN (
           (s.date - s.listed_date, s.start_time), (0, later.listed_start)) IS TRUE AS is_moved
FROM listed s JOIN listed later ON later.listed_date > s.listed_date
WHERE s.id = $1 AND ($2 = 'run' OR (later.listed_date - s.listed_date) % 7 = 0)
  AND (later.listed_start IS NOT DISTINCT FROM s.listed_start OR later.start_time = s.start_time)
ORDER BY later.date
"""


async def following(conn: Connection, session_id: str, onward: Onward) -> list[Record]:
    """The later sessions of its run, cancelled ones too. `is_moved` marks those that were moved by hand.

    An imported session's run is its course's sessions at the same hour.
    """
    in_run = await conn.fetch(_LATER_IN_RUN, session_id, onward)
    return in_run or await conn.fetch(_LATER_IN_FILE, session_id, onward)


async def change(editor: Editor, session_id: str, edit: SessionEdit) -> None:
    conn, before = editor.conn, await editor.stored(SESSIONS, session_id)
    shown_before = await _item(editor, session_id)
    given = weekly_runs.with_length_kept(before, edit.columns)
    synced, later = await _onward(editor, session_id, edit)
    # Read again, since a change of its run may have reached it.
    fields = await editor.update(SESSIONS, [(await editor.stored(SESSIONS, session_id), given), *later])
    if synced.changed or synced.cancelled:
        fields = sorted({*fields, *given})
    if not fields:
        return
    after = await _item(editor, session_id)
    unasked = replace(synced, changed=[], kept=[each for each in synced.kept if each != session_id])
    if "status" in given:
        unasked.cancelled = []
    found = [
        *questions.about_session_time(before, after, editor.now, editor.zone),
        *questions.about_link(shown_before, after),
        *await weekly_runs.describe(conn, unasked),
    ]
    if _PLACING & {*fields}:
        ids = [session_id, *(row["id"] for row, _ in later)]
        found += await questions.about_clashes(conn, ids, editor.zone)
    editor.ask(found)
    detail = {"fields": fields} | ({"sessions": len(later) + 1} if edit.onward else {})
    await editor.finish("course_session.updated", session_id, detail, edit.notify)


async def _onward(
    editor: Editor, session_id: str, edit: SessionEdit
) -> tuple[Synced, list[tuple[Record, Values]]]:
    """Changes its run, if it has one, and returns what remains to be written to each later session."""
    if not edit.onward:
        return Synced(), []
    conn, later = editor.conn, await following(editor.conn, session_id, edit.onward)
    if slot := await conn.fetchrow("SELECT * FROM weekly_run_sessions WHERE session_id = $1", session_id):
        ids = [row["id"] for row in later]
        synced = await _change_runs(editor, slot, ids, edit)
        later = await conn.fetch(
            """SELECT s.*, state FROM sessions s JOIN weekly_run_sessions ON session_id = s.id
               WHERE s.id = ANY ($1)""",
            ids,
        )
        changes = [(row, _without(edit.columns, "date", *PATTERN)) for row in later]
    else:
        changes = [(row, _for_imported(row, edit)) for row in later]
        stays = not edit.overwrite and any(name in edit.columns for name in WHEN)
        synced = Synced(kept=[row["id"] for row in later if stays and row["is_moved"]])
    if edit.columns.get("status") == "scheduled":
        closed = await holidays.among(conn, [row["date"] for row in later])
        for row, values in changes:
            if row["state"] != "due" or row["date"] in closed:
                del values["status"]
    return synced, [*changes]


async def _change_runs(editor: Editor, slot: Record, later_ids: list[str], edit: SessionEdit) -> Synced:
    """Makes the edit a change of its run from that day on. Other weekdays move by as many days.

    Cancelling ends the run there, and putting its end back on lengthens it again.
    """
    pattern = {name: value for name, value in edit.columns.items() if name in PATTERN}
    shift = edit.date - slot["date"] if "date" in edit.columns else timedelta()
    synced, status = Synced(), edit.columns.get("status")
    if not (pattern or shift or status):
        return synced
    for run in await editor.conn.fetch(
        """SELECT DISTINCT ON (run.id) run.*, r.date AS next_date, r.start_time AS next_start,
                  r.end_time AS next_end, max(r.date) OVER (PARTITION BY run.id) AS final_date
           FROM weekly_runs run JOIN weekly_run_sessions r ON r.run_id = run.id
           WHERE session_id = ANY ($1) ORDER BY run.id, r.date""",
        [slot["session_id"], *later_ids],
    ):
        times = {"start_time": run["next_start"], "end_time": run["next_end"]}
        changes = weekly_runs.with_length_kept(times, pattern)
        old: date = run["next_date"]
        weeks = (in_week_of(old + shift, 1) - in_week_of(old, 1)) // WEEK
        reach = Reach(old, edit.overwrite, weeks_later=weeks)
        if shift:
            changes["weekday"] = (old + shift).isoweekday()
            changes |= weekly_runs.moved_dates(run, changes["weekday"], reach)
        if status == "cancelled" and old <= run["last_date"]:
            changes["last_date"] = max(changes.get("first_date", run["first_date"]), old + shift - WEEK)
        elif status == "scheduled" and (old > run["last_date"] or run["last_date"] == run["first_date"]):
            changes["last_date"] = run["final_date"] + shift
        row = weekly_runs.row_of(run, **changes)
        saved = await weekly_runs.save(editor.batch(), [row], replace(reach, fields=frozenset(changes)))
        synced += saved.sessions
    return synced


def _for_imported(row: Record, edit: SessionEdit) -> dict[str, Any]:
    values = weekly_runs.with_length_kept(row, edit.columns)
    if "date" in values:
        values["date"] += timedelta(days=row["days_later"])
    return _without(values, *WHEN) if row["is_moved"] and not edit.overwrite else values


def _without(values: Values, *names: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


async def _item(editor: Editor, session_id: str) -> Record:
    row = await editor.conn.fetchrow(
        "SELECT * FROM calendar_items WHERE type = 'session' AND id = $1", session_id
    )
    assert row
    return row
