"""Takes an import back, statement by statement and value by value, as far as nobody has changed them since.

In the SQL here, `c` is a row of the journal, `was` the row as the import left it, and `t` the row as it is.
Afterwards the journal holds what stays, so that it can be named.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import asyncpg

from nhip.base import audit
from nhip.base.db import Connection, changed
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import deleting
from nhip.calendar.after_write import after_write
from nhip.importing import history, jobs, preview, undo_values
from nhip.importing.history import Import
from nhip.members.preferences import change_log
from nhip.runtime import Runtime
from nhip.school import address_rows, journal
from nhip.school.batch import Batch
from nhip.school.entities.people import PEOPLE
from nhip.school.matching import remembered
from nhip.school.merge import Merge, merging

ROWS_AT_ONCE = 20_000
NAMED = 1_000
"""How many of each sort of record that stays."""
UNNOTICED_WITHIN = timedelta(hours=1)
"""After this, people may be counting on a session or an event that the import added."""

# Someone's own answer outranks whatever a file said of them, and so does their mail server's.
_NOT_SPOKEN_SINCE = """
    NOT EXISTS (SELECT FROM preference_changes p JOIN imports i ON i.id = c.import_id
                WHERE p.address_id = c.address_id AND p.source <> 'import' AND p.at >= i.at)
    AND NOT EXISTS (SELECT FROM feedback_events f WHERE f.address_id = c.address_id AND f.lifted_at IS NULL
                      AND f.type IN ('hard_bounce', 'complaint'))
    AND NOT coalesce(0 = ANY(c.seconded_by), false)
    AND NOT coalesce(c.before ? 'unsubscribe_source'
    AND c.after ->> 'unsubscribe_source' = 'complaint', false)"""
_ONLY_IF = {
    "addresses": f"""{_NOT_SPOKEN_SINCE} AND NOT (coalesce(c.before ? 'email_hash', false)
                                                  AND EXISTS (SELECT FROM people WHERE address_id = t.id))""",
    "consents": _NOT_SPOKEN_SINCE,
    "text_consents": "NOT coalesce(0 = ANY(c.seconded_by), false)",
    "weekly_run_sessions": """(c.before IS NOT NULL
        OR t.session_id NOT IN (SELECT id FROM expected WHERE name = 'sessions'))""",
    "enrollments": """(c.before IS NOT NULL
        OR t.course_id NOT IN (SELECT id FROM expected WHERE name = 'private_lessons'))""",
    "calendar_entries": "(c.before IS NOT NULL OR (t.table_name, t.record_id) NOT IN (TABLE expected))",
} | {
    table: f"(c.before IS NOT NULL OR t.id NOT IN (SELECT id FROM expected WHERE name = '{table}'))"
    for table in ("people", "sessions", "events")
}
_INCIDENTAL = {"weekly_runs": ("term_id", "file_values")}
"""Columns whose change is no reason to keep a new row: a run joins a term that is made later."""


@dataclass(frozen=True)
class Undone:
    id: int
    undone: int
    kept: int
    """Records of which something stays, because it has been changed, confirmed or built on since."""
    stays: list[preview.Section]
    """Those records by name. A difference is from the value before the import to the one that stays."""


@dataclass(frozen=True)
class _Step:
    import_id: int
    at: datetime
    table: str
    added: bool
    size: int

    @property
    def rows(self) -> str:
        return f"""c.import_id = $1 AND c.step = $2 AND c.table_name = '{self.table}'
                   AND (c.before IS NULL) = {self.added}"""

    @property
    def is_counted(self) -> bool:
        """False for rows that nobody sees."""
        return self.table not in preview.BOOKKEEPING and not (self.table == "addresses" and self.added)


async def submit(conn: Connection, scope: Scope, import_id: int, now: datetime) -> None:
    """Has a worker undo the import, unless that has been done or asked for already."""
    found = await history.get(conn, import_id, now)
    if not found.undone_at:
        _refuse_unless_undoable(found)
        await jobs.add(conn, scope, import_id=import_id)


async def undo(
    runtime: Runtime, scope: Scope, import_id: int, *, advance: Callable[[int], None] = lambda percent: None
) -> Undone:
    scope.require(Permission.IMPORTS_RUN)
    async with merging(runtime, scope.actor, "school.import_undone", dry_run=False) as merge:
        conn = merge.conn
        await merge.lock()
        found = await history.get(conn, import_id, merge.now)
        _refuse_unless_undoable(found)
        await remembered.forget(conn, import_id)
        undone = await _take_back(merge, found, advance)
        await journal.refill(conn, import_id, "TABLE staying")
        stays = await preview.sections(conn, import_id, NAMED)
        kept = sum(section.count for section in stays)
        await history.mark_undone(conn, import_id, merge.now, kept)
        detail = {"file": found.name, "undone": undone, "kept": kept}
        await audit.record(conn, merge.now, scope.actor, "school.import_undone", str(import_id), detail)
        await after_write(conn, runtime.config, merge.now)
    return Undone(import_id, undone, kept, stays)


def _refuse_unless_undoable(found: Import) -> None:
    if found.undone_at:
        raise ConflictError(N_("This import has already been undone."))
    if not found.can_undo:
        raise ConflictError(
            N_("An import can be undone for %(days)s days, and this one is older."),
            days=history.UNDO_WITHIN.days,
        )


async def _take_back(merge: Merge, found: Import, advance: Callable[[int], None]) -> int:
    conn, batch = merge.conn, merge.batch(PEOPLE, "undo")
    await conn.execute("ANALYZE import_changes")
    # Locked first, so that an unsubscribe that arrives now is either seen or comes after the undo.
    await conn.execute(
        """SELECT FROM addresses WHERE id IN (
               SELECT address_id FROM import_changes
               WHERE import_id = $1 AND table_name = 'addresses' AND before IS NOT NULL)
           ORDER BY id FOR NO KEY UPDATE""",
        found.id,
    )
    await journal.hand_over(conn, found.id, f"c.seconded_by IS NOT NULL AND {_NOT_SPOKEN_SINCE}")
    await _note_expected(merge, found)
    await conn.execute(
        "CREATE TEMP TABLE staying (table_name text, before jsonb, after jsonb) ON COMMIT DROP"
    )
    steps = await conn.fetch(
        """SELECT import_id, step, table_name, before IS NULL, count(*) FROM import_changes
           WHERE import_id = $1 GROUP BY 1, 2, 3, 4 ORDER BY step DESC""",
        found.id,
    )
    undone, passed, total = 0, 0, sum(row["count"] for row in steps)
    for step in (_Step(*row) for row in steps):
        advance(100 * passed // total)
        passed += step.size
        count = 0
        # The old values may name a row that has gone since, or an id that has been taken.
        with suppress(asyncpg.IntegrityConstraintViolationError):
            async with conn.transaction():
                count = await (_remove if step.added else _revert)(conn, step)
        if step.table == "addresses" and not step.added:
            await change_log.forget_undone(conn, found.id)
        if step.is_counted:
            undone += count
            if not step.added or count < step.size:
                await _note_staying(conn, step)
    await _follow_moves_back(batch, found)
    return undone


async def _note_expected(merge: Merge, found: Import) -> None:
    """Lists the new rows that people count on, while the import's enrolments and guardians are still there.

    Deleting a session would not tell its families. Deleting someone who has signed up would end their mail.
    """
    conn = merge.conn
    await conn.execute("CREATE TEMP TABLE expected (name text, id text) ON COMMIT DROP")
    await conn.execute(
        """INSERT INTO expected SELECT 'people', p.id FROM consents c JOIN people p USING (address_id)
           WHERE c.granted AND c.source IN ('signup', 'reconnect') AND c.at >= $1
             AND NOT EXISTS (SELECT FROM guardians WHERE learner_id = p.id)""",
        found.at,
    )
    if merge.now - found.at < UNNOTICED_WITHIN:
        return
    for table in ("sessions", "events"):
        added = await conn.fetchval(
            """SELECT ARRAY(SELECT after ->> 'id' FROM import_changes
                            WHERE import_id = $1 AND table_name = $2 AND before IS NULL)""",
            found.id,
            table,
        )
        items = await deleting.expected(conn, table, added, merge.now, merge.runtime.config.school.zone)
        await conn.execute(
            "INSERT INTO expected SELECT $1, unnest($2::text[])", table, [i["id"] for i in items]
        )
    # A weekly run stays whole, and a private lesson keeps its learner.
    await conn.execute(
        """INSERT INTO expected SELECT 'sessions', session_id FROM weekly_run_sessions WHERE run_id IN (
               SELECT run_id FROM weekly_run_sessions JOIN expected ON (name, id) = ('sessions', session_id));
           INSERT INTO expected SELECT DISTINCT 'private_lessons', c.id
           FROM expected e JOIN sessions s USING (id) JOIN courses c ON c.id = s.course_id
           WHERE name = 'sessions' AND private_learner_id IS NOT NULL"""
    )


async def _revert(conn: Connection, step: _Step) -> int:
    """Puts back each value that is still what the import wrote, and counts the rows in which one was."""
    names = await conn.fetchval(
        f"""SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
            WHERE attrelid = '{step.table}'::regclass AND attgenerated = '' AND (attname = 'file_values'
               OR attname IN (SELECT jsonb_object_keys(c.before) FROM import_changes c WHERE {step.rows}))""",
        step.import_id,
        step.at,
    )
    reverted: int = await conn.fetchval(
        f"""WITH done AS (
                UPDATE {step.table} stored
                SET ({names}) = (SELECT {names} FROM jsonb_populate_record(stored, new))
                FROM (SELECT t.ctid AS place, to_jsonb(t) AS old, {undo_values.reverted(step.table)} AS new
                      FROM {step.table} t, {await _matched(conn, step)} AND {_ONLY_IF.get(step.table, "true")}
                      OFFSET 0) AS undoing -- So that `new` is worked out once.
                WHERE stored.ctid = place AND new <> old
                RETURNING new - 'file_values' <> old - 'file_values' AS shows)
            SELECT count(*) FROM done WHERE shows""",
        step.import_id,
        step.at,
    )
    return reverted


async def _note_staying(conn: Connection, step: _Step) -> None:
    """Lists the step's rows that are still there, or that have a value which is not back as it was."""
    await conn.execute(
        f"""INSERT INTO staying SELECT * FROM (
                SELECT c.table_name, {undo_values.NOT_BACK} AS before, jsonb_strip_nulls(to_jsonb(t))
                FROM {step.table} t, {await _matched(conn, step)}) AS left_over
            WHERE {step.added} OR before IS NOT NULL""",
        step.import_id,
        step.at,
    )


async def _remove(conn: Connection, step: _Step) -> int:
    """Deletes the rows that are as the import left them, and that nothing has come to depend on."""
    dependants = await conn.fetch(
        """SELECT conrelid::regclass::text, quote_ident(theirs.attname), quote_ident(ours.attname)
           FROM pg_constraint
           JOIN pg_attribute theirs ON (theirs.attrelid, theirs.attnum) = (conrelid, conkey[1])
           JOIN pg_attribute ours ON (ours.attrelid, ours.attnum) = (confrelid, confkey[1])
           WHERE confrelid = $1::text::regclass AND conparentid = 0
             AND conrelid <> 'calendar_revisions'::regclass -- It only mirrors the timetable.
           UNION SELECT name, 'address_id', 'id' FROM unnest(ARRAY['plan_items', 'decisions']) AS name
           WHERE $1 = 'addresses'""",
        step.table,
    )
    unused = "".join(
        f" AND NOT EXISTS (SELECT FROM {table} d WHERE d.{theirs} = t.{ours})"
        for table, theirs, ours in dependants
    )
    await conn.execute(
        f"""CREATE TEMP TABLE removable AS
            SELECT t.ctid AS place, row_number() OVER () / {ROWS_AT_ONCE} AS lot
            FROM {step.table} t, {await _matched(conn, step)} AND {_ONLY_IF.get(step.table, "true")}
              AND to_jsonb(t) - $3::text[] = to_jsonb(was) - $3::text[] {unused}""",
        step.import_id,
        step.at,
        _INCIDENTAL.get(step.table, ()),
    )
    await conn.execute("CREATE INDEX ON removable (lot)")
    # In lots, because a statement keeps a foreign-key check in memory for each row and each dependant table.
    delete = f"DELETE FROM {step.table} WHERE ctid = ANY(ARRAY(SELECT place FROM removable WHERE lot = $1))"
    removed = 0
    for (lot,) in await conn.fetch("SELECT DISTINCT lot FROM removable"):
        removed += changed(await conn.execute(delete, lot))
    await conn.execute("DROP TABLE removable")
    return removed


async def _matched(conn: Connection, step: _Step) -> str:
    """SQL that pairs the step's journal rows with the table's, by primary key."""
    key = await conn.fetchval(
        """SELECT string_agg(format('t.%1$I = was.%1$I', attname), ' AND ')
           FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
           WHERE indrelid = $1::text::regclass AND indisprimary""",
        step.table,
    )
    return f"""import_changes c, jsonb_populate_record(NULL::{step.table}, c.after) AS was
               WHERE {step.rows} AND {key}"""


async def _follow_moves_back(batch: Batch, found: Import) -> None:
    """What someone has asked for at the address that the import gave them goes back with them."""
    moves = f"""import_changes c JOIN people p ON p.id = c.person_id
                JOIN addresses meanwhile ON meanwhile.id = (c.after ->> 'address_id')::bigint
                JOIN imports i ON i.id = c.import_id
                WHERE c.import_id = {found.id} AND c.table_name = 'people' AND c.before ? 'address_id'
                  AND p.address_id IS DISTINCT FROM meanwhile.id
                  AND (EXISTS (SELECT FROM preference_changes WHERE address_id = meanwhile.id AND at >= i.at)
                       OR EXISTS (SELECT FROM deliveries WHERE address_id = meanwhile.id
                       AND sent_at >= i.at))"""
    await address_rows.carry(
        batch, f"SELECT meanwhile.id, p.address_id FROM {moves} AND p.address_id IS NOT NULL"
    )
    await address_rows.remember_former(batch, f"SELECT p.id, meanwhile.id FROM {moves}")
