"""What the letters may say about a member and their community, read for many members at once."""

from datetime import date
from typing import Any, NamedTuple

from nhip.kinds.base import Context
from nhip.kinds.builtin.journey_day.series import NAME, numbers_had
from nhip.kinds.content.pro import WITH_PRO
from nhip.kinds.shard import PeopleFilter, midnight


class Course(NamedTuple):
    id: str
    slug: str
    title: str
    community: str | None
    touched: date | None


async def communities(ctx: Context) -> dict[str, dict[str, Any]]:
    """Loads the communities with what each has to show, so that no letter leads to an empty page."""
    rows = await ctx.conn.fetch(
        """SELECT slug, name, audience, topic, example,
                  (SELECT count(*) FROM events WHERE status = 'scheduled' AND starts_at >= $1
                     AND group_id IS NULL AND coalesce(community, c.slug) = c.slug) AS upcoming_events,
                  EXISTS (SELECT FROM courses WHERE community = c.slug AND status = 'active'
                            AND private_learner_id IS NULL) AS has_courses,
                  EXISTS (SELECT FROM books WHERE community = c.slug AND status = 'published') AS has_books,
                  EXISTS (SELECT FROM job_cases WHERE community = c.slug AND status = 'published') AS has_jobs
           FROM communities c""",
        midnight(ctx, 1),
    )
    return {row["slug"]: dict(row) for row in rows}


async def latest_courses(ctx: Context, scope: PeopleFilter) -> dict[int, Course]:
    """The course that each member last touched, among those that they are still taking."""
    rows = await ctx.conn.fetch(
        f"""SELECT DISTINCT ON (p.address_id) p.address_id, k.id, k.slug, mailed_title(k.title), k.community,
                   (touched.at AT TIME ZONE $2)::date
            FROM people p
            JOIN enrollments e ON e.person_id = p.id AND e.status = 'active'
            JOIN courses k ON k.id = e.course_id AND k.status = 'active' AND k.private_learner_id IS NULL
            LEFT JOIN communities c ON c.slug = k.community
            CROSS JOIN LATERAL (SELECT greatest(e.changed_at, max(at)) AS at FROM progress
                                WHERE person_id = p.id AND course_id = k.id) touched
            WHERE {scope.where} AND (k.community IS NULL OR c.status = 'active')
            ORDER BY p.address_id, touched.at DESC NULLS LAST, k.id""",
        scope.ids,
        ctx.config.school.timezone,
    )
    return {address: Course(*course) for address, *course in rows}


async def listed_courses(ctx: Context, ids: list[str]) -> set[str]:
    rows = await ctx.conn.fetch(
        """SELECT k.id FROM courses k LEFT JOIN communities c ON c.slug = k.community
           WHERE k.id = ANY($1) AND k.status = 'active' AND k.private_learner_id IS NULL
             AND (k.community IS NULL OR c.status = 'active')""",
        ids,
    )
    return {row[0] for row in rows}


async def pro_communities(ctx: Context, scope: PeopleFilter) -> dict[int, list[str]]:
    """Finds the communities in which each member's Pro lasts through the day of the letter."""
    rows = await ctx.conn.fetch(
        f"""SELECT p.address_id, array_agg(c.slug ORDER BY c.slug)
            FROM {WITH_PRO} JOIN communities c ON c.slug = m.community AND c.status = 'active'
            WHERE {scope.where} AND m.pro_until >= $2 GROUP BY p.address_id""",
        scope.ids,
        midnight(ctx, 1),
    )
    return {row[0]: row[1] for row in rows}


async def opened_recently(ctx: Context, scope: PeopleFilter) -> dict[int, bool]:
    """Whether any of the last three letters met engagement. Absent until three were sent."""
    rows = await ctx.conn.fetch(
        """SELECT address, bool_or(engaged_at IS NOT NULL)
           FROM unnest($1::bigint[]) AS address, LATERAL (
               SELECT engaged_at FROM deliveries
               WHERE address_id = address AND kind = $2 AND purpose = 'engagement' AND status = 'sent'
               ORDER BY day DESC LIMIT 3) latest
           GROUP BY address HAVING count(*) = 3""",
        scope.ids,
        NAME,
    )
    return {row[0]: row[1] for row in rows}


async def letters_had(ctx: Context, scope: PeopleFilter) -> dict[int, set[int]]:
    """Finds the letters that went out or may have, here or before an import. Planned ones do not count."""
    rows = await ctx.conn.fetch(
        """SELECT address_id, array_agg(ref) FROM (
               SELECT address_id, ref FROM sent_refs WHERE address_id = ANY($1) AND kind = $2
               UNION ALL
               SELECT address_id, ref FROM deliveries d
               WHERE address_id = ANY($1) AND kind = $2 AND purpose = 'imported' AND NOT EXISTS (
                   SELECT FROM sent_refs WHERE address_id = d.address_id AND kind = $2 AND ref = d.ref)
           ) had GROUP BY address_id""",
        scope.ids,
        NAME,
    )
    return {address: numbers_had(refs, len(refs)) for address, refs in rows}
