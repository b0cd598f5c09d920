"""Counts the segments of a text. A provider charges for each."""

from typing import NamedTuple

MAX_CHARACTERS = 1600

# The alphabet of GSM 03.38, and the characters that take two of its places.
_BASIC = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_EXTENDED = frozenset("\f^{}\\[~]|€")


class Segments(NamedTuple):
    total: int
    is_unicode: bool
    """One character outside the GSM alphabet cuts a segment from 160 characters to 70."""
    characters: int


def count(body: str) -> Segments:
    is_unicode = not set(body) <= _BASIC | _EXTENDED
    if is_unicode:
        alone, joined, widths = 70, 67, [2 if ord(each) > 0xFFFF else 1 for each in body]
    else:
        alone, joined, widths = 160, 153, [2 if each in _EXTENDED else 1 for each in body]
    if sum(widths) <= alone:
        return Segments(min(len(body), 1), is_unicode, len(body))
    total, used = 1, 0
    for width in widths:
        # A character is never split between two segments.
        total, used = (total + 1, width) if used + width > joined else (total, used + width)
    return Segments(total, is_unicode, len(body))
