"""An invitation to one event of the next ten days: the closest to the member, then the soonest."""

from collections.abc import Collection, Iterable, Sequence

from nhip.base.i18n import N_, translations
from nhip.config import Config
from nhip.kinds.base import Context, Data, Kind, Offer, Planned
from nhip.kinds.content import events, sample_data
from nhip.kinds.content.community_groups import community_groups, relevance
from nhip.kinds.shard import PeopleFilter
from nhip.members.groups import saved
from nhip.policy.model import Candidate, Category, KindClass, Rule

DAYS_AHEAD = 10
WEEKLY = "community_weekly"
WEEKLY_COVERS_DAYS = 7


class EventUpcoming(Kind):
    label = N_("Upcoming event")
    rule = Rule("event_upcoming", KindClass.NEWSLETTER, 0.9, 3, Category.EVENTS, dormant_ok=True)
    sender = "events"

    async def candidates(self, ctx: Context) -> Iterable[Offer]:
        coming = [event for event in await events.upcoming(ctx, DAYS_AHEAD, of_groups=True) if not event.full]
        if not coming:
            return ()
        going = await _registered(ctx, PeopleFilter.shard(ctx), [event.id for event in coming])
        inside = await _in_groups(ctx, coming, [member.address_id for member in ctx.members])
        name, table = self.name, relevance(ctx)
        covered_from = ctx.day.toordinal() - WEEKLY_COVERS_DAYS
        made: dict[tuple[str | None, float], list[tuple[float, int, Candidate]]] = {}

        def of(community: str | None, value: float) -> list[tuple[float, int, Candidate]]:
            if (community, value) not in made:
                made[community, value] = [
                    (
                        -value,
                        n,
                        Candidate(name, f"event:{e.id}", value, events.urgency(ctx, e.starts_at), item=e),
                    )
                    for n, e in enumerate(coming)
                    if e.community == community
                ]
            return made[community, value]

        hosts = {event.community for event in coming if event.community}
        offers = []
        for group in await community_groups(ctx):
            ranked = list(of(None, table.school_wide))
            for host in hosts:
                ranked += of(host, group.closeness.get(host, table.foreign))
            ranked.sort()
            home = group.home
            for member in group.members:
                history = member.history.kinds
                had = history[name].refs if name in history else ()
                # Monday's digest has just listed the home community's events.
                listed = home and WEEKLY in history and (history[WEEKLY].last_day or 0) >= covered_from
                for _, _, candidate in ranked:
                    event = candidate.item
                    if not (
                        candidate.ref in had
                        or (listed and event.community == home)
                        or (event.group_id and member.address_id not in inside[event.group_id])
                        or (going and (member.address_id, event.id) in going)
                    ):
                        offers.append((member, candidate))
                        break
        return offers

    async def details(self, ctx: Context, chosen: Sequence[Offer]) -> Sequence[Data]:
        wanted = {(candidate.item, member.segment) for member, candidate in chosen}
        summaries = await events.summaries(ctx, {event.id for event, _ in wanted})
        data = {
            (event.id, segment): event.shown(ctx.config, segment) | {"summary": summaries.get(event.id)}
            for event, segment in wanted
        }
        return [data[candidate.item.id, member.segment] for member, candidate in chosen]

    async def still_valid(self, ctx: Context, rows: Sequence[Planned]) -> Sequence[bool]:
        on = await events.by_id(ctx, {row.data["id"] for row in rows}, of_groups=True)
        on = {key: event for key, event in on.items() if event.starts_at > ctx.at and not event.full}
        going = await _registered(ctx, PeopleFilter.of(rows), on)
        inside = await _in_groups(ctx, on.values(), [row.member.address_id for row in rows])
        return [
            events.as_mailed(ctx, [row.data], on, row.member.segment)
            and (row.member.address_id, row.data["id"]) not in going
            and (not (group_id := on[row.data["id"]].group_id) or row.member.address_id in inside[group_id])
            for row in rows
        ]

    def sample(self, config: Config, locale: str) -> Data:
        _ = translations(locale).gettext
        if not config.has_portal:
            return sample_data.events(config, locale)[0] | {
                "title": _("Open evening"),
                "community_name": None,
                "summary": _(
                    "Meet the teachers, see what the classes have been working on, and bring a friend."
                ),
            }
        summary = _(
            "Three owners tell what they did when takings fell by a third after the holidays: what "
            "worked, and what only cost money. The second half is for your questions."
        )
        return sample_data.events(config, locale)[0] | {"summary": summary}


async def _in_groups(ctx: Context, coming: Iterable[events.Event], ids: list[int]) -> dict[int, set[int]]:
    """For each group that one of the events is for, those of the addresses that are in it."""
    groups = {event.group_id for event in coming if event.group_id}
    return {group_id: await saved.among(ctx.conn, group_id, ids) for group_id in groups}


async def _registered(ctx: Context, scope: PeopleFilter, ids: Collection[str]) -> set[tuple[int, str]]:
    """Finds who has a seat already. They get the calendar's reminder, and no invitation."""
    rows = await ctx.conn.fetch(
        f"""SELECT p.address_id, r.event_id FROM people p JOIN registrations r ON r.person_id = p.id
            WHERE {scope.where} AND r.status = 'registered' AND r.event_id = ANY($2)""",
        scope.ids,
        list(ids),
    )
    return {(row[0], row[1]) for row in rows}


KIND = EventUpcoming()
