"""How near its pace a worker texts 1,000 households, beside their mail, if the provider answers in 200 ms."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import timedelta

import click

from benchmarks.dispatch.sink import sink
from benchmarks.installation import installation
from benchmarks.servers import servers
from benchmarks.text_providers import stand_in
from benchmarks.workers import workers
from nhip.base import addresses
from nhip.mail.letter import Letter, Recipient
from nhip.runtime import Runtime
from nhip.sending import outbox
from nhip.sending.texts import consent, jobs

JOB = "benchmark"
LEAST_SHARE = 0.9
OPTIONS = [
    click.Option(["--per-minute"], default=600, show_default=True),
    click.Option(["--answer-ms"], default=200, show_default=True),
    click.Option(["--provider"], default="twilio", type=click.Choice(["twilio", "android_gateway"])),
    click.Option(["--workers", "worker_count"], default=1, show_default=True, help="Worker processes."),
]


async def measure(
    small: bool, per_minute: int, answer_ms: int, provider: str, worker_count: int
) -> dict[str, object]:
    households = 200 if small else 1000
    async with AsyncExitStack() as stack:
        on = stack.enter_context(servers())
        relay = stack.enter_context(sink(on.folder))
        carrier = await stack.enter_async_context(stand_in(provider, ""))
        carrier.delay = answer_ms / 1000
        values = {"smtp": {"url": relay.url}, "sms": {**carrier.settings, "per_minute": per_minute}}
        runtime = await stack.enter_async_context(installation(on, values))
        await stack.enter_async_context(workers(runtime, worker_count, {"NHIP_REHEARSAL_WAITS": "true"}))
        await _alert(runtime, households)
        queued = mailed = time.perf_counter()
        give_up_at = queued + 30 + 2 * 60 * households / per_minute
        while time.perf_counter() < give_up_at:
            if relay.received() < households:
                mailed = time.perf_counter()
            elif len(carrier.texts) >= households:
                break
            await asyncio.sleep(0.1)
        texts, mails = carrier.texts, relay.received()
    seconds = texts[-1].at - queued
    share = (len(texts) - 1) * 60 / seconds / per_minute
    checks = {
        "Not every household got one text.": len({text.to for text in texts}) == len(texts) == households,
        "Not every household got one mail.": mails == households,
        f"The texts went at {share:.0%} of the pace.": LEAST_SHARE <= share <= 1.01,
    }
    return {
        "households": households,
        "per_minute_set": per_minute,
        "answer_ms": answer_ms,
        "seconds_to_first_text": round(texts[0].at - queued, 1),
        "seconds_to_last_text": round(seconds, 1),
        "seconds_to_last_mail": round(mailed - queued, 1),
        "share_of_pace": round(share, 3),
        "violations": [problem for problem, holds in checks.items() if not holds],
    }


async def _alert(runtime: Runtime, households: int) -> None:
    """Queues a mail and a text for each, in one transaction."""
    phones = {f"guardian{n}": f"+8491234{n:04}" for n in range(households)}
    async with runtime.pool.acquire() as conn, conn.transaction():
        now, letters = await runtime.clock.now(conn), []
        for name, phone in phones.items():
            address = await addresses.ensure(conn, runtime.secrets.address_key, f"{name}@example.com")
            query = "INSERT INTO people (id, name, address_id, phone, created_at) VALUES ($1, $1, $2, $3, $4)"
            await conn.execute(query, name, address.id, phone, now)
            letters.append(Letter("sign_in_code", Recipient(*address), {"code": "123456", "minutes": 10}))
        answers = dict.fromkeys(phones, True)
        await consent.record(conn, runtime.secrets, answers, consent.Source.IMPORT, actor=JOB, now=now)
        until = now + timedelta(hours=3)
        await outbox.enqueue(conn, JOB, letters, now=now, useful_until=until)
        bodies = dict.fromkeys(phones.values(), "The school is closed today.")
        await jobs.queue(conn, runtime, JOB, bodies, now=now, useful_until=until)
