"""The policy's types. A day is an ordinal (`date.toordinal()`) of a date in the school's zone."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

import msgspec


class Tier(StrEnum):
    NEW = "new"
    HOT = "hot"
    WARM = "warm"
    COOL = "cool"
    DORMANT = "dormant"
    STOPPED = "stopped"


class KindClass(StrEnum):
    RELATIONSHIP = "relationship"
    NEWSLETTER = "newsletter"
    KEEP_IN_TOUCH = "keep_in_touch"
    OFFER = "offer"


class Category(StrEnum):
    """What a recipient can mute."""

    LEARNING = "learning"
    EVENTS = "events"
    NEWS = "news"
    READING = "reading"
    ONBOARDING = "onboarding"


class Cadence(StrEnum):
    AUTO = "auto"
    WEEKLY = "weekly"
    IMPORTANT = "important"
    NONE = "none"


class Segment(StrEnum):
    ACCOUNT = "account"
    LEGACY = "legacy"


class Strategy(StrEnum):
    RULES = "rules"
    LEARNED = "learned"

    @property
    def other(self) -> "Strategy":
        return Strategy.LEARNED if self is Strategy.RULES else Strategy.RULES


class Reason(StrEnum):
    """Why a member gets nothing, or why one candidate lost."""

    UNSUBSCRIBED = "unsubscribed"
    SUPPRESSED = "suppressed"
    PAUSED = "paused"
    CADENCE_NONE = "cadence_none"
    STOPPED = "stopped"
    LEGACY_OFF = "legacy_off"
    NO_CANDIDATE = "no_candidate"
    HOLDOUT = "holdout"
    CLASS_NOT_LIVE = "class_not_live"
    KIND_DISABLED = "kind_disabled"
    MINOR = "minor"
    IMPORTANT_ONLY = "important_only"
    MUTED = "muted"
    NO_PROMO_CONSENT = "no_promo_consent"
    NOT_FOR_RECONNECT = "not_for_reconnect"
    UNCONFIRMED = "unconfirmed"
    DORMANT = "dormant"
    GAP = "gap"
    COOLDOWN = "cooldown"
    MAX_REACHED = "most_reached"
    REF_SENT = "ref_sent"
    BELOW_THRESHOLD = "below_threshold"
    OUTRANKED = "outranked"


@dataclass(frozen=True, slots=True)
class Rule:
    """All that the policy knows of a kind."""

    name: str
    kind_class: KindClass
    base: float
    cooldown: int
    category: Category | None = None
    most: int | None = None
    """How many one address may ever get."""
    slower_after: tuple[int, int] | None = None
    """(count, days): once `count` were sent, the cooldown is `days`."""
    dormant_ok: bool = False
    unconfirmed_ok: bool = False
    deadline: bool = False
    no_threshold: bool = False
    timed: bool = False
    """It takes the day's place from any kind but a deadline, and does not wait out the tier's gap."""
    stopped_ok: bool = False


class Origin(IntEnum):
    SENT = 0
    """Sent by us, or possibly sent."""
    IMPORTED = 1
    VIRTUAL = 2
    """Planned for an earlier day and not sent yet."""


PastMail = tuple[str, int, str | None, float | None, int | None, int]
"""(kind, day, ref, weight, day of the engagement, origin). A weight of None is no evidence either way."""


class KindHistory(msgspec.Struct, array_like=True, gc=False):
    count: int = 0
    last_day: int | None = None
    n: float = 0.0
    """Mails that are evidence, discounted by age."""
    e: float = 0.0
    """Their engagement weights, discounted alike."""
    refs: list[str] = []


class History(msgspec.Struct, array_like=True, gc=False):
    """An address's engagement mail, as it stands on one day."""

    kinds: dict[str, KindHistory] = {}
    n: float = 0.0
    e: float = 0.0
    streak: int = 0
    """The latest mails in a row that met no engagement."""
    last_day: int | None = None
    last_kind: str | None = None
    last_engaged_day: int | None = None
    past_week: int = 0
    legacy_e: float = 0.0
    legacy_n: float = 0.0
    roundups: int = 0
    """Those of the past week, which `past_week` counts too. They hold up no other mail."""


class App(IntEnum):
    """What a member's mail app has shown of their reading."""

    UNKNOWN = 0
    OPENS_EVERYTHING = 1
    REPORTS_OPENS = 2


class Record(msgspec.Struct, array_like=True, gc=False):
    """An address's response to mail, as the learned strategy reads it."""

    kinds: dict[str, list[float]] = {}
    """By kind: its mails, those engaged with, and those clicked."""
    app: App = App.UNKNOWN
    visits: int = 0
    """On how many of the latest days they came to the site."""


class Membership(msgspec.Struct, array_like=True, frozen=True, gc=False):
    community: str
    home: bool = False


class Member(msgspec.Struct, array_like=True, gc=False):
    """One address, with all that its active people have in common."""

    address_id: int
    email: str
    person_ids: list[str] = []
    """The canonical person first: the newest account, else the newest legacy contact."""
    name: str | None = None
    given_name: str | None = None
    locale: str | None = None
    timezone: str | None = None
    segment: Segment = Segment.ACCOUNT
    minor: bool = False
    profile_complete: bool | None = None
    created_day: int | None = None
    """When the first account was made. None for a legacy contact."""
    last_seen_day: int | None = None
    last_learning_day: int | None = None
    communities: list[Membership] = []
    """Active communities only, the home first."""
    unsubscribed: bool = False
    suppressed: bool = False
    """Mail to it bounces: suppressed for good, or paused."""
    paused: bool = False
    """It is `suppressed` only for a while."""
    cadence: Cadence = Cadence.AUTO
    muted: list[Category] = []
    promo_consent: bool = False
    reconnect_answer: bool | None = None
    reconnect_day: int | None = None
    holdout: bool = False
    history: History = msgspec.field(default_factory=History)
    other_strategy: bool = False
    """In the group that a comparison gives the strategy which the school does not use."""
    record: Record | None = None
    """Loaded only for the learned strategy."""


class Cell(NamedTuple):
    """What the learned strategy knew of a mail when it planned it. The last five each number a step."""

    kind: str
    past_week: int
    silence: int
    relevance: int
    app: int
    own: int
    visits: int


class ClickForecast(msgspec.Struct, array_like=True, gc=False):
    """What the learned strategy expected of a mail, and why. It is stored with the decision."""

    cell: Cell
    chance: float
    """Of a click, allowing for fatigue."""
    own: float
    taste: float
    silent: int
    """Days since the member's last sign of life."""
    mails: float
    """How many of their mails are evidence, discounted."""
    engagements: int | None = None
    """How many of their own engagements the mail's hour rests on. None if no mail goes."""

    @property
    def exposure(self) -> float:
        return self.own * self.taste


class Candidate(msgspec.Struct, frozen=True, gc=False):
    """One item that could be mailed. It names no member, so one object can be offered to many."""

    kind: str
    ref: str
    relevance: float = 1.0
    urgency: float = 1.0
    freshness: float = 1.0
    community: str | None = None
    """Picks the sender, for a kind whose sender is `community`."""
    item: Any = None
    """The kind's own note of what it found, handed back to it if this candidate wins."""


class Scored(msgspec.Struct, gc=False):
    candidate: Candidate
    p: float
    value: float
    fatigue: float
    ev: float
    """p × value × fatigue, with the mean p. The learned strategy adds a little for what it could learn."""
    draw: float | None = None
    """The Thompson draw, when one was needed."""
    lost: Reason | None = None


class Decision(msgspec.Struct, gc=False):
    tier: Tier
    threshold: float
    pick: Scored | None = None
    silence: Reason | None = None
    """Set when there is no pick."""
    basis: str | None = None
    """Why the pick may go: `threshold`, `deadline`, `no_threshold`, `timed` or `check_in`."""
    losers: list[Scored] = []
    """The best of the rest, each with the gate or the score that stopped it."""
