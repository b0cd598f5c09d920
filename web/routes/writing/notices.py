"""The pages on which sent notices are listed and followed."""

from datetime import date

from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.kinds import proofs
from nhip.kinds.catalog import Catalog
from nhip.mail.fields import as_title
from nhip.mail.letter import Purpose, Rendered
from nhip.mail.writing import Writing
from nhip.notices import drafts, outcomes, posts
from nhip.notices.questions import notice_mail, tally
from nhip.notices.questions.ask import Ask
from nhip.sending import job_mail, outbox, stop_all
from web.call import Call
from web.downloads import rows_download
from web.inputs import Id
from web.paging import Paging
from web.routes.admin import notices as api
from web.routes.alerts import call_list
from web.routes.writing import editor
from web.routing import Nav, page

PATH = "/admin/notices"


@page("GET", PATH, Permission.NOTICES_READ, nav=Nav(N_("Notices"), "alert", 120), mentors=True)
async def list_page(call: Call, query: Paging) -> Response:
    found = await api.list_notices(call, query)
    async with call.db() as conn:
        now, counts, states = await call.now(conn), {}, {}
        for notice in found.items:
            if notice.is_post:
                counts[notice.id] = job_mail.by_status(
                    await outcomes.mails_of(conn, call.config, notice, now)
                )
                states[notice.id] = await posts.state(conn, call.config, notice, now)
            else:
                counts[notice.id] = await outbox.progress(conn, notice.job)
        unsent = await drafts.listed(conn, call.scope)
    return call.render(
        "writing/notices.html", found=found, counts=counts, states=states, drafts=unsent, as_title=as_title
    )


@page("GET", PATH + "/{id}", Permission.NOTICES_READ, mentors=True)
async def notice_page(call: Call, id: Id) -> Response:
    notice, catalog = await api.read_notice(call, id), await call.runtime.catalog()
    async with call.db() as conn:
        stopped = await stop_all.is_active(conn)
        answers = await tally.find(conn, call.scope, id, await call.today(conn))
    return call.render(
        "writing/notice.html",
        answers=answers,
        notice=notice,
        mails=mails_of(
            call, catalog, notice.writing, notice.ask, answers.question.last_day if answers else None
        ),
        more_texts=await call_list.more_texts(call, notice.roll_call),
        stopped=stopped,
    )


def mails_of(
    call: Call, catalog: Catalog, writing: Writing, ask: Ask | None, last_day: date | None
) -> dict[str, Rendered]:
    """The mail in each language that it is written in, the visitor's first."""
    first = writing.language_for(call.locale, call.config.school.locale)
    written = [language for language, text in writing.texts.items() if not text.is_blank]
    asked_in = writing.language_for(call.school.locale) or call.school.locale
    question = notice_mail.for_guardian(ask, asked_in, last_day) if ask and last_day else None
    return {
        language: proofs.render(
            catalog, writing, language, editor.sample_name(language), Purpose.TRANSACTIONAL, question
        )
        for language in sorted(written, key=lambda language: language != first)
    }


@page("POST", PATH + "/{id}/stop", Permission.NOTICES_SEND, audit="notice.stopped", mentors=True)
async def stop(call: Call, id: Id) -> Response:
    stopped = (await api.stop_notice(call, id)).stopped
    return call.redirect(
        f"{PATH}/{id}", call.gettext("Stopped. Mails that will not go: %(count)s.", count=stopped)
    )


@page("GET", PATH + "/{id}/not-reached.csv", Permission.NOTICES_READ)
async def not_reached_csv(call: Call, id: Id) -> Response:
    missed = (await api.read_notice(call, id)).not_reached
    rows = [
        ("email", "status", "error", "phones"),
        *(
            (one.email, one.status, one.error, " ".join(phone.number for phone in one.phones))
            for one in missed
        ),
    ]
    return rows_download(call, f"notice-{id}-not-reached", rows)
