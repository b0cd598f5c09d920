import asyncio
import shlex
import sys
from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from pathlib import Path

import click

from cli import home, launch, serving, web_server
from cli.demo import lakeside, phones, roundups, sao_mai, school, summary
from cli.demo.play import play
from cli.demo.story import Story
from cli.language import _
from cli.output import err, json_option, out, print_json, show_url
from cli.stack import local
from nhip.access.sign_in import console_link
from web.app import create_app

STORIES = {"general": lakeside.STORY, "portal": sao_mai.STORY}


@click.command()
@click.option(
    "--preset",
    type=click.Choice(list(STORIES)),
    default="portal",
    help="general is a music school in Chicago. portal, the default, is a Vietnamese school with a portal.",
)
@click.option("--exit", "then_exit", is_flag=True, help="Stop after the summary.")
@click.option("--fresh", is_flag=True, help="Throw the earlier demo away, and play it again.")
@json_option
def command(preset: str, then_exit: bool, fresh: bool, as_json: bool) -> None:
    """Play a few days of an invented school, and stay up to be looked at.

    It is a rehearsal on local servers, in a home of its own: the folder `demo` or `demo-general` in
    NHIP_HOME. A second run carries on where the first stopped.
    """
    # The environment may name a real database or relay.
    home.ignore_environment()
    story = STORIES[preset]
    folder = home.named() / story.folder
    school.adopt(folder)
    with local.claimed(folder) as lock:
        if fresh or not (folder / school.PLAYED).exists():
            school.start_afresh(folder, story)
        else:
            err.print(
                _(
                    "Opening the demo that was played earlier. `%(command)s --fresh` plays it again.",
                    command=story.command,
                )
            )
        err.print(_("Starting PostgreSQL, Temporal and Mailpit…"))
        with launch.stack(folder, lock) as stack:
            if not home.run(_run(story, stack, then_exit, as_json)):
                raise click.Abort


async def _run(story: Story, stack: launch.Stack, then_exit: bool, as_json: bool) -> bool:
    """Plays or reopens the demo. Returns False if it was stopped before the days were played."""
    stop = serving.stop_on_signals()
    urls = home.urls(stack.home, stack.config)
    async with AsyncExitStack() as parts:
        if story.has_texts:
            sms = await parts.enter_async_context(phones.provider(str(urls["mail_ui_url"])))
            stack = replace(stack, config=stack.config.model_copy(update={"sms": sms}))
        runtime, client = await parts.enter_async_context(launch.working(stack, stop))
        app = create_app(runtime, client)
        if not (stack.home / school.PLAYED).exists():
            playing = asyncio.create_task(play(story, runtime, client, app, str(urls["mail_ui_url"])))
            await asyncio.wait([playing, asyncio.create_task(stop.wait())], return_when="FIRST_COMPLETED")
            if playing.cancel():
                return False
            playing.result()
            (stack.home / school.PLAYED).touch()
        played = await summary.read(runtime)
        week = story.teaching and await roundups.read(runtime, str(urls["mail_ui_url"]), story.parent)
        urls["console_url"] = await console_link(runtime)
        if as_json:
            print_json({"home": stack.home, **urls, **asdict(played), "week": week and asdict(week)})
        else:
            summary.show(played)
            if week:
                roundups.show(week)
            _show_ways_in(story, stack, urls, played, then_exit)
        sys.stdout.flush()
        if not then_exit:
            await web_server.serve(app, stack.listener, stop)
    return True


def _show_ways_in(
    story: Story, stack: launch.Stack, urls: dict[str, str | None], played: summary.Summary, stopped: bool
) -> None:
    summary.heading(
        _("Stopped. `%(command)s` opens it again at", command=story.command)
        if stopped
        else _("Look around (Ctrl-C stops it)")
    )
    show_url(_("Console"), str(urls["console_url"]))
    home.show_urls(stack.home, stack.config)
    show_url(_("Reviewers"), f"{urls['mail_ui_url']}/search?q=to:{stack.config.review.reviewers[0]}")
    show_url(
        _("Calendar"),
        _(
            "%(web_url)s/calendar (as %(parent)s; the code arrives in Mailpit)",
            web_url=urls["web_url"],
            parent=story.parent,
        ),
    )
    if story.teaching:
        show_url(
            _("Teaching"),
            _(
                "%(web_url)s/teaching (as %(teacher)s; the code arrives in Mailpit)",
                web_url=urls["web_url"],
                teacher=story.teaching.teacher,
            ),
        )
    show_url(_("Timetable"), f"{urls['web_url']}/admin/timetable")
    show_url(_("Campaigns"), f"{urls['web_url']}/admin/campaigns")
    show_url(_("Closure"), f"{urls['web_url']}/admin/closures/1")
    if story.has_texts:
        show_url("SMS", f"{urls['mail_ui_url']}/search?q=to:{phones.DOMAIN}")
    show_url(_("Events"), f"{urls['web_url']}/events")
    if stopped:
        return
    program = Path(sys.argv[0])
    nhip = "./run" if program.parent == Path.cwd() / ".venv" / "bin" else "nhip"
    summary.heading(_("In another terminal"))
    out.print(f"  export NHIP_HOME={shlex.quote(str(stack.home))}")
    out.print(f"  {nhip} explain {played.someone} --date {played.last_day}")
    out.print(f"  {nhip} plan {played.days[-1].date}")
