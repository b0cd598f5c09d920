"""The office keeps a class in another calendar app, and imports each export of it, or takes one back."""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import date, timedelta

from tests.office.office import EDITS_SETTLE
from tests.office.registry import EITHER, action, claim, promise
from tests.office.subjects.imports import confirm
from tests.office.subjects.people import COURSES, People
from tests.support.calendar_files import export
from tests.support.forms import form_in

TITLE, COURSE, WEEKS = "Summer studio", COURSES[1], 4
AFTER_THE_TIMETABLE = 200


@dataclass
class OtherApp:
    first_day: date | None = None
    hours: list[int | None] = field(default_factory=lambda: [9] * WEEKS)
    """When each week's class starts. None where the repeat is deleted."""
    uid: int = 0
    undoable: list[tuple[str, list[int | None]]] = field(default_factory=list)
    """Each later export's page, with the hours before it."""

    def day(self, week):
        return self.first_day + timedelta(weeks=week)

    def file(self):
        head, at = f"UID:{self.uid}\nSUMMARY:{TITLE}\n", "{:%Y%m%d}T{:02}0000".format
        series, changed = f"{head}DTSTART:{at(self.first_day, 9)}\nRRULE:FREQ=WEEKLY;COUNT={WEEKS}", []
        for week, hour in enumerate(self.hours):
            day = self.day(week)
            if hour is None:
                series += f"\nEXDATE:{at(day, 9)}"
            elif hour != 9:
                changed.append(f"{head}RECURRENCE-ID:{at(day, 9)}\nDTSTART:{at(day, hour)}")
        return export(series, *changed, name="Studio")


async def upload(office, app):
    """Only the first export needs an answer."""
    page = await office.do("POST", "/admin/import", files={"file": ("studio.ics", app.file())})
    if "What is each of these?" in page.text:
        assert not app.undoable and not app.uid
        url, fields = form_in(page, "/series")
        chosen = {name: f"course:{COURSE}" for name in fields if name.startswith("series:")}
        await office.do("POST", url, data=fields | chosen)
    return await confirm(office, page.url.path)


@action(weight=2, week=range(1, WEEKS), hour=[None, 9, 10, 11], new_uids=EITHER)
async def import_a_later_export(office, week, hour, new_uids):
    app = office[OtherApp]
    if not app.first_day:
        app.first_day = office.day(AFTER_THE_TIMETABLE)
        await upload(office, app)
    before = list(app.hours)
    app.hours[week] = hour
    app.uid += new_uids
    page = await upload(office, app)
    office.has_changed(EDITS_SETTLE)
    if app.hours != before:
        app.undoable.append((page, before))


@action()
async def undo_an_export(office):
    app = office[OtherApp]
    if app.undoable and re.search(
        f'action="{app.undoable[-1][0]}/undo"', await office.get(app.undoable[-1][0])
    ):
        page, app.hours = app.undoable.pop()
        await office.do("POST", f"{page}/undo")
        await office.settle()
        office.has_changed(EDITS_SETTLE)


@promise
def news_of_an_imported_class_goes_only_to_it(office, mail):
    assert TITLE not in mail.text or mail.to in office[People].of_course(COURSE)


@claim
async def the_timetable_has_the_last_export_once_and_no_event_of_it(office):
    app = office[OtherApp]
    if not app.first_day:
        return
    rows = csv.DictReader(io.StringIO((await office.admin.get("/admin/export/sessions.csv")).text))
    stored = [
        (row["date"], int(row["start_time"][:2]) if row["status"] == "scheduled" else None)
        for row in rows
        if row["title"] == TITLE
    ]
    assert sorted(stored) == [(str(app.day(week)), hour) for week, hour in enumerate(app.hours)]
    assert TITLE not in (await office.admin.get("/admin/export/events.csv")).text
    office.checked["calendar exports"] += 1
