"""The building blocks of a mail, read from a template's outline."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, Self

from markupsafe import Markup

from nhip.mail.sandbox import SLOT

_HEADER = re.compile(r"(Subject|Preheader|Label):(.*)")
_BUTTON = re.compile(r"\[\[(.*)\]\]\((.*)\)")
_INLINE = re.compile(r"\*\*(.*?)\*\*|\[([^\[\]]*)\]\(((?:[^()]|\([^()]*\))*)\)")
_MARK = re.compile(r"(#{1,3}|[->|~=]|\d+\.)(?: +|$)")
_TYPES = {
    "#": "heading",
    "##": "subheading",
    "###": "card",
    "-": "bullets",
    ">": "note",
    "|": "table",
    "~": "small",
    "=": "code",
}
_ONE_LINE = ("heading", "subheading", "code", "button", "rule")


class Styled(str):
    """Text with HTML of its own. Any layout prints it, even a school's that knows no pictures or italics."""

    html: Markup

    def __new__(cls, text: str, html: Markup) -> Self:
        styled = super().__new__(cls, text)
        styled.html = html
        return styled

    def __html__(self) -> Markup:
        return self.html


class Span(NamedTuple):
    text: str
    bold: bool = False
    link: int | None = None
    """An index into the document's links."""


Line = list[Span]


class Figure(NamedTuple):
    url: str
    alt: str
    caption: str
    link: int | None
    placement: str


@dataclass
class Block:
    type: str
    lines: list[Line] = field(default_factory=list)
    """A paragraph's lines, a list's items, or a title."""
    rows: list[list[Line]] = field(default_factory=list)
    """A table's cells."""
    children: list["Block"] = field(default_factory=list)
    """What follows a card's title."""
    figures: list[Figure] = field(default_factory=list)
    """The pictures that a paragraph consists of, if they have a layout."""
    placement: str = ""
    """That layout: `banner`, `full`, `half` or `row`."""

    def spans(self) -> Iterator[Span]:
        for line in (*self.lines, *(cell for row in self.rows for cell in row)):
            yield from line
        for child in self.children:
            yield from child.spans()


@dataclass(eq=False)
class Document:
    """Compared by identity: parsing is cached, and so is the layout of what it returns."""

    subject: str = ""
    preheader: str = ""
    label: str = ""
    blocks: list[Block] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    title_slots: list[int] = field(default_factory=list)
    """Slots in titles and buttons, where text of any length would wreck the layout."""

    @property
    def sections(self) -> list[list[Block]]:
        """The blocks, in runs of banners and of others. A banner reaches past the margins of the text."""
        return [list(run) for _, run in groupby(self.blocks, lambda block: block.placement == "banner")]

    def link(self, target: str) -> int:
        self.links.append(target.strip())
        return len(self.links) - 1

    def spans(self, text: str, bold: bool = False) -> Line:
        line, position = [], 0
        for match in _INLINE.finditer(text):
            line.append(Span(text[position : match.start()], bold))
            if match[1] is not None:
                line += self.spans(match[1], bold=True)
            else:
                line.append(Span(match[2], bold, self.link(match[3])))
            position = match.end()
        return [span for span in (*line, Span(text[position:], bold)) if span.text]


def _classify(line: str) -> tuple[str, str]:
    if line == "---":
        return "rule", ""
    if _BUTTON.fullmatch(line):
        return "button", line
    if mark := _MARK.match(line):
        return _TYPES.get(mark[1], "steps"), line[mark.end() :]
    return "paragraph", line


def _group(lines: list[str]) -> list[tuple[str, list[str]]]:
    """Runs of lines that make one block each."""
    groups: list[tuple[str, list[str]]] = []
    for type_, text in map(_classify, lines):
        last = groups[-1][0] if groups else None
        if type_ == "paragraph" and last in ("bullets", "steps"):
            groups[-1][1][-1] += " " + text
        elif type_ == last and type_ not in (*_ONE_LINE, "card"):
            groups[-1][1].append(text)
        else:
            groups.append((type_, [text]))
    return groups


def _block(document: Document, type_: str, texts: list[str]) -> Block:
    if type_ == "table":
        cells = [text.removesuffix("|").split("|") for text in texts]
        return Block(type_, rows=[[document.spans(cell.strip()) for cell in row] for row in cells])
    if button := type_ == "button" and _BUTTON.fullmatch(texts[0]):
        lines = [[Span(button[1], link=document.link(button[2]))]]
    elif type_ in ("bullets", "steps"):
        lines = [document.spans(text) for text in texts]
    else:
        lines = [document.spans(text.strip()) for text in f"{' '.join(texts)} ".split("\\ ")]
    if type_ in ("heading", "subheading", "card", "button"):
        document.title_slots += [int(n) for line in lines for span in line for n in SLOT.findall(span.text)]
    return Block(type_, [line for line in lines if line])


@lru_cache(maxsize=2048)
def with_button(document: Document, label: str, target: str, *, leads: bool) -> Document:
    """A copy with one more button. It comes last, or if it `leads`, before the document's own."""
    blocks, button = document.blocks, Block("button", [[Span(label, link=len(document.links))]])
    at = next((n for n, block in enumerate(blocks) if leads and block.type == "button"), len(blocks))
    return replace(document, blocks=[*blocks[:at], button, *blocks[at:]], links=[*document.links, target])


@lru_cache(maxsize=2048)
def parse(outline: str) -> Document:
    document = Document()
    lines = [" ".join(line.split()) for line in outline.split("\n")]
    while lines and ((header := _HEADER.fullmatch(lines[0])) or not lines[0]):
        if header:
            setattr(document, header[1].lower(), header[2].strip())
        del lines[0]
    document.title_slots += map(int, SLOT.findall(document.preheader + document.label))
    for run in "\n".join(lines).split("\n\n"):
        card = None
        for type_, texts in _group([line for line in run.split("\n") if line]):
            block = _block(document, type_, texts)
            if not (block.lines or block.rows or type_ == "rule"):
                continue
            if card and type_ not in (*_ONE_LINE, "card"):
                card.children.append(block)
            else:
                document.blocks.append(block)
                card = block if type_ == "card" else None
    return document
