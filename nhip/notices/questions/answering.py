"""A family's side of a question: what an address is asked, and its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError, InvalidError
from nhip.base.i18n import N_
from nhip.config.school import School
from nhip.mail import fields
from nhip.mail.letter import Letter
from nhip.mail.render import PageText
from nhip.mail.writing import NOTICE
from nhip.members import own_fields
from nhip.notices.questions import answers, respondents, standings, store
from nhip.notices.questions.answers import Reply, Source
from nhip.notices.questions.ask import Kind
from nhip.notices.questions.respondents import Signer
from nhip.notices.questions.standings import Standing
from nhip.notices.questions.store import Question
from nhip.notices.roundups import letters
from nhip.notices.roundups.contents import Contents
from nhip.runtime import Runtime

SHOWN_AFTER_LAST_DAY = timedelta(days=90)

_NOT_YOURS = N_(
    "This question is not for you to answer. Only a guardian answers for a child, "
    "signed in with the address that the school has."
)
_REWORDED = N_("This was changed while your page was open, so nothing was saved. Read it again, and answer.")


class OwnAnswer(BaseModel):
    choice: str
    answer: str = Field(description="The choice as it was shown.")
    note: str
    typed_name: str
    source: Source
    at: datetime


class AskedFor(BaseModel):
    """It holds nothing that another guardian wrote."""

    learner_id: str
    name: str
    own: OwnAnswer | None
    is_answered: bool = Field(description="By anyone who may.")
    is_disputed: bool = Field(description="Guardians have answered differently.")


@dataclass(frozen=True)
class Slip:
    """A question as one address has it."""

    question: Question
    learners: list[AskedFor]

    @property
    def waiting(self) -> list[AskedFor]:
        return [each for each in self.learners if not each.is_answered]


async def slips(
    conn: Connection, address_id: int, today: date, since: date, *, only_answered: bool = False
) -> list[Slip]:
    """Those whose last day is `since` or later, the soonest first."""
    own = await respondents.answered_for_at(conn, [address_id], today)
    questions = await store.since(conn, since, own)
    if only_answered:
        answered = {
            each.notice_id for each in await answers.given(conn, [q.notice_id for q in questions], own)
        }
        questions = [question for question in questions if question.notice_id in answered]
    found = await standings.of(conn, questions, today, own)
    return [slip for question, each in found if (slip := _slip(question, each, address_id)).learners]


async def slip(conn: Connection, notice_id: int, address_id: int, today: date) -> Slip:
    question = await store.get(conn, notice_id)
    return _slip(question, await _own(conn, question, address_id, today), address_id)


async def notice_text(
    runtime: Runtime, conn: Connection, question: Question, address_id: int, locale: str, today: date
) -> PageText:
    """What the question stands under, with the reader's values in its fields."""
    reader = (await letters.recipients(conn, {address_id: Contents()}))[address_id]
    values = await own_fields.of_addresses(conn, fields.own_in(question.writing).keys(), [address_id], today)
    letter = Letter(NOTICE, reader._replace(locale=locale), {}, own_fields=values.get(address_id, {}))
    return (await runtime.catalog(conn)).page_text(letter, question.writing)


async def _own(conn: Connection, question: Question, address_id: int, today: date) -> list[Standing]:
    among = await respondents.answered_for_at(conn, [address_id], today)
    [(_, found)] = await standings.of(conn, [question], today, among)
    if own := [each for each in found if address_id in each.address_ids]:
        return own
    raise ForbiddenError(_NOT_YOURS)


def _slip(question: Question, found: list[Standing], address_id: int) -> Slip:
    learners = [
        AskedFor(
            learner_id=each.learner_id,
            name=each.name,
            own=_own_answer(question, each, address_id),
            is_answered=bool(each.counted),
            is_disputed=each.is_disputed,
        )
        for each in found
        if address_id in each.address_ids
    ]
    return Slip(question, learners)


def _own_answer(question: Question, standing: Standing, address_id: int) -> OwnAnswer | None:
    own = standing.answer_of([each.person_id for each in standing.signers_at(address_id)])
    if own is None:
        return None
    said = own.model_dump(include={"note", "typed_name", "source", "at"})
    return OwnAnswer(choice=question.choices[own.choice], answer=own.shown.answer, **said)


async def answer(
    conn: Connection,
    school: School,
    notice_id: int,
    address_id: int,
    replies: Sequence[Reply],
    now: datetime,
    *,
    locale: str,
    typed_name: str = "",
    version: str | None = None,
    source: Source = Source.SIGNED_IN,
) -> int:
    """Records all of them or none, in the caller's transaction. Returns how many say something new.

    `version` is that of the words which were shown.
    """
    question, today = await store.get(conn, notice_id, lock=True), school.day_of(now)
    own = {each.learner_id: each for each in await _own(conn, question, address_id, today)}
    if any(reply.learner_id not in own for reply in replies) or (
        source is Source.LINK and question.kind is not Kind.SEEN
    ):
        raise ForbiddenError(_NOT_YOURS)
    if not question.is_open(today):
        raise ConflictError(store.CLOSED)
    if version not in (None, question.version):
        raise ConflictError(_REWORDED)
    if len({reply.learner_id for reply in replies}) < len(replies):
        raise InvalidError(N_("Give one answer for each learner."))
    new = [reply for reply in replies if _is_new(question, reply, own[reply.learner_id], address_id)]
    if new and not typed_name and question.kind is not Kind.SEEN:
        raise InvalidError(N_("Type your name to sign the answer."))
    for reply in new:
        await answers.add(
            conn,
            question,
            reply,
            question.words(school, locale),
            now,
            source=source,
            person_id=_who(own[reply.learner_id].signers_at(address_id), typed_name).person_id,
            typed_name=typed_name,
            address_id=address_id,
        )
    return len(new)


def _is_new(question: Question, reply: Reply, standing: Standing, address_id: int) -> bool:
    choice, own = question.choices[reply.index_in(question)], _own_answer(question, standing, address_id)
    return not own or (own.choice, own.note) != (choice, reply.note)


def _who(sharing: list[Signer], typed_name: str) -> Signer:
    """Of guardians who share a mailbox, only the typed name says which one signs."""
    if len(sharing) == 1 or not typed_name:
        return sharing[0]
    typed = set(typed_name.casefold().split())
    alike = [len(typed.intersection((each.name or "").casefold().split())) for each in sharing]
    best = [each for each, words in zip(sharing, alike, strict=True) if words == max(alike)]
    if len({each.name for each in best}) > 1:
        names = ", ".join(each.name or each.person_id for each in sharing)
        raise InvalidError(
            N_("Several guardians use this address. Sign as one of them: %(names)s."), names=names
        )
    return best[0]
