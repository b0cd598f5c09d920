"""Works out the additions, moves and cancellations that an export asks of one table."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import count

from nhip.importing.calendars import records
from nhip.importing.calendars.pairing import Listed, Stored
from nhip.importing.calendars.records import Row
from nhip.importing.calendars.store import Entry
from nhip.importing.reading.calendar_export import entry_id
from nhip.school.entities.base import Entity

MANY_GONE = 0.2
"""The share of a calendar's coming dates whose cancelling must be confirmed."""
FEW = 3


@dataclass(frozen=True)
class Change:
    title: str
    row: Row
    entry: Entry


@dataclass
class Changes:
    entity: Entity
    used_ids: set[str]
    rows: list[Change] = field(default_factory=list)
    gone: list[Stored] = field(default_factory=list)
    """Cancelled, because the file no longer lists them."""
    spared: list[Stored] = field(default_factory=list)
    """No longer listed, but moved by hand."""
    made_private: int = 0
    on_holidays: int = 0

    def follow(
        self,
        listed: Sequence[Listed],
        pairs: Mapping[Listed, Stored],
        row_of: Callable[[Listed], Row],
        days_off: Mapping[date, str | None],
    ) -> None:
        """`days_off` has the names of holidays, and None for a closure, which did its own cancelling."""
        for one in listed:
            record, occurrence = pairs.get(one), one.occurrence
            is_holiday = bool(days_off.get(one.day))
            if occurrence.by_rule and one.day in days_off and (is_holiday or not record):
                self.on_holidays += 1
                if record and record.is_own and _is_on(record) and not record.is_moved_by_hand:
                    self._switch_off(record, {"status": "cancelled"})
                continue
            # A blank status leaves alone what the office has cancelled.
            was_off = bool(record and record.is_off)
            status = "cancelled" if occurrence.cancelled else "scheduled" if was_off else ""
            record_id = record.id if record else self._new_id(occurrence.key)
            is_off = occurrence.cancelled and (not record or was_off or record.status != "cancelled")
            entry = Entry(record_id, occurrence.key, one.series, one.day, one.start_time, is_off)
            row = row_of(one) | {"id": record_id, "status": status}
            self.rows.append(Change(occurrence.title, row, entry))

    def hide(self, unlisted: Sequence[Stored]) -> None:
        for record in unlisted:
            self.made_private += not record.is_off
            self._switch_off(record, records.made_private(self.entity, record))

    def cancel(self, unlisted: Sequence[Stored], *, overwrite: bool) -> None:
        for record in filter(_is_on, unlisted):
            if record.is_moved_by_hand and not overwrite:
                self.spared.append(record)
            else:
                self.gone.append(record)
                self._switch_off(record, {"status": "cancelled"})

    def keep_off(self, unlisted: Sequence[Stored], closed_ids: Collection[str]) -> None:
        """Notes as off those that a closure has cancelled, so that its reversal leaves them."""
        for record in unlisted:
            if record.id in closed_ids and record.status == "cancelled" and not record.is_moved_by_hand:
                self._switch_off(replace(record, is_off=True), {"status": "cancelled"})

    def _switch_off(self, record: Stored, values: Row) -> None:
        is_off = record.is_off or record.status == "scheduled"
        entry = Entry(record.id, record.key, record.series, record.day, record.start_time, is_off)
        self.rows.append(Change(record.title, record.required | values | {"id": record.id}, entry))

    def _new_id(self, key: str) -> str:
        free = next(one for n in count(1) if (one := key if n == 1 else f"{key}.{n}") not in self.used_ids)
        self.used_ids.add(free)
        return free


def is_among(record: Stored, keys: Collection[str]) -> bool:
    """Whether its entry or its repeat is. Each day of a long one has a number after that."""
    return any(key in keys for key in (record.key, entry_id(record.key), record.key.rpartition("-")[0]))


def looks_cut_short(gone: Sequence[Stored], stored: Sequence[Stored]) -> bool:
    """Whether much of the calendar would go, or the whole rest of a class."""
    coming = Counter(record.subject for record in stored if record.is_own and _is_on(record))
    lost = Counter(record.subject for record in gone)
    return (
        len(gone) > max(FEW, MANY_GONE * coming.total())
        or len(gone) == coming.total() > 1
        or any(number == coming[subject] >= FEW for subject, number in lost.items())
    )


def _is_on(record: Stored) -> bool:
    """The calendar does not cancel again what someone has put back on."""
    return record.is_coming and record.status == "scheduled" and not record.is_off
