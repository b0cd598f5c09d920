"""Renders a timeline's mail again for staff to read. No link in it acts for the recipient."""

from datetime import date
from uuid import UUID

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import NOT_ALLOWED, Scope
from nhip.calendar.absences import mentor_mail
from nhip.daily.planning import letters, runs
from nhip.daily.planning.letters import Pick
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.kind import CampaignKind
from nhip.kinds.campaigns.model import campaign_id_of
from nhip.mail.letter import ROUNDUP, Letter, Purpose, Recipient, Rendered
from nhip.members import own_fields
from nhip.members.audience import load
from nhip.notices.roundups import letters as roundups
from nhip.outlook import recipients
from nhip.runtime import Runtime
from nhip.sending.outbox import copies
from nhip.timeline.entries import TimelineEntry
from nhip.timeline.rows import TO_READ, Path

NOT_KEPT = N_("Its text is no longer kept.")
ABSENCE_NOT_KEPT = N_("Nhịp keeps no copy of this mail. The absence is on the page “My classes”.")
_NEVER_KEPT = {
    Path.CONFIRMATION: N_("It holds a code or a link that is for its recipient alone."),
    Path.APP: N_("The school's app asked for it, and Nhịp keeps no copy."),
    Path.STAFF: N_("Nhịp keeps no copy of its mail to staff and reviewers."),
    Path.IMPORTED: N_("It was sent before Nhịp, which has no copy."),
}


async def render(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry: TimelineEntry
) -> Rendered:
    """From the mail's own data, in today's template. Raises NotFoundError or RenderError with the reason."""
    if entry.path in _NEVER_KEPT:
        raise NotFoundError(_NEVER_KEPT[entry.path])
    if not scope.allows(TO_READ[entry.path]):
        raise NotFoundError(NOT_ALLOWED)
    if entry.kind == mentor_mail.TEMPLATE:
        raise NotFoundError(ABSENCE_NOT_KEPT)
    if entry.kind == ROUNDUP and not entry.delivery_id:
        raise NotFoundError(N_("A roundup is put together as it is sent, and this one has not been."))
    if entry.row_id:
        letter = await copies.readable(conn, entry.row_id)
        if letter and letter.template == ROUNDUP:
            letter = await roundups.with_parts(conn, letter) if letter.data else None
    elif entry.path is Path.CAMPAIGN:
        letter = await _campaign(runtime, conn, scope, address_id, entry)
    elif entry.plan and entry.kind:
        return await recipients.render(runtime, scope, conn, entry.day, address_id)
    else:
        letter = None
    if letter is None:
        raise NotFoundError(NOT_KEPT)
    return (await runtime.catalog(conn)).render(letter)


async def pick_of(runtime: Runtime, conn: Connection, address_id: int, day: date, kind: str) -> Pick | None:
    """What the day's plan holds for a mail of this kind, while that plan is kept."""
    plan = await runs.published(conn, day)
    found = await letters.picks(conn, runtime.config, plan, [address_id]) if plan else []
    return next((pick for pick in found if pick.kind == kind), None)


async def _campaign(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry: TimelineEntry
) -> Letter | None:
    """In the revision that stood when it went, or in the latest that was submitted."""
    assert entry.kind
    campaign = await store.get(conn, campaign_id_of(entry.kind) or 0)
    went_at = entry.at if entry.delivery_id else None
    for revision in await store.revisions(conn, scope, campaign.id):
        if revision.review and (went_at is None or revision.review.submitted_at <= went_at):
            break
    else:
        return None
    kind = CampaignKind.as_submitted(
        campaign.model_copy(update={**dict(revision.content), "review": revision.review})
    )
    pick = await pick_of(runtime, conn, address_id, entry.day, entry.kind)
    reader = Recipient(address_id, UUID(int=0), "")
    for member in await load.members(conn, runtime.config, entry.day, ids=[address_id]):
        reader = reader._replace(
            name=member.name, locale=member.locale, timezone=member.timezone, given_name=member.given_name
        )
    writing = kind.writing(pick.data if pick else {})
    values = (await own_fields.of_addresses(conn, kind.own_fields, [address_id], entry.day)).get(
        address_id, {}
    )
    return Letter(entry.kind, reader, {}, Purpose.ENGAGEMENT, kind.sender, writing=writing, own_fields=values)
