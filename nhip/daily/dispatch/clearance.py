"""Says from when a campaign's review lets its mail go. Dispatch asks before each batch."""

import hashlib
from datetime import datetime

from nhip.base.db import Connection
from nhip.config import Config
from nhip.daily.planning.statuses import Skip
from nhip.kinds.campaigns.interruptions import Cause, Change
from nhip.kinds.campaigns.kind import CampaignKind
from nhip.kinds.campaigns.model import RUNNING
from nhip.kinds.catalog import Catalog
from nhip.kinds.content import cards
from nhip.mail import commonmark, files, pictures
from nhip.members.settings import Settings


async def cleared_from(
    conn: Connection, config: Config, catalog: Catalog, settings: Settings, name: str, now: datetime
) -> datetime | Skip:
    kind = catalog.campaigns.get(name)
    if kind is None or kind.campaign.status not in RUNNING:
        return Skip.HELD
    if kind.rule.kind_class not in settings.live_classes:
        return Skip.CLASS_NOT_LIVE
    if await change(conn, config, catalog, settings, kind, now):
        return Skip.TEMPLATE_CHANGED
    assert kind.campaign.review
    return kind.campaign.review.ends_at or Skip.PREVIEW_MISSING


async def change(
    conn: Connection, config: Config, catalog: Catalog, settings: Settings, kind: CampaignKind, now: datetime
) -> Change | None:
    """What is no longer as reviewers were shown it, if anything. The causes that need mending come first."""
    review, texts = kind.campaign.review, kind.campaign.written()
    assert review
    present = {card.id: card for card in (await cards.writing(conn, config, texts)).events}
    if gone := next((card for card in review.events if card.id not in present), None):
        return Change(Cause.EVENT_CANCELLED, gone.id, gone.title)
    if past := await cards.over(conn, config.school, review.events, now):
        return Change(Cause.EVENT_OVER, past[0].id, past[0].title)
    parsed = [commonmark.parse(text, review.events) for text in texts.values()]
    shown = [one.name for text in parsed for one in text.pictures]
    if shown and await pictures.missing(conn, shown):
        return Change(Cause.PICTURE)
    linked = [name for text in parsed for name in text.files]
    if linked and await files.missing(conn, linked):
        return Change(Cause.FILE)
    if moved := next((card for card in review.events if not card.is_same(present[card.id])), None):
        return Change(Cause.EVENT_CHANGED, moved.id, moved.title)
    if catalog.campaign_fingerprint(kind, settings.sender_domain) == review.fingerprint:
        return None
    digests = aspects(catalog, settings, kind)
    changed = (Cause(cause) for cause, digest in review.aspects.items() if digest != digests[cause])
    return Change(next(changed, Cause.LAYOUT))


def aspects(catalog: Catalog, settings: Settings, kind: CampaignKind) -> dict[str, str]:
    """Digests those parts of the fingerprint whose change has a name of its own."""
    sender = catalog.sender(kind.sender, None, settings.sender_domain)
    parts = {
        Cause.SENDER: (sender.name, sender.email, catalog.reply_to),
        Cause.LANGUAGES: (catalog.school.locale, *catalog.school.languages),
    }
    return {cause: hashlib.sha256("\n".join(part).encode()).hexdigest()[:12] for cause, part in parts.items()}
