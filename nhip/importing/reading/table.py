"""What a file format must offer, and which format a file has."""

import io
from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import BinaryIO, Protocol

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number
from nhip.importing import limits
from nhip.importing.reading import spool
from nhip.importing.reading.delimited import Delimited
from nhip.importing.reading.options import Options

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
UNREADABLE = (*OTHER_WORKBOOKS, ".7z", ".rar", ".gz", ".json", ".pdf")


class Table(Protocol):
    """A file as rows of text. A part is one way to read it: a sheet of a workbook, or a delimiter."""

    @property
    def has_sheets(self) -> bool: ...

    def tops(self) -> dict[str, list[list[str]]]:
        """The first rows of each part."""

    def rows(self, part: str, /) -> Iterator[list[str]]: ...

    def hidden_rows(self, part: str, /) -> Collection[int]: ...

    def joined_cells(self, part: str, /) -> Collection[tuple[int, int]]:
        """The row number and index of each cell in the first rows that is merged with the one to its left."""

    def close(self) -> None: ...


async def open_table(name: str, stream: BinaryIO, options: Options, *, only_tops: bool = False) -> Table:
    """It may wait behind other uploads, so hold no connection meanwhile.

    CSV is streamed here, a row of limited length at a time. A workbook is parsed in a child process.
    """
    suffix = PurePath(name).suffix.lower()
    if suffix in UNREADABLE:
        raise InvalidError(
            N_("%(name)s: Nhịp reads CSV and XLSX. Unpack the file, or save it as one of those."), name=name
        )
    is_delimited = suffix not in WORKBOOKS
    most = limits.FILE_BYTES if is_delimited else limits.PARSED_FILE_BYTES
    if stream.seek(0, io.SEEK_END) > most:
        raise InvalidError(
            N_("%(name)s is larger than %(most)s MB. Split it in parts."),
            name=name,
            most=Number(most // limits.MB),
        )
    stream.seek(0)
    if is_delimited:
        return Delimited(name, stream, options.encoding)
    return await spool.read(name, stream.read(), only_tops=only_tops)
