"""Closes a day, and reverses that while one family's mail waits at RCPT and the other worker is free."""

import asyncio
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

from benchmarks.faults.record import FAMILY, NoticeRow, Record, Reversal
from benchmarks.faults.relay import Relay
from benchmarks.faults.rig import Rig, insist
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.importing.importer import import_folder
from nhip.importing.sample_files import Files
from nhip.school.timetable import closing
from nhip.school.timetable.closure_plans import NewClosure
from nhip.school.timetable.edit_models import Reason
from nhip.school.timetable.editor import editing

FAMILIES = 12
HELD_SECONDS = 2.5
"""Under the workers' SMTP timeout, and long enough for the other worker to look at the outbox."""
PATIENCE_SECONDS = 60


class Reversals:
    def __init__(self, rig: Rig, relay: Relay, record: Record) -> None:
        self._rig, self._relay, self._record = rig, relay, record
        self._days: list[date] = []
        self._one_reversal = asyncio.Lock()

    async def enrol(self, today: date, count: int) -> None:
        """A class with one session for each reversal. Its families take no part in the daily plan."""
        files, folder = Files(today), self._rig.runtime.home / "choir"
        self._days = [today + timedelta(days=30 + n) for n in range(count)]
        files.add("courses", id="choir", slug="choir", title="Choir", created_at=files.at(-400))
        for day in self._days:
            files.add("sessions", id=str(day), course_id="choir", title=str(day), date=str(day))
        for n in range(FAMILIES):
            reach = {"email": f"{FAMILY}{n}@example.com", "phone": f"+849124{n:05}"}
            files.add("people", id=f"f{n}", name=f"Family {n}", locale="en", **reach)
            files.add("enrollments", person_id=f"f{n}", course_id="choir")
            files.add("suppressions", email=f"{FAMILY}{n}@example.com", reason="unsubscribed")
        files.write(folder)
        await import_folder(self._rig.runtime, Scope.unlimited("benchmark"), folder)

    async def reversal(self) -> None:
        # The day may end meanwhile, and a closure left standing would look like a lost reversal.
        await asyncio.shield(self._close_and_reverse(self._days.pop()))

    async def _close_and_reverse(self, day: date) -> None:
        async with self._one_reversal:
            held = self._relay.hold_at_rcpt(FAMILY, HELD_SECONDS)
            closure_id = await insist(partial(self._close, day))
            closing_job = await self._job(closure_id)
            with suppress(TimeoutError):
                await asyncio.wait_for(held.wait(), PATIENCE_SECONDS)
                self._record.faults["closure reversed in flight"] += 1
            await insist(partial(self._reverse, closure_id))
            self._record.reversals.append(Reversal(str(day), closing_job, await self._job(closure_id)))

    async def _close(self, day: date) -> int:
        closure = NewClosure(date=day, message="Storm.", idempotency_key=str(day))
        async with editing(self._rig.runtime, Scope.unlimited("benchmark")) as editor:
            return (await closing.close(editor, closure, COMMAND_LINE)).id

    async def _reverse(self, closure_id: int) -> None:
        async with editing(self._rig.runtime, Scope.unlimited("benchmark")) as editor:
            await closing.reverse(editor, closure_id, Reason(message="It has passed."), COMMAND_LINE)

    async def _job(self, closure_id: int) -> str:
        [(job,)] = await self._rig.fetch("SELECT job FROM closures WHERE id = $1", closure_id)
        return str(job)

    async def read_rows(self) -> None:
        async with self._one_reversal:
            rows = await self._rig.fetch(
                """SELECT job, email, status, delivery_id
                   FROM outbox_mails JOIN addresses a ON a.id = address_id WHERE starts_with(email, $1)""",
                FAMILY,
            )
        self._record.closure_rows = [NoticeRow(*row) for row in rows]
