"""Counts the households that a closure or a notice concerns, by how far its news has got."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.calendar import households
from nhip.calendar.households import Attendee, Grouping
from nhip.sending.job_mail import JobMail
from nhip.sending.outbox import MailStatus


class Stage(IntEnum):
    TOLD = 0
    ON_ITS_WAY = 1
    DELAYED = 2
    NOT_REACHED = 3


class Reach(BaseModel):
    """Households. Each is counted once, whatever the number of its addresses."""

    told: int = Field(
        description="A provider took a mail or a text for each of its people who are concerned."
    )
    on_its_way: int
    delayed: int = Field(description="It waits after a fault, or nothing is going out.")
    not_reached: int = Field(description="Nothing can go, or it failed, was stopped or is in doubt.")

    @classmethod
    def of(cls, stages: Iterable[Stage]) -> Self:
        counts = Counter(stages)
        return cls(**{stage.name.lower(): counts[stage] for stage in Stage})

    @property
    def households(self) -> int:
        return self.told + self.on_its_way + self.delayed + self.not_reached


class Tally(NamedTuple):
    stages: dict[Hashable, Stage]
    """By household."""
    grouping: Grouping


def _stage(mail: JobMail) -> Stage:
    if mail.status is MailStatus.SENT:
        return Stage.TOLD
    if mail.is_under_way:
        return Stage.DELAYED if mail.is_delayed else Stage.ON_ITS_WAY
    return Stage.NOT_REACHED


async def tally(
    conn: Connection,
    mails: Sequence[JobMail],
    attendees: Collection[Attendee],
    texts: Iterable[tuple[str | int, Stage]],
) -> Tally:
    """An attendee is as far as its best mail or text, and a household as far as its worst attendee.

    A household that has mail and no attendee is as far as its best address. Each text comes with the id of
    the attendee or the address that it counts for.
    """
    mailed = {mail.address_id: _stage(mail) for mail in mails}
    stages: dict[Hashable, Stage] = dict(mailed.items())
    for member, stage in texts:
        stages[member] = min(stage, stages.get(member, stage))
    grouping = await households.group(conn, attendees, mailed)
    of_attendees: dict[Hashable, list[Stage]] = defaultdict(list)
    of_addresses: dict[Hashable, list[Stage]] = defaultdict(list)
    for attendee in attendees:
        own = (stages[each] for each in (attendee.id, *attendee.address_ids) if each in stages)
        of_attendees[grouping.of(attendee.id)].append(min(own, default=Stage.NOT_REACHED))
    for address_id in mailed:
        of_addresses[grouping.of(address_id)].append(stages[address_id])
    found = {key: min(each) for key, each in of_addresses.items()}
    return Tally(found | {key: max(each) for key, each in of_attendees.items()}, grouping)
