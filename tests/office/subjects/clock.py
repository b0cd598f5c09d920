"""Time passes, and the ticks run."""

from datetime import timedelta

from tests.office.office import NIGHT
from tests.office.registry import action


@action(weight=4, ticks=range(1, 5))
async def wait(office, ticks):
    for _ in range(ticks):
        await office.wait_until(office.next_moment())


@action(weight=4, minutes=[6, 40])
async def wait_minutes(office, minutes):
    await office.wait_until(office.now + timedelta(minutes=minutes))


@action(weight=1, days=[0, 0, 1])
async def wait_until_night(office, days):
    """This is what puts the forecasts to the test."""
    await office.wait_until(office.at(office.day(days), *NIGHT))
