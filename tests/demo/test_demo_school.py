from datetime import date, timedelta

import pytest

from cli.demo import week as demo_week
from nhip.base.permissions import Scope
from nhip.calendar.grid import weeks
from nhip.daily import tick
from nhip.demo import families, lakeside, school
from nhip.demo.communities import COMMUNITIES
from nhip.demo.lakeside import posts
from nhip.importing import starter_files
from nhip.importing.importer import import_folder
from nhip.school.entities import ENTITIES
from tests.support.due import run_due

TODAY = date(2026, 3, 2)


async def test_the_demo_school_imports_and_has_its_shape(runtime, db, tmp_path, set_clock):
    await set_clock("2026-03-02T07:00")
    school.write(tmp_path / "demo", TODAY)
    await import_folder(runtime, Scope.unlimited("test"), tmp_path / "demo")

    segments = await db.fetch(
        "SELECT min(segment) FROM people WHERE address_id IS NOT NULL GROUP BY address_id"
    )
    assert 1250 < len(segments) < 1350
    assert sum(row[0] == "legacy" for row in segments) > 1000
    assert await db.fetchval("SELECT count(*) FROM addresses WHERE reconnect_answer") == 90
    assert await db.fetchval("SELECT bool_and(email ~ '@example\\.(com|net|org)$') FROM addresses")
    assert await db.fetchval("SELECT count(*) FROM communities") == len({c.sender for c in COMMUNITIES}) == 18
    followed = """SELECT count(DISTINCT learner_id) FROM course_followers f
        JOIN people p ON p.id = f.person_id
                  JOIN addresses a ON a.id = p.address_id WHERE email = $1"""
    assert [
        await db.fetchval(followed, email)
        for email in (families.PARENT, families.MENTOR_PARENT, families.LEARNER)
    ] == [2, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("today", [TODAY, date(2026, 8, 2)], ids=["Monday", "Sunday"])
async def test_the_music_school_imports_with_no_clash_and_plays_its_week_whatever_the_day(
    runtime, db, tmp_path, set_clock, change_settings, today
):
    await set_clock(f"{today - timedelta(days=demo_week.DAYS)}T07:00")
    await change_settings(mentor_tools=True)
    office = Scope.unlimited("test")
    await lakeside.add_term(db, today)
    lakeside.write(tmp_path / "demo", today)
    await import_folder(runtime, office, tmp_path / "demo")

    counts = """SELECT count(DISTINCT person_id), count(DISTINCT mentor_id), count(private_learner_id)
                FROM enrollments JOIN courses ON id = course_id"""
    assert tuple(await db.fetchrow(counts)) == (400, 25, 320)
    assert await db.fetchval(r"SELECT bool_and(email ~ '@(example\.(com|net)|\w+\.example)$') FROM addresses")
    assert not await db.fetchval(
        "SELECT count(*) FROM sessions, holidays WHERE date BETWEEN first_day AND last_day"
    )
    week = await weeks.read(db, office, runtime.config, today)
    assert (len(week.sessions), week.clashes) == (332, {})
    assert {"Ada Okafor", "Ben Okafor"} <= {item.learner for item in week.sessions if item.day == today}

    for day in (today - timedelta(days=n) for n in range(demo_week.DAYS, -1, -1)):
        await set_clock(f"{day}T12:00")
        await demo_week.play_day(runtime, day, today)
        await set_clock(f"{day}T17:07")
        await tick.begin(runtime)
        await run_due(runtime)
    made = """SELECT (SELECT count(*) FROM notices WHERE is_post), (SELECT count(*) FROM absences),
                     (SELECT count(booker_id) FROM courses), (SELECT count(*) > 5 FROM answers)"""
    assert tuple(await db.fetchrow(made)) == (len(posts.read()), 2, demo_week.BOOKED_SLOTS, True)


def test_the_same_day_and_seed_give_the_same_files(tmp_path):
    def written(name, seed):
        return [path.read_bytes() for path in school.write(tmp_path / name, TODAY, seed)]

    assert written("a", 1) == written("b", 1) != written("c", 2)


async def test_every_entity_has_a_sample_and_neither_it_nor_its_export_changes_anything_again(
    runtime, tmp_path, load, export_text, set_clock
):
    await set_clock("2026-03-02T07:00")
    starter_files.write(tmp_path / "import", TODAY)
    first = await import_folder(runtime, Scope.unlimited("test"), tmp_path / "import")
    assert [report.entity for report in first if report.added] == list(ENTITIES)
    notes = {"people": ["Contacts who will get no mail, since the mail that asks them is switched off: 1."]}
    assert {report.entity: list(map(str, report.notes)) for report in first if report.notes} == notes

    again = await import_folder(runtime, Scope.unlimited("test"), tmp_path / "import")
    assert [(report.wrote, report.unchanged) for report in again] == [
        (False, report.added) for report in first
    ]
    for report in first:
        back = await load(report.entity, await export_text(report.entity))
        assert (back.entity, back.wrote, back.unchanged, list(map(str, back.notes))) == (
            report.entity,
            False,
            report.added,
            notes.get(report.entity, []),
        )
