"""Reads a calendar app's export (.ics) as series, each with its dates."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import partial
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

import recurring_ical_events
from icalendar import Calendar, Component

from nhip.base import isolation
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number, Text
from nhip.base.text import clean
from nhip.importing import limits
from nhip.importing.reading.calendar_places import Place, place_of
from nhip.importing.reading.conventions import Conventions
from nhip.school.entities.joining_details import CALENDAR_ID_PREFIX
from nhip.school.report import quoted

DAY = timedelta(days=1)
# A repeat with no end has to stop somewhere.
BACK, AHEAD = 366 * DAY, 731 * DAY
MAX_BYTES = 20 * limits.MB
MAX_DATES = 50_000
# Each is several times what it takes.
SECONDS_PER_MB, SECONDS_PER_DATE = 15, 0.002
AS_GOOD_AS_REPEATING = 3
"""Some apps write each repeat as an entry of its own."""

_UNREADABLE = N_("its dates cannot be read")
# Google's "this and following" goes on under the old UID, with the day of the split in it.
_SPLIT = re.compile(r"_R\d{8}(?:T\d{6}Z?)?(?=@|$)")


class Occurrence(NamedTuple):
    key: str
    """Its entry's id, and a repeat's original day. It stays the same when the repeat is moved."""
    title: str
    start: date
    """A datetime on the school's clock, unless it takes whole days."""
    end: date
    place: Place
    cancelled: bool
    by_rule: bool
    """It is a repeat, and nobody has picked its day."""

    @property
    def all_day(self) -> bool:
        return not isinstance(self.start, datetime)

    @property
    def day(self) -> date:
        return _day(self.start)

    @property
    def last_day(self) -> date:
        return max(self.day, _day(self.end - timedelta(seconds=1)) if not self.all_day else self.end - DAY)


@dataclass
class Series:
    """The entries that have one title, with their repeats."""

    title: str
    occurrences: list[Occurrence] = field(default_factory=list)
    entry_ids: set[str] = field(default_factory=set)
    """Also of the entries that these were split from."""
    has_rule: bool = False

    @property
    def key(self) -> str:
        return series_key(self.title)

    @property
    def repeats(self) -> bool:
        return self.has_rule or len(self.occurrences) >= AS_GOOD_AS_REPEATING


class BadEntry(NamedTuple):
    id: str
    title: str
    day: date | None
    cause: Text


@dataclass
class Export:
    name: str | None
    """What its app calls the calendar."""
    series: dict[str, Series] = field(default_factory=dict)
    bad: list[BadEntry] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    """The ids of private entries, and the keys of private repeats."""


def is_calendar(name: str) -> bool:
    return PurePath(name).suffix.lower() == ".ics"


def series_key(title: str) -> str:
    """A hash, since a title can name a child."""
    return _digest(" ".join(clean(title).casefold().split()))


def entry_id(key: str) -> str:
    """Of an occurrence's key."""
    return "-".join(key.split("-")[:2])


async def read(name: str, stream: BinaryIO, encoding: str, how: Conventions) -> Export:
    """It is parsed in a child process, and may wait behind other uploads. So hold no connection."""
    stream.seek(0)
    if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InvalidError(
            N_("%(name)s is larger than %(most)s MB. Split it in parts."),
            name=name,
            most=Number(MAX_BYTES // limits.MB),
        )
    over_limit = isolation.OverLimitError(
        N_("%(name)s takes too much memory or time to read. Export a smaller calendar."), name=name
    )
    today = how.now.astimezone(how.zone).date()
    return await isolation.run(partial(parse, name, content, encoding, how.zone, today), over_limit)


def parse(name: str, content: bytes, encoding: str, zone: tzinfo, today: date) -> Export:
    isolation.allow(SECONDS_PER_MB * len(content) / limits.MB)
    calendars = _calendars(name, content, encoding)
    export, dates = Export(_line(calendars[0].get("X-WR-CALNAME", ""))[:100] or None), 0
    for calendar in calendars:
        for uid, parts in _entries(calendar):
            # A calendar of its own, so that a fault can name its entry.
            alone = Calendar(calendar)
            alone.subcomponents = parts
            count = _add(export, uid, alone, zone, today)
            isolation.allow(SECONDS_PER_DATE * count)
            if (dates := dates + count) > MAX_DATES:
                raise InvalidError(
                    N_("%(name)s comes to more than %(most)s dates. Export a smaller calendar."),
                    name=name,
                    most=Number(MAX_DATES),
                )
    for series in export.series.values():
        # An entry that is there twice counts once.
        once = {one._replace(key="", by_rule=False): one for one in reversed(series.occurrences)}
        series.occurrences = sorted(once.values(), key=lambda one: (one.start.isoformat(), one.key))
    return export


def _calendars(name: str, content: bytes, encoding: str) -> list[Calendar]:
    try:
        # Lines are folded by bytes, which may be in the middle of a letter.
        unfolded = re.sub(rb"(?:\r\n?|\n)[ \t]", b"", content)
        text = b"\n".join(map(bytes.rstrip, unfolded.splitlines())).decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InvalidError(
            N_("%(name)s is not %(encoding)s text. Export it again."), name=name, encoding=encoding
        ) from None
    # Exchange has written "BYDAY=MO, WE".
    text = re.sub(r"(?im)^RRULE:.*", lambda rule: rule[0].replace(" ", ""), text)
    try:
        calendars = Calendar.from_ical(f"{text}\n".encode(), multiple=True)
        if calendars and text.rstrip().rpartition("\n")[2].upper().startswith("END:VCALENDAR"):
            return calendars
    except ValueError:
        pass
    raise InvalidError(N_("%(name)s is not a whole iCalendar file. Export it again."), name=name)


def _entries(calendar: Calendar) -> Iterator[tuple[str, list[Component]]]:
    """Each entry's UID and its parts: the entry itself first, then its changed repeats."""
    by_uid = defaultdict(list)
    for part in calendar.walk("VEVENT"):
        part.setdefault("UID", f"{part.get('SUMMARY')} {part.get('DTSTART')}")
        by_uid[str(part["UID"])].append(part)
    for uid, parts in by_uid.items():
        changed = [part for part in parts if "RECURRENCE-ID" in part]
        mains = _latest([part for part in parts if "RECURRENCE-ID" not in part])
        if len(mains) <= 1:
            yield uid, mains + changed
            continue
        # Some apps give one UID to all their entries.
        titles = Counter(map(_title, mains))
        repeating = [main for main in mains if "RRULE" in main] or mains
        by_title = {_title(main): main for main in repeating}
        for main in mains:
            own = [part for part in changed if by_title.get(_title(part), repeating[0]) is main]
            when = f" {main.get('DTSTART')} {main.get('LOCATION')}" if titles[_title(main)] > 1 else ""
            yield f"{uid} {_title(main)}{when}", [main, *own]


def _latest(mains: list[Component]) -> list[Component]:
    """Of two with one UID, the higher SEQUENCE is a later version. Not so in a file that reuses the UID."""
    sequences = [main.get("SEQUENCE", 0) for main in mains]
    is_numbered = all(isinstance(number, int) for number in sequences) and len({*sequences}) == len(mains)
    if len(mains) > 1 and is_numbered:
        titles, starts = {*map(_title, mains)}, {str(main.get("DTSTART")) for main in mains}
        if len(titles) == 1 or len(starts) == 1:
            return [max(mains, key=lambda main: int(main.get("SEQUENCE", 0)))]
    return mains


def _add(export: Export, uid: str, entry: Calendar, zone: tzinfo, today: date) -> int:
    """Adds the entry's dates to its series, and counts them."""
    parts, own_id = entry.subcomponents, _id(uid)
    # A changed repeat need not say again that its entry is private.
    if _is_private(parts[0]) and "RECURRENCE-ID" not in parts[0]:
        export.private.add(own_id)
        return 0
    title = next((_title(part) for part in parts if not _is_private(part)), "")
    repeats = any(name in part for part in parts for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
    occurrences = []
    try:
        for part in parts:
            _check(part)
        for found in recurring_ical_events.of(entry).between(today - BACK, today + AHEAD):
            one = _occurrence(found, own_id, title, repeats, zone)
            if _is_private(found):
                export.private.add(one.key)
            else:
                occurrences.append(one)
    except (ValueError, KeyError, AttributeError, TypeError, OverflowError, InvalidError) as error:
        cause = error if isinstance(error, Text) else Text(_UNREADABLE)
        export.bad.append(BadEntry(own_id, title, _written_day(parts[0], zone), cause))
        return 0
    if occurrences:
        series = export.series.setdefault(series_key(title), Series(title))
        series.occurrences += occurrences
        series.entry_ids |= {own_id, _id(_SPLIT.sub("", uid))}
        series.has_rule |= repeats
    return len(occurrences)


def _occurrence(found: Component, own_id: str, title: str, repeats: bool, zone: tzinfo) -> Occurrence:
    whole_days = str(found.get("X-MICROSOFT-CDO-ALLDAYEVENT", "")).upper() == "TRUE"
    start, end = (
        (_nearest_day if whole_days else _local)(found.decoded(name), zone) for name in ("DTSTART", "DTEND")
    )
    original = _day(_local(found.decoded("RECURRENCE-ID"), zone)) if repeats else None
    return Occurrence(
        f"{own_id}-{original:%Y%m%d}" if original else own_id,
        _title(found) or title,
        start,
        end,
        place_of(found),
        cancelled=str(found.get("STATUS", "")).upper() == "CANCELLED",
        by_rule=original == _day(start),
    )


def _is_private(part: Component) -> bool:
    """RFC 5545 has a class that is not known treated as private."""
    return str(part.get("CLASS", "")).strip().upper() not in ("", "PUBLIC")


def _check(part: Component) -> None:
    if any(name in ("DTSTART", "DTEND", "RRULE", "EXDATE", "RDATE") for name, _ in part.errors):
        raise InvalidError(_UNREADABLE)
    start: Any = part["DTSTART"]
    if "TZID" in start.params and isinstance(start.dt, datetime) and start.dt.tzinfo is None:
        raise InvalidError(N_("its time zone %(zone)s is unknown"), zone=quoted(start.params["TZID"]))
    rules = part.get("RRULE", [])
    for rule in rules if isinstance(rules, list) else [rules]:
        if int(rule.get("INTERVAL", [1])[0]) < 1:
            raise InvalidError(_UNREADABLE)
        within_a_day = any(len(rule.get(name, ())) > 1 for name in ("BYHOUR", "BYMINUTE", "BYSECOND"))
        if within_a_day or rule["FREQ"][0] in ("HOURLY", "MINUTELY", "SECONDLY"):
            raise InvalidError(N_("it repeats more than once a day"))


def _written_day(part: Component, zone: tzinfo) -> date | None:
    for name in ("DTSTART", "DTEND"):
        try:
            return _day(_local(part.decoded(name), zone))
        except (ValueError, KeyError, AttributeError, TypeError, OverflowError):
            continue
    return None


def _local(value: Any, zone: tzinfo) -> date:
    """On the school's clock, which a time without a zone is taken to be on."""
    if isinstance(value, datetime):
        return value.astimezone(zone) if value.tzinfo else value.replace(tzinfo=zone)
    return date(value.year, value.month, value.day)


def _nearest_day(value: Any, zone: tzinfo) -> date:
    """Outlook writes a whole day from midnight to midnight on its author's clock, or those times in UTC."""
    if not isinstance(value, datetime):
        return _local(value, zone)
    is_utc = value.tzname() == UTC.tzname(None) and value.hour
    return ((value.astimezone(zone) if is_utc else value) + DAY / 2).date()


def _day(value: date) -> date:
    return value.date() if isinstance(value, datetime) else value


def _title(part: Component) -> str:
    return _line(part.get("SUMMARY", ""))


def _line(value: object) -> str:
    return " ".join(clean(str(value[0] if isinstance(value, list) else value)).split())


def _id(uid: str) -> str:
    return CALENDAR_ID_PREFIX + _digest(uid)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
