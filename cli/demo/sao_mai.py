"""The demo of the preset `portal`: a Vietnamese school with a learning portal, and every built-in kind."""

from datetime import date, datetime
from pathlib import Path

from cli.demo import campaigns
from cli.demo.story import ACTOR, Story
from cli.setup import starter
from nhip.base.db import Connection
from nhip.config import merge
from nhip.demo import groups, office, school
from nhip.demo.communities import COMMUNITIES
from nhip.demo.families import PARENT
from nhip.policy.model import KindClass
from nhip.runtime import Runtime

NAME = "Trường Sao Mai"
SENDERS = {
    "hello": {"mailbox": "hello", "name": NAME},
    "learning": {"mailbox": "hoc", "name": "Học cùng Sao Mai"},
    "events": {"mailbox": "sukien", "name": "Sự kiện Sao Mai"},
    "founder": {"mailbox": "linh", "name": "Linh ở Sao Mai"},
    "library": {"mailbox": "thuvien", "name": "Thư viện Sao Mai"},
    "pro": {"mailbox": "pro", "name": "Sao Mai Pro"},
}
CONFIG = {
    "rehearsal": True,
    "school": {"name": NAME, "postal_address": "12 Đường Sao Mai, Hà Nội"},
    "mail": {
        "domains": ["example.org", "news.example.org"],
        "senders": SENDERS,
        "communities": {
            c.slug: {"mailbox": c.sender, "name": f"Nhà {c.name} · Sao Mai"} for c in COMMUNITIES
        },
    },
}
# Just enough for the members, so that the legacy contacts at the back of the queue show the cap at work.
SETTINGS = {
    "mode": "live",
    "live_classes": list(KindClass),
    "daily_quota": 5000,
    "cap_start": 360,
    "ramp_pct": 10,
    "calendar_mail": True,
    "signup": True,
    "signup_tags": groups.INTERESTS,
}


async def prepare(conn: Connection, folder: Path, first: date) -> None:
    school.write(folder, first)


async def begin(runtime: Runtime, send_at: datetime) -> None:
    async with runtime.pool.acquire() as conn:
        await groups.create(conn, await runtime.clock.now(conn))
    await campaigns.approve_newsletter(runtime, send_at)


async def end(runtime: Runtime, day: date) -> None:
    await office.open_event(runtime, ACTOR, day)
    await office.close_day(runtime, ACTOR, day)
    await campaigns.submit_invitation(runtime)


STORY = Story(
    folder="demo",
    command="nhip demo",
    config=merge(starter.STARTER, CONFIG),
    settings=SETTINGS,
    parent=PARENT,
    prepare=prepare,
    begin=begin,
    end=end,
)
