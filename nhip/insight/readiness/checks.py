"""The two sorts of check, and what each is given."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path

from nhip.base.db import Connection
from nhip.base.errors import NhipError
from nhip.base.i18n import N_, Text
from nhip.config import Config
from nhip.insight.readiness.results import CheckResult, failed
from nhip.mail import branding
from nhip.members import settings
from nhip.members.settings import Mode, Settings
from nhip.runtime import Runtime

ANSWER_SECONDS = 10
PROBE_SECONDS = 25

Found = CheckResult | Iterable[CheckResult] | None


class Step(StrEnum):
    """The pages of Setup, in order."""

    LOOK = "look"
    SENDERS = "senders"
    LANGUAGES = "languages"
    STAFF = "staff"
    ADDRESS = "address"
    RELAY = "relay"
    DNS = "dns"
    BOUNCES = "bounces"
    PEOPLE = "people"
    VOLUME = "volume"
    TEXTS = "texts"
    ALARMS = "alarms"
    BACKUPS = "backups"
    LIVE = "live"


@dataclass(frozen=True)
class Snapshot:
    conn: Connection
    home: Path
    config: Config
    """With the console's branding."""
    settings: Settings
    now: datetime

    @classmethod
    async def take(cls, conn: Connection, home: Path, config: Config, now: datetime) -> "Snapshot":
        current = await settings.read_or_fail(conn, config)
        return cls(conn, home, await branding.applied(conn, config), current, now)

    @classmethod
    async def of(cls, runtime: Runtime, conn: Connection) -> "Snapshot":
        return await cls.take(conn, runtime.home, runtime.config, await runtime.clock.now(conn))

    @property
    def is_live(self) -> bool:
        return self.settings.mode is Mode.LIVE


@dataclass(frozen=True)
class Check:
    """Reads the database, the config or this machine, and is run whenever its result is wanted."""

    function: Callable[[Snapshot], Found | Awaitable[Found]]
    step: Step | None = None
    alarm: bool = False
    """Its faults show on the home page and are mailed to the admins. A failure stops the heartbeat."""
    can_block: bool = False
    """It may return a `blocker`."""

    async def run(self, school: Snapshot) -> list[CheckResult]:
        return await _listed(self.function(school))


@dataclass(frozen=True)
class Probe:
    """Asks another server, or is slow. It needs no database, and holds no connection while it waits."""

    name: str
    function: Callable[[Path, Config], Found | Awaitable[Found]]
    step: Step | None = None
    every: timedelta | None = None
    """Given, it is an alarm: a worker runs it this often, and the home page shows the stored result."""

    async def ask(self, home: Path, config: Config) -> list[CheckResult]:
        return await _listed(self.function(home, config))

    async def run(self, home: Path, config: Config) -> list[CheckResult]:
        """Silence and errors are failures."""
        try:
            return await asyncio.wait_for(self.ask(home, config), PROBE_SECONDS)
        except TimeoutError:
            return [no_answer(self.name, PROBE_SECONDS)]
        except NhipError as error:
            return [failed(self.name, error, Text(N_("Correct it, and check again.")))]


def no_answer(check: str, seconds: int) -> CheckResult:
    silent = Text(N_("No answer in %(check_seconds)s seconds."), check_seconds=seconds)
    return failed(check, silent, Text(N_("Check the server and the network.")))


async def _listed(found: Found | Awaitable[Found]) -> list[CheckResult]:
    ready = await found if isinstance(found, Awaitable) else found
    return [ready] if isinstance(ready, CheckResult) else list(ready or ())
