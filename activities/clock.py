"""The tick's steps."""

from dataclasses import dataclass

from temporalio import activity

from activities import search_attributes
from nhip.base.db import BULK_SECONDS, time_limit
from nhip.campaigns import tick
from nhip.daily.tick import Agenda
from nhip.insight import weekly_summary
from nhip.members import settings
from nhip.members.settings import Mode
from nhip.runtime import Runtime
from nhip.school.timetable import enrolments


@dataclass(frozen=True)
class Moment:
    """What a workflow cannot find out for itself."""

    hour: int
    mode: Mode
    waits: bool
    searchable: bool


class ClockActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn
    async def read_clock(self) -> Moment:
        config = self._runtime.config
        async with self._runtime.pool.acquire() as conn:
            hour = (await self._runtime.clock.now(conn)).astimezone(config.school.zone).hour
            mode = (await settings.read(conn, config)).mode
        return Moment(hour, mode, config.waits, await search_attributes.available())

    @activity.defn
    async def begin_tick(self) -> Agenda:
        async with self._runtime.pool.acquire() as conn:
            await weekly_summary.ask_if_due(conn, self._runtime.config, await self._runtime.clock.now(conn))
        with time_limit(BULK_SECONDS):
            await enrolments.end_due(self._runtime)
            return await tick.begin(self._runtime)

    @activity.defn
    async def tidy(self) -> None:
        with time_limit(BULK_SECONDS):
            await tick.tidy(self._runtime)
