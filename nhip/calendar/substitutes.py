"""Reads who teaches a session in whose place, for the mail that says so."""

from collections.abc import Collection
from typing import NamedTuple

from nhip.base.db import Connection

STANDING = """(SELECT max(id) FROM substitutions
    WHERE session_id = i.id AND i.type = 'session' AND stands AND substitute_id = i.mentor_id)"""
"""The id of the substitution by which the mentor of `calendar_items i` teaches it, or NULL."""


class Teacher(NamedTuple):
    name: str
    instead_of: str | None


async def teachers(conn: Connection, session_ids: Collection[str]) -> dict[str, Teacher]:
    """For the sessions that are private or have had a substitute, and whose mentor has a name."""
    rows = await conn.fetch(
        f"""SELECT i.id, p.name, (
                SELECT away.name FROM substitutions u JOIN closures c ON c.id = u.closure_id
                JOIN people away ON away.id = c.mentor_id WHERE u.id = {STANDING})
            FROM calendar_items i JOIN people p ON p.id = i.mentor_id
            WHERE i.type = 'session' AND p.name IS NOT NULL
              AND i.id = ANY ($1) AND (i.private_learner_id IS NOT NULL
                                       OR EXISTS (SELECT FROM substitutions WHERE session_id = i.id))""",
        session_ids,
    )
    return {row[0]: Teacher(row[1], row[2]) for row in rows}
