"""Terms and weekly runs. It is Monday 2 March, and Mai's son learns IELTS."""

from datetime import date, time

import pytest

from nhip.base.permissions import Scope
from nhip.importing.undo import undo
from nhip.school.timetable import weekly_runs
from nhip.school.timetable.editor import editing
from tests.calendar.test_term import fill, office, questions, times
from tests.support.forms import submit
from tests.support.importing import load

__all__ = ["load", "office"]

RUN = {
    "course_id": "ielts",
    "first_date": "2026-03-09",
    "weeks": 4,
    "start_time": "17:30",
    "end_time": "18:15",
}
SPRING = {"name": "Spring", "first_day": "2026-03-09", "last_day": "2026-04-03"}
OURS = "id IN (SELECT session_id FROM weekly_run_sessions)"
ON = f"{OURS} AND status = 'scheduled'"


@pytest.fixture
async def run(office):
    """Its path in the API, and its four Mondays' ids."""
    made = (await office.post("/api/admin/sessions", json=RUN)).json()
    return f"/api/admin/weekly-runs/{made['run_id']}", [each["id"] for each in made["items"]]


async def days(db, where=ON):
    return [each[:2] for each in await times(db, where)]


async def test_many_runs_are_saved_at_once_with_their_clashes_and_then_stay(office, runtime, db):
    await office.post("/api/admin/holidays", json={"name": "Tết", "first_day": "2026-03-16"})
    term = (await office.post("/api/admin/terms", json=SPRING)).json()["id"]
    other = (await office.post("/api/admin/courses", json={"title": "Cờ vua"})).json()["id"]
    same = {"weekday": 1, "first_date": date(2026, 3, 9), "last_date": date(2026, 4, 3), "venue": "Phòng 1"}
    rows = [same | {"course_id": c, "start_time": at} for c, at in (("ielts", time(9)), (other, time(9, 30)))]
    async with editing(runtime, Scope.unlimited("test")) as editor:
        first, again = [await weekly_runs.save(editor.batch(), rows) for _ in range(2)]
    assert (first.runs_added, len(first.sessions.added), first.sessions.skipped) == (2, 6, 2)
    assert [(each.shared, each.other_title, len(each.days)) for each in first.clashes] == [
        ("venue", "IELTS", 3)
    ]
    assert again == weekly_runs.Saved(first.run_ids, 0, 0, weekly_runs.Synced(), [])
    assert await db.fetchval("SELECT array_agg(DISTINCT term_id) FROM weekly_runs") == [term]


async def test_a_closed_session_takes_the_change_and_comes_back_with_it(office, run, db):
    closed = await office.post("/api/admin/closures", json={"date": "2026-03-23", "idempotency_key": "k"})
    await office.patch(
        f"/api/admin/sessions/{run[1][1]}", json={"start_time": "18:00", "venue": "Hall", "onward": "run"}
    )
    assert await days(db) == ["09", "16", "30"]
    await office.post(f"/api/admin/closures/{closed.json()['id']}/reverse", json={})
    assert await times(db, f"{ON} AND venue = 'Hall'") == [f"{day} 18:00-18:45" for day in (16, 23, 30)]


@pytest.mark.parametrize("by", ["run", "session"])
async def test_a_session_that_was_moved_by_hand_stays(office, run, db, by):
    path, ids = run
    await office.patch(f"/api/admin/sessions/{ids[2]}", json={"date": "2026-03-28", "start_time": "09:00"})
    typed = (
        {"weekday": "2", "since": "2026-03-16"} if by == "run" else {"date": "2026-03-17", "onward": "run"}
    )
    page = path.removeprefix("/api") if by == "run" else f"/admin/sessions/{ids[1]}"
    asked = await fill(office, page, by, venue="Hall", **typed)
    assert "Sessions that keep what was changed by hand: 1 (Saturday 28 March)." in questions(asked)
    await submit(office, asked, by)
    assert await times(db, ON) == ["09 17:30-18:15", "17 17:30-18:15", "28 09:00-09:45", "31 17:30-18:15"]
    assert await days(db, "venue = 'Hall'") == ["17", "28", "31"]


async def test_it_moves_too_if_the_office_says_so(office, run, db):
    await office.patch(f"/api/admin/sessions/{run[1][2]}", json={"date": "2026-03-28"})
    page = await office.get(run[0].removeprefix("/api"))
    await submit(office, await submit(office, page, "run", weekday="2", overwrite="on"), "run")
    assert await days(db) == ["10", "17", "24", "31"]


async def test_an_earlier_change_leaves_what_a_later_one_set(office, run, db):
    await office.patch(run[0], json={"start_time": "19:00", "since": "2026-03-23"})
    await office.patch(run[0], json={"venue": "Hall", "since": "2026-03-16"})
    assert await times(db, "venue = 'Hall'") == ["16 17:30-18:15", "23 19:00-19:45", "30 19:00-19:45"]


async def test_a_run_put_off_by_a_week_keeps_its_gap(office, run, db):
    await office.patch(f"/api/admin/sessions/{run[1][1]}", json={"date": "2026-03-23", "onward": "run"})
    await office.patch(run[0], json={"venue": "Hall"})
    assert await days(db) == ["09", "23", "30", "06"]


async def test_shortening_cancels_with_one_mail_and_lengthening_restores(
    timetable, office, run, db, calendar_mail, smtp
):
    await office.patch(f"/api/admin/sessions/{run[1][3]}", json={"status": "cancelled", "tell": False})
    await office.patch(run[0], json={"last_date": "2026-03-10"})
    await timetable.wait(minutes=10)
    assert (await days(db), len(smtp.to("mai@example.com"))) == (["09"], 1)
    longer = (await office.patch(run[0], json={"last_date": "2026-04-06"})).json()
    assert (await days(db), len(longer["added"])) == (["09", "16", "23", "06"], 1)


async def test_a_holiday_is_put_right_after_the_term_was_put_in(office, db):
    await office.post("/api/admin/holidays", json={"name": "Wrong", "first_day": "2026-03-16"})
    await office.post("/api/admin/sessions", json=RUN)
    asked = await fill(office, "/admin/terms", "holiday", name="Right", first_day="2026-03-23")
    assert questions(asked) == ["Sessions that are cancelled: 1 (Monday 23 March)."]
    await submit(office, asked, "holiday")
    assert await days(db) == ["09", "30"]
    for (holiday_id,) in await db.fetch("SELECT id FROM holidays"):
        await submit(
            office, await office.get("/admin/terms"), f"/admin/timetable/holidays/{holiday_id}/remove"
        )
    assert await days(db, OURS) == await days(db) == ["09", "16", "23", "30"]


async def test_cancelling_onward_ends_the_run_until_it_is_put_back(office, db):
    holiday = await office.post("/api/admin/holidays", json={"name": "Off", "first_day": "2026-03-23"})
    second = (await office.post("/api/admin/sessions", json=RUN)).json()["items"][1]["id"]
    await fill(office, f"/admin/sessions/{second}", "cancel-form", onward="run")
    await office.delete(f"/api/admin/holidays/{holiday.json()['id']}?update_runs=true")
    assert await days(db) == ["09"]
    await fill(office, f"/admin/sessions/{second}", "restore-form", onward="run")
    assert {"09", "16", "30"} <= {*await days(db)}


async def test_an_imported_session_that_was_moved_by_hand_stays(office, load, db):
    listed = "".join(f"i{day},ielts,2026-03-{day},08:00\n" for day in (10, 17, 24))
    await load("sessions", "id,course_id,date,start_time\n" + listed)
    await office.patch("/api/admin/sessions/i17", json={"date": "2026-03-21"})
    await office.patch("/api/admin/sessions/i24", json={"status": "cancelled"})
    await office.patch("/api/admin/sessions/i10", json={"date": "2026-03-11", "onward": "run"})
    assert await days(db, "start_time = '08:00'") == ["11", "21", "25"]


async def test_a_run_that_leaves_a_holidays_weekday_gains_that_week(office, db):
    for day in ("2026-03-16", "2026-03-24"):
        await office.post("/api/admin/holidays", json={"name": "Off", "first_day": day})
    made = (await office.post("/api/admin/sessions", json=RUN)).json()
    await office.patch(f"/api/admin/weekly-runs/{made['run_id']}", json={"weekday": 2})
    assert await days(db) == ["10", "17", "31"]


async def test_a_terms_runs_follow_its_dates_and_outlive_it(office, db):
    await fill(office, "/admin/terms", "term", **SPRING)
    term_id = await db.fetchval("SELECT id FROM terms")
    await submit(
        office,
        await fill(office, "/admin/courses/ielts", "weekly", weekdays=["3"], start_time="09:00"),
        "weekly",
    )
    assert await days(db) == ["11", "18", "25", "01"]
    await submit(office, await fill(office, f"/admin/terms/{term_id}", "term", last_day="2026-04-10"), "term")
    assert await days(db) == ["11", "18", "25", "01", "08"]
    for change, status in (
        ({"name": "spring", "last_day": "2026-05-01"}, 409),
        ({"last_day": "2026-03-01"}, 400),
    ):
        assert (await office.post("/api/admin/terms", json=SPRING | change)).status_code == status
    await office.delete(f"/api/admin/terms/{term_id}")
    assert ((await office.get("/api/admin/terms")).json()["items"], len(await days(db))) == ([], 5)


async def test_an_end_that_is_left_as_it_is_counts_as_typed(office, run, db):
    await fill(office, f"/admin/sessions/{run[1][0]}", "session", start_time="17:45")
    assert (await times(db, ON))[0] == "09 17:45-18:15"


async def test_a_merged_courses_run_goes_on(office, db):
    other = {"title": "Other", "venue": "Phòng 9", "mentor_id": "lan"}
    await office.post("/api/admin/courses", json=other)
    made = (await office.post("/api/admin/sessions", json=RUN | {"course_id": "other"})).json()
    assert (await office.post("/api/admin/courses/ielts/merge", json={"other_id": "other"})).is_success
    changed = (await office.patch(f"/api/admin/weekly-runs/{made['run_id']}", json={"venue": "Hall"})).json()
    assert (len(changed["changed"]), changed["kept"], changed["run"]["mode"]) == (4, [], "offline")


async def test_a_late_holiday_is_one_mail_for_all_of_a_households_courses(
    timetable, office, run, db, calendar_mail, smtp
):
    await office.post("/api/admin/courses", json={"title": "Other"})
    learner = await db.fetchval("SELECT learner_id FROM course_followers WHERE person_id = 'mai'")
    await office.put("/api/admin/enrollments", json={"person_id": learner, "course_id": "other"})
    await office.post("/api/admin/sessions", json=RUN | {"course_id": "other", "first_date": "2026-03-10"})
    holiday = {"name": "Off", "first_day": "2026-03-16", "last_day": "2026-03-17"}
    await office.post("/api/admin/holidays?update_runs=true", json=holiday)
    await timetable.wait(minutes=10)
    (mail,) = smtp.to("mai@example.com")
    assert "IELTS" in mail.text and "Other" in mail.text


async def test_a_file_is_warned_of_a_session_on_a_holiday(office, load):
    await office.post("/api/admin/holidays", json={"name": "Off", "first_day": "2026-03-23"})
    report = await load("sessions", "course_id,date\nielts,2026-03-23\n")
    assert (report.added, "on a holiday: 1" in " ".join(map(str, report.notes))) == (1, True)


async def test_an_imported_run_is_undone_though_it_has_since_joined_a_term(office, load, runtime, db):
    await load(
        "timetable",
        "course,weekday,start_time,first_date,last_date\nIELTS,Monday,09:00,2026-03-09,2026-03-30",
    )
    (made,) = (await office.get("/api/admin/terms")).json()["items"]
    await office.delete(f"/api/admin/terms/{made['id']}")
    assert (await office.post("/api/admin/terms", json=SPRING)).json()["runs"] == 1
    await undo(runtime, Scope.unlimited("test"), await db.fetchval("SELECT max(id) FROM imports"))
    assert await db.fetchval("SELECT count(*) FROM weekly_runs") == 0
