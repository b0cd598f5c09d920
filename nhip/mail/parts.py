"""Sets one mail inside another. A part that many readers share is laid out once.

A mark is a paragraph of its own. Two of them cut a part out of its layout, and one holds its place.
"""

from collections.abc import Mapping
from uuid import uuid4

from nhip.mail.markup import Block, Document, Span

# Nobody can type it, and it never leaves the renderer.
_MARK = f"part{uuid4().hex}"


def mark(number: int) -> str:
    return f"{_MARK}n{number}n"


def between_marks(document: Document) -> Document:
    first, last = (Block("paragraph", [[Span(mark(number))]]) for number in (0, 1))
    return Document(blocks=[first, *document.blocks, last])


def _find(laid_out: str, number: int, start: int, is_html: bool) -> tuple[int, int]:
    """Where a mark starts and ends, with the element around it."""
    first = laid_out.index(mark(number), start)
    last = first + len(mark(number))
    return (laid_out.rindex("<", 0, first), laid_out.index(">", last) + 1) if is_html else (first, last)


def cut_out(laid_out: str, *, is_html: bool) -> str:
    _, start = _find(laid_out, 0, 0, is_html)
    end, _ = _find(laid_out, 1, start, is_html)
    return laid_out[start:end].strip("\n")


def set_in(laid_out: str, parts: Mapping[int, str], *, is_html: bool) -> str:
    """Raises ValueError unless it has each part's mark, in their order."""
    pieces, position = list[str](), 0
    for number, part in parts.items():
        start, end = _find(laid_out, number, position, is_html)
        pieces += laid_out[position:start], part
        position = end
    return "".join((*pieces, laid_out[position:]))
