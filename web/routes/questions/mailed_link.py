"""The link in a question's mail. It can acknowledge, and for any other answer it only eases signing in.

Mail gets forwarded, so nothing here names a child.
"""

from pydantic import Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import ForbiddenError
from nhip.mail.links import PATH
from nhip.members.preferences import current
from nhip.notices.questions import answering
from nhip.notices.questions.answering import Slip
from nhip.notices.questions.answers import Reply, Source
from nhip.notices.questions.ask import Kind
from web.call import Call
from web.forms.held import sign_in_page
from web.inputs import Form, Id
from web.routes.calendar.signed_reader import address_by_link
from web.routes.questions import family_pages
from web.routing import Access, page

LINK = PATH + "/question/{id}"


class Pressed(Form):
    shown: str | None = Field(None, max_length=64)


async def _slip(call: Call, conn: Connection, notice_id: int) -> tuple[int, Slip]:
    public_id = call.runtime.links.read_question(notice_id, call.request.query_params)
    address_id = await address_by_link(call, conn, public_id)
    return address_id, await answering.slip(conn, notice_id, address_id, await call.today(conn))


async def _may_answer_as_signed_in(call: Call, conn: Connection, notice_id: int) -> bool:
    """On a family's tablet, whoever is signed in may be the child."""
    if not (call.visitor and call.visitor.address_id and call.visitor.person_ids):
        return False
    try:
        await answering.slip(conn, notice_id, call.visitor.address_id, await call.today(conn))
    except ForbiddenError:
        return False
    return True


@page("GET", LINK, Access.PUBLIC)
async def open_link(call: Call, id: Id) -> Response:
    public_id = call.runtime.links.read_question(id, call.request.query_params)
    own_page = f"{family_pages.PATH}/{id}"
    async with call.db() as conn:
        if await _may_answer_as_signed_in(call, conn, id):
            return call.redirect(own_page)
        _, slip = await _slip(call, conn, id)
        is_open = slip.question.is_open(await call.today(conn))
        reader = await current.by_public_id(conn, public_id)
    if slip.question.kind is Kind.SEEN:
        return call.render("questions/seen.html", slip=slip, is_open=is_open)
    return await sign_in_page(call, own_page, email=(reader and reader.email) or "")


@page("POST", LINK + "/seen", Access.SIGNED)
async def acknowledge(call: Call, id: Id, form: Pressed) -> Response:
    """Only this press counts, since scanners and phones open links unasked."""
    async with call.transaction() as conn:
        address_id, slip = await _slip(call, conn, id)
        await answering.answer(
            conn,
            call.school,
            id,
            address_id,
            [Reply(learner_id=each.learner_id) for each in slip.learners if not each.own],
            await call.now(conn),
            locale=call.locale,
            version=form.shown,
            source=Source.LINK,
        )
    return call.redirect(f"{LINK.format(id=id)}?{call.request.url.query}")
