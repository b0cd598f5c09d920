"""Reads an upload without importing it, and says what each column holds and is taken to mean."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from nhip.base.db import Connection, Pool
from nhip.base.errors import InvalidError
from nhip.base.isolation import OverLimitError
from nhip.importing import archives, matchings
from nhip.importing.calendars.entity import CALENDAR
from nhip.importing.questions import Question, Topic
from nhip.importing.reading import meanings, suggestions
from nhip.importing.reading.conventions import Conventions
from nhip.importing.reading.options import Options
from nhip.importing.reading.sheet import Sheet
from nhip.importing.reading.table import Table
from nhip.importing.sources import IMPORTABLE, Source
from nhip.members import tags
from nhip.school.entities.base import Entity
from nhip.school.entities.tag_columns import FIELD_PREFIX
from nhip.school.people import search
from nhip.school.report import Report

SAMPLES = 3
_TERM = "term"
"""The one column that a menu can stand in for."""
_LIKELY = (
    *("people", "families", "sessions", "events", "timetable"),
    *("courses", "enrollments", "guardians", "history"),
)
"""What an office's file may hold. Of two that fit as well, the first is suggested."""


@dataclass(frozen=True)
class Word:
    text: str
    meaning: str | None
    """None until it is answered."""


@dataclass(frozen=True)
class ColumnMatch:
    label: str
    samples: list[str]
    meaning: str | None
    """None where Nhịp suggests nothing, and someone must choose."""
    as_field: str | None
    """The meaning that would keep it as one of the school's own fields."""
    question: Question | None
    words: list[Word]
    word_meanings: tuple[str, ...]


@dataclass(frozen=True)
class Matching:
    options: Options
    recalled: bool
    columns: list[ColumnMatch]
    questions: list[Question]
    sheets: list[str]
    sheet: str | None
    header_row: int
    hidden_rows: int
    has_dates: bool
    """Whether the order of day and month matters."""
    asks_agreement: bool
    asks_texts: bool
    """It has phone numbers, and no column that answers for them all."""
    asks_term: bool


async def suggest_entity(pool: Pool, source: Source, how: Conventions) -> str:
    """What the last file with these headings held, or else the entity that knows most of them."""
    try:
        source = await _first_file(source)
    except OverLimitError:
        raise
    except InvalidError:
        return _LIKELY[0]
    if source.is_calendar:
        return CALENDAR.name
    try:
        sheets = await _read_headers(source, _LIKELY, how)
    except OverLimitError:
        raise
    except InvalidError:
        sheets = []
    async with pool.acquire() as conn:
        if remembered := await matchings.entity_of(conn, [sheet.header.hash for sheet in sheets]):
            return remembered
    best = max(sheets, key=lambda sheet: (_can_be_read(sheet), sheet.header.score), default=None)
    return best.entity.name if best else _LIKELY[0]


async def holds_calendar(source: Source, member: str | None = None) -> bool:
    """Of a zip with several files and none chosen, whether the first is one."""
    try:
        return (await _first_file(source, member)).is_calendar
    except InvalidError:
        return False


def _can_be_read(sheet: Sheet) -> bool:
    return all(_TERM in need for need in sheet.header.lacks(sheet.entity))


async def _first_file(source: Source, member: str | None = None) -> Source:
    try:
        return (await archives.unpack([source], member))[0]
    except archives.SeveralFilesError as error:
        return (await archives.unpack([source], error.paths[0]))[0]


async def _read_headers(source: Source, entities: Sequence[str], how: Conventions) -> list[Sheet]:
    sheets, readings = [], [replace(source, entity=IMPORTABLE[name]) for name in entities]
    with closing(await readings[0].open(Options(), only_tops=True)) as table:
        for reading in readings:
            with suppress(InvalidError):
                sheets.append(await _sheet(reading, table, Options(), how))
    return sheets


async def read(pool: Pool, source: Source, options: Options, how: Conventions) -> Matching:
    """The files of a zip share one set of answers, so each heading is asked about once."""
    files = [
        await _read(pool, file, options, how) for file in await archives.unpack([source], options.member)
    ]
    return replace(
        files[0],
        columns=_each_once(column for file in files for column in file.columns),
        questions=[question for file in files for question in file.questions],
        hidden_rows=sum(file.hidden_rows for file in files),
        has_dates=files[-1].has_dates,
    )


def _each_once(columns: Iterable[ColumnMatch]) -> list[ColumnMatch]:
    found: dict[str, ColumnMatch] = {}
    for column in columns:
        first = found.get(column.label, column)
        shown = max(first, column, key=lambda one: (one.question is not None, bool(one.samples)))
        words = {word.text: word for word in (*first.words, *column.words)}
        found[column.label] = replace(shown, words=list(words.values()))
    return list(found.values())


async def _read(pool: Pool, source: Source, options: Options, how: Conventions) -> Matching:
    with closing(await source.open(options)) as table:
        sheet = await _sheet(source, table, options, how)
        async with pool.acquire() as conn:
            if recalled := await matchings.recall(conn, sheet) if options.recall else None:
                sheet.match(recalled)
        async for _ in sheet.chunks():
            pass
    questions = sheet.header_questions() + sheet.row_questions()
    header = sheet.header
    async with pool.acquire() as conn:
        suggested = await _suggested(conn, sheet)
    return Matching(
        options=sheet.options,
        recalled=recalled is not None,
        columns=[
            _column(sheet, index, questions, suggested.get(index))
            for index, heading in enumerate(header.headings)
            if heading.text or sheet.survey.filled(index)
        ],
        questions=questions,
        sheets=sheet.sheets,
        sheet=header.part if sheet.sheets else None,
        header_row=header.first_row,
        hidden_rows=sheet.hidden,
        has_dates=bool(options.date_order or how.ambiguous_date or how.contrary_date),
        asks_agreement=source.entity.name == "people"
        and not header.having("segment")
        and meanings.SAYS_NO not in header.constants,
        asks_texts=bool(header.having("phone", "learner_phone", "guardian_phone", "guardian2_phone"))
        and not header.having("sms_consent", "guardian_sms_consent"),
        asks_term=any(_TERM in need and not header.having(*need) for need in source.entity.needs),
    )


async def _sheet(source: Source, table: Table, options: Options, how: Conventions) -> Sheet:
    return await source.sheet(table, options, how, Report(source.entity.name, source.name))


async def _suggested(conn: Connection, sheet: Sheet) -> dict[int, str]:
    """Any name would pass for a teacher's, so such a column is borne out only by the school's own staff."""
    found = sheet.suggestions()
    for index in [index for index, meaning in found.items() if meaning == "mentor_id"]:
        names = sheet.survey.filled(index)
        if await search.count_staff_named(conn, names) < suggestions.MOST * len(names):
            del found[index]
    return found


def _column(sheet: Sheet, index: int, questions: list[Question], suggested: str | None) -> ColumnMatch:
    heading, samples = sheet.header.headings[index], sheet.survey.filled(index)
    own = [question for question in questions if question.about == heading.label]
    question = next((q for q in own if q.topic in (Topic.HEADING, Topic.CONSENT)), None)
    meaning = sheet.header.meanings.get(index)
    as_field = (
        meaning if meaning and meaning.startswith(FIELD_PREFIX) else _as_field(sheet.entity, heading.label)
    )
    if meaning is None and question is None:
        meaning = (samples and (suggested or as_field)) or meanings.IGNORED
    vocabulary = meanings.vocabulary(sheet.entity, meaning) if meaning else None
    words = [Word(text, meant) for text, meant in sheet.cells.words.get(index, {}).items()]
    words += [Word(q.word, None) for q in own if q.topic is Topic.WORD]
    return ColumnMatch(
        heading.label,
        samples[:SAMPLES],
        meaning,
        as_field,
        question,
        words if vocabulary else [],
        vocabulary[1] if vocabulary else (),
    )


def _as_field(entity: Entity, label: str) -> str | None:
    return FIELD_PREFIX + label[: tags.LONGEST_NAME].strip() if meanings.takes_fields(entity) else None
