"""Validates a row, alike for a file, a form and the API."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from nhip.base.errors import BadValueError
from nhip.base.i18n import N_, Joined, Text
from nhip.base.text import clean
from nhip.school import limits
from nhip.school.entities.base import Column, Entity
from nhip.school.entities.values import EMAIL, PHONE, Type
from nhip.school.report import Problem, Report, quoted

Record = tuple[object, ...]
"""The line, the bits of the columns that it sets, then a value for each column."""

Reader = Callable[[Type, str], object]
"""Makes a value of a text, or None of a blank. It raises BadValueError."""


class Validator:
    def __init__(
        self,
        entity: Entity,
        columns: Iterable[Column],
        read: Reader,
        report: Report,
        *,
        in_file: bool = False,
    ) -> None:
        self.columns = list(columns)
        self.stranded: list[Record] = []
        """The address and reason of each opt-out in a bad row, which holds even if the row is skipped."""
        self.noes_to_texts: list[tuple[int, str | None, str | None]] = []
        """The line, and the person's id or the number, of each no to texts. It too outlasts its row."""
        self._answers = [column.name for column in self.columns if column.name.endswith("sms_consent")]
        self._entity = entity
        self._read = read
        self._in_file = in_file
        self._report = report
        self._bits = [entity.bit(column.name) for column in self.columns]
        self._either = [index for index, column in enumerate(self.columns) if column.name in entity.either]

    def record(self, line: int, cells: Sequence[str | None]) -> Record | None:
        """Takes a cell for each column, None where the row has none. A bad row is reported and gives None."""
        given = 0
        values: list[object] = []
        problems = []
        for column, bit, cell in zip(self.columns, self._bits, cells, strict=True):
            value = None
            if cell is not None:
                given |= bit
                text = clean(cell)
                try:
                    value = self._read(column.type, text)
                except BadValueError as error:
                    shown = Text(N_("the value")) if column.secret else quoted(text)
                    problem = Problem(line, column.name, Joined(" ", [shown, error.with_traceback(None)]))
                    # A mistyped number must not keep a child out of her class, or stop a nightly import.
                    if column.type is PHONE and self._in_file:
                        given &= ~bit
                        self._warn(problem)
                    else:
                        problems.append(problem)
                    values.append(None)
                    continue
            if value is None and column.required:
                problems.append(Problem(line, column.name, Text(N_("a value is required"))))
            values.append(value)
        if not problems and self._entity.either and not any(values[index] for index in self._either):
            problems.append(Problem(line, None, Text(N_("the row needs id or email"))))
        if problems:
            self.refuse(dict(zip((column.name for column in self.columns), cells, strict=True)), *problems)
            return None
        if self._answers:
            self._keep_noes(line, dict(zip((column.name for column in self.columns), values, strict=True)))
        return (line, given, *values)

    def _keep_noes(self, line: int, row: Mapping[str, object]) -> None:
        """A guardian's answer is for her own number, and the row's for all of its numbers."""
        phones = [column.name for column in self.columns if column.type is PHONE]
        for answer in (name for name in self._answers if row.get(name) is False):
            own = answer.replace("sms_consent", "phone")
            names = phones if own == "phone" else [own if own in phones else "phone"]
            self.noes_to_texts += [(line, None, str(row[name])) for name in names if row.get(name)]
            if self._entity.name == "people" and row.get("id"):
                self.noes_to_texts.append((line, str(row["id"]), None))

    def _warn(self, problem: Problem) -> None:
        if len(self._report.notes) < limits.PROBLEMS_LISTED:
            self._report.warn(
                N_("%(problem)s. The number is left out."), problem=self._report.describe(problem)
            )

    def refuse(self, cells: Mapping[str, str | None], *problems: Problem) -> None:
        """Counts one row, and keeps the opt-out in it. `cells` are those whose column is certain."""
        self._report.refused += 1
        for problem in problems:
            self._report.list_problem(problem)
        self.keep_opt_out(problems[0].row, cells)

    def keep_opt_out(self, line: int, cells: Mapping[str, str | None]) -> None:
        """Keeps the opt-out of a row that is not imported."""
        row, unread = {}, {}
        for column in self.columns:
            try:
                row[column.name] = self._read(column.type, text := clean(cells.get(column.name) or ""))
            except BadValueError:
                unread[column.name] = text
        self._keep_noes(line, row)
        emails = [row[c.name] for c in self.columns if c.type is EMAIL and row.get(c.name)]
        if emails and (reason := self._entity.opt_out_in(row, unread)):
            self.stranded += [(line, 0, email, reason) for email in emails]
