"""What an import asks when a row is nearly someone already known, and the answers that it takes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number

MOST_LISTED = 200
SAME, NEW, SKIP = "same", "new", "skip"
"""The answers. A candidate's id is one too, and `same` needs one candidate to be nearer than the rest."""
ALL = "all"


class Likeness(StrEnum):
    """Why a row is asked about. Of several reasons, the first is given."""

    ERASED = "erased"
    ID = "id"
    BIRTH_DATE = "birth_date"
    SPELLING = "spelling"
    OTHER_NAME = "other_name"
    OTHER_ADDRESS = "other_address"
    FORMER_ADDRESS = "former_address"
    ADDRESS = "address"
    NAME = "name"
    TITLE = "title"
    TEACHER = "teacher"
    LEARNER = "learner"


@dataclass(frozen=True)
class Shown:
    """A row of the file or a stored record, as it is shown beside the other."""

    id: str
    row: int | None
    """None for a stored record."""
    name: str | None
    email: str | None
    birth_date: date | None
    detail: str | None
    """Their family and classes."""


@dataclass(frozen=True)
class NearMatch:
    key: str
    likeness: Likeness
    in_file: Shown
    candidates: list[Shown]


@dataclass
class Questions:
    answers: Mapping[str, str] = field(default_factory=dict)
    """By a question's key, by a likeness for all like it, or by `all`."""
    recall: bool = True
    """Whether earlier imports' matches hold."""
    open: list[NearMatch] = field(default_factory=list)
    """The first of those that have no answer."""
    counts: Counter[Likeness] = field(default_factory=Counter)


class NearMatchError(InvalidError):
    """Rows that may be someone already known, for which nothing was written."""

    def __init__(self, source: str, questions: Questions) -> None:
        super().__init__(
            N_("%(source)s: say who is who. Near matches: %(count)s."),
            source=source,
            count=Number(questions.counts.total()),
        )
        self.source, self.questions = source, questions
