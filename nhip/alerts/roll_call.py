"""Says, household by household, who was told, who has seen it, and whom the office still has to call."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from nhip.alerts import store
from nhip.alerts.readers import Reader
from nhip.alerts.store import Alert, Mark, MarkKind, Member
from nhip.base.db import Connection
from nhip.calendar import phone_list, reach
from nhip.calendar.households import Attendee
from nhip.calendar.phone_list import Phone
from nhip.calendar.reach import Reach, Stage
from nhip.config import Config
from nhip.sending.job_mail import STALLED_AFTER, JobMail
from nhip.sending.outbox import MailStatus
from nhip.sending.texts import jobs
from nhip.sending.texts.failures import Failure
from nhip.sending.texts.jobs import TextRecord


class Person(BaseModel):
    id: str
    name: str | None
    no_mail: Literal["no_address", "came_later"] | None = Field(description="Why no mail was written.")


class Mail(BaseModel):
    address_id: int
    email: str | None
    names: list[str]
    status: MailStatus
    error: str | None
    is_delayed: bool


class TextMessage(BaseModel):
    number: str
    status: MailStatus
    why: Failure | None
    body: str | None


class Household(BaseModel):
    key: str = Field(description="What ticks it off.")
    name: str
    people: list[Person] = Field(description="Its learners, mentors and guests who are concerned.")
    stage: Literal["told", "on_its_way", "delayed", "not_reached"]
    mails: list[Mail]
    texts: list[TextMessage]
    phones: list[Phone]
    seen_at: datetime | None = Field(description='When one of it first pressed "Got it".')
    called_at: datetime | None
    called_by: str | None
    members: list[Member] = Field(exclude=True)

    @computed_field(description="No provider has taken its news, and nobody has called it.")  # type: ignore[prop-decorator]
    @property
    def to_call(self) -> bool:
        return self.stage in ("delayed", "not_reached") and not self.called_at


class RollCall(BaseModel):
    alert_id: int | None = Field(description="Null for a notice that is not urgent, which has no marks.")
    reach: Reach = Field(description="By mail and by text.")
    seen: int
    called: int
    to_call: int
    text_at: datetime | None = Field(description="When its texts are or were due.")
    texts_wait: bool = Field(description="That time is still to come.")
    morning_at: datetime | None = Field(
        description="It is night, and texts about a later day wait till then."
    )
    texts: dict[MailStatus, int]
    households: list[Household]
    in_told_households: set[int] = Field(exclude=True)


def _text_stages(texts: Sequence[TextRecord], due_at: datetime, now: datetime) -> dict[str, Stage]:
    last_move = max(due_at, *(each.at for each in texts)) if texts else now

    def stage(text: TextRecord) -> Stage:
        if not text.is_under_way:
            return Stage.TOLD if text.is_told else Stage.NOT_REACHED
        waited = now - max(last_move, text.due_at or last_move)
        is_delayed = text.why not in (None, Failure.TOO_FAST) or waited > STALLED_AFTER
        return Stage.DELAYED if is_delayed else Stage.ON_ITS_WAY

    return {text.number: stage(text) for text in texts}


async def take(
    conn: Connection,
    config: Config,
    alert: Alert | None,
    mails: Sequence[JobMail],
    attendees: Collection[Attendee],
    readers: Sequence[Reader],
    now: datetime,
) -> RollCall:
    marks = await store.marks(conn, alert.id) if alert else []
    texts = await jobs.read(conn, alert.job, now) if alert and alert.text_at else []
    stages = _text_stages(texts, alert.text_at if alert and alert.text_at else now, now)
    attending, mailed = {each.id for each in attendees}, {mail.address_id for mail in mails}
    # A reader counts for the attendee whom they stand for, or else for their own address.
    counted: list[tuple[Member, Reader]] = [
        (member, reader)
        for reader in readers
        if (member := reader.stands_for if reader.stands_for in attending else reader.address_id)
        and (member in attending or member in mailed)
    ]
    texted = [(member, reader.number) for member, reader in counted if reader.number in stages]
    tally = await reach.tally(conn, mails, attendees, [(member, stages[str(n)]) for member, n in texted])
    home = tally.grouping.of
    home_of_person = {reader.person_id: home(member) for member, reader in counted}
    marked: dict[tuple[MarkKind, Hashable], Mark] = {}
    for mark in marks:
        marked.setdefault((mark.kind, home_of_person.get(str(mark.member), home(mark.member))), mark)
    # Whoever has pressed the button has had it, whatever the provider said.
    found = {
        key: Stage.TOLD if (MarkKind.SEEN, key) in marked else each for key, each in tally.stages.items()
    }

    people, own_mails, own_numbers = defaultdict(list), defaultdict(list), defaultdict(set)
    for attendee in sorted(attendees, key=lambda each: (each.name or "", each.id)):
        people[home(attendee.id)].append(_person(attendee, mailed))
    names = await _names(conn, mailed)
    for mail in mails:
        own_mails[home(mail.address_id)].append(Mail(**mail._asdict(), names=names.get(mail.address_id, [])))
    for member, number in texted:
        own_numbers[home(member)].add(str(number))
    by_number = {text.number: TextMessage(**text._asdict()) for text in texts}
    of_people = await phone_list.of_people(conn, config, attending)
    of_addresses = await phone_list.of_addresses(conn, config, mailed)

    def household(key: Hashable) -> Household:
        ids, address_ids = sorted(p.id for p in people[key]), sorted(m.address_id for m in own_mails[key])
        seen, call = (marked.get((kind, key)) for kind in MarkKind)
        # An address's people may have other children, whose other parents have no part in this.
        phones = [of_people[each] for each in ids] or [of_addresses[each] for each in address_ids]
        return Household(
            key=f"person:{ids[0]}" if ids else f"address:{address_ids[0]}",
            name=_name(people[key], own_mails[key]),
            people=people[key],
            stage=found[key].name.lower(),
            mails=own_mails[key],
            texts=[by_number[number] for number in sorted(own_numbers[key])],
            phones=list({phone.number: phone for each in phones for phone in each}.values()),
            seen_at=seen.at if seen else None,
            called_at=call.at if call else None,
            called_by=call.actor if call else None,
            members=[*ids, *address_ids],
        )

    households = sorted(map(household, found), key=lambda each: (each.name.casefold(), each.key))
    asked_for = max(now, alert.text_at or now) if alert else now
    held = [t.due_at for t in texts if t.is_under_way and not t.why and t.due_at and t.due_at > asked_for]
    return RollCall(
        alert_id=alert.id if alert else None,
        reach=Reach.of(found.values()),
        seen=sum(bool(each.seen_at) for each in households),
        called=sum(bool(each.called_at) for each in households),
        to_call=sum(each.to_call for each in households),
        text_at=alert.text_at if alert else None,
        texts_wait=bool(alert and alert.text_at and alert.text_at > now)
        and any(text.is_under_way for text in texts),
        morning_at=max(held, default=None),
        texts={status: n for status in MailStatus if (n := sum(text.status is status for text in texts))},
        households=households,
        in_told_households={each for each in mailed if found[home(each)] is Stage.TOLD},
    )


def _person(attendee: Attendee, mailed: set[int]) -> Person:
    why = (
        "no_address"
        if not attendee.can_be_mailed
        else None
        if attendee.address_ids & mailed
        else "came_later"
    )
    return Person(id=attendee.id, name=attendee.name, no_mail=why)


def _name(people: Iterable[Person], mails: Iterable[Mail]) -> str:
    names = [each.name or each.id for each in people]
    return ", ".join(sorted(names or [name for each in mails for name in each.names or [each.email or "–"]]))


async def _names(conn: Connection, address_ids: Collection[int]) -> dict[int, list[str]]:
    rows = await conn.fetch(
        """SELECT address_id, array_agg(name ORDER BY name) FROM people
           WHERE address_id = ANY ($1) AND name IS NOT NULL GROUP BY address_id""",
        list(address_ids),
    )
    return {row[0]: row[1] for row in rows}
