"""Lays out a mail's parts block by block. Most blocks differ only in their words, and share one layout."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from markupsafe import escape

from nhip.mail.layout import Frame, Layout, Shape, Stencil
from nhip.mail.markup import Block, Document, Figure, Line, Span
from nhip.mail.sandbox import slot


class PartLayout:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.frame = lru_cache(maxsize=8192)(self._frame)
        self._block = lru_cache(maxsize=1024)(self._lay_out)

    def _frame(self, shape: Shape, is_written: bool) -> Frame:
        """The document's blocks with no mail around them."""
        html, text = [], []
        for block in shape.document.blocks:
            outline = _Outline(_subordinate(block) if is_written else block, shape.live_links)
            frame = self._block(outline, shape.locale)
            hrefs = [slot(shape.value_count + n) for n in outline.links]
            html.append(frame.html.fill([*map(escape, outline.texts), *hrefs]))
            text.append(frame.text.fill([*outline.texts, *hrefs]))
        return Frame(Stencil("\n".join(html)), Stencil("\n\n".join(text)))

    def _lay_out(self, outline: "_Outline", locale: str) -> Frame:
        document, live = Document(blocks=[outline.block]), (True,) * len(outline.links)
        return self._layout.part(Shape(document, locale, len(outline.texts), live, False, False, False))


def _subordinate(block: Block) -> Block:
    """A written text's headings rank below those of the mail around it, and it has no banner."""
    if block.type in ("heading", "subheading"):
        return Block("paragraph", [[span._replace(bold=True) for span in line] for line in block.lines])
    return replace(block, placement="full") if block.placement == "banner" else block


class _Outline:
    """A block with a slot for each of its texts."""

    def __init__(self, block: Block, live_links: Sequence[bool]) -> None:
        self.texts: list[str] = []
        self.links: list[int] = []
        """For each of the outline's links, which of the document's it is."""
        self._live = live_links
        self.block = self._emptied(block)
        self._key = repr(self.block)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Outline) and self._key == other._key

    def _text(self, text: str) -> str:
        self.texts.append(text)
        return slot(len(self.texts) - 1) if text else ""

    def _link(self, link: int | None) -> int | None:
        if link is None or not self._live[link]:
            return None
        self.links.append(link)
        return len(self.links) - 1

    def _line(self, line: Line) -> Line:
        return [Span(self._text(span.text), span.bold, self._link(span.link)) for span in line]

    def _emptied(self, block: Block) -> Block:
        lines = [self._line(line) for line in block.lines]
        return Block(
            "paragraph" if block.type == "button" and lines[0][0].link is None else block.type,
            lines,
            [[self._line(cell) for cell in row] for row in block.rows],
            [self._emptied(child) for child in block.children],
            [
                Figure(self._text(url), self._text(alt), self._text(caption), self._link(link), placement)
                for url, alt, caption, link, placement in block.figures
            ],
            block.placement,
        )
