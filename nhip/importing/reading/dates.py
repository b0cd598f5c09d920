"""Respells dates and times in ISO 8601. The order of day and month is never guessed from the value."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

from babel.dates import format_date, get_month_names

from nhip.base.errors import BadValueError
from nhip.base.i18n import N_, Text
from nhip.importing.reading.conventions import Conventions
from nhip.school.entities.dates import ISO, NOT_A_DATE, NOT_ON_THE_CLOCK, checked_date

_MONTH_NAMES = get_month_names("wide", locale="en")
_MONTHS = {name.lower()[:n]: number for number, name in _MONTH_NAMES.items() for n in (3, 4, None)}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?:thứ \w+|chủ nhật),? )?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_DATES = [
    re.compile(rf"{_WEEKDAY}{pattern}(?:(?:t|,? at |,? lúc |,? )(?P<clock>\d.*))?")
    for pattern in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}\.?[- /](?P<name>[a-z]+)\.?,?[- /]{_YEAR}",
        rf"(?P<name>[a-z]+)\.? {_DAY},? {_YEAR}",
        r"(?:ngày )?(?P<d>\d\d?) (?:tháng|thg) (?P<m>\d\d?),? (?:năm )?(?P<y>\d{4})",
    )
]
# Vietnamese systems print the time first: "19:00 02/03/2026".
_TIME_FIRST = re.compile(r"(\d\d?[:h]\d\d(?::\d\d)?),? (\d\d?/\d\d?/\d{4})")
_CLOCK = re.compile(
    r"(?P<h>\d\d?)(?:(?:[:.]| ?(?:h|g|giờ) ?)(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"|(?P<sharp> ?(?:h|g|giờ)))?"
    r" ?(?:(?P<am>a\.?m\.?|sa|sáng)|(?P<pm>p\.?m\.?|ch|chiều|tối))?"
    # After an offset, Go programs such as listmonk add the zone's name: "+0530 IST", "+0700 +07".
    r" ?(?:(?:utc|gmt)?(?P<sign>[+-])(?P<oh>\d\d?):?(?P<om>\d\d)?(?: [a-z]+| [+-]\d+)?|(?P<utc>z|utc|gmt))?"
)
_UNTIL = re.compile(r" ?[-–—] ?| (?:to|a|đến) ")
_ISO_LIKE = re.compile(r"(?:19|2\d)\d\d(?:-\d\d-\d\d|\d{4})[T ]\d\d:?\d\d")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_MONTH = re.compile(r"(?P<y>\d{4})[-/.](?P<m>\d\d?)|(?P<m2>\d\d?)[-/.](?P<y2>\d{4})")


class _SpeltDate(Text):
    """A date with its month in words."""

    def __init__(self, on: date) -> None:
        super().__init__(f"{on.day} {_MONTH_NAMES[on.month]} {on.year}")
        self._on = on

    def worded(self, locale: str) -> str:
        return format_date(self._on, format="long", locale=locale.partition("-")[0])


def iso_date(text: str, how: Conventions, years_ahead: int = 20) -> str:
    """With its time, if it has one. A year of two digits is at most `years_ahead` from now."""
    if ISO.fullmatch(text):
        return text
    on, clock = _split(text, how, years_ahead)
    return f"{on}T{clock}" if clock else str(on)


def iso_birthday(text: str, how: Conventions) -> str:
    return iso_date(text, how, years_ahead=0)


def iso_month(text: str, how: Conventions) -> str:
    if found := _MONTH.fullmatch(text):
        return str(checked_date(int(found["y"] or found["y2"]), int(found["m"] or found["m2"]), 1))
    name, _, year = text.lower().replace("-", " ").partition(" ")
    if name in _MONTHS and re.fullmatch(r"\d{4}|\d\d", year):
        return str(checked_date(_year(year, how.now.year + 20), _MONTHS[name], 1))
    return iso_date(text, how)


def iso_time(text: str, how: Conventions) -> str:
    return str(_clock(_plain(text)))


def iso_time_span(text: str, how: Conventions) -> str:
    """Reads "3:30-4:00 PM", or a time alone. One end's PM holds for the other, unless noon is between."""
    parts = _UNTIL.split(_plain(text), maxsplit=1)
    if len(parts) == 1:
        return iso_time(text, how)
    has_half = [bool((found := _CLOCK.fullmatch(part)) and (found["am"] or found["pm"])) for part in parts]
    start, end = (_clock(f"{part}:00" if part.isdigit() else part) for part in parts)
    if not (start.tzinfo or end.tzinfo):
        if has_half == [False, True] and _in_the_afternoon(start) < end:
            start = _in_the_afternoon(start)
        elif not has_half[1] and end < start < _in_the_afternoon(end):
            end = _in_the_afternoon(end)
    return f"{start}/{end}"


def _in_the_afternoon(clock: time) -> time:
    return clock.replace(hour=clock.hour % 12 + 12)


def lacks_time(text: str, how: Conventions) -> str | None:
    """Whether the cell is a date alone, as a cell of yes or no. None if it is no date at all."""
    try:
        return "yes" if _split(text, how, years_ahead=20)[1] is None else "no"
    except BadValueError:
        return None


def _split(text: str, how: Conventions, years_ahead: int) -> tuple[date, time | None]:
    if _ISO_LIKE.match(text):
        try:
            parsed = datetime.fromisoformat(text)
            return parsed.date(), parsed.timetz()
        except ValueError:
            pass
    text = _plain(text)
    if found := _COMPACT.fullmatch(text):
        return checked_date(*map(int, found.groups())), None
    if found := _TIME_FIRST.fullmatch(text):
        text = f"{found[2]} {found[1]}"
    for pattern in _DATES:
        if found := pattern.fullmatch(text):
            parts = found.groupdict()
            year = _year(parts["y"], how.now.year + years_ahead)
            if "first" in parts:
                on = _in_order(text, year, int(parts["first"]), int(parts["second"]), how)
            else:
                number = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["m"])
                on = checked_date(year, number, int(parts["d"]))
            return on, _clock(parts["clock"]) if parts["clock"] else None
    if re.fullmatch(r"[\d.,]+", text):
        raise BadValueError(N_("is a number, not a date; write it like 2026-03-02"))
    raise BadValueError(NOT_A_DATE)


def _in_order(text: str, year: int, first: int, second: int, how: Conventions) -> date:
    day_first = how.date_order == "dmy"
    day_number, month_number = (first, second) if day_first else (second, first)
    if month_number > 12 >= day_number:
        how.contrary_date = how.contrary_date or text.split()[0]
        raise BadValueError(
            N_("has the month first, but dates are read day first")
            if day_first
            else N_("has the day first, but dates are read month first")
        )
    on = checked_date(year, month_number, day_number)
    how.is_order_sure |= day_number > 12
    if how.ambiguous_date is None and day_number <= 12 and day_number != month_number:
        how.ambiguous_date = Text(
            N_("Dates were read day first: %(cell)s is %(date)s.")
            if day_first
            else N_("Dates were read month first: %(cell)s is %(date)s."),
            cell=text.split()[0],
            date=_SpeltDate(on),
        )
    return on


def _year(digits: str, latest: int) -> int:
    year = int(digits)
    return year if len(digits) == 4 else latest - (latest - year) % 100


def _clock(text: str) -> time:
    found = _CLOCK.fullmatch(text)
    if not found or not (found["m"] or found["sharp"] or found["am"] or found["pm"]):
        raise BadValueError(N_("has no readable time; write it like 19:00, 7:00 PM or 19:00+07:00"))
    hour = int(found["h"])
    if found["pm"] and hour < 12:
        hour += 12
    elif found["am"] and hour >= 12:
        hour = 0 if hour == 12 else 99
    try:
        zone = UTC if found["utc"] else None
        if found["sign"]:
            offset = timedelta(hours=int(found["oh"]), minutes=int(found["om"] or 0))
            zone = timezone(offset if found["sign"] == "+" else -offset)
        micro = int((found["part"] or "").ljust(6, "0")[:6])
        return time(hour, int(found["m"] or 0), int(found["s"] or 0), micro, zone)
    except ValueError:
        raise BadValueError(NOT_ON_THE_CLOCK) from None


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
