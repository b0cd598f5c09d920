"""Reads a workbook in a child process, and keeps its rows in a temporary file."""

import io
import marshal
import os
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import BinaryIO

from nhip.base import isolation
from nhip.base.i18n import N_
from nhip.importing.reading.workbook import Workbook

ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class _Part:
    top: list[list[str]]
    hidden_rows: Collection[int]
    joined_cells: Collection[tuple[int, int]]
    batches: list[tuple[int, int]]
    """The size and offset of each batch of rows in the file."""


@dataclass(frozen=True)
class Spool:
    _parts: dict[str, _Part]
    _file: BinaryIO
    has_sheets = True

    def tops(self) -> dict[str, list[list[str]]]:
        return {name: part.top for name, part in self._parts.items()}

    def rows(self, part: str) -> Iterator[list[str]]:
        for size, offset in self._parts[part].batches:
            yield from marshal.loads(os.pread(self._file.fileno(), size, offset))

    def hidden_rows(self, part: str) -> Collection[int]:
        return self._parts[part].hidden_rows

    def joined_cells(self, part: str) -> Collection[tuple[int, int]]:
        return self._parts[part].joined_cells

    def close(self) -> None:
        self._file.close()


async def read(name: str, content: bytes, *, only_tops: bool) -> Spool:
    over_limit = isolation.OverLimitError(
        N_(
            "%(name)s takes too much memory or time to read."
            " Export a smaller part of it, or save the list as CSV."
        ),
        name=name,
    )
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write = partial(_write, name, content, file.fileno(), only_tops)
        parts = await isolation.run(write, over_limit, [file])
    # Not when cancelled: a child that is about to start must still find its descriptor to be this file.
    except Exception:
        file.close()
        raise
    return Spool(parts, file)


def _write(name: str, content: bytes, descriptor: int, only_tops: bool) -> dict[str, _Part]:
    parsed, parts = Workbook(name, io.BytesIO(content)), {}
    with os.fdopen(descriptor, "wb") as file:
        for sheet, top in parsed.tops().items():
            parts[sheet] = part = _Part(top, parsed.hidden_rows(sheet), parsed.joined_cells(sheet), [])
            rows = iter(()) if only_tops else parsed.rows(sheet)
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                offset = file.tell()
                part.batches.append((file.write(marshal.dumps(batch)), offset))
    return parts
