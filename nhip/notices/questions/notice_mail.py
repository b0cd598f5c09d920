"""What a notice's mail says of its question, for each reader."""

from collections.abc import Collection
from datetime import date

from nhip.base.db import Connection
from nhip.mail.letter import MailedQuestion
from nhip.notices.questions import standings, store
from nhip.notices.questions.ask import Ask, Kind


def for_guardian(ask: Ask, language: str, last_day: date, notice_id: int = 0) -> MailedQuestion:
    """`language` is that of the question's own wording. A draft has no id."""
    texts = {tag: wording.question for tag, wording in {**ask.texts, language: ask}.items()}
    return MailedQuestion(notice_id, texts, language, last_day, ask.kind is Kind.SEEN, may_answer=True)


async def for_readers(
    conn: Connection, notice_id: int, address_ids: Collection[int], today: date
) -> dict[int, MailedQuestion]:
    """By address. A child or a mentor reads the question, and gets no button."""
    question = await store.find(conn, notice_id)
    if question is None or question.closed_at:
        return {}
    [(_, learners)] = await standings.of(conn, [question], today)
    answering = set[int]().union(*(each.address_ids for each in learners))
    shown = for_guardian(question.ask, question.language, question.last_day, notice_id)
    return {address_id: shown._replace(may_answer=address_id in answering) for address_id in address_ids}
