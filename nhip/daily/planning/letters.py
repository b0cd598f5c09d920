"""Turns plan rows back into letters: for sending, for reviewers' samples and for the console alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.config import Config
from nhip.daily.planning import runs
from nhip.daily.tables.plan_runs import Plan
from nhip.kinds.base import Data, Kind
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.kind import CampaignKind
from nhip.kinds.campaigns.model import campaign_id_of
from nhip.kinds.catalog import Catalog
from nhip.kinds.content import cards
from nhip.mail.letter import Letter, Purpose, Recipient, Rendered
from nhip.members import own_fields
from nhip.members.audience import load
from nhip.members.settings import read_or_fail
from nhip.policy.model import Member, Tier
from nhip.runtime import Runtime


@dataclass(slots=True)
class Pick:
    address_id: int
    public_id: UUID
    version: int
    """Of the address's row, from before the member was read. Any opt-out changes it."""
    kind: str
    ref: str
    community: str | None
    tier: Tier
    data: Data
    member: Member | None = None
    """As it is now. None once the address has no active person."""
    own_fields: Mapping[str, str] = field(default_factory=dict)

    def letter(self, kind: Kind, day: date, sender_domain: str) -> Letter:
        assert self.member
        return Letter(
            self.kind,
            Recipient(
                self.address_id,
                self.public_id,
                self.member.email,
                self.member.name,
                self.member.locale,
                self.member.timezone,
                self.member.given_name,
            ),
            self.data,
            Purpose.ENGAGEMENT,
            kind.sender,
            self.community,
            sender_domain,
            self.ref,
            day,
            writing=kind.writing(self.data),
            own_fields=self.own_fields,
        )


async def complete(conn: Connection, kind: Kind, day: date, found: Sequence[Pick]) -> None:
    """Reads what is settled only as a mail goes: the school's fields, and which of its events are full."""
    if (writing := kind.writing({})) and writing.events:
        full = await cards.full(conn, writing.events)
        for pick in found:
            pick.data = {**pick.data, "full": full}
    if kind.own_fields:
        values = await own_fields.of_addresses(
            conn, kind.own_fields, [pick.address_id for pick in found], day
        )
        for pick in found:
            pick.own_fields = values.get(pick.address_id, {})


async def picks(
    conn: Connection,
    config: Config,
    plan: Plan,
    address_ids: Sequence[int],
    expected: load.Expected | None = None,
) -> list[Pick]:
    """In the order given. An address that has been erased is left out."""
    rows = await conn.fetch(
        """SELECT a.id, a.public_id, a.xmin::text::bigint, d.kind, d.ref, d.community, d.tier, d.data
           FROM decisions d JOIN addresses a ON a.id = d.address_id
           WHERE d.plan_date = $1 AND d.generation = $2 AND d.kind IS NOT NULL
             AND d.address_id = ANY($3) AND a.id = ANY($3)""",
        plan.day,
        plan.generation,
        address_ids,
    )
    found = {row[0]: Pick(*row) for row in rows}
    for member in await load.members(conn, config, plan.day, ids=list(found), expected=expected):
        found[member.address_id].member = member
    return [found[address_id] for address_id in address_ids if address_id in found]


async def render(runtime: Runtime, scope: Scope, conn: Connection, day: date, address_id: int) -> Rendered:
    """The planned mail, with the recipient's own links leading to the preview page. Nothing is sent."""
    scope.require(Permission.PLANS_READ)
    catalog, plan = await runtime.catalog(conn), await runs.published(conn, day)
    found = await picks(conn, runtime.config, plan, [address_id]) if plan else []
    kind = await _kind(conn, catalog, found[0].kind) if found and found[0].member else None
    if kind is None:
        raise NotFoundError(N_("This address has no mail in the plan for %(day)s."), day=day)
    domain = (await read_or_fail(conn, runtime.config)).sender_domain
    await complete(conn, kind, day, found)
    return catalog.render(found[0].letter(kind, day, domain))


async def render_unplanned(
    runtime: Runtime, conn: Connection, day: date, address_id: int, kind: str, ref: str, data: Data
) -> Rendered:
    """As `render`, for a row that is still to be added to the day."""
    catalog, settings = await runtime.catalog(conn), await read_or_fail(conn, runtime.config)
    public_id = await conn.fetchval("SELECT public_id FROM addresses WHERE id = $1", address_id)
    (member,) = await load.members(conn, runtime.config, day, ids=[address_id])
    pick = Pick(address_id, public_id, 0, kind, ref, None, Tier.NEW, data, member)
    await complete(conn, catalog.sendable[kind], day, [pick])
    return catalog.render(pick.letter(catalog.sendable[kind], day, settings.sender_domain))


async def _kind(conn: Connection, catalog: Catalog, name: str) -> Kind | None:
    """A campaign that is over has left the catalog, but can still be looked at."""
    if name not in catalog.sendable and (campaign_id := campaign_id_of(name)):
        campaign = await store.get(conn, campaign_id)
        return CampaignKind.as_submitted(campaign) if campaign.review else None
    return catalog.sendable.get(name)
