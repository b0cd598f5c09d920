"""Batches from the school's own programs. They pass the entities' rules and the merge, as files do."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from functools import partial
from typing import Any

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number, Text
from nhip.base.text import spell
from nhip.calendar import deleting
from nhip.runtime import Runtime
from nhip.school import limits, staging
from nhip.school.batch import Batch
from nhip.school.entities.base import Column, Entity
from nhip.school.entities.context import context_of
from nhip.school.entities.tag_columns import FIELD_PREFIX
from nhip.school.entities.values import Type
from nhip.school.merge import Merge, merging
from nhip.school.report import Problem, RefusedError, Report, quoted
from nhip.school.rows import Record, Validator

Row = Mapping[str, object]


async def ingest(
    runtime: Runtime,
    entity: Entity,
    rows: Sequence[Row] = (),
    delete: Sequence[Row] = (),
    *,
    actor: str,
    dry_run: bool = False,
    skip_bad_rows: bool = False,
) -> Report:
    """Deletes, then upserts. A key that a row leaves out changes nothing, and null is a blank cell."""
    if len(rows) + len(delete) > limits.BATCH_ROWS:
        raise InvalidError(
            N_("A batch holds at most %(most)s rows. Send several."), most=Number(limits.BATCH_ROWS)
        )
    async with merging(runtime, actor, "school.ingested", dry_run) as merge:
        batch = merge.batch(entity, "delete")
        if delete:
            keys = [column for column in entity.columns if column.name in entity.key + entity.either]
            await _stage(batch, entity, keys, delete)
            await merge.lock()
            await staging.resolve(batch, entity)
            if batch.report.refused:
                raise RefusedError(
                    batch.report,
                    Text(N_("Name each row to delete by its %(key)s."), key=", ".join(entity.key)),
                )
            if entity.table in deleting.TABLES:
                ids = await merge.conn.fetchval(f"SELECT ARRAY(SELECT id FROM {batch.table})")
                zone = runtime.config.school.zone
                await deleting.refuse_if_expected(merge.conn, entity.table, ids, merge.now, zone)
            batch.report.deleted = await entity.delete(batch)
            await staging.drop(batch)
        batch.report.source = "rows"
        if rows:
            refusal = None if skip_bad_rows else N_("Correct these rows, or set skip_bad_rows.")
            await upsert(merge, batch, entity, rows, refusal)
    return batch.report


async def upsert(
    merge: Merge, batch: Batch, entity: Entity, rows: Sequence[Row], refusal: str | None
) -> None:
    await _stage(batch, entity, entity.columns, rows)
    await merge.upsert(batch, entity, refusal)
    await staging.drop(batch)


async def write_within(batch: Batch, entity: Entity, rows: Sequence[Row]) -> tuple[Report, list[Any]]:
    """Writes rows that follow from a batch's or an edit's work, all or none. Returns their keys too."""
    report = Report(entity.name, batch.report.source)
    part = replace(batch, table="staged_within", report=report, only_new=False, is_derived=True, stranded=[])
    await _stage(part, entity, entity.columns, rows)
    await entity.resolve(part)
    keys = await part.conn.fetchval(f"SELECT ARRAY(SELECT {entity.key[0]} FROM {part.table} ORDER BY line)")
    await staging.check(part, entity)
    if report.refused:
        raise RefusedError(report, N_("Correct it and try again."))
    await staging.write(part, entity)
    await staging.drop(part)
    batch.report.notes += report.notes
    batch.report.kept += report.kept
    batch.report.conflicted += report.conflicted
    batch.report.conflicts += report.conflicts
    return report, keys


async def _stage(batch: Batch, entity: Entity, columns: Sequence[Column], rows: Sequence[Row]) -> None:
    context = context_of(batch.config, batch.now)
    validator = Validator(entity, columns, partial(Type.read, context=context), batch.report)
    records = await asyncio.to_thread(
        lambda: [_record(validator, entity, line, row) for line, row in enumerate(rows, 1)]
    )
    await staging.load(batch, entity, columns, filter(None, records))
    batch.stranded, batch.noes_to_texts = validator.stranded, validator.noes_to_texts


def _record(validator: Validator, entity: Entity, line: int, row: Row) -> Record | None:
    known = [column.name for column in entity.columns]
    if "email" in row and "person_id" in known and "person_id" not in row:
        row = {"person_id" if name == "email" else name: value for name, value in row.items()}
    if "fields" in known:
        row = _with_tags_and_fields_as_cells(row)
    cells = {name: _as_cell(value) for name, value in row.items()}
    for name, value in row.items():
        # A program's misspelt key would otherwise be lost on every call, with nobody reading the report.
        if name not in known:
            cause = Text(N_("%(name)s is not one of %(known)s"), name=quoted(name), known=", ".join(known))
            validator.refuse(cells, Problem(line, None, cause))
            return None
        if isinstance(value, list | dict):
            validator.refuse(
                cells, Problem(line, name, Text(N_("the value must be text, a number, true, false or null")))
            )
            return None
    return validator.record(line, [cells.get(column.name) for column in validator.columns])


def _with_tags_and_fields_as_cells(row: Row) -> Row:
    """Takes tags as a list, and fields as an object or as keys such as `field:grade`."""
    cells = {name: value for name, value in row.items() if not name.startswith(FIELD_PREFIX)}
    named = {name.removeprefix(FIELD_PREFIX): value for name, value in row.items() if name not in cells}
    fields = row.get("fields") or {}
    if isinstance(fields, dict) and (fields or named or "fields" in row):
        cells["fields"] = json.dumps(fields | named, ensure_ascii=False)
    tags = row.get("tags")
    if isinstance(tags, list) and all(isinstance(tag, str) for tag in tags):
        cells["tags"] = ",".join(tag.replace(",", " ").replace('"', " ") for tag in tags)
    return cells


def _as_cell(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return spell(value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
