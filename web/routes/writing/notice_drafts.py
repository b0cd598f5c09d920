"""The pages on which a notice is written, counted and sent.

Each draft has its key in the URL, so nothing of one shows in another, and Back leads to the notice once sent.
"""

from collections import Counter
from typing import Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, TypeAdapter
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.kinds import proofs
from nhip.mail.writing import Language, WrittenText
from nhip.notices import audience, drafts, headcount, mentor_rules, menu, posts, proofreading, sending, store
from nhip.notices.audience import Audience, Subject
from nhip.notices.drafts import Draft
from nhip.notices.questions import asking
from nhip.sending import stop_all
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form
from web.routes.alerts.texting_form import text_after_minutes
from web.routes.questions import ask_form
from web.routes.writing import editor
from web.routes.writing.notices import PATH, mails_of
from web.routing import KB, page

TEXTS = TypeAdapter(dict[Language, WrittenText])


class About(BaseModel):
    """What the page that led here has already chosen."""

    course: str = ""
    session: str = ""
    learner: str = ""
    mentor: str = ""
    event: str = ""
    group: str = ""


class LastPress(Form):
    when: Literal["now", "roundup"] | None = None
    """Left out, it is a post from a mentor and a notice from the office."""
    urgent: bool = False
    despite_stop: bool = False


def _audience(chosen: str) -> Audience:
    """Reads the menu's value, such as `course:c1` or `all`."""
    sort, _, key = chosen.partition(":")
    name = sort if sort in Audience.model_fields else f"{sort}_id"
    return Audience.model_validate({name: key} if key else {"all": sort == "all"})


def _as_fields(call: Call, draft: Draft) -> dict[str, str]:
    [(name, key)] = draft.to.model_dump(exclude_defaults=True).items()
    chosen = "all" if draft.to.all else f"{name.removesuffix('_id')}:{key}"
    return {"to": chosen, **editor.as_fields(call, draft.texts), **ask_form.as_fields(draft.ask)}


async def _subject(call: Call, conn: Connection, to: Audience) -> Subject:
    try:
        return await audience.subject_for(conn, call.scope, to)
    except ForbiddenError as refusal:
        # On the form, so that she keeps what she has typed.
        raise InvalidError(refusal.message) from None
    except NotFoundError:
        raise InvalidError(N_("That class, event or group is no longer there. Choose another.")) from None


async def _to_sent_notice(call: Call, key: UUID) -> Response | None:
    async with call.db() as conn:
        notice = await store.sent_with(conn, str(key))
    said = call.gettext("You have already sent this notice. Nobody gets it twice.")
    return call.redirect(f"{PATH}/{notice.id}", said, tone="info") if notice else None


def _gone(call: Call) -> Response:
    return call.redirect(PATH, call.gettext("That draft is no longer kept. Nothing was sent."), tone="warn")


@page("GET", PATH + "/new", Permission.NOTICES_SEND, mentors=True)
async def begin(call: Call, query: About) -> Response:
    return call.redirect(f"{PATH}/drafts/{uuid4()}/text?{call.request.url.query}".rstrip("?"))


@page("GET", PATH + "/drafts/{key}/text", Permission.NOTICES_SEND, mentors=True)
async def text_page(call: Call, key: UUID, query: About) -> Response:
    if sent := await _to_sent_notice(call, key):
        return sent
    async with call.db() as conn:
        draft = await drafts.find(conn, call.scope, key)
    chosen = next((f"{sort}:{value}" for sort, value in query if value), "")
    return await _editor(call, key, FormState.showing(_as_fields(call, draft) if draft else {"to": chosen}))


@page(
    "POST",
    PATH + "/drafts/{key}/text",
    Permission.NOTICES_SEND,
    body_limit=256 * KB,
    audit=None,
    mentors=True,
)
async def save(call: Call, key: UUID, form: FormState) -> Response:
    with form:
        to, texts = _audience(form.values.get("to", "")), TEXTS.validate_python(editor.typed_texts(form))
        ask = ask_form.typed(form)
        async with call.db() as conn:
            about = await _subject(call, conn, to)
            if ask:
                await asking.check(conn, call.config, to, about, ask, await call.today(conn))
            await mentor_rules.check_texts(conn, call.scope, call.config, texts)
            await proofreading.proofread(call.runtime, conn, texts)
            key = await drafts.save(conn, call.scope, key, to, texts, await call.now(conn), ask)
        return call.redirect(f"{PATH}/drafts/{key}", call.gettext("Saved, and not sent yet."), tone="info")
    return await _editor(call, key, form)


async def _editor(call: Call, key: UUID, form: FormState) -> Response:
    async with call.db() as conn:
        choices = await menu.of(conn, call.scope, await call.now(conn))
        sort, _, chosen = form.values.get("to", "").partition(":")
        if chosen and chosen not in [choice.id for choice in choices.get(sort, [])]:
            with form:
                about = await _subject(call, conn, _audience(form.values["to"]))
                choices.setdefault(sort, []).append(menu.Choice(chosen, about.title or chosen))
        shown = await editor.context(call, conn, form)
    return call.render("writing/new_notice.html", status=form.status, key=key, choices=choices, **shown)


def _counted(draft: Draft, about: Subject) -> dict[str, object]:
    """What the sender was shown. It goes only while this still holds."""
    return {
        "draft": draft.model_dump_json(include={"to", "texts", "ask"}),
        "rule": about.rule and about.rule.as_json(),
    }


@page("GET", PATH + "/drafts/{key}", Permission.NOTICES_SEND, mentors=True)
async def confirm_page(call: Call, key: UUID) -> Response:
    if sent := await _to_sent_notice(call, key):
        return sent
    async with call.db() as conn:
        draft = await drafts.find(conn, call.scope, key)
    if not draft:
        return _gone(call)
    # Its event or its group may have gone since it was saved.
    form = FormState.showing(_as_fields(call, draft))
    with form:
        return await _confirmation(call, draft)
    return await _editor(call, key, form)


async def _confirmation(call: Call, draft: Draft) -> Response:
    async with call.db() as conn:
        about, count = await _subject(call, conn, draft.to), await headcount.count(conn, call.scope, draft.to)
        writing, remarks = await proofreading.proofread(call.runtime, conn, draft.texts, draft.to)
        catalog, stopped = await call.runtime.catalog(conn), await stop_all.is_active(conn)
        texts = await sending.preview_texts(conn, call.runtime, call.scope, draft.to, writing)
        now = await call.now(conn)
        roundup_at = await posts.next_roundup_at(conn, call.config, now, now)
        today = await call.today(conn)
        asked = draft.ask and await asking.check(conn, call.config, draft.to, about, draft.ask, today)
    locale = call.config.school.locale
    wanted = Counter(count.languages) + Counter({locale: count.addresses - sum(count.languages.values())})
    readers: Counter[str | None] = Counter()
    for tag, addresses in wanted.items():
        readers[writing.language_for(tag, locale)] += addresses
    return call.render(
        "writing/confirm_notice.html",
        form=FormState.showing(_counted(draft, about)),
        draft=draft,
        about=about.title,
        by_mentor=about.by_mentor,
        count=count,
        remarks=remarks + proofs.missing_languages(call.config, writing, wanted),
        mails=mails_of(call, catalog, writing, draft.ask, asked.last_day if asked else None),
        readers=readers,
        stopped=stopped,
        texts=texts,
        asked=asked,
        roundup_at=roundup_at,
    )


@page("POST", PATH + "/drafts/{key}/send", Permission.NOTICES_SEND, audit=None, mentors=True)
async def send(call: Call, key: UUID, form: FormState) -> Response:
    # In this order, since sending deletes the draft.
    async with call.db() as conn:
        draft = await drafts.find(conn, call.scope, key)
    if not draft:
        return await _to_sent_notice(call, key) or _gone(call)
    with form:
        async with call.db() as conn:
            counted = _counted(draft, await _subject(call, conn, draft.to))
        if form.marks != FormState.showing(counted).marks:
            raise ConflictError(
                N_("Nothing was sent, because its text or its group has changed. Read it again.")
            )
        pressed = form.parse(LastPress)
        notice = await sending.send(
            call.runtime,
            draft.to,
            draft.texts,
            str(key),
            call.scope,
            despite_stop=pressed.despite_stop,
            urgent=pressed.urgent,
            text_after_minutes=text_after_minutes(form),
            ask=draft.ask,
            as_post=pressed.when == "roundup" if pressed.when else bool(call.scope.mentor),
        )
        async with call.db() as conn:
            await drafts.delete(conn, call.scope, key)
        said = N_("It is posted.") if notice.is_post else N_("The notice is on its way.")
        return call.redirect(f"{PATH}/{notice.id}", call.gettext(said))
    return call.redirect(f"{PATH}/drafts/{key}", call.gettext(form.refusal or ""), tone="bad")


@page("POST", PATH + "/drafts/{key}/delete", Permission.NOTICES_SEND, audit=None, mentors=True)
async def delete(call: Call, key: UUID) -> Response:
    async with call.db() as conn:
        await drafts.delete(conn, call.scope, key)
    return await _to_sent_notice(call, key) or call.redirect(PATH, call.gettext("The draft is deleted."))
