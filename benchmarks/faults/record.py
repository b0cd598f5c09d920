"""All that a run saw and did. The judge is given this and nothing else."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime
from uuid import UUID

# One order for every event, so that the judge can tell what came first.
next_moment = itertools.count().__next__
FAMILY = "family"
"""How the addresses begin that get closures, and no other mail."""
PARENT = "parent"
"""How those begin that get posts, and no other mail."""


def post_mark(number: int, version: int) -> str:
    return f"This is post {number}, version {version}."


def post_marks(text: str) -> tuple[tuple[int, int], ...]:
    return tuple((int(n), int(v)) for n, v in re.findall(r"This is post (\d+), version (\d+)\.", text))


@dataclass(frozen=True, slots=True)
class Mail:
    """A mail that the SMTP server kept."""

    moment: int
    at: datetime
    """By the rehearsal's clock, in the school's zone."""
    to: str
    kind: str | None
    """None for a digest or a notice."""
    delivery: UUID | None
    subject: str = ""
    second: float = 0
    """By the machine's monotonic clock."""
    posts: tuple[tuple[int, int], ...] = ()
    """The number and the version of each post in its text."""
    is_roundup: bool = False


@dataclass(frozen=True, slots=True)
class Row:
    """A row of a plan, as the run left it."""

    day: date
    email: str
    status: str
    reason: str | None
    delivery: UUID | None
    send_at: datetime | None = None
    kind: str | None = None


@dataclass(frozen=True, slots=True)
class NoticeRow:
    """A row of the outbox, as the run left it."""

    job: str
    email: str
    status: str
    delivery: UUID | None


@dataclass
class Job:
    """A notice to many. Its name is its mails' subject."""

    queued_second: float
    recipients: int
    cancelled: int | None = None
    claimed_before: set[UUID] = field(default_factory=set)


@dataclass(frozen=True)
class Reversal:
    """A closure that was reversed. Its mails' subjects end with the session's title."""

    title: str
    closing_job: str
    reversing_job: str


@dataclass(frozen=True, slots=True)
class Text:
    """A text that the provider took."""

    alert: int
    to: str


@dataclass(frozen=True, slots=True)
class TextRow:
    alert: int
    number: str
    status: str


@dataclass(frozen=True)
class Stop:
    """A committed STOP."""

    texts_before: int
    claimed_before: set[int]
    """The alerts whose text to that number may still arrive."""


@dataclass
class Revision:
    """One text of a campaign, which may go only between two moments."""

    approved: int | None = None
    ended: int | None = None
    """By an edit or a cancellation."""
    claimed_before: set[UUID] = field(default_factory=set)


@dataclass(frozen=True)
class Change:
    """A committed change of a post."""

    moment: int
    claimed_before: set[UUID]


@dataclass
class Post:
    readers: set[str]
    evening: date
    """The day of the first roundup whose hour came after its writing."""
    mended: Change | None = None
    withdrawn: Change | None = None
    sent_now: Change | None = None


@dataclass(frozen=True)
class Doubt:
    """A mail with posts that ended `unknown`."""

    to: str
    delivery: UUID
    posts: tuple[int, ...]
    evening: date | None
    """None unless it is a roundup."""


@dataclass(frozen=True)
class Stall:
    seconds: float
    after: str


@dataclass(frozen=True)
class Paced:
    """The day that was sent with the real waits."""

    day: date = date.min
    per_minute: int = 1
    ticked_second: float = 0
    crashes: int = 0


@dataclass
class Ban:
    """A committed opt-out (of `address`) or hold (of `kind`, or of all kinds)."""

    since: int
    claimed_before: set[UUID]
    address: str | None = None
    kind: str | None = None
    until: int | None = None


@dataclass(frozen=True)
class Crash:
    cause: str
    connections: int
    """How many it cut off, which is how many mails it may leave in doubt."""
    in_doubt: set[UUID]
    """Every claim made before it that had no result just after it."""


@dataclass
class Record:
    reviewers: tuple[str, ...] = ()
    caps: dict[date, int] = field(default_factory=dict)
    mails: list[Mail] = field(default_factory=list)
    unanswered: set[UUID | None] = field(default_factory=set)
    """Mails whose body the server read, and to which it gave no reply."""
    bans: list[Ban] = field(default_factory=list)
    crashes: list[Crash] = field(default_factory=list)
    replans: dict[date, int] = field(default_factory=dict)
    """When a day's plan was last thrown away, and its review with it."""
    rows: list[Row] = field(default_factory=list)
    jobs: dict[str, Job] = field(default_factory=dict)
    notice_rows: list[NoticeRow] = field(default_factory=list)
    reversals: list[Reversal] = field(default_factory=list)
    closure_rows: list[NoticeRow] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    text_rows: list[TextRow] = field(default_factory=list)
    alerts: dict[int, set[str]] = field(default_factory=dict)
    """The numbers that each urgent notice was for."""
    reversed_alerts: dict[int, int] = field(default_factory=dict)
    """Each closure's alert, with that of its reversal."""
    stops: dict[str, Stop] = field(default_factory=dict)
    revisions: dict[str, Revision] = field(default_factory=dict)
    """By subject."""
    posts: dict[int, Post] = field(default_factory=dict)
    at_once: set[str] = field(default_factory=set)
    """The addresses that take each post at once."""
    doubts: list[Doubt] = field(default_factory=list)
    greylisted: set[tuple[date, str]] = field(default_factory=set)
    stalls: list[Stall] = field(default_factory=list)
    pauses: list[datetime] = field(default_factory=list)
    """When a hold gave mail a reason to wait for a later tick."""
    given_back: dict[tuple[date, str], datetime] = field(default_factory=dict)
    """When an edited or cancelled campaign last gave an address's place back to the displaced mail."""
    paced: Paced = field(default_factory=Paced)
    faults: Counter[str] = field(default_factory=Counter)
    surprises: list[str] = field(default_factory=list)
    """What went wrong in a way that no mail or row shows."""
