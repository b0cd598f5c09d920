"""A lesson sheet where it meets spans of time, hidden courses and erasure."""

from datetime import time

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.importing import undo
from nhip.privacy import erasure, subjects
from nhip.school.entities.values import TIME_SPAN
from nhip.school.report import RefusedError
from tests.importing.test_timetable import LEO, MAI, PEOPLE, SPRING, SUMMER, sheet
from tests.importing.test_values import read
from tests.support.importing import tables_holding


@pytest.fixture(autouse=True)
async def school(load, set_clock):
    await set_clock("2027-01-04T09:00")
    await load("people", PEOPLE)


async def test_a_start_and_an_end_in_one_cell(load, db):
    for text, expected in (
        ("3:30-4:00 PM", "15:30 16:00"),
        ("3:30pm – 4", "15:30 16:00"),
        ("11:30 to 12:15 PM", "11:30 12:15"),
        ("12:30-1:00", "12:30 13:00"),
        ("9h-10h30", "09:00 10:30"),
    ):
        assert " ".join(f"{each:%H:%M}" for each in read(TIME_SPAN, text)) == expected
    with pytest.raises(RefusedError, match="disagree"):
        await load("timetable", sheet(MAI.replace("3:30 PM", "3:30-4:15 PM")))
    await load("timetable", sheet(MAI.replace("3:30 PM,30", "3:30-4:15 PM,")))
    assert await db.fetchval("SELECT end_time FROM weekly_runs") == time(16, 15)


async def test_a_class_that_is_not_advertised_is_still_the_sheets(load, db, export_text):
    choir = f"Class,Teacher,Day,Time,First lesson,Last lesson\nChoir,Helen Marsh,Mon,17:00,{SPRING}"
    await load("timetable", choir)
    await db.execute("UPDATE courses SET status = 'hidden'")
    await load("timetable", choir.replace(SPRING, SUMMER))
    assert await db.fetchval("SELECT count(*) FROM courses") == 1
    assert (await export_text("timetable")).count("Choir") == 2


async def test_an_erased_learners_lessons_leave_no_trace_and_the_rest_can_be_undone(load, runtime, db):
    await load("timetable", sheet(MAI, LEO))
    await load("timetable", sheet(MAI.replace("Room 1", "Hall"), LEO))
    await erasure.erase(runtime, COMMAND_LINE, db, await subjects.by_person(db, "mai"))
    assert await tables_holding(db, "Mai Tran") == await tables_holding(db, '""mai""') == []
    for (import_id,) in await db.fetch("SELECT id FROM imports ORDER BY id DESC LIMIT 2"):
        await undo.undo(runtime, COMMAND_LINE, import_id)
    assert not await db.fetchval("SELECT count(*) FROM courses")
