"""Turns the budget into the day's bar: the worth that just as many mails reach as the budget allows."""

from collections.abc import Iterable, Sequence
from math import inf

import msgspec

from nhip.policy.history import FATIGUE_DAYS
from nhip.policy.learned.choice import LearnedChooser
from nhip.policy.model import Candidate, Member, Reason, Scored, Segment, Tier

MAILS_PER_WEEK = 1.33
"""The default budget: four mails in three weeks."""
LEAST_WORTH = 0.03
"""No mail goes that is worth less than this share of an ordinary member's chance, whatever the budget."""
WHAT_IF = (0.5, 0.75, 1.0, 1.5, 2.0)
NO_BAR = inf


class BudgetStep(msgspec.Struct, frozen=True):
    """What one budget would bring on the day, for the average member."""

    mails_per_week: float
    mails: float
    clicks: float


class Spending(msgspec.Struct, frozen=True):
    mails_per_week: float
    bar: float
    members: int
    mails: int
    """How many of those members get mail today."""
    campaigns: float
    """The past week's campaigns and roundups for the average member, which came off the budget."""
    what_if: list[BudgetStep]


def spend(
    chooser: LearnedChooser,
    offered: Iterable[tuple[Member, Iterable[Candidate]]],
    mails_per_week: float,
) -> Spending:
    """`chooser` has `NO_BAR`, so that all it picks is what goes whatever the budget. That is paid first."""
    floor = LEAST_WORTH * chooser.model.rate
    owed: list[float] = []
    bids: list[tuple[float, float]] = []
    counted = campaigns = 0
    for member, candidates in offered:
        if not _counts(chooser, member):
            continue
        counted += 1
        campaigns += _campaigns(chooser, member)
        decision = chooser.choose(member, candidates)
        if decision.pick:
            owed.append(_gain(decision.pick))
        elif decision.silence == Reason.BELOW_THRESHOLD and (best := decision.losers[0]).ev >= floor:
            bids.append((best.ev, _gain(best)))
    bids.sort(reverse=True)

    def places(budget: float) -> int:
        # The day of the week rounds up or down, so that a small school's fractions add up.
        today = (budget * counted - campaigns) / 7 + (chooser.day * 3 % 7 + 0.5) / 7
        return max(0, min(len(bids), int(today) - len(owed)))

    def what_if(budget: float) -> BudgetStep:
        gains = [*owed, *(gain for _, gain in bids[: places(budget)])]
        return BudgetStep(budget, len(gains) / (counted or 1), sum(gains) / (counted or 1))

    return Spending(
        mails_per_week,
        _bar([worth for worth, _ in bids], places(mails_per_week), floor),
        counted,
        len(owed) + places(mails_per_week),
        campaigns / (counted or 1),
        [what_if(mails_per_week * times) for times in WHAT_IF if mails_per_week * times <= 7],
    )


def _counts(chooser: LearnedChooser, member: Member) -> bool:
    """Whether the member is one of those whom the budget is for: they can get mail, and have agreed to it."""
    confirmed = (
        member.segment == Segment.ACCOUNT
        or member.reconnect_answer
        or chooser.switches.legacy_policy == "open"
    )
    return (
        bool(confirmed)
        and chooser.learns(member)
        and not member.holdout
        and not chooser.member_gate(member, Tier.HOT)
    )


def _campaigns(chooser: LearnedChooser, member: Member) -> int:
    """With roundups. Each campaign is a kind of its own, and none of those that are planned here."""
    week_start = chooser.day - FATIGUE_DAYS
    return member.history.roundups + sum(
        (past.last_day or 0) >= week_start
        for kind, past in member.history.kinds.items()
        if kind not in chooser.rules
    )


def _gain(mail: Scored) -> float:
    return mail.p * mail.fatigue


def _bar(worths: Sequence[float], places: int, floor: float) -> float:
    if places == len(worths):
        return floor
    return (worths[places - 1] + worths[places]) / 2 if places else 2 * worths[0]
