"""Notices: a short message, now, to a class's families, an event's guests, a group or all accounts."""

from typing import Literal

from pydantic import BaseModel, Field

from nhip.alerts.texting import TextAfterMinutes, TextPreview
from nhip.base import languages
from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.mail.writing import MAX_LANGUAGES, Language, WrittenText
from nhip.notices import headcount, mentor_rules, outcomes, posts, proofreading, sending, store
from nhip.notices.audience import Audience
from nhip.notices.headcount import Count
from nhip.notices.outcomes import Outcome
from nhip.notices.posts import PostState
from nhip.notices.questions.ask import Ask
from nhip.notices.store import Notice
from web.call import Call
from web.inputs import Id
from web.paging import Page, Paging, page_of
from web.routing import KB, api

PATH = "/api/admin/notices"


class Texts(WrittenText):
    texts: dict[Language, WrittenText] = Field({}, max_length=MAX_LANGUAGES, description="Other languages.")

    def by_language(self, locale: str) -> dict[str, WrittenText]:
        own = WrittenText(subject=self.subject, preheader=self.preheader, body=self.body)
        return self.texts if own.is_blank else self.texts | {languages.base(locale): own}


class NewNotice(Texts):
    """The subject and the body are in the school's language."""

    to: Audience
    when: Literal["now", "roundup"] = Field("now", description="With `roundup` it is a post.")
    idempotency_key: str = Field(min_length=1, max_length=200, description="A repeat with it sends nothing.")
    despite_stop: bool = Field(False, description="After stop-all, an admin must set this to send.")
    urgent: bool = Field(False, description='It gets "Got it" and a call list, and is texted too.')
    text_after_minutes: TextAfterMinutes = 0
    ask: Ask | None = None


class NoticePreview(Count):
    texts: TextPreview | None = Field(description="Null unless it is urgent, and the school has texts.")


class NoticeReport(Notice, Outcome):
    post: PostState | None = Field(description="Null unless it is a post.")


class Stopped(BaseModel):
    stopped: int = Field(description="How many mails were still waiting, and now never go.")


@api("POST", PATH, Permission.NOTICES_SEND, status=201, body_limit=256 * KB, audit=None, mentors=True)
async def send_notice(call: Call, body: NewNotice) -> Notice:
    """Sends it at once or in the roundup, in any mode and with no review, as one mail an address."""
    return await sending.send(
        call.runtime,
        body.to,
        body.by_language(call.config.school.locale),
        body.idempotency_key,
        call.scope,
        despite_stop=body.despite_stop,
        urgent=body.urgent,
        text_after_minutes=body.text_after_minutes,
        ask=body.ask,
        as_post=body.when == "roundup",
    )


@api("POST", PATH + "/preview", Permission.NOTICES_SEND, body_limit=256 * KB, audit=None, mentors=True)
async def preview(call: Call, body: NewNotice) -> NoticePreview:
    """Whom it would reach, with an urgent one's texts. Nothing is sent."""
    async with call.db() as conn:
        count = await headcount.count(conn, call.scope, body.to)
        typed = body.by_language(call.config.school.locale)
        await mentor_rules.check_texts(conn, call.scope, call.config, typed)
        writing, _ = await proofreading.proofread(call.runtime, conn, typed, body.to)
        texts = body.urgent and await sending.preview_texts(conn, call.runtime, call.scope, body.to, writing)
    return NoticePreview(**dict(count), texts=texts or None)


@api("GET", PATH + "/count", Permission.NOTICES_READ, mentors=True)
async def count_audience(call: Call, query: Audience) -> Count:
    """How many a notice would reach, and whom it would not. Nothing is sent."""
    async with call.db() as conn:
        return await headcount.count(conn, call.scope, query)


@api("GET", PATH, Permission.NOTICES_READ, mentors=True)
async def list_notices(call: Call, query: Paging) -> Page[Notice]:
    """The notices, newest first."""
    async with call.db() as conn:
        return page_of(
            await store.page(conn, call.scope, query.after, query.limit + 1), query, lambda notice: notice.id
        )


@api("GET", PATH + "/{id}", Permission.NOTICES_READ, mentors=True)
async def read_notice(call: Call, id: Id) -> NoticeReport:
    """A notice, how far it has gone, and whom it has not reached."""
    async with call.db() as conn:
        notice = await store.read(conn, call.scope, id)
        now = await call.now(conn)
        outcome = await outcomes.outcome(conn, call.config, notice, now)
        post = await posts.state(conn, call.config, notice, now) if notice.is_post else None
    if call.scope.mentor:
        outcome = outcome.for_mentor()
    return NoticeReport.model_construct(**dict(notice), **dict(outcome), post=post)


@api("POST", PATH + "/{id}/stop", Permission.NOTICES_SEND, audit="notice.stopped", mentors=True)
async def stop_notice(call: Call, id: Id) -> Stopped:
    """Ends the mails and texts that have not gone yet."""
    async with call.transaction() as conn:
        notice = await store.read(conn, call.scope, id)
        if notice.is_post:
            raise ConflictError(N_("This is a post. Withdraw it instead."))
        stopped = await sending.stop(conn, notice, await call.now(conn))
        call.audit_detail["stopped"] = stopped
    return Stopped(stopped=stopped)
