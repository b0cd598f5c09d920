"""How long closing a day takes, and whether changing one session slows down with the school's past.

The closure is `POST /api/admin/closures` for a school in classes of 25, each household with a guardian and
two children in different classes. It is timed until the answer, when every mail is in the outbox.
`past.ratio` is the median time to ingest one moved session with the larger past, over
that with a tenth of it.
"""

import time
from datetime import timedelta
from statistics import median
from typing import Any

import click
import httpx2

from benchmarks.installation import installation
from benchmarks.servers import servers
from nhip.access import tokens
from nhip.access.tokens import TokenScope
from nhip.base.db import BULK_SECONDS, time_limit
from nhip.base.permissions import Scope
from nhip.calendar.after_write import after_write
from nhip.runtime import Runtime
from web.app import create_app

OPTIONS = [
    click.Option(["--households"], type=int, help="By default 5,000, or 500 in a small run."),
    click.Option(["--sessions"], type=int, help="The larger past. By default 100,000, or 20,000."),
]
MAX_CLOSURE_SECONDS = 5
MAX_RATIO = 1.5
CLASS_SIZE = 25
EDITS = 21

_SCHOOL = """
INSERT INTO addresses (id, email) SELECT n, n || '@example.com' FROM generate_series(1, {households}) n;
INSERT INTO people (id, address_id, name) SELECT 'g' || id, id, 'Nguyễn Thị Lan ' || id FROM addresses;
INSERT INTO people (id, name)
SELECT 'c' || n, 'Trần Gia Huy ' || n FROM generate_series(0, 2 * {households} - 1) n;
INSERT INTO guardians SELECT 'g' || n / 2 + 1, 'c' || n FROM generate_series(0, 2 * {households} - 1) n;
INSERT INTO courses (id, slug, title, mode, venue)
SELECT n, n, 'Lớp ' || n, 'offline', 'Phòng ' || n FROM generate_series(0, {courses} - 1) n;
INSERT INTO enrollments SELECT 'c' || n, n % {courses} FROM generate_series(0, 2 * {households} - 1) n;
INSERT INTO sessions (id, course_id, date, start_time) SELECT 'next-' || id, id, '{day}', '17:30' FROM courses
"""
_PAST = """
INSERT INTO sessions (id, course_id, date, start_time)
SELECT n, n % {courses}, date '{day}' - 7 * (1 + n / {courses}), '17:30'
FROM generate_series({first}, {last}) n
"""


async def measure(small: bool, households: int | None, sessions: int | None) -> dict[str, Any]:
    households, sessions = households or (500 if small else 5_000), sessions or (20_000 if small else 100_000)
    with servers(with_temporal=False) as on:
        async with installation(on) as runtime, await editing_client(runtime) as client:
            async with runtime.pool.acquire() as conn:
                day = runtime.config.school.day_of(await runtime.clock.now(conn)) + timedelta(days=1)
            school = {"households": households, "courses": max(2 * households // CLASS_SIZE, 2), "day": day}
            await write(runtime, _SCHOOL.format(**school))
            edit_ms, stored = {}, 0
            for size in (sessions // 10, sessions):
                await write(runtime, _PAST.format(first=stored, last=size - 1, **school))
                edit_ms[size], stored = await _edit_ms(client, str(day)), size
            closure = {"date": str(day), "message": "Bão số 3, các con ở nhà.", "idempotency_key": "storm"}
            seconds = await _timed(client, "/api/admin/closures", closure)
            queued = await runtime.pool.fetchval("SELECT count(*) FROM outbox")
    ratio = edit_ms[sessions] / edit_ms[sessions // 10]
    faults = {
        f"{queued} mails were queued for {households} households": queued != households,
        f"the closure took over {MAX_CLOSURE_SECONDS} seconds": seconds > MAX_CLOSURE_SECONDS,
        f"an edit takes {ratio:.2f} times as long with the larger past": ratio > MAX_RATIO,
    }
    return {
        "closure": {"households": households, "queued": queued, "seconds": round(seconds, 2)},
        "past": {"ms_by_sessions": edit_ms, "ratio": round(ratio, 2)},
        "violations": [fault for fault, found in faults.items() if found],
    }


async def editing_client(runtime: Runtime) -> httpx2.AsyncClient:
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        made = await tokens.create(
            conn, Scope.unlimited("benchmark"), [TokenScope.EDIT, TokenScope.INGEST], "benchmark", now
        )
    transport, headers = (
        httpx2.ASGITransport(create_app(runtime, None)),
        {"Authorization": f"Bearer {made.token}"},
    )
    return httpx2.AsyncClient(transport=transport, base_url=runtime.config.school.public_url, headers=headers)


async def write(runtime: Runtime, sql: str) -> None:
    async with runtime.pool.acquire() as conn:
        with time_limit(BULK_SECONDS):
            await conn.execute(sql)
            await after_write(conn, runtime.config, await runtime.clock.now(conn))
            await conn.execute("VACUUM ANALYZE")


async def _edit_ms(client: httpx2.AsyncClient, day: str) -> float:
    rows = ({"id": "next-0", "course_id": "0", "date": day, "start_time": f"18:{n:02}"} for n in range(EDITS))
    return round(
        1000 * median([await _timed(client, "/v1/ingest/sessions", {"rows": [row]}) for row in rows]), 1
    )


async def _timed(client: httpx2.AsyncClient, path: str, body: object) -> float:
    began = time.perf_counter()
    (await client.post(path, json=body)).raise_for_status()
    return time.perf_counter() - began
