"""Copies valid rows into a temporary table, and refuses those that only the database can fault."""

from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from dataclasses import replace

from nhip.base.i18n import N_
from nhip.school import hand_edits, merged_rows
from nhip.school.batch import Batch
from nhip.school.entities import ENTITIES, identity
from nhip.school.entities.base import SHARED_ADDRESS, Column, Entity
from nhip.school.entities.values import EMAIL
from nhip.school.matching import remembered
from nhip.school.report import Report
from nhip.school.rows import Record


async def load(
    batch: Batch, entity: Entity, columns: Sequence[Column], records: Iterable[Record] | AsyncIterable[Record]
) -> None:
    await _create(batch, entity)
    status = await batch.conn.copy_records_to_table(
        batch.table, records=records, columns=["line", "given", *(column.name for column in columns)]
    )
    batch.size = int(status.split()[-1])
    # Nothing else ever analyses a temporary table.
    await batch.conn.execute(f"ANALYZE {batch.table}")


async def _create(batch: Batch, entity: Entity) -> None:
    definitions = ", ".join(
        f"""{column.name} {column.type.sql}{' COLLATE "C"' if column.type is EMAIL else ""}"""
        for column in entity.columns
    )
    await batch.conn.execute(
        f"CREATE TEMP TABLE {batch.table} (line integer, given integer, address_id bigint, former_id text,"
        f" {definitions})"
    )


async def derive(
    batch: Batch, entity: Entity, values: Mapping[str, str], source: str, clears: Mapping[str, str] = {}
) -> Report:
    """Writes the rows of another entity that a batch's rows imply, under that entity's rules.

    `values` is SQL by column over `source`, whose `s.line` is the row in the file. A NULL changes nothing,
    unless the column's condition in `clears` holds.
    """
    part = replace(batch, table="staged_part", report=Report(entity.name, ""), only_new=False, stranded=[])
    part.is_derived = True
    await _create(part, entity)
    typed = ", ".join(f"({sql})::{entity.column(name).type.sql} AS {name}" for name, sql in values.items())
    given = " + ".join(f"({name} IS NOT NULL)::integer * {entity.bit(name)}" for name in values)
    cleared = " + ".join(["0", *(f"({sql})::integer * {entity.bit(name)}" for name, sql in clears.items())])
    key = ", ".join(name for name in entity.key if name in values)
    part.size = await batch.execute(
        f"""INSERT INTO {part.table} (given, line, {", ".join(values)})
            SELECT DISTINCT ON ({key}) ({given}) | cleared AS given, line, {", ".join(values)}
            FROM (SELECT s.line, {cleared} AS cleared, {typed} FROM {source}
                  OFFSET 0) AS implied -- Each value is worked out once.
            ORDER BY {key}, given DESC, line"""
    )
    await batch.conn.execute(f"ANALYZE {part.table}")
    await entity.resolve(part)
    await check(part, entity)
    await write(part, entity)
    await drop(part)
    report = batch.report
    report.notes += part.report.notes
    report.problems += part.report.problems
    report.refused += part.report.refused
    report.opted_out += part.report.opted_out
    report.kept += part.report.kept
    report.conflicted += part.report.conflicted
    report.conflicts += part.report.conflicts
    return part.report


async def write(batch: Batch, entity: Entity) -> None:
    report = batch.report
    await hand_edits.settle(batch, entity)
    await entity.write(batch)
    report.unchanged = max(report.unchanged, batch.size - report.added - report.changed)
    if entity.ending and (
        ended := await batch.count(
            f"""{batch.table} s JOIN {entity.table} t ON {entity.match} WHERE s.status IS NULL
                AND t.status = $1""",
            entity.ending.status,
        )
    ):
        report.note(
            N_("Rows that stay %(status)s until given the status active: %(count)s."),
            status=entity.ending.status,
            count=ended,
        )


async def drop(batch: Batch) -> None:
    await batch.conn.execute(f"DROP TABLE {batch.table}")


async def resolve(batch: Batch, entity: Entity) -> None:
    """An address will do for a person's id, and a name for a community or a course, if it fits only one."""
    for column in entity.columns:
        if column.refers_to == "communities":
            await batch.execute(
                f"""UPDATE {batch.table} s SET {column.name} = known.slug
                    FROM (SELECT word, min(slug) AS slug
                          FROM communities, unnest(ARRAY[lower(slug), lower(name)]) AS word
                          GROUP BY word HAVING count(DISTINCT slug) = 1) AS known
                    WHERE lower(s.{column.name}) = word
                      AND s.{column.name} NOT IN (SELECT slug FROM communities)"""
            )
        if column.refers_to == "courses":
            await batch.execute(
                f"""UPDATE {batch.table} s SET {column.name} = known.id
                    FROM (SELECT caseless(title) AS title, min(id) AS id FROM courses
                          WHERE private_learner_id IS NULL GROUP BY 1 HAVING count(*) = 1) AS known
                    WHERE s.{column.name} NOT IN (SELECT id FROM courses)
                      AND caseless(s.{column.name}) = known.title"""
            )
        if column.refers_to == "people":
            await batch.execute(
                f"""UPDATE {batch.table} s SET {column.name} = p.id
                    FROM addresses a JOIN people p ON p.address_id = a.id
                    WHERE s.{column.name} LIKE '%@%' AND a.email = lower(s.{column.name})
                      AND NOT EXISTS (SELECT FROM people WHERE id = s.{column.name})
                      AND NOT EXISTS (SELECT FROM people WHERE address_id = a.id AND id <> p.id)"""
            )
            await remembered.follow_ids(batch, column.name)
        if batch.import_id and (column.refers_to == "courses" or column.name == "mentor_id"):
            await identity.find_named(batch, column)
    await entity.resolve(batch)


async def check(batch: Batch, entity: Entity) -> None:
    await merged_rows.settle(batch, entity)
    for column in entity.columns:
        if column.refers_to:
            await _refuse_unknown(batch, column, ENTITIES[column.refers_to])
    await hand_edits.protect(batch, entity)
    values = {column.name: entity.value(column.name) for column in entity.columns}
    for rule in entity.checks:
        bad = rule.bad.format(**values, is_edit=batch.is_edit)
        rows = f"FROM {batch.table} s LEFT JOIN {entity.table} t ON {entity.match} WHERE {bad}"
        if rule.warns:
            await batch.warn(rule.cause, f"SELECT s.line, NULL::text {rows}")
        else:
            await batch.reject(rule.column, rule.cause, f"SELECT s.line {rows}")
    await _settle_repeats(batch, entity)


async def _refuse_unknown(batch: Batch, column: Column, target: Entity) -> None:
    unknown = f"""SELECT line, s.{column.name} AS value, '{target.name}' AS entity FROM {batch.table} s
                  WHERE s.{column.name} IS NOT NULL
                    AND NOT EXISTS (SELECT FROM {target.table} t WHERE t.{target.key[0]} = s.{column.name})"""
    if target.name == "people":
        await batch.reject(
            column.name,
            SHARED_ADDRESS,
            f"""{unknown} AND EXISTS (SELECT FROM addresses a JOIN people p ON p.address_id = a.id
                                     WHERE a.email = lower(s.{column.name}))""",
        )
    await batch.reject(
        column.name, N_('"%(value)s" is not among the %(entity)s; correct it, or import them first'), unknown
    )


async def _settle_repeats(batch: Batch, entity: Entity) -> None:
    """A row that repeats an earlier one is harmless. One that contradicts it is refused."""
    key = ", ".join(entity.key)
    if not await batch.count(f"(SELECT FROM {batch.table} GROUP BY {key} HAVING count(*) > 1) AS repeated"):
        return
    content = f"ROW({', '.join(column.name for column in entity.columns)})::text"
    ranked = f"""(SELECT *, min(line) OVER same AS first,
        {content} <> first_value({content}) OVER same AS differs
                  FROM {batch.table} WINDOW same AS (PARTITION BY {key} ORDER BY line)) AS ranked"""
    if not (entity.repeats_agree or batch.only_new):
        await batch.reject(
            entity.key[0] if len(entity.key) == 1 else None,
            N_('"%(value)s" is in row %(first)s too, with other values'),
            f"SELECT line, concat_ws(', ', {key}) AS value, first FROM {ranked} WHERE differs",
        )
    await batch.execute(
        f"DELETE FROM {batch.table} WHERE line IN (SELECT line FROM {ranked} WHERE line <> first)"
    )
