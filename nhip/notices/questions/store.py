"""Stores a notice's question, and says whether it is open. Writes `questions`."""

import hashlib
from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, Field

from nhip.base import languages
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_, word
from nhip.config import Config
from nhip.config.school import School
from nhip.mail import fields
from nhip.mail.writing import Writing
from nhip.members.groups.rules import Rule
from nhip.notices.audience import Audience
from nhip.notices.questions.ask import SEEN, YES_NO, Ask, Kind, Wording

OPEN_FOR = timedelta(days=7)
LONGEST_OPEN = timedelta(days=366)
CLOSED = N_("This question is closed, so nothing was changed. To answer it now, ask the school.")

_PLEASE_CONFIRM = N_("Please confirm that you have seen this.")
_LABELS = {Kind.SEEN: (N_("I have seen this"),), Kind.YES_NO: (N_("Yes"), N_("No"))}
_SELECT = """SELECT q.*, n.ask, n.audience, n.group_rule, n.mentor_course_ids,
                    n.about, n.writing, n.sent_at, n.sent_by
             FROM questions q JOIN notices n ON n.id = q.notice_id WHERE n.withdrawn_at IS NULL"""


class Words(NamedTuple):
    """A question as one reader is shown it."""

    language: str
    subject: str
    question: str
    labels: tuple[str, ...]


class Question(BaseModel):
    notice_id: int
    ask: Ask
    language: str
    last_day: date
    closed_at: datetime | None
    to: Audience = Field(validation_alias="audience")
    group_rule: Rule | None
    mentor_course_ids: list[str] | None
    about: str | None
    writing: Writing
    sent_at: datetime
    sent_by: str

    @property
    def kind(self) -> Kind:
        return self.ask.kind

    @property
    def choices(self) -> tuple[str, ...]:
        """What forms and the API call each answer, in whatever language it is shown."""
        return {Kind.SEEN: (SEEN,), Kind.YES_NO: YES_NO}.get(self.kind, self.ask.choices)

    @property
    def wordings(self) -> dict[str, Wording]:
        """By language."""
        return {**self.ask.texts, self.language: self.ask}

    @property
    def version(self) -> str:
        """Changes if its post is mended."""
        return hashlib.sha256(self.model_dump_json(include={"ask", "writing"}).encode()).hexdigest()[:16]

    def is_open(self, today: date) -> bool:
        return not self.closed_at and today <= self.last_day

    def words(self, school: School, locale: str | None) -> Words:
        language, _ = languages.pick(self.wordings, locale, school.locale) or (self.language, None)
        own, reading = self.wordings[language], school.locale_for(locale)
        written = self.writing.texts[self.writing.language_for(locale, school.locale) or self.language]
        return Words(
            language if own.question else languages.base(reading),
            fields.as_title(written.subject, school.name),
            own.question or word(_PLEASE_CONFIRM, reading),
            tuple(word(label, reading) for label in _LABELS.get(self.kind, ())) or own.choices,
        )


def checked_last_day(day: date | None, today: date) -> date:
    if day and not today <= day <= today + LONGEST_OPEN:
        raise InvalidError(N_("The last day for answers must be today or later, and within a year."))
    return day or today + OPEN_FOR


async def put(conn: Connection, notice_id: int, language: str, last_day: date) -> None:
    await conn.execute(
        """INSERT INTO questions (notice_id, language, last_day) VALUES ($1, $2, $3)
           ON CONFLICT (notice_id) DO UPDATE SET language = $2, last_day = $3, closed_at = NULL""",
        *(notice_id, language, last_day),
    )


async def delete(conn: Connection, notice_id: int) -> None:
    await conn.execute("DELETE FROM questions WHERE notice_id = $1", notice_id)


async def refuse_if_answered(conn: Connection, notice_id: int) -> None:
    """A yes must not come to stand under other words. Call it under the question's lock."""
    if await conn.fetchval("SELECT EXISTS (SELECT FROM answers WHERE notice_id = $1)", notice_id):
        raise ConflictError(
            N_("Someone has answered its question, so it cannot be changed. Withdraw it, and write another.")
        )


async def find(conn: Connection, notice_id: int, *, lock: bool = False) -> Question | None:
    """The lock puts answers, closing and mending in one order."""
    if lock:
        await conn.execute("SELECT FROM questions WHERE notice_id = $1 FOR UPDATE", notice_id)
    row = await conn.fetchrow(f"{_SELECT} AND q.notice_id = $1", notice_id)
    return Question(**row) if row else None


async def get(conn: Connection, notice_id: int, *, lock: bool = False) -> Question:
    if question := await find(conn, notice_id, lock=lock):
        return question
    raise NotFoundError(N_("There is no such question. It may have been withdrawn."))


async def since(conn: Connection, day: date, learner_ids: Collection[str] | None = None) -> list[Question]:
    """Those whose last day is this or later, the soonest first, less those of other learners' classes."""
    rows = await conn.fetch(
        f"""{_SELECT} AND q.last_day >= $1
              AND ($2::text[] IS NULL OR NOT n.audience ? 'course_id' OR n.audience ->> 'course_id' IN (
                   SELECT course_id FROM enrollments WHERE person_id IN (SELECT unnest($2))))
            ORDER BY q.last_day, q.notice_id""",
        day,
        learner_ids,
    )
    return [Question(**row) for row in rows]


async def move_last_day(conn: Connection, notice_id: int, day: date, today: date) -> None:
    """It also opens a question that was closed."""
    query = "UPDATE questions SET last_day = $2, closed_at = NULL WHERE notice_id = $1"
    await conn.execute(query, notice_id, checked_last_day(day, today))


async def close(conn: Connection, notice_id: int, now: datetime) -> None:
    query = "UPDATE questions SET closed_at = $2 WHERE notice_id = $1 AND closed_at IS NULL"
    await conn.execute(query, notice_id, now)


async def purge(conn: Connection, config: Config, now: datetime) -> None:
    cutoff = config.school.day_of(now) - timedelta(days=config.privacy.keep_answers_days)
    await conn.execute("DELETE FROM questions WHERE last_day < $1", cutoff)
