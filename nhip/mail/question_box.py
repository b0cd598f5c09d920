"""Ends a notice with its question, and with the button that leads to answering it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from nhip.base import formats, languages
from nhip.mail.letter import MailedQuestion
from nhip.mail.markup import Block, Document, Span, with_button
from nhip.mail.sandbox import slot


def text_for(question: MailedQuestion, wanted: str | None, school_locale: str) -> str:
    language, _ = languages.pick(question.texts, wanted, school_locale) or (question.language, None)
    return question.texts[language]


def added(
    document: Document,
    values: list[str],
    question: MailedQuestion,
    text: str,
    url: str,
    words: Mapping[str, str],
    locale: str,
) -> tuple[Document, list[str]]:
    """`words` are the layout's. The question is a value, so nothing in it is read as markup."""
    by = words["answer_by"].replace("{day}", formats.day(question.last_day, locale))
    hint = by if question.may_answer else f"{words['guardians_answer']} {by}"
    document = _with_box(document, len(values))
    values = [*values, text or words["please_confirm"], hint]
    if not question.may_answer:
        return document, values
    label = words["got_it" if question.only_seen else "answer"]
    return with_button(document, label, slot(len(values)), leads=False), [*values, url]


@lru_cache(maxsize=2048)
def _with_box(document: Document, first: int) -> Document:
    box = Block("note", [[Span(slot(first), bold=True)], [Span(slot(first + 1))]])
    return replace(document, blocks=[*document.blocks, box])
