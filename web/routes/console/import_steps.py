"""Importing in three steps: upload a file, match its columns, and check what would change."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal
from uuid import UUID

from pydantic import Field
from starlette.datastructures import UploadFile
from starlette.responses import Response

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.isolation import OverLimitError
from nhip.base.permissions import Permission
from nhip.importing import archives, history, jobs, limits, matching_form, sources, uploads
from nhip.importing.calendars.entity import CALENDAR
from nhip.importing.importer import CHANGES_SHOWN, import_streams
from nhip.importing.matching_form import Matching
from nhip.importing.questions import UnansweredError
from nhip.importing.reading import meanings
from nhip.importing.reading.conventions import DateOrder, conventions
from nhip.importing.reading.options import SKIP, Options
from nhip.importing.uploads import Upload
from nhip.school.matching.questions import NearMatchError
from nhip.school.report import RefusedError, Side, together
from nhip.school.timetable import terms
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form
from web.routes.console import import_series
from web.routes.console.imports import PATH
from web.routing import MB, page

ANSWER = "answer:"
NOTHING = "-"
"""A menu's value for leaving a column out or a cell blank. A form drops empty values, and so their places."""


class FileForm(Form):
    file: UploadFile | None = None
    entity: str | None = None


class ReadingForm(Form):
    entity: str
    encoding: str = "utf-8"
    member: str | None = None
    sheet: str | None = None
    header_row: int | None = Field(None, ge=1, le=limits.ROWS_ABOVE_HEADER + 1)


class MatchForm(Form):
    heading: list[str] = Field([])
    meaning: list[str] = Field([])
    word: list[str] = Field([])
    """Each is a heading, the meaning that it had, and a word in its column, with tabs between them."""
    word_meaning: list[str] = Field([])
    sheet: str | None = None
    date_order: DateOrder | None = None
    hidden_rows: Literal["read", "skip"] | None = None
    agreed: bool | None = None
    texts_agreed: bool = False
    term: str | None = None
    replace: bool = False


class ConfirmForm(Form):
    skip_bad_rows: bool = False
    sure: bool = False


@page("POST", PATH, Permission.IMPORTS_RUN, body_limit=limits.UPLOAD_BYTES, audit=None)
async def upload_file(call: Call, form: FileForm) -> Response:
    """Keeps the file for the next steps. Nothing is imported yet."""
    if form.file is None or not form.file.filename:
        return call.redirect(PATH, call.gettext("Choose a file first."), tone="bad")
    name, content = "".join(filter(str.isprintable, form.file.filename[-200:])), await form.file.read()
    async with call.db() as conn:
        now = await call.now(conn)
    source = sources.Source(sources.named("people"), name, io.BytesIO(content))
    if form.entity:
        entity = await _entity(source, form.entity)
    else:
        how = conventions(call.config, now)
        try:
            entity = await matching_form.suggest_entity(call.runtime.pool, source, how)
        except OverLimitError as refusal:
            return call.redirect(PATH, call.gettext(refusal), tone="bad")
    async with call.db() as conn:
        return call.redirect(f"{PATH}/{await uploads.keep(conn, call.scope, name, entity, content, now)}")


@page("GET", PATH + "/{upload_id}", Permission.IMPORTS_RUN)
async def show_matching(call: Call, upload_id: UUID) -> Response:
    """A menu for each column and each unknown word, beside sample values."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    if upload.entity == CALENDAR.name:
        return await import_series.show(call, upload)
    matching = error = None
    try:
        matching = await _read(call, upload)
    except InvalidError as refusal:
        error = refusal
    entity = sources.named(upload.entity)
    async with call.db() as conn:
        term_names = [term.name for term in reversed(await terms.every(conn))]
    return call.render(
        "imports/match.html",
        upload=upload,
        entity=entity,
        entities=sources.offered(call.config) | {entity.name: entity},
        offered=meanings.offered(entity),
        has_texts=bool(call.config.sms.provider),
        matching=matching,
        terms=term_names,
        error=error,
        members=error.paths if isinstance(error, archives.SeveralFilesError) else (),
        NOTHING=NOTHING,
        SKIP=SKIP,
    )


@page("POST", PATH + "/{upload_id}/reading", Permission.IMPORTS_RUN, audit=None)
async def read_again(call: Call, upload_id: UUID, form: ReadingForm) -> Response:
    """Reads the file as another entity, sheet or encoding. The matching starts afresh."""
    options = Options(
        encoding=form.encoding, member=form.member, sheet=form.sheet, header_row=form.header_row
    )
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    entity = await _entity(replace(upload.source(), entity=sources.named("people")), form.entity, form.member)
    async with call.db() as conn:
        await uploads.answer(conn, call.scope, upload_id, entity, options)
    return call.redirect(f"{PATH}/{upload_id}")


@page("POST", PATH + "/{upload_id}", Permission.IMPORTS_RUN, body_limit=MB, audit=None)
async def save_matching(call: Call, upload_id: UUID, form: MatchForm) -> Response:
    """Saves the answers. Matching a column may bring up words to ask about, and then the step comes again."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    upload = replace(upload, options=_answered(upload, form))
    async with call.db() as conn:
        await uploads.answer(conn, call.scope, upload_id, upload.entity, upload.options)
    if (await _read(call, upload)).questions:
        notice = call.gettext("Your answers are saved. A few more are needed: they are marked below.")
        return call.redirect(f"{PATH}/{upload_id}", notice, tone="warn")
    return call.redirect(f"{PATH}/{upload_id}/check")


@page("POST", PATH + "/{upload_id}/series", Permission.IMPORTS_RUN, body_limit=MB, audit=None)
async def save_series(call: Call, upload_id: UUID, form: FormState) -> Response:
    """Saves what each series of a calendar is. Any that is left open is asked again."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    async with call.db() as conn:
        options = await import_series.answered(conn, upload.options, form)
        await uploads.answer(conn, call.scope, upload_id, upload.entity, options)
    return call.redirect(f"{PATH}/{upload_id}/check")


@page("GET", PATH + "/{upload_id}/check", Permission.IMPORTS_RUN)
async def show_changes(call: Call, upload_id: UUID) -> Response:
    """Who would be added, changed and opted out. It imports the file and rolls that back.

    Once the import has been asked for, this is its progress.
    """
    async with call.db() as conn:
        job = await jobs.find(conn, upload_id=upload_id)
    if job and not job.has_failed:
        return call.render("imports/progress.html", job=job)
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    options = replace(upload.options, dry_run=True, skip_bad_rows=True, end_all=True)
    shown: dict[str, Any] = {"sections": [], "refusal": None}
    try:
        outcome = await import_streams(call.runtime, call.scope, [upload.source()], options)
        report = together(outcome.reports)
        shown["sections"] = outcome.changes
    except RefusedError as error:
        report, shown["refusal"] = error.report, error.advice
    except NearMatchError as error:
        return call.render("imports/near_matches.html", upload=upload, questions=error.questions)
    except UnansweredError:
        return call.redirect(f"{PATH}/{upload_id}")
    except InvalidError as error:
        return call.redirect(f"{PATH}/{upload_id}", call.gettext(error), tone="bad")
    if report.conflicted and not shown["refusal"]:
        conflicts = report.conflicts[:CHANGES_SHOWN]
        return call.render("imports/conflicts.html", upload=upload, report=report, conflicts=conflicts)
    return call.render("imports/check.html", upload=upload, report=report, job=job, **shown)


@page("POST", PATH + "/{upload_id}/who", Permission.IMPORTS_RUN, body_limit=MB, audit=None)
async def say_who_is_who(call: Call, upload_id: UUID, form: FormState) -> Response:
    """Saves the answers to near matches. Any that is left open is asked again."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    said = {
        name.removeprefix(ANSWER): value for name, value in form.values.items() if name.startswith(ANSWER)
    }
    matches = {} if form.values.get("afresh") else {**upload.options.matches, **said}
    recall = upload.options.recall_matches and not form.values.get("forget")
    options = replace(upload.options, matches=matches, recall_matches=recall)
    async with call.db() as conn:
        await uploads.answer(conn, call.scope, upload_id, upload.entity, options)
    return call.redirect(f"{PATH}/{upload_id}/check")


@page("POST", PATH + "/{upload_id}/conflicts", Permission.IMPORTS_RUN, audit=None)
async def settle_conflicts(call: Call, upload_id: UUID, form: FormState) -> Response:
    """Saves which values win. Any conflict that is left open is asked again."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    chosen = {name: Side(side) for name, side in form.values.items() if side in tuple(Side)}
    choices = {} if form.values.get("afresh") else {**upload.options.choices, **chosen}
    options = replace(upload.options, choices=choices, overwrite=bool(form.values.get("overwrite")))
    async with call.db() as conn:
        await uploads.answer(conn, call.scope, upload_id, upload.entity, options)
    return call.redirect(f"{PATH}/{upload_id}/check")


@page("POST", PATH + "/{upload_id}/replace", Permission.IMPORTS_RUN, audit=None)
async def take_as_complete(call: Call, upload_id: UUID) -> Response:
    """Checks the file again, as the complete list."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    async with call.db() as conn:
        await uploads.answer(
            conn, call.scope, upload_id, upload.entity, replace(upload.options, replace=True)
        )
    return call.redirect(f"{PATH}/{upload_id}/check")


@page("POST", PATH + "/{upload_id}/check", Permission.IMPORTS_RUN, audit=None)
async def import_upload(call: Call, upload_id: UUID, form: ConfirmForm) -> Response:
    """Has a worker import the file."""
    upload = await _upload(call, upload_id)
    if not isinstance(upload, Upload):
        return upload
    options = replace(upload.options, skip_bad_rows=form.skip_bad_rows, end_all=form.sure)
    async with call.db() as conn:
        await uploads.submit(conn, call.scope, replace(upload, options=options))
    return call.redirect(f"{PATH}/{upload_id}/check")


@page("POST", PATH + "/{upload_id}/discard", Permission.IMPORTS_RUN, audit=None)
async def discard_upload(call: Call, upload_id: UUID) -> Response:
    """Throws the file away, which also stops its import."""
    async with call.db() as conn:
        await uploads.discard(conn, upload_id)
        if import_id := await history.of_upload(conn, upload_id):
            notice = call.gettext("The file had been imported already. You can undo that here.")
            return call.redirect(f"/admin/imports/{import_id}", notice, tone="warn")
    return call.redirect(PATH, call.gettext("The file was not imported."), tone="info")


async def _upload(call: Call, upload_id: UUID) -> Upload | Response:
    """The upload, or the way to its import if that is under way or done."""
    # In one snapshot, since the import may commit between these questions.
    async with call.db() as conn, conn.transaction(isolation="repeatable_read", readonly=True):
        if import_id := await history.of_upload(conn, upload_id):
            return call.redirect(f"/admin/imports/{import_id}")
        if (job := await jobs.find(conn, upload_id=upload_id)) and not job.has_failed:
            return call.redirect(f"{PATH}/{upload_id}/check")
        return await uploads.get(conn, call.scope, upload_id)


async def _entity(source: sources.Source, chosen: str, member: str | None = None) -> str:
    """A calendar is always matched series by series, so that no class becomes an event by one choice."""
    is_calendar = await matching_form.holds_calendar(source, member)
    return CALENDAR.name if is_calendar else sources.named(chosen).name


async def _read(call: Call, upload: Upload) -> Matching:
    async with call.db() as conn:
        how = conventions(call.config, await call.now(conn), upload.options.date_order)
    return await matching_form.read(call.runtime.pool, upload.source(), upload.options, how)


def _answered(upload: Upload, form: MatchForm) -> Options:
    if (len(form.heading), len(form.word)) != (len(form.meaning), len(form.word_meaning)):
        raise InvalidError(N_("Choose from every menu, then go on."))
    chosen = dict(zip(form.heading, form.meaning, strict=True))
    words: dict[str, dict[str, str]] = {}
    for placed, meaning in zip(form.word, form.word_meaning, strict=True):
        heading, was, word = [*placed.split("\t", 2), "", ""][:3]
        # What a word meant says nothing about the column that its heading has just been matched to.
        if chosen.get(heading) == was:
            words.setdefault(heading, {})[word] = meaning
    return replace(
        upload.options,
        mapping=_given(chosen),
        words={heading: _given(said) for heading, said in words.items()},
        sheet=form.sheet,
        date_order=form.date_order,
        hidden_rows=form.hidden_rows,
        agreed=form.agreed,
        texts_agreed=form.texts_agreed,
        constants={"term": form.term} if form.term else {},
        replace=form.replace,
        recall=False,
    )


def _given(answers: Mapping[str, str]) -> dict[str, str]:
    return {name: "" if answer == NOTHING else answer for name, answer in answers.items()}
