"""Wires an installation's runtime into the activities, and runs them with the workflows."""

import asyncio
import gc
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta
from importlib.metadata import version
from typing import Any

import structlog
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.alerts import AlertActivities
from activities.backups import BackupActivities
from activities.campaigns import CampaignActivities
from activities.clock import ClockActivities
from activities.dispatch import DispatchActivities
from activities.due_handlers import HANDLERS
from activities.due_work import DueWorkActivities, topic_activity
from activities.imports import ImportActivities
from activities.interceptor import ActivityInterceptor
from activities.mailbox import MailboxActivities
from activities.planning import PlanningActivities
from activities.queues import AT_ONCE, MAIN, SENDING, SHARDS
from activities.rendering import RenderingActivities
from activities.sending import SendingActivities
from activities.shards import ShardActivities
from cli.backups.tools import LocalTools
from nhip.daily import channels
from nhip.daily.dispatch import restore
from nhip.daily.review.carry_over import carry_over
from nhip.insight.readiness import monitor
from nhip.runtime import Runtime
from workflows import schedules
from workflows.alerts import RunAlert
from workflows.backups import BackUp
from workflows.campaigns import RunCampaign
from workflows.dispatch import SendDay
from workflows.due import DueWork, RunDueWork
from workflows.imports import RunImport, UndoImport
from workflows.mailbox import PollMailbox
from workflows.plan import PlanDay
from workflows.preview import PreviewDay
from workflows.sweep import Sweep
from workflows.tick import Tick

WORKFLOWS: tuple[type, ...] = (
    Tick,
    PlanDay,
    PreviewDay,
    SendDay,
    RunCampaign,
    RunAlert,
    RunImport,
    UndoImport,
    DueWork,
    RunDueWork,
    PollMailbox,
    BackUp,
)
DRAIN = timedelta(minutes=2)
"""How long a stopping worker waits for mail in flight. It usually takes a moment."""
CHECK_SCHEDULES_SECONDS = 60
CHECK_OUTBOX_SECONDS = 1

log = structlog.get_logger()


def workflow_runner() -> SandboxedWorkflowRunner:
    """Workflows take only names and models from these packages, so each run need not import them anew."""
    shared = ("activities", "nhip", "pydantic", "pydantic_core")
    return SandboxedWorkflowRunner(restrictions=SandboxRestrictions.default.with_passthrough_modules(*shared))


def _activities(runtime: Runtime) -> dict[str, list[Callable[..., Any]]]:
    """By task queue."""
    main = _methods(
        AlertActivities(runtime),
        BackupActivities(runtime, LocalTools()),
        CampaignActivities(runtime),
        ClockActivities(runtime),
        DispatchActivities(runtime),
        DueWorkActivities(runtime),
        ImportActivities(runtime),
        MailboxActivities(runtime),
        PlanningActivities(runtime),
        RenderingActivities(runtime),
    )
    return {
        MAIN: main + [topic_activity(runtime, topic) for topic in HANDLERS],
        SHARDS: _methods(ShardActivities(runtime)),
        SENDING: _methods(SendingActivities(runtime)),
    }


def _methods(*groups: object) -> list[Callable[..., Any]]:
    """Every public method is an activity. The SDK refuses one that is not marked as such."""
    found = (member for group in groups for member in inspect.getmembers(group, inspect.ismethod))
    return [method for name, method in found if not name.startswith("_")]


@asynccontextmanager
async def running(runtime: Runtime, client: Client) -> AsyncIterator[None]:
    """Works until the block ends, then finishes and records the mail in flight."""
    async with runtime.pool.acquire() as conn:
        await restore.pause_if_restored(conn, runtime.config, await runtime.clock.now(conn))
    await carry_over(runtime)
    workers = [
        Worker(
            client,
            task_queue=queue,
            # Left out, the SDK makes one by hashing every loaded module, which slows each start.
            build_id=version("nhip"),
            workflows=WORKFLOWS if queue == MAIN else (),
            activities=steps,
            interceptors=[ActivityInterceptor()],
            workflow_runner=workflow_runner(),
            max_concurrent_activities=AT_ONCE[queue],
            graceful_shutdown_timeout=DRAIN,
            # A dead worker's workflows move on after this long.
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        )
        for queue, steps in _activities(runtime).items()
    ]
    async with AsyncExitStack() as stack:
        for worker in workers:
            await stack.enter_async_context(worker)
        try:
            yield
        finally:
            # Together, so that no queue takes new work while another drains.
            await asyncio.gather(*(worker.shutdown() for worker in workers))


def calm_the_collector() -> None:
    """A shard is a few hundred thousand objects with no cycles. Scanning them is a third of a plan."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 100)


async def _watch_outbox(runtime: Runtime, channel: channels.Channel, stop: asyncio.Event) -> None:
    """Sends a notice within a second of its commit, and goes on while Temporal is away."""
    while not stop.is_set():
        try:
            async with runtime.pool.acquire() as conn:
                await restore.pause_if_restored(conn, runtime.config, await runtime.clock.now(conn))
            await channel.send_due(runtime, stop.is_set)
        except Exception:
            log.exception("outbox_run_failed")
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), CHECK_OUTBOX_SECONDS)


async def _keep_schedules(runtime: Runtime, client: Client, stop: asyncio.Event) -> None:
    installed = False
    while not stop.is_set():
        try:
            await schedules.install(client, runtime.config, refresh=not installed)
            installed = True
        except RPCError as error:
            log.warning("schedules_not_checked", status=error.status.name)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), CHECK_SCHEDULES_SECONDS if installed else 2)


async def work_without_temporal(runtime: Runtime, stop: asyncio.Event) -> None:
    """Sends notices and raises alarms, neither of which may wait for Temporal."""
    alarms = asyncio.create_task(monitor.watch(runtime))
    try:
        await asyncio.gather(*(_watch_outbox(runtime, each, stop) for each in channels.of(runtime.config)))
    finally:
        alarms.cancel()


async def serve(runtime: Runtime, client: Client, stop: asyncio.Event) -> None:
    calm_the_collector()
    async with running(runtime, client):
        beside = asyncio.create_task(work_without_temporal(runtime, stop))
        sweep = asyncio.create_task(Sweep(runtime, client).run())
        log.info("worker_started", namespace=client.namespace)
        try:
            await _keep_schedules(runtime, client, stop)
        except BaseException:
            beside.cancel()
            raise
        finally:
            sweep.cancel()
    # Only now, or the plan would go on sending for as long as the outbox takes to stop.
    await beside
