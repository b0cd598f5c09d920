"""Runs a version as its users do, and reads what it stored."""

import asyncio
import signal
from contextlib import asynccontextmanager, suppress

from tests.support.letters import DAY

RESHAPED = {
    "weekly_runs": "one row for each weekday, which test_terms_migration.py checks",
    "weekly_run_sessions.run_id": "the row of the session's weekday",
    "plan_runs.braked_at": "the view braked_days reads it from brakes",
    "calendar_file_entries": "calendar_sources and calendar_entries",
    "calendar_mails.withdrawn": "calendar_mails.lost",
    "calendar_mails.was_reminded": "an earlier row of calendar_mails",
    "campaigns.name": "the same, with words in place of a subject's fields",
}
"""Tables and columns that a migration drops or rewrites on purpose, and where their facts now are."""
SENT_BEFORE_THE_STOP = 8


async def install(released, school):
    """With few connections, so that a stop leaves much of the day unsent."""
    await released.nhip("init", "migrate")
    path = school.home / "nhip.toml"
    before, heading, after = path.read_text(encoding="utf-8").partition("\n[smtp]\n")
    assert heading
    path.write_text(f"{before}{heading}connections = 4\n{after}", encoding="utf-8")


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.05)


async def call(school, method, url, headers=None, status=200, **options):
    response = await school.http.request(method, url, headers=headers, **options)
    school.http.cookies.clear()
    assert response.status_code == status, f"{method} {url}: {response.text[:500]}"
    return response


@asynccontextmanager
async def running(version, school, name):
    async with (
        version.serving("worker", school.logs / f"{name}-worker.log") as worker,
        version.serving("web", school.logs / f"{name}-web.log"),
    ):
        [school.status] = await version.nhip("status --wait 90 --json")
        school.http.base_url = school.status["web_url"]
        yield worker


async def stop_mid_day(released, school, worker):
    """Ends the worker once a few of DAY's mails have gone."""
    smtp = school.smtp
    smtp.hang(after=SENT_BEFORE_THE_STOP)
    ticking = asyncio.create_task(released.nhip(f"tick --at {DAY}T11:07"))
    await asyncio.wait_for(smtp.hanging.wait(), 120)
    worker.send_signal(signal.SIGTERM)
    await until(lambda: "Beginning worker shutdown" in (school.logs / "released-worker.log").read_text())
    await asyncio.sleep(0.5)
    smtp.heal()
    assert await asyncio.to_thread(worker.wait) == 0
    ticking.cancel()
    with suppress(asyncio.CancelledError):
        await ticking


async def stored_rows(db, columns=None):
    """Returns each table's columns, and its rows in those columns."""
    present = await db.fetch(
        """SELECT attrelid::regclass::text, array_agg(attname::text ORDER BY attnum)
           FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
           WHERE relkind IN ('r', 'p') AND NOT relispartition AND relnamespace = 'public'::regnamespace
             AND attnum > 0 AND NOT attisdropped GROUP BY 1"""
    )
    columns = columns or {
        table: [name for name in names if f"{table}.{name}" not in RESHAPED]
        for table, names in present
        if table not in RESHAPED
    }
    rows = set()
    for table, names in columns.items():
        listed = ", ".join(f'"{name}"' for name in names)
        rows |= {(table, row[0]) for row in await db.fetch(f"SELECT row({listed})::text FROM {table}")}
    return columns, rows
