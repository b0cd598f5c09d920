"""Says before a campaign goes how many will get it, who will not, over how many days, and what stops it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, InstanceOf, PlainSerializer, WithJsonSchema

from nhip import labels
from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.formats import Clock
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.campaigns import audience, days_ahead, subject_test
from nhip.campaigns.audience import RETRYABLE, Judged
from nhip.campaigns.plan_rows import STOPPED
from nhip.config import Config
from nhip.daily.dispatch import clearance, decision, prospects, start_day, state
from nhip.daily.dispatch.decision import Lot
from nhip.daily.dispatch.dry_run import Earlier
from nhip.daily.dispatch.restore import ACTOR as RESTORED
from nhip.daily.dispatch.stops import Stop
from nhip.daily.planning import campaign_schedule, caps, rules
from nhip.daily.planning.campaign_schedule import ONE_DAY, Schedule
from nhip.daily.planning.statuses import Detail
from nhip.daily.planning.statuses import Status as RowStatus
from nhip.kinds import proofs
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.interruptions import Cause
from nhip.kinds.campaigns.kind import REF, CampaignKind
from nhip.kinds.campaigns.model import RUNNING, Campaign, Status
from nhip.kinds.content import cards
from nhip.members import settings as switches
from nhip.members.settings import Mode, Settings
from nhip.policy.cap import DayResult
from nhip.policy.gates import Gates
from nhip.policy.hours import CLOSING_HOUR, REVIEW_TIME
from nhip.policy.model import Reason
from nhip.runtime import Runtime
from nhip.sending import downtime, holds, pace

MAX_JUDGED = 5_000
"""A larger group is estimated from an even sample of about this many, so that the page stays quick."""
MAX_DAYS = 60
SETTINGS_PAGE = "/admin/mode"
AMONG_FAULTS = (Cause.EVENT_OVER, Cause.PICTURE, Cause.FILE)


class Caveat(BaseModel):
    code: str
    text: Annotated[InstanceOf[Text], PlainSerializer(str), WithJsonSchema({"type": "string"})]
    link: str | None = Field(None, description="The console page that would change it.")


class Forecast(BaseModel):
    """As if it were approved now, unless it is already, and as if nothing among `obstacles` stopped it."""

    starts_at: datetime
    last_day: date
    cap: int = Field(description="On its first day.")
    audience: int = Field(0, description="The group's addresses.")
    estimated: bool = Field(False, description="Whether the other counts come from a sample of the group.")
    already_sent: int = 0
    will_get: int = Field(0, description="By its last day. With a window, at most this many.")
    too_late: int = Field(0, description="Those who could have it, but not by its last day.")
    left_out: dict[str, int] = Field({}, description="By reason.")
    days: list[tuple[date, int]] = Field([], description="How many on each day.")
    languages: dict[str, int] = Field({}, description="Those who can have it, by their language.")
    obstacles: list[Caveat] = Field([], description="Each of these keeps all of its mail from going.")
    advice: list[Caveat] = []


async def forecast(runtime: Runtime, conn: Connection, campaign: Campaign) -> Forecast:
    config, now = runtime.config, await runtime.clock.now(conn)
    settings, today = await switches.read_or_fail(conn, config), config.school.day_of(now)
    plan = _if_approved_now(config, campaign, now)
    first = max(plan.first_day, today + ONE_DAY * (now >= config.school.at(today, CLOSING_HOUR)))
    days = [first + ONE_DAY * n for n in range(min(MAX_DAYS, (plan.last_day - first).days + 1))]
    cap = (await caps.cap_for(conn, settings, first)).value
    found = Forecast(starts_at=max(now, plan.start_on(first)), last_day=plan.last_day, cap=cap)
    found.obstacles = list(_obstacles(config, settings, campaign, first, await holds.current(conn, first)))
    if await downtime.unexplained_gap(conn):
        found.obstacles.append(Caveat(code="downtime", text=labels.text("why", "downtime"), link="/admin"))
    try:
        kind = await audience.kind_of(conn, config, campaign)
    except InvalidError as error:
        found.obstacles.insert(0, Caveat(code="group", text=error))
        return found
    found.obstacles[:0] = await faults(runtime, conn, kind, now)
    if campaign.review:
        change = await clearance.change(conn, config, await runtime.catalog(conn), settings, kind, now)
        if change and change.cause not in AMONG_FAULTS:
            found.obstacles.insert(0, Caveat(code="changed", text=change.why))

    ready = await _count(conn, config, settings, kind, days or [first], found)
    # Once it is sure to go, today and tomorrow count the other mail that competes with it.
    runs = []
    if not found.obstacles and campaign_schedule.of(config, campaign) == plan and first <= today + ONE_DAY:
        ahead = days_ahead.through(conn, config, await runtime.catalog(conn), today + ONE_DAY, now)
        runs = [one.run async for one in ahead]
    found.days = await _deal(conn, config, settings, campaign, plan, days, ready, Earlier(runs), now)
    room = await _room(conn, config, settings, kind.name, plan, first, cap, now)
    found.will_get = sum(n for _, n in found.days)
    found.too_late = ready.total() - found.will_get
    if not ready.total() and not found.already_sent:
        found.obstacles.append(Caveat(code="nobody", text=Text(N_("Nobody in this group can get it."))))
    rivals = [one for one in await store.page(conn, statuses=RUNNING) if one.id != campaign.id]
    found.advice = list(_advice(config, campaign, plan, found, ready.total(), room, rivals, now))
    return found


async def faults(runtime: Runtime, conn: Connection, kind: CampaignKind, now: datetime) -> list[Caveat]:
    """Lists what its author must mend before it can be submitted."""
    config, campaign, writing = runtime.config, kind.campaign, kind.writings["a"]
    plan, catalog = _if_approved_now(config, campaign, now), await runtime.catalog(conn)
    remarks = await proofs.remarks(
        conn, catalog, runtime.links, writing, max(now, plan.opens_at), campaign.second_subjects
    )
    found = [
        Caveat(code="text", text=Joined(": ", [language, text]) if len(writing.texts) > 1 else text)
        for level, language, text in remarks
        if level == "bad"
    ]
    found += [
        Caveat(code="text", text=Text(cards.FOR_ANOTHER_GROUP, event=card.title))
        for card in writing.events
        if card.group_id not in (None, campaign.group_id)
    ]
    if plan.closes_at <= max(now, plan.opens_at):
        found.append(Caveat(code="over", text=Text(N_("Its last day has passed. Choose later days."))))
    return found


def _if_approved_now(config: Config, campaign: Campaign, now: datetime) -> Schedule:
    ends: list[datetime | None] = [now]
    if review := campaign.review:
        ends += review.approved_at, review.shown_at and review.shown_at + REVIEW_TIME
    return campaign_schedule.after_review(config, campaign, min(filter(None, ends)))


class _Room(NamedTuple):
    mails: int
    paced: bool
    """Whether the pace, and not the cap, sets the limit."""


async def _room(
    conn: Connection,
    config: Config,
    settings: Settings,
    kind: str,
    plan: Schedule,
    day: date,
    cap: int,
    now: datetime,
) -> _Room:
    """How many of its mails dispatch would send that day, if no other went first."""
    start = max(now, plan.start_on(day))
    claimed = await conn.fetchval("SELECT claimed FROM plan_runs WHERE plan_date = $1", day) or 0
    facts = replace(
        start_day.limits(config, day, cap, claimed),
        by_pace=pace.room_until_closing(config, day, start, settings.per_minute),
    )
    if settings.daily_quota:  # It cannot go live without one.
        facts = replace(
            facts, under_ceiling=await prospects.under_ceiling(conn, config, settings.daily_quota, day, start)
        )
    outcomes = decision.decide_all(facts, [Lot(kind, start, n=cap)], {})
    going = sum(one.lot.n for one in outcomes if one.status is RowStatus.SENT)
    return _Room(going, paced=any(one.why == Detail.PACE for one in outcomes))


async def _deal(
    conn: Connection,
    config: Config,
    settings: Settings,
    campaign: Campaign,
    plan: Schedule,
    days: Sequence[date],
    ready: Counter[date | None],
    near: Earlier,
    now: datetime,
) -> list[tuple[date, int]]:
    """How many get it on each day, if each is healthy."""
    testing = campaign.tests_subject and await subject_test.tested_on(conn, campaign) in (None, *days[:1])
    known, results = {run.day: run for run in near.runs}, near.results()
    dealt, waiting = [], 0
    for day in days:
        if not (waiting := waiting + ready[day]):
            continue
        if day in known:
            most = known[day].going(campaign.kind)
        else:
            cap = await caps.cap_for(conn, settings, day, results)
            most = (await _room(conn, config, settings, campaign.kind, plan, day, cap.value, now)).mails
            if testing and day == days[0]:
                tested = len(await subject_test.tested(conn, campaign))
                most = min(most, -(-(waiting + tested) * campaign.test_pct // 100) - tested)
            if most > 0:
                results[day] = DayResult(cap.ramp, sent=min(waiting, most))
        if (going := min(waiting, most)) > 0:
            dealt.append((day, going))
            waiting -= going
    return dealt


async def _count(
    conn: Connection,
    config: Config,
    settings: Settings,
    kind: CampaignKind,
    days: Sequence[date],
    found: Forecast,
) -> Counter[date | None]:
    """Fills in the counts of `found`. Returns those who can have it, by the first day on which they can."""
    ids = await audience.address_ids(conn, kind)
    sample = ids[:: -(-len(ids) // MAX_JUDGED) or 1]
    # A class that is not live is an obstacle of its own, and would hide every other reason.
    as_if_live = settings.model_copy(update={"mode": Mode.PREVIEW})
    choosers = [rules.chooser(config, as_if_live, {kind.name: kind}, day) for day in days]
    ready: Counter[date | None] = Counter()
    reasons: Counter[str] = Counter()
    languages: Counter[str] = Counter()
    async for shard in audience.judge(conn, config, choosers[0], kind, sample):
        for one in shard:
            if (reason := one.reason) and reason not in RETRYABLE:
                reasons[reason] += 1
            else:
                ready[_first_open_day(choosers, kind, one)] += 1
                languages[one.member.locale or config.school.locale] += 1

    def scaled(n: int) -> int:
        return round(n * len(ids) / max(1, len(sample)))

    found.audience, found.estimated = len(ids), len(sample) < len(ids)
    found.already_sent = scaled(reasons.pop(Reason.REF_SENT, 0))
    found.left_out = {reason: scaled(n) for reason, n in reasons.most_common()}
    found.languages = {language: scaled(n) for language, n in languages.most_common()}
    return Counter({day: scaled(n) for day, n in ready.items()})


def _first_open_day(days: Sequence[Gates], kind: CampaignKind, judged: Judged) -> date | None:
    member, decision, reason = judged
    later = (gates for gates in days[1:] if not gates.gate(member, decision.tier, kind.name, REF))
    gates = next(later, None) if reason else days[0]
    return date.fromordinal(gates.day) if gates else None


def _obstacles(
    config: Config, settings: Settings, campaign: Campaign, day: date, held: Mapping[str, holds.Hold]
) -> Iterator[Caveat]:
    stops = state.standing_stops(config, settings)
    if Stop.NO_RELAY in stops:
        yield Caveat(code="relay", text=Text(N_("No mail relay is set up, so nothing can go out.")))
    if Stop.NOT_LIVE in stops:
        text = Text(
            N_("The mode is “%(mode)s”, so members get no mail. Switch it to live."),
            mode=labels.text("mode", settings.mode),
        )
        yield Caveat(code="mode", text=text, link=SETTINGS_PAGE)
    if campaign.kind_class not in settings.live_classes:
        text = Text(
            N_("The class “%(name)s” is not live. Switch it on."),
            name=labels.text("kind_class", campaign.kind_class),
        )
        yield Caveat(code="class_not_live", text=text, link=SETTINGS_PAGE)
    hold = held.get(holds.WHOLE_DAY) or (held.get(campaign.kind) if campaign.status in RUNNING else None)
    if hold and hold.reason != STOPPED:
        text = Text(N_("%(who)s holds its mail in that day's plan."), who=hold.held_by)
        yield Caveat(code="day_held", text=text, link=f"/admin/plan?date={day}")
    if campaign.status is Status.IN_REVIEW and campaign.review and (error := campaign.review.sample_error):
        text = Text(N_("Its sample has not reached every reviewer: %(error)s"), error=error)
        yield Caveat(code="sample", text=text)


def _advice(
    config: Config,
    campaign: Campaign,
    plan: Schedule,
    found: Forecast,
    reachable: int,
    room: _Room,
    rivals: Sequence[Campaign],
    now: datetime,
) -> Iterator[Caveat]:
    if campaign.changed_by == RESTORED:
        text = Text(
            N_(
                "The database was restored from a backup. "
                "If you resume, whoever got it after the backup gets it again."
            )
        )
        yield Caveat(code="restored", text=text)
    if reachable > room.mails:
        text = Text(
            N_(
                "The pace leaves room for at most %(room)s of %(count)s on its first day. "
                "Raise the mails a minute to reach more."
            )
            if room.paced
            else N_(
                "The daily cap leaves room for at most %(room)s of %(count)s on its first day. "
                "Raise it to reach more."
            ),
            room=Number(room.mails),
            count=Number(reachable),
        )
        yield Caveat(code="pace" if room.paced else "cap", text=text, link=SETTINGS_PAGE)
    if found.too_late:
        text = Text(
            N_("%(count)s would not get it by its last day. Choose a later one."),
            count=Number(found.too_late),
        )
        yield Caveat(code="too_late", text=text)
    review_ends = campaign.review.ends_at if campaign.review else now + REVIEW_TIME
    if review_ends and review_ends > found.starts_at:
        yield Caveat(
            code="review",
            text=Text(
                N_(
                    "It goes at that time only if a reviewer approves it. "
                    "With no answer, it goes 24 hours after it is submitted."
                )
            ),
        )
    if campaign.send_at and campaign.send_at < now and not (campaign.review or found.already_sent):
        text = Text(N_("Its time has passed, so it goes as soon as its review ends. Check the date."))
        yield Caveat(code="past", text=text)
    if campaign.send_at and now < campaign.send_at < plan.opens_at:
        yield Caveat(
            code="night",
            text=Text(
                N_("No mail goes out from %(time)s to midnight, so it starts the next morning."),
                time=Clock(time(CLOSING_HOUR)),
            ),
        )
    for rival in rivals:
        if (theirs := campaign_schedule.of(config, rival)) and theirs.covers(plan.first_day):
            text = Text(
                N_("“%(name)s” goes out on the same day. Whoever is in both gets one of them a day later."),
                name=rival.name,
            )
            yield Caveat(code="same_day", text=text, link=f"/admin/campaigns/{rival.id}")
