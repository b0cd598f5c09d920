"""Decides whether a campaign or an automatic mail may go to an address again, and writes its letter."""

from datetime import date, datetime

from nhip.base.db import Connection
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.daily.planning import letters
from nhip.daily.planning.letters import Pick
from nhip.daily.planning.statuses import Detail, Skip
from nhip.daily.review import window
from nhip.kinds.base import Context, Kind, Planned
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.kind import REF, CampaignKind
from nhip.kinds.campaigns.model import Status as Stage
from nhip.kinds.campaigns.model import campaign_id_of
from nhip.kinds.catalog import Catalog
from nhip.labels import Phrase
from nhip.mail.letter import Letter
from nhip.members import settings
from nhip.members.audience import load
from nhip.members.settings import Mode, Settings
from nhip.policy import consent
from nhip.policy.model import KindClass, Member, Reason, Tier
from nhip.runtime import Runtime
from nhip.sending import holds
from nhip.timeline import reading
from nhip.timeline.entries import TimelineEntry


def _refusal(why: str) -> ConflictError:
    return ConflictError(N_("It cannot go now: %(reason)s."), reason=Phrase("mail_why", why))


async def letter_for(
    runtime: Runtime, conn: Connection, address_id: int, entry: TimelineEntry, now: datetime
) -> Letter:
    """Raises ConflictError with the reason. The rules on how often mail goes do not apply. All others do."""
    config, catalog, name = runtime.config, await runtime.catalog(conn), entry.kind or ""
    current, today = await settings.read_or_fail(conn, config), config.school.day_of(now)
    pick = await reading.pick_of(runtime, conn, address_id, entry.day, name)
    if campaign_id := campaign_id_of(name):
        kind = await _campaign(conn, catalog, campaign_id, entry, now)
        if not (entry.may_have_arrived or entry.anew):
            await _check_is_last_try(conn, address_id, entry)
        pick = pick or await _campaign_pick(conn, address_id, name)
    elif pick and entry.day == today and (entry.may_have_arrived or entry.anew):
        kind = await _reviewed(conn, catalog, current, name, today)
    else:
        raise ConflictError(
            N_("Automatic mail is written for its day, and goes anew only on the day it went.")
        )
    if current.mode is not Mode.LIVE:
        raise _refusal(Detail.MODE_OFF if current.mode is Mode.OFF else Detail.MODE_PREVIEW)
    if kind.rule.kind_class not in current.live_classes:
        raise _refusal(Skip.CLASS_NOT_LIVE)
    if held := {holds.WHOLE_DAY, name} & (await holds.current(conn, today)).keys():
        raise _refusal(Detail.DAY_HELD if holds.WHOLE_DAY in held else Skip.HELD)
    pick.member = member = next(iter(await load.members(conn, config, today, ids=[address_id])), None)
    if member is None:
        raise _refusal(Detail.NO_ACTIVE_PERSON)
    if reason := _consent_refusal(member, kind, current, today):
        raise _refusal(reason)
    context = Context(conn, config, current, today, now, [member])
    if not all(await kind.still_valid(context, [Planned(member, pick.ref, pick.community, pick.data)])):
        raise _refusal("left_group" if campaign_id else Skip.NO_LONGER_VALID)
    await letters.complete(conn, kind, today, [pick])
    return pick.letter(kind, today, current.sender_domain)


def _consent_refusal(member: Member, kind: Kind, current: Settings, today: date) -> Reason | None:
    if member.holdout and not kind.rule.deadline:
        return Reason.HOLDOUT
    reason = consent.refusal(member, kind.rule, current.legacy_policy, today.toordinal())
    # The weekly cadence is asked last, and the original would itself be the week's mail.
    return None if reason is Reason.GAP else reason


async def _campaign(
    conn: Connection, catalog: Catalog, campaign_id: int, entry: TimelineEntry, now: datetime
) -> Kind:
    """In its latest text, which has to have been through review."""
    campaign = await store.get(conn, campaign_id)
    cleared_at = campaign.review and campaign.review.ends_at
    if campaign.status not in (Stage.SENDING, Stage.SENT) or not cleared_at or cleared_at > now:
        raise ConflictError(N_("The campaign has been stopped, or its present text is not approved."))
    if campaign.status is Stage.SENDING and not (entry.may_have_arrived or entry.anew):
        raise ConflictError(N_("The campaign is still going out, and may yet reach them by itself."))
    # The catalog marks a subject as an offer's only while its campaign runs.
    if campaign.kind_class is KindClass.OFFER and campaign.kind not in catalog.campaigns:
        raise ConflictError(N_("The offer's last day has passed."))
    return CampaignKind.as_submitted(campaign)


async def _check_is_last_try(conn: Connection, address_id: int, entry: TimelineEntry) -> None:
    """A campaign may have an entry on each of its days, and only one of them stands for the mail."""
    last = await conn.fetchval(
        "SELECT id FROM deliveries WHERE address_id = $1 AND kind = $2 ORDER BY sent_at DESC LIMIT 1",
        *(address_id, entry.kind),
    )
    if last is None:
        raise ConflictError(N_("The campaign never went to them, so there is nothing to send anew."))
    if last != entry.delivery_id:
        raise ConflictError(N_("It went to them on another day. Open that mail instead."))


async def _campaign_pick(conn: Connection, address_id: int, name: str) -> Pick:
    public_id = await conn.fetchval("SELECT public_id FROM addresses WHERE id = $1", address_id)
    return Pick(address_id, public_id, 0, name, REF, None, Tier.NEW, {})


async def _reviewed(conn: Connection, catalog: Catalog, current: Settings, name: str, day: date) -> Kind:
    if name in current.disabled_kinds or name not in catalog.kinds:
        raise _refusal(Reason.KIND_DISABLED)
    query = "SELECT fingerprint FROM plan_kinds WHERE plan_date = $1 AND kind = $2"
    if await conn.fetchval(query, day, name) != window.fingerprint(catalog, name, current.sender_domain):
        raise _refusal(Skip.TEMPLATE_CHANGED)
    return catalog.kinds[name]
