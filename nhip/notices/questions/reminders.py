"""Tells the roundup who has yet to answer. An open question rides in any roundup, and causes two at most."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from nhip.base.db import Connection
from nhip.config.school import School
from nhip.notices.questions import respondents, standings, store
from nhip.notices.questions.store import Question
from nhip.notices.roundups.reminders import Reminder

DAYS_BEFORE = (4, 1)
"""The evenings, counted back from the last day, on which it is worth a mail."""


async def unanswered(
    conn: Connection, school: School, today: date, address_ids: Collection[int] | None
) -> list[Reminder]:
    """Once one guardian has answered for a child, the other is not reminded."""
    among = None if address_ids is None else await respondents.answered_for_at(conn, address_ids, today)
    questions = [each for each in await store.since(conn, today, among) if each.is_open(today)]
    if not questions:
        return []
    wanted = None if address_ids is None else set(address_ids)
    found = []
    for question, learners in await standings.of(conn, questions, today, among):
        waiting = defaultdict(list)
        for learner in (each for each in learners if not each.counted):
            for address_id in learner.address_ids if wanted is None else learner.address_ids & wanted:
                waiting[address_id].append(learner.name)
        found += [_reminder(question, school, today, *each) for each in waiting.items()]
    return found


def _reminder(question: Question, school: School, today: date, address_id: int, names: list[str]) -> Reminder:
    def title(locale: str) -> str:
        words = question.words(school, locale)
        return f"{words.subject} · {words.question}"

    days_left, days_since = (question.last_day - today).days, (today - school.day_of(question.sent_at)).days
    # Not on the day that it went, nor, unless time is running out, on the next.
    is_due = days_left in DAYS_BEFORE and days_since >= (1 if days_left == DAYS_BEFORE[-1] else 2)
    return Reminder(
        address_id,
        question.notice_id,
        title,
        names,
        question.last_day,
        lambda links, reader: links.question(question.notice_id, reader.public_id),
        alone=is_due,
    )
