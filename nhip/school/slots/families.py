"""Says who may book for whom, and with which mentor."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.calendar.viewers import IS_ACCOUNT, IS_ACTIVE, IS_CHILD
from nhip.members.groups.rules import TEACHING
from nhip.school.slots.store import Slot

# A child's guardians book for her. A learner who has none books for herself.
_TIES = f"""
SELECT p.id, p.name, f.learner_id, f.learner_name, teaching.mentor_id,
       max(coalesce(upper(f.days) - 1, '9999-01-01'))
FROM people p JOIN course_followers f ON f.person_id = p.id JOIN {TEACHING} USING (course_id)
WHERE {IS_ACTIVE} AND (f.via = 'guardian' OR NOT {IS_CHILD}) AND p.id <> teaching.mentor_id AND {{condition}}
GROUP BY 1, 2, 3, 4, 5 ORDER BY f.learner_name, f.learner_id, p.name, p.id
"""


class Tie(NamedTuple):
    """Someone who may book for a learner with one of her mentors."""

    booker_id: str
    booker_name: str | None
    learner_id: str
    learner_name: str | None
    mentor_id: str
    last_day: date

    def opens(self, slot: Slot) -> bool:
        return slot.mentor_id == self.mentor_id and slot.day <= self.last_day


async def at_address(conn: Connection, address_id: int) -> list[str]:
    """Those who share an address see one calendar, and so book as one."""
    rows = await conn.fetch(f"SELECT id FROM people p WHERE address_id = $1 AND {IS_ACCOUNT}", address_id)
    return [person_id for (person_id,) in rows]


async def around(conn: Connection, person_id: str) -> list[str]:
    """This person, and whoever shares their address."""
    rows = await conn.fetch(
        "SELECT id FROM people WHERE id = $1 OR address_id = (SELECT address_id FROM people WHERE id = $1)",
        person_id,
    )
    return [each for (each,) in rows]


async def of_bookers(conn: Connection, booker_ids: Collection[str]) -> list[Tie]:
    return [Tie(*row) for row in await conn.fetch(_TIES.format(condition="p.id = ANY ($1)"), booker_ids)]


async def of_mentors(conn: Connection, mentor_ids: Collection[str]) -> list[Tie]:
    query = _TIES.format(condition="teaching.mentor_id = ANY ($1)")
    return [Tie(*row) for row in await conn.fetch(query, mentor_ids)]
