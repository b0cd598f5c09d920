"""The general demo's records: a music school's teachers, class list and lesson sheet. All are invented.

The files beside this one are as an office keeps them, but for their dates. `{-50}` is fifty days before the
demo's last day, and `{weekday}` is that day's name.
"""

import re
from datetime import date, timedelta
from pathlib import Path

from nhip.base.db import Connection
from nhip.base.permissions import COMMAND_LINE
from nhip.school.timetable import holidays, terms
from nhip.school.timetable.edit_models import NewHoliday
from nhip.school.timetable.run_models import NewTerm

ADDRESS = "1200 W Lakeside Ave, Chicago, IL 60640"
PARENT = "maria.okafor@example.com"
"""Has three children, two of whom have a lesson on the demo's last day."""
TEACHER = "grace.lindqvist@lakeside.example"
"""Teaches one of them."""
DONOR = "Donor"
COVER = ("Hiro Matsuda", "Abigail Frost")
"""A teacher, and another who is free whenever he teaches."""

# Each with its first and last day, counted from the demo's last.
_TERM = ("This term", -17, 80)
_HOLIDAYS = (("Staff training", 9, 9), ("Mid-term break", 28, 34))


async def add_term(conn: Connection, last_day: date) -> None:
    """Comes before the import, since the lesson sheet names the term and skips its holidays."""

    def dated(name: str, first: int, last: int) -> dict[str, object]:
        return {
            "name": name,
            "first_day": last_day + timedelta(first),
            "last_day": last_day + timedelta(last),
        }

    await terms.add(conn, NewTerm.model_validate(dated(*_TERM)))
    for holiday in _HOLIDAYS:
        await holidays.add(conn, COMMAND_LINE, NewHoliday.model_validate(dated(*holiday)))


def write(folder: Path, last_day: date) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for source in Path(__file__).parent.glob("*.csv"):
        text = source.read_text(encoding="utf-8").replace("{weekday}", f"{last_day:%A}")
        dated = re.sub(r"\{(-?\d+)\}", lambda days: str(last_day + timedelta(int(days[1]))), text)
        # With the mark, Excel shows the accents.
        (folder / source.name).write_text(dated, encoding="utf-8-sig")
