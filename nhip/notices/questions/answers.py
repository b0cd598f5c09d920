"""Keeps each answer with who gave it, when, and under which words. Writes `answers`."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.mail.plain import clean, one_line
from nhip.notices.questions.ask import SEEN
from nhip.notices.questions.store import Question, Words
from nhip.sending import outbox

LONGEST_NOTE = 500
LONGEST_NAME = 200

TypedName = Annotated[str, Field(max_length=LONGEST_NAME), AfterValidator(one_line)]


class Source(StrEnum):
    SIGNED_IN = "signed_in"
    LINK = "link"
    PAPER = "paper"


class State(StrEnum):
    STANDS = "stands"
    REPLACED = "replaced"
    REVOKED = "revoked"
    WITHDRAWN = "withdrawn"


class Reply(BaseModel):
    """An answer as it arrives."""

    model_config = ConfigDict(extra="forbid")

    learner_id: str = Field(min_length=1, max_length=200)
    choice: str = Field(SEEN, max_length=200, description="One of the question's `choices`.")
    note: Annotated[str, Field(max_length=LONGEST_NOTE), AfterValidator(clean)] = ""

    def index_in(self, question: Question) -> int:
        known = [choice.casefold() for choice in question.choices]
        if (wanted := one_line(self.choice).casefold()) not in known:
            raise InvalidError(
                N_("Answer with one of these: %(choices)s."), choices=", ".join(question.choices)
            )
        return known.index(wanted)


class Shown(BaseModel):
    language: str
    subject: str
    question: str
    answer: str


class Answer(BaseModel):
    id: int
    notice_id: int = Field(exclude=True)
    learner_id: str = Field(exclude=True)
    learner_name: str | None = Field(exclude=True)
    person_id: str | None
    person_name: str | None
    typed_name: str
    source: Source
    choice: int = Field(exclude=True)
    note: str
    shown: Shown
    at: datetime
    entered_by: str | None = Field(description="Who entered it from paper.")
    withdrawn_by: str | None
    is_barred: bool = Field(exclude=True)
    """It came from a mailbox that is now a revoked guardian's."""
    state: State = Field(
        State.STANDS, description="Only one that `stands` counts. `revoked`: its giver may no longer answer."
    )


async def add(
    conn: Connection,
    question: Question,
    reply: Reply,
    words: Words,
    now: datetime,
    *,
    source: Source,
    person_id: str | None,
    typed_name: str,
    address_id: int | None = None,
    entered_by: str | None = None,
) -> None:
    choice = reply.index_in(question)
    shown = Shown(
        language=words.language, subject=words.subject, question=words.question, answer=words.labels[choice]
    )
    await conn.execute(
        """INSERT INTO answers (notice_id, learner_id, person_id, address_id, source, choice, note,
                                typed_name, shown, at, entered_by)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)""",
        *(question.notice_id, reply.learner_id, person_id, address_id, source, choice, reply.note),
        *(typed_name, shown.model_dump(), now, entered_by),
    )
    # A roundup that is put together and has not gone may still ask for it.
    await outbox.outdate(conn)


async def withdraw(conn: Connection, notice_id: int, answer_id: int, actor: str) -> bool:
    """False unless it is this question's, and was entered from paper."""
    query = """UPDATE answers SET withdrawn_by = coalesce(withdrawn_by, $3)
               WHERE (notice_id, id, source) = ($1, $2, 'paper') RETURNING true"""
    return bool(await conn.fetchval(query, notice_id, answer_id, actor))


async def given(
    conn: Connection, notice_ids: Collection[int], learner_ids: Collection[str] | None
) -> list[Answer]:
    """Newest first."""
    rows = await conn.fetch(
        """SELECT a.*, learner.name AS learner_name, p.name AS person_name,
                  EXISTS (SELECT FROM barred_addresses b
                          WHERE (b.learner_id, b.address_id) = (a.learner_id, a.address_id)) AS is_barred
           FROM answers a JOIN people learner ON learner.id = a.learner_id
           LEFT JOIN people p ON p.id = a.person_id
           WHERE a.notice_id = ANY ($1) AND ($2::text[] IS NULL OR a.learner_id = ANY ($2))
           ORDER BY a.id DESC""",
        notice_ids,
        learner_ids,
    )
    return [Answer(**row) for row in rows]
