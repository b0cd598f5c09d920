"""Reads a cell as people and spreadsheets write it: respells it plainly, then applies its type's rules.

Only files are read so. A form or a program says what it means.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from nhip.base import languages
from nhip.base.errors import BadValueError, InvalidError
from nhip.base.i18n import N_
from nhip.base.text import fold
from nhip.importing.reading import dates
from nhip.importing.reading.conventions import Conventions
from nhip.school.entities import values
from nhip.school.entities.locale_columns import LANGUAGE
from nhip.school.entities.mail import OPT_OUT
from nhip.school.entities.tag_columns import TAGS
from nhip.school.entities.values import Type

NO_VALUE = frozenset({"", "NULL", "null", "\\N", "N/A", "n/a"})
"""What databases and people write for nothing."""
_DASHES = {"-", "–", "—"}
_NO_VALUE_OUTSIDE_TEXT = NO_VALUE | _DASHES | {"NA", "None", "NaN", "nan", "NaT"}
_BLANKS = {values.ID: NO_VALUE | _DASHES, values.LINE: NO_VALUE, values.PROSE: NO_VALUE, TAGS: NO_VALUE}

YES = values.YES | {"x", "✓", "✔", "☑", "✅", "sí", "có", "co", "đúng", "rồi", "1.0"}
NO = values.NO | {"✗", "☐", "❌", "không", "khong", "sai", "chưa", "0.0"}
_ANSWERS = dict.fromkeys(YES, "yes") | dict.fromkeys(NO, "no")
# Words only: under "Unsubscribed", a tick or a cross could mean either.
_OPT_OUT_ANSWERS = {fold(word): answer for word, answer in _ANSWERS.items() if fold(word)}

_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_GROUPED = re.compile(r"[1-9]\d{0,2}([., '\u00a0\u202f])\d{3}(?:\1\d{3})*")
_ZERO_DECIMALS = re.compile(r"[.,]00?$")
_CURRENCY = re.compile(r"\s*(?:₫|đ|vnđ|vnd|đồng)\s*", re.IGNORECASE)
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
_NAMED_ADDRESS = re.compile(r"[^<>@]*<([^<>]+)>|mailto:(.+)", re.IGNORECASE)


def read(kind: Type, text: str, how: Conventions) -> object:
    """The cell's value, or None for a blank."""
    if is_blank(kind, text):
        return None
    if text in _SPREADSHEET_ERRORS:
        raise BadValueError(N_("is a spreadsheet's error, not a value"))
    respell = _whole if kind.sql == "integer" else _RESPELL.get(kind)
    return kind.read(respell(text, how) if respell and len(text) <= kind.longest else text, how)


def reads(kind: Type, text: str, how: Conventions) -> bool:
    try:
        read(kind, text, how)
    except BadValueError:
        return False
    return True


def is_blank(kind: Type, text: str) -> bool:
    return text in _BLANKS.get(kind, _NO_VALUE_OUTSIDE_TEXT)


def _whole(text: str, how: Conventions) -> str:
    text = _ZERO_DECIMALS.sub("", text)
    return re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text


def _amount(text: str, how: Conventions) -> str:
    """Where the currency has cents, "49.00" and "1.200" could each be two amounts."""
    return text if how.currency_digits else _whole(_CURRENCY.sub("", text), how)


def _identifier(text: str, how: Conventions) -> str:
    if "E+" in text and _ROUNDED_BY_SPREADSHEET.fullmatch(text):
        raise BadValueError(
            N_("has lost its digits in a spreadsheet; format the column as text and fill it again")
        )
    return text


def _email(text: str, how: Conventions) -> str:
    if ("<" in text or ":" in text) and (named := _NAMED_ADDRESS.fullmatch(text)):
        return named[1] or named[2]
    return text


@cache
def _languages_by_name() -> dict[str, str]:
    # Many files have the country's code for Vietnamese.
    return {fold(name): tag for name, tag in languages.names().items()} | {"vn": "vi"}


@lru_cache(maxsize=1024)
def _language_tag(text: str) -> str | None:
    try:
        return languages.normalise(text)
    except InvalidError:
        return _languages_by_name().get(fold(text))


def _language(text: str, how: Conventions) -> str:
    if tag := _language_tag(text):
        return tag
    raise BadValueError(N_("is not a language; write its name, or a tag such as es or en-US"))


_RESPELL: dict[Type, Callable[[str, Conventions], str]] = {
    values.ID: _identifier,
    values.EMAIL: _email,
    values.AMOUNT: _amount,
    values.BOOLEAN: lambda text, how: _ANSWERS.get(text.lower(), text),
    values.MOMENT: dates.iso_date,
    values.DEADLINE: dates.iso_date,
    values.DAY: dates.iso_date,
    values.BIRTHDAY: dates.iso_birthday,
    values.MONTH: dates.iso_month,
    values.TIME: dates.iso_time,
    values.TIME_SPAN: dates.iso_time_span,
    OPT_OUT: lambda text, how: _OPT_OUT_ANSWERS.get(fold(text), text),
    LANGUAGE: _language,
}
