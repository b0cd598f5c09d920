"""A family's questions, for programs."""

from datetime import date

from pydantic import BaseModel, Field

from nhip.notices.questions import answering
from nhip.notices.questions.answering import AskedFor, Slip
from nhip.notices.questions.answers import Reply, TypedName
from nhip.notices.questions.ask import Kind
from web.call import Call
from web.inputs import Body, Id
from web.routes.calendar.agenda_api import address_of
from web.routing import Access, api


class OwnQuestion(BaseModel):
    id: int = Field(description="That of its notice.")
    subject: str
    question: str
    kind: Kind
    choices: tuple[str, ...] = Field(description="What to send as a `choice`.")
    labels: tuple[str, ...] = Field(description="The same, in the reader's language.")
    by: date
    is_open: bool
    version: str
    learners: list[AskedFor]


class OwnQuestions(BaseModel):
    items: list[OwnQuestion]


class NewAnswers(Body):
    answers: list[Reply] = Field(min_length=1, max_length=50)
    name: TypedName = Field("", description='The signature. Only "I have seen this" needs none.')
    version: str | None = Field(None, description="If it is given and the words have changed since: 409.")


def _shown(call: Call, slip: Slip, today: date) -> OwnQuestion:
    question, words = slip.question, slip.question.words(call.school, call.locale)
    return OwnQuestion(
        id=question.notice_id,
        subject=words.subject,
        question=words.question,
        kind=question.kind,
        choices=question.choices,
        labels=words.labels,
        by=question.last_day,
        is_open=question.is_open(today),
        version=question.version,
        learners=slip.learners,
    )


@api("GET", "/v1/questions", Access.PERSON)
async def my_questions(call: Call) -> OwnQuestions:
    """The questions that I may answer, until 90 days after their last day."""
    async with call.db() as conn:
        today = await call.today(conn)
        slips = await answering.slips(conn, address_of(call), today, today - answering.SHOWN_AFTER_LAST_DAY)
    return OwnQuestions(items=[_shown(call, slip, today) for slip in slips])


@api("POST", "/v1/questions/{id}/answers", Access.PERSON)
async def answer(call: Call, id: Id, body: NewAnswers) -> OwnQuestion:
    """Answers for my learners, or changes my answers. A repeat changes nothing."""
    async with call.transaction() as conn:
        now, today = await call.now(conn), await call.today(conn)
        await answering.answer(
            conn,
            call.school,
            id,
            address_of(call),
            body.answers,
            now,
            locale=call.locale,
            typed_name=body.name,
            version=body.version,
        )
        return _shown(call, await answering.slip(conn, id, address_of(call), today), today)
