"""Queues a notice in the outbox, once for each key, and reads what came of it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Self

from pydantic import BaseModel, Field

from nhip.alerts import roll_call, texting
from nhip.alerts import store as alerts
from nhip.alerts.readers import Reader
from nhip.alerts.roll_call import RollCall
from nhip.alerts.texting import TextPreview
from nhip.base import audit, languages
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import NOT_YOUR_CLASS, Permission, Scope, in_scope
from nhip.calendar import phone_list
from nhip.calendar.households import Attendee
from nhip.calendar.phone_list import Phone
from nhip.calendar.reach import Reach
from nhip.config import Config, placeholders
from nhip.kinds import proofs
from nhip.kinds.content import cards
from nhip.mail import fields, pictures
from nhip.mail.letter import Letter, Purpose, Recipient
from nhip.mail.writing import NOTICE, Writing, WrittenText
from nhip.members import own_fields
from nhip.members.groups.rules import Rule
from nhip.notices import at_once, audience, mentor_rules, notice_alerts, post_readers
from nhip.notices import readers as notice_readers
from nhip.notices.audience import Audience, Subject
from nhip.notices.questions import asking, notice_mail
from nhip.notices.questions import store as questions
from nhip.notices.questions.ask import Ask
from nhip.runtime import Runtime
from nhip.sending import job_mail, outbox, stop_all
from nhip.sending.job_mail import JobMail
from nhip.sending.outbox import MailStatus

LONGEST_BODY = 3000
USEFUL_FOR = timedelta(hours=24)
JOBS = "office_notice:"


class Notice(BaseModel):
    id: int
    to: Audience = Field(validation_alias="audience")
    about: str | None = Field(description="The title of its class, event or group.")
    group_rule: Rule | None = Field(exclude=True)
    """As it was at sending. Editing or deleting the group does not change whom the notice is for."""
    mentor_course_ids: list[str] | None = Field(exclude=True)
    """Set if a mentor wrote it: those of her classes that it is for."""
    writing: Writing
    ask: Ask | None = Field(description="Its question as it was asked. The last day may have moved since.")
    recipients: int = Field(description="Addresses, suppressed ones included.")
    sent_at: datetime
    sent_by: str
    urgent: bool = Field(description='It has "Got it" and a call list, and may have texts.')
    is_post: bool = Field(
        description="It goes in the evening's roundup, and `sent_at` is when it was written."
    )
    revision: int = Field(description="Rises each time that a post is mended.")
    withdrawn_at: datetime | None

    @property
    def shown_about(self) -> str | None:
        """What its readers are told that it is about. A group's name is the office's own business."""
        to = self.to
        return self.about if to.course_id or to.session_id or to.event_id or to.lessons else None

    @property
    def job(self) -> str:
        return f"{JOBS}{self.id}"

    def title(self, locale: str, school: str) -> str:
        """Its subject with no reader's value in it."""
        language = self.writing.language_for(locale)
        return fields.as_title(self.writing.texts[language].subject, school) if language else ""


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


async def send(
    runtime: Runtime,
    to: Audience,
    texts: Mapping[str, WrittenText],
    key: str,
    scope: Scope,
    *,
    despite_stop: bool,
    urgent: bool = False,
    text_after_minutes: int | None = 0,
    ask: Ask | None = None,
    as_post: bool = False,
) -> Notice:
    """A key that was used gives that notice again, and sends nothing. Only an urgent one has texts.

    A post goes now only to those who take posts at once. During stop-all it waits for them too.
    """
    actor = scope.actor
    if urgent and as_post:
        raise InvalidError(N_("What is urgent cannot wait for the roundup. Send it now."))
    if urgent:
        scope.require(Permission.ALERTS_SEND)
    async with runtime.pool.acquire() as conn, conn.transaction():
        await audience.require_in_scope(conn, scope, to)
        await conn.execute("SELECT pg_advisory_xact_lock(hashtextextended('notice ' || $1, 0))", key)
        if earlier := await sent_with(conn, key):
            if (earlier.to, earlier.writing.texts, earlier.urgent, earlier.ask) != (
                to,
                texts,
                urgent,
                ask,
            ) or (earlier.is_post and not as_post):
                raise ConflictError(N_("This key was used for another notice, number %(id)s."), id=earlier.id)
            return earlier
        now = await runtime.clock.now(conn)
        writing = mentor_rules.signed(scope, await checked_writing(runtime, conn, scope, to, texts))
        if not as_post:
            await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        about = await audience.subject_for(conn, scope, to)
        recipients = await audience.recipients(conn, about)
        rule = about.rule.as_json() if to.group_id and about.rule else None
        data, whom = writing.model_dump(mode="json"), to.model_dump(exclude_defaults=True)
        notice_id = await conn.fetchval(
            """INSERT INTO notices (idempotency_key, audience, about, group_rule, writing, recipients,
                                    sent_at, sent_by, urgent, mentor_course_ids, is_post)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id""",
            *(key, whom, about.title, rule, data, len(recipients), now, actor, urgent),
            about.course_ids if about.by_mentor else None,
            as_post,
        )
        notice = await get(conn, notice_id)
        if ask:
            notice = await set_ask(conn, runtime.config, notice, ask, now)
        if writing.for_class:
            await pictures.keep_for_class(conn, writing)
        if as_post:
            recipients = await _owe_post(conn, runtime.config, notice, recipients)
        if urgent:
            await _raise_alert(conn, runtime, notice, text_after_minutes)
        await queue(conn, notice, recipients, now, until=now + USEFUL_FOR)
        await mentor_rules.check_limit(conn, scope, runtime.config, JOBS, now)
        action = "post.written" if as_post else "notice.sent"
        await audit.record(conn, now, actor, action, str(notice_id), whom | {"recipients": notice.recipients})
        return notice


async def checked_writing(
    runtime: Runtime, conn: Connection, scope: Scope, to: Audience, texts: Mapping[str, WrittenText]
) -> Writing:
    """Refuses a text that cannot go, or that the caller may not send."""
    await mentor_rules.check_texts(conn, scope, runtime.config, texts)
    writing, _ = await proofread(runtime, conn, texts, to)
    for_class = not (to.event_id or to.group_id or to.all)
    return writing.model_copy(update={"for_guests": bool(to.event_id), "for_class": for_class})


async def _owe_post(
    conn: Connection, config: Config, post: Notice, recipients: Sequence[Recipient]
) -> list[Recipient]:
    """Records whom it is for, and returns those of them who get it at once."""
    found = await notice_readers.of(conn, [post], config.school.day_of(post.sent_at))
    await post_readers.add(conn, (reader[:3] for reader in found))
    await stop_all.hold_off(conn)
    if await stop_all.is_active(conn):
        return []
    wanting = await at_once.among(conn, {reader.address_id for reader in found})
    return [recipient for recipient in recipients if recipient.address_id in wanting]


async def set_writing(conn: Connection, post_id: int, writing: Writing) -> Notice:
    query = "UPDATE notices SET writing = $2, revision = revision + 1 WHERE id = $1"
    await conn.execute(query, post_id, writing.model_dump(mode="json"))
    if writing.for_class:
        await pictures.keep_for_class(conn, writing)
    return await get(conn, post_id)


async def set_ask(conn: Connection, config: Config, notice: Notice, ask: Ask | None, now: datetime) -> Notice:
    """Its own wording is taken to be in the school's language, unless the notice is only in another."""
    school = config.school
    if ask:
        about, today = await _subject(conn, notice), school.day_of(now)
        asked = await asking.check(conn, config, notice.to, about, ask, today, urgent=notice.urgent)
        if notice.is_post:
            await asking.check_may_wait(conn, config, asked.last_day, notice.sent_at, now)
        language = notice.writing.language_for(school.locale) or school.locale
        await questions.put(conn, notice.id, language, asked.last_day)
    else:
        await questions.delete(conn, notice.id)
    await conn.execute(
        "UPDATE notices SET ask = $2 WHERE id = $1", notice.id, ask and ask.model_dump(mode="json")
    )
    return notice.model_copy(update={"ask": ask})


async def set_withdrawn(conn: Connection, post_id: int, now: datetime) -> Notice:
    await conn.execute("UPDATE notices SET withdrawn_at = $2 WHERE id = $1", post_id, now)
    return await get(conn, post_id)


async def set_sent(conn: Connection, post_id: int, recipients: int, now: datetime) -> Notice:
    """Makes a post a notice."""
    query = "UPDATE notices SET is_post = false, recipients = $2, sent_at = $3 WHERE id = $1"
    await conn.execute(query, post_id, recipients, now)
    return await get(conn, post_id)


async def delete_posts_about(conn: Connection, learner_ids: Collection[str]) -> None:
    """Deletes the posts to these learners' families alone, which can speak of them in any words."""
    rows = await conn.fetch(
        """WITH own AS (SELECT id FROM courses WHERE private_learner_id = ANY ($1))
           DELETE FROM notices WHERE is_post AND (
               audience ->> 'learner_id' = ANY ($1) OR audience ->> 'course_id' IN (TABLE own)
               OR audience ->> 'session_id' IN (SELECT id FROM sessions WHERE course_id IN (TABLE own)))
           RETURNING id""",
        learner_ids,
    )
    for (post_id,) in rows:
        await outbox.cancel(conn, f"{JOBS}{post_id}")


async def purge_posts(conn: Connection, written_before: datetime) -> None:
    """One with a question stays for as long as its answers."""
    await conn.execute(
        """DELETE FROM notices n WHERE is_post AND sent_at < $1
             AND NOT EXISTS (SELECT FROM questions WHERE notice_id = n.id)""",
        written_before,
    )


async def _raise_alert(conn: Connection, runtime: Runtime, notice: Notice, after_minutes: int | None) -> None:
    now, readers = notice.sent_at, await alert_readers(conn, runtime.config, notice)
    words = await notice_alerts.words(conn, runtime.config, notice.writing, readers, now)
    alert = await alerts.add(conn, notice.job, words, now, notice_id=notice.id)
    if after_minutes is not None:
        await texting.start(conn, runtime, alert, readers, now, after_minutes=after_minutes)


async def alert_readers(conn: Connection, config: Config, notice: Notice) -> list[Reader]:
    """Those who are in its audience now, with or without an address."""
    try:
        about, at = await _subject(conn, notice), notice.sent_at
    except NotFoundError:
        return []
    return await notice_alerts.concerned(conn, config, notice.to, about, at, at + USEFUL_FOR)


async def preview_texts(
    conn: Connection, runtime: Runtime, scope: Scope, to: Audience, writing: Writing
) -> TextPreview | None:
    """What it would text if it were urgent. None if the school has no texts, or the caller may send none."""
    if not (runtime.config.sms.provider and scope.allows(Permission.ALERTS_SEND)):
        return None
    await audience.require_in_scope(conn, scope, to)
    now, about = await runtime.clock.now(conn), await audience.subject(conn, to)
    readers = await notice_alerts.concerned(conn, runtime.config, to, about, now, now + USEFUL_FOR)
    words = await notice_alerts.words(conn, runtime.config, writing, readers, now)
    return await texting.preview(conn, runtime, words, readers, now)


async def stop(conn: Connection, notice: Notice, now: datetime) -> int:
    """Ends its mail and texts that have not gone, and closes its question. Returns how many mails end."""
    await questions.close(conn, notice.id, now)
    if alert := await alerts.of_job(conn, notice.job):
        await texting.stop(conn, alert)
    return len(await outbox.cancel(conn, notice.job))


async def sent_with(conn: Connection, key: str) -> Notice | None:
    row = await conn.fetchrow("SELECT * FROM notices WHERE idempotency_key = $1", key)
    return Notice(**row) if row else None


async def _subject(conn: Connection, notice: Notice) -> Subject:
    if notice.group_rule:
        return Subject(notice.about, rule=notice.group_rule)
    return await audience.subject(conn, notice.to, notice.mentor_course_ids)


async def concerned(conn: Connection, notice: Notice) -> dict[int, Recipient]:
    """Those who are in its audience now, by address. Nobody is once its class or event is deleted."""
    try:
        about = await _subject(conn, notice)
    except NotFoundError:
        return {}
    return {each.address_id: each for each in await audience.recipients(conn, about)}


async def queue(
    conn: Connection, notice: Notice, recipients: Sequence[Recipient], now: datetime, *, until: datetime
) -> None:
    data = notice.writing.model_dump(mode="json")
    address_ids = [recipient.address_id for recipient in recipients]
    values = await own_fields.of_addresses(
        conn, fields.own_in(notice.writing).keys(), address_ids, now.date()
    )
    alert = await alerts.of_job(conn, notice.job)
    asked = await notice_mail.for_readers(conn, notice.id, address_ids, now.date()) if notice.ask else {}
    await outbox.enqueue(
        conn,
        notice.job,
        [
            Letter(
                NOTICE,
                one,
                data,
                ref=notice.job,
                own_fields=values.get(one.address_id, {}),
                alert_id=alert.id if alert else None,
                question=asked.get(one.address_id),
            )
            for one in recipients
        ],
        now=now,
        useful_until=until,
        # Any notice may correct the one before it.
        subjects={recipient.address_id: ["notices"] for recipient in recipients},
    )
    if notice.is_post:
        await post_readers.take_by_job(conn, notice.id, notice.job)


async def follow_audience(conn: Connection, now: datetime) -> None:
    """Withdraws notices from addresses that have left their audience, and queues those that are still owed.

    One is owed where its mail was withdrawn, and at the new address of someone whom it did not reach.
    """
    unsent = await conn.fetch(
        f"""SELECT job, bool_or({outbox.UNDER_WAY}) FROM outbox o
            WHERE useful_until > $1 AND starts_with(job, $2) AND rewrite
              AND ({outbox.UNDER_WAY} OR {outbox.WHY_UNSENT} IS NOT NULL)
            GROUP BY job ORDER BY min(useful_until), job""",
        now,
        JOBS,
    )
    for job, is_under_way in unsent:
        notice = await get(conn, int(job.removeprefix(JOBS)))
        if not (is_under_way or await _owed(conn, notice)):
            continue
        related = await concerned(conn, notice)
        queued = await conn.fetch("SELECT address_id FROM outbox WHERE job = $1", job)
        await outbox.withdraw(conn, job, {address_id for (address_id,) in queued} - related.keys())
        if notice.is_post:
            continue  # Whoever is still owed it gets it in a roundup.
        owed = await _owed(conn, notice) & related.keys()
        readers = [related[each] for each in await outbox.make_room(conn, job, owed)]
        await queue(conn, notice, readers, now, until=notice.sent_at + USEFUL_FOR)


async def _owed(conn: Connection, notice: Notice) -> set[int]:
    rows = await conn.fetch(
        f"""WITH unsent AS (
                SELECT address_id, {outbox.WHY_UNSENT} AS why FROM outbox o WHERE job = $1 AND rewrite)
            SELECT address_id FROM unsent WHERE why = 'withdrawn'
            UNION SELECT p.address_id FROM unsent JOIN former_addresses former USING (address_id)
            JOIN people p ON p.id = former.person_id
            WHERE why IN ('withdrawn', 'undeliverable') AND former.left_at >= $2
              AND NOT EXISTS (SELECT FROM outbox WHERE job = $1 AND address_id = p.address_id)""",
        notice.job,
        notice.sent_at,
    )
    return {address_id for (address_id,) in rows}


async def get(conn: Connection, notice_id: int) -> Notice:
    row = await conn.fetchrow("SELECT * FROM notices WHERE id = $1", notice_id)
    if row is None:
        raise NotFoundError(N_("There is no notice %(id)s."), id=notice_id)
    return Notice(**row)


async def get_many(conn: Connection, ids: Collection[int]) -> list[Notice]:
    return [Notice(**row) for row in await conn.fetch("SELECT * FROM notices WHERE id = ANY ($1)", ids)]


def written_by(first: int) -> str:
    """SQL that is true of a mentor's own notices to her present classes. `hers` gives the values."""
    return f"""(sent_by = ${first} AND (mentor_course_ids <@ ${first + 1}::text[]
                                        OR audience ->> 'session_id' = ANY (${first + 2})))"""


def hers(scope: Scope) -> tuple[object, ...]:
    return scope.actor, scope.course_ids, scope.session_ids


async def read(conn: Connection, scope: Scope, notice_id: int) -> Notice:
    """A mentor reads only her own, and only while she teaches all whom it went to."""
    notice = await get(conn, notice_id)
    await audience.require_in_scope(conn, scope, notice.to)
    if scope.mentor and not await conn.fetchval(
        f"SELECT EXISTS (SELECT FROM notices WHERE id = $1 AND {written_by(2)})", notice_id, *hers(scope)
    ):
        raise ForbiddenError(NOT_YOUR_CLASS)
    return notice


async def page(conn: Connection, scope: Scope, before_id: int | None, limit: int) -> list[Notice]:
    """Newest first."""
    if scope.mentor:
        own = f"""SELECT * FROM notices WHERE ($1::bigint IS NULL OR id < $1) AND {written_by(3)}
                  ORDER BY id DESC LIMIT $2"""
        return [Notice(**row) for row in await conn.fetch(own, before_id, limit, *hers(scope))]
    course_id = """coalesce(audience ->> 'course_id',
                            (SELECT course_id FROM sessions WHERE id = audience ->> 'session_id'))"""
    query = f"""SELECT * FROM notices WHERE ($1::bigint IS NULL OR id < $1) AND {in_scope(course_id, 3)}
                ORDER BY id DESC LIMIT $2"""
    return [Notice(**row) for row in await conn.fetch(query, before_id, limit, scope.course_ids)]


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
        attendees = await audience.attendees(conn, await _subject(conn, notice), is_urgent=notice.urgent)
        if any(mail.is_lost for mail in mails):
            related = await concerned(conn, notice)
            mails = [mail for mail in mails if not mail.is_lost or mail.address_id in related]
    # A notice is for those who were there when it was sent.
    mailed = {mail.address_id for mail in mails}
    present = [each for each in attendees if each.address_ids & mailed or not each.can_be_mailed]
    alert = await alerts.of_job(conn, notice.job)
    readers = await alert_readers(conn, config, notice) if alert else []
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
        unreachable=audience.unreachable(attendees),
        without_address=[Unmailed(id=each.id, name=each.name, phones=theirs[each.id]) for each in unmailed],
    )
