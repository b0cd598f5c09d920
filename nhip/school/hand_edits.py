"""Keeps what was set by hand from a file that does not say it anew.

For each value that was changed by hand, a record's `file_values` has what the files had `said`. That is
compared with the stored value, `ours`, and the file's, `theirs`. Each column, `field:NAME` and `tag:NAME` is
a value of its own.
"""

from collections.abc import Collection
from enum import StrEnum

from nhip.base.db import Connection
from nhip.school import descriptions, limits
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.tag_columns import FIELD_PREFIX
from nhip.school.report import Conflict, Side

TABLES = (
    *("people", "courses", "sessions", "weekly_runs", "events"),
    *("enrollments", "guardians", "memberships", "registrations"),
)
"""Those that can be edited by hand."""


class _Verdict(StrEnum):
    FILE = Side.FILE
    """The file's value goes in, or is there already."""
    HERE = Side.HERE
    """Someone chose the stored value over the file's new one."""
    STANDS = "stands"
    """The file says nothing new."""
    CONFLICT = "conflict"
    """Both have changed, and nobody has chosen. The stored value stays, and the next import asks again."""


async def protect(batch: Batch, entity: Entity) -> None:
    """Takes out of an import's staged rows the values that must not replace the stored ones."""
    batch.meets_hand_edits = await _has_any(batch, entity)
    if not batch.meets_hand_edits:
        return
    # Of a list with no statuses, being listed confirms the usual one.
    confirmed = (
        f"jsonb_build_object('status', coalesce(s.status, '{entity.ending.live[0]}'))"
        if entity.ending
        else "'{}'"
    )
    await _judge(
        batch,
        entity,
        f"""SELECT s.line, t, record_values((to_jsonb(s) - 'address_id') || {confirmed}),
                   ARRAY(SELECT name FROM jsonb_object_keys(t.file_values) AS name
                         WHERE {_is_said(batch, entity)})
            FROM {batch.table} s JOIN {entity.table} t ON {entity.match} WHERE t.file_values IS NOT NULL""",
    )
    # One line of a file may stand for several records.
    key = ", ".join(entity.key)
    kept = f"""SELECT line, {key}, array_agg(name) AS names FROM verdicts WHERE verdict <> '{_Verdict.FILE}'
               GROUP BY line, {key}"""
    same = " AND ".join(f"kept.{name} = s.{name}" for name in ("line", *entity.key))
    names = {name for (name,) in await batch.conn.fetch(f"SELECT DISTINCT unnest(names) FROM ({kept}) k")}
    if names:
        await batch.execute(
            f"""UPDATE {batch.table} s SET {_withholding(entity, names)}
                FROM ({kept}) AS kept, {entity.table} t WHERE {same} AND {entity.match}"""
        )
        await entity.recheck(batch)


async def settle(batch: Batch, entity: Entity) -> None:
    """Reports on the rows that passed their checks, and notes what the file has now said."""
    if batch.meets_hand_edits:
        await batch.execute(
            f"DELETE FROM verdicts v WHERE NOT EXISTS (SELECT FROM {batch.table} WHERE line = v.line)"
        )
        await _settle(batch, entity)


async def spare(batch: Batch, entity: Entity, missing: str) -> str:
    """Narrows the condition on the rows that a list ends, to leave out those that are live by hand."""
    assert entity.ending
    if await _has_any(batch, entity):
        await _judge(
            batch,
            entity,
            f"""SELECT NULL::integer, t, '{{"status": "{entity.ending.status}"}}'::jsonb, ARRAY['status']
                FROM {entity.table} t WHERE {missing} AND t.file_values ?| ARRAY['listed', 'status']""",
        )
        await _settle(batch, entity)
    return f"{missing} AND NOT coalesce(t.file_values ?| ARRAY['listed', 'status'], false)"


async def forget_mentors(conn: Connection, person_ids: Collection[str]) -> None:
    for table in ("courses", "sessions", "weekly_runs"):
        await conn.execute(
            f"""UPDATE {table} SET file_values = file_values || '{{"mentor_id": "erased"}}'
                WHERE file_values ->> 'mentor_id' = ANY($1)""",
            list(person_ids),
        )


async def _has_any(batch: Batch, entity: Entity) -> bool:
    return bool(
        batch.import_id
        and entity.table in TABLES
        and await batch.count(f"(SELECT FROM {entity.table} WHERE file_values IS NOT NULL LIMIT 1) AS one")
    )


def _is_said(batch: Batch, entity: Entity) -> str:
    """SQL: whether the staged row says anything of the value `name`, if only a blank."""
    if batch.only_new:
        # Such a source only fills blanks.
        return """record_values(to_jsonb(t)) ->> name IS NULL
                  AND record_values(to_jsonb(s)) ->> name IS NOT NULL"""
    said = {
        column.name: entity.given(column.name)
        if column.blank_clears and not column.required
        else f"s.{column.name} IS NOT NULL"
        for column in entity.columns
    }
    if entity.ending:
        said["status"] += f" OR t.status = '{entity.ending.live[0]}'"
    cases = [f"WHEN name = '{name}' THEN {sql}" for name, sql in said.items()]
    cases.append("WHEN name = 'listed' THEN true")
    if "tags" in said:
        cases += [
            f"WHEN starts_with(name, 'tag:') THEN {said['tags']}",
            f"WHEN starts_with(name, '{FIELD_PREFIX}') THEN s.fields ? substr(name, {len(FIELD_PREFIX) + 1})",
        ]
    return f"CASE {' '.join(cases)} END"


async def _judge(batch: Batch, entity: Entity, rows: str) -> None:
    """Makes the table `verdicts`. `rows` are (line, stored row, file's values, names to judge)."""
    key = ", ".join(entity.key)
    await batch.execute(
        f"""CREATE TEMP TABLE verdicts AS
            WITH edited AS MATERIALIZED (
                SELECT line, {", ".join(f"(t).{name}" for name in entity.key)}, names, in_file,
                       (t).file_values, record_values(to_jsonb(t)) AS stored
                FROM ({rows}) AS r (line, t, in_file, names))
            SELECT line, {key}, name, ours, theirs, conflict_id, CASE
                WHEN theirs = ours OR $1 THEN '{_Verdict.FILE}'
                WHEN theirs = said OR $2 THEN '{_Verdict.STANDS}'
                WHEN ours = said THEN '{_Verdict.FILE}' -- A program has put it back.
                WHEN starts_with(name, 'tag:') THEN '{_Verdict.STANDS}' -- Another tool brought it.
                ELSE coalesce($3::jsonb ->> conflict_id, $3::jsonb ->> ('{entity.table}.' || name),
                              '{_Verdict.CONFLICT}') END AS verdict
            FROM edited, unnest(names) AS name,
                 coalesce(stored -> name, 'null') AS ours, coalesce(in_file -> name, 'null') AS theirs,
                 coalesce(file_values -> name, 'null') AS said,
                 -- An answer holds only for the two values that were shown.
                 md5(ROW('{entity.table}', {key}, name, ours, theirs)::text) AS conflict_id""",
        batch.overwrite,
        batch.only_new,
        dict(batch.choices),
    )
    await batch.conn.execute("ANALYZE verdicts")


def _withholding(entity: Entity, names: Collection[str]) -> str:
    """SQL assignments by which a staged row says nothing of its `kept.names`."""
    columns = [column for column in entity.columns if column.name in names]
    is_kept = "'{}' = ANY(kept.names)".format
    assignments = [
        f"{c.name} = CASE WHEN NOT {is_kept(c.name)} THEN s.{c.name} {f'ELSE t.{c.name}' * c.required} END"
        for c in columns
    ]
    assignments += [
        f"{c.name} = CASE WHEN NOT (s.{c.name} AND {is_kept(c.yes_is_for)}) THEN s.{c.name} END"
        for c in entity.columns
        if c.yes_is_for in names
    ]
    bits = "".join(f" & ~(({is_kept(c.name)})::integer * {entity.bit(c.name)})" for c in columns)
    assignments.append(f"given = s.given{bits}")
    if any(name.startswith(FIELD_PREFIX) for name in names):
        assignments.append(
            f"""fields = s.fields - ARRAY(SELECT key FROM jsonb_object_keys(s.fields) AS key
                                         WHERE '{FIELD_PREFIX}' || key = ANY(kept.names))"""
        )
    if any(name.startswith("tag:") for name in names):
        assignments.append(
            """tags = (SELECT CASE WHEN merged @> t.tags AND merged <@ t.tags THEN t.tags ELSE merged END
                       FROM (SELECT coalesce(array_agg(tag ORDER BY lower(tag) COLLATE "C"), '{}') AS merged
                             FROM (SELECT unnest(s.tags), false UNION ALL SELECT unnest(t.tags), true)
                                  AS either (tag, is_stored)
                             WHERE is_stored = ('tag:' || caseless(tag) = ANY(kept.names))) AS m)"""
        )
    return ", ".join(assignments)


async def _settle(batch: Batch, entity: Entity) -> None:
    report, key = batch.report, ", ".join(entity.key)
    report.kept += await batch.count("verdicts WHERE verdict = ANY($1)", [_Verdict.STANDS, _Verdict.HERE])
    await _report_conflicts(batch, entity)
    await batch.execute(
        f"""UPDATE {entity.table} t SET file_values = nullif((t.file_values - s.agreed) || s.declined, '{{}}')
            FROM (SELECT {key},
                         coalesce(array_agg(name) FILTER (WHERE verdict = $1), '{{}}')
                             || CASE WHEN count(line) = 0 THEN 'listed' END AS agreed,
                         coalesce(jsonb_object_agg(name, theirs) FILTER (WHERE verdict = $2), '{{}}')
                             AS declined
                  FROM verdicts WHERE verdict IN ($1, $2) GROUP BY {key}) AS s
            WHERE {entity.match}""",
        _Verdict.FILE,
        _Verdict.HERE,
    )
    await batch.conn.execute("DROP TABLE verdicts")


async def _report_conflicts(batch: Batch, entity: Entity) -> None:
    found = await batch.conn.fetch(
        f"""SELECT conflict_id, line, s.name, ours, theirs, to_jsonb(t) AS record, total
            FROM (SELECT *, count(*) OVER () AS total,
                         row_number() OVER (ORDER BY line, {", ".join(entity.key)}, name) AS place
                  FROM verdicts WHERE verdict = '{_Verdict.CONFLICT}') AS s
            JOIN {entity.table} t ON {entity.match}
            WHERE place <= {limits.PROBLEMS_LISTED} ORDER BY place"""
    )
    shown = [(row["record"], {row["name"]: row["ours"]}, {row["name"]: row["theirs"]}) for row in found]
    await descriptions.make_readable(batch.conn, [one for three in shown for one in three])
    for row, (record, ours, theirs) in zip(found, shown, strict=True):
        column = row["name"]
        name, details = descriptions.describe(record, but=[column])
        batch.report.conflicts.append(
            Conflict(
                row["conflict_id"],
                entity.table,
                row["line"],
                name,
                details,
                column,
                ours[column],
                theirs[column],
            )
        )
    batch.report.conflicted += found[0]["total"] if found else 0
