"""Spring runs from 2 to 29 March, and Summer from 6 April to 3 May with Easter Monday off.

IELTS, for An and Bình, is on Mondays and Thursdays. Chi has a private lesson with Lan on Wednesdays.
"""

import re
from datetime import timedelta

import pytest

from nhip.notices import audience
from nhip.school.timetable import enrolments
from nhip.sending import outbox
from tests.support.forms import form_in, submit
from tests.support.timetable import agenda_of, subscribe

API = "/api/admin"
SPRING = {"name": "Spring", "first_day": "2026-03-02", "last_day": "2026-03-29"}
SUMMER = {"name": "Summer", "first_day": "2026-04-06", "last_day": "2026-05-03"}


class School:
    def __init__(self, admin, db):
        self.admin, self.db = admin, db

    async def post(self, path, **body):
        response = await self.admin.post(f"{API}/{path}", json=body)
        assert response.status_code < 300, response.text
        return response.json()

    async def add_run(self, course_id, term_id, *weekdays, start_time="16:00", **more):
        run = {"course_id": course_id, "term_id": term_id, "weekdays": weekdays, "start_time": start_time}
        return await self.post("sessions", **run, **more)

    async def roll(self, **choices):
        return await self.post("terms/1/rollover", to_term_id=2, **choices)

    async def summer(self):
        rows = await self.db.fetch(
            """SELECT course_id, to_char(date, 'Dy'), left(start_time::text, 5), count(*) FROM sessions
               WHERE date >= '2026-04-06' GROUP BY 1, 2, 3"""
        )
        return sorted(" ".join(map(str, row)) for row in rows)

    async def session_on(self, day):
        return await self.db.fetchval("SELECT id FROM sessions WHERE date = $1::text::date", day)


@pytest.fixture
async def spring(timetable, calendar_mail, admin, db):
    await timetable.change("DELETE FROM sessions")
    await timetable.add("courses", id="piano", title="Piano", mentor_id="lan", private_learner_id="chi")
    await timetable.add("enrollments", person_id="chi", course_id="piano")
    school = School(admin, db)
    await school.post("terms", **SPRING)
    await school.add_run("ielts", 1, 1, 4)
    await school.add_run("piano", 1, 3)
    return school


@pytest.fixture
async def school(spring):
    await spring.post("terms", **SUMMER)
    await spring.post("holidays", name="Easter", first_day="2026-04-06")
    return spring


async def test_runs_are_copied_as_they_end_once_and_without_mail(school, admin, timetable, smtp):
    onward = {"start_time": "17:00", "onward": "weekday", "tell": False}
    await admin.patch(f"{API}/sessions/{await school.session_on('2026-03-19')}", json=onward)
    once = {"start_time": "12:00", "tell": False}
    await admin.patch(f"{API}/sessions/{await school.session_on('2026-03-25')}", json=once)
    preview = await school.roll(dry_run=True)
    assert await school.summer() == []
    done = await school.roll()
    assert done == preview | {"id": done["id"]}
    assert [done[name] for name in ("runs", "sessions", "sessions_skipped", "pupils")] == [3, 11, 1, 3]
    again = await school.roll()
    assert (again["id"], len(again["not_copied"]["already_there"])) == (None, 3)
    assert await school.summer() == ["ielts Mon 16:00 3", "ielts Thu 17:00 4", "piano Wed 16:00 4"]
    await timetable.wait(hours=1)
    assert smtp.mails == []


async def test_runs_that_the_next_term_has_are_not_doubled(school, timetable):
    await timetable.add("courses", id="new", title="piano", mentor_id="hung", private_learner_id="chi")
    await school.add_run("new", 2, 5)
    await school.add_run("ielts", 2, 4, start_time="18:00")
    done = await school.roll()
    assert len(done["not_copied"]["already_at_another_time"]) == 2
    assert await school.summer() == ["ielts Mon 16:00 3", "ielts Thu 18:00 4", "new Fri 16:00 4"]


async def test_what_cannot_go_on_is_listed_and_an_ended_run_is_copied_if_asked(school, timetable):
    short = await school.add_run("ielts", 1, 6, last_date="2026-03-14")
    await timetable.change("UPDATE people SET status = 'inactive' WHERE id IN ('lan', 'binh')")
    await school.add_run("drawing", 2, 4, mentor_id="hung")
    done = await school.roll()
    assert {why: [run["weekday"] for run in runs] for why, runs in done["not_copied"].items()} == {
        "mentor_inactive": [3],
        "ended_early": [6],
    }
    assert (done["inactive_pupils"], [each["shared"] for each in done["clashes"]]) == (
        ["Lê Bình"],
        ["mentor"],
    )
    assert (await school.roll(also_run_ids=[short["run_id"]]))["runs"] == 1


async def test_a_leaver_has_the_rest_of_this_term_and_nothing_of_the_next(
    school, admin, signed_in, timetable, smtp
):
    made_up = await school.session_on("2026-03-25")
    await admin.patch(f"{API}/sessions/{made_up}", json={"date": "2026-04-01", "tell": False})
    done = await school.roll(leavers=["an", "chi"])
    assert (done["pupils"], list(done["not_copied"])) == (1, ["no_pupils"])
    an, binh, chi = [await signed_in(f"{who}@example.com") for who in ("an", "binh", "chi")]
    assert [len(await agenda_of(each, 60)) for each in (an, binh, chi)] == [8, 15, 4]
    for day, is_told in (("2026-04-09", False), ("2026-03-26", True)):
        await admin.patch(f"{API}/sessions/{await school.session_on(day)}", json={"status": "cancelled"})
        await timetable.wait(minutes=6)
        assert bool(smtp.to("an@example.com")) == is_told


@pytest.mark.parametrize(
    ("term", "body", "status"),
    [
        (1, {"to_term_id": 1}, 400),
        (2, {"to_term_id": 1}, 400),
        (1, {"to_term_id": 9}, 404),
        (1, {"to_term_id": 2, "leavers": ["an", "nobody"]}, 400),
        (1, {"to_term_id": 2, "leaving": [{"person_id": "an", "course_id": "piano"}]}, 400),
    ],
)
async def test_a_slip_is_refused_and_changes_nothing(school, admin, term, body, status):
    assert (await admin.post(f"{API}/terms/{term}/rollover", json=body)).status_code == status
    assert await school.summer() == []


async def test_an_undo_puts_all_back_even_once_the_term_has_ended(school, timetable, runtime, db, admin):
    await timetable.change("UPDATE enrollments SET status = 'paused' WHERE person_id = 'binh'")
    query = "SELECT person_id, course_id, status, last_day FROM enrollments ORDER BY 1, 2"
    before = await db.fetch(query)
    done = await school.roll(leavers=["binh", "chi"])
    await timetable.wait(days=29)
    await enrolments.end_due(runtime)
    assert await db.fetchval("SELECT count(*) FROM enrollments WHERE status = 'completed'") == 3
    for expected in ((2, 3), (0, 0)):
        undone = await school.post(f"rollovers/{done['id']}/undo")
        assert (undone["runs"], undone["enrollments"]) == expected
    assert (await db.fetch(query), await school.summer()) == (before, [])


async def test_an_undo_leaves_a_run_that_people_were_told_of_and_its_leaver(school, admin, timetable):
    done = await school.roll(leavers=["an"])
    await admin.patch(f"{API}/sessions/{await school.session_on('2026-04-09')}", json={"status": "cancelled"})
    await timetable.wait(minutes=6)
    undone = await school.post(f"rollovers/{done['id']}/undo")
    assert [each["why"] for each in undone["kept_runs"] + undone["kept_enrollments"]] == [
        "mailed",
        "run_stays",
    ]
    assert await school.summer() == ["ielts Thu 16:00 4"]


async def test_the_console_makes_the_term_previews_starts_and_changes_its_mind(spring, admin, timetable, db):
    page = await admin.get("/admin/terms/1/next?lang=en")
    page = await submit(admin, page, "term", **SUMMER, holiday1_name="Easter")
    assert (page.status_code, 'value="Summer"' in page.text) == (400, True)
    page = await submit(admin, page, "term", holiday1_first_day="2026-04-06")
    await timetable.add("enrollments", person_id="dung", course_id="ielts")

    async def start(page, **typed):
        preview = await submit(admin, page, "rollover", **typed)
        digest = re.search(r'name="confirmed" value="(\w+)"', preview.text)[1]
        assert (
            "nothing is saved yet"
            in (await submit(admin, preview, "rollover", confirmed=digest, stays=None)).text
        )
        return await submit(admin, preview, "rollover", confirmed=digest)

    leavers = "SELECT ARRAY(SELECT DISTINCT person_id FROM enrollments WHERE last_day IS NOT NULL)"
    await start(page, stays=["0", "1"])
    assert (await db.fetchval(leavers), len(await spring.summer())) == (["chi"], 2)
    page = await admin.get("/admin/terms/1/next")
    assert form_in(page, "rollover")[1]["stays"] == ["0", "1", "2"]
    done = await start(page, stays=[str(n) for n in range(2000)])
    assert (await db.fetchval(leavers), len(await spring.summer())) == ([], 3)
    await submit(admin, done, "/undo")
    assert (await db.fetchval(leavers), len(await spring.summer())) == (["chi"], 2)


async def test_a_terms_summary_is_the_same_long_after(school, admin, signed_in, timetable, runtime, db, smtp):
    await school.post("holidays?update_runs=true", name="Fair", first_day="2026-03-05")
    await timetable.wait(minutes=6)
    await school.post("closures", date="2026-03-04", idempotency_key="snow")
    await timetable.wait(minutes=6)
    mai = await signed_in("mai@example.com")
    await mai.get(await subscribe(mai))
    sent = len([mail for mail in smtp.mails if "IELTS" in mail.text or "Piano" in mail.text])
    summary = (await admin.get(f"{API}/terms/1/summary")).json()
    assert summary["classes"] == {"held": 0, "cancelled": 0, "to_come": 7}
    await school.roll(leavers=["an"])
    await timetable.wait(days=29)
    await enrolments.end_due(runtime)
    await timetable.change("UPDATE people SET status = 'inactive' WHERE id = 'an'")
    await admin.put(f"{API}/enrollments", json={"person_id": "dung", "course_id": "ielts"})
    await outbox.tidy(db, await runtime.clock.now(db), keep=timedelta(0))
    summary = (await admin.get(f"{API}/terms/1/summary")).json()
    assert [summary[name] for name in ("pupils", "households", "households_subscribed")] == [3, 2, 1]
    assert summary["private_lessons"] == {"held": 3, "cancelled": 1, "to_come": 0}
    assert (summary["classes"]["held"], summary["mail"]["calendar"]["sent"]) == (7, sent)
    assert sent
    assert (await admin.get(f"{API}/terms/2/summary")).json()["pupils"] == 3


@pytest.mark.parametrize(("last", "why"), [("2026-03-11", "ended_early"), ("2026-03-25", "no_pupils")])
async def test_a_lesson_that_was_ended_is_not_copied_even_if_it_ends_with_the_term(school, last, why):
    await school.post("private-lessons/piano/end", last_date=last)
    done = await school.roll()
    assert [run["course_id"] for run in done["not_copied"][why]] == ["piano"]
    assert not any("piano" in each for each in await school.summer())


async def test_a_leaver_leaves_a_class_that_has_no_run_too(school, timetable, db):
    await timetable.add("courses", id="choir", title="Choir")
    await timetable.add("enrollments", person_id="an", course_id="choir")
    await school.roll(leavers=["an"])
    last_days = await db.fetch("SELECT course_id, last_day::text FROM enrollments WHERE person_id = 'an'")
    assert dict(last_days).items() >= {"choir": "2026-03-29", "ielts": "2026-03-29"}.items()


async def test_a_lesson_that_is_ended_and_started_again_gets_its_own_sessions_back(
    school, timetable, db, smtp
):
    await school.roll()
    await school.post("private-lessons/piano/end", last_date="2026-03-04")
    await timetable.wait(minutes=6)
    assert list((await school.roll())["not_copied"]) == ["already_there", "ended_early"]
    smtp.clear()
    lesson = {"learner_id": "chi", "subject": "Piano", "mentor_id": "lan", "weekday": 3, "term_id": 1}
    await school.post("private-lessons", **lesson, start_time="16:00", first_date="2026-03-18")
    await timetable.wait(minutes=6)
    assert len(smtp.to("chi@example.com")) == 1
    done = await school.roll()
    assert (done["runs"], done["sessions"], done["sessions_changed"]) == (1, 0, 4)
    rows = await db.fetch("SELECT status FROM sessions WHERE course_id = 'piano' ORDER BY date")
    assert [status for (status,) in rows] == ["scheduled", "cancelled", *["scheduled"] * 6]


async def test_a_mentors_families_include_those_who_pass_to_another_next_term(school, admin, timetable):
    await timetable.change("UPDATE courses SET mentor_id = NULL WHERE id <> 'piano'")
    await school.add_run("piano", 2, 3, mentor_id="hung")

    async def families():
        about = await audience.subject(school.db, audience.Audience(mentor_id="lan"))
        return about.course_ids

    assert await families() == ["piano"]
    await timetable.wait(days=35)
    assert await families() == []
