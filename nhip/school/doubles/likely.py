"""Finds people and courses that may be here twice, and remembers the pairs that are not."""

from typing import Literal

import asyncpg
from pydantic import BaseModel

from nhip.base.db import Connection
from nhip.base.errors import InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope

CROWD = 20
"""What more people than this have in common, such as the office's phone, says nothing about any two."""

# In a large school a birth date is common, so it counts only together with a word of the name.
_PEOPLE = f"""
WITH mark AS (
    SELECT 'address' AS sort, address_id::text AS value, id FROM people WHERE address_id IS NOT NULL
    UNION SELECT 'address', address_id::text, person_id FROM former_addresses
    UNION ALL SELECT 'phone', phone, id FROM people WHERE phone IS NOT NULL
    UNION ALL SELECT 'guardian', guardian_id, learner_id FROM guardians
    UNION ALL SELECT 'child', learner_id, guardian_id FROM guardians
    UNION ALL SELECT 'birth_date', birth_date || ' ' || word, id
              FROM people, string_to_table(search_key(name), ' ') AS word WHERE birth_date IS NOT NULL
    UNION ALL SELECT 'name', name_key(name), id FROM people WHERE name IS NOT NULL
), shared AS (
    SELECT sort, array_agg(id) AS ids FROM mark GROUP BY sort, value HAVING count(*) BETWEEN 2 AND {CROWD}
)
SELECT a.id, b.id, array_agg(DISTINCT sort) AS sorts
FROM shared, unnest(ids) AS one, unnest(ids) AS other, people a, people b
WHERE a.id = one AND b.id = other AND one < other
  AND coalesce(names_alike(a.name, b.name), sort IN ('address', 'phone'))
  AND (a.birth_date <> b.birth_date AND name_key(a.name) <> name_key(b.name)) IS NOT true
  -- A name alone does not tie two who were born apart, nor the parents of two families.
  AND (sort <> 'name' OR (a.birth_date <> b.birth_date OR a.address_id <> b.address_id
       AND a.id IN (SELECT guardian_id FROM guardians) AND b.id IN (SELECT guardian_id FROM guardians)
       AND NOT EXISTS (SELECT learner_id FROM guardians WHERE guardian_id = a.id
                       INTERSECT SELECT learner_id FROM guardians WHERE guardian_id = b.id)) IS NOT true)
  AND NOT EXISTS (SELECT FROM distinct_people WHERE (person_id, other_id) = (a.id, b.id))
  AND NOT EXISTS (SELECT FROM guardians WHERE (guardian_id, learner_id) IN ((a.id, b.id), (b.id, a.id))
                  AND (name_key(a.name) = name_key(b.name)) IS NOT true)
GROUP BY a.id, b.id
ORDER BY count(DISTINCT sort) FILTER (WHERE sort <> 'name') DESC, a.name, a.id, b.id OFFSET $1 LIMIT $2
"""
# Titles that differ by a slip, as "Piano 1" and "Piano 2" do, are two courses. So are two private lessons,
# unless they have the same learner and mentor.
_COURSES = """
SELECT a.id, b.id, '{name}'::text[] FROM courses a JOIN courses b ON name_key(a.title) = name_key(b.title)
     AND coalesce(a.private_learner_id, '') = coalesce(b.private_learner_id, '')
WHERE (a.private_learner_id IS NULL OR a.mentor_id IS NOT DISTINCT FROM b.mentor_id)
  AND a.booker_id IS NULL AND b.booker_id IS NULL
  AND a.id < b.id AND NOT EXISTS (SELECT FROM distinct_courses WHERE (course_id, other_id) = (a.id, b.id))
ORDER BY a.title, a.id, b.id OFFSET $1 LIMIT $2
"""

Records = Literal["people", "courses"]


class Double(BaseModel):
    id: str
    other_id: str
    shared: list[Literal["address", "phone", "guardian", "child", "birth_date", "name"]]


async def find(
    conn: Connection, scope: Scope, records: Records, *, skip: int = 0, limit: int
) -> list[Double]:
    """Those with the most in common come first."""
    scope.require(Permission.PEOPLE_READ)
    rows = await conn.fetch(_PEOPLE if records == "people" else _COURSES, skip, limit)
    return [Double(id=one, other_id=other, shared=shared) for one, other, shared in rows]


async def set_apart(conn: Connection, scope: Scope, records: Records, one: str, other: str) -> None:
    scope.require(Permission.PEOPLE_EDIT)
    if one == other:
        raise InvalidError(N_("Choose two different records."))
    try:
        await conn.execute(
            f"INSERT INTO distinct_{records} VALUES ($1, $2), ($2, $1) ON CONFLICT DO NOTHING", one, other
        )
    except asyncpg.ForeignKeyViolationError:
        raise NotFoundError(N_("One of these is gone. It may have been merged already.")) from None
