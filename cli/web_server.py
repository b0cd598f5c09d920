"""Serves the web application on a socket until told to stop."""

import asyncio
import gc
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
import uvicorn
from starlette.applications import Starlette

DRAIN_SECONDS = 30

log = structlog.get_logger()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to us.

        Uvicorn would raise the signal again once it had stopped, and so cut short the worker's drain.
        """
        yield


async def serve(app: Starlette, listener: socket.socket, stop: asyncio.Event) -> None:
    # No access log: a feed's URL, like a signed link, is a password.
    server = _Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            server_header=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
    )
    # A page of thousands of rows sets off full collections, which would each scan every module again.
    gc.freeze()
    log.info("web_started", port=listener.getsockname()[1])
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([listener]))
        await stop.wait()
        server.should_exit = True
