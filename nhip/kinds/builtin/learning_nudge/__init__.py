"""A course that its learner has left alone for 3 to 30 days."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from nhip.base.i18n import N_
from nhip.config import Config
from nhip.kinds.base import Context, Data, Kind, Offer, Planned
from nhip.kinds.content import sample_data
from nhip.kinds.content.community_groups import relevance
from nhip.kinds.shard import PeopleFilter, accounts, midnight
from nhip.policy.model import Candidate, Category, KindClass, KindHistory, Rule

FEWEST_DAYS = 3
MAX_DAYS = 30


class Pause(NamedTuple):
    address_id: int
    slug: str
    title: str
    since: date
    started: bool

    @property
    def ref(self) -> str:
        """Names this pause. A new pause is a new ref, so each is mentioned once."""
        return f"{self.slug}:{self.since}"


class LearningNudge(Kind):
    label = N_("Learning nudge")
    rule = Rule("learning_nudge", KindClass.RELATIONSHIP, 1.0, 7, Category.LEARNING, dormant_ok=True)
    sender = "learning"

    async def candidates(self, ctx: Context) -> Iterable[Offer]:
        members, own, name = accounts(ctx), relevance(ctx).own, self.name
        offers: dict[int, Offer] = {}
        for pause in await _pauses(ctx, PeopleFilter.shard(ctx)):
            member = members.get(pause.address_id)
            if member is None or pause.address_id in offers:
                continue
            ref, past = pause.ref, member.history.kinds.get(name)
            if not past or not (ref in past.refs or _told_elsewhere(past, pause)):
                offers[pause.address_id] = member, Candidate(name, ref, own, item=pause)
        return offers.values()

    async def details(self, ctx: Context, chosen: Sequence[Offer]) -> Sequence[Data]:
        return [
            {
                "title": candidate.item.title,
                "days_idle": (ctx.day - candidate.item.since).days,
                "started": candidate.item.started,
                "url": ctx.config.links.url("course", slug=candidate.item.slug),
            }
            for _, candidate in chosen
        ]

    async def still_valid(self, ctx: Context, rows: Sequence[Planned]) -> Sequence[bool]:
        paused = {(pause.address_id, pause.ref) for pause in await _pauses(ctx, PeopleFilter.of(rows))}
        return [(row.member.address_id, row.ref) in paused for row in rows]

    def sample(self, config: Config, locale: str) -> Data:
        return {**sample_data.course(config, locale), "days_idle": 6, "started": True}


def _told_elsewhere(past: KindHistory, pause: Pause) -> bool:
    """Whether imported history, which may name just the course, has this nudge already."""
    return (
        pause.slug in past.refs
        and (past.last_day or 0) > pause.since.toordinal()
        and (not any(":" in ref for ref in past.refs))
    )


async def _pauses(ctx: Context, scope: PeopleFilter) -> list[Pause]:
    """Finds the courses that each member has paused, the latest first.

    A lesson that the school reported with no course may have been in any, so it counts for them all.
    In a course with class sessions, someone who has opened no lesson may well be attending every class.
    """
    rows = await ctx.conn.fetch(
        f"""SELECT address_id, slug, mailed_title(title), (at AT TIME ZONE $4)::date, started FROM (
                SELECT p.address_id, k.slug, k.title, bool_or(opened.at IS NOT NULL) AS started,
                       max(greatest(e.changed_at, opened.at, CASE
                           WHEN p.last_learning_at > greatest(e.changed_at, opened.at, $2) AND NOT EXISTS (
                               SELECT FROM progress WHERE person_id = p.id AND at >= p.last_learning_at)
                           THEN p.last_learning_at END)) AS at,
                       bool_or(opened.at IS NOT NULL OR e.changed_at IS NOT NULL AND NOT EXISTS (
                           SELECT FROM sessions WHERE course_id = k.id AND status = 'scheduled')) AS dated
                FROM people p
                JOIN enrollments e ON e.person_id = p.id AND e.status = 'active'
                JOIN courses k ON k.id = e.course_id AND k.status = 'active' AND k.private_learner_id IS NULL
                LEFT JOIN communities c ON c.slug = k.community
                CROSS JOIN LATERAL (
                    SELECT max(at) AS at FROM progress WHERE person_id = p.id AND course_id = k.id) opened
                WHERE {scope.where} AND (k.community IS NULL OR c.status = 'active')
                GROUP BY p.address_id, k.id
            ) last WHERE dated AND at >= $2 AND at < $3
            ORDER BY at DESC, slug, title""",
        scope.ids,
        midnight(ctx, -MAX_DAYS),
        midnight(ctx, 1 - FEWEST_DAYS),
        ctx.config.school.timezone,
    )
    return [Pause(*row) for row in rows]


KIND = LearningNudge()
