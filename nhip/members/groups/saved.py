"""The saved groups. This module alone writes their table."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated

import asyncpg
from pydantic import BaseModel, StringConstraints

from nhip.base.db import Connection
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.members.groups import membership
from nhip.members.groups.rules import Part, Rule

LONGEST_NAME = 120
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]


class Group(BaseModel):
    id: int
    name: str
    rule: Rule
    created_at: datetime


async def create(conn: Connection, scope: Scope, name: str, rule: Part, now: datetime) -> Group:
    scope.require(Permission.GROUPS_EDIT)
    await _check_references(conn, rule)
    query = "INSERT INTO groups (name, rule, created_at) VALUES ($1, $2, $3) RETURNING id"
    return await get(conn, await conn.fetchval(query, name, rule.as_json(), now))


async def get(conn: Connection, group_id: int, *, lock: bool = False) -> Group:
    row = await conn.fetchrow(f"SELECT * FROM groups WHERE id = $1 {'FOR NO KEY UPDATE' * lock}", group_id)
    if row is None:
        raise NotFoundError(N_("There is no group %(id)s."), id=group_id)
    return Group(**row)


async def among(conn: Connection, group_id: int, address_ids: Collection[int]) -> set[int]:
    """Returns those of the addresses that are in the group now."""
    return await membership.among(conn, (await get(conn, group_id)).rule, address_ids)


async def listed(conn: Connection, scope: Scope) -> list[Group]:
    scope.require(Permission.GROUPS_READ)
    return [Group(**row) for row in await conn.fetch("SELECT * FROM groups ORDER BY caseless(name), id")]


async def change(
    conn: Connection, scope: Scope, group_id: int, *, name: str | None, rule: Part | None
) -> Group:
    scope.require(Permission.GROUPS_EDIT)
    if rule:
        await _check_references(conn, rule)
    await conn.execute(
        "UPDATE groups SET name = coalesce($2, name), rule = coalesce($3, rule) WHERE id = $1",
        group_id,
        name,
        rule.as_json() if rule else None,
    )
    return await get(conn, group_id)


async def delete(conn: Connection, scope: Scope, group_id: int) -> None:
    scope.require(Permission.GROUPS_EDIT)
    await get(conn, group_id)
    if title := await conn.fetchval("SELECT title FROM events WHERE group_id = $1 LIMIT 1", group_id):
        raise ConflictError(
            N_("The event “%(event)s” is for this group, so it cannot be deleted."), event=title
        )
    try:
        await conn.execute("DELETE FROM groups WHERE id = $1", group_id)
    except asyncpg.ForeignKeyViolationError:
        raise ConflictError(N_("A campaign uses this group, so it cannot be deleted.")) from None


async def _check_references(conn: Connection, rule: Part) -> None:
    """Refuses an id that does not exist. Under `not`, a mistyped one would match everyone."""
    for part in rule.parts():
        if part.refers_to:
            table, column = part.refers_to
            if not await conn.fetchval(f"SELECT true FROM {table} WHERE {column} = $1", part.value):
                raise InvalidError(
                    N_("The rule names %(key)s “%(value)s”, which does not exist."),
                    key=part.key(),
                    value=part.value,
                )
