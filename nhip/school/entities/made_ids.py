"""Ids and slugs for the courses, sessions and events that come without, from a form or an office's timetable.

A file's row takes the id of the stored row that it describes. Otherwise its id is made from what describes
it, so that importing the file again adds nothing.
"""

from itertools import count

from nhip.base.db import Connection
from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.identity import ACTIVE_COURSES
from nhip.school.matching.finder import find
from nhip.school.matching.questions import Likeness
from nhip.school.matching.search import COURSES, Search, by_name


def _letters(title: str) -> str:
    """SQL: the title as a slug has it, or NULL if nothing of it is left."""
    return f"nullif(trim('-' FROM regexp_replace(left(search_key({title}), 60), '[^a-z0-9]+', '-', 'g')), '')"


async def unused_slug(conn: Connection, entity: Entity, title: str) -> str:
    """For a form's new row: the title's letters, numbered if a row has them as its slug or its id."""
    stem = await conn.fetchval(f"SELECT {_letters('$1')}", title) or entity.name.removesuffix("s")
    rows = await conn.fetch(
        f"SELECT id, slug FROM {entity.table} WHERE starts_with(id, $1) OR starts_with(slug, $1)", stem
    )
    taken = {name for row in rows for name in row}
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def slug(title: str, distinction: str) -> str:
    """SQL: the title's letters, and a short hash of what tells it from others with those letters."""
    return f"concat_ws('-', {_letters(title)}, left(md5(concat(caseless({title}), {distinction})), 6))"


def course_slug(title: str, private_learner_id: str = "NULL") -> str:
    """SQL. This year's 6A is not the hidden 6A of last year."""
    earlier = f"""(SELECT count(*) FROM courses old
                   WHERE old.status <> 'active' AND caseless(old.title) = caseless({title}))"""
    return slug(title, f"{earlier}, {private_learner_id}")


async def for_courses(batch: Batch) -> None:
    same_learner = "coalesce(t.private_learner_id, '') = coalesce(s.private_learner_id, '')"
    await _find(
        batch, "courses", f"caseless(t.title) = caseless(s.title) AND t.status = 'active' AND {same_learner}"
    )
    unlisted = f"{ACTIVE_COURSES} AND NOT EXISTS (SELECT FROM {batch.table} WHERE id = courses.id)"
    search = Search(
        "course",
        COURSES,
        f"{batch.table} s WHERE id IS NULL AND private_learner_id IS NULL",
        by_name(unlisted),
        likeness=Likeness.TITLE,
        name="s.title",
        new_id=course_slug("s.title"),
    )
    await find(batch, search, batch.table)
    await _make(batch, "courses", course_slug("s.title", "s.private_learner_id"))


async def for_events(batch: Batch) -> None:
    zone = f"'{batch.config.school.timezone}'"
    day = f"({{}}.starts_at AT TIME ZONE {zone})::date".format
    same_title = "caseless(t.title) = caseless(s.title)"
    await _find(batch, "events", f"{same_title} AND t.starts_at = s.starts_at")
    await _find(batch, "events", f"{same_title} AND {day('t')} = {day('s')}")
    await _warn_of_moves(batch, "events", same_title, "t.starts_at")
    await _make(batch, "events", slug("s.title", "extract(epoch FROM s.starts_at)"))


async def for_sessions(batch: Batch) -> None:
    same_day = "t.course_id = s.course_id AND t.date = s.date"
    await _find(batch, "sessions", f"{same_day} AND t.start_time = s.start_time")
    await _find(batch, "sessions", same_day)
    await _warn_of_moves(batch, "sessions", "t.course_id = s.course_id", "t.date + 1")
    await batch.execute(
        f"""UPDATE {batch.table} SET id = 's-' || left(md5(concat_ws(' ', course_id, date, start_time)), 12)
            WHERE id IS NULL"""
    )


async def _find(batch: Batch, table: str, same: str) -> None:
    """Pairs the rows that fit one stored row, which no other row fits."""
    await batch.execute(
        f"""UPDATE {batch.table} target SET id = pair.id FROM (
                SELECT s.line, t.id, count(*) OVER (PARTITION BY s.line) AS stored,
                       count(*) OVER (PARTITION BY t.id) AS staged
                FROM {batch.table} s JOIN {table} t ON {same}
                WHERE s.id IS NULL AND NOT EXISTS (SELECT FROM {batch.table} WHERE id = t.id)) AS pair
            WHERE pair.line = target.line AND stored = 1 AND staged = 1"""
    )


async def _make(batch: Batch, table: str, made: str) -> None:
    await batch.execute(
        f"""UPDATE {batch.table} s SET id = coalesce(s.id, {made}),
                slug = coalesce(s.slug, (SELECT slug FROM {table} WHERE id = s.id), {made})
            WHERE s.id IS NULL OR s.slug IS NULL"""
    )


async def _warn_of_moves(batch: Batch, table: str, related: str, until: str) -> None:
    await batch.warn(
        N_(
            "New dates, while a coming one is missing from the file: %(count)s. If it was moved, the old date"
            " stays in the calendar: cancel it there. See rows %(rows)s."
        ),
        f"""SELECT line, NULL::text FROM {batch.table} s WHERE s.id IS NULL AND EXISTS (
                SELECT FROM {table} t
                WHERE {related} AND t.status = 'scheduled'
                AND {until} > '{batch.now.isoformat()}'::timestamptz
                  AND NOT EXISTS (SELECT FROM {batch.table} WHERE id = t.id))""",
    )
