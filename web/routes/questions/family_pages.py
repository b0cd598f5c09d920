"""The page on which a guardian answers for all her children, and its parts of the family's page."""

from pydantic import Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.mail.writing import Language
from nhip.notices.questions import answering
from nhip.notices.questions.answering import Slip
from nhip.notices.questions.answers import LONGEST_NAME, LONGEST_NOTE, Reply, TypedName
from web.call import Call
from web.family_page import Place, Visit, part
from web.forms.state import FormState
from web.inputs import Form, Id
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, page

PATH = "/calendar/questions"


class Signature(Form):
    name: TypedName = ""
    language: Language | None = None
    shown: str | None = Field(None, max_length=64)


@part(Place.NEEDS_ANSWER, "family/questions.html", order=20)
async def to_answer(call: Call, conn: Connection, visit: Visit) -> list[Slip]:
    slips = await answering.slips(conn, visit.address_id, visit.today, visit.today)
    return [slip for slip in slips if slip.waiting and slip.question.is_open(visit.today)]


@part(Place.NEWS, "family/answers.html", order=40)
async def answered(call: Call, conn: Connection, visit: Visit) -> list[Slip]:
    since = visit.today - answering.SHOWN_AFTER_LAST_DAY
    slips = await answering.slips(conn, visit.address_id, visit.today, since, only_answered=True)
    return slips[::-1]


@page("GET", PATH + "/{id}", Access.PERSON)
async def question_page(call: Call, id: Id) -> Response:
    return await _page(call, id)


async def _page(call: Call, notice_id: int, form: FormState | None = None) -> Response:
    async with call.db() as conn:
        today = await call.today(conn)
        slip = await answering.slip(conn, notice_id, address_of(call), today)
        text = await answering.notice_text(
            call.runtime, conn, slip.question, address_of(call), call.locale, today
        )
    form = form or FormState.showing(
        {
            f"{field}.{each.learner_id}": getattr(each.own, field, "")
            for each in slip.learners
            for field in ("choice", "note")
        }
    )
    return call.render(
        "questions/answer.html",
        status=form.status,
        form=form,
        slip=slip,
        text=text,
        is_open=slip.question.is_open(today),
        longest={"note": LONGEST_NOTE, "name": LONGEST_NAME},
    )


def _replies(form: FormState) -> list[Reply]:
    """A child for whom nothing is chosen is left for later."""
    typed: dict[str, dict[str, str]] = {}
    for name, value in form.values.items():
        field, _, learner_id = name.partition(".")
        if field in ("choice", "note") and str(value).strip():
            typed.setdefault(learner_id, {})[field] = value
    if not typed or any("choice" not in each for each in typed.values()):
        raise InvalidError(N_("Nothing was saved. Choose an answer: a note alone is not one."))
    return [Reply(learner_id=learner_id, **each) for learner_id, each in typed.items()]


@page("POST", PATH + "/{id}", Access.PERSON)
async def answer(call: Call, id: Id, form: FormState) -> Response:
    with form:
        signature = form.parse(Signature)
        async with call.transaction() as conn:
            new = await answering.answer(
                conn,
                call.school,
                id,
                address_of(call),
                _replies(form),
                await call.now(conn),
                locale=signature.language or call.locale,
                typed_name=signature.name,
                version=signature.shown,
            )
        if not new:
            said = call.gettext("The school already has this answer. Nothing was changed.")
            return call.redirect(f"{PATH}/{id}", said, tone="info")
        return call.redirect(f"{PATH}/{id}", call.gettext("Thank you. Your answer is saved."))
    return await _page(call, id, form)
