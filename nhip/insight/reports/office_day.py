"""Reads the office's home page. A part that the caller may not see is None."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.calendar import listings, week
from nhip.campaigns.sample import may_approve
from nhip.config import Config
from nhip.insight.readiness import checklist
from nhip.insight.readiness.checks import Snapshot, Step
from nhip.insight.readiness.results import CheckResult
from nhip.insight.reports import health
from nhip.kinds.campaigns import interruptions, store
from nhip.kinds.campaigns.interruptions import Interruption
from nhip.kinds.campaigns.model import SUBMITTED, Campaign, Status
from nhip.kinds.catalog import Catalog
from nhip.members.barred import Barred, needing_address
from nhip.members.settings import Mode
from nhip.school.timetable import closure_reports, closures, holidays, own_sessions
from nhip.school.timetable.closure_reports import ClosureReport
from nhip.school.timetable.closures import Closure
from nhip.sending import downtime, stop_all
from nhip.timeline import counts
from nhip.timeline.rows import TO_READ

EVENTS_SHOWN = 4
DRAFTS_SHOWN = 3
SESSIONS_SHOWN = 40
"""Of one day's classes, and of its private lessons."""


class Sessions(NamedTuple):
    """A day's sessions of one sort: all are counted, and the next few are listed."""

    total: int
    cancelled: int
    unlinked: int
    listed: list[week.WeekItem]


class Classes(NamedTuple):
    """One day of the timetable."""

    day: date
    holiday: str | None
    entries: list[week.WeekItem]
    events: list[week.WeekItem]
    groups: Sessions
    private: Sessions
    has_sessions_to_come: bool


class ComingClosures(NamedTuple):
    urgent: list[ClosureReport]
    """Those of today and tomorrow, and any later one whose mail is still going."""
    later: list[Closure]


class OpenCampaigns(NamedTuple):
    to_approve: list[Campaign]
    """Those that wait for the caller's own answer."""
    submitted: list[Campaign]
    drafts: list[Campaign]
    more_drafts: int


class Attention(NamedTuple):
    troubles: list[health.Finding]
    mode: Mode
    is_stopped: bool
    gap: downtime.Gap | None
    setup: dict[Step, CheckResult]
    """Until the school is live: a fault for each step of Setup in which the records show one."""


@dataclass(frozen=True)
class OfficeDay:
    today: date
    attention: Attention | None
    closures: ComingClosures | None
    classes: list[Classes] | None
    """Today's and tomorrow's."""
    mentor_changes: list[own_sessions.MentorChange] | None
    barred: list[Barred] | None
    writing: OpenCampaigns | None
    stopped_campaigns: list[Interruption] | None
    events: list[listings.ListedEvent] | None
    lately: list[counts.Mailing] | None


async def read(conn: Connection, scope: Scope, config: Config, catalog: Catalog, now: datetime) -> OfficeDay:
    def may(permission: Permission) -> bool:
        return scope.course_ids is None and scope.allows(permission)

    today = config.school.day_of(now)
    sees_classes = scope.allows(Permission.TIMETABLE_READ)
    sees_campaigns, sees_mail = may(Permission.CAMPAIGNS_READ), any(map(may, TO_READ.values()))
    return OfficeDay(
        today=today,
        attention=await _attention(conn, config, catalog, now) if may(Permission.REPORTS_READ) else None,
        closures=await _closures(conn, scope, config, today, now) if may(Permission.TIMETABLE_READ) else None,
        classes=await _classes(conn, scope, config, now) if sees_classes else None,
        mentor_changes=await own_sessions.recent(conn, scope, now)
        if may(Permission.TIMETABLE_READ)
        else None,
        barred=await needing_address(conn) if may(Permission.PEOPLE_READ) else None,
        writing=await _writing(conn, scope, config) if sees_campaigns else None,
        stopped_campaigns=await interruptions.unresolved(conn, scope, now) if sees_campaigns else None,
        events=await _events(conn, scope, now) if may(Permission.EVENTS_READ) else None,
        lately=await counts.lately(conn, scope, config, today) if sees_mail else None,
    )


async def _attention(conn: Connection, config: Config, catalog: Catalog, now: datetime) -> Attention:
    overview = await health.overview(conn, config, catalog, now)
    mode, is_stopped = overview.settings.mode, await stop_all.is_active(conn)
    setup = {}
    if mode is Mode.PREVIEW:
        setup = await checklist.left_to_do(await Snapshot.take(conn, catalog.home, config, now))
    troubles = [each for each in health.grouped(overview.findings) if each.level is not health.Level.INFO]
    return Attention(troubles, mode, is_stopped, await downtime.unexplained_gap(conn), setup)


async def _closures(
    conn: Connection, scope: Scope, config: Config, today: date, now: datetime
) -> ComingClosures:
    found = ComingClosures([], [])
    for closure in await closures.since(conn, today):
        # A long absence or a holiday leads the page only on its first day.
        is_old = (closure.is_absence or closure.is_silent) and max(
            closure.date, config.school.day_of(closure.closed_at)
        ) < today
        is_near = closure.date <= today + timedelta(days=1) and not is_old
        # A reversed one matters only until families have heard so.
        if (is_near and not closure.reversed_at) or await closure_reports.is_being_told(conn, closure.id):
            found.urgent.append(await closure_reports.report(conn, scope, config, closure.id, now))
        elif not closure.reversed_at:
            found.later.append(closure)
    return found


async def _classes(conn: Connection, scope: Scope, config: Config, now: datetime) -> list[Classes]:
    days = await week.read(conn, scope, config.school.day_of(now), config.school.zone, length=2)
    names = await holidays.among(conn, list(days))
    found = []
    for day, every in days.items():
        entries = [
            each
            for each in every
            if not each.item.appointment.postponed
            and (each.item.type == "session" or scope.allows(Permission.EVENTS_READ))
        ]
        sessions = [each for each in entries if each.item.type == "session"]
        times = (each.item.appointment for each in sessions)
        found.append(
            Classes(
                day,
                names.get(day),
                entries,
                events=[each for each in entries if each.item.type == "event"],
                groups=_summed_up([each for each in sessions if not each.is_private_lesson], now),
                private=_summed_up([each for each in sessions if each.is_private_lesson], now),
                has_sessions_to_come=any(not at.cancelled and at.span.ends_at > now for at in times),
            )
        )
    return found


def _summed_up(entries: list[week.WeekItem], now: datetime) -> Sessions:
    """A list that is too long loses those that are over, and then its end."""
    to_come = (n for n, each in enumerate(entries) if each.item.appointment.span.ends_at > now)
    first = max(min(next(to_come, len(entries)), len(entries) - SESSIONS_SHOWN), 0)
    return Sessions(
        len(entries),
        sum(each.item.appointment.cancelled for each in entries),
        sum(each.item.link_to_follow for each in entries),
        entries[first : first + SESSIONS_SHOWN],
    )


async def _writing(conn: Connection, scope: Scope, config: Config) -> OpenCampaigns:
    found = OpenCampaigns([], [], [], 0)
    for campaign in await store.page(conn, statuses=(Status.DRAFT, *SUBMITTED)):
        if campaign.status is Status.DRAFT:
            found.drafts.append(campaign)
        elif campaign.status is Status.IN_REVIEW and may_approve(config, campaign, scope.actor):
            found.to_approve.append(campaign)
        else:
            found.submitted.append(campaign)
    drafts = sorted(found.drafts, key=lambda draft: draft.changed_at, reverse=True)
    return found._replace(drafts=drafts[:DRAFTS_SHOWN], more_drafts=len(drafts[DRAFTS_SHOWN:]))


async def _events(conn: Connection, scope: Scope, now: datetime) -> list[listings.ListedEvent]:
    coming = await listings.events(conn, scope, now, past=False, limit=10 * EVENTS_SHOWN, skip=0)
    return [event for event in coming if event.status == "scheduled"][:EVENTS_SHOWN]
