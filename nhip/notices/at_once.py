"""Writes `posts_at_once`: the addresses that get each post as it is written, and not in the roundup."""

from collections.abc import Collection
from datetime import datetime

from nhip.base.db import Connection


async def among(conn: Connection, address_ids: Collection[int]) -> set[int]:
    rows = await conn.fetch("SELECT address_id FROM posts_at_once WHERE address_id = ANY ($1)", address_ids)
    return {address_id for (address_id,) in rows}


async def is_wanted(conn: Connection, address_id: int) -> bool:
    return bool(await among(conn, [address_id]))


async def switch(conn: Connection, address_id: int, wanted: bool, now: datetime) -> None:
    """The recipient's own switch. It holds for the posts that are written from now on."""
    if wanted:
        await conn.execute(
            "INSERT INTO posts_at_once VALUES ($1, $2) ON CONFLICT DO NOTHING", address_id, now
        )
    else:
        await conn.execute("DELETE FROM posts_at_once WHERE address_id = $1", address_id)


async def carry(conn: Connection, moves: str) -> None:
    """For each (old, new) that a query selects, gives the choice to a new address that nobody has yet."""
    await conn.execute(
        f"""INSERT INTO posts_at_once
            SELECT new, at FROM ({moves}) AS move (old, new) JOIN posts_at_once ON address_id = old
            WHERE NOT EXISTS (SELECT FROM people p WHERE p.address_id = new) ON CONFLICT DO NOTHING"""
    )
