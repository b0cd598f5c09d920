"""Reads a mentor's own sessions and classes."""

from datetime import date, tzinfo
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.permissions import NOT_YOUR_CLASS, Scope
from nhip.calendar.items import WITH_LINKS, Item, Via


class TaughtClass(NamedTuple):
    id: str
    title: str
    learners: int
    is_private: bool


async def sessions(
    conn: Connection,
    scope: Scope,
    zone: tzinfo,
    first: date = date.min,
    last: date = date.max,
    *,
    course_id: str | None = None,
    session_id: str | None = None,
) -> list[Item]:
    """Those that she teaches herself, in order. One that a substitute takes from her is left out."""
    rows = await conn.fetch(
        f"""SELECT {WITH_LINKS} FROM calendar_items i JOIN sessions s USING (id)
            WHERE i.type = 'session' AND i.mentor_id = ANY ($1) AND s.date BETWEEN $4 AND $5
              AND (s.course_id = ANY ($2) OR s.id = ANY ($3))
              AND coalesce(s.course_id = $6, true) AND coalesce(s.id = $7, true)
            ORDER BY s.date, s.start_time NULLS FIRST, s.id""",
        *(scope.mentor.ids if scope.mentor else (), scope.course_ids, scope.session_ids),
        *(first, last, course_id, session_id),
    )
    return [Item.of(row, zone, Via.MENTOR) for row in rows]


async def session(conn: Connection, scope: Scope, zone: tzinfo, session_id: str) -> Item:
    for item in await sessions(conn, scope, zone, session_id=session_id):
        return item
    raise NotFoundError(NOT_YOUR_CLASS)


async def classes(conn: Connection, scope: Scope) -> list[TaughtClass]:
    """Those that have a learner, by title."""
    rows = await conn.fetch(
        """SELECT c.id, office_title(c.title, c.private_learner_id, NULL), count(DISTINCT f.learner_id),
                  c.private_learner_id IS NOT NULL
           FROM courses c JOIN course_followers f ON f.course_id = c.id
           WHERE c.id = ANY ($1) AND c.booker_id IS NULL GROUP BY c.id ORDER BY 2, 1""",
        scope.course_ids,
    )
    return [TaughtClass(*row) for row in rows]
