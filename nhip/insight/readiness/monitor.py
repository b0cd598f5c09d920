"""Watches the alarms from a worker: runs the probes that are due, tells the admins, pings the heartbeat.

It is a plain loop, not a workflow, since it must go on while Temporal is dead.
"""

import asyncio
from datetime import timedelta

import structlog

from nhip.base import installation
from nhip.insight.readiness import alarm_mail, alarm_texts, checklist, heartbeat, probe_results
from nhip.insight.readiness.checks import Probe, Snapshot
from nhip.insight.readiness.results import CheckStatus
from nhip.runtime import Runtime
from nhip.sending import relay_passwords
from nhip.sending.texts import replies

ROUND = timedelta(minutes=1)
POLL_SECONDS = 20
READ_REPLIES_EVERY = timedelta(hours=1)

log = structlog.get_logger()


async def watch(runtime: Runtime) -> None:
    """Runs until it is cancelled."""
    is_first = True
    while True:
        try:
            if is_first:
                await begin(runtime)
                is_first = False
            await run_round(runtime)
        except Exception:
            log.exception("monitor_round_failed")
        await asyncio.sleep(POLL_SECONDS)


async def begin(runtime: Runtime) -> None:
    """Forgets what an earlier nhip.toml called for."""
    async with runtime.pool.acquire() as conn:
        await relay_passwords.forget_replaced(conn, runtime.config, runtime.secrets)
        await probe_results.make_due(conn)


async def run_round(runtime: Runtime) -> None:
    """Does nothing if any worker has begun a round within the last minute."""
    async with runtime.pool.acquire() as conn:
        if not await installation.claim_monitor_round(conn, ROUND):
            return
    await asyncio.gather(*(_probe_if_due(runtime, probe) for probe in checklist.PROBES if probe.every))
    # A rehearsal may run on a copy of the real nhip.toml, and its pings would hide a dead server.
    if runtime.config.rehearsal:
        return
    if runtime.config.sms.provider:
        await replies.catch_up(runtime, READ_REPLIES_EVERY)
    async with runtime.pool.acquire() as conn:
        faults = [alarm.result for alarm in await checklist.alarms(await Snapshot.of(runtime, conn))]
        # In Mailpit the mail would reach nobody, and still count as told.
        if runtime.config.has_relay:
            await alarm_mail.update(runtime, conn, faults)
        if runtime.config.sms.provider:
            await alarm_texts.update(runtime, conn, faults)
    if all(fault.status is not CheckStatus.FAILED for fault in faults):
        await heartbeat.ping(runtime)


async def _probe_if_due(runtime: Runtime, probe: Probe) -> None:
    async with runtime.pool.acquire() as conn:
        is_due = await probe_results.claim(conn, probe.name)
    if is_due:
        await checklist.run_probe(runtime, probe)
