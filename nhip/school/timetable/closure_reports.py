"""Says whom a closure concerns, and how far its mail to them has got."""

import datetime as dt
from collections.abc import Iterable, Sequence

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.alerts import roll_call
from nhip.alerts import store as alerts
from nhip.alerts.roll_call import RollCall
from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.calendar import households, phone_list
from nhip.calendar.households import Attendee, Unreachable
from nhip.calendar.phone_list import Phone
from nhip.calendar.reach import Reach
from nhip.config import Config
from nhip.school.timetable import closure_alerts, closure_plans, closures
from nhip.school.timetable.closures import Closure, StoredClosure
from nhip.sending import job_mail
from nhip.sending.job_mail import JobMail
from nhip.sending.outbox import UNDER_WAY, MailStatus


class Missed(BaseModel):
    address_id: int
    email: str | None
    names: list[str]
    status: MailStatus
    error: str | None
    is_delayed: bool
    household_told: bool = Field(description="Its household has heard at another address.")
    phones: list[Phone]


class ClosureReport(Closure):
    """After a reversal, the mail is that of the reversal."""

    courses: list[str]
    still_on: list[str] = Field(description="Sessions in its days and classes that go ahead all the same.")
    households: int = Field(description="All that it concerns, those that cannot be mailed included.")
    reach: Reach
    roll_call: RollCall = Field(description="Its alert, household by household.")
    mail: dict[MailStatus, int] = Field(description="Addresses. A replaced mail counts as its replacement.")
    not_reached: list[Missed] = Field(description="Addresses whose mail has not gone, or not yet.")
    without_address: list[Unreachable] = Field(description="Learners for whom no address can be mailed.")
    not_mailed: dict[str, str | None] = Field(
        description="The names, by id, of those who joined or got an address after its mail was written."
    )
    phones: dict[str, list[Phone]] = Field(
        description="By id, for those in `without_address` and `not_mailed`."
    )


async def people_concerned(conn: Connection, sessions: Sequence[Record]) -> list[Attendee]:
    """The learners and the present mentors of these sessions."""
    courses, mentors, days = (
        list({row[name] for row in sessions}) for name in ("course_id", "mentor_id", "date")
    )
    return await households.attendees(conn, courses, mentors, days)


async def still_on(conn: Connection, config: Config, closure: Closure, now: dt.datetime) -> list[Record]:
    """The sessions to come in a standing closure's days and classes: left on, put back or added since."""
    if closure.reversed_at or (closure.is_absence and not closure.mentor_id):
        return []
    rows = await closure_plans.sessions_in(
        conn, config, closure.date, closure.last_date, now, closure.mentor_id
    )
    courses = None if closure.is_absence else closure.course_ids
    return [
        row for row in rows if row["status"] == "scheduled" and (not courses or row["course_id"] in courses)
    ]


async def unfinished(
    conn: Connection, among: Iterable[StoredClosure], now: dt.datetime
) -> list[StoredClosure]:
    """Those with mail that was stopped and not replaced."""
    found = []
    for closure in among:
        mails, _ = await _mail(conn, closure, now)
        if any(mail.status is MailStatus.CANCELLED for mail in mails):
            found.append(closure)
    return found


async def is_being_told(conn: Connection, closure_id: int) -> bool:
    query = f"SELECT true FROM closures c JOIN outbox o USING (job) WHERE c.id = $1 AND {UNDER_WAY} LIMIT 1"
    return bool(await conn.fetchval(query, closure_id))


async def report(
    conn: Connection, scope: Scope, config: Config, closure_id: int, now: dt.datetime
) -> ClosureReport:
    scope.require_whole_school()
    closure = await closures.get(conn, closure_id)
    courses = await conn.fetch(
        """SELECT id, office_title(title, private_learner_id, mentor_id) AS title FROM courses
           WHERE id IN (SELECT course_id FROM sessions WHERE id = ANY ($1))
           ORDER BY private_learner_id IS NOT NULL, 2""",
        closure.all_session_ids,
    )
    mails, attendees = await _mail(conn, closure, now)
    mailed = {mail.address_id for mail in mails}
    left_out = {
        each.id: each.name for each in attendees if each.can_be_mailed and not each.address_ids & mailed
    }
    # A reversal is only for those who were told, and an old closure is nothing to those who came later.
    is_news = not closure.reversed_at and await conn.fetchval(
        "SELECT true FROM outbox WHERE job = $1 AND useful_until > $2 LIMIT 1", closure.job, now
    )
    readers = await closure_alerts.concerned(conn, config, closure, now)
    if not is_news:
        knew = await closure_alerts.who_knew(conn, closure, readers, now)
        attendees, left_out = [each for each in attendees if each.id not in left_out or each.id in knew], {}
    alert, concerned = await alerts.of_job(conn, closure.job), {each.id for each in attendees}
    roll = await roll_call.take(conn, config, alert, mails, attendees, readers, now)
    missed = [mail for mail in mails if mail.status is not MailStatus.SENT]
    names = {mail.address_id: mail.names for each in roll.households for mail in each.mails}
    unreachable = await households.unreachable(conn, [course["id"] for course in courses])
    without_address = [each for each in unreachable if each.id in concerned]
    phones = await phone_list.of_addresses(conn, config, [each.address_id for each in missed])
    return ClosureReport(
        **dict(closure),
        still_on=[row["id"] for row in await still_on(conn, config, closure, now)],
        courses=[course["title"] for course in courses],
        households=roll.reach.households,
        reach=roll.reach,
        roll_call=roll,
        mail=job_mail.by_status(mails),
        not_reached=[
            Missed(
                **each._asdict(),
                names=names[each.address_id],
                household_told=each.address_id in roll.in_told_households,
                phones=phones[each.address_id],
            )
            for each in missed
        ],
        without_address=without_address,
        not_mailed=left_out,
        phones=await phone_list.of_people(conn, config, [*(each.id for each in without_address), *left_out]),
    )


async def _mail(
    conn: Connection, closure: StoredClosure, now: dt.datetime
) -> tuple[list[JobMail], list[Attendee]]:
    """Its mail, and whom it concerns. Lost mail counts only while it is owed.

    It is not owed for a session that has changed back since, nor at an address that has left the class.
    """
    if closure.is_silent:
        return [], []
    concerned = await closures.sessions_concerned(conn, closure)
    attendees = await people_concerned(conn, concerned)
    subjects = [f"session:{row['id']}" for row in concerned]
    mails = await job_mail.with_replacements(conn, closure.job, subjects, now)
    # A mentor who has lost the sessions to another is owed word only if she expected to teach them.
    replaced = [closure.mentor_id, *(each.substitute_id for each in closure.substitutions)]
    mailed, known = {mail.address_id for mail in mails}, {each.id for each in attendees}
    attendees += [
        each
        for each in await households.attendees(conn, [], replaced)
        if each.id not in known and each.address_ids & mailed
    ]
    addresses = {address_id for attendee in attendees for address_id in attendee.address_ids}
    return [mail for mail in mails if not mail.is_lost or mail.address_id in addresses], attendees
