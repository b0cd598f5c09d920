"""Two workers send a school's mail while everything around them fails. The SMTP server is the judge."""

import asyncio
import logging
import shutil
import time
from collections import Counter
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Any

import click

from benchmarks.faults import judge, one_server, order, post_judge, small_relay, timeliness
from benchmarks.faults.record import Record
from benchmarks.faults.relay import Relay
from benchmarks.faults.rig import Clock, Rig
from benchmarks.faults.run import Run
from benchmarks.faults.sizes import LONG, SMALL
from benchmarks.faults.small_relay import judge as small_relay_judge
from benchmarks.faults.small_relay.record import DayRecord
from benchmarks.installation import installation
from benchmarks.proxy import tcp_proxy
from benchmarks.servers import servers
from benchmarks.text_providers import stand_in
from cli.stack.ports import HOST
from workflows.connection import connect

PUBLIC_URL = "https://mail.example.org"
OPTIONS = [
    click.Option(
        ["--seed"], default=1, help="Chooses the faults, their order and the mails that they fall on."
    ),
    click.Option(["--keep"], type=click.Path(path_type=Path), help="A folder for the home and its logs."),
]


async def measure(small: bool, seed: int = 1, keep: Path | None = None) -> dict[str, Any]:
    size, record, clock, began = SMALL if small else LONG, Record(), Clock(), time.monotonic()
    # The harness's own pool would report each restart that the harness itself causes.
    logging.getLogger("asyncpg").setLevel(logging.ERROR)
    relay = Relay(record, clock.now, connections_when_limited=size.connections * 3 // 4)
    async with AsyncExitStack() as stack:
        listener = await asyncio.start_server(relay.converse, HOST, 0, limit=2**20)
        stack.callback(listener.close)
        smtp = {
            "url": f"smtp://{HOST}:{listener.sockets[0].getsockname()[1]}",
            "connections": size.connections,
            "timeout": size.smtp_timeout,
            "mails_per_connection": 25,
        }
        on = stack.enter_context(servers())
        carrier = await stack.enter_async_context(stand_in("twilio", PUBLIC_URL))
        sms = carrier.settings | {"timeout": size.smtp_timeout, "per_minute": 600}
        changes = {"smtp": smtp, "sms": sms, "school": {"public_url": PUBLIC_URL}}
        runtime = await stack.enter_async_context(installation(on, changes))
        if keep:
            stack.callback(shutil.copytree, runtime.home, keep, dirs_exist_ok=True)
        record.reviewers = runtime.config.review.reviewers
        links = [await stack.enter_async_context(tcp_proxy(on.database_url)) for _ in range(2)]
        rig = stack.enter_context(closing(Rig(on, runtime, await connect(runtime.config), clock, links)))
        await Run(rig, relay, carrier, record, size, seed).play()
    figures = _figures(record, relay, await small_relay.play())
    figures["one_server"] = supervised = await one_server.play()
    figures["violation_count"] += len(supervised["violations"])
    figures["violations"] += _some_of_each(supervised.pop("violations"))
    return {"seed": seed, **figures, "seconds": round(time.monotonic() - began)}


def _figures(record: Record, relay: Relay, small_school: DayRecord) -> dict[str, Any]:
    breaches = judge.violations(record) + small_relay_judge.violations(small_school)
    unknown: Counter[str] = Counter()
    for cause, count, _ in judge.unknown_by_crash(record):
        unknown[cause] += count
    received = {mail.delivery for mail in record.mails}
    rows = [*record.rows, *record.notice_rows, *record.closure_rows]
    paced, notices = timeliness.paced_seconds(record), [s for _, s in timeliness.notice_seconds(record)]
    return {
        "mails": len(judge.members_mail(record)) + len(notices),
        "notices": len(notices),
        "closure_mails": sum(len(order.mails_of(record, each)) for each in record.reversals),
        "campaign_mails": sum(mail.subject in record.revisions for mail in record.mails),
        "posts": {
            "written": len(record.posts),
            "received": sum(len(mail.posts) for mail in record.mails),
            "roundups": sum(mail.is_roundup for mail in record.mails),
            "mails_at_once": sum(bool(mail.posts) and not mail.is_roundup for mail in record.mails),
            "unknown": len(record.doubts),
            "unknown_but_received": len(record.doubts) - len(post_judge.unreceived(record)),
        },
        "texts": len(record.texts),
        "text_rows": dict(Counter(row.status for row in record.text_rows).most_common()),
        "faults": record.faults.total(),
        "faults_by_kind": dict(sorted(record.faults.items())),
        "most_mails_in_flight": relay.most_at_once,
        "rows": dict(Counter(row.status for row in rows).most_common()),
        "unknown_by_cause": dict(unknown),
        "most_unknown_of_a_crash": max(
            (n for _, n, _ in list(judge.unknown_by_crash(record))[1:]), default=0
        ),
        "unknown_but_received": sum(row.status == "unknown" and row.delivery in received for row in rows),
        "longest_stall_seconds": round(max((stall.seconds for stall in record.stalls), default=0)),
        "slowest_notice_seconds": round(max(notices, default=0)),
        "paced_day": {
            "mails": len(paced),
            "seconds": round(max(paced, default=0)),
            "allowed_seconds": round(timeliness.allowed_seconds(record.paced, record.caps[record.paced.day])),
        },
        "small_relay": small_relay_judge.figures(small_school),
        "duplicates": sum(breach.startswith("duplicate") for breach in breaches),
        "violation_count": len(breaches),
        "violations": _some_of_each(breaches),
    }


def _some_of_each(breaches: list[str]) -> list[str]:
    by_sort: dict[str, list[str]] = {}
    for breach in breaches:
        by_sort.setdefault(breach.partition(":")[0], []).append(breach)
    return [breach for some in by_sort.values() for breach in some[:4]]
