"""Writes `closures` and `substitutions`, and says which sessions a standing closure keeps cancelled.

A closure shuts the school, or some courses, for one or more days. A mentor's absence is a closure of her
sessions, each of which is cancelled or gets a substitute. `closing` makes and reverses them.
"""

import datetime as dt
from collections.abc import Collection, Mapping
from typing import Any

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.errors import NotFoundError
from nhip.base.i18n import N_


class Substitution(BaseModel):
    session_id: str
    substitute_id: str
    substitute_name: str | None


class Closure(BaseModel):
    id: int
    date: dt.date
    last_date: dt.date
    course_ids: list[str] | None = Field(description="Null if the whole school was closed.")
    is_absence: bool = Field(description="It concerns only one mentor's sessions of those courses.")
    mentor_id: str | None
    mentor_name: str | None
    message: str | None
    translations: dict[str, str]
    is_silent: bool = Field(description="Nobody was mailed about it or, once it is reversed, about that.")
    session_ids: list[str] = Field(description="The sessions that it cancelled.")
    substitutions: list[Substitution]
    closed_at: dt.datetime
    reversed_at: dt.datetime | None

    @property
    def days(self) -> list[dt.date]:
        return [self.date + dt.timedelta(days=n) for n in range((self.last_date - self.date).days + 1)]

    def includes(self, day: dt.date) -> bool:
        return self.date <= day <= self.last_date


class StoredClosure(Closure):
    job: str
    held_ids: list[str]
    choices: str

    @property
    def all_session_ids(self) -> set[str]:
        return {*self.session_ids, *self.held_ids, *(each.session_id for each in self.substitutions)}

    def keeps_cancelled(self, session: Record, mentor_id: str | None) -> bool:
        """Whether it stands in the way of the session, were that taught by this mentor."""
        if not self.includes(session["date"]):
            return False
        if self.is_absence:
            return mentor_id == self.mentor_id and session["id"] in (*self.session_ids, *self.held_ids)
        return self.course_ids is None or session["course_id"] in self.course_ids


async def _select(conn: Connection, condition: str, *arguments: object) -> list[StoredClosure]:
    rows = await conn.fetch(
        f"""SELECT c.*, (SELECT name FROM people WHERE id = c.mentor_id) AS mentor_name,
                   (SELECT coalesce(jsonb_agg(jsonb_build_object('session_id', session_id,
                               'substitute_id', p.id, 'substitute_name', p.name) ORDER BY u.id), '[]')
                    FROM substitutions u JOIN people p ON p.id = u.substitute_id
                    WHERE u.closure_id = c.id) AS substitutions
            FROM closures c WHERE {condition} ORDER BY date, id""",
        *arguments,
    )
    return [StoredClosure(**row) for row in rows]


async def get(conn: Connection, closure_id: int) -> StoredClosure:
    if found := await _select(conn, "id = $1", closure_id):
        return found[0]
    raise NotFoundError(N_("There is no such closure."))


async def since(conn: Connection, day: dt.date) -> list[StoredClosure]:
    """Those that last until this day or later, reversed ones too."""
    return await _select(conn, "last_date >= $1", day)


async def standing(conn: Connection, first: dt.date, last: dt.date = dt.date.max) -> list[StoredClosure]:
    """Those that have a day in this range and are not reversed."""
    return await _select(conn, "last_date >= $1 AND date <= $2 AND reversed_at IS NULL", first, last)


async def sessions(conn: Connection, closure: StoredClosure) -> list[Record]:
    """All its sessions as they are now, as rows of calendar_items."""
    return await conn.fetch(
        """SELECT i.*, p.name AS mentor_name FROM calendar_items i LEFT JOIN people p ON p.id = i.mentor_id
           WHERE type = 'session' AND i.id = ANY ($1) ORDER BY date, start_time NULLS FIRST, i.id""",
        closure.all_session_ids,
    )


async def sessions_concerned(conn: Connection, closure: StoredClosure) -> list[Record]:
    """Its sessions that are still as it left them, or as its reversal did."""
    substitutes = {each.session_id: each.substitute_id for each in closure.substitutions}
    rows = await sessions(conn, closure)
    if closure.reversed_at:
        # One whose substitute has gone may be cancelled again, by an earlier absence.
        return [row for row in rows if row["status"] == "scheduled" or row["id"] in substitutes]
    cancelled, held = {*closure.session_ids}, {*closure.held_ids}
    return [
        row
        for row in rows
        if (row["status"] == "cancelled" and row["id"] in cancelled)
        or (
            row["status"] == "scheduled"
            and row["id"] not in held
            and substitutes.get(row["id"], "") == row["mentor_id"]
        )
    ]


async def absent_mentors(conn: Connection, session_ids: Collection[str]) -> dict[str, list[dt.date]]:
    """By name, the days on which one of these sessions is on while its mentor is away."""
    rows = await conn.fetch(
        """SELECT coalesce(p.name, p.id), array_agg(DISTINCT i.date) FROM closures c
           JOIN people p ON p.id = c.mentor_id
           JOIN calendar_items i ON i.mentor_id = p.id AND i.date BETWEEN c.date AND c.last_date
           WHERE c.reversed_at IS NULL AND i.type = 'session' AND i.id = ANY ($1) AND i.status = 'scheduled'
           GROUP BY 1 ORDER BY 1""",
        session_ids,
    )
    return {row[0]: row[1] for row in rows}


async def made_with(conn: Connection, key: str) -> StoredClosure | None:
    return next(iter(await _select(conn, "idempotency_key = $1", key)), None)


async def repeated_with(conn: Connection, key: str) -> int | None:
    """The id of the closure that a request with this key found already made."""
    closure_id: int | None = await conn.fetchval("SELECT id FROM closures WHERE $1 = ANY (later_keys)", key)
    return closure_id


async def note_repeat(conn: Connection, closure_id: int, key: str) -> None:
    await conn.execute(
        "UPDATE closures SET later_keys = later_keys || $2::text WHERE id = $1", closure_id, key
    )


async def add(conn: Connection, columns: Mapping[str, Any]) -> int:
    places = ", ".join(f"${n}" for n in range(1, len(columns) + 1))
    query = f"INSERT INTO closures ({', '.join(columns)}) VALUES ({places}) RETURNING id"
    return int(await conn.fetchval(query, *columns.values()))


async def add_substitutes(conn: Connection, closure_id: int, substitutes: Mapping[str, str]) -> None:
    """Takes them by session, before the sessions are given to them."""
    await conn.execute(
        """INSERT INTO substitutions (closure_id, session_id, substitute_id, was_inherited)
           SELECT $1, id, substitute_id, s.mentor_id IS NOT DISTINCT FROM r.mentor_id
           FROM unnest($2::text[], $3::text[]) AS given (id, substitute_id) JOIN sessions s USING (id)
           LEFT JOIN weekly_run_sessions r ON r.session_id = s.id
           ORDER BY s.date, s.start_time, id""",
        closure_id,
        list(substitutes),
        list(substitutes.values()),
    )


async def end_substitutions(conn: Connection, closure_id: int) -> dict[str, bool]:
    """Also ends those of the substitutes' own substitutes.

    Returns the sessions that one of them still teaches, each with whether its mentor was inherited.
    """
    rows = await conn.fetch(
        """UPDATE substitutions u SET stands = false FROM substitutions own, sessions s
           WHERE own.closure_id = $1 AND own.stands AND u.session_id = own.session_id AND u.id >= own.id
             AND u.stands AND s.id = u.session_id
           RETURNING s.id, own.was_inherited, s.mentor_id = u.substitute_id AS still_teaches""",
        closure_id,
    )
    return {row["id"]: row["was_inherited"] for row in rows if row["still_teaches"]}


async def hold(conn: Connection, closure: StoredClosure, session_ids: Collection[str]) -> None:
    """Leaves these cancelled sessions for its reversal to put back on."""
    if new := sorted({*session_ids} - {*closure.session_ids, *closure.held_ids}):
        query = "UPDATE closures SET held_ids = held_ids || $2::text[] WHERE id = $1"
        await conn.execute(query, closure.id, new)


async def let_go(conn: Connection, session_ids: Collection[str]) -> None:
    """Keeps a reversal from putting these sessions back on."""
    await conn.execute(
        """UPDATE closures
           SET session_ids = ARRAY(SELECT unnest(session_ids) EXCEPT SELECT unnest($1::text[])),
               held_ids = ARRAY(SELECT unnest(held_ids) EXCEPT SELECT unnest($1::text[]))
           WHERE reversed_at IS NULL AND session_ids || held_ids && $1""",
        session_ids,
    )


async def set_silent(conn: Connection, closure_id: int, is_silent: bool) -> None:
    await conn.execute("UPDATE closures SET is_silent = $2 WHERE id = $1", closure_id, is_silent)


async def mark_reversed(conn: Connection, closure_id: int, now: dt.datetime, job: str) -> None:
    await conn.execute("UPDATE closures SET reversed_at = $2, job = $3 WHERE id = $1", closure_id, now, job)
