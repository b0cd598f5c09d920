"""On Monday, what a learner did from Sunday to Saturday. That week is whole when Sunday plans."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from nhip.base.i18n import N_, translations
from nhip.config import Config
from nhip.kinds.base import Context, Data, Kind, Offer, Planned
from nhip.kinds.content import sample_data
from nhip.kinds.content.community_groups import relevance
from nhip.kinds.shard import PeopleFilter, accounts, iso_week, midnight
from nhip.policy.model import Candidate, Category, KindClass, Rule

MAX_COURSES = 3

_OPEN_COURSES = """(
    SELECT k.id, k.slug, k.title FROM courses k LEFT JOIN communities c ON c.slug = k.community
    WHERE k.status = 'active' AND k.private_learner_id IS NULL
      AND (k.community IS NULL OR c.status = 'active'))"""
# OFFSET 0 makes this a look-up for each person. PostgreSQL would scan all progress for each shard.
_WEEK = f"""people p
    CROSS JOIN LATERAL (SELECT * FROM progress WHERE person_id = p.id AND at >= $2 AND at < $3 OFFSET 0) g
    JOIN {_OPEN_COURSES} k ON k.id = g.course_id"""


class WeeklyProgress(Kind):
    label = N_("Weekly progress")
    rule = Rule("weekly_progress", KindClass.RELATIONSHIP, 0.8, 6, Category.LEARNING)
    sender = "learning"

    async def candidates(self, ctx: Context) -> Iterable[Offer]:
        if ctx.day.weekday() != 0:
            return ()
        scope, members = PeopleFilter.shard(ctx), accounts(ctx)
        learners = await ctx.conn.fetchval(
            f"SELECT array(SELECT DISTINCT p.address_id FROM {_WEEK} WHERE {scope.where})",
            scope.ids,
            midnight(ctx, -8),
            midnight(ctx, -1),
        )
        candidate = Candidate(self.name, iso_week(ctx.day - timedelta(1)), relevance(ctx).own)
        return [(members[address], candidate) for address in learners if address in members]

    async def details(self, ctx: Context, chosen: Sequence[Offer]) -> Sequence[Data]:
        scope = PeopleFilter.of(chosen)
        rows = await ctx.conn.fetch(
            f"""SELECT p.address_id, k.id, k.slug, mailed_title(k.title),
                       count(DISTINCT (g.type, g.item)) AS lessons,
                       array_agg(DISTINCT (g.at AT TIME ZONE $4)::date)
                FROM {_WEEK} WHERE {scope.where}
                GROUP BY p.address_id, k.id, k.slug, k.title ORDER BY lessons DESC, max(g.at) DESC, k.id""",
            scope.ids,
            midnight(ctx, -8),
            midnight(ctx, -1),
            ctx.config.school.timezone,
        )
        courses, days = defaultdict(list), defaultdict(set)
        for address, course, slug, title, lessons, dates in rows:
            url = ctx.config.links.url("course", slug=slug)
            courses[address].append({"id": course, "title": title, "lessons": lessons, "url": url})
            days[address].update(dates)
        return [
            {
                "first_day": (ctx.day - timedelta(8)).isoformat(),
                "last_day": (ctx.day - timedelta(2)).isoformat(),
                "lessons": sum(course["lessons"] for course in courses[member.address_id]),
                "days": len(days[member.address_id]),
                "courses": courses[member.address_id][:MAX_COURSES],
            }
            for member, _ in chosen
        ]

    async def still_valid(self, ctx: Context, rows: Sequence[Planned]) -> Sequence[bool]:
        """Checks that no course in the summary has been hidden. The past week itself cannot change."""
        named = [{course["id"] for course in row.data["courses"]} for row in rows]
        still_open = set(
            await ctx.conn.fetchval(
                f"SELECT array(SELECT id FROM {_OPEN_COURSES} k WHERE id = ANY($1))",
                list(set().union(*named)),
            )
        )
        return [bool(ids) and ids <= still_open for ids in named]

    def sample(self, config: Config, locale: str) -> Data:
        _ = translations(locale).gettext
        other = {
            "title": _("Hiring and keeping staff"),
            "url": config.links.url("course", slug="hiring"),
        }
        return {
            "first_day": sample_data.day(-8),
            "last_day": sample_data.day(-2),
            "lessons": 7,
            "days": 4,
            "courses": [
                {"id": "sample-1", "lessons": 5, **sample_data.course(config, locale)},
                {"id": "sample-2", "lessons": 2, **other},
            ],
        }


KIND = WeeklyProgress()
