"""Imports files: streams and validates them, then merges all of them in one transaction."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number, Text
from nhip.base.permissions import Permission, Scope
from nhip.base.text import fold
from nhip.calendar import bookings
from nhip.calendar.news import NotifyOptions
from nhip.importing import archives, history, imported_consent, matchings, preview, uploads
from nhip.importing.calendars import merging as calendars
from nhip.importing.questions import BadRowsError, Question, Topic, UnansweredError
from nhip.importing.reading import meanings
from nhip.importing.reading.calendar_export import Export
from nhip.importing.reading.conventions import conventions
from nhip.importing.reading.options import Options
from nhip.importing.reading.sheet import Sheet
from nhip.importing.reading.table import Table
from nhip.importing.sources import Source, files_in
from nhip.runtime import Runtime
from nhip.school import journal, staging
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.limits import PROBLEMS_LISTED
from nhip.school.merge import Merge, merging
from nhip.school.report import Caution, RefusedError, Report, quoted
from nhip.school.rows import Record

CHANGES_SHOWN = 200
MANY_ENDED = 0.2
"""The share of the live rows whose ending must be confirmed."""
PLAIN = Options()

Advance = Callable[[int], None]
"""Told how many more bytes have been read."""


@dataclass(frozen=True)
class Outcome:
    reports: list[Report]
    id: int | None
    """The import's, unless it was a dry run."""
    changes: list[preview.Section]
    """What a dry run would have done, by name."""


async def import_folder(
    runtime: Runtime, scope: Scope, folder: Path, options: Options = PLAIN
) -> list[Report]:
    return (await import_files(runtime, scope, files_in(folder), options)).reports


async def import_files(
    runtime: Runtime,
    scope: Scope,
    files: Sequence[tuple[Entity, Path]],
    options: Options = PLAIN,
    *,
    advance: Advance | None = None,
) -> Outcome:
    with ExitStack() as opened:
        sources = [Source(entity, path.name, opened.enter_context(path.open("rb"))) for entity, path in files]
        return await import_streams(runtime, scope, sources, options, advance=advance)


async def import_streams(
    runtime: Runtime,
    scope: Scope,
    sources: Sequence[Source],
    options: Options,
    *,
    advance: Advance | None = None,
    upload_id: UUID | None = None,
) -> Outcome:
    scope.require(Permission.IMPORTS_RUN)
    _check_options([source.entity for source in sources], options)
    sources = await archives.unpack(sources, options.member)
    marks = [mark for source in sources for mark in await asyncio.to_thread(source.marks)]
    async with runtime.pool.acquire() as conn:
        how = conventions(runtime.config, await runtime.clock.now(conn), options.date_order)
    with ExitStack() as opened:
        tables = [
            await source.read_calendar(options, how)
            if source.is_calendar
            else opened.enter_context(closing(await source.open(options)))
            for source in sources
        ]
        return await _merge_all(runtime, sources, tables, marks, options, scope.actor, advance, upload_id)


async def _merge_all(
    runtime: Runtime,
    sources: Sequence[Source],
    tables: Sequence[Table | Export],
    marks: list[str],
    options: Options,
    actor: str,
    advance: Advance | None,
    upload_id: UUID | None,
) -> Outcome:
    unmatched = {fold(name): name for name in [*options.mapping, *options.words]}
    async with merging(runtime, actor, "school.imported", options.dry_run) as merge:
        conn = merge.conn
        merge.import_id = import_id = await history.begin(conn, merge.now, actor, marks, upload_id)
        await journal.start(conn, import_id)
        batches = [merge.batch(source.entity, source.name) for source in sources]
        staged, exports = [], []
        for source, table, batch in zip(sources, tables, batches, strict=True):
            if isinstance(table, Export):
                batch.report.notes += source.notes
                exports.append((batch, table))
                continue
            staged.append((source, batch))
            for name in await _import(merge, batch, source, table, options, advance):
                unmatched.pop(name, None)
        for name in await calendars.merge_all(merge, exports, options, actor):
            unmatched.pop(name, None)
        # Last, since another file may hold a contact's past mail, consent or opt-out.
        for source, batch in staged:
            if source.entity.name == "people":
                await imported_consent.settle(batch)
            await staging.drop(batch)
        # As part of the import, so that its undo gives these seats back.
        if await bookings.release_inactive(conn, merge.now):
            merge.in_calendar.update(report.entity for report in merge.reports)
        await journal.stop(conn)
        if unmatched:
            raise InvalidError(
                N_("No heading is %(headings)s, so nothing was changed. Correct the mapping."),
                headings=", ".join(map(quoted, unmatched.values())),
            )
        if options.dry_run:
            return Outcome(merge.reports, None, await preview.sections(conn, import_id, CHANGES_SHOWN))
        await history.finish(conn, import_id, merge.reports)
        if upload_id:
            await uploads.use_up(conn, upload_id)
    return Outcome(merge.reports, import_id, [])


def _check_options(targets: Sequence[Entity], options: Options) -> None:
    columns = {fold(column.name): column.name for entity in targets for column in entity.columns}
    unknown = [name for name in options.constants if fold(name) not in columns] + [
        text for text in options.mapping.values() if all(meanings.spelt(e, text) is None for e in targets)
    ]
    if unknown:
        raise InvalidError(
            N_("%(name)s is not a column. These are: %(columns)s."),
            name=quoted(unknown[0]),
            columns=", ".join(dict.fromkeys(name for entity in targets for name in meanings.offered(entity))),
        )
    replaced = [entity for entity in targets if entity.can_replace]
    if options.replace and not replaced:
        raise InvalidError(
            N_(
                "Replacing is for guardians, enrollments, memberships and the timetable."
                " Other rows end by their status."
            )
        )
    if options.replace and len(set(replaced)) < len(replaced):
        raise InvalidError(
            N_("Replacing takes one file, since each would end the rows of the other. Join them.")
        )


async def _import(
    merge: Merge, batch: Batch, source: Source, table: Table, options: Options, advance: Advance | None
) -> set[str]:
    """Returns the names, folded, by which an answer can refer to the file's columns."""
    entity = source.entity
    report, refusal = batch.report, _refusal(entity, options)
    how = conventions(batch.config, batch.now, options.date_order)
    sheet = await source.sheet(table, options, how, report)
    if options.recall and (recalled := await matchings.recall(merge.conn, sheet)):
        sheet.match(recalled)
        report.note(matchings.RECALLED)
    if questions := sheet.header_questions():
        raise UnansweredError(source.name, questions)
    await staging.load(batch, entity, sheet.validator.columns, _records(sheet, source, refusal, advance))
    questions = sheet.row_questions()
    if pressing := [question for question in questions if _stops_import(question, sheet, refusal)]:
        raise UnansweredError(source.name, pressing)
    batch.stranded, batch.noes_to_texts = sheet.validator.stranded, sheet.validator.noes_to_texts
    batch.agreed, batch.overwrite, batch.choices = options.agreed, options.overwrite, options.choices
    batch.texts_agreed = options.texts_agreed
    batch.questions.answers, batch.questions.recall = options.matches, options.recall_matches
    batch.only_new = sheet.header.tool is not None
    try:
        await merge.upsert(batch, entity, refusal)
    except RefusedError as error:
        raise BadRowsError(error.report, error.advice, questions) from None
    if report.refused > len(batch.stranded) and not set(entity.opt_out_columns).isdisjoint(
        sheet.cells.columns
    ):
        report.warn(N_("A skipped row may hold an opt-out. Check those rows before any mail goes out."))
    if entity.ending:
        await merge.count_or_end_missing(batch, entity, options.replace)
    else:
        await entity.count_or_end_missing(batch, options.replace)
    if entity.tells_changes:
        merge.notify = NotifyOptions()
    _doubt_endings(batch, source, options, is_workbook=bool(sheet.sheets))
    await matchings.remember(merge.conn, sheet, merge.now)
    headings = sheet.header.headings
    return {
        *(name for heading in headings for name in (fold(heading.label), *heading.spellings)),
        *map(fold, sheet.header.meanings.values()),
    }


def _refusal(entity: Entity, options: Options) -> str | None:
    if options.replace and entity.can_replace:
        return N_(
            "Correct these rows. When replacing, none can be skipped, since a skipped row would be ended."
        )
    return None if options.skip_bad_rows else N_("Correct these rows, or leave them out.")


async def _records(
    sheet: Sheet, source: Source, refusal: str | None, advance: Advance | None
) -> AsyncIterator[Record]:
    told, report = 0, sheet.report
    async for chunk in sheet.chunks():
        for record in filter(None, chunk):
            yield record
        if advance and (position := source.stream.tell()) > told:
            advance(position - told)
            told = position
        if refusal and report.refused >= PROBLEMS_LISTED:
            stopped = N_("Reading stopped after %(count)s bad rows. %(advice)s")
            advice = Text(stopped, count=Number(report.refused), advice=Text(refusal))
            raise BadRowsError(report, advice, sheet.row_questions())


def _stops_import(question: Question, sheet: Sheet, refusal: str | None) -> bool:
    """An unknown word or an impossible date only makes its row a bad one. Other doubts concern good rows."""
    if question.topic is Topic.WORD:
        return not question.word
    if question.topic is Topic.DATE_ORDER:
        return not (refusal and sheet.how.contrary_date) and sheet.how.ambiguous_date is not None
    return True


def _doubt_endings(batch: Batch, source: Source, options: Options, *, is_workbook: bool) -> None:
    """An export that failed halfway looks just like a list that many have left."""
    report = batch.report
    if not report.ended:
        return
    doubts = []
    if report.ended > MANY_ENDED * (report.ended + batch.size):
        many = N_("The file lists %(listed)s rows and ends %(ended)s. Check that it is the whole list.")
        doubts.append(Caution(many, listed=Number(batch.size), ended=Number(report.ended)))
    source.stream.seek(-1, io.SEEK_END)
    # In UTF-16, a line break ends with a zero byte.
    if not is_workbook and source.stream.read() not in b"\r\n\0":
        doubts.append(
            Caution(N_("The file stops without a line break. Check that its last row was not cut short."))
        )
    if doubts and not (options.end_all or options.dry_run):
        raise UnansweredError(source.name, [Question(Topic.END_ALL, doubt) for doubt in doubts])
    report.notes += doubts
