"""Reads what came of a notice: who has it, and whom the office must tell another way."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Self

from pydantic import BaseModel, Field

from nhip.alerts import roll_call
from nhip.alerts import store as alerts
from nhip.alerts.roll_call import RollCall
from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.calendar import phone_list
from nhip.calendar.households import Attendee
from nhip.calendar.phone_list import Phone
from nhip.calendar.reach import Reach
from nhip.config import Config
from nhip.notices import headcount, notice_alerts, post_readers, store
from nhip.notices import readers as notice_readers
from nhip.notices.store import Notice
from nhip.sending import job_mail
from nhip.sending.job_mail import JobMail
from nhip.sending.outbox import MailStatus


class Missed(BaseModel):
    address_id: int
    email: str | None
    status: MailStatus
    error_code: str | None
    error: str | None
    is_delayed: bool
    household_told: bool = Field(description="Its household has heard at another address.")
    phones: list[Phone]


class Unmailed(BaseModel):
    id: str
    name: str | None
    phones: list[Phone]


class Outcome(BaseModel):
    households: int = Field(description="All that it concerns, those that cannot be mailed included.")
    reach: Reach
    roll_call: RollCall = Field(description="The same, household by household.")
    counts: dict[MailStatus, int] = Field(description="All zero once the outbox has let go of the notice.")
    not_reached: list[Missed] = Field(description="Those who still wait included.")
    unreachable: list[str] = Field(description="Those concerned for whom no address can be told.")
    without_address: list[Unmailed] = Field(description="The same people, with the numbers to ring.")

    def for_mentor(self) -> Self:
        """Her learners by name, with no address or number: one may be a child's, or another family's."""
        hidden: dict[str, object] = {"email": None, "names": [], "error": None}
        households = [
            each.model_copy(update={"mails": [m.model_copy(update=hidden) for m in each.mails], "phones": []})
            for each in self.roll_call.households
            if each.people
        ]
        roll = self.roll_call.model_copy(update={"households": households})
        return self.model_copy(update={"roll_call": roll, "not_reached": [], "without_address": []})


async def mails_of(conn: Connection, config: Config, notice: Notice, now: datetime) -> list[JobMail]:
    """How far it has got, address by address. Nothing, once the outbox has let go of it."""
    if not notice.is_post:
        return await job_mail.read(conn, notice.job, now)
    if notice.sent_at < now - timedelta(days=config.privacy.keep_plans_days):
        return []
    mails = await post_readers.mails(conn, notice.id, now)
    found = await notice_readers.of(conn, [notice], config.school.day_of(now))
    related = {reader.address_id for reader in found}
    return [mail for mail in mails if mail.status is not MailStatus.WAITING or mail.address_id in related]


async def outcome(conn: Connection, config: Config, notice: Notice, now: datetime) -> Outcome:
    """Lost mail counts only at an address that is still in the audience."""
    mails = await mails_of(conn, config, notice, now)
    attendees: list[Attendee] = []
    with suppress(NotFoundError):  # Its class or event may have been deleted since.
        attendees = await headcount.attendees(
            conn, await store.subject(conn, notice), is_urgent=notice.urgent
        )
        if any(mail.is_lost for mail in mails):
            related = await store.concerned(conn, notice)
            mails = [mail for mail in mails if not mail.is_lost or mail.address_id in related]
    # A notice is for those who were there when it was sent.
    mailed = {mail.address_id for mail in mails}
    present = [each for each in attendees if each.address_ids & mailed or not each.can_be_mailed]
    alert = await alerts.of_job(conn, notice.job)
    readers = await notice_alerts.readers_of(conn, config, notice) if alert else []
    roll = await roll_call.take(conn, config, alert, mails, present, readers, now)
    missed = [mail for mail in mails if mail.status is not MailStatus.SENT]
    unmailed = [each for each in attendees if not each.can_be_mailed]
    at_address = await phone_list.of_addresses(conn, config, [mail.address_id for mail in missed])
    theirs = await phone_list.of_people(conn, config, [each.id for each in unmailed])
    return Outcome(
        households=roll.reach.households,
        reach=roll.reach,
        roll_call=roll,
        counts=job_mail.by_status(mails),
        not_reached=[
            Missed(
                **mail._asdict(),
                household_told=mail.address_id in roll.in_told_households,
                phones=at_address[mail.address_id],
            )
            for mail in missed
        ],
        unreachable=headcount.unreachable(attendees),
        without_address=[Unmailed(id=each.id, name=each.name, phones=theirs[each.id]) for each in unmailed],
    )
