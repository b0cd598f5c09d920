"""What a file, a batch or a form did to the records, or would do."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, Any

from pydantic import GetPydanticSchema
from pydantic.dataclasses import dataclass as pydantic_dataclass
from pydantic_core import core_schema

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.school import limits

PROBLEMS_IN_A_MESSAGE = 10
NO_ROW = 0
"""The row of a calendar's entry, which is known by its title and date."""

Words = Annotated[
    Text,
    GetPydanticSchema(
        lambda source, handler: core_schema.str_schema(
            serialization=core_schema.plain_serializer_function_ser_schema(str)
        )
    ),
]
"""In JSON, a Text is its English."""


class Caution(Text):
    """A note about something that may be a mistake. The import goes ahead unless someone stops it."""


@dataclass(frozen=True)
class Problem:
    row: int
    """As a spreadsheet numbers it; in a batch, the first is 1."""
    column: str | None
    cause: Words


class Side(StrEnum):
    HERE = "here"
    FILE = "file"


@dataclass(frozen=True)
class Conflict:
    """A value that was set by hand, and for which the file has something new."""

    id: str
    entity: str
    row: int | None
    """None where the file would end a record by leaving it out."""
    name: str
    details: dict[str, Any]
    """What tells the record from others of that name, by column."""
    column: str
    here: Any
    in_file: Any

    @property
    def sort(self) -> str:
        return f"{self.entity}.{self.column}"


@dataclass(frozen=True)
class Finding:
    about: Words
    detail: str
    rows: list[int]


@dataclass(frozen=True)
class Findings:
    """Things of one sort that deserve a look, such as clashes. The import goes ahead with them."""

    heading: Words
    count: int
    first: list[Finding]


@pydantic_dataclass
class Report:
    entity: str
    source: str
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    refused: int = 0
    deleted: int = 0
    ended: int = 0
    missing: int = 0
    """Live rows that the file does not list, and that `--replace` would end."""
    opted_out: int = 0
    consented: int = 0
    """Contacts whose agreement the import recorded."""
    kept: int = 0
    """Values that were set by hand and stand, though the file has others."""
    conflicted: int = 0
    """How many conflicts nobody has settled. Their stored values stay."""
    conflicts: list[Conflict] = field(default_factory=list)
    parts: dict[str, dict[str, int]] = field(default_factory=dict)
    """The counts by sort of record, for a file whose rows hold several."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[Words] = field(default_factory=list)
    findings: list[Findings] = field(default_factory=list)

    @property
    def wrote(self) -> bool:
        return bool(
            self.added or self.changed or self.deleted or self.ended or self.opted_out or self.consented
        )

    def count(self, name: str) -> int:
        return totals([self])[name]

    def add_part(self, sort: str, part: "Report") -> None:
        """Counts the records of one sort that the file's rows imply."""
        counts = self.parts.setdefault(sort, dict.fromkeys(("added", "changed", "unchanged"), 0))
        for name in counts:
            counts[name] += part.count(name)
            setattr(self, name, self.count(name) + part.count(name))

    def list_problem(self, problem: Problem) -> None:
        if len(self.problems) < limits.PROBLEMS_LISTED:
            self.problems.append(problem)

    def note(self, message: str, **values: object) -> None:
        self.notes.append(Text(message, **_numbered(values)))

    def warn(self, message: str, **values: object) -> None:
        self.notes.append(Caution(message, **_numbered(values)))

    @property
    def cautions(self) -> list[Text]:
        return [note for note in self.notes if isinstance(note, Caution)]

    def describe(self, problem: Problem) -> Text:
        if problem.row == NO_ROW:
            column = [f"({problem.column})"] if problem.column else []
            return Joined(" ", [f"{self.source}:", problem.cause, *column])
        return Text(
            N_("%(source)s row %(row)s: %(cause)s (column %(column)s)")
            if problem.column
            else N_("%(source)s row %(row)s: %(cause)s"),
            source=self.source,
            **vars(problem),
        )


class RefusedError(InvalidError):
    """Bad rows, for which nothing at all was written."""

    def __init__(self, report: Report, advice: Text | str) -> None:
        self.report = report
        self.advice = advice if isinstance(advice, Text) else Text(advice)
        lines = [report.describe(problem) for problem in report.problems[:PROBLEMS_IN_A_MESSAGE]]
        if more := len(report.problems) - len(lines):
            lines.append(Text(N_("… and %(count)s more."), count=Number(more)))
        super().__init__(
            N_("%(problems)s\nNothing was changed. %(advice)s"),
            problems=Joined("\n", lines),
            advice=self.advice,
        )


def _numbered(values: dict[str, object]) -> dict[str, object]:
    return values | {name: Number(value) for name, value in values.items() if isinstance(value, int)}


def quoted(text: str) -> str:
    shown = " ".join(text[:200].split())
    return f'"{shown[:60]}…"' if len(shown) > 60 else f'"{shown}"'


def together(reports: Sequence[Report]) -> Report:
    """One report for files of one entity. A bad row then names its file."""
    if len(reports) == 1:
        return reports[0]
    whole = Report(reports[0].entity, ", ".join(report.source for report in reports))
    for report in reports:
        for name, count in vars(report).items():
            if isinstance(count, int):
                setattr(whole, name, getattr(whole, name) + count)
        whole.conflicts += report.conflicts
        whole.findings += report.findings
        whole.problems += [
            replace(problem, cause=Joined(": ", [report.source, problem.cause]))
            for problem in report.problems
        ]
        whole.notes += [note for note in report.notes if str(note) not in map(str, whole.notes)]
    return whole


def totals(reports: Sequence[Report]) -> dict[str, int]:
    names = (
        "added",
        "changed",
        "unchanged",
        "refused",
        "ended",
        "missing",
        "opted_out",
        "kept",
        "conflicted",
    )
    return {name: sum(getattr(report, name) for report in reports) for name in names}
