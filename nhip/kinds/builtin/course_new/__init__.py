"""A course that opened within 30 days, in a community that the member has joined."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from nhip.base.i18n import N_, translations
from nhip.config import Config
from nhip.kinds.base import Context, Data, Kind, Offer, Planned
from nhip.kinds.content import sample_data
from nhip.kinds.content.community_groups import community_groups
from nhip.kinds.shard import PeopleFilter, midnight
from nhip.policy.model import Candidate, Category, KindClass, Rule, Segment

NEW_DAYS = 30
MAX_UNITS = 4

_OPEN = """FROM courses k JOIN communities c ON c.slug = k.community
           WHERE k.status = 'active' AND k.private_learner_id IS NULL AND c.status = 'active'"""
_UNITS = """array(SELECT mailed_title(u.title) FROM units u WHERE u.course_id = k.id AND u.status = 'active'
                  ORDER BY u.sort_order, u.id)"""


class CourseNew(Kind):
    label = N_("Newly opened course")
    rule = Rule("course_new", KindClass.NEWSLETTER, 0.75, 5, Category.NEWS)
    sender = "learning"

    async def candidates(self, ctx: Context) -> Iterable[Offer]:
        rows = await ctx.conn.fetch(
            f"""SELECT k.id, k.community, k.created_at {_OPEN} AND k.created_at BETWEEN $1 AND $2
                ORDER BY k.created_at DESC, k.id""",
            midnight(ctx, -NEW_DAYS),
            ctx.at,
        )
        if not rows:
            return ()
        enrolled = await _enrolled(ctx, PeopleFilter.shard(ctx), [row["id"] for row in rows])
        new = defaultdict(list)
        for rank, (course, community, created_at) in enumerate(rows):
            age = (ctx.day - ctx.config.school.day_of(created_at)).days
            new[community].append((rank, course, max(0.5, 1 - age / 60)))

        name = self.name
        offers = []
        for group in await community_groups(ctx):
            if group.segment != Segment.ACCOUNT:
                continue
            ranked = sorted(
                (-group.closeness[c], *course, c) for c in group.joined if c in new for course in new[c]
            )
            choices = [
                Candidate(name, f"course:{course}", -value, 1.0, freshness, community, course)
                for value, _, course, freshness, community in ranked
            ]
            for member in group.members if choices else ():
                past = member.history.kinds.get(name)
                for choice in choices:
                    if (
                        not (past and choice.ref in past.refs)
                        and (member.address_id, choice.item) not in enrolled
                    ):
                        offers.append((member, choice))
                        break
        return offers

    async def details(self, ctx: Context, chosen: Sequence[Offer]) -> Sequence[Data]:
        rows = await ctx.conn.fetch(
            f"""SELECT k.id, k.slug, mailed_title(k.title), c.name, without_meeting_link(k.summary),
                       {_UNITS}
                {_OPEN} AND k.id = ANY($1)""",
            list({candidate.item for _, candidate in chosen}),
        )
        data = {
            course: {
                "id": course,
                "title": title,
                "community_name": community_name,
                "summary": summary,
                "units": units[:MAX_UNITS],
                "more": max(0, len(units) - MAX_UNITS),
                "url": ctx.config.links.url("course", slug=slug),
            }
            for course, slug, title, community_name, summary, units in rows
        }
        return [data[candidate.item] for _, candidate in chosen]

    async def still_valid(self, ctx: Context, rows: Sequence[Planned]) -> Sequence[bool]:
        ids = list({row.data["id"] for row in rows})
        courses = await ctx.conn.fetch(
            f"SELECT k.id, k.slug, {_UNITS} {_OPEN} AND k.id = ANY($1)",
            ids,
        )
        units = {
            (key, ctx.config.links.url("course", slug=slug)): set(titles) for key, slug, titles in courses
        }
        enrolled = await _enrolled(ctx, PeopleFilter.of(rows), ids)
        return [
            (titles := units.get((row.data["id"], row.data["url"]))) is not None
            and titles.issuperset(row.data["units"])
            and (row.member.address_id, row.data["id"]) not in enrolled
            for row in rows
        ]

    def sample(self, config: Config, locale: str) -> Data:
        _ = translations(locale).gettext
        units = _("What a dish really costs|Crowd-pleasers and earners|Raising prices without losing guests")
        return sample_data.course(config, locale) | {
            "id": "sample",
            "community_name": sample_data.community_name(locale),
            "summary": _(
                "A full room, and nothing left at the end of the month? This course goes from the cost of"
                " each dish to a menu that pays, using your own numbers."
            ),
            "units": units.split("|"),
            "more": 3,
        }


async def _enrolled(ctx: Context, scope: PeopleFilter, courses: Collection[str]) -> set[tuple[int, str]]:
    """Finds who is enrolled in these courses, in any status: the course is no news to them."""
    rows = await ctx.conn.fetch(
        f"""SELECT p.address_id, e.course_id FROM people p JOIN enrollments e ON e.person_id = p.id
            WHERE {scope.where} AND e.course_id = ANY($2)""",
        scope.ids,
        list(courses),
    )
    return {(row[0], row[1]) for row in rows}


KIND = CourseNew()
