"""Roundups of ten posts each for 5,000 households, against the dispatch of a planned day.

Both are timed from the tick until the last mail is recorded. A household has two children in five classes
each, and a class has one post, in two languages. The CPU time is that of all processes, the servers included.
"""

import asyncio
import os
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import click

from benchmarks import crowd
from benchmarks.dispatch import PATIENCE_SECONDS, SCHOOL, WORKERS, dispatch
from benchmarks.dispatch.sink import sink
from benchmarks.installation import installation
from benchmarks.servers import servers
from benchmarks.workers import workers
from nhip.base.db import BULK_SECONDS, time_limit
from nhip.base.permissions import Scope
from nhip.mail.writing import WrittenText
from nhip.notices import sending as notice_sending
from nhip.notices.audience import Audience
from nhip.runtime import Runtime
from workflows.client import run_tick

POSTS = 10
OPTIONS = [click.Option(["--class-size"], default=20, show_default=True, help="Larger makes fewer posts.")]
HOUR = 22
"""The hour after the dispatch's, so that this tick has nothing else to do."""
LEAST_RATIO = 0.5
BODIES = {
    "vi": "Hôm nay lớp học xong **bài {n}**. Tuần sau xin mang theo:\n\n- vở\n- bút chì\n\nCảm ơn cả nhà.",
    "en": "Today the class finished **unit {n}**. Next week, bring:\n\n- a book\n- a pencil\n\nThanks",
}
# Each class of a child has other classmates, so that hardly two households read the same ten posts.
_FAMILIES = f"""
    INSERT INTO addresses (email) SELECT 'home' || n || '@example.org' FROM generate_series(1, {{homes}}) n;
    INSERT INTO people (id, name, address_id, locale, created_at)
    SELECT 'parent' || n, 'Trần Thị Mai ' || n, a.id, (ARRAY['vi', 'vi', 'en'])[1 + n % 3], now()
    FROM generate_series(1, {{homes}}) n JOIN addresses a ON a.email = 'home' || n || '@example.org';
    CREATE TEMP TABLE child AS
    SELECT 'child' || n || '-' || k AS id, n, k FROM generate_series(1, {{homes}}) n, generate_series(0, 1) k;
    INSERT INTO people (id, name, created_at) SELECT id, 'Lê An ' || n || '-' || k, now() FROM child;
    INSERT INTO guardians (guardian_id, learner_id) SELECT 'parent' || n, id FROM child;
    CREATE TEMP TABLE seat AS
    SELECT id, concat_ws('-', 'class', k, s, (row_number() OVER mixed - 1) / {{size}}) AS class
    FROM child, generate_series(1, {POSTS // 2}) s WINDOW mixed AS (PARTITION BY k, s ORDER BY md5(id || s));
    INSERT INTO courses (id, slug, title) SELECT DISTINCT class, class, 'Lớp ' || class FROM seat;
    INSERT INTO enrollments (person_id, course_id) SELECT id, class FROM seat;
    ANALYZE"""
_SENT = """SELECT count(*) FROM outbox o JOIN deliveries d ON d.id = o.delivery_id
           WHERE o.is_assembled AND d.status = 'sent'"""


async def measure(small: bool, class_size: int) -> dict[str, object]:
    homes, people = (1000, 7000) if small else (5000, 35_000)
    async with AsyncExitStack() as stack:
        on = stack.enter_context(servers(settings={"shared_buffers": "1GB", "max_wal_size": "4GB"}))
        relay = stack.enter_context(sink(on.folder))
        runtime = await stack.enter_async_context(
            installation(on, {"smtp": {"url": relay.url}, "school": SCHOOL})
        )
        await crowd.gather(runtime, people, threshold_scale=0, roundup_hour=HOUR)
        pool = await stack.enter_async_context(workers(runtime, WORKERS))
        await run_tick(runtime, pool.client)
        cpu_before = cpu_seconds(os.getpid())
        planned, planned_seconds = await dispatch(runtime, pool, relay)
        planned_cpu = cpu_seconds(os.getpid()) - cpu_before
        posts = await write_posts(runtime, homes, class_size)
        await runtime.pool.execute("CHECKPOINT")
        await crowd.move_clock(runtime, crowd.DAY, HOUR)
        before, cpu_before, began = relay.received(), cpu_seconds(os.getpid()), time.perf_counter()
        await run_tick(runtime, pool.client)
        async with asyncio.timeout(PATIENCE_SECONDS):
            # The sink is asked first, since counting rows all along would take the workers' CPU.
            while relay.received() - before < homes or await runtime.pool.fetchval(_SENT) < homes:
                await asyncio.sleep(0.05)
        seconds, received = time.perf_counter() - began, relay.received() - before
        cpu = cpu_seconds(os.getpid()) - cpu_before
        held = await runtime.pool.fetchval("SELECT count(outbox_id) FROM post_readers")
    ratio = homes / seconds / (planned / planned_seconds)
    checks = {
        f"The sink took {received} mails.": received == homes,
        f"The roundups held {held} posts.": held == homes * POSTS,
        f"They went at {ratio:.2f} of dispatch's rate.": ratio >= LEAST_RATIO,
    }
    return {
        "households": homes,
        "posts": posts,
        "workers": WORKERS,
        "seconds": round(seconds, 1),
        "per_second": round(homes / seconds),
        "dispatch_per_second": round(planned / planned_seconds),
        "ratio": round(ratio, 2),
        "cpu_ms_a_mail": round(cpu / homes * 1000, 2),
        "dispatch_cpu_ms_a_mail": round(planned_cpu / planned * 1000, 2),
        "violations": [problem for problem, holds in checks.items() if not holds],
    }


def cpu_seconds(pid: int) -> float:
    """What a process and its descendants have used, living or ended."""
    seconds = 0.0
    with suppress(OSError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            seconds += sum(cpu_seconds(int(child)) for child in children.read_text().split())
    return seconds


async def write_posts(runtime: Runtime, homes: int, class_size: int) -> int:
    """Adds the households and their classes, and returns how many posts those get."""
    async with runtime.pool.acquire() as conn:
        with time_limit(BULK_SECONDS):
            await conn.execute(_FAMILIES.format(homes=homes, size=class_size))
        classes = [class_id for (class_id,) in await conn.fetch("SELECT DISTINCT class FROM seat")]
    for n, class_id in enumerate(classes):
        texts = {tag: WrittenText(subject=f"Tin {n}", body=body.format(n=n)) for tag, body in BODIES.items()}
        to, scope = Audience(course_id=class_id), Scope.unlimited("benchmark")
        await notice_sending.send(runtime, to, texts, class_id, scope, despite_stop=False, as_post=True)
    await runtime.pool.execute("ANALYZE")
    return len(classes)
