"""A whole installation in rehearsal: the web application, a worker, Temporal, PostgreSQL and a relay."""

import asyncio
import uuid
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, timedelta

import httpx2
from structlog.testing import capture_logs

import worker
from benchmarks.text_providers import stand_in
from nhip.access import tokens
from nhip.base import wake_ups
from nhip.base.permissions import Scope
from nhip.calendar import agenda
from nhip.calendar.times import Span
from nhip.daily import channels
from nhip.runtime import open_runtime
from tests.office.office import OPENS_AT
from tests.support.general import ADMIN, general_config
from tests.support.smtp import smtp_server
from tests.support.web import login_cookie
from web.app import create_app
from web.guards import LOGIN_COOKIE
from workflows import ids
from workflows.client import run_tick
from workflows.connection import connect, ensure_namespace
from workflows.sweep import Sweep

REVIEWERS = ("dana@example.org", "lee@example.org")


class StepwiseSweep(Sweep):
    """Wakes the workflows when the database says so, as a worker does, and knows when they are at rest."""

    def __init__(self, runtime, client, conn, heard):
        super().__init__(runtime, client)
        self._conn, self._heard, self._runs = conn, heard, set()

    async def until_idle(self):
        while True:
            busy = [id for id in list(self._runs) if await self._is_busy(id)]
            # Notifications come before the answer.
            await self._conn.execute("SELECT 1")
            if changed := await self._heard.take(0):
                await self._pass(self._conn, changed)
                self._runs |= {ids.of(sort, id) for sort, seen in self._seen.items() for id in seen}
            elif busy:
                await asyncio.sleep(0.05)
            else:
                return

    async def _is_busy(self, id):
        run = (await self._client.get_workflow_handle(id).describe()).raw_description
        if run.workflow_execution_info.HasField("close_time"):
            self._runs.remove(id)
            return False
        self._runs |= {child.workflow_id for child in run.pending_children}
        is_child = run.workflow_execution_info.HasField("parent_execution")
        return (
            is_child
            or run.pending_children
            or run.pending_activities
            or run.HasField("pending_workflow_task")
        )


class School:
    staff = (ADMIN, *REVIEWERS)

    def __init__(self, runtime, temporal, sweep, smtp, carrier, log, admin, program, stranger):
        self.runtime, self.temporal, self._sweep, self.smtp, self._log = runtime, temporal, sweep, smtp, log
        self.carrier = carrier
        self.admin, self.program, self.stranger = admin, program, stranger
        self.reviewers = runtime.config.review.reviewers

    async def move_clock(self, moment):
        """Also runs that hour's tick, unless it has run."""
        assert not (await run_tick(self.runtime, self.temporal, moment)).failures

    async def settle(self):
        """Does what a serving worker does between ticks, and waits for its end."""
        await self._sweep.until_idle()
        await channels.MAIL.send_due(self.runtime)
        await self._sweep.until_idle()
        assert not [entry for entry in self._log if entry.get("exc_info")]

    async def agenda(self, email):
        """The sessions that this address is shown, from the opening day on and beyond the API's 60 days."""
        zone = self.runtime.config.school.zone
        start = OPENS_AT.replace(tzinfo=zone).astimezone(UTC)
        async with self.runtime.pool.acquire() as conn:
            address_id = await conn.fetchval("SELECT id FROM addresses WHERE email = $1", email)
            items = await agenda.read(conn, address_id, Span(start, start + timedelta(days=1000)), zone)
        return [item for item in items if item.type == "session"]

    async def run_ids(self):
        """By session. The API does not say which run a session is of."""
        async with self.runtime.pool.acquire() as conn:
            return dict(await conn.fetch("SELECT session_id, run_id FROM weekly_run_sessions"))

    async def now(self):
        async with self.runtime.pool.acquire() as conn:
            return (await self.runtime.clock.now(conn)).astimezone(UTC)


@asynccontextmanager
async def open_school(home, database_url, temporal_address, reviewers=REVIEWERS):
    async with AsyncExitStack() as stack:
        log = stack.enter_context(capture_logs())
        smtp = await stack.enter_async_context(smtp_server())
        services = {"temporal_address": temporal_address, "temporal_namespace": f"test-{uuid.uuid4().hex}"}
        changes = {"services": services, "review": {"reviewers": reviewers}, "access": {"login_days": 90}}
        public_url = general_config(database_url, smtp, changes).school.public_url
        carrier = await stack.enter_async_context(stand_in("twilio", public_url))
        changes["sms"] = carrier.settings
        # With one connection, a relay that hangs has all the mail that is in flight.
        config = general_config(database_url, smtp, changes | {"smtp": {"connections": 1}})
        runtime = await stack.enter_async_context(open_runtime(home, config))
        temporal = await connect(config)
        await ensure_namespace(temporal, timedelta(days=1), {})
        await stack.enter_async_context(worker.running(runtime, temporal))
        conn = await stack.enter_async_context(runtime.pool.acquire())
        sweep = StepwiseSweep(
            runtime, temporal, conn, await stack.enter_async_context(wake_ups.listening(conn))
        )
        await runtime.clock.move_to(conn, now := OPENS_AT.replace(tzinfo=config.school.zone))
        made = await tokens.create(conn, Scope.unlimited("test"), [tokens.TokenScope.INGEST], "test", now)
        transport = httpx2.ASGITransport(create_app(runtime, temporal))
        clients = [
            await stack.enter_async_context(
                httpx2.AsyncClient(transport=transport, base_url=config.school.public_url, **credentials)
            )
            for credentials in (
                {"cookies": {LOGIN_COOKIE: await login_cookie(runtime, ADMIN)}},
                {"headers": {"Authorization": f"Bearer {made.token}"}},
                {},
            )
        ]
        yield School(runtime, temporal, sweep, smtp, carrier, log, *clients)
