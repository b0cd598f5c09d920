"""A provider of texts on loopback, and people who have agreed to texts."""

from datetime import timedelta

import pytest

from benchmarks.text_providers import stand_in
from nhip.sending.texts import consent, jobs, sender

AN, BINH, CHI = "+84912345671", "+84912345672", "+84912345673"
BOTH_PROVIDERS = pytest.mark.parametrize("text_provider", ["twilio", "android_gateway"])


@pytest.fixture
def text_provider():
    return "twilio"


@pytest.fixture
async def carrier(text_provider):
    """To turn texts on, have `config_changes` return `{"sms": carrier.settings}`."""
    async with stand_in(text_provider, "https://mail.example.org") as provider:
        yield provider


async def consenting(runtime, phones, granted=True, source=consent.Source.OFFICE):
    """Gives people these phones, by id, and records their answer. It adds those who are new."""
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        await conn.executemany(
            """INSERT INTO people (id, name, phone, created_at) VALUES ($1, $1, $2, $3)
               ON CONFLICT (id) DO UPDATE SET phone = $2""",
            [(*each, now) for each in phones.items()],
        )
        answers = dict.fromkeys(phones, granted)
        await consent.record(conn, runtime.secrets, answers, source, actor="test", now=now)


class Texting:
    def __init__(self, runtime, db):
        self.runtime, self.db = runtime, db

    async def queue(self, *numbers, job="closure", body="Closed today", **options):
        now = await self.runtime.clock.now(self.db)
        bodies, until = dict.fromkeys(numbers, body), now + timedelta(hours=2)
        return await jobs.queue(self.db, self.runtime, job, bodies, now=now, useful_until=until, **options)

    async def send(self, after_minutes=0, job="closure"):
        moved = timedelta(minutes=after_minutes)
        await self.db.execute("UPDATE installation SET clock_offset = clock_offset + $1", moved)
        await sender.send_due(self.runtime)
        return await self.read(job)

    async def read(self, job="closure"):
        """Each text's status and its reason, in the order of the numbers."""
        records = await jobs.read(self.db, job, await self.runtime.clock.now(self.db))
        return [f"{record.status} {record.why or ''}".strip() for record in records]

    async def obstacle(self, number):
        return (await consent.obstacles(self.db, self.runtime, [number]))[number]


@pytest.fixture
async def texting(runtime, db, set_clock):
    """Six in the morning, and three guardians who have agreed."""
    await set_clock("2026-03-09T06:00")
    await consenting(runtime, {"an": AN, "binh": BINH, "chi": CHI})
    return Texting(runtime, db)
