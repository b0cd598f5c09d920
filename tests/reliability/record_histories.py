"""Saves a history of every workflow for the replay test: `python -m tests.reliability.record_histories`.

It writes to the folder `unreleased`: all of them, or those that are named after the command. At a release,
rename that to the version. A release's folder is never written again, and must go on replaying for as long
as a run that it started could still be open.
"""

import asyncio
import json
import os
import socket
import sys
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from temporalio.client import WorkflowFailureError

import worker
from activities.planning import PlanRequest
from activities.queues import MAIN
from benchmarks.faults import school
from benchmarks.faults.record import Record
from benchmarks.faults.relay import Misdeed, Phase, Relay
from benchmarks.faults.rig import Clock
from benchmarks.installation import installation
from benchmarks.servers import servers
from benchmarks.text_providers import stand_in
from nhip.base import log
from nhip.base.permissions import COMMAND_LINE
from nhip.campaigns import actions
from nhip.importing import undo, uploads
from nhip.insight import weekly_summary
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.model import CampaignText, Content
from nhip.mail.writing import WrittenText
from nhip.members import settings
from nhip.notices import sending as notice_sending
from nhip.notices.audience import Audience
from nhip.sending import due_work
from tests.support.texts import AN, consenting
from workflows import ids
from workflows.client import run_tick, start_backup
from workflows.connection import connect
from workflows.sweep import Sweep

FOLDER = Path(__file__).with_name("histories") / "unreleased"
EVE, DAY = date(2026, 3, 9), date(2026, 3, 10)


async def play(runtime, client, relay):
    """Returns the workflow id to save under each name."""
    at = runtime.config.school.at
    await school.enrol(runtime, EVE, people=8)
    async with runtime.pool.acquire() as conn:
        changes, kinds = school.SETTINGS | {"per_minute": 6000}, runtime.kinds()
        await settings.update(conn, runtime.config, changes, kinds=kinds, actor="recorder", now=at(EVE))
    await run_tick(runtime, client, at(EVE, 7) + timedelta(minutes=7))
    await run_tick(runtime, client, at(DAY, 8))
    await client.execute_workflow("PlanDay", PlanRequest(DAY + timedelta(1)), id="PlanDay", task_queue=MAIN)
    await add_a_task(runtime)
    await client.execute_workflow("RunDueWork", id="RunDueWork", task_queue=MAIN)
    await start_backup(client)
    await client.get_workflow_handle(ids.BACKUP_NOW).result()
    with suppress(WorkflowFailureError):
        await client.execute_workflow("PollMailbox", id="PollMailbox", task_queue=MAIN)

    relay.arm(Misdeed.THROTTLE, Phase.MAIL)
    ticking = asyncio.create_task(run_tick(runtime, client, at(DAY, 11)))
    # Long enough for the dispatch to be backing off.
    await asyncio.sleep(70)
    await client.get_workflow_handle(ids.hourly("send", DAY, 11)).cancel()
    await ticking
    campaign = await play_a_campaign(runtime, client)
    return await play_an_import(runtime, client) | {
        "tick": ids.hourly("tick", DAY, 8),
        "plan": ids.hourly("plan", DAY, 7),
        "plan-refused": "PlanDay",
        "preview": ids.hourly("preview", DAY, 7),
        "send": ids.hourly("send", DAY, 8),
        "send-throttled-then-cancelled": ids.hourly("send", DAY, 11),
        "due-work": "RunDueWork",
        "due-work-woken": ids.DUE_WORK,
        "campaign": campaign,
        "alert": await play_an_alert(runtime, client),
        "backup": ids.BACKUP_NOW,
        "mailbox-failed": "PollMailbox",
    }


async def add_a_task(runtime):
    async with runtime.pool.acquire() as conn:
        await due_work.schedule(conn, weekly_summary.TOPIC, str(EVE), await runtime.clock.now(conn))


async def play_a_campaign(runtime, client):
    """It waits for its approval and for its time, and is sent. The due work is woken meanwhile."""
    config, sweep = runtime.config, asyncio.create_task(Sweep(runtime, client).run())
    send_at = config.school.at(DAY + timedelta(2), 9)
    content = Content(texts={"vi": CampaignText(subject="Tin", body="Mới.")}, everyone=True, send_at=send_at)
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        campaign = await store.create(conn, COMMAND_LINE, config, "News", content, now=now)
        await actions.submit(runtime, COMMAND_LINE, campaign.id)
        await asyncio.sleep(3)
        await add_a_task(runtime)
        await actions.approve(runtime, campaign.id, 1, reviewer=config.review.reviewers[0])
        await asyncio.sleep(3)
        await runtime.clock.move_to(conn, send_at - timedelta(seconds=5))
    await client.get_workflow_handle(name := ids.of("campaign", campaign.id)).result()
    sweep.cancel()
    return name


async def play_an_import(runtime, client):
    """A file is imported, and that is undone. Returns the two workflows' ids."""
    sweep, runs = Sweep(runtime, client), {"import": ids.of("import", 1), "undo": ids.of("undo", 2)}
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        upload_id = await uploads.keep(conn, COMMAND_LINE, "list.csv", "people", b"id\nnewcomer\n", now)
        await uploads.submit(conn, COMMAND_LINE, await uploads.get(conn, COMMAND_LINE, upload_id))
        await sweep.wake()
        done = await client.get_workflow_handle(runs["import"]).result()
        await undo.submit(conn, COMMAND_LINE, done["import_id"], now)
        await sweep.wake()
        await client.get_workflow_handle(runs["undo"]).result()
    return runs


async def play_an_alert(runtime, client):
    """Its text waits for ten minutes, and it is woken before and after."""
    await consenting(runtime, {"p0": AN})
    texts, later = {"vi": WrittenText(subject="Gấp", body="Về sớm.")}, {"text_after_minutes": 10}
    notice = await notice_sending.send(
        runtime, Audience(all=True), texts, "k", COMMAND_LINE, despite_stop=False, urgent=True, **later
    )
    sweep = Sweep(runtime, client)
    async with runtime.pool.acquire() as conn:
        for minutes in (1, 11, 2000):
            await runtime.clock.move_to(conn, notice.sent_at + timedelta(minutes=minutes))
            await sweep.wake()
            await asyncio.sleep(2)
    await client.get_workflow_handle(name := ids.of("alert", 1)).result()
    return name


def anonymous(text):
    """Without this machine's name and paths, and with one event a line."""
    text = text.replace(f"{os.getpid()}@{socket.gethostname()}", "recorder")
    history = json.loads(
        text, object_hook=lambda fields: {k: v for k, v in fields.items() if k != "stackTrace"}
    )
    events = ",\n".join(json.dumps(event, separators=(",", ":")) for event in history["events"])
    return f'{{"events":[\n{events}\n]}}\n'


async def record(names):
    relay = Relay(Record(), Clock().now, connections_when_limited=1)
    async with await asyncio.start_server(relay.converse, "127.0.0.1", 0, limit=2**20) as listener:
        smtp = {"url": f"smtp://127.0.0.1:{listener.sockets[0].getsockname()[1]}"}
        with servers() as on:
            async with (
                stand_in("twilio", "") as carrier,
                installation(on, {"smtp": smtp, "sms": carrier.settings, "rehearsal_waits": True}) as runtime,
            ):
                client = await connect(runtime.config)
                async with worker.running(runtime, client):
                    runs = await play(runtime, client, relay)
                FOLDER.mkdir(exist_ok=True)
                for name in names or runs:
                    run = runs[name]
                    history = await client.get_workflow_handle(run).fetch_history()
                    (FOLDER / f"{name}.{run}.json").write_text(anonymous(history.to_json()))
                    print(f"{name}: {len(history.events)} events")


if __name__ == "__main__":
    log.configure("CRITICAL")
    asyncio.run(record(sys.argv[1:]))
