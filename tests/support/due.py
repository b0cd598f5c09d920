"""Runs the work that is due, and then the outbox, without Temporal."""

from functools import partial

from activities.due_handlers import HANDLERS
from nhip.daily import channels
from nhip.sending import due_work


async def run_due(runtime):
    handlers = {topic: partial(handler, runtime) for topic, handler in HANDLERS.items()}
    tried = await due_work.drain(runtime.pool, runtime.clock, handlers)
    for channel in channels.of(runtime.config):
        await channel.send_due(runtime)
    return tried
