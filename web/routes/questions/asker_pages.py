"""The pages on which the asker reads, prints and downloads the answers, and enters those given on paper."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel
from starlette.responses import Response

from nhip import labels
from nhip.base.errors import ForbiddenError, NotFoundError
from nhip.base.permissions import NOT_ALLOWED, Permission
from nhip.notices.questions import tally
from nhip.notices.questions.answers import LONGEST_NOTE
from nhip.notices.questions.standings import Standing
from nhip.notices.questions.tally import Tally
from web.call import Call
from web.downloads import rows_download
from web.forms.state import FormState
from web.inputs import Id
from web.routes.questions import asker_api as api
from web.routing import page

PATH = "/admin/notices/{id}/answers"
_COLUMNS = (
    *("learner_id", "learner", "result", "answer", "state", "guardian", "typed_name", "note", "at"),
    *("source", "entered_by", "language", "subject", "question"),
)


class ForLearner(BaseModel):
    learner: str


async def _read(call: Call, notice_id: int) -> tuple[Tally, date]:
    async with call.db() as conn:
        today = await call.today(conn)
        return await tally.read(conn, call.scope, notice_id, today), today


@page("GET", PATH, Permission.NOTICES_READ, mentors=True)
async def answers_page(call: Call, id: Id) -> Response:
    found, today = await _read(call, id)
    return call.render("questions/answers.html", tally=found, today=today)


@page("GET", PATH + ".csv", Permission.NOTICES_READ, mentors=True)
async def answers_csv(call: Call, id: Id) -> Response:
    found, _ = await _read(call, id)
    return rows_download(call, f"notice-{id}-answers", [_COLUMNS, *_rows(call, found)])


def _rows(call: Call, found: Tally) -> Iterator[tuple[object, ...]]:
    """One for each answer. Only a learner's first has her result, so that counting that column is right."""
    choices = found.question.words(call.school, call.locale).labels
    for each in found.learners:
        result = _result(call, each, choices)
        if not each.answers:
            yield (each.learner_id, each.name, result, *[None] * (len(_COLUMNS) - 3))
        for answer in each.answers:
            state = call.gettext(labels.text("answer_state", answer.state))
            source = call.gettext(labels.text("answer_source", answer.source))
            yield (
                *(each.learner_id, each.name, result, answer.shown.answer, state, answer.person_name),
                *(answer.typed_name, answer.note, answer.at, source, answer.entered_by),
                *(answer.shown.language, answer.shown.subject, answer.shown.question),
            )
            result = ""


def _result(call: Call, standing: Standing, choices: tuple[str, ...]) -> str:
    if not standing.is_asked:
        return call.gettext("No longer asked")
    if standing.is_disputed:
        return call.gettext("Guardians disagree")
    return call.gettext("No answer yet") if standing.choice is None else choices[standing.choice]


@page("GET", PATH + "/paper", Permission.NOTICES_SEND, mentors=True)
async def paper_page(call: Call, id: Id, query: ForLearner) -> Response:
    return await _paper_page(call, id, query.learner, FormState.showing({}))


async def _paper_page(call: Call, notice_id: int, learner_id: str, form: FormState) -> Response:
    found, _ = await _read(call, notice_id)
    if not found.is_whole:
        raise ForbiddenError(NOT_ALLOWED)
    learner = next((each for each in found.asked if each.learner_id == learner_id), None)
    if learner is None:
        raise NotFoundError(tally.NOT_ASKED)
    shown = {"question": found.question, "learner": learner, "longest_note": LONGEST_NOTE}
    return call.render("questions/paper.html", status=form.status, form=form, **shown)


@page("POST", PATH + "/paper", Permission.NOTICES_SEND, mentors=True, audit=None)
async def enter_paper(call: Call, id: Id, form: FormState) -> Response:
    with form:
        if (await api.enter_paper(call, id, form.parse(api.PaperAnswer))).is_new:
            return call.redirect(PATH.format(id=id), call.gettext("The answer is entered."))
        said = call.gettext("The school already has this answer. Nothing was changed.")
        return call.redirect(PATH.format(id=id), said, tone="info")
    return await _paper_page(call, id, form.values.get("learner_id", ""), form)


@page("POST", PATH + "/{answer_id}/withdraw", Permission.NOTICES_SEND, mentors=True, audit=None)
async def withdraw_paper(call: Call, id: Id, answer_id: Id) -> Response:
    await api.withdraw_paper(call, id, answer_id)
    return call.redirect(PATH.format(id=id), call.gettext("That answer no longer counts."))


@page("POST", PATH + "/last-day", Permission.NOTICES_SEND, mentors=True, audit=None)
async def move_last_day(call: Call, id: Id, form: FormState) -> Response:
    with form:
        await api.move_last_day(call, id, form.parse(api.NewLastDay))
        return call.redirect(PATH.format(id=id), call.gettext("The last day is saved."))
    return call.redirect(
        PATH.format(id=id), call.gettext(form.errors.get("by") or form.refusal or ""), tone="bad"
    )


@page("POST", PATH + "/close", Permission.NOTICES_SEND, mentors=True, audit=None)
async def close(call: Call, id: Id) -> Response:
    await api.close(call, id)
    return call.redirect(PATH.format(id=id), call.gettext("The question is closed."))
