"""What a rule can name, for menus and for saying a rule in words."""

from typing import Any

from nhip.base import languages
from nhip.base.db import Connection
from nhip.members.groups.rules import TEACHING

Titles = dict[Any, str]
"""By id, the likeliest to be wanted first."""


async def courses(conn: Connection) -> Titles:
    """Without private lessons, of which there may be hundreds."""
    return await _titles(
        conn, "SELECT id, title FROM courses WHERE private_learner_id IS NULL ORDER BY status, title"
    )


async def lesson_subjects(conn: Connection) -> Titles:
    """Each in its commonest spelling."""
    rows = await conn.fetch(
        """SELECT mode() WITHIN GROUP (ORDER BY title) FROM courses
           WHERE private_learner_id IS NOT NULL AND booker_id IS NULL AND status = 'active'
           GROUP BY caseless(title) ORDER BY 1"""
    )
    return {subject: subject for (subject,) in rows}


async def teachers(conn: Connection) -> Titles:
    return await _titles(
        conn,
        f"""SELECT id, coalesce(name, id) FROM people
            WHERE role = 'mentor' OR id IN (SELECT mentor_id FROM {TEACHING}) ORDER BY status, 2""",
    )


async def languages_in_use(conn: Connection, school_locale: str) -> Titles:
    used = await conn.fetchval(
        "SELECT ARRAY(SELECT DISTINCT locale FROM people WHERE locale <> '' ORDER BY 1)"
    )
    return {tag: languages.name(tag) for tag in map(languages.base, (school_locale, *used))}


async def communities(conn: Connection) -> Titles:
    return await _titles(conn, "SELECT slug, name FROM communities ORDER BY status, name")


async def events(conn: Connection, zone: str) -> Titles:
    dated = "title || to_char(starts_at AT TIME ZONE $1, ' (YYYY-MM-DD)')"
    return await _titles(conn, f"SELECT id, {dated} FROM events ORDER BY starts_at DESC", zone)


async def campaigns(conn: Connection) -> Titles:
    return await _titles(conn, "SELECT id, name FROM campaigns ORDER BY status = 'draft', id DESC")


async def _titles(conn: Connection, query: str, *arguments: object) -> Titles:
    return {row[0]: row[1] for row in await conn.fetch(query, *arguments)}
