"""The files of an import, and what each of them holds."""

import asyncio
import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from nhip.base.errors import InvalidError, NotFoundError
from nhip.base.i18n import N_, Text
from nhip.base.text import fold
from nhip.config import Config
from nhip.importing import limits
from nhip.importing.calendars.entity import CALENDAR
from nhip.importing.families import FAMILIES
from nhip.importing.reading import calendar_export
from nhip.importing.reading.calendar_export import Export
from nhip.importing.reading.conventions import Conventions
from nhip.importing.reading.options import Options
from nhip.importing.reading.sheet import Sheet
from nhip.importing.reading.table import OTHER_WORKBOOKS, WORKBOOKS, Table, open_table
from nhip.importing.timetable.entity import TIMETABLE
from nhip.school import entities
from nhip.school.entities import content
from nhip.school.entities.base import Entity
from nhip.school.report import Report

SPREADSHEETS = (".csv", ".tsv", *WORKBOOKS, *OTHER_WORKBOOKS)

_ENTITIES = list(entities.ENTITIES.values())
_AFTER_COURSES = _ENTITIES.index(entities.ENTITIES["courses"]) + 1
IMPORTABLE = {
    e.name: e for e in (*_ENTITIES[:_AFTER_COURSES], FAMILIES, TIMETABLE, *_ENTITIES[_AFTER_COURSES:])
}
"""Each comes after those that it refers to."""
EXPORTABLE = {name: entity for name, entity in IMPORTABLE.items() if entity is not FAMILIES}
_OF_A_PORTAL = frozenset(entity.name for entity in vars(content).values() if isinstance(entity, Entity))


def offered(config: Config) -> dict[str, Entity]:
    """What the console offers to import. A school with no portal is spared a portal's content and orders."""
    return {name: one for name, one in IMPORTABLE.items() if config.has_portal or name not in _OF_A_PORTAL}


@dataclass(frozen=True)
class Source:
    entity: Entity
    name: str
    stream: BinaryIO
    constants: Mapping[str, str] = field(default_factory=dict)
    """What its place in a zip says of every row, whatever the answers."""
    notes: Sequence[Text] = ()

    @property
    def is_calendar(self) -> bool:
        return self.entity is CALENDAR or calendar_export.is_calendar(self.name)

    async def open(self, options: Options, *, only_tops: bool = False) -> Table:
        return await open_table(self.name, self.stream, options, only_tops=only_tops)

    async def read_calendar(self, options: Options, how: Conventions) -> Export:
        if self.entity.name not in (CALENDAR.name, "sessions", "events"):
            raise InvalidError(N_("%(name)s is a calendar. Import it as one."), name=self.name)
        return await calendar_export.read(self.name, self.stream, options.encoding, how)

    async def sheet(self, table: Table, options: Options, how: Conventions, report: Report) -> Sheet:
        report.notes += self.notes
        options = replace(options, constants={**options.constants, **self.constants})
        return await asyncio.to_thread(Sheet, self.entity, table, options, how, report)

    def size(self) -> int:
        return self.stream.seek(0, io.SEEK_END)

    def marks(self) -> list[str]:
        """Hashes of its name and its content. A list that comes again has one or the other."""
        content = hashlib.sha256()
        self.stream.seek(0)
        while self.stream.tell() <= limits.FILE_BYTES and (piece := self.stream.read(limits.MB)):
            content.update(piece)
        return [hashlib.sha256(self.name.encode(errors="replace")).hexdigest(), content.hexdigest()]


def named(name: str) -> Entity:
    if fold(name) == CALENDAR.name:
        return CALENDAR
    return FAMILIES if fold(name) == FAMILIES.name else exportable(name)


def exportable(name: str) -> Entity:
    return TIMETABLE if fold(name) == TIMETABLE.name else entities.named(name)


def files_in(folder: Path) -> list[tuple[Entity, Path]]:
    """In the order that lets each refer to those before it."""
    found = []
    for path in sorted(folder.iterdir()):
        meant = path.suffix.lower() in SPREADSHEETS or fold(path.stem) in map(fold, IMPORTABLE)
        # Spreadsheets keep a lock file beside one that is open.
        if meant and path.is_file() and not path.name.startswith((".", "~")):
            try:
                found.append((named(path.stem), path))
            except NotFoundError as error:
                # Passing over it could lose, say, a misspelt list of opt-outs.
                raise InvalidError(
                    N_("Rename %(path)s after its entity, or move it away. %(error)s"), path=path, error=error
                ) from None
    if not found:
        raise InvalidError(
            N_("%(folder)s holds no file named after an entity, such as people.csv or events.xlsx."),
            folder=folder,
        )
    if len(dict(found)) < len(found):
        twice = [path.name for entity, path in found if dict(found)[entity] != path]
        raise InvalidError(
            N_("%(folder)s holds a second file for the same entity as %(name)s. Keep the newer one."),
            folder=folder,
            name=twice[0],
        )
    order = list(IMPORTABLE)
    return sorted(found, key=lambda pair: order.index(pair[0].name))
