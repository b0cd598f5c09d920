"""Rows of a CSV file, whichever of the usual delimiters it has."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number, Text
from nhip.importing import limits
from nhip.importing.questions import Question, Topic, UnansweredError

DELIMITERS = ",;\t|"


class Delimited:
    has_sheets = False

    def __init__(self, name: str, stream: BinaryIO, encoding: str) -> None:
        self.name = name
        self.encoding = encoding
        try:
            self._text = io.TextIOWrapper(stream, encoding=encoding, newline="")
        except (LookupError, ValueError):
            raise InvalidError(
                N_('"%(name)s" is not an encoding. Try cp1252, cp1258 or utf-16.'), name=encoding
            ) from None
        self._row_chars = 0
        self._row = 0

    def tops(self) -> dict[str, list[list[str]]]:
        """The first rows as each delimiter would split them. The one that gives a header is the right one."""
        return {
            mark: list(islice(self.rows(mark, strict=False), limits.ROWS_ABOVE_HEADER + 1))
            for mark in DELIMITERS
        }

    def rows(self, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
        self._text.seek(0)
        self._row = 1
        self._row_chars = 0
        try:
            for cells in csv.reader(self._lines(), delimiter=delimiter, strict=strict, skipinitialspace=True):
                self._row += 1
                self._row_chars = 0
                yield cells
        except csv.Error:
            raise InvalidError(
                N_(
                    "%(name)s row %(row)s: a quotation mark is unclosed or out of place."
                    ' Put the whole cell in quotes, and double each quote inside it: "say ""hello""".'
                ),
                name=self.name,
                row=self._row,
            ) from None
        except UnicodeError:
            text = Text(
                N_('This is not %(encoding)s text. Save it as "CSV UTF-8" or as XLSX, or name its encoding.'),
                encoding=self.encoding,
            )
            raise UnansweredError(self.name, [Question(Topic.ENCODING, text)]) from None

    def hidden_rows(self, delimiter: str) -> Collection[int]:
        return ()

    def joined_cells(self, delimiter: str) -> Collection[tuple[int, int]]:
        return ()

    def _lines(self) -> Iterator[str]:
        while line := self._text.readline(limits.ROW_CHARS + 1):
            self._row_chars += len(line)
            if self._row_chars > limits.ROW_CHARS:
                raise InvalidError(
                    N_(
                        "%(name)s row %(row)s is longer than %(most)s characters."
                        " Look there for a quotation mark that is never closed."
                    ),
                    name=self.name,
                    row=self._row,
                    most=Number(limits.ROW_CHARS),
                )
            yield line.removeprefix("\ufeff")

    def close(self) -> None:
        self._text.detach()
