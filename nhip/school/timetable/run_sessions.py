"""Makes the sessions of many weekly runs agree with them, in a fixed number of queries.

It writes `weekly_run_sessions`, and the runs' rows of `sessions`. The caller has the calendar follow.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, field, replace
from datetime import date, time, timedelta

from asyncpg import Record

from nhip.base.db import Connection
from nhip.school.batch import Batch
from nhip.school.timetable import closure_guard, enrolments, holidays
from nhip.school.timetable.run_plan import ASPECTS, PLANNED, Calendar, Plan, Reach, Slot, State, Values

_ACTUAL = (*PLANNED, "status")
_TYPES = {"date": "date", "start_time": "time", "end_time": "time", "run_id": "bigint"}
_FROM_NOW = Reach()


@dataclass
class Synced:
    """Sessions, by id."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """Those that are back on included."""
    cancelled: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Changed by hand, and so left as they were."""
    skipped: int = 0
    """How many were not added, since the school is closed."""

    def __add__(self, other: "Synced") -> "Synced":
        return Synced(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


async def sync(
    batch: Batch, run_ids: Collection[int], reach: Reach = _FROM_NOW, reopened: Collection[date] = ()
) -> Synced:
    """A new run gets all its sessions. A stored one changes only those that the change reaches."""
    conn, synced = batch.conn, Synced()
    runs = await conn.fetch("SELECT * FROM weekly_runs WHERE id = ANY ($1) ORDER BY id", run_ids)
    if not runs:
        return synced
    calendar = await _calendar(batch, runs, reopened)
    slots = await slots_of(conn, run_ids)
    changes: list[tuple[Slot, Slot]] = []
    missing: list[tuple[Record, Values]] = []
    for run in runs:
        plan = Plan(dict(run), slots[run["id"]], calendar, reach)
        changes += [pair for pair in zip(slots[run["id"]], plan.slots, strict=True) if pair[0] != pair[1]]
        synced.kept += plan.kept
        for session in plan.missing():
            if session["date"] in calendar.closed:
                synced.skipped += 1
            else:
                missing.append((run, session))
    await _change(conn, changes, synced)
    revived = await _add(batch, missing, synced)
    # Whoever edits a run is asked about an absence. A file, or a day that is open again, asks nobody.
    if reopened or not batch.is_edit:
        arrived = [new.session_id for old, new in changes if _arrives(old.actual, new.actual)]
        await closure_guard.cancel_arrivals(batch, [*synced.added, *revived, *arrived])
    await enrolments.keep_on(batch, [run["id"] for run in runs if not slots[run["id"]]])
    return synced


async def refill(batch: Batch, days: Collection[date]) -> Synced:
    """Makes, or puts back on, the runs' sessions on days that are no longer closed."""
    run_ids = await batch.conn.fetchval(
        "SELECT ARRAY(SELECT id FROM weekly_runs WHERE first_date <= ANY ($1) AND last_date >= ANY ($1))",
        days,
    )
    return await sync(batch, run_ids, reopened={*days})


async def skip(batch: Batch, days: Collection[date]) -> list[str]:
    """Cancels the runs' coming sessions on these days. One that was moved by hand stays."""
    run_ids = await batch.conn.fetchval(
        "SELECT ARRAY(SELECT DISTINCT run_id FROM weekly_run_sessions WHERE date = ANY ($1))", days
    )
    calendar = Calendar(batch.now.astimezone(batch.config.school.zone).replace(tzinfo=None), {*days})
    changes = []
    for slots in (await slots_of(batch.conn, run_ids)).values():
        for slot in slots:
            if (
                slot.state is State.DUE
                and slot.planned["date"] in calendar.closed
                and calendar.is_coming(slot.actual)
            ):
                changes.append((slot, slot.off(cancel=not slot.has_own(["date"]))))
    await _change(batch.conn, changes, synced := Synced())
    return synced.cancelled


async def take_over(conn: Connection, session_ids: Collection[str]) -> None:
    """Has their runs put these cancelled sessions back on, should they become due again."""
    await conn.execute(
        "UPDATE weekly_run_sessions SET state = $2 WHERE session_id = ANY ($1)", session_ids, State.CANCELLED
    )


async def keep_past_mentors(batch: Batch, former: str) -> None:
    """Leaves the sessions that were held with whoever taught them. `former` is SQL: (course, its mentor)."""
    await batch.execute(
        f"""WITH held AS (
                UPDATE sessions t SET mentor_id = former.mentor_id FROM ({former}) AS former (id, mentor_id)
                WHERE t.course_id = former.id AND t.mentor_id IS NULL AND former.mentor_id IS NOT NULL
                  AND t.date + coalesce(t.start_time, '00:00') < $1::timestamptz AT TIME ZONE $2
                RETURNING t.id, t.mentor_id)
            -- Or she would pass for her successor's substitute.
            UPDATE weekly_run_sessions given SET mentor_id = held.mentor_id FROM held
            WHERE given.session_id = held.id AND given.mentor_id IS NULL""",
        batch.now,
        batch.config.school.timezone,
    )


async def slots_of(conn: Connection, run_ids: Collection[int]) -> dict[int, list[Slot]]:
    rows = await conn.fetch(
        f"""SELECT run_id, session_id, state, {", ".join(f"r.{name}" for name in PLANNED)},
                   {", ".join(f"s.{name}" for name in _ACTUAL)}
            FROM weekly_run_sessions r JOIN sessions s ON s.id = session_id
            WHERE run_id = ANY ($1) ORDER BY r.date, session_id""",
        run_ids,
    )
    slots = defaultdict(list)
    for run_id, session_id, state, *values in rows:
        planned = dict(zip(PLANNED, values, strict=False))
        actual = dict(zip(_ACTUAL, values[len(PLANNED) :], strict=True))
        slots[run_id].append(Slot(session_id, planned, actual, State(state)))
    return slots


async def delete(conn: Connection, run_ids: Collection[int]) -> int:
    """Deletes the runs' sessions, which tells nobody, and counts them."""
    query = """DELETE FROM sessions s USING weekly_run_sessions WHERE s.id = session_id AND run_id = ANY ($1)
               RETURNING s.id"""
    return len(await conn.fetch(query, run_ids))


async def _calendar(batch: Batch, runs: Sequence[Record], reopened: Collection[date]) -> Calendar:
    first, last = min(run["first_date"] for run in runs), max(run["last_date"] for run in runs)
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    now = batch.now.astimezone(batch.config.school.zone).replace(tzinfo=None)
    return Calendar(now, await holidays.among(batch.conn, days), reopened)


def _arrives(old: Values, new: Values) -> bool:
    """Whether the session is newly on, on its day or with its mentor."""
    return any(old[name] != new[name] for name in ("date", "mentor_id", "status"))


async def _change(conn: Connection, changes: Sequence[tuple[Slot, Slot]], synced: Synced) -> None:
    sessions, slots = [], []
    for old, new in changes:
        if new.actual != old.actual:
            sessions.append(new.actual | {"id": new.session_id})
            ends = (old.actual["status"], new.actual["status"]) == ("scheduled", "cancelled")
            (synced.cancelled if ends else synced.changed).append(new.session_id)
        slots.append(new.planned | {"state": new.state, "session_id": new.session_id})
    await _update(conn, "sessions", "id", sessions)
    await _update(conn, "weekly_run_sessions", "session_id", slots)


async def _add(batch: Batch, missing: Sequence[tuple[Record, Values]], synced: Synced) -> list[str]:
    """No course gets two sessions at one time. One that is there already, and in no run, joins this one.

    One that another run cancelled as it ended joins it too, and is back on. Returns the ids of those.
    """
    taken, dropped = await _sessions_there(batch, missing), await _dropped_there(batch.conn, missing)
    sessions, slots, adopted, revived = [], [], [], []
    for run, planned in sorted(missing, key=lambda each: each[1]["date"]):
        key = run["course_id"], planned["date"], planned["start_time"]
        if key not in taken and key in dropped:
            taken[key] = None
            revived.append((dropped[key], run["id"], planned))
            continue
        if key not in taken:
            session_id = f"{planned['date']:%Y%m%d}-{secrets.token_hex(6)}"
            sessions.append(planned | {"id": session_id, "course_id": run["course_id"]})
            synced.added.append(session_id)
        elif stray := taken[key]:
            session_id = stray["id"]
            adopted.append(_adopted(stray, planned))
        else:
            continue
        taken[key] = None
        slots.append(planned | {"session_id": session_id, "run_id": run["id"]})
    await _insert(batch, "sessions", sessions)
    await _insert(batch, "weekly_run_sessions", slots)
    await _change(batch.conn, adopted, synced)
    await _revive(batch.conn, revived, synced)
    return [id_ for id_, _, _ in revived]


async def _dropped_there(
    conn: Connection, missing: Sequence[tuple[Record, Values]]
) -> dict[tuple[str, date, time | None], str]:
    """The ids of the sessions that were cancelled since their run ends before them, or begins after."""
    rows = await conn.fetch(
        """SELECT s.* FROM weekly_runs run JOIN weekly_run_sessions link ON link.run_id = run.id
           JOIN sessions s ON s.id = link.session_id
           WHERE run.course_id = ANY ($1) AND link.state = 'cancelled' AND s.status = 'cancelled'
             AND link.date NOT BETWEEN run.first_date AND run.last_date""",
        {run["course_id"] for run, _ in missing},
    )
    return {(row["course_id"], row["date"], row["start_time"]): row["id"] for row in rows}


async def _revive(conn: Connection, revived: Sequence[tuple[str, int, Values]], synced: Synced) -> None:
    """Each is a session's id, its new run's, and what that run gives it."""
    sessions = [planned | {"id": id_, "status": "scheduled"} for id_, _, planned in revived]
    slots = [
        planned | {"session_id": id_, "run_id": run_id, "state": State.DUE}
        for id_, run_id, planned in revived
    ]
    await _update(conn, "sessions", "id", sessions)
    await _update(conn, "weekly_run_sessions", "session_id", slots)
    synced.changed += [id_ for id_, _, _ in revived]


async def _sessions_there(
    batch: Batch, missing: Sequence[tuple[Record, Values]]
) -> dict[tuple[str, date, time | None], Record | None]:
    """By course, date and start. None stands for a session of a run.

    A cancelled one is not in the way, except that a file must not undo what someone has cancelled.
    """
    rows = await batch.conn.fetch(
        """SELECT s.*, run_id FROM sessions s LEFT JOIN weekly_run_sessions ON session_id = s.id
           WHERE course_id = ANY ($1) AND s.date = ANY ($2)
             AND (status = 'scheduled' OR run_id IS NULL AND $3)
           ORDER BY status, run_id NULLS FIRST""",
        {run["course_id"] for run, _ in missing},
        {planned["date"] for _, planned in missing},
        not batch.is_edit,
    )
    return {
        (row["course_id"], row["date"], row["start_time"]): None if row["run_id"] else row for row in rows
    }


def _adopted(session: Record, planned: Values) -> tuple[Slot, Slot]:
    """It keeps what it has, and takes the rest from the run."""
    slot = Slot(session["id"], planned, {name: session[name] for name in _ACTUAL})
    lacking = [
        aspect for aspect in (("end_time",), *ASPECTS) if all(session[name] is None for name in aspect)
    ]
    taken = {name: planned[name] for aspect in lacking for name in aspect}
    return slot, replace(slot, actual=slot.actual | taken)


def _unnested(rows: Sequence[Values]) -> tuple[str, list[list[object]]]:
    """SQL for the rows as the table `new`, and its arguments."""
    arrays = ", ".join(f"${n}::{_TYPES.get(name, 'text')}[]" for n, name in enumerate(rows[0], 1))
    return f"unnest({arrays}) AS new ({', '.join(rows[0])})", [
        [row[name] for row in rows] for name in rows[0]
    ]


async def _insert(batch: Batch, table: str, rows: Sequence[Values]) -> None:
    if rows:
        source, arrays = _unnested(rows)
        await batch.execute(f"INSERT INTO {table} ({', '.join(rows[0])}) SELECT * FROM {source}", *arrays)
        await batch.analyse(table, len(rows))


async def _update(conn: Connection, table: str, key: str, rows: Sequence[Values]) -> None:
    if rows:
        source, arrays = _unnested(rows)
        assignments = ", ".join(f"{name} = new.{name}" for name in rows[0] if name != key)
        await conn.execute(
            f"UPDATE {table} t SET {assignments} FROM {source} WHERE t.{key} = new.{key}", *arrays
        )
