"""Writes a lesson sheet's weekly runs and their sessions, and ends the runs that it leaves out."""

from nhip.base.i18n import N_
from nhip.importing.timetable import findings
from nhip.importing.timetable.pairing import said, same_period
from nhip.importing.timetable.periods import NAMED_TERM
from nhip.school import staging
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.runs import WEEKLY_RUNS
from nhip.school.report import Report
from nhip.school.timetable import run_sessions
from nhip.school.timetable.run_plan import Reach

_SOURCE = """sheet_runs s JOIN courses c ON c.id = s.course_id LEFT JOIN weekly_runs r ON r.id = s.run_id
             LEFT JOIN handed_over h ON h.id = c.id"""


def _is_as_in(record: str, column: str) -> str:
    return f"(s.{column} IN ({record}.{column}, {said(record, column)})) IS true"


def _unless_inherited(column: str) -> str:
    """SQL: the row's value, or NULL where the run takes it from its course, and so follows the course."""
    return f"CASE WHEN {_is_as_in('r', column)} OR NOT {_is_as_in('c', column)} THEN s.{column} END"


def _is_new(column: str) -> str:
    return f"({_unless_inherited(column)} IS NOT NULL AND NOT {_is_as_in('r', column)})"


_VALUES = {
    "id": "s.run_id",
    "term_id": NAMED_TERM,
    **{
        name: f"s.{name}"
        for name in ("course_id", "weekday", "first_date", "last_date", "start_time", "end_time")
    },
    "mentor_id": f"""CASE WHEN h.is_said_anew AND r.mentor_id IS NOT NULL THEN s.mentor_id
                          WHEN h.id IS NULL OR r.mentor_id IS NOT NULL
                          THEN {_unless_inherited("mentor_id")} END""",
    "venue": _unless_inherited("venue"),
    "meeting_url": _unless_inherited("meeting_url"),
    # A room shows only in person, and a link only online.
    "mode": f"""nullif(CASE WHEN {_is_new("venue")} THEN 'offline'
                            WHEN {_is_new("meeting_url")} AND s.venue IS NULL THEN 'online' END,
                       coalesce(r.mode, c.mode))""",
}


async def write(batch: Batch, sheet: Entity) -> None:
    # A sheet's column, even a blank one, takes away what the run had of its own.
    clears = {name: sheet.given(name) for name in ("venue", "meeting_url")} | {
        "mentor_id": sheet.given("mentor")
    }
    batch.report.add_part("weekly_runs", await staging.derive(batch, WEEKLY_RUNS, _VALUES, _SOURCE, clears))
    synced = await _sync(batch, "sheet_runs")
    with_new_mentor = await batch.conn.fetchval(
        """SELECT ARRAY(SELECT session_id FROM weekly_run_sessions JOIN sheet_runs USING (run_id)
                        WHERE date >= $1 AND course_id IN (SELECT id FROM handed_over WHERE is_said_anew))""",
        batch.config.school.day_of(batch.now),
    )
    await batch.conn.execute("DROP TABLE handed_over")
    await findings.list_clashes(batch, [*synced.added, *synced.changed, *with_new_mentor])


async def count_or_end_missing(batch: Batch, end: bool) -> None:
    """A sheet speaks only for its own period, and for private lessons or classes only if it has some."""
    today = batch.config.school.day_of(batch.now)
    missing = await batch.execute(
        f"""CREATE TEMP TABLE missing_runs AS
            SELECT 0 AS line, r.id AS run_id, course_id, weekday, first_date
            FROM weekly_runs r JOIN courses c ON c.id = r.course_id
            WHERE NOT EXISTS (SELECT FROM sheet_runs WHERE run_id = r.id)
              AND EXISTS (SELECT FROM weekly_run_sessions
                          WHERE run_id = r.id AND state = 'due' AND date >= $1)
              AND EXISTS (SELECT FROM (SELECT DISTINCT first_date, last_date, learner IS NULL AS is_class
                                       FROM sheet_runs) AS s
                          WHERE is_class = (c.private_learner_id IS NULL) AND {same_period("s", "r")})""",
        today,
    )
    await batch.conn.execute("DROP TABLE sheet_runs")
    if missing and end:
        # A run has dates even when it has no day left: one that has not begun keeps a day on which it is off.
        idle = "first_date + (extract(isodow FROM first_date) = weekday)::integer"
        values = {"id": "run_id", "course_id": "course_id", "weekday": "weekday"} | {
            "first_date": f"CASE WHEN first_date < '{today}' THEN first_date ELSE {idle} END",
            "last_date": f"CASE WHEN first_date < '{today}' THEN date '{today}' - 1 ELSE {idle} END",
        }
        batch.report.ended = (await staging.derive(batch, WEEKLY_RUNS, values, "missing_runs s")).changed
        await _sync(batch, "missing_runs")
    elif missing:
        batch.report.missing = missing
        await findings.list_missing(batch, "SELECT run_id FROM missing_runs")
    await batch.conn.execute("DROP TABLE missing_runs")


async def _sync(batch: Batch, table: str) -> run_sessions.Synced:
    run_ids = await batch.conn.fetchval(f"SELECT ARRAY(SELECT run_id FROM {table})")
    synced, report = await run_sessions.sync(batch, run_ids, Reach(overwrite=batch.overwrite)), batch.report
    changed = len(synced.changed) + len(synced.cancelled)
    added, total = (
        len(synced.added),
        await batch.count("weekly_run_sessions WHERE run_id = ANY ($1)", run_ids),
    )
    report.add_part("sessions", Report("sessions", "", added, changed, unchanged=total - added - changed))
    counted = {
        N_("Sessions left out, since the school is closed: %(count)s."): synced.skipped * bool(synced.added),
        N_("Sessions that are cancelled: %(count)s."): len(synced.cancelled),
        N_("Sessions that were changed by hand, and stay as they are: %(count)s."): len(synced.kept),
    }
    for message, count in counted.items():
        if count:
            report.note(message, count=count)
    return synced
