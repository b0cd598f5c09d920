"""Finds who is in the group that an event is for. An address is in it if any of its people is, as of now."""

from typing import Any

from nhip.base.db import Connection
from nhip.members.groups import membership
from nhip.members.groups.rules import RULE


async def of_address(conn: Connection, address_id: int | None) -> list[int]:
    """Those of the events' groups that the address is in."""
    if address_id is None:
        return []
    groups = await conn.fetch(
        "SELECT id, rule FROM groups WHERE id IN (SELECT group_id FROM events) ORDER BY id"
    )
    return [
        group_id
        for group_id, rule in groups
        if await membership.among(conn, RULE.validate_python(rule), [address_id])
    ]


async def outsiders(conn: Connection, event_id: str) -> list[str]:
    """The people who have a booking, and are not in the event's group."""
    stored = await conn.fetchval(
        "SELECT rule FROM groups WHERE id = (SELECT group_id FROM events WHERE id = $1)", event_id
    )
    if stored is None:
        return []
    rule = RULE.validate_python(stored)
    arguments: list[Any] = [event_id]
    rows = await conn.fetch(
        f"""SELECT person_id FROM bookings booked
            WHERE event_id = $1 AND person_id IS NOT NULL AND CASE WHEN address_id IS NULL
                THEN NOT EXISTS (SELECT FROM people p
                                 WHERE p.id = booked.person_id AND {membership.condition(rule, arguments)})
                ELSE address_id NOT IN ({membership.address_ids(rule, arguments)}) END""",
        *arguments,
    )
    return [person_id for (person_id,) in rows]
