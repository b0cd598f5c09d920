"""How long the Timetable takes to draw a large school's week, beside ordinary pages of the console.

Four pupils in five have a private lesson, 13 to a teacher, and two in five are in a class of 12. The term has
18 weeks. Each page is asked for in turn, round after round, so a busy machine slows them all alike.
`ratio` is the slowest view's median over that of the middle ordinary page.
"""

import gc
import time
from datetime import timedelta
from statistics import median
from typing import Any

import click
import httpx2

from benchmarks.installation import installation
from benchmarks.preview import PAGES
from benchmarks.servers import servers
from nhip.access.sign_in import console_link
from nhip.base.db import BULK_SECONDS, time_limit
from nhip.runtime import Runtime
from web.app import create_app

OPTIONS = [click.Option(["--pupils"], type=int, help="By default 3,000, or 400 in a small run.")]
MAX_RATIO = 3
ROUNDS = 21
VIEWS = ("", "?compact=false", "?by=room", "?by=course", "?of=t0", "?view=day", "?view=sheets")

_SCHOOL = """
INSERT INTO addresses (id, email) SELECT n + 10, n || '@example.com' FROM generate_series(0, {pupils} - 1) n;
INSERT INTO people (id, address_id, name)
SELECT 'g' || n, n + 10, 'Parent ' || n FROM generate_series(0, {pupils} - 1) n;
INSERT INTO people (id, name) SELECT 'p' || n, 'Pupil ' || n FROM generate_series(0, {pupils} - 1) n;
INSERT INTO guardians SELECT 'g' || n, 'p' || n FROM generate_series(0, {pupils} - 1) n;
INSERT INTO people (id, name, role)
SELECT 't' || n, 'Teacher ' || n, 'mentor' FROM generate_series(0, {lessons} / 13) n;
INSERT INTO courses (id, slug, title, private_learner_id, mentor_id, mode, venue)
SELECT n, n, 'Instrument ' || n / 13 % 12, 'p' || n, 't' || n / 13, 'offline', 'Room ' || n / 13
FROM generate_series(0, {lessons} - 1) n;
INSERT INTO enrollments SELECT private_learner_id, id FROM courses;
INSERT INTO sessions (id, course_id, date, start_time, end_time)
SELECT n || '-' || week, n, date '{monday}' + 7 * week + n % 5, starts, starts + interval '30 minutes'
FROM generate_series(0, {lessons} - 1) n, generate_series(-4, 13) week,
     LATERAL (SELECT time '15:30' + n % 13 / 5 * interval '30 minutes' AS starts) slot;
INSERT INTO courses (id, slug, title, mentor_id, mode, venue)
SELECT 'g' || n, 'g' || n, 'Class ' || n, 't' || n, 'offline', 'Room ' || n
FROM generate_series(0, {classes} - 1) n;
INSERT INTO enrollments SELECT 'p' || {pupils} - 1 - n, 'g' || n / 12
FROM generate_series(0, 12 * {classes} - 1) n;
INSERT INTO sessions (id, course_id, date, start_time, end_time)
SELECT 'g' || n || '-' || week, 'g' || n, date '{monday}' + 7 * week + n % 6, '18:00', '19:00'
FROM generate_series(0, {classes} - 1) n, generate_series(-4, 13) week;
INSERT INTO weekly_runs (course_id, weekday, first_date, last_date, start_time, end_time, created_at)
SELECT course_id, extract(isodow FROM min(date)), min(date), max(date), min(start_time), min(end_time), now()
FROM sessions GROUP BY course_id;
INSERT INTO weekly_run_sessions (session_id, run_id, date, start_time, end_time)
SELECT s.id, r.id, s.date, s.start_time, s.end_time FROM sessions s JOIN weekly_runs r USING (course_id)
"""


async def measure(small: bool, pupils: int | None) -> dict[str, Any]:
    pupils = pupils or (400 if small else 3_000)
    grids = [f"/admin/timetable{view}" for view in VIEWS]
    with servers(with_temporal=False) as on:
        async with installation(on) as runtime:
            await _build(runtime, pupils)
            gc.freeze()  # As the web server does.
            async with httpx2.AsyncClient(
                transport=httpx2.ASGITransport(create_app(runtime, None)),
                base_url=runtime.config.school.public_url,
                follow_redirects=True,
            ) as client:
                await client.get(await console_link(runtime))
                rounds = [{path: await _ms(client, path) for path in (*PAGES, *grids)} for _ in range(ROUNDS)]
    ms = {path: round(median(each[path] for each in rounds), 1) for path in rounds[0]}
    ratio = max(ms[path] for path in grids) / median(ms[path] for path in PAGES)
    fault = f"the grid takes as long as {ratio:.1f} ordinary pages"
    return {
        "pupils": pupils,
        "ms": ms,
        "ratio": round(ratio, 2),
        "violations": [fault] if ratio > MAX_RATIO else [],
    }


async def _build(runtime: Runtime, pupils: int) -> None:
    async with runtime.pool.acquire() as conn:
        today = runtime.config.school.day_of(await runtime.clock.now(conn))
        monday = today - timedelta(days=today.weekday())
        with time_limit(BULK_SECONDS):
            await conn.execute(
                _SCHOOL.format(pupils=pupils, lessons=pupils * 4 // 5, classes=pupils // 30, monday=monday)
            )
            await conn.execute("VACUUM ANALYZE")


async def _ms(client: httpx2.AsyncClient, path: str) -> float:
    began = time.perf_counter()
    (await client.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - began)
