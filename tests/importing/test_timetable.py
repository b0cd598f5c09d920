"""The lesson sheet: its first import, and the mended one, and next term's."""

import csv
import io
from datetime import date, time

import pytest

from nhip.base.errors import BadValueError
from nhip.base.permissions import COMMAND_LINE
from nhip.calendar.grid import items
from nhip.importing import undo
from nhip.importing.questions import UnansweredError
from nhip.importing.timetable.entity import TIMETABLE
from nhip.school import edits
from nhip.school.entities.courses import COURSES
from nhip.school.matching.questions import NearMatchError
from nhip.school.report import RefusedError
from nhip.school.timetable import weekly_runs
from nhip.school.timetable.editor import editing
from tests.importing.test_values import read
from tests.support.due import run_due
from tests.support.general import general_config
from tests.support.importing import finish_imports

HEADER = "Student,Instrument,Teacher,Day,Time,Minutes,Room,First lesson,Last lesson"
SPRING, SUMMER = "2027-01-11,2027-02-05", "2027-05-03,2027-05-28"
MAI = f"Mai Tran,Piano,Helen Marsh,Monday,3:30 PM,30,Room 1,{SPRING}"
LEO = f"Leo Díaz,Violin,Igor Petrov,Tue,16h00,45 min,Room 2,{SPRING}"
PEOPLE = """id,name,email,role
helen,Helen Marsh,helen@example.com,mentor
igor,Igor Petrov,igor@example.com,mentor
yuki,Yuki Tanaka,yuki@example.com,mentor
mai,Mai Tran,mai@example.com,member
leo,Leo Diaz,leo@example.com,member
"""


def sheet(*rows):
    return "\n".join([HEADER, *rows, ""])


@pytest.fixture
def config(database_url, smtp):
    return general_config(database_url, smtp)


@pytest.fixture(autouse=True)
async def school(load, set_clock):
    await set_clock("2027-01-04T09:00")
    await load("people", PEOPLE)


@pytest.fixture
def lessons(db):
    async def lessons(learner):
        rows = await db.fetch(
            """SELECT concat_ws(' ', to_char(date, 'MM-DD'), to_char(start_time, 'HH24:MI'), mentor_id, venue)
               FROM calendar_items WHERE private_learner_id = $1 AND status = 'scheduled' ORDER BY 1""",
            learner,
        )
        return [row[0] for row in rows]

    return lessons


@pytest.fixture
def take_back(runtime, db):
    async def take_back():
        latest = await db.fetchval("SELECT max(id) FROM imports WHERE undone_at IS NULL")
        return await undo.undo(runtime, COMMAND_LINE, latest)

    return take_back


async def change_run(runtime, **values):
    async with editing(runtime, COMMAND_LINE) as editor:
        run = await editor.conn.fetchrow("SELECT * FROM weekly_runs ORDER BY id")
        await weekly_runs.save(editor.batch(), [weekly_runs.row_of(run, **values)])


def test_days_and_lengths_as_people_write_them():
    weekday, minutes = (TIMETABLE.column(name).type for name in ("weekday", "minutes"))
    for text in ("Wednesday", "WED.", "Weds", "Wednesdays", "miércoles", "Mie", "Thứ Tư", "thu 4", "T4"):
        assert read(weekday, text) == "wednesday"
    for text in ("Mon/Thu", "lunes y jueves", "Thứ 2, 5"):
        assert read(weekday, text) == "monday,thursday"
    for text in ("90", "90.0", "90 min", "1h30", "1.5 hours", "1:30", "01:30:00", "90 phút", "90'"):
        assert read(minutes, text) == 90
    for kind, text in ((weekday, "2"), (weekday, "T"), (weekday, "Mon-Fri"), (minutes, "1"), (minutes, "x")):
        with pytest.raises(BadValueError):
            read(kind, text)


async def test_a_sheet_makes_a_term_and_its_lessons_once(load, db, lessons, export_text, take_back):
    await db.execute(
        "INSERT INTO holidays (name, first_day, last_day) VALUES ('Off', '2027-01-18', '2027-01-18')"
    )
    report = await load("timetable", sheet(MAI, LEO, MAI))
    assert {sort: part["added"] for sort, part in report.parts.items()} == (
        {"terms": 1, "courses": 2, "enrollments": 2, "weekly_runs": 2, "sessions": 7}
    )
    assert await lessons("mai") == [f"{day} 15:30 helen Room 1" for day in ("01-11", "01-25", "02-01")]
    assert not (await load("timetable", sheet(LEO, MAI), replace=True)).wrote
    exported = await export_text("timetable")
    _, row = csv.DictReader(io.StringIO(exported))
    assert (row["learner"], row["end_time"], row["term"]) == ("Leo Diaz", "16:45", "Jan – Feb 2027")
    assert not (await load("timetable", exported)).wrote
    for _ in range(3):
        assert not (await take_back()).kept
    assert not await db.fetchval("SELECT (SELECT count(*) FROM terms) + (SELECT count(*) FROM courses)")


async def test_nobody_is_added_and_nobody_is_guessed(load, db):
    with pytest.raises(RefusedError, match='"Zoe Quinn" is not among the people'):
        await load("timetable", sheet(MAI.replace("Mai Tran", "Zoe Quinn")))
    with pytest.raises(RefusedError, match="role is member"):
        await load("timetable", sheet(MAI.replace("Helen Marsh", "Leo Diaz")))
    with pytest.raises(NearMatchError):
        await load("timetable", slip := sheet(MAI.replace("Tran", "Trann")))
    await load("timetable", slip, matches={"learner": "same"})
    assert not (await load("timetable", sheet(MAI))).wrote
    # What was remembered of a name does not hold once a second child has it.
    await load("people", "id,name,email\nmai2,Mai Tran,other@example.net")
    with pytest.raises(NearMatchError) as asked:
        await load("timetable", both := sheet(MAI, MAI.replace("Monday", "Friday")), matches={"all": "same"})
    monday, friday = asked.value.questions.open
    await load("timetable", both, matches={monday.key: "mai", friday.key: "mai2"})
    runs = "SELECT private_learner_id, weekday FROM weekly_runs JOIN courses c ON c.id = course_id ORDER BY 2"
    assert [tuple(row) for row in await db.fetch(runs)] == [("mai", 1), ("mai2", 5)]


async def test_a_mended_sheet_changes_the_run_from_today_and_tells_once(
    load, db, lessons, set_clock, change_settings, runtime, smtp, take_back
):
    await change_settings(calendar_mail=True)
    thursday = MAI.replace("Monday", "Thursday")
    await load("timetable", sheet(MAI, thursday, LEO))
    before = await lessons("mai")
    await set_clock("2027-01-22T09:00")
    mended = sheet(
        *(row.replace("Helen Marsh", "Yuki Tanaka") for row in (thursday, MAI.replace("3:30", "5:00"))),
        LEO,
    ).replace("Thursday,3:30 PM,30,Room 1", "Friday,3:30 PM,30,Room 9")
    await load("timetable", mended)
    assert await lessons("mai") == [
        *before[:4],
        *("01-25 17:00 yuki Room 1", "01-29 15:30 yuki Room 9"),
        *("02-01 17:00 yuki Room 1", "02-05 15:30 yuki Room 9"),
    ]
    assert await db.fetchval("SELECT mentor_id FROM courses WHERE private_learner_id = 'mai'") == "yuki"
    assert not (await load("timetable", mended)).wrote
    await set_clock("2027-01-22T09:10")
    await run_due(runtime)
    assert (len(smtp.to("mai@example.com")), len(smtp.to("leo@example.com"))) == (1, 0)
    await take_back()
    await take_back()
    assert await lessons("mai") == before


@pytest.mark.parametrize(("day", "held"), [("2027-01-05", 0), ("2027-01-20", 2)])
async def test_a_row_that_is_gone_ends_only_if_the_sheet_is_whole(load, lessons, set_clock, day, held):
    await load("timetable", sheet(MAI, LEO, LEO.replace(SPRING, SUMMER)))
    before = await lessons("leo")
    await set_clock(f"{day}T09:00")
    report = await load("timetable", sheet(MAI))
    assert [one.detail for one in report.findings[0].first] == ["Violin: Leo Diaz (Igor Petrov)"]
    assert (report.missing, await lessons("leo")) == (1, before)
    assert (await load("timetable", sheet(MAI), replace=True, end_all=True)).ended == 1
    assert await lessons("leo") == before[:held] + before[4:]
    assert not (await load("timetable", sheet(MAI), replace=True)).wrote
    assert not (await load("timetable", sheet(MAI, LEO))).added
    assert await lessons("leo") == before


async def test_a_family_hears_of_a_new_teacher(load, set_clock, change_settings, runtime, smtp):
    await change_settings(calendar_mail=True)
    await load("timetable", sheet(MAI))
    await load("timetable", sheet(MAI.replace("Helen Marsh", "Yuki Tanaka")))
    await set_clock("2027-01-04T09:10")
    await run_due(runtime)
    assert sorted(mail.to for mail in smtp.mails) == [
        f"{who}@example.com" for who in ("helen", "mai", "yuki")
    ]
    assert "Yuki Tanaka teaches this session" in smtp.to("mai@example.com")[0].text


async def test_a_former_teacher_keeps_her_lessons_and_is_no_substitute(load, db, set_clock):
    await load("timetable", sheet(MAI))
    await set_clock("2027-01-20T09:00")
    await load("timetable", sheet(MAI.replace("Helen Marsh", "Yuki Tanaka")))
    assert await db.fetchval("SELECT mentor_id FROM courses") == "yuki"
    drawn = await items.sessions(db, [date(2027, 1, 18), date(2027, 1, 25)])
    assert [(item.mentor_id, item.replaced_id) for item in drawn] == [("helen", None), ("yuki", None)]


async def test_what_was_set_by_hand_stands(load, runtime, db, lessons):
    twice = MAI.replace("Monday", "Mon/Wed")
    await load("timetable", sheet(twice))
    await change_run(runtime, venue="Hall", start_time=time(14), end_time=time(14, 30))
    async with edits.editing(runtime, COMMAND_LINE) as edit:
        course = await db.fetchrow("SELECT id, slug, title FROM courses")
        await edit.upsert(COURSES, dict(course) | {"mentor_id": "igor"})
    report = await load("timetable", sheet(twice))
    assert (report.wrote, report.kept, report.conflicted) == (False, 4, 0)
    mended = sheet(twice.replace("Room 1", "Room 3").replace("Helen Marsh", "Yuki Tanaka"))
    assert [one.column for one in (await load("timetable", mended)).conflicts] == ["mentor_id", "venue"]
    assert (await lessons("mai"))[:2] == ["01-11 14:00 igor Hall", "01-13 15:30 igor Room 3"]
    await load("timetable", mended, overwrite=True)
    assert (await lessons("mai"))[0] == "01-11 15:30 yuki Room 3"


async def test_next_terms_sheet_is_for_the_same_lessons(load, db, lessons, set_clock, take_back):
    await load("timetable", sheet(MAI))
    await db.execute("UPDATE enrollments SET status = 'completed', last_day = '2027-02-05'")
    await set_clock("2027-04-20T09:00")
    await load("timetable", sheet(MAI.replace(SPRING, SUMMER).replace("Monday", "Friday")))
    assert [tuple(row) for row in await db.fetch("SELECT status, last_day FROM enrollments")] == [
        ("active", None)
    ]
    assert await db.fetchval("SELECT count(DISTINCT term_id) FROM weekly_runs") == 2
    assert len(await lessons("mai")) == 8


async def test_a_late_undo_leaves_a_lesson_whole(load, db, lessons, set_clock, take_back):
    await load("timetable", sheet(MAI))
    await set_clock("2027-01-20T09:00")
    assert not (await take_back()).undone
    assert len(await lessons("mai")) == await db.fetchval("SELECT count(*) FROM weekly_run_sessions") == 4


async def test_classes_terms_by_name_and_clashes(load, db):
    await load("timetable", sheet(MAI))
    rows = (
        "Clase,Alumno,Profesor,Día,Hora,Hora de fin,Aula",
        "Choir,,Helen Marsh,lunes,15:00,16:00,Hall",
        "choir,,Igor Petrov,martes,15:00,16:00,Hall",
        "Flute,Mai Tran,Yuki Tanaka,lunes,15:45,16:15,Room 4",
        "Harp,Leo Diaz,Yuki Tanaka,martes,15:45,16:15,hall",
    )
    with pytest.raises(UnansweredError, match="term"):
        await load("timetable", "\n".join(rows))
    report = await load("timetable", "\n".join(rows), constants={"term": "jan – feb 2027"})
    assert "new, and have no learners yet: 1" in str(report.cautions[0])
    assert [(str(found.heading), [str(one.about) for one in found.first]) for found in report.findings] == [
        ("A mentor is in two places at once", ["Helen Marsh · Monday, 15:00"]),
        ("A room is taken twice", ["hall · Tuesday, 15:45"]),
        ("A learner is in two places at once", ["Mai Tran · Monday, 15:45"]),
        ("Missing from the file", ["Monday, 15:30"]),
    ]
    taught = "SELECT DISTINCT mentor_id FROM calendar_items WHERE title = 'Choir' ORDER BY 1"
    assert [row[0] for row in await db.fetch(taught)] == ["helen", "igor"]


async def test_dates_that_read_both_ways_are_asked_about(load, lessons):
    vague = sheet(MAI.replace(SPRING, "1/2/2027,3/4/2027"))
    with pytest.raises(UnansweredError, match="two ways"):
        await load("timetable", vague)
    await load("timetable", vague, date_order="dmy")
    assert (await lessons("mai"))[0].startswith("02-01")


async def test_the_console_knows_a_sheet_and_asks_for_its_term(admin, load, runtime, lessons):
    await load("timetable", sheet(MAI, LEO))
    undated = f"{HEADER.partition(',First')[0]}\n{MAI.removesuffix(f',{SPRING}').replace('Room 1', 'Hall')}\n"
    page = await admin.post("/admin/import", files={"file": ("x.csv", undated)}, follow_redirects=True)
    assert "<strong>A lesson sheet" in page.text
    path = page.url.path
    assert "For a sheet that has no dates." in page.text
    page = await admin.post(path, data={"term": "Jan – Feb 2027"}, follow_redirects=True)
    assert "Violin: Leo Diaz (Igor Petrov)" in page.text
    await admin.post(f"{path}/replace")
    await admin.post(f"{path}/check", data={"sure": "true"})
    await finish_imports(runtime)
    assert ((await lessons("mai"))[0], await lessons("leo")) == ("01-11 15:30 helen Hall", [])
