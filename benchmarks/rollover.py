"""Whether rolling a term over takes time that grows in step with the school.

Each pupil has a private lesson a week for 18 weeks, every other one is also in a class of 15, and one in ten
leaves. It times `POST /api/admin/terms/{id}/rollover`, its preview and its undo. `ratio` is the time for each
pupil in the larger school, over that in one a tenth of its size.
"""

import time
from datetime import timedelta
from typing import Any

import click

from benchmarks.installation import installation
from benchmarks.servers import servers
from benchmarks.timetable import editing_client, write
from nhip.base.permissions import Scope
from nhip.runtime import Runtime
from nhip.school.timetable import weekly_runs
from nhip.school.timetable.editor import editing

OPTIONS = [click.Option(["--pupils"], type=int, help="The larger school. By default 3,000, or 600.")]
MAX_RATIO = 1.5
WEEKS = 18
LESSONS_A_MENTOR = 30

_SCHOOL = """
INSERT INTO people (id, name) SELECT 'p' || n, 'Pupil ' || n FROM generate_series(0, {pupils} - 1) n;
INSERT INTO people (id, name, role)
SELECT 'm' || n, 'Mentor ' || n, 'mentor' FROM generate_series(0, {pupils} / {each}) n;
INSERT INTO courses (id, slug, title, mode, venue, mentor_id, private_learner_id)
SELECT 'l' || n, 'l' || n, 'Piano', 'offline', 'Room ' || n / {each}, 'm' || n / {each}, 'p' || n
FROM generate_series(0, {pupils} - 1) n;
INSERT INTO courses (id, slug, title, mode, venue, mentor_id)
SELECT 'c' || n, 'c' || n, 'Choir ' || n, 'offline', 'Room ' || n, 'm' || n
FROM generate_series(0, {pupils} / {each}) n;
INSERT INTO enrollments SELECT 'p' || n, 'l' || n FROM generate_series(0, {pupils} - 1) n;
INSERT INTO enrollments SELECT 'p' || n, 'c' || n / {each} FROM generate_series(0, {pupils} - 1, 2) n;
INSERT INTO terms (name, first_day, last_day)
SELECT 'Term ' || n, date '{day}' + 140 * n, date '{day}' + 140 * n + {days} FROM generate_series(0, 1) n
"""


async def measure(small: bool, pupils: int | None) -> dict[str, Any]:
    large = pupils or (600 if small else 3_000)
    figures = {}
    for size in (large // 10, large):
        with servers(with_temporal=False) as on:
            async with installation(on) as runtime:
                await _first_term(runtime, size)
                figures[size] = await _roll_over(runtime, size)
    ratio = figures[large]["seconds"] / figures[large // 10]["seconds"] / 10
    faults = [f"a pupil takes {ratio:.2f} times as long in the larger school"] if ratio > MAX_RATIO else []
    return {"by_pupils": figures, "ratio": round(ratio, 2), "violations": faults}


async def _first_term(runtime: Runtime, pupils: int) -> None:
    async with runtime.pool.acquire() as conn:
        day = runtime.config.school.day_of(await runtime.clock.now(conn))
    days = 7 * WEEKS - 1
    await write(runtime, _SCHOOL.format(pupils=pupils, each=LESSONS_A_MENTOR, day=day, days=days))
    slots = [(f"l{n}", 1 + n % 5, 13 + n % LESSONS_A_MENTOR // 5) for n in range(pupils)]
    slots += [(f"c{n}", 6, 10) for n in range(pupils // LESSONS_A_MENTOR)]
    dates = {"first_date": day, "last_date": day + timedelta(days=days)}
    rows = [
        dates | {"course_id": course_id, "weekday": weekday, "start_time": f"{hour}:00"}
        for course_id, weekday, hour in slots
    ]
    async with editing(runtime, Scope.unlimited("benchmark")) as editor:
        await weekly_runs.save(editor.batch(), rows)
    await write(runtime, "SELECT")


async def _roll_over(runtime: Runtime, pupils: int) -> dict[str, float]:
    async with await editing_client(runtime) as client:

        async def timed(path: str, body: object) -> tuple[Any, float]:
            began = time.perf_counter()
            answer = (await client.post(f"/api/admin/{path}", json=body)).raise_for_status().json()
            return answer, round(time.perf_counter() - began, 2)

        choices = {"to_term_id": 2, "leavers": [f"p{n}" for n in range(0, pupils, 10)]}
        _, preview_seconds = await timed("terms/1/rollover", choices | {"dry_run": True})
        done, seconds = await timed("terms/1/rollover", choices)
        _, undo_seconds = await timed(f"rollovers/{done['id']}/undo", None)
    return {
        "sessions": done["sessions"],
        "seconds": seconds,
        "preview_seconds": preview_seconds,
        "undo_seconds": undo_seconds,
    }
