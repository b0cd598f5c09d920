"""Lays items out against the hours: down the side for one row's week, or across each day for many rows."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from itertools import groupby, pairwise
from typing import NamedTuple

from nhip.calendar.grid.items import MINUTES_A_DAY, GridItem, by_day
from nhip.calendar.grid.rows import Row

_STEP = 5
"""The minutes in one column of an axis."""


class Band(NamedTuple):
    minutes: int
    """0 for a stretch of hours in which no day has anything."""
    hour: time | None
    """The hour that it begins, if it does."""


class Block(NamedTuple):
    first_band: int
    bands: int
    items: list[GridItem]


class Hours(NamedTuple):
    bands: list[Band]
    blocks: dict[date, list[Block]]


class Column(NamedTuple):
    day: date
    above: list[GridItem]
    """The day's events, and what takes the whole day."""
    blocks: Sequence[Block]
    left_out: int


class Sheet(NamedTuple):
    """One row's week. A page has dozens, so its template is spared working this out."""

    minutes: int
    heights: str
    """Of the bands, as CSS has them."""
    marks: list[tuple[int, time | None]]
    """The bands that begin an hour, and those that stand for empty hours."""
    columns: list[Column]


class Axis(NamedTuple):
    """The whole hours of one day in which anything takes place."""

    first_hour: int
    last_hour: int

    @property
    def opens(self) -> time:
        return time(self.first_hour)

    @property
    def closes(self) -> time:
        return time(self.last_hour % 24)

    @property
    def steps(self) -> int:
        return (self.last_hour - self.first_hour) * 60 // _STEP

    def columns(self, item: GridItem) -> str:
        """As CSS has them. An item of the whole day fills the axis."""
        start, end = (min(max(at - self.first_hour * 60, 0) // _STEP, self.steps) for at in item.minutes)
        return f"{start + 1} / span {max(end - start, 1)}"


def lay_across(rows: Iterable[Row]) -> dict[date, Axis]:
    axes = {}
    for day, items in by_day(item for row in rows for item in row.items).items():
        starts, ends = zip(
            *[item.minutes for item in items if item.start_time] or [(0, MINUTES_A_DAY)], strict=True
        )
        axes[day] = Axis(min(starts) // 60, min((max(ends) + 59) // 60, 24))
    return axes


def sheet(row: Row, days: Sequence[date], events: Mapping[date, list[GridItem]], most_a_day: int) -> Sheet:
    cells = row.days
    drawn = {day: items[:most_a_day] for day, items in cells.items()}
    bands, blocks = lay_out(drawn)
    heights = (f"calc({band.minutes} * var(--minute))" if band.minutes else ".8rem" for band in bands)
    columns = [
        Column(
            day,
            events.get(day, [])[:most_a_day] + [item for item in drawn.get(day, ()) if not item.start_time],
            blocks.get(day, ()),
            max(len(cells.get(day, ())) - most_a_day, 0),
        )
        for day in days
    ]
    return Sheet(
        sum(band.minutes for band in bands),
        " ".join(f"minmax({height}, auto)" for height in heights),
        [(n, band.hour) for n, band in enumerate(bands) if band.hour or not band.minutes],
        columns,
    )


def lay_out(days: Mapping[date, Sequence[GridItem]]) -> Hours:
    """Each day's items are in order of time. Those that take the whole day are left out.

    Nothing is drawn over anything else, or squeezed beside it. Items that start together are one block, a
    block ends where the next begins, and the page makes a band taller where a block needs the room.
    """
    spans = {day: _spans([item for item in items if item.start_time]) for day, items in days.items()}
    every = [(start, end) for day in spans.values() for start, end, _ in day]
    busy = {hour for start, end in every for hour in range(start // 60, (end - 1) // 60 + 1)}
    edges = sorted(
        {minute for span in every for minute in span} | {60 * (hour + n) for hour in busy for n in (0, 1)}
    )
    bands = [
        Band(end - start, None if start % 60 else time(start // 60)) if start // 60 in busy else Band(0, None)
        for start, end in pairwise(edges)
    ]
    band_at = {minute: n for n, minute in enumerate(edges)}
    blocks = {
        day: [Block(band_at[start], band_at[end] - band_at[start], items) for start, end, items in found]
        for day, found in spans.items()
    }
    return Hours(bands, blocks)


def _spans(items: Sequence[GridItem]) -> list[tuple[int, int, list[GridItem]]]:
    together = [(start, list(same)) for start, same in groupby(items, lambda item: item.minutes[0])]
    limits = [*(start for start, _ in together), MINUTES_A_DAY][1:]
    return [
        (start, min(limit, max(item.minutes[1] for item in same)), same)
        for (start, same), limit in zip(together, limits, strict=True)
    ]
