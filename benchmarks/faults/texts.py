"""Sends urgent notices by text while the provider misbehaves, and has some families reply STOP halfway."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from random import Random
from urllib.parse import urlencode

from benchmarks.faults.record import Record, Stop, Text, TextRow, next_moment
from benchmarks.faults.rig import Rig, insist
from benchmarks.text_providers import StandIn
from nhip.base.permissions import COMMAND_LINE
from nhip.feedback import texts as feedback
from nhip.importing.importer import import_folder
from nhip.importing.sample_files import Files
from nhip.mail.writing import WrittenText
from nhip.notices import sending as notice_sending
from nhip.notices.audience import Audience
from nhip.sending.texts import consent

PHONES = 60
STOPS_AN_ALERT = 4
PATIENCE_SECONDS = 120
MISBEHAVIOURS = (429, 500, 503, "silence")


def phone(n: int) -> str:
    return f"+849123{n:05}"


class Texts:
    def __init__(self, rig: Rig, carrier: StandIn, record: Record, random: Random) -> None:
        self._rig, self._carrier, self._record, self._random = rig, carrier, record, random
        self._one_alert = asyncio.Lock()
        carrier.delay = 0.2

    async def enrol(self, today: date) -> None:
        """A class whose members have no address. They and the families of closures agree to texts."""
        runtime = self._rig.runtime
        files, folder = Files(today), runtime.home / "band"
        files.add("courses", id="band", slug="band", title="Band", created_at=files.at(-400))
        for n in range(PHONES):
            files.add("people", id=f"t{n}", name=f"Player {n}", phone=phone(n))
            files.add("enrollments", person_id=f"t{n}", course_id="band")
        files.write(folder)
        await import_folder(runtime, COMMAND_LINE, folder)
        async with runtime.pool.acquire() as conn:
            agreed = {
                row[0]: True for row in await conn.fetch("SELECT id FROM people WHERE phone IS NOT NULL")
            }
            now = self._rig.clock.now()
            await consent.record(
                conn, runtime.secrets, agreed, consent.Source.OFFICE, actor="harness", now=now
            )

    async def alert(self) -> None:
        await asyncio.shield(self._alert())

    async def _alert(self) -> None:
        async with self._one_alert:
            with self._rig.keeping_the_hour():
                for answer in self._random.sample(MISBEHAVIOURS, len(MISBEHAVIOURS)):
                    self._carrier.answers += [*[""] * self._random.randint(2, 8), answer]
                    self._record.faults[f"provider of texts: {answer}"] += 1
                name, before = f"Alert {next_moment()}", len(self._carrier.texts)
                texts, to = {"vi": WrittenText(subject=name, body=name)}, Audience(course_id="band")
                send = partial(notice_sending.send, self._rig.runtime, to, texts, name, COMMAND_LINE)
                notice = await insist(partial(send, despite_stop=False, urgent=True))
                [(alert_id,)] = await self._rig.fetch("SELECT id FROM alerts WHERE notice_id = $1", notice.id)
                self._record.alerts[alert_id] = {phone(n) for n in range(PHONES)}
                with suppress(TimeoutError):  # The judge names the texts that were left.
                    async with asyncio.timeout(PATIENCE_SECONDS):
                        while len(self._carrier.texts) == before:
                            await asyncio.sleep(0.02)
                        await self._reply_stop(before)
                        await self._until_over()

    async def _reply_stop(self, before: int) -> None:
        """From numbers whose text is still to come."""
        done = {text.to for text in self._carrier.texts[before:]} | self._record.stops.keys()
        left = sorted({phone(n) for n in range(PHONES)} - done)
        for number in self._random.sample(left, min(STOPS_AN_ALERT, len(left))):
            call = self._carrier.reply(number, "STOP")
            headers = call["headers"] | {"content-type": "application/x-www-form-urlencoded"}
            webhook = self._carrier.name, "", headers, urlencode(call["data"]).encode(), datetime.now(UTC)
            await insist(partial(feedback.receive, self._rig.runtime, *webhook))
            taken = len(self._carrier.texts)
            claimed = await self._rig.fetch(
                """SELECT a.id FROM outbox o JOIN phone_numbers n ON n.id = o.number_id
                   JOIN alerts a ON 'text:' || a.job = o.job WHERE n.number = $1 AND state = 'claimed'""",
                number,
            )
            self._record.stops[number] = Stop(taken, {row[0] for row in claimed})
            self._record.faults["STOP by text"] += 1

    async def _until_over(self) -> None:
        while await self._rig.fetch("SELECT FROM outbox WHERE number_id IS NOT NULL AND state = 'waiting'"):
            await asyncio.sleep(0.5)

    async def read_rows(self) -> None:
        async with self._one_alert:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._until_over(), PATIENCE_SECONDS)
        rows = await self._rig.fetch(
            """SELECT a.id, n.number, CASE WHEN o.state = 'claimed' THEN d.status ELSE o.state END
               FROM outbox o JOIN phone_numbers n ON n.id = o.number_id
               JOIN alerts a ON 'text:' || a.job = o.job
               LEFT JOIN deliveries d ON d.id = o.delivery_id"""
        )
        self._record.text_rows = [TextRow(*row) for row in rows]
        pairs = await self._rig.fetch(
            """SELECT closed.id, back.id FROM alerts closed JOIN alerts back USING (closure_id)
               WHERE back.is_reversal AND NOT closed.is_reversal"""
        )
        self._record.reversed_alerts = {row[0]: row[1] for row in pairs}
        links = self._rig.runtime.links
        self._record.texts = [
            Text(links.read_alert(text.body.partition("/a/")[2].split()[0]).alert_id, text.to)
            for text in self._carrier.texts
        ]
