"""Checks a notice's text before it is saved, sent or mended."""

from collections.abc import Mapping

from nhip.base import languages
from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.config import placeholders
from nhip.kinds import proofs
from nhip.kinds.content import cards
from nhip.mail.letter import Purpose
from nhip.mail.writing import Writing, WrittenText
from nhip.notices import mentor_rules
from nhip.notices.audience import Audience
from nhip.runtime import Runtime

LONGEST_BODY = 3000


async def proofread(
    runtime: Runtime, conn: Connection, texts: Mapping[str, WrittenText], to: Audience | None = None
) -> tuple[Writing, list[proofs.Remark]]:
    """Refuses a text that cannot go, and returns the warnings about one that can."""
    if any(len(text.body) > LONGEST_BODY for text in texts.values()):
        raise InvalidError(
            N_("A notice has at most %(most)s characters. For more, write a campaign."), most=LONGEST_BODY
        )
    writing = await cards.writing(conn, runtime.config, texts)
    for card in writing.events:
        if to and to.event_id != card.id and card.group_id not in (None, to.group_id):
            raise InvalidError(cards.FOR_ANOTHER_GROUP, event=card.title)
    catalog = await runtime.catalog(conn)
    remarks = await proofs.remarks(conn, catalog, runtime.links, writing, await runtime.clock.now(conn))
    if remarks and remarks[0].level == "bad":
        _, language, fault = remarks[0]
        if len(texts) > 1 and language:
            raise InvalidError(
                N_("In %(language)s: %(fault)s"), language=languages.name(language), fault=fault
            )
        raise InvalidError(fault.message, **fault.values)
    if cause := placeholders.in_mailed_links(runtime.config):
        mails = (proofs.render(catalog, writing, language, None, Purpose.TRANSACTIONAL) for language in texts)
        if any(runtime.config.school.public_url in mail.text for mail in mails):
            raise InvalidError(cause.message, **cause.values)
    return writing, remarks


async def checked_writing(
    runtime: Runtime, conn: Connection, scope: Scope, to: Audience, texts: Mapping[str, WrittenText]
) -> Writing:
    """Refuses a text that cannot go, or that the caller may not send."""
    await mentor_rules.check_texts(conn, scope, runtime.config, texts)
    writing, _ = await proofread(runtime, conn, texts, to)
    for_class = not (to.event_id or to.group_id or to.all)
    return writing.model_copy(update={"for_guests": bool(to.event_id), "for_class": for_class})
