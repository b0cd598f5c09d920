"""Merges staged rows into the school's tables in one transaction, all or none."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from weakref import WeakKeyDictionary

import asyncpg

from nhip.base import audit
from nhip.base.db import BULK_SECONDS, Connection, time_limit
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.calendar import notices as session_notices
from nhip.calendar import revisions
from nhip.calendar.after_write import after_people_write, after_write
from nhip.calendar.news import NotifyOptions
from nhip.notices import mailing as notice_mailing
from nhip.runtime import Runtime
from nhip.school import address_rows, alerts, hand_edits, merged_rows, staging
from nhip.school.batch import Batch
from nhip.school.entities import text_consents
from nhip.school.entities.base import Entity
from nhip.school.entities.mail import SUPPRESSIONS
from nhip.school.matching import remembered
from nhip.school.matching.questions import NearMatchError
from nhip.school.report import RefusedError, Report, totals

WHO_FOLLOWS = ("people", "enrollments")
LOCK = 0x6E686970_03
CONNECTIONS = 3
_queues: WeakKeyDictionary[Runtime, asyncio.Semaphore] = WeakKeyDictionary()


async def lock_records(conn: Connection) -> None:
    """Puts imports, batches and erasures in one order, so that each one's checks hold until it commits."""
    await conn.execute("SELECT pg_advisory_xact_lock($1)", LOCK)


@dataclass
class Merge:
    runtime: Runtime
    conn: Connection
    now: datetime
    actor: str
    reports: list[Report] = field(default_factory=list)
    import_id: int | None = None
    in_calendar: set[str] = field(default_factory=set)
    """The entities among the reports' that the calendar must follow."""
    notify: NotifyOptions | None = None
    """Left out, the setting `imported_changes` chooses who is told."""

    def batch(self, entity: Entity, source: str) -> Batch:
        self.reports.append(report := Report(entity.name, source))
        if entity.in_calendar:
            self.in_calendar.add(entity.name)
        config, secrets = self.runtime.config, self.runtime.secrets
        table = f"staged_{entity.name}_{len(self.reports)}"
        return Batch(
            self.conn, config, secrets, self.actor, self.now, report, table, import_id=self.import_id
        )

    async def upsert(self, batch: Batch, entity: Entity, refusal: str | None) -> None:
        """`refusal` is the advice with which bad rows refuse everything. Without it they are left out."""
        await self.lock()
        await merged_rows.redirect(batch, entity)
        await staging.resolve(batch, entity)
        if batch.questions.counts:
            # A file that is refused anyway is not worth the answers.
            _refuse_bad_rows(batch.report, refusal)
            raise NearMatchError(batch.report.source, batch.questions)
        await staging.check(batch, entity)
        _refuse_bad_rows(batch.report, refusal)
        if batch.stranded:
            await _rescue_opt_outs(batch)
        await staging.write(batch, entity)
        if batch.report.refused and batch.noes_to_texts:
            await text_consents.rescue_noes(batch)
        if batch.import_id:
            await remembered.keep(batch)
        # The rows that these imply for other entities are checked only as they are written.
        _refuse_bad_rows(batch.report, refusal)

    async def count_or_end_missing(self, batch: Batch, entity: Entity, end: bool) -> None:
        if not entity.ending:
            return
        live = ", ".join(f"'{status}'" for status in entity.ending.live)
        missing = f"t.status IN ({live}) AND NOT EXISTS (SELECT FROM {batch.table} s WHERE {entity.match})"
        missing += f" AND {entity.ending.covered.format(staged=batch.table)}"
        if end:
            batch.report.ended = await entity.end(batch, await hand_edits.spare(batch, entity, missing))
        else:
            batch.report.missing = await batch.count(f"{entity.table} t WHERE {missing}")

    async def lock(self) -> None:
        """Writers take turns, but only from here on: reading a long file holds nobody up."""
        await lock_records(self.conn)


def _refuse_bad_rows(report: Report, refusal: str | None) -> None:
    report.problems.sort(key=lambda problem: problem.row)
    if report.refused and refusal:
        report.added = report.changed = report.unchanged = report.opted_out = 0
        raise RefusedError(report, refusal)


async def _rescue_opt_outs(batch: Batch) -> None:
    """Applies the opt-outs of skipped rows. A bad date elsewhere in the row must not cancel one."""
    wishes = replace(batch, table="staged_wishes")
    await staging.load(wishes, SUPPRESSIONS, SUPPRESSIONS.columns[:2], batch.stranded)
    await address_rows.ensure(wishes)
    await address_rows.opt_out(wishes, f"SELECT address_id, reason, at FROM {wishes.table}")
    await staging.drop(wishes)


@asynccontextmanager
async def _transaction(runtime: Runtime) -> AsyncIterator[Connection]:
    # Batches that wait behind a long import must not hold the connections that an unsubscribe needs.
    queue = _queues.setdefault(runtime, asyncio.Semaphore(CONNECTIONS))
    try:
        with time_limit(BULK_SECONDS):
            async with queue, runtime.pool.acquire() as conn, conn.transaction():
                yield conn
    except asyncpg.DeadlockDetectedError:
        raise ConflictError(
            N_("The same rows were being changed elsewhere, so nothing was written. Try again.")
        ) from None
    except asyncpg.ExclusionViolationError:
        raise ConflictError(
            N_(
                "A mentor or a guardian would be in two booked slots at once, so nothing was written."
                " Move or cancel one of the two bookings first."
            )
        ) from None


@asynccontextmanager
async def merging(runtime: Runtime, actor: str, action: str, dry_run: bool) -> AsyncIterator[Merge]:
    """A dry run does all the work, so that its report is exact, and then rolls it back."""
    async with _transaction(runtime) as conn:
        if dry_run:
            await conn.execute("SAVEPOINT untouched")
        await conn.execute("SET LOCAL work_mem = '32MB'")
        merge = Merge(runtime, conn, await runtime.clock.now(conn), actor)
        yield merge
        if dry_run:
            await conn.execute("ROLLBACK TO untouched")
            return
        written = [report for report in merge.reports if report.wrote]
        for report in written:
            if report.entity != "activity":
                counts = totals([report]) | {"deleted": report.deleted}
                file = {"file": report.source} if merge.import_id else {}
                await audit.record(conn, merge.now, actor, action, report.entity, file | counts)
        if any(report.entity in merge.in_calendar for report in written) or await revisions.are_behind(conn):
            owed = await after_write(conn, runtime.config, merge.now, merge.notify)
            # Left to settle, a household would get a mail for each course.
            if merge.notify and (ids := [change.id for change in owed if change.type == "session"]):
                await session_notices.tell(conn, runtime.config, ids, merge.now)
        elif any(report.entity in WHO_FOLLOWS for report in written):
            await after_people_write(conn, merge.now)
        await notice_mailing.follow_audience(conn, merge.now)
        await alerts.recheck(conn, runtime.config, merge.now)
