"""The questions that a file leaves open: first by its header, then by what its columns hold."""

import re
from collections.abc import Collection, Iterator, Mapping

from nhip import labels
from nhip.base.i18n import N_, Joined, Text
from nhip.base.text import fold
from nhip.importing.questions import Question, Topic
from nhip.importing.reading import meanings, spellings
from nhip.importing.reading.cells import word_key
from nhip.importing.reading.conventions import Conventions
from nhip.importing.reading.header import Header
from nhip.importing.reading.spellings import NO, YES
from nhip.importing.reading.survey import Survey
from nhip.school.entities.base import Entity
from nhip.school.entities.mail import REASON_WORDS, REASONS
from nhip.school.report import quoted

_ABOUT_CONSENT = re.compile(
    r"subscri|unsub|optout|optedout|donot|bounce|b(?:lo|la)cklist|suppress|huynhan|huydangky"
    r"|opt(?:ed)?in$|newsletter|(?:mail|marketing)consent|accepts(?:email)?marketing|^noe?mail|nhan(?:e?mail|tin|thu)$"
)
_ANSWERS = YES | NO | {"agree", "đồng ý"}
_LEFT = {*REASONS, *REASON_WORDS}
_MAILING_STATES = {"subscribed", *_LEFT}


def of_header(entity: Entity, header: Header) -> Iterator[Question]:
    """These keep the rows from being read at all."""
    for need in header.lacks(entity):
        rows = f"{header.first_row}–{header.row}" if header.first_row < header.row else header.row
        text = Text(
            N_("There is no column %(column)s, which is required. Row %(row)s has %(headings)s."),
            column=Joined(" / ", [_Meaning(name) for name in need]),
            row=rows,
            headings=", ".join(quoted(heading.text) for heading in header.headings[:30] if heading.text),
        )
        yield Question(Topic.COLUMN, text, need[-1])
    for meaning in sorted(set(header.meanings.values()).difference(meanings.REPEATABLE)):
        first, *others = (header.headings[index].label for index in header.having(meaning))
        for other in others:
            text = Text(
                N_("%(first)s and %(other)s both mean %(column)s. Leave one of them out."),
                first=quoted(first),
                other=quoted(other),
                column=_Meaning(meaning),
            )
            yield Question(Topic.HEADING, text, other)


def of_unknown_columns(entity: Entity, header: Header, survey: Survey) -> Iterator[Question]:
    """Passing over one of these could mail someone who said no, or greet them by half of their name."""
    for index, heading in enumerate(header.headings):
        if index in header.meanings:
            continue
        words, label = survey.filled(index), quoted(heading.label)
        if entity.name == "suppressions":
            # It opts out every address, so a column matters only if it says that some have not left.
            doubtful = _are_answers(words) and not _LEFT.issuperset(map(str.lower, words))
        else:
            by_heading = meanings.SAYS_NO in meanings.offered(entity) and _ABOUT_CONSENT.search(
                fold(heading.text)
            )
            ticked = _are_ticks(survey.words(index))
            doubtful = bool(entity.opt_out_columns and (by_heading or ticked or _are_answers(words)))
        if doubtful:
            text = Text(N_("The column %(heading)s may hold opt-outs. Say what it means."), heading=label)
            yield Question(Topic.CONSENT, text, heading.label)
        elif words and not heading.text and header.meanings.get(index - 1) == "name":
            text = Text(
                N_("The column %(heading)s has no heading, and may hold the rest of the name."), heading=label
            )
            yield Question(Topic.HEADING, text, heading.label)


def _are_ticks(words: Collection[str]) -> bool:
    """Whether some rows have one and the same short mark, whichever it is, and the rest are blank."""
    marks = {word.lower() for word in words if word}
    return "" in words and len(marks) == 1 and all(len(mark) <= 2 and not mark.isdigit() for mark in marks)


def _are_answers(words: list[str]) -> bool:
    """Whether they are mostly yes and no, or say who is subscribed. Of numbers, only 0 and 1 are answers."""
    said = [word.lower() for word in words]
    answers = [
        word for word in said if word in _ANSWERS or re.split("[ ,.(]", word)[0] in _ANSWERS - {"0", "1"}
    ]
    others = [word for word in said if word not in answers]
    # The F among grades and the 1 among counts are no answers. A Y is one, even beside a "maybe".
    if all(map(_is_code, answers)) and any(map(_is_code, others)) and not {"y", "n"}.issubset(said):
        answers = []
    return 0 < len(said) <= 3 * len(answers) or not _MAILING_STATES.isdisjoint(said)


def _is_code(word: str) -> bool:
    return word[0].isdigit() or (len(word) == 1 and word.isalpha())


def of_words(
    entity: Entity,
    header: Header,
    survey: Survey,
    answered: Mapping[int, Mapping[str, str]],
    how: Conventions,
) -> Iterator[Question]:
    for index, meaning in sorted(header.meanings.items()):
        if not (vocabulary := meanings.vocabulary(entity, meaning)):
            continue
        words, label, said = survey.words(index), header.headings[index].label, answered.get(index, {})
        # Where only those who agree are ticked, a blank may be a no.
        ticked = meaning == meanings.SAYS_YES and NO.isdisjoint(map(str.lower, words))
        for word in {word_key(word): word for word in words}.values():
            if word_key(word) in said:
                continue
            if ticked and not word:
                text = Text(N_("What does a blank mean in the column %(heading)s?"), heading=quoted(label))
                yield Question(Topic.WORD, text, label)
            elif not spellings.reads(vocabulary[0], word, how):
                text = Text(
                    N_("What does %(word)s mean in the column %(heading)s?"),
                    word=quoted(word),
                    heading=quoted(label),
                )
                yield Question(Topic.WORD, text, label, word)


def of_dates(entity: Entity, how: Conventions) -> Iterator[Question]:
    if how.contrary_date:
        text = Text(
            N_("The date %(cell)s has day and month in the other order. Say which comes first in this file."),
            cell=how.contrary_date,
        )
        yield Question(Topic.DATE_ORDER, text, "mdy" if how.date_order == "dmy" else "dmy")
    # A whole term may hang on two dates, with no third to show a mistake.
    elif entity.name == "timetable" and how.ambiguous_date and not how.is_order_sure:
        text = Text(N_("The dates can be read in two ways. Say whether the day or the month comes first."))
        yield Question(Topic.DATE_ORDER, text, "dmy | mdy")


class _Meaning(Text):
    """A column: its name for programs and the command line, and its label on a page."""

    def worded(self, locale: str) -> str:
        return quoted(labels.text("import_column", self.message).worded(locale))
