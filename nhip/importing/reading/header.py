"""Finds the header among a file's first rows, and what each heading means."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from openpyxl.utils import get_column_letter

from nhip.base.text import clean, fold
from nhip.importing import limits
from nhip.importing.reading import guardian_headings, meanings, other_tools
from nhip.importing.reading.meanings import IGNORED, NAME_PARTS
from nhip.importing.reading.options import Options
from nhip.school.entities.base import Entity
from nhip.school.entities.tag_columns import FIELD_PREFIX


@dataclass(frozen=True)
class Heading:
    text: str
    """Of a header over two rows, both parts."""
    label: str
    """Its name in an answer. The column's letter is added where the text does not tell it from another."""
    spellings: tuple[str, ...]
    """Folded, the most exact first."""
    joined: bool
    """It has no text, and is merged with the heading to its left."""


@dataclass(frozen=True)
class Header:
    part: str
    """The delimiter or the sheet that gave it."""
    first_row: int
    row: int
    """Its last row."""
    headings: Sequence[Heading]
    meanings: Mapping[int, str] = field(default_factory=dict)
    """By index. An unknown heading is not here, and one that is known to be of no use means IGNORED."""
    constants: Mapping[str, str] = field(default_factory=dict)
    tool: other_tools.Tool | None = None

    @property
    def hash(self) -> str:
        """The same for files with the same headings, in any order."""
        named = sorted(fold(heading.text) for heading in self.headings if heading.text)
        return hashlib.sha256(" ".join(named).encode()).hexdigest()

    @property
    def score(self) -> int:
        return len(
            {meaning for index, meaning in self.meanings.items() if meaning and self.headings[index].text}
        )

    def having(self, *wanted: str) -> list[int]:
        return sorted(index for index, meaning in self.meanings.items() if meaning in wanted)

    def columns(self, entity: Entity) -> list[str]:
        """Those that the file fills."""
        read = (
            meanings.column_of(entity, meaning) for _, meaning in sorted(self.meanings.items()) if meaning
        )
        return list(dict.fromkeys([*read, *self.constants]))

    def lacks(self, entity: Entity) -> list[tuple[str, ...]]:
        """For each column that is required and missing, the columns that would do."""
        needs = [
            entity.either,
            *entity.needs,
            *((column.name,) for column in entity.columns if column.required),
        ]
        has = {*self.columns(entity), *(("id", "slug") if entity.make_ids else ())}
        return [need for need in needs if need and has.isdisjoint(need)]


def best(
    entity: Entity,
    part: str,
    top: Sequence[Sequence[str]],
    joined: Collection[tuple[int, int]],
    options: Options,
) -> Header | None:
    """The row, or pair of rows, with the most known headings; of equals, the first.

    A title or a note above it has fewer. Where nothing is known, it is the fullest row.
    """
    found = (
        interpret(entity, header, options)
        for header in _candidates(
            part, [[clean(cell) for cell in row[: limits.COLUMNS]] for row in top], joined
        )
        if options.header_row in (None, header.first_row)
    )
    return max(
        found,
        key=lambda header: (header.score, 0 if header.score else sum(bool(h.text) for h in header.headings)),
        default=None,
    )


def _candidates(part: str, top: list[list[str]], joined: Collection[tuple[int, int]]) -> Iterator[Header]:
    for number, (upper, lower) in enumerate(zip(top, [*top[1:], []], strict=False), 1):
        merged = {index for row, index in joined if row == number}
        if _continues(upper, lower):
            yield Header(part, number, number + 1, _headings(_stacked(upper, lower), merged))
        if any(upper):
            yield Header(part, number, number, _headings([(cell, cell) for cell in upper], merged))


def _continues(upper: list[str], lower: list[str]) -> bool:
    """Whether the lower row splits some of the upper's headings, as "Phone" and "Email" do "Parent"."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    return (
        any(above and below in ("", above) for above, below in pairs)
        and any(below and not above for above, below in pairs)
        and any(above and below and above != below for above, below in pairs)
        and not any("@" in below or below[:1].isdigit() for above, below in pairs if below != above)
    )


def _stacked(upper: list[str], lower: list[str]) -> list[tuple[str, str]]:
    """For each column, both parts of its heading, and the lower part."""
    stacked, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        stacked.append((above, above) if below in ("", above) else (f"{group} {below}".strip(), below))
    return stacked


def _headings(texts: list[tuple[str, str]], merged: Collection[int]) -> list[Heading]:
    headings, seen = [], {""}
    for index, (whole, last) in enumerate(texts):
        text = " ".join(whole[:200].split())
        label = text if fold(text) not in seen else f"{text} ({get_column_letter(index + 1)})".strip()
        seen.add(fold(text))
        spellings = tuple(filter(None, dict.fromkeys((fold(text), fold(last[:200])))))
        headings.append(Heading(text, label, spellings, joined=not text and index in merged))
    return headings


def interpret(entity: Entity, header: Header, options: Options) -> Header:
    """Gives each heading its meaning: what the operator said, else what its tool, name or alias says."""
    headings = header.headings
    tool = other_tools.recognise(entity.name, [fold(heading.text) for heading in headings])
    # In a folder, an answer that names another entity's column is meant for another file.
    constants = {
        column.name: value
        for name, value in options.constants.items()
        for column in entity.columns
        if fold(name) == fold(column.name)
    }
    found = _answered(entity, headings, options.mapping)
    found = {index: IGNORED if meaning in constants else meaning for index, meaning in found.items()}
    names, aliases = meanings.by_name(entity), meanings.by_alias(entity)
    ways = tool.mapping if tool else {}, names, aliases, _about_guardians(headings, aliases | names)
    for exactness in (0, 1):
        for known in ways:
            # A weaker way of matching never takes a column that a stronger one has filled.
            filled = {*(found[i] for i in found if headings[i].text), *constants} - {
                IGNORED,
                meanings.SAYS_NO,
            }
            for index, heading in enumerate(headings):
                meaning = known.get("".join(heading.spellings[exactness : exactness + 1]))
                if meaning is not None and meaning not in filled:
                    found.setdefault(index, meaning)
    for index, heading in enumerate(headings):
        if heading.text.lower().startswith(FIELD_PREFIX) and (own := meanings.spelt(entity, heading.text)):
            found.setdefault(index, own)
        elif heading.joined and found.get(index - 1) in NAME_PARTS:
            found.setdefault(index, found[index - 1])
    # A lone "First name" or "Tên" is all the name that the file has, and may well be a full one.
    for name, (given, family) in NAME_PARTS.items():
        if not {name, family} & {*found.values(), *constants}:
            found |= {
                index: name
                for index, meaning in found.items()
                if meaning == given and headings[index].spellings != (fold(given),)
                if index not in _answered(entity, headings, options.mapping)
            }
    implied = {
        name: value
        for name, value in (tool.constants if tool else {}).items()
        if name == meanings.SAYS_NO or name not in found.values()
    }
    return replace(header, meanings=found, constants=implied | constants, tool=tool)


def _about_guardians(headings: Sequence[Heading], known: Mapping[str, str]) -> dict[str, str]:
    if "guardian_name" not in known.values():
        return {}
    read = {fold(heading.text): guardian_headings.meaning(heading.text, known) for heading in headings}
    return {spelling: meaning for spelling, meaning in read.items() if meaning}


def _answered(entity: Entity, headings: Sequence[Heading], mapping: Mapping[str, str]) -> dict[int, str]:
    said = {
        fold(heading): meaning
        for heading, text in mapping.items()
        if (meaning := meanings.spelt(entity, text)) is not None
    }
    return {
        index: said[name]
        for index, heading in enumerate(headings)
        for name in reversed((fold(heading.label), *heading.spellings))
        if name in said
    }
