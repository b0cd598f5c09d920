"""The one list that says whether the school is ready to send, and the ways to read it."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from nhip.config import Config
from nhip.insight.readiness import (
    backups,
    bounces,
    certificate,
    domains,
    heartbeat,
    home_files,
    parts,
    probe_results,
    relay,
    school,
    server,
    sign_in,
    texts,
    volume,
    web_address,
)
from nhip.insight.readiness.checks import Check, Probe, Snapshot, Step
from nhip.insight.readiness.results import CheckResult, CheckStatus, worst
from nhip.runtime import Runtime

EACH_ROUND = timedelta(seconds=30)
"""Less than the monitor's minute, so that no round finds the probe not quite due."""

CHECKLIST: tuple[Check | Probe, ...] = (
    Probe("config", home_files.config_files),
    Probe("templates", home_files.templates),
    Probe("playbooks", home_files.playbooks),
    Probe("database", server.database),
    Probe("temporal", parts.temporal, every=EACH_ROUND),
    Probe("web server", parts.web_server, every=EACH_ROUND),
    Check(server.tick, alarm=True),
    Check(server.worker, alarm=True),
    Check(server.disk, Step.ALARMS, alarm=True),
    Check(school.postal_address, Step.LOOK),
    Check(school.senders, Step.SENDERS, can_block=True),
    Check(relay.has_own_mailbox, Step.SENDERS, alarm=True, can_block=True),
    Check(school.offered_languages, Step.LANGUAGES),
    Check(school.reviewers, Step.STAFF),
    Check(sign_in.admin_has_passkey, Step.STAFF),
    Check(web_address.is_set, Step.ADDRESS, can_block=True),
    Probe("public url", web_address.answers, Step.ADDRESS),
    # It is also what notices that the built-in proxy is down.
    Probe("certificate", certificate.lasts, Step.ADDRESS, every=EACH_ROUND),
    Check(relay.is_set, Step.RELAY, can_block=True),
    Probe("smtp", relay.answers, Step.RELAY, every=timedelta(minutes=5)),
    Check(relay.bulk_stream, Step.RELAY),
    Check(relay.took_test_mail, Step.RELAY),
    Probe("dns", domains.records, Step.DNS),
    Check(bounces.are_reported, Step.BOUNCES),
    Check(bounces.mailbox_is_read, Step.BOUNCES, alarm=True),
    Check(school.people, Step.PEOPLE),
    Check(volume.quota, Step.VOLUME, can_block=True),
    Check(volume.pace, Step.VOLUME),
    Check(texts.are_tested, Step.TEXTS),
    Check(texts.can_go, Step.TEXTS, alarm=True),
    Check(texts.have_consent, Step.TEXTS),
    Check(texts.limit_covers_school, Step.TEXTS, alarm=True),
    Check(heartbeat.is_set, Step.ALARMS),
    Check(heartbeat.arrives, Step.ALARMS, alarm=True),
    Check(backups.gap_is_explained, Step.BACKUPS, alarm=True),
    Check(backups.restore_is_dealt_with, alarm=True),
    Check(backups.are_made, Step.BACKUPS, alarm=True),
    Check(school.mode, Step.LIVE),
    Check(school.left_live_mode, Step.LIVE, alarm=True),
    Check(school.stop_is_undone, Step.LIVE, alarm=True),
    Check(school.classes),
)
CHECKS = [one for one in CHECKLIST if isinstance(one, Check)]
PROBES = [one for one in CHECKLIST if isinstance(one, Probe)]


class Alarm(NamedTuple):
    result: CheckResult
    step: Step | None


async def run_checks(snapshot: Snapshot, checks: Iterable[Check] = CHECKS) -> list[CheckResult]:
    return [result for check in checks for result in await check.run(snapshot)]


async def blockers(snapshot: Snapshot) -> list[CheckResult]:
    """What refuses going live."""
    results = await run_checks(snapshot, (check for check in CHECKS if check.can_block))
    return [result for result in results if result.blocks_live]


async def left_to_do(snapshot: Snapshot) -> dict[Step, CheckResult]:
    """The worst fault of each step of Setup that has one, without asking any server."""
    faults: dict[Step, list[CheckResult]] = {step: [] for step in Step}
    for check in CHECKS:
        if check.step:
            faults[check.step] += [result for result in await check.run(snapshot) if result.remedy]
    return {step: worst(found) for step, found in faults.items() if found}


async def alarms(snapshot: Snapshot) -> list[Alarm]:
    """What needs a hand now, without asking any server. In a live school, that includes the blockers."""
    stored, found = await probe_results.latest(snapshot.conn), []
    for one in CHECKLIST:
        if isinstance(one, Probe):
            results = stored.get(one.name, []) if one.every else []
        elif one.alarm:
            results = await one.run(snapshot)
        elif one.can_block and snapshot.is_live:
            results = [
                replace(each, status=CheckStatus.FAILED)
                for each in await one.run(snapshot)
                if each.blocks_live
            ]
        else:
            continue
        found += [Alarm(result, one.step) for result in results if result.remedy]
    return found


async def run_probe(runtime: Runtime, probe: Probe, config: Config | None = None) -> list[CheckResult]:
    """Stores an alarm's result, so that every page says the same."""
    results = await probe.run(runtime.home, config or await runtime.gateway.relay.current_config())
    if probe.every:
        async with runtime.pool.acquire() as conn:
            await probe_results.store(conn, probe.name, results, probe.every)
    return results


async def of_step(runtime: Runtime, step: Step, config: Config | None = None) -> list[CheckResult]:
    """Checks a step of Setup anew. Its probes use `config`, if one is given."""
    listed = [one for one in CHECKLIST if one.step is step]
    probed = {one: await run_probe(runtime, one, config) for one in listed if isinstance(one, Probe)}
    async with runtime.pool.acquire() as conn:
        snapshot = await Snapshot.of(runtime, conn)
        found = [probed[one] if isinstance(one, Probe) else await one.run(snapshot) for one in listed]
    return [result for results in found for result in results]


async def of_steps(runtime: Runtime) -> dict[Step, list[CheckResult]]:
    return dict(zip(Step, await asyncio.gather(*(of_step(runtime, step) for step in Step)), strict=True))
