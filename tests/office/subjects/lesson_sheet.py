"""The office mends its lesson sheet, imports it again, and takes that back. The timetable is as the sheet."""

import csv
import io
from dataclasses import dataclass, field
from itertools import combinations, product

from tests.office.office import API
from tests.office.registry import action, claim
from tests.office.subjects import imports

PUPIL, SUBJECTS = "Quill Zephyr", ("Oboe", "Tuba")
COLUMNS = ("learner", "title", "weekday", "start_time", "venue")
# After the days that the other subjects close and count.
FIRST_DAY, LAST_DAY = 400, 430
LESSONS = list(product(SUBJECTS, ["Monday", "Thursday"]))
SHEETS = [lessons for count in (1, 2, 3) for lessons in combinations(LESSONS, count)]


@dataclass
class LessonSheet:
    rows: list[tuple[str, ...]] = field(default_factory=list)
    dates: str = ""
    undoable: tuple[str, list] | None = None
    """The page of an import that only changed rows, and the rows before it."""


@action(weight=2, lessons=SHEETS, hour=range(15, 17))
async def import_lesson_sheet(office, lessons, hour):
    sheet = office[LessonSheet]
    if not sheet.dates:
        await office.do("POST", f"{API}/persons", {"name": PUPIL})
        sheet.dates = f"{office.day(FIRST_DAY)},{office.day(LAST_DAY)}"
    rows = sorted((PUPIL, subject, day, f"{hour}:00", f"Studio {hour}") for subject, day in lessons)
    lines = [
        f"{','.join(COLUMNS)},first_date,last_date",
        *(f"{','.join(row)},{sheet.dates}" for row in rows),
        "",
    ]
    path = (await office.do("POST", "/admin/import", files={"file": ("x.csv", "\n".join(lines))})).url.path
    await office.do("POST", f"{path}/replace")
    page = await imports.confirm(office, path, sure="true")
    only_changes = [row[1] for row in rows] == [row[1] for row in sheet.rows] and rows != sheet.rows
    sheet.rows, sheet.undoable = rows, (page, sheet.rows) if only_changes else None


@action()
async def undo_lesson_sheet(office):
    sheet = office[LessonSheet]
    if sheet.undoable and f'action="{sheet.undoable[0]}/undo"' in await office.get(sheet.undoable[0]):
        (page, sheet.rows), sheet.undoable = sheet.undoable, None
        await office.do("POST", f"{page}/undo")
        await office.settle()


@claim
async def the_timetable_has_each_row_of_the_sheet_once(office):
    if rows := office[LessonSheet].rows:
        text = (await office.admin.get("/admin/export/timetable.csv")).text.removeprefix("\ufeff")
        stored = [tuple(row[name] for name in COLUMNS) for row in csv.DictReader(io.StringIO(text))]
        assert sorted(row for row in stored if row[0] == PUPIL) == rows
        office.checked["lesson sheets"] += 1
