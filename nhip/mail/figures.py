"""The pictures in a written text, and their layouts: `picture:NAME#banner`, `#full`, `#half` and `#row`."""

import re
from math import ceil

from markupsafe import Markup

from nhip.mail.links import PATH
from nhip.mail.markup import Block, Figure, Line, Span, Styled

PICTURE = re.compile(r"picture:([0-9a-f]{20}-(\d{1,4})\.(?:jpg|png))(?:#(banner|full|half|row))?")
PICTURE_PATH = f"{PATH}/pictures"
SOURCE = re.compile(rf'src="[^"]*{PICTURE_PATH}/([\w.-]+)')
"""Finds a picture's address in HTML."""
COLUMN_WIDTH = 500
MAX_IN_ROW = 3
_IMAGE = Markup(
    '<img src="{0}" alt="{1}" width="{2}" style="display: block; width: 100%; max-width: {2}px; '
    'height: auto; margin: 0 auto; border: 0; border-radius: 8px">'
)


class _Placed(Styled):
    figure: Figure


def span(source: re.Match[str], site: str, alt: str, caption: str, link: int | None) -> Span:
    """`source` is a match of `PICTURE`. With no layout, a picture has its own width and no caption."""
    name, own_width, placement = source.groups()
    url, text = f"{site}{PICTURE_PATH}/{name}", f"[{alt}]" if alt else " "
    if not placement:
        return Span(Styled(text, _IMAGE.format(url, alt, min(int(own_width), COLUMN_WIDTH))), link=link)
    width = COLUMN_WIDTH // 2 if placement in ("half", "row") else COLUMN_WIDTH
    placed = _Placed(f"{text} {caption}" if caption else text, _IMAGE.format(url, alt, width) + caption)
    placed.figure = Figure(url, alt, caption, link, placement)
    return Span(placed, link=link)


def blocks(line: Line) -> list[Block]:
    """Lays out a line that has only pictures with a layout. Any other line gives nothing."""
    placed = [(one, one.text.figure) for one in line if isinstance(one.text, _Placed)]
    if any(one.text.strip() and not isinstance(one.text, _Placed) for one in line) or not placed:
        return []
    is_row = all(figure.placement == "row" for _, figure in placed)
    # Four make two rows of two.
    size = ceil(len(placed) / ceil(len(placed) / MAX_IN_ROW)) if is_row else 1
    return [_block(placed[start : start + size]) for start in range(0, len(placed), size)]


def _block(placed: list[tuple[Span, Figure]]) -> Block:
    figures = [figure for _, figure in placed]
    placement = "half" if len(figures) == 1 and figures[0].placement == "row" else figures[0].placement
    # A paragraph, so that a school's own layout that knows no figures shows them one under another.
    return Block("paragraph", [[one] for one, _ in placed], placement=placement, figures=figures)
