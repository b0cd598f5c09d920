"""The options that the operator gives for a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.importing.reading.conventions import DateOrder
from nhip.school.report import Side, quoted

SKIP = "skip"
"""The meaning of a word whose rows are left out."""


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    replace: bool = False
    skip_bad_rows: bool = False
    mapping: Mapping[str, str] = field(default_factory=dict)
    """From a heading in the file to its meaning. An empty meaning ignores the heading."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """A value for every row, by column."""
    encoding: str = "utf-8"
    member: str | None = None
    """The path of the file to read, in a zip that holds several."""
    sheet: str | None = None
    date_order: DateOrder | None = None
    words: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By heading or column, what the words in it mean."""
    header_row: int | None = None
    hidden_rows: Literal["read", "skip"] | None = None
    agreed: bool | None = None
    """Whether the people in the file had agreed to get the school's mail."""
    texts_agreed: bool = False
    """They have agreed to texts, unless the file has a column that says who has."""
    end_all: bool = False
    """With `replace`, the file is whole, however many rows it ends and however it stops."""
    overwrite: bool = False
    """The file's values replace those that were set by hand."""
    choices: Mapping[str, Side] = field(default_factory=dict)
    """Which value wins, by a conflict's `id` or `sort`."""
    matches: Mapping[str, str] = field(default_factory=dict)
    """The answers to near matches, as `Questions` has them, or what each series of a calendar is."""
    calendar: str | None = None
    """The name of the calendar of which the file is an export. Left out, its entries tell."""
    partial: bool = False
    """The file is only a part of its calendar, so nothing is cancelled for being missing."""
    recall_matches: bool = True
    """Takes each row for whoever it was in earlier imports."""
    recall: bool = True
    """Starts from what was said about the last file with the same headings."""


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    return dict(_split(pairs, '"Họ tên=name"', last=True))


def parse_constants(pairs: Iterable[str]) -> dict[str, str]:
    return dict(_split(pairs, "segment=legacy", last=False))


def parse_matches(pairs: Iterable[str]) -> dict[str, str]:
    return dict(_split(pairs, "spelling=same", last=False))


def parse_words(triples: Iterable[str]) -> dict[str, dict[str, str]]:
    example = '"status:left=inactive"'
    words: dict[str, dict[str, str]] = {}
    for left, value in _split(triples, example, last=True):
        column, sign, word = left.partition(":")
        if not sign:
            raise _not_like(f"{left}={value}", example)
        words.setdefault(column.strip(), {})[word.strip()] = value
    return words


def _split(pairs: Iterable[str], example: str, last: bool) -> Iterable[tuple[str, str]]:
    for pair in filter(str.strip, pairs):
        left, sign, right = pair.rpartition("=") if last else pair.partition("=")
        if not sign or not left.strip():
            raise _not_like(pair, example)
        yield left.strip(), right.strip()


def _not_like(text: str, example: str) -> InvalidError:
    return InvalidError(N_("%(text)s is not a pair like %(example)s."), text=quoted(text), example=example)
