"""Reads a written text into the blocks that templates give, with a slot for each field."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC
from functools import lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup

from nhip.base.formats import Times
from nhip.base.i18n import N_, SOURCE_LOCALE, Text
from nhip.mail import fields, figures, file_cards
from nhip.mail.destinations import completed, ends_past_host, usable
from nhip.mail.fields import Field
from nhip.mail.filters import written_time
from nhip.mail.markup import Block, Document, Line, Span, Styled
from nhip.mail.sandbox import SLOT, slot
from nhip.mail.writing import EventCard, WrittenText

DEEPEST = 16
MAX_LINES = 2000
# No mail could hold more of either. A table fills its short rows, and a reference repeats its link, so a
# short text can come to very many.
MAX_CELLS = 3000
MAX_LINK_CHARS = 95_000
TOO_LARGE = N_("The text has more table cells or links than a mail can hold. Take some out.")

_EVENT = re.compile(r"^ *\{event:([^{}\n]+)\} *$", re.M)
_CELLS = ("th_open", "td_open")
_PARSER = MarkdownIt("commonmark", {"html": False, "linkify": True})
_PARSER.enable(["table", "linkify", "strikethrough"]).disable("code")
assert _PARSER.linkify
_PARSER.linkify.set({"fuzzy_link": False})
# The linkifier keeps its last match, and previews are made in threads.
_PARSING = threading.Lock()


class _TooLargeError(Exception):
    pass


class _CellCounter(list[Token]):
    """The parser's output, which stops it at the first cell too many."""

    cells = 0

    def append(self, token: Token) -> None:
        self.cells += token.type in _CELLS
        if self.cells > MAX_CELLS:
            raise _TooLargeError
        super().append(token)


def _count_cells(state: StateCore) -> None:
    state.tokens = _CellCounter()


_PARSER.core.ruler.before("block", "count_cells", _count_cells)


class ListMark(str):
    """A bullet or a number that is written out, where the layout has no list for it."""


_BREAK = Span(Styled("\n  ", Markup("<br>")))


class PictureReference(NamedTuple):
    name: str
    alt: str


@dataclass
class Parsed:
    document: Document = field(default_factory=Document)
    fields: list[Field] = field(default_factory=list)
    """What fills each slot: a field, or `text`, which is always its fallback."""
    pictures: list[PictureReference] = field(default_factory=list)
    foreign_pictures: list[str] = field(default_factory=list)
    """Pictures on other sites. They become links, since they could change after an approval."""
    files: list[str] = field(default_factory=list)
    unknown_events: list[str] = field(default_factory=list)
    open_links: list[str] = field(default_factory=list)
    """Links in which a field would choose the site. They stay text."""
    lost_cells: list[str] = field(default_factory=list)
    """What a table's rows hold beyond the columns of its first."""
    too_deep: bool = False
    """Marks are nested past `DEEPEST`, so a part of the text was not read."""
    too_long: bool = False
    """It has over `MAX_LINES` lines, so none of it was read."""
    too_large: bool = False
    """It comes to over `MAX_CELLS` or `MAX_LINK_CHARS`, so none of it is kept."""

    def for_anyone(self, link: str) -> str | None:
        """Where one of the document's links leads with its fields' fallbacks, if anywhere."""
        return usable(SLOT.sub(lambda found: self.fields[int(found[1])].filled({}), link))


def event_ids(text: WrittenText) -> list[str]:
    return [found.strip() for found in _EVENT.findall(text.body)]


def _split(line: Line) -> list[Line]:
    """A typed line break is kept, as under a signature."""
    lines: list[Line] = [[]]
    for span in line:
        if span is _BREAK:
            lines.append([])
        else:
            lines[-1].append(span)
    return [line for line in lines if line]


@lru_cache(maxsize=16)
def _tokens(source: str) -> list[Token]:
    """Most of the time that reading takes. Proofreading and rendering one text share it."""
    with _PARSING:
        return _PARSER.parse(fields.masked(source))


def _lost_cells(source: str, tokens: list[Token]) -> Iterator[str]:
    """The parser drops them without a trace."""
    lines, columns = re.split(r"\r\n?|\n", source), 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns and token.map:
            row = fields.masked(lines[token.map[0]]).lstrip("> \t").removeprefix("|")
            yield from (fields.unmasked(cell.strip()) for cell in escapedSplit(row)[columns:] if cell.strip())


ANY_READER = Times(SOURCE_LOCALE, UTC, UTC)
ANY_SITE = "https://school.invalid"


class _Reader:
    def __init__(self, events: tuple[EventCard, ...], times: Times, site: str) -> None:
        self.parsed = Parsed()
        self._events = {event.id: event for event in events}
        self._times, self._locale = times, times.locale
        self._site = site
        self._cells = 0

    def body(self, source: str) -> Iterator[Block]:
        for number, part in enumerate(_EVENT.split(source)):
            if number % 2:
                yield self.card(part.strip())
            else:
                blocks = self.blocks(self.tree(part))
                yield from (block for block in blocks if block.lines or block.rows or block.type == "rule")
        if sum(map(len, self.parsed.document.links)) > MAX_LINK_CHARS:
            raise _TooLargeError

    def tree(self, source: str) -> SyntaxTreeNode:
        tokens = _tokens(source)
        self._cells += sum(token.type in _CELLS for token in tokens)
        if self._cells > MAX_CELLS:
            raise _TooLargeError
        self.parsed.lost_cells += _lost_cells(source, tokens)
        if any(part.level > DEEPEST for token in tokens for part in (token, *(token.children or ()))):
            self.parsed.too_deep, tokens = True, []
        return SyntaxTreeNode(tokens)

    def slot(self, filler: Field) -> str:
        self.parsed.fields.append(filler)
        return slot(len(self.parsed.fields) - 1)

    def with_slots(self, text: str, *, in_link: bool = False) -> str:
        text = re.sub("[\ue000\ue001]", "", fields.unmasked(text))
        return fields.PATTERN.sub(lambda found: self.slot(fields.read(found, in_link=in_link)), text)

    def _link(self, address: str, *, is_bare: bool = False) -> int | None:
        """A bare address was typed as text, so nothing is amiss if it stays text."""
        address = fields.unmasked(completed(address))
        if (first := fields.PATTERN.search(address)) and not ends_past_host(address[: first.start()]):
            if not is_bare:
                self.parsed.open_links.append(address)
            return None
        return self.parsed.document.link(self.with_slots(address, in_link=True))

    def spans(
        self, node: SyntaxTreeNode, bold: bool = False, italic: bool = False, link: int | None = None
    ) -> Iterator[Span]:
        for child in node.children:
            match child.type:
                case "softbreak" | "hardbreak":
                    yield _BREAK
                case "image":
                    yield self._picture(child, link)
                case "link" if file := file_cards.FILE.fullmatch(str(child.attrs["href"])):
                    yield from self._file(file[1], child, bold, italic)
                case "link":
                    target = self._link(str(child.attrs["href"]), is_bare=child.markup == "linkify")
                    yield from self.spans(child, bold, italic, target)
                case "s":
                    yield from self._struck(list(self.spans(child, bold, italic, link)))
                case "inline" | "strong" | "em":
                    yield from self.spans(
                        child, bold or child.type == "strong", italic or child.type == "em", link
                    )
                case _ if text := self.with_slots(child.content):
                    yield Span(Styled(text, Markup("<em>%s</em>") % text) if italic else text, bold, link)

    def _picture(self, node: SyntaxTreeNode, link: int | None) -> Span:
        source = fields.unmasked(str(node.attrs["src"]))
        alt = "".join(span.text for span in self.spans(node))
        if not (ours := figures.PICTURE.fullmatch(source)):
            self.parsed.foreign_pictures.append(source)
            return Span(alt or source, link=self._link(source) if link is None else link)
        self.parsed.pictures.append(PictureReference(ours[1], alt))
        caption = self.with_slots(str(node.attrs.get("title", ""))) if ours[3] else ""
        return figures.span(ours, self._site, alt, caption, link)

    def _file(self, name: str, node: SyntaxTreeNode, bold: bool, italic: bool) -> Line:
        self.parsed.files.append(name)
        link = self.parsed.document.link(f"{self._site}{file_cards.OPEN_PATH}/{name}")
        return file_cards.spans(name, list(self.spans(node, bold, italic, link)), link, self._locale)

    def _struck(self, spans: Line) -> Iterator[Span]:
        """Plain text cannot strike words out, so it says that they are."""
        before, _, after = Text(N_("[struck out: …]")).worded(self._locale).partition("…")
        for span in spans:
            if span is not _BREAK:
                text = f"{before * (span is spans[0])}{span.text}{after * (span is spans[-1])}"
                span = span._replace(text=Styled(text, Markup("<s>%s</s>") % span.text))
            yield span

    def blocks(self, parent: SyntaxTreeNode) -> Iterator[Block]:
        for node in parent.children:
            match node.type:
                case "heading":
                    yield Block("heading" if node.tag == "h1" else "subheading", self._lines(node))
                case "hr":
                    yield Block("rule")
                case "blockquote":
                    yield Block("note", self._lines(node))
                case "bullet_list" | "ordered_list" if "start" not in node.attrs:
                    items = [self._joined(item) for item in node.children]
                    yield Block("bullets" if node.type == "bullet_list" else "steps", items)
                case "table":
                    rows = [row for part in node.children for row in part.children]
                    yield Block(
                        "table", rows=[[list(self.spans(cell)) for cell in row.children] for row in rows]
                    )
                case "paragraph":
                    yield from self._paragraph(node)
                case _:
                    yield Block("paragraph", self._lines(node))

    def _paragraph(self, node: SyntaxTreeNode) -> Iterator[Block]:
        """A line that is only `[[label]](link)` is a button. Files and pictures stand alone likewise."""
        waiting: list[Line] = []
        for line in self._lines(node):
            label, links = "".join(span.text for span in line), {span.link for span in line}
            if len(links) == 1 and None not in links and self._is_button(label, line):
                yield Block("paragraph", waiting)
                yield Block("button", [[Span(label[1:-1], link=line[0].link)]])
                waiting = []
            elif alone := file_cards.blocks(line) or figures.blocks(line):
                yield from (Block("paragraph", waiting), *alone)
                waiting = []
            else:
                waiting.append(line)
        yield Block("paragraph", waiting)

    def _is_button(self, label: str, line: Line) -> bool:
        target = self.parsed.document.links[line[0].link or 0]
        plain = not isinstance(line[0].text, Styled)
        return (
            plain and label.startswith("[") and label.endswith("]") and bool(self.parsed.for_anyone(target))
        )

    def _lines(self, node: SyntaxTreeNode) -> list[Line]:
        """Any block as lines of text, for where the layout has no way to nest it."""
        match node.type:
            case "inline":
                return _split(list(self.spans(node)))
            case "fence":
                return [[Span(self.with_slots(text))] for text in node.content.splitlines()]
            case "bullet_list" | "ordered_list":
                indent = "\u00a0" * 2 * max(node.level - 2, 0)
                marks = [
                    ListMark(indent + (f"{item.info}. " if item.info else "– ")) for item in node.children
                ]
                return [
                    [Span(mark), *self._joined(item)] for mark, item in zip(marks, node.children, strict=True)
                ]
        return [line for child in node.children for line in self._lines(child)]

    def _joined(self, item: SyntaxTreeNode) -> Line:
        return [span for line in self._lines(item) for span in (_BREAK, *line)][1:]

    def card(self, event_id: str) -> Block:
        if not (event := self._events.get(event_id)):
            self.parsed.unknown_events.append(event_id)
            return Block("paragraph", [[Span(self.with_slots(f"{{event:{event_id}}}"))]])
        link = self.parsed.document.link
        starts = event.starts_at.date() if event.all_day else event.starts_at
        when = written_time("datetime", starts, self._times, event.online)
        where = Text(N_("Online")).worded(self._locale) if event.online else event.place
        facts = [[Span(when[:1].upper() + when[1:], bold=True)], [Span(self.slot(Field("text", where)))]]
        offer = N_("Join the waiting list") if event.full else N_("Reserve a seat")
        seat = Span(Text(offer).worded(self._locale), link=link(event.url))
        return Block(
            "card",
            [[Span(self.slot(Field("text", event.title)), link=link(event.url))]],
            children=[Block("paragraph", facts if where else facts[:1]), Block("button", [[seat]])],
        )


@lru_cache(maxsize=256)
def parse(
    text: WrittenText, events: tuple[EventCard, ...] = (), times: Times = ANY_READER, site: str = ANY_SITE
) -> Parsed:
    """`site` is the address that serves pictures and files. `times` says for whom to word the cards."""
    reader = _Reader(events, times, site)
    document = reader.parsed.document
    document.subject, document.preheader = reader.with_slots(text.subject), reader.with_slots(text.preheader)
    if text.body.count("\n") >= MAX_LINES:
        reader.parsed.too_long = True
        return reader.parsed
    try:
        document.blocks += reader.body(text.body)
    except _TooLargeError:
        return Parsed(too_large=True)
    return reader.parsed


parse_notice = lru_cache(maxsize=8192)(parse.__wrapped__)
"""A notice is short, and one evening's roundups can hold thousands."""
