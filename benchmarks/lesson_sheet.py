"""Whether importing a term's lesson sheet takes time in step with the school.

Each pupil has one private lesson a week for 18 weeks, and is found by name. The sheet is imported, then
again unchanged, then with every lesson in another room. `ratio` is the first import's time for each pupil
in the larger school, over that in a school a tenth of its size.
"""

import io
import time
from datetime import date, timedelta
from typing import Any

import click

from benchmarks.installation import installation
from benchmarks.servers import servers
from nhip.base.permissions import Scope
from nhip.importing.importer import PLAIN, import_streams
from nhip.importing.sources import Source, named
from nhip.runtime import Runtime
from nhip.school.entities.values import WEEKDAYS

OPTIONS = [click.Option(["--pupils"], type=int, help="The larger school. By default 3,000, or 600.")]
MAX_RATIO = 1.5
WEEKS = 18
PUPILS_A_TEACHER = 15


async def measure(small: bool, pupils: int | None) -> dict[str, Any]:
    pupils = pupils or (600 if small else 3_000)
    smaller, larger = await _school(pupils // 10), await _school(pupils)
    ratios = {name: larger["seconds"][name] / seconds / 10 for name, seconds in smaller["seconds"].items()}
    faults = {
        f"{name}: a pupil takes {ratio:.2f} times as long": ratio > MAX_RATIO
        for name, ratio in ratios.items()
    }
    faults[f"{larger['sessions']} sessions were made"] = larger["sessions"] != pupils * WEEKS
    return {
        "schools": [smaller, larger],
        "ratio": round(ratios["first"], 2),
        "violations": [fault for fault, found in faults.items() if found],
    }


async def _school(pupils: int) -> dict[str, Any]:
    people = [
        "id,name,role",
        *(f"p{n},Pupil {n},member" for n in range(pupils)),
        *(f"t{n},Teacher {n},mentor" for n in range(pupils // PUPILS_A_TEACHER + 1)),
    ]
    with servers(with_temporal=False) as on:
        async with installation(on) as runtime:
            async with runtime.pool.acquire() as conn:
                first = runtime.config.school.day_of(await runtime.clock.now(conn)) + timedelta(weeks=1)
            await _import(runtime, "people", people)
            seconds = {
                name: await _import(runtime, "timetable", _sheet(pupils, first, room))
                for name, room in (("first", "Room"), ("again", "Room"), ("mended", "Studio"))
            }
            sessions = await runtime.pool.fetchval("SELECT count(*) FROM sessions")
    return {"pupils": pupils, "sessions": sessions, "seconds": seconds}


def _sheet(pupils: int, first: date, room: str) -> list[str]:
    rows = ["Student,Instrument,Teacher,Day,Time,Minutes,Room,First lesson,Last lesson"]
    for n in range(pupils):
        teacher, turn = divmod(n, PUPILS_A_TEACHER)
        rows.append(
            f"Pupil {n},Piano,Teacher {teacher},{WEEKDAYS[turn % 5]},{15 + turn // 5}:00,30,{room} {teacher},"
            f"{first},{first + timedelta(days=7 * WEEKS - 1)}"
        )
    return rows


async def _import(runtime: Runtime, entity: str, rows: list[str]) -> float:
    source = Source(named(entity), f"{entity}.csv", io.BytesIO("\n".join(rows).encode()))
    began = time.perf_counter()
    await import_streams(runtime, Scope.unlimited("benchmark"), [source], PLAIN)
    return round(time.perf_counter() - began, 2)
