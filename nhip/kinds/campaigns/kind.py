"""A campaign as the plan knows it."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from nhip.config import Config
from nhip.kinds.base import Context, Data, Kind, Offer, Planned
from nhip.kinds.campaigns.model import Campaign, Variant
from nhip.mail import fields
from nhip.mail.letter import Letter, Purpose, Recipient
from nhip.mail.writing import EventCard, Writing
from nhip.members.groups import membership, saved
from nhip.members.groups.rules import Part
from nhip.policy.model import Candidate, Rule

REF = "once"
"""The same for every revision, so that the key on sent refs lets an address have a campaign only once."""
BASE_VALUE = 1.2


class CampaignKind(Kind):
    def __init__(self, campaign: Campaign, group: Part, events: tuple[EventCard, ...]) -> None:
        self.campaign = campaign
        self.group = group
        self.sender = campaign.sender
        timed = campaign.window is None
        self.rule = Rule(
            campaign.kind,
            campaign.kind_class,
            BASE_VALUE,
            cooldown=0,
            category=campaign.category,
            dormant_ok=timed or campaign.include_stopped,
            no_threshold=True,
            timed=timed,
            stopped_ok=campaign.include_stopped,
        )
        self.candidate = Candidate(self.name, REF)
        variants: tuple[Variant, ...] = ("a", "b")
        self.writings = {one: Writing(texts=campaign.written(one), events=events) for one in variants}
        self.own_fields = {name for writing in self.writings.values() for name in fields.own_in(writing)}

    @classmethod
    def as_submitted(cls, campaign: Campaign) -> "CampaignKind":
        assert campaign.review
        return cls(campaign, campaign.review.group_rule, campaign.review.events)

    def title(self, locale: str) -> str:
        return self.campaign.name

    def writing(self, data: Data) -> Writing:
        """A row in a subject test names its subject. Any other gets the winner."""
        writing = self.writings[data.get("subject") or self.campaign.winner or "a"]
        if "full" not in data:
            return writing
        events = tuple(card.model_copy(update={"full": card.id in data["full"]}) for card in writing.events)
        return writing.model_copy(update={"events": events})

    def specimen(self, language: str) -> Letter:
        """One language's mail to nobody, to be looked at."""
        reader = Recipient(0, UUID(int=0), "reader@example.com", locale=language)
        return Letter(self.name, reader, {}, Purpose.ENGAGEMENT, self.sender, writing=self.writings["a"])

    async def candidates(self, ctx: Context) -> Iterable[Offer]:
        inside = await membership.among(ctx.conn, self.group, [member.address_id for member in ctx.members])
        return [(member, self.candidate) for member in ctx.members if member.address_id in inside]

    async def details(self, ctx: Context, chosen: Sequence[Offer]) -> Sequence[Data]:
        return [{} for _ in chosen]

    async def still_valid(self, ctx: Context, rows: Sequence[Planned]) -> Sequence[bool]:
        inside = await membership.among(ctx.conn, self.group, [row.member.address_id for row in rows])
        # Its own rule is as it was submitted, but an event is for its group as that is now.
        for group_id in {card.group_id for card in self.writings["a"].events if card.group_id}:
            inside = await saved.among(ctx.conn, group_id, inside)
        return [row.member.address_id in inside for row in rows]

    def sample(self, config: Config, locale: str) -> Data:
        return {}
