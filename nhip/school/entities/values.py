"""The types that a column can have. Each reads a plainly written value, or says why it cannot.

The reason continues a sentence that starts with the value: `is not a date`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from nhip.base import addresses, phones
from nhip.base.errors import BadValueError
from nhip.base.i18n import N_, Number
from nhip.base.text import fold
from nhip.school import limits
from nhip.school.entities import dates
from nhip.school.entities.context import Context

YES = frozenset({"true", "t", "yes", "y", "1", "on"})
NO = frozenset({"false", "f", "no", "n", "0", "off"})
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_PLAIN_ADDRESS = re.compile(r"(?=[^@]{1,64}@)([\w+-]+(?:\.[\w+-]+)*)@([\w.-]{1,100})", re.ASCII)


@dataclass(frozen=True, eq=False)
class Type:
    sql: str
    parse: Callable[[str, Context], object]
    longest: int = limits.LINE_CHARS
    choices: tuple[str, ...] = ()

    def read(self, text: str, context: Context) -> object:
        """The value, or None for a blank."""
        if len(text) > self.longest:
            raise BadValueError(N_("is longer than %(most)s characters"), most=Number(self.longest))
        return self.parse(text, context) if text else None


def choice(*choices: str, also: Mapping[str, str | None] | None = None) -> Type:
    """`also` holds other spellings; one that stands for None counts as a blank."""
    known = {
        fold(word): value
        for word, value in (dict(zip(choices, choices, strict=True)) | {**(also or {})}).items()
    }

    def parse(text: str, context: Context) -> str | None:
        if text in choices:
            return text
        try:
            return known[fold(text)]
        except KeyError:
            raise BadValueError(N_("is not one of %(choices)s"), choices=", ".join(choices)) from None

    return Type("text", parse, choices=choices)


def whole(least: int, most: int) -> Type:
    return Type("integer", lambda text, context: _number(text, least, most))


def _number(text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"[+-]?\d+", text):
        raise BadValueError(N_("is not a whole number"))
    if not least <= int(text) <= most:
        raise BadValueError(N_("is not between %(least)s and %(most)s"), least=least, most=most)
    return int(text)


def _amount(text: str, context: Context) -> int:
    if context.currency_digits and not text.isdecimal():
        raise BadValueError(
            N_("is not a count of the currency's smallest unit; write 49.00 as %(amount)s"),
            amount=49 * 10**context.currency_digits,
        )
    return _number(text, 0, 10**15)


def _identifier(text: str, context: Context) -> str:
    if not text.isprintable():
        raise BadValueError(N_("has a line break or a tab in it"))
    return text


def _email(text: str, context: Context) -> str:
    try:
        # Checking a domain takes most of an import's time, and a school has few of them.
        if plain := _PLAIN_ADDRESS.fullmatch(text):
            return f"{plain[1].lower()}@{_domain(plain[2])}"
        return addresses.normalise(text)
    except ValueError:
        several = text.count("@") > 1
        raise BadValueError(
            N_("holds more than one address") if several else N_("is not an email address")
        ) from None


@lru_cache(maxsize=10_000)
def _domain(text: str) -> str:
    return addresses.normalise(f"a@{text}").removeprefix("a@")


def _boolean(text: str, context: Context) -> bool:
    word = text.lower()
    if word not in YES and word not in NO:
        raise BadValueError(N_("is neither yes nor no"))
    return word in YES


def _url(text: str, context: Context) -> str:
    try:
        parts = urlsplit(text)
    except ValueError:
        raise BadValueError(N_("is not a link")) from None
    if parts.scheme not in ("http", "https") or not parts.hostname or len(text.split()) > 1:
        raise BadValueError(N_("is not a link that starts with https:// or http:// and has no spaces"))
    return text


def _url_or_path(text: str, context: Context) -> str:
    return text if re.fullmatch(r"/(?![/\\]).*", text) else _url(text, context)


ID = Type("text", _identifier, limits.ID_CHARS)
EMAIL = Type("text", _email)
PHONE = Type("text", lambda text, context: phones.parse(text, context.region))
LINE = Type("text", lambda text, context: " ".join(text.split()))
PROSE = Type("text", lambda text, context: "\n".join(text.splitlines()), limits.PROSE_CHARS)
URL = Type("text", _url, limits.URL_CHARS)
URL_OR_PATH = Type("text", _url_or_path, limits.URL_CHARS)
BOOLEAN = Type("boolean", _boolean)
AMOUNT = Type("bigint", _amount)
MOMENT = Type("timestamptz", dates.moment)
DEADLINE = Type("timestamptz", dates.deadline)
DAY = Type("date", dates.day)
BIRTHDAY = Type("date", dates.birthday)
MONTH = Type("date", dates.month)
TIME = Type("time", dates.wall_time)
TIME_SPAN = Type("time[]", lambda text, context: [dates.wall_time(each, context) for each in text.split("/")])
"""A start, and perhaps an end."""
