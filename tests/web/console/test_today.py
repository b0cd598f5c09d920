"""The office's home page, in a school with no portal."""

import re
from dataclasses import replace

import pytest

from nhip.base import i18n
from nhip.base.permissions import Permission, Scope
from nhip.insight.reports import office_day
from tests.support.general import general_config
from tests.support.reading import Page

SNOW = {"date": "2026-03-03", "message": "Snow.", "idempotency_key": "snow"}


@pytest.fixture
def config(database_url, smtp, config_changes):
    return general_config(database_url, smtp, config_changes)


async def read(client, path="/admin"):
    return " ".join(Page((await client.get(path)).text.partition("<main")[2]).lines)


async def test_on_a_snow_day_it_leads_with_the_closure_and_how_far_its_mail_is(timetable, admin, smtp):
    await admin.post("/api/admin/campaigns", json={"name": "Spring news"})
    page = await read(admin)
    assert all(text in page for text in ("1 class", "IELTS", "Luyện nói", "Spring news"))
    smtp.refuse("421 4.3.2 Down", "connect")
    await admin.post("/api/admin/closures", json=SNOW)
    await timetable.wait()
    page = await read(admin)
    assert page.index("School closed") < page.index("Households told 0 / 2 Delayed 2") < page.index("IELTS")
    assert "On its way" not in page
    smtp.heal()
    await timetable.wait(minutes=20)
    page = await read(admin)
    assert "Households told 2 / 2" in page and "Delayed" not in page
    assert "Mails sent: 4" in page.partition("What went lately")[2]


async def test_a_busy_day_counts_every_lesson_and_lists_the_next_few(timetable, admin, db, set_clock):
    await db.execute(
        """INSERT INTO courses (id, slug, title, private_learner_id, mode)
           VALUES ('piano', 'piano', 'Piano', 'an', 'offline');
           INSERT INTO enrollments (person_id, course_id) VALUES ('an', 'piano');
           INSERT INTO sessions (id, course_id, date, start_time, status)
           SELECT 'p' || n, 'piano', '2026-03-02', time '08:00' + n * interval '5 minutes',
                  CASE n WHEN 0 THEN 'cancelled' ELSE 'scheduled' END FROM generate_series(0, 99) n"""
    )
    await set_clock("2026-03-02T10:00")
    page = (await admin.get("/admin/today")).text
    assert re.findall(r"/admin/sessions/p(\d+)", page) == [str(n) for n in range(13, 53)]
    assert all(text in page for text in ("100 private lessons", "Cancelled: 1", 'first=2026-03-02">60 more'))


async def test_each_part_needs_its_permission(timetable, runtime, db):
    async def parts(scope):
        now = await runtime.clock.now(db)
        day = await office_day.read(db, scope, runtime.config, await runtime.catalog(db), now)
        return {name: part for name, part in vars(day).items() if part is not None and name != "today"}

    assert await parts(Scope("x", frozenset({Permission.CONSOLE_READ}))) == {}
    assert set(await parts(Scope("x", frozenset({Permission.EVENTS_READ})))) == {"events"}
    limited = await parts(replace(Scope.unlimited("x"), course_ids=frozenset({"drawing"})))
    assert [day.entries for day in limited.pop("classes")] == [[], []] and limited == {}


@pytest.mark.parametrize(
    ("language", "said", "unsaid"),
    [
        ("en", "Teacher", "Learners"),
        ("vi", "Giáo viên", "Học viên"),
        ("es", "Docente", "un mentor"),
    ],
)
async def test_mentors_are_teachers_and_what_was_typed_stays(timetable, admin, language, said, unsaid):
    await timetable.change("UPDATE courses SET title = 'Mentor hour' WHERE id = 'ielts'")
    page = await read(admin, f"/admin/courses/ielts?lang={language}")
    assert said in page and "Mentor hour" in page
    assert unsaid not in page and "mentor" not in page.replace("Mentor hour", "").lower()


def test_a_placeholder_and_a_columns_name_are_not_swapped():
    text = i18n.Text("The learner %(learner)s lacks a mentor_id.", learner="Learner One")
    assert text.worded("en" + i18n.SCHOOL_TERMS) == "The student Learner One lacks a mentor_id."


async def test_a_holdout_leads_to_results_that_such_a_school_can_have(timetable, admin, steps):
    assert "holdout's results" not in await read(admin, "/admin/mode")
    await steps.set(holdout_pct=10)
    assert "/admin/lift" in Page((await admin.get("/admin/mode")).text.partition("<main")[2]).links
    results = await read(admin, "/admin/lift")
    assert "Booked a seat" in results and "Bought Pro" not in results
