"""A question's answers and its last day, for the office and for a mentor's own classes."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from nhip.base.permissions import Permission
from nhip.notices.questions import tally
from nhip.notices.questions.answers import Answer, Reply, TypedName
from nhip.notices.questions.ask import Kind
from nhip.notices.questions.standings import Standing
from web.call import Call
from web.inputs import Body, Id
from web.routing import api

PATH = "/api/admin/notices/{id}"


class LearnerAnswers(BaseModel):
    learner_id: str
    name: str
    status: Literal["waiting", "answered", "disputed", "left"]
    choice: str | None = Field(description="Null unless the status is `answered`.")
    answers: list[Answer] = Field(description="Newest first.")


class QuestionReport(BaseModel):
    question: str
    kind: Kind
    choices: tuple[str, ...]
    by: date
    closed_at: datetime | None
    is_open: bool
    counts: dict[str, int] = Field(description="Learners by choice. Those who have left are in no count.")
    waiting: int
    disputed: int
    learners: list[LearnerAnswers]


class PaperAnswer(Reply):
    guardian_id: str | None = Field(None, max_length=200, description="Who signed, if several could have.")
    name: TypedName = Field("", description="Who signed, if the learner has no guardian on record.")


class NewLastDay(Body):
    by: date


def _status(standing: Standing) -> Literal["waiting", "answered", "disputed", "left"]:
    if not standing.is_asked:
        return "left"
    return "disputed" if standing.is_disputed else "answered" if standing.counted else "waiting"


@api("GET", PATH + "/answers", Permission.NOTICES_READ, mentors=True)
async def read_answers(call: Call, id: Id) -> QuestionReport:
    """Who has answered a notice's question and who has not, by learner.

    Of the office's question, a mentor reads only her own learners' answers.
    """
    async with call.db() as conn:
        today = await call.today(conn)
        found = await tally.read(conn, call.scope, id, today)
    question = found.question
    return QuestionReport(
        question=question.words(call.school, question.language).question,
        kind=question.kind,
        choices=question.choices,
        by=question.last_day,
        closed_at=question.closed_at,
        is_open=question.is_open(today),
        counts=dict(zip(question.choices, found.counts, strict=True)),
        waiting=len(found.waiting),
        disputed=len(found.disputed),
        learners=[
            LearnerAnswers(
                learner_id=each.learner_id,
                name=each.name,
                status=_status(each),
                choice=None if each.choice is None or not each.is_asked else question.choices[each.choice],
                answers=each.answers,
            )
            for each in found.learners
        ],
    )


class Entered(BaseModel):
    is_new: bool = Field(description="False if that guardian's answer already said the same.")


@api("POST", PATH + "/answers", Permission.NOTICES_SEND, mentors=True, audit=None)
async def enter_paper(call: Call, id: Id, body: PaperAnswer) -> Entered:
    """Enters an answer that was given on paper, also after the last day, until the question is closed."""
    async with call.transaction() as conn:
        now = await call.now(conn)
        is_new = await tally.enter_paper(
            conn, call.scope, call.school, id, body, now, person_id=body.guardian_id, typed_name=body.name
        )
    return Entered(is_new=is_new)


@api("DELETE", PATH + "/answers/{answer_id}", Permission.NOTICES_SEND, mentors=True, audit=None)
async def withdraw_paper(call: Call, id: Id, answer_id: Id) -> None:
    """Takes back an answer that was entered from paper by mistake. It stays on record."""
    async with call.transaction() as conn:
        await tally.withdraw_paper(conn, call.scope, id, answer_id, await call.now(conn))


@api("PATCH", PATH + "/question", Permission.NOTICES_SEND, mentors=True, audit=None)
async def move_last_day(call: Call, id: Id, body: NewLastDay) -> None:
    """Moves the last day, which also opens a closed question again. Its words cannot be changed."""
    async with call.transaction() as conn:
        await tally.move_last_day(conn, call.scope, call.school, id, body.by, await call.now(conn))


@api("POST", PATH + "/question/close", Permission.NOTICES_SEND, mentors=True, audit=None)
async def close(call: Call, id: Id) -> None:
    """Ends answers and reminders now."""
    async with call.transaction() as conn:
        await tally.close(conn, call.scope, id, await call.now(conn))
