"""Imports the demo school and plays its days, the last of which is today."""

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
from nhip.sending.texts import sender as text_sender
from workflows.client import run_tick

PLAN_HOUR = 7
READING_HOUR = 12
AFTER_THE_HOUR = timedelta(minutes=TICK_MINUTE)


async def play(story: Story, runtime: Runtime, client: Client, app: Starlette, mailpit_url: str) -> None:
    config = runtime.config
    first = config.school.day_of(datetime.now(UTC)) - timedelta(days=SENDING_DAYS)
    await _set_up(story, runtime, first)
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
                report = await run_tick(runtime, client, config.school.at(day, hour) + AFTER_THE_HOUR)
                for name, cause in report.failures.items():
                    raise NhipError(
                        N_("The workflow %(name)s failed: %(cause)s Run `nhip demo` to start again."),
                        name=name,
                        cause=cause,
                    )
            async with runtime.pool.acquire() as conn:
                await runtime.clock.move_to(conn, config.school.at(day, READING_HOUR))
            await readers.read_new_mail(number)
    await story.end(runtime, day)
    await channels.MAIL.send_due(runtime)
    await text_sender.send_due(runtime)


async def _set_up(story: Story, runtime: Runtime, first: date) -> None:
    config, folder = runtime.config, runtime.home / "import"
    async with runtime.pool.acquire() as conn:
        morning = config.school.at(first, PLAN_HOUR)
        await runtime.clock.move_to(conn, morning)
        await settings.update(conn, config, story.settings, kinds=runtime.kinds(), actor=ACTOR, now=morning)
        await story.prepare(conn, folder, first)
    err.print(_("Importing the demo school from %(folder)s…", folder=folder))
    await import_folder(runtime, Scope.unlimited(ACTOR), folder)
