"""One file, opened: its header, its rows as valid records, and the questions that it leaves open."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from itertools import islice

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Text
from nhip.base.text import clean, fold, restore
from nhip.importing.questions import Question, Topic
from nhip.importing.reading import asking, meanings, spellings, suggestions
from nhip.importing.reading import header as headers
from nhip.importing.reading.cells import Cells
from nhip.importing.reading.conventions import Conventions
from nhip.importing.reading.delimited import Delimited
from nhip.importing.reading.header import Header
from nhip.importing.reading.options import Options
from nhip.importing.reading.survey import Survey
from nhip.importing.reading.table import Table
from nhip.school.entities.base import Entity
from nhip.school.report import Problem, Report, quoted
from nhip.school.rows import Record, Validator

ROWS_AT_ONCE = 2_000

MAY_MEAN = N_("%(heading)s may mean %(column)s.")
HIDDEN_READ = N_("Rows that are hidden or filtered out were read too: %(count)s.")

_ADDRESS = re.compile(r"[^\s@]+@[\w-]+\.[\w.-]+")
_TOTAL = re.compile(
    r"\W*(?:(?:grand |sub)?totals?|sum|tổng(?: cộng| số)?|cộng)\b[\W\d]*\d[\W\d]*"
    r"(?:[^\W\d]+(?: [^\W\d]+)?\W*)?",  # What was counted, such as "pupils".
    re.IGNORECASE,
)


class Sheet:
    def __init__(
        self, entity: Entity, table: Table, options: Options, how: Conventions, report: Report
    ) -> None:
        self.entity, self.how, self.report = entity, how, report
        self._file, self._tops = table, table.tops()
        self.sheets = list(self._tops) if table.has_sheets else []
        self.header, self._likely_sheets = self._find_header(options)
        self.hidden = 0
        """How many filled rows are hidden or filtered out."""
        self.match(options)

    def match(self, options: Options) -> None:
        """Reads the same header with other answers."""
        self.options = options
        self.header = headers.interpret(self.entity, self.header, options)
        self.cells = Cells(self.entity, self.header, options.words, self.how)
        self.survey = Survey(len(self.header.headings))
        columns = map(self.entity.column, self.cells.columns)
        self.validator = Validator(
            self.entity, columns, partial(spellings.read, how=self.how), self.report, in_file=True
        )

    def _find_header(self, options: Options) -> tuple[Header, list[str]]:
        name, entity, parts = self.report.source, self.entity, list(self._tops)
        if self.sheets:
            wanted = [title for title in parts if title == options.sheet] or [
                title for title in parts if fold(title) == fold(options.sheet or entity.name)
            ]
            if options.sheet and not wanted:
                raise InvalidError(
                    N_("%(name)s has no sheet %(sheet)s. It has %(sheets)s."),
                    name=name,
                    sheet=quoted(options.sheet),
                    sheets=", ".join(map(quoted, parts)),
                )
            parts = wanted or parts
        found = [
            header
            for part in parts
            if (
                header := headers.best(entity, part, self._tops[part], self._file.joined_cells(part), options)
            )
        ]
        if not found:
            raise InvalidError(N_("%(name)s is empty. Its first row should name the columns."), name=name)
        chosen = max(found, key=lambda header: (not header.lacks(entity), header.score, len(header.headings)))
        # Matching such a heading would lose the row that it stands in.
        texts = (heading.text for heading in chosen.headings)
        if chosen.row == 1 and (address := next(filter(_ADDRESS.fullmatch, texts), None)):
            raise InvalidError(
                N_(
                    "%(name)s starts with %(address)s, not with a header."
                    " Add a first row that names the columns, such as email."
                ),
                name=name,
                address=quoted(address),
            )
        return chosen, [header.part for header in found if self.sheets and not header.lacks(entity)]

    def header_questions(self) -> list[Question]:
        """Until these are answered, no row can be read."""
        if len(self._likely_sheets) > 1:
            sheets = ", ".join(map(quoted, self._likely_sheets))
            text = Text(N_("Several sheets could be meant: %(sheets)s. Choose one."), sheets=sheets)
            return [Question(Topic.SHEET, text, self.header.part)]
        return list(asking.of_header(self.entity, self.header))

    def row_questions(self) -> list[Question]:
        """Known once every row has been read."""
        return [
            *asking.of_unknown_columns(self.entity, self.header, self.survey),
            *asking.of_words(self.entity, self.header, self.survey, self.cells.words, self.how),
            *(asking.of_dates(self.entity, self.how) if self.options.date_order is None else ()),
        ]

    async def chunks(self) -> AsyncIterator[list[Record | None]]:
        """The records, read in a thread and a few at a time, so that other work gets its turn."""
        records = self.records()
        while chunk := await asyncio.to_thread(list, islice(records, ROWS_AT_ONCE)):
            yield chunk

    def records(self) -> Iterator[Record | None]:
        """One item for each row below the header: None for one that is blank, left out or refused."""
        header, left_out = self.header, 0
        top = self._tops[header.part][header.first_row - 1 : header.row]
        width = max((index for index, heading in enumerate(header.headings) if heading.text), default=0) + 1
        hidden = self._file.hidden_rows(header.part)
        for line, row in islice(enumerate(self._file.rows(header.part), 1), header.row, None):
            # Files that were pasted together repeat their header.
            if not (text := clean(" ".join(row))) or row in top:
                yield None
                continue
            if line in hidden:
                self.hidden += 1
                if self.options.hidden_rows == "skip":
                    yield None
                    continue
            if cause := self._misshapen(row, text, width):
                # The cells have slipped out of their columns, but an address is known by its looks.
                email = next((restore(cell) for cell in row if "@" in cell), None)
                self.validator.refuse({**header.constants, "email": email}, Problem(line, None, cause))
                yield None
                continue
            self.survey.add(row)
            cells, wanted = self.cells.of(row)
            if not wanted:
                left_out += 1
                if self.entity.name != "suppressions":
                    self.validator.keep_opt_out(line, dict(zip(self.cells.columns, cells, strict=True)))
            yield self.validator.record(line, cells) if wanted else None
        self._add_notes(left_out)

    def _misshapen(self, row: list[str], text: str, named: int) -> Text | None:
        headings = len(self.header.headings)
        if isinstance(self._file, Delimited):
            if len(row) > headings and any(map(clean, row[headings:])):
                return Text(
                    N_(
                        "the row has %(cells)s cells and the header %(headings)s;"
                        " quote a cell that holds a delimiter"
                    ),
                    cells=len(row),
                    headings=headings,
                )
            if len(row) == 1 and named > 2:
                return Text(
                    N_(
                        "%(cell)s stands alone under a header of %(columns)s columns; remove notes and totals"
                    ),
                    cell=quoted(row[0]),
                    columns=named,
                )
        if named > 1 and len(text) < 100 and _TOTAL.fullmatch(text):
            return Text(N_("%(cell)s looks like a total; remove the row"), cell=quoted(text))
        return None

    def _add_notes(self, left_out: int) -> None:
        header, report = self.header, self.report
        if header.tool:
            report.notes.append(header.tool.note)
        if header.first_row < header.row:
            report.note(
                N_("Rows %(first)s and %(last)s were read as one header."),
                first=header.first_row,
                last=header.row,
            )
        # Of two lists that were pasted together, the lower may have the better header.
        above = self._tops[header.part][: header.first_row - 1]
        if any(_ADDRESS.fullmatch(clean(cell)) for row in above for cell in row):
            report.warn(
                N_("The header is row %(row)s. The addresses above it were not read."), row=header.first_row
            )
        if self.hidden and self.options.hidden_rows is None:
            report.warn(HIDDEN_READ, count=self.hidden)
        elif self.hidden and self.options.hidden_rows == "skip":
            report.note(N_("Hidden rows that were left out: %(count)s."), count=self.hidden)
        if left_out:
            report.note(N_("Rows that were left out for a word in them: %(count)s."), count=left_out)
        if ignored := self._ignored():
            report.note(N_("Ignored columns: %(headings)s."), headings=", ".join(map(quoted, ignored)))
        for index, meaning in self.suggestions().items():
            report.note(MAY_MEAN, heading=quoted(header.headings[index].label), column=meaning)
        if self.how.ambiguous_date:
            report.notes.append(self.how.ambiguous_date)

    def unanswered_meanings(self) -> Mapping[int, str]:
        """What Nhịp makes of the headings by itself."""
        return headers.interpret(self.entity, self.header, Options()).meanings

    def suggestions(self) -> dict[int, str]:
        """Known once every row has been read."""
        return suggestions.of(self.entity, self.header, self.survey, self.how)

    def _ignored(self) -> list[str]:
        """The columns left out, by an answer or for want of one. A tool's bookkeeping is not named."""
        header, own = self.header, self.unanswered_meanings()
        return [
            heading.label
            for index, heading in enumerate(header.headings)
            if not header.meanings.get(index) and own.get(index) != meanings.IGNORED
            if self.survey.filled(index)
            or (heading.text and not header.tool and index not in header.meanings)
        ]
