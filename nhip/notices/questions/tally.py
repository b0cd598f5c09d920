"""The asker's side of a question: who has answered, answers on paper, and its last day."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Scope
from nhip.config.school import School
from nhip.notices import store as notices
from nhip.notices.questions import answers, pupils, standings, store
from nhip.notices.questions.answers import Reply, Source
from nhip.notices.questions.standings import Standing
from nhip.notices.questions.store import Question
from nhip.sending import outbox

LISTED_AFTER_LAST_DAY = timedelta(days=30)
NOT_ASKED = N_("This question is not asked for that learner.")


@dataclass(frozen=True)
class Tally:
    question: Question
    learners: list[Standing]
    is_whole: bool = True
    """False for a mentor who reads her own pupils' part of the office's question. She can change nothing."""

    @property
    def asked(self) -> list[Standing]:
        return [each for each in self.learners if each.is_asked]

    @property
    def waiting(self) -> list[Standing]:
        return [each for each in self.asked if not each.counted]

    @property
    def disputed(self) -> list[Standing]:
        return [each for each in self.asked if each.is_disputed]

    @property
    def counts(self) -> list[int]:
        """For each choice. A learner whose guardians disagree is in none."""
        chosen = Counter(each.choice for each in self.asked)
        return [chosen[index] for index in range(len(self.question.choices))]


async def _question(conn: Connection, scope: Scope, notice_id: int, *, lock: bool = False) -> Question:
    await notices.read(conn, scope, notice_id)
    return await store.get(conn, notice_id, lock=lock)


async def read(conn: Connection, scope: Scope, notice_id: int, today: date) -> Tally:
    """Only the office still sees someone who has left."""
    try:
        question = await _question(conn, scope, notice_id)
    except ForbiddenError:
        if (other := await store.find(conn, notice_id)) and (part := await _part(conn, scope, other, today)):
            return part
        raise
    [(_, learners)] = await standings.of(conn, [question], today)
    return Tally(question, [each for each in learners if each.is_asked or scope.course_ids is None])


async def _part(conn: Connection, scope: Scope, question: Question, today: date) -> Tally | None:
    if not (hers := await pupils.of_mentor(conn, scope, question)):
        return None
    [(_, learners)] = await standings.of(conn, [question], today, hers)
    asked = [each for each in learners if each.is_asked]
    return Tally(question, asked, is_whole=False) if asked else None


async def find(conn: Connection, scope: Scope, notice_id: int, today: date) -> Tally | None:
    return await read(conn, scope, notice_id, today) if await store.find(conn, notice_id) else None


async def lately(conn: Connection, scope: Scope, today: date) -> list[Tally]:
    """Those that a mentor may read, if they are open or were a short while ago. The open ones come first."""
    found = []
    for question in await store.since(conn, today - LISTED_AFTER_LAST_DAY):
        if question.sent_by == scope.actor:
            with suppress(ForbiddenError):
                found.append(await read(conn, scope, question.notice_id, today))
        elif part := await _part(conn, scope, question, today):
            found.append(part)
    return sorted(
        found, key=lambda one: (not one.question.is_open(today), abs(one.question.last_day - today))
    )


async def enter_paper(
    conn: Connection,
    scope: Scope,
    school: School,
    notice_id: int,
    reply: Reply,
    now: datetime,
    *,
    person_id: str | None,
    typed_name: str,
) -> bool:
    """Records a paper as the answer of whoever signed it. False if that is entered already.

    Papers come in late, so only closing the question ends this.
    """
    question = await _question(conn, scope, notice_id, lock=True)
    [(_, found)] = await standings.of(conn, [question], school.day_of(now), [reply.learner_id])
    if not (found and found[0].is_asked):
        raise NotFoundError(NOT_ASKED)
    if question.closed_at:
        raise ConflictError(N_("This question is closed. To enter an answer, give it a new last day."))
    signers: list[str | None] = [each.person_id for each in found[0].signers]
    if person_id is None and len(signers) == 1:
        person_id = signers[0]
    if person_id not in (signers or [None]):
        raise InvalidError(N_("Choose which of the learner's guardians signed the paper."))
    if not (person_id or typed_name):
        raise InvalidError(N_("Type the name of whoever signed the paper."))
    earlier, choice = found[0].answer_of([person_id]), reply.index_in(question)
    if earlier and (earlier.choice, earlier.note) == (choice, reply.note):
        return False
    await answers.add(
        conn,
        question,
        reply,
        question.words(school, question.language),
        now,
        source=Source.PAPER,
        person_id=person_id,
        typed_name=typed_name,
        entered_by=scope.actor,
    )
    await audit.record(conn, now, scope.actor, "answer.entered", str(notice_id))
    return True


async def withdraw_paper(
    conn: Connection, scope: Scope, notice_id: int, answer_id: int, now: datetime
) -> None:
    """For one that was entered by mistake. It stays on record, and no longer counts."""
    await _question(conn, scope, notice_id, lock=True)
    if not await answers.withdraw(conn, notice_id, answer_id, scope.actor):
        raise NotFoundError(N_("Only an answer that was entered from paper can be taken back."))
    await audit.record(conn, now, scope.actor, "answer.withdrawn", str(notice_id))


async def move_last_day(
    conn: Connection, scope: Scope, school: School, notice_id: int, day: date, now: datetime
) -> None:
    await _question(conn, scope, notice_id, lock=True)
    await store.move_last_day(conn, notice_id, day, school.day_of(now))
    await outbox.outdate(conn)
    await audit.record(conn, now, scope.actor, "question.moved", str(notice_id), {"by": day.isoformat()})


async def close(conn: Connection, scope: Scope, notice_id: int, now: datetime) -> None:
    if not (await _question(conn, scope, notice_id, lock=True)).closed_at:
        await store.close(conn, notice_id, now)
        await outbox.outdate(conn)
        await audit.record(conn, now, scope.actor, "question.closed", str(notice_id))
