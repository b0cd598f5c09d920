"""A released weekly run had only its sessions, on several weekdays and with changes of both kinds."""

from datetime import UTC, date, datetime, time, timedelta

import asyncpg

import schema
from nhip.base import db as database
from nhip.school.timetable import run_sessions
from nhip.school.timetable.run_plan import ASPECTS
from tests.support.school import add

MONDAY = date(2026, 3, 9)


async def test_a_released_run_becomes_one_for_each_weekday(new_database, tmp_path):
    conn = await asyncpg.connect(await new_database())
    await database._set_up(conn)
    for path in sorted(schema.runner.FOLDER.glob("*.sql"))[:29]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    await schema.migrate(conn, tmp_path)
    await add(conn, "courses", id="piano", slug="piano", title="Piano")
    for _ in range(2):
        await add(conn, "weekly_runs", course_id="piano", created_at=datetime(2026, 3, 1, tzinfo=UTC))
    for week in range(5):
        for offset in (0, 3):
            day = MONDAY + timedelta(weeks=week, days=offset)
            session = {"id": f"{day:%Y%m%d}-{'a' * 12}", "date": day, "start_time": time(17)}
            if offset and week >= 2:
                session |= {"date": day + timedelta(days=1), "start_time": time(18)}
            if (offset, week) == (0, 1):
                session |= {"date": day + timedelta(days=3), "start_time": time(9)}
            if (offset, week) == (0, 4):
                session |= {"venue": "Hall"}
            await add(conn, "sessions", course_id="piano", **session)
            await add(conn, "weekly_run_sessions", session_id=session["id"], run_id=1)
    stored = "SELECT id, date, start_time, venue, status FROM sessions ORDER BY id"
    before = await conn.fetch(stored)

    await schema.migrate(conn)
    runs = await conn.fetch(
        "SELECT id, set_id, weekday, start_time, venue, first_date, last_date FROM weekly_runs ORDER BY id"
    )
    assert [tuple(run) for run in runs] == [
        (1, 1, 1, time(17), None, MONDAY, date(2026, 4, 6)),
        (3, 1, 5, time(18), None, date(2026, 3, 12), date(2026, 4, 10)),
    ]
    slots = await run_sessions.slots_of(conn, [1, 3])
    by_hand = [
        slot.session_id[4:8] for each in slots.values() for slot in each if any(map(slot.has_own, ASPECTS))
    ]
    assert (by_hand, await conn.fetch(stored)) == (["0316", "0406"], before)
    await conn.close()
