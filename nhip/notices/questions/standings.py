"""Works out where each learner stands: who may answer, which answers count, and what they come to."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.notices import audience
from nhip.notices.audience import Subject
from nhip.notices.questions import answers, respondents
from nhip.notices.questions.answers import Answer, State
from nhip.notices.questions.respondents import Signer
from nhip.notices.questions.store import Question


@dataclass(frozen=True)
class Standing:
    learner_id: str
    name: str
    is_asked: bool
    """False for someone who has answers, and has left since."""
    signers: list[Signer]
    address_ids: set[int]
    """Where the question is shown and can be answered."""
    answers: list[Answer]
    """Newest first, with those that no longer count."""

    @property
    def counted(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.state is State.STANDS]

    @property
    def is_disputed(self) -> bool:
        return len({answer.choice for answer in self.counted}) > 1

    @property
    def choice(self) -> int | None:
        """None until someone answers, and while guardians disagree."""
        return self.counted[0].choice if self.counted and not self.is_disputed else None

    def signers_at(self, address_id: int) -> list[Signer]:
        return [signer for signer in self.signers if signer.address_id == address_id]

    def answer_of(self, person_ids: Collection[str | None]) -> Answer | None:
        return next((answer for answer in self.counted if answer.person_id in person_ids), None)


async def of(
    conn: Connection, questions: Sequence[Question], today: date, among: Collection[str] | None = None
) -> list[tuple[Question, list[Standing]]]:
    """Each question with its learners by name, or with just those `among` them."""
    if not questions:
        return []
    given: defaultdict[int, defaultdict[str, list[Answer]]] = defaultdict(lambda: defaultdict(list))
    for answer in await answers.given(conn, [each.notice_id for each in questions], among):
        given[answer.notice_id][answer.learner_id].append(answer)
    subjects = [await subject(conn, question) for question in questions]
    rolls = [
        await respondents.learners(conn, question.to, about, today, question.last_day, among)
        for question, about in zip(questions, subjects, strict=True)
    ]
    signers = await respondents.signers(conn, set[str]().union(*rolls, *given.values()), today)
    found = []
    for question, about, asked in zip(questions, subjects, rolls, strict=True):
        theirs = given[question.notice_id]
        online = {
            learner_id: [one for one in signers[learner_id] if one.can_answer_online(question.kind)]
            for learner_id in asked
        }
        told = await respondents.in_audience(
            conn, question.to, about, [one for each in online.values() for one in each]
        )
        names = {learner_id: each[0].learner_name for learner_id, each in theirs.items()} | asked
        standings = [
            Standing(
                learner_id,
                name or learner_id,
                learner_id in asked,
                signers[learner_id],
                told.intersection(one.address_id for one in online.get(learner_id, ())),
                _judged(theirs[learner_id], signers[learner_id]),
            )
            for learner_id, name in names.items()
        ]
        found.append((question, sorted(standings, key=lambda each: (each.name.casefold(), each.learner_id))))
    return found


async def subject(conn: Connection, question: Question) -> Subject:
    """Nobody is asked once its class or session is deleted. The answers stay."""
    if question.group_rule:
        return Subject(question.about, rule=question.group_rule)
    with suppress(NotFoundError):
        return await audience.subject(conn, question.to, question.mentor_course_ids)
    return Subject(question.about)


def _judged(given: list[Answer], signers: list[Signer]) -> list[Answer]:
    """Each signer's newest answer stands. Guardians who share a mailbox share one page, and so one answer."""
    voices: dict[str | None, int | str | None] = {None: None}
    voices |= {each.person_id: each.address_id or each.person_id for each in signers}
    heard = set()
    for answer in given:
        if answer.withdrawn_by:
            answer.state = State.WITHDRAWN
        elif answer.person_id not in voices or answer.is_barred:
            answer.state = State.REVOKED
        elif voices[answer.person_id] in heard:
            answer.state = State.REPLACED
        else:
            heard.add(voices[answer.person_id])
    return given
