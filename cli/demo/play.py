"""Imports the demo school and plays its days, the last of which is today."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta

import httpx2
from starlette.applications import Starlette
from temporalio.client import Client

from cli.demo.readers import Readers
from cli.demo.story import ACTOR, SENDING_DAYS, Story
from cli.language import _
from cli.output import err
from nhip.base.errors import NhipError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.daily import channels
from nhip.importing.importer import import_folder
from nhip.members import settings
from nhip.policy.hours import TICK_MINUTE
from nhip.runtime import Runtime
from nhip.sending import due_work
from nhip.sending.texts import sender as text_sender
from workflows.client import run_tick

PLAN_HOUR = 7
READING_HOUR = 12
AFTER_THE_HOUR = timedelta(minutes=TICK_MINUTE)


async def play(story: Story, runtime: Runtime, client: Client, app: Starlette, mailpit_url: str) -> None:
    config = runtime.config
    last = config.school.day_of(datetime.now(UTC))
    first = last - timedelta(days=SENDING_DAYS)
    earlier = [
        last - timedelta(days=n)
        for n in range(story.teaching.days if story.teaching else 0, SENDING_DAYS, -1)
    ]
    await _set_up(story, runtime, min([first, *earlier]), first)
    for day in earlier:
        err.print(f"{day:%a %d %b}: {_('sending the evening roundup…')}")
        await _move_clock(runtime, day, READING_HOUR)
        await _teach(story, runtime, client, day, last)
    await _move_clock(runtime, first, PLAN_HOUR)
    await _change_settings(runtime, story.settings)
    send_hours = config.policy.build().send_hours
    await story.begin(runtime, config.school.at(first + timedelta(days=1), send_hours[0]))
    async with (
        httpx2.AsyncClient(base_url=mailpit_url, trust_env=False, timeout=60) as mailpit,
        httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as site,
    ):
        readers = Readers(mailpit, site, set(config.review.reviewers))
        for number in range(SENDING_DAYS + 1):
            day = first + timedelta(days=number)
            doing = (
                _("sending what was reviewed yesterday, and planning tomorrow…")
                if number
                else _("planning tomorrow…")
            )
            err.print(f"{day:%a %d %b}: {doing}")
            for hour in (PLAN_HOUR, *(send_hours if number else ())):
                await _tick(runtime, client, day, hour)
            await _move_clock(runtime, day, READING_HOUR)
            await readers.read_new_mail(number)
            await _teach(story, runtime, client, day, last)
    await story.end(runtime, day)
    await channels.MAIL.send_due(runtime)
    await text_sender.send_due(runtime)


async def _teach(story: Story, runtime: Runtime, client: Client, day: date, last: date) -> None:
    """The last day's posts are left waiting for their roundup."""
    if not story.teaching:
        return
    await story.teaching.play_day(runtime, day, last)
    if day < last:
        async with runtime.pool.acquire() as conn:
            hour = (await settings.read_or_fail(conn, runtime.config)).roundup_hour
        await _tick(runtime, client, day, hour)
        await _wait_for_roundups(runtime)


async def _wait_for_roundups(runtime: Runtime) -> None:
    """The tick does not wait for what the worker took up by itself, and a roundup goes only on its day."""
    going = """SELECT EXISTS (SELECT FROM outbox_mails
                              WHERE status IN ('waiting', 'sending') AND next_try_at <= $1)"""
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        while await due_work.has_due(conn, now) or await conn.fetchval(going, await runtime.clock.now(conn)):
            await asyncio.sleep(0.1)


async def _tick(runtime: Runtime, client: Client, day: date, hour: int) -> None:
    report = await run_tick(runtime, client, runtime.config.school.at(day, hour) + AFTER_THE_HOUR)
    for name, cause in report.failures.items():
        raise NhipError(
            N_("The workflow %(name)s failed: %(cause)s Run `nhip demo` to start again."),
            name=name,
            cause=cause,
        )


async def _move_clock(runtime: Runtime, day: date, hour: int) -> None:
    async with runtime.pool.acquire() as conn:
        await runtime.clock.move_to(conn, runtime.config.school.at(day, hour))


async def _change_settings(runtime: Runtime, changes: Mapping[str, object]) -> None:
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        await settings.update(conn, runtime.config, changes, kinds=runtime.kinds(), actor=ACTOR, now=now)


async def _set_up(story: Story, runtime: Runtime, day: date, first_plan: date) -> None:
    folder = runtime.home / "import"
    await _move_clock(runtime, day, PLAN_HOUR)
    await _change_settings(runtime, {**story.settings, "mode": "off"})
    async with runtime.pool.acquire() as conn:
        await story.prepare(conn, folder, first_plan)
    err.print(_("Importing the demo school from %(folder)s…", folder=folder))
    await import_folder(runtime, Scope.unlimited(ACTOR), folder)
