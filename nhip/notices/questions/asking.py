"""Checks that a question can be put to a notice's audience, and says who would be asked."""

from datetime import date, datetime
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.config import Config, placeholders
from nhip.members import settings
from nhip.notices.audience import Audience, Subject
from nhip.notices.questions import respondents, store
from nhip.notices.questions.ask import Ask, Kind
from nhip.notices.roundups import hours

_NOT_TO_GUESTS = N_(
    "An event's guests cannot be asked a question, since they need no account. Ask a class or a group."
)
_NOBODY = N_("Nobody who gets this could answer its question. Only a guardian answers for a child.")


class Asked(NamedTuple):
    last_day: date
    names: list[str]
    on_paper: list[str]
    """Those of them for whom nobody can answer online."""


async def check(
    conn: Connection,
    config: Config,
    to: Audience,
    about: Subject,
    ask: Ask,
    today: date,
    *,
    urgent: bool = False,
) -> Asked:
    if urgent and ask.kind is Kind.SEEN:
        raise InvalidError(N_("An urgent notice already asks who has seen it. Leave this question out."))
    if to.event_id:
        raise InvalidError(_NOT_TO_GUESTS)
    if cause := placeholders.in_mailed_links(config):
        raise InvalidError(cause.message, **cause.values)
    last_day = store.checked_last_day(ask.by, today)
    names = await respondents.learners(conn, to, about, today, last_day)
    signers = await respondents.signers(conn, list(names), today)
    told = await respondents.in_audience(conn, to, about, [one for each in signers.values() for one in each])
    on_paper = [
        name or learner_id
        for learner_id, name in names.items()
        if not any(one.address_id in told and one.can_answer_online(ask.kind) for one in signers[learner_id])
    ]
    if len(on_paper) == len(names):
        raise InvalidError(_NOBODY)
    return Asked(last_day, sorted(name or learner_id for learner_id, name in names.items()), sorted(on_paper))


async def check_may_wait(
    conn: Connection, config: Config, last_day: date, written_at: datetime, now: datetime
) -> None:
    """Refuses a post whose roundup would come after its last day."""
    hour = (await settings.read_or_fail(conn, config)).roundup_hour
    if config.school.day_of(hours.next_for(config.school, hour, written_at, now)) > last_day:
        raise InvalidError(
            N_("The next roundup comes after the question's last day. Move that, or send it now.")
        )
