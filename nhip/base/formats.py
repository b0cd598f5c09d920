"""Writes dates, times and numbers in a reader's language and region.

The patterns are the Unicode CLDR's, through Babel. A language's formats.po may set its own.
"""

from datetime import date, datetime, tzinfo
from datetime import time as time_of_day
from functools import lru_cache
from typing import NamedTuple

from babel import dates, numbers

from nhip.base.i18n import SCHOOL_TERMS, SOURCE_LOCALE, Text, convention
from nhip.base.languages import cldr


class _Style(NamedTuple):
    skeleton: str
    international: str
    """For English with no region, whose readers may be anywhere."""


_STYLES = {
    "date": _Style("MMMMEEEEd", "EEEE d MMMM"),
    "full_date": _Style("yMMMMd", "d MMMM y"),
    "short_date": _Style("Md", "dd.MM"),
    "month": _Style("MMMM", "MMMM"),
    "time": _Style("", "HH:mm"),
}
_INTERNATIONAL_ENGLISH = "en-GB"


@lru_cache(maxsize=256)
def _pattern(style: str, locale: str) -> str:
    if own := convention(style, locale):
        return own
    skeleton, international = _STYLES[style]
    if locale.removesuffix(SCHOOL_TERMS) == SOURCE_LOCALE:
        return international
    if not skeleton:
        return str(cldr(locale).time_formats["short"].pattern)
    patterns = cldr(locale).datetime_skeletons
    nearest = patterns[dates.match_skeleton(skeleton, patterns)].pattern
    # Babel finds the nearest pattern, but leaves its names abbreviated.
    return dates.untokenize_pattern(
        (kind, (token[0], 4) if kind == "field" and _is_name(*token) else token)
        for kind, token in dates.tokenize_pattern(nearest)
    )


def _is_name(field: str, width: int) -> bool:
    return field == "E" or (field in "MLc" and width == 3)


def _spaced(text: str) -> str:
    """The CLDR puts a narrow space before "PM", which many mail clients' fonts lack."""
    return text.replace("\u202f", " ")


def day(value: date, locale: str, style: str = "date") -> str:
    """The styles: `date` with its weekday, `full_date` with its year, `short_date` and `month`."""
    pattern = _pattern(style, locale)
    if weekdays := convention("weekdays", locale):
        pattern = pattern.replace("EEEE", f"'{weekdays.split(',')[value.weekday()].strip()}'")
    return _spaced(dates.format_date(value, pattern, cldr(locale)))


@lru_cache(maxsize=4096)
def skeleton(value: date, fields: str, locale: str) -> str:
    """Any CLDR skeleton, such as `yMMMd`."""
    data = cldr(_INTERNATIONAL_ENGLISH if locale == SOURCE_LOCALE else locale)
    return _spaced(dates.format_skeleton(fields, value, locale=data))


def time(value: datetime, locale: str) -> str:
    return clock(value.time(), locale)


@lru_cache(maxsize=4096)
def clock(value: time_of_day, locale: str) -> str:
    """A time with no date, such as a weekly run's."""
    return _spaced(dates.format_time(value, _pattern("time", locale), locale=cldr(locale)))


class Clock(Text):
    """A time of day among a Text's values."""

    def __init__(self, value: time_of_day) -> None:
        super().__init__(f"{value:%H:%M}")
        self._value = value

    def worded(self, locale: str) -> str:
        return clock(self._value, locale)


def first_weekday(locale: str) -> int:
    """The day on which a week begins, with Monday as 0."""
    return cldr(locale).first_week_day


def on_day(clock: str, value: date, locale: str) -> str:
    """Joins a time, or a range of times, to its day."""
    return (convention("datetime", locale) or "{date}, {time}").format(date=day(value, locale), time=clock)


def zone_name(value: datetime, locale: str) -> str:
    """The zone's abbreviation where this reader would know it, such as CST. Otherwise its offset: GMT+7."""
    short = dates.get_timezone_name(value, "short", locale=cldr(locale))
    if short.isalpha():
        return short
    offset = f"{value:%z}"
    return f"GMT{offset[0]}{int(offset[1:3])}:{offset[3:5]}".removesuffix(":00").removesuffix("+0")


class Times(NamedTuple):
    """Writes moments for one reader. The zone is named for an online item, and whenever the reader's
    clock differs from the school's."""

    locale: str
    zone: tzinfo | None
    school_zone: tzinfo | None

    def local(self, value: date) -> date:
        return value.astimezone(self.zone) if isinstance(value, datetime) and value.tzinfo else value

    def day_of(self, moment: datetime, all_day: bool = False) -> date:
        """The reader's date. What takes a whole day is on the school's date for everyone."""
        return moment.astimezone(self.school_zone if all_day else self.zone).date()

    def time(self, value: datetime, online: bool = False) -> str:
        return self._clock(value) + self._zone(value, online)

    def times(self, start: datetime, end: datetime, online: bool = False) -> str:
        return f"{self._clock(start)} - {self.time(end, online)}"

    def moment(self, value: date, online: bool = False) -> str:
        if not isinstance(value, datetime):
            return day(value, self.locale)
        return on_day(self._clock(value), self.local(value), self.locale) + self._zone(value, online)

    def span(self, start: datetime, end: datetime, online: bool = False) -> str:
        first = self.local(start)
        if first.toordinal() != self.local(end).toordinal():
            return f"{on_day(self._clock(start), first, self.locale)} – {self.moment(end, online)}"
        clocks = f"{self._clock(start)} – {self._clock(end)}"
        return on_day(clocks, first, self.locale) + self._zone(start, online)

    def _clock(self, value: datetime) -> str:
        return time(value.astimezone(self.zone) if value.tzinfo else value, self.locale)

    def _zone(self, value: datetime, online: bool) -> str:
        if not value.tzinfo:
            return ""
        local = value.astimezone(self.zone)
        elsewhere = local.utcoffset() != value.astimezone(self.school_zone).utcoffset()
        return f" ({zone_name(local, self.locale)})" if online or elsewhere else ""


def number(value: float, locale: str, pattern: str | None = None) -> str:
    return numbers.format_decimal(value, pattern, cldr(locale))


def money(value: float, currency: str, locale: str) -> str:
    return numbers.format_currency(value, currency, locale=cldr(locale))


def month_comes_first(locale: str) -> bool:
    pattern: str = cldr(locale).date_formats["short"].pattern
    return pattern.startswith("M")
