"""Adds the campaigns that are due to today's plan, in one transaction.

The day's campaign rows are made anew whenever a campaign or a setting has changed. Judging the groups takes
most of the time, and comes before the lock on claims. That is safe, since dispatch checks each row again.
"""

import hashlib
from collections.abc import Collection, Sequence
from datetime import date, datetime

import structlog

from nhip.base.db import BULK_SECONDS, Connection, time_limit
from nhip.campaigns import audience, offers, plan_rows
from nhip.campaigns.offers import Due
from nhip.campaigns.plan_rows import STOPPED
from nhip.config import Config
from nhip.daily.dispatch import start_day
from nhip.daily.planning import campaign_schedule, caps, counts, partitions, runs
from nhip.daily.tables import campaign_audience, decisions, plan_runs
from nhip.daily.tables.plan_runs import Plan
from nhip.kinds import revision
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.interruptions import ACTOR
from nhip.kinds.campaigns.kind import REF, CampaignKind
from nhip.kinds.campaigns.model import Campaign, Status, campaign_id_of
from nhip.members.settings import Settings
from nhip.sending import holds

LOCK = 0x6E686970_11
STOPPED_STATUSES = (Status.DRAFT, Status.IN_REVIEW, Status.HELD, Status.PAUSED)
FINISHED = (Status.SENT, Status.EXPIRED)

log = structlog.get_logger()


async def place(
    conn: Connection, config: Config, settings: Settings, day: date, due: Sequence[Due], now: datetime
) -> str:
    """Brings the day in line with `due`, earliest first. Returns a key that changes with each placing."""
    present = {campaign_id_of(row.kind) for row in await counts.of_day(conn, day)}
    others = [
        await store.get(conn, id) for id in sorted(filter(None, present - {d.campaign.id for d in due}))
    ]
    stopped = [one for one in others if _keeps_places(config, settings, one, day, now)]
    marks = _marks(settings, due, stopped)
    if await _is_stale(conn, day, marks, others):
        await partitions.create(conn, day)
        with time_limit(BULK_SECONDS):
            await _place_anew(conn, config, settings, day, due, others, stopped, marks, now)
    return _digest(sorted(marks))


def _keeps_places(config: Config, settings: Settings, campaign: Campaign, day: date, now: datetime) -> bool:
    """Whether it waits for a person's word, and could go on that day if it had that word now."""
    return (
        campaign.status in STOPPED_STATUSES
        and offers.is_live(settings, campaign)
        and campaign_schedule.after_review(config, campaign, now).covers(day)
    )


async def _place_anew(
    conn: Connection,
    config: Config,
    settings: Settings,
    day: date,
    due: Sequence[Due],
    others: Sequence[Campaign],
    stopped: Sequence[Campaign],
    marks: set[str],
    now: datetime,
) -> None:
    """`others` are the campaigns that have rows in the day, but are not due. `stopped` keep theirs."""
    leaving = [one.kind for one in others if one.status not in FINISHED]
    async with conn.transaction():
        await conn.execute("SELECT pg_advisory_xact_lock($1)", LOCK)
        if not await _is_stale(conn, day, marks, others):
            return
        await plan_rows.begin_offers(conn)
        for turn, one in enumerate(due):
            await _offer(conn, config, settings, day, one, turn)

        # Takes the lock on claims. A batch that was read from the rows as they were can claim nothing.
        await revision.bump(conn)
        cap = await caps.cap_for(conn, settings, day)
        if (plan := await runs.published(conn, day)) is None:
            plan = await plan_runs.publish_empty(conn, day, settings.mode, cap, now)
        await plan_rows.offer_again(conn, plan, [one.kind for one in stopped])
        await plan_rows.withdraw(conn, plan, [*leaving, *(one.campaign.kind for one in due)])
        placed = await plan_rows.take_places(conn, plan, REF, cap.value)
        await campaign_audience.note_outranked(conn, day)
        await start_day.fit(conn, config, day, cap.value)
        await _hold_only(conn, plan, stopped, now)
        key = " ".join(sorted(marks)) or None
        await plan_runs.note_campaigns(conn, day, key, await decisions.count_silence(conn, plan))
    await partitions.analyse(conn, day)
    log.info("campaigns_placed", plan_date=str(day), campaigns=len(due), rows=placed)


def _marks(settings: Settings, due: Sequence[Due], stopped: Sequence[Campaign]) -> set[str]:
    """For each campaign, its id and a digest of all that its rows depend on."""
    facts: dict[int, object] = {one.id: stopped_by(one) for one in stopped}
    facts |= {one.campaign.id: (one.campaign.changed_at, one.starts_at, one.testing) for one in due}
    return {f"{id}:{_digest((its, settings.model_dump_json()))}" for id, its in facts.items()}


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


async def _is_stale(conn: Connection, day: date, marks: set[str], others: Sequence[Campaign]) -> bool:
    """A row that was in flight when its campaign was cancelled may have been handed back since."""
    cancelled = [one.kind for one in others if one.status is Status.CANCELLED]
    return not await _is_placed(conn, day, marks) or await plan_rows.any_unclaimed(conn, day, cancelled)


async def _is_placed(conn: Connection, day: date, marks: set[str]) -> bool:
    """A campaign that has finished since is no change.

    Placing the day again would hand on the places of skipped rows, and so send mail that no forecast had.
    """
    key = await conn.fetchval("SELECT campaigns_key FROM plan_runs WHERE plan_date = $1", day)
    placed = set((key or "").split())
    if not marks <= placed:
        return False
    for mark in placed - marks:
        id, has_id, _ = mark.partition(":")
        if not has_id or (await store.get(conn, int(id))).status not in FINISHED:
            return False
    return True


async def _offer(
    conn: Connection, config: Config, settings: Settings, day: date, due: Due, turn: int
) -> None:
    ids = await audience.address_ids(conn, CampaignKind.as_submitted(due.campaign))
    judged: list[int] = []
    async for shard in offers.make(conn, config, settings, day, due, turn, ids):
        judged += shard.judged
        await campaign_audience.add(conn, due.campaign.id, day, shard.standings)
        await plan_rows.add_offers(conn, shard.offers)
    await audience.drop_leavers(conn, due.campaign, day, judged)


def stopped_by(campaign: Campaign) -> str:
    """The reviewer who holds it, or else whoever paused or edited it."""
    return (campaign.review and campaign.review.held_by) or campaign.changed_by


async def _hold_only(conn: Connection, plan: Plan, stopped: Collection[Campaign], now: datetime) -> None:
    holders = {one.kind: stopped_by(one) for one in stopped}
    for kind, hold in (await holds.current(conn, plan.day)).items():
        if hold.reason == STOPPED and holders.get(kind) != hold.held_by:
            await holds.release(conn, plan.day, kind, by=ACTOR, now=now)
    for kind, holder in holders.items():
        await holds.hold(conn, plan.day, kind, by=holder, reason=STOPPED, now=now)
