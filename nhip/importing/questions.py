"""What an import must be told. The console shows a menu for each question, the command line a flag."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Joined, Text
from nhip.school.report import RefusedError, Report


class Topic(StrEnum):
    ENCODING = "encoding"
    MEMBER = "member"
    """Which file in a zip is meant."""
    SHEET = "sheet"
    COLUMN = "column"
    """Which heading holds a column that is required."""
    HEADING = "heading"
    """What a heading means."""
    CONSENT = "consent"
    """What a heading means, which may say who wants no mail."""
    WORD = "word"
    DATE_ORDER = "date_order"
    END_ALL = "end_all"
    SERIES = "series"
    """What a calendar's series is. Its `word` is the answer that is suggested."""
    WHOLE_CALENDAR = "whole_calendar"


@dataclass(frozen=True)
class Question:
    topic: Topic
    text: Text
    about: str = ""
    """The heading or the column."""
    word: str = ""


class UnansweredError(InvalidError):
    """Open questions about a file, for which nothing was written."""

    def __init__(self, source: str, questions: Sequence[Question]) -> None:
        asked = Joined(" ", [question.text for question in questions])
        super().__init__(N_("%(source)s: %(questions)s"), source=source, questions=asked)
        self.source, self.questions = source, questions


class BadRowsError(RefusedError):
    """A file's bad rows, with the questions whose answers would mend some of them."""

    def __init__(self, report: Report, advice: Text, questions: Sequence[Question]) -> None:
        super().__init__(report, advice)
        self.questions = questions
