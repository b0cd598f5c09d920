"""Runs the work that has come due. Each topic is an activity of that name."""

from collections.abc import Awaitable, Callable
from functools import partial

from temporalio import activity

from activities.due_handlers import HANDLERS
from nhip.daily import channels
from nhip.daily.dispatch import restore
from nhip.runtime import Runtime
from nhip.sending import due_work


class DueWorkActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn
    async def read_due_work(self) -> due_work.Backlog:
        async with self._runtime.pool.acquire() as conn:
            return await due_work.backlog(conn, HANDLERS, await self._runtime.clock.now(conn))

    @activity.defn
    async def send_outbox(self) -> None:
        await _pause_if_restored(self._runtime)
        for channel in channels.of_tick(self._runtime.config):
            await channel.send_due(self._runtime, activity.is_worker_shutdown)


def topic_activity(runtime: Runtime, topic: str) -> Callable[[], Awaitable[int]]:
    @activity.defn(name=topic)
    async def run_topic() -> int:
        await _pause_if_restored(runtime)
        handlers = {topic: partial(HANDLERS[topic], runtime)}
        return await due_work.drain(
            runtime.pool, runtime.clock, handlers, should_stop=activity.is_worker_shutdown
        )

    return run_topic


async def _pause_if_restored(runtime: Runtime) -> None:
    async with runtime.pool.acquire() as conn:
        await restore.pause_if_restored(conn, runtime.config, await runtime.clock.now(conn))
