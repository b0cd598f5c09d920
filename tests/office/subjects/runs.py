"""A weekly run is changed from a day on, lengthened and shortened, around holidays and moves by hand."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from tests.office.office import API
from tests.office.registry import action, claim

MOST_WEEKS = 8
WEEKS = range(MOST_WEEKS)
SATURDAY = 5


@dataclass
class Run:
    """It lies far enough ahead to meet none of the other subjects' days."""

    path: str = ""
    monday: date = date.min
    weeks: int = 4
    hours: list[int] = field(default_factory=lambda: [15] * MOST_WEEKS)
    moved: dict[int, int] = field(default_factory=dict)
    """The weeks whose session was moved to Saturday, and its hour."""
    holidays: dict[int, int] = field(default_factory=dict)

    def day(self, week, days=0):
        return str(self.monday + timedelta(weeks=week, days=days))


async def the_run(office):
    if not (run := office[Run]).path:
        run.monday = office.day(300) - timedelta(days=office.day(300).weekday())
        await office.do("POST", f"{API}/courses", {"title": "Gamelan", "venue": "Hall", "status": "hidden"})
        new = {"course_id": "gamelan", "first_date": run.day(0), "weeks": run.weeks, "start_time": "15:00"}
        made = await office.do("POST", f"{API}/sessions", new)
        run.path = f"{API}/weekly-runs/{made.json()['run_id']}"
    return run


async def sessions_on(office):
    sessions = (await office.get(f"{API}/courses/gamelan"))["sessions"]
    return {one["date"]: one for one in sessions if one["status"] == "scheduled"}


@action(week=WEEKS, hour=range(14, 19))
async def change_run(office, week, hour):
    run = await the_run(office)
    if week < run.weeks and hour != run.hours[-1]:
        await office.do("PATCH", run.path, {"start_time": f"{hour}:00", "since": run.day(week)})
        run.hours[week:] = [hour] * (MOST_WEEKS - week)


@action(week=WEEKS)
async def end_run(office, week):
    run = await the_run(office)
    if week >= max(run.moved, default=0):
        await office.do("PATCH", run.path, {"last_date": run.day(week, 6)})
        run.weeks = week + 1


@action(week=WEEKS)
async def move_a_runs_session(office, week):
    run = await the_run(office)
    if session := (await sessions_on(office)).get(run.day(week)):
        await office.do("PATCH", f"{API}/sessions/{session['id']}", {"date": run.day(week, SATURDAY)})
        run.moved[week] = run.hours[week]


@action(week=range(4))
async def add_or_remove_holiday(office, week):
    run = await the_run(office)
    if week in run.holidays:
        await office.do("DELETE", f"{API}/holidays/{run.holidays.pop(week)}?update_runs=true")
    else:
        holiday = {"name": "Break", "first_day": run.day(week)}
        run.holidays[week] = (await office.do("POST", f"{API}/holidays?update_runs=true", holiday)).json()[
            "id"
        ]


@claim
async def a_run_has_its_sessions_less_holidays_and_those_moved_by_hand_stay(office):
    if (run := office[Run]).path:
        usual = {*range(run.weeks)} - {*run.holidays, *run.moved}
        expected = {run.day(week): run.hours[week] for week in usual}
        expected |= {run.day(week, SATURDAY): hour for week, hour in run.moved.items()}
        found = await sessions_on(office)
        assert {day: int(one["start_time"][:2]) for day, one in found.items()} == expected
