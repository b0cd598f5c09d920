"""Keeps a workflow running for each thing that has a life of its own, and wakes it when its rows change.

Whoever changes a row needs no Temporal client: a trigger tells the workers when the change commits.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NoReturn

import structlog
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from activities.queues import MAIN
from nhip.alerts import store as alerts
from nhip.base import wake_ups
from nhip.base.db import Connection
from nhip.importing import jobs
from nhip.kinds.campaigns import store as campaigns
from nhip.runtime import Runtime
from workflows import ids
from workflows.alerts import RunAlert
from workflows.campaigns import RunCampaign
from workflows.connection import if_it_exists
from workflows.due import DueWork
from workflows.imports import RunImport, UndoImport

SWEEP_SECONDS = 60
PAUSE_SECONDS = 0.2
"""A burst of changes wakes a workflow once."""
RETRY_SECONDS = 2
CALL_TIME = timedelta(seconds=10)

log = structlog.get_logger()


async def _just_one(conn: Connection) -> list[None]:
    return [None]


@dataclass(frozen=True)
class Sort:
    name: str
    """In its workflows' ids, and in the triggers that wake them."""
    run: Any
    unfinished: Callable[[Connection], Awaitable[Sequence[int | None]]]
    """The ids that should have a running workflow. Each is the argument of its run."""
    summary: str


SORTS = (
    Sort("due-work", DueWork.run, _just_one, "Runs reminders and notices as they come due"),
    Sort(
        "campaign", RunCampaign.run, campaigns.submitted_ids, "Campaign {}, from its review to its last day"
    ),
    Sort("alert", RunAlert.run, alerts.followed, "The texts of alert {}"),
    Sort("import", RunImport.run, jobs.next_import, "Imports a file from the console, as job {}"),
    Sort("undo", UndoImport.run, jobs.next_undo, "Undoes an import, as job {}"),
)


class Sweep:
    def __init__(self, runtime: Runtime, client: Client) -> None:
        self._runtime = runtime
        self._client = client
        self._seen: dict[str, Sequence[int | None]] = {}

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._listen()
            except Exception as error:
                log.warning("sweep_interrupted", error=type(error).__name__)
            await asyncio.sleep(RETRY_SECONDS)

    async def _listen(self) -> NoReturn:
        async with self._runtime.pool.acquire() as conn, wake_ups.listening(conn) as heard:
            # Anything may have changed while nobody listened.
            await self._pass(conn, {wake_ups.EVERY_SORT})
            while True:
                await asyncio.sleep(PAUSE_SECONDS)
                # Querying the connection that listens also shows whether it has gone silent.
                await self._pass(conn, await heard.take(SWEEP_SECONDS))

    async def wake(self) -> None:
        """Starts whatever is missing, and wakes the rest."""
        async with self._runtime.pool.acquire() as conn:
            await self._pass(conn, {wake_ups.EVERY_SORT})

    async def _pass(self, conn: Connection, changed: Collection[str]) -> None:
        for sort in SORTS:
            unfinished = await sort.unfinished(conn)
            has_changed = sort.name in changed or wake_ups.EVERY_SORT in changed
            for id in unfinished:
                await self._start(sort, id, wake=has_changed)
            for id in set(self._seen.get(sort.name, ())) - set(unfinished):
                await self._wake_if_running(sort, id)
            self._seen[sort.name] = unfinished

    async def _start(self, sort: Sort, id: int | None, *, wake: bool) -> None:
        await self._client.start_workflow(
            sort.run,
            args=[] if id is None else [id],
            id=ids.of(sort.name, id),
            task_queue=MAIN,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            start_signal="wake" if wake else None,
            static_summary=sort.summary.format(id),
            rpc_timeout=CALL_TIME,
        )

    async def _wake_if_running(self, sort: Sort, id: int | None) -> None:
        """Lets a workflow find out that someone has ended its work."""
        run = self._client.get_workflow_handle(ids.of(sort.name, id))
        with if_it_exists():
            await run.signal("wake", rpc_timeout=CALL_TIME)
