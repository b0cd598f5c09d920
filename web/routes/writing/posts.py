"""The pages on which a post is mended, withdrawn or sent at once."""

from starlette.responses import Response

from nhip.base.errors import ConflictError, TooManyError
from nhip.base.permissions import Permission
from nhip.notices import posts, store
from nhip.notices.store import Notice
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form, Id
from web.routes.questions import ask_form
from web.routes.writing import editor
from web.routes.writing.notice_drafts import TEXTS
from web.routes.writing.notices import PATH
from web.routing import KB, page


class Hasten(Form):
    despite_stop: bool = False


def _back(call: Call, id: int, refusal: ConflictError | TooManyError) -> Response:
    return call.redirect(f"{PATH}/{id}", call.gettext(refusal), tone="warn")


@page("GET", PATH + "/{id}/text", Permission.NOTICES_SEND, mentors=True)
async def mend_page(call: Call, id: Id) -> Response:
    async with call.db() as conn:
        post = await store.read(conn, call.scope, id)
        try:
            await posts.require_waiting(conn, call.config, post, await call.now(conn))
        except ConflictError as refusal:
            return _back(call, id, refusal)
    stored = editor.as_fields(call, post.writing.texts) | ask_form.as_fields(post.ask)
    return await _editor(call, post, FormState.showing(stored))


@page("POST", PATH + "/{id}/text", Permission.NOTICES_SEND, body_limit=256 * KB, audit=None, mentors=True)
async def mend(call: Call, id: Id, form: FormState) -> Response:
    shown = form.values.get("revision", "")
    with form:
        texts = TEXTS.validate_python(editor.typed_texts(form))
        await posts.mend(
            call.runtime,
            call.scope,
            id,
            texts,
            ask_form.typed(form),
            int(shown) if shown.isdecimal() else None,
        )
        return call.redirect(f"{PATH}/{id}", call.gettext("The post is changed."))
    async with call.db() as conn:
        post = await store.read(conn, call.scope, id)
    return await _editor(call, post, form)


async def _editor(call: Call, post: Notice, form: FormState) -> Response:
    async with call.db() as conn:
        shown = await editor.context(call, conn, form)
    return call.render("writing/mend_post.html", status=form.status, post=post, **shown)


@page("POST", PATH + "/{id}/withdraw", Permission.NOTICES_SEND, audit=None, mentors=True)
async def withdraw(call: Call, id: Id) -> Response:
    try:
        await posts.withdraw(call.runtime, call.scope, id)
    except ConflictError as refusal:
        return _back(call, id, refusal)
    return call.redirect(f"{PATH}/{id}")


@page("POST", PATH + "/{id}/send-now", Permission.NOTICES_SEND, audit=None, mentors=True)
async def send_now(call: Call, id: Id, form: Hasten) -> Response:
    try:
        await posts.send_now(call.runtime, call.scope, id, despite_stop=form.despite_stop)
    except (ConflictError, TooManyError) as refusal:
        return _back(call, id, refusal)
    return call.redirect(f"{PATH}/{id}", call.gettext("The notice is on its way."))
