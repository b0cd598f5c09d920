"""A calendar that release 0.2.0 imported is known again, with its courses."""

import hashlib

import asyncpg
import pytest

import schema
from nhip.base import db as database
from tests.support.calendar_files import MOVED, SKIPPED, WEEKLY, export
from tests.support.school import add

ENTRY = hashlib.sha256(b"class@example.com").hexdigest()[:12]
FAIR = hashlib.sha256(b"fair").hexdigest()[:12]


@pytest.fixture
async def database_url(new_database, tmp_path):
    conn = await asyncpg.connect(url := await new_database())
    await database._set_up(conn)
    (folder := tmp_path / "released").mkdir()
    for path in sorted(schema.runner.FOLDER.glob("*.sql"))[:29]:
        (folder / path.name).write_bytes(path.read_bytes())
    await schema.migrate(conn, folder)
    await add(conn, "courses", id="exam", slug="exam", title="Exam class", mode="offline")
    async with conn.transaction():
        await conn.execute("SET LOCAL nhip.import = '1000'")
        for day in (10, 17, 24, 31):
            when = {"date": f"2026-03-{day}", "start_time": "17:30", "end_time": "19:00"}
            await add(
                conn, "sessions", id=f"ics-{ENTRY}-202603{day}", course_id="exam", title="IELTS", **when
            )
        await add(conn, "events", id=f"ics-{FAIR}", slug="fair", title="Fair", starts_at="2026-04-11T03:00Z")
    rows = [("sessions", ENTRY, 1000), ("events", FAIR, 1001)]
    await conn.executemany("INSERT INTO calendar_file_entries VALUES ($1, $2, $3)", rows)
    await schema.migrate(conn)
    await conn.close()
    return url


async def test_its_next_export_asks_nothing_and_doubles_nothing(load, db, set_clock):
    await set_clock("2026-03-02T09:00")
    report = await load("calendar", export(WEEKLY + SKIPPED, MOVED, name="Classes"), "new.ics")
    assert (report.added, report.ended) == (0, 1)
    days = await db.fetch("SELECT extract(day FROM date) FROM sessions WHERE status = 'scheduled' ORDER BY 1")
    assert [day for (day,) in days] == [10, 18, 31]
    report = await load("calendar", export("UID:fair\nSUMMARY:Fair\nDTSTART:20260509T100000"), "fair.ics")
    assert (report.added, report.changed) == (0, 1)
    assert (
        await load("events", export("UID:new\nSUMMARY:Talk\nDTSTART:20260601T100000"), "a.ics")
    ).added == 1
