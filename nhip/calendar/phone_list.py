"""The numbers to ring when mail has not reached a household."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from asyncpg import Record
from pydantic import BaseModel, Field

from nhip.base import phones
from nhip.base.db import Connection
from nhip.base.errors import BadValueError
from nhip.base.text import fold
from nhip.config import Config

_PHONE_FIELD = re.compile("phone|mobile|cell|^tel|dienthoai|didong|sdt|celular|movil")

# `start` has the people who stand for each key. A revoked guardian's number is never offered.
# Inlined, `revoked` would be worked out anew for each row.
_HOUSEHOLDS = """
WITH start (key, id) AS ({start}), revoked AS MATERIALIZED (
    SELECT key, p.phone FROM start JOIN guardians g ON g.learner_id = start.id AND g.status = 'revoked'
    JOIN people p ON p.id = g.guardian_id
), member AS (
    TABLE start
    UNION SELECT key, guardian_id FROM start JOIN guardians ON learner_id = id AND status = 'active'
)
SELECT key, p.name, p.phone, p.fields, ARRAY(SELECT phone FROM revoked WHERE key = member.key) AS barred
FROM member JOIN people p USING (id) WHERE p.status = 'active'
ORDER BY EXISTS (SELECT FROM guardians WHERE learner_id = p.id), p.name, p.id
"""


class Phone(BaseModel):
    number: str = Field(description="In E.164.")
    whose: str | None = Field(description="A person's name, or that of the school's own field that has it.")


async def of_people(conn: Connection, config: Config, ids: Collection[str]) -> dict[str, list[Phone]]:
    """For each person, their guardians' numbers and their own."""
    start = "SELECT id, id FROM unnest($1::text[]) AS id"
    found = await _read(conn, config, start, ids)
    return {each: found[each] for each in ids}


async def of_addresses(conn: Connection, config: Config, ids: Collection[int]) -> dict[int, list[Phone]]:
    """For each address, the numbers of its people's households."""
    start = """SELECT address_id, id FROM people WHERE address_id = ANY($1)
               UNION SELECT address_id, learner_id FROM people p
               JOIN guardians g ON g.guardian_id = p.id AND g.status = 'active' WHERE address_id = ANY($1)"""
    found = await _read(conn, config, start, ids)
    return {each: found[each] for each in ids}


async def _read(
    conn: Connection, config: Config, start: str, ids: Collection[object]
) -> defaultdict[object, list[Phone]]:
    """The school's own fields stand in where nobody in a household has a phone."""
    rows = await conn.fetch(_HOUSEHOLDS.format(start=start), list(ids))
    with_phone = {row["key"] for row in rows if row["phone"]}
    found = defaultdict[object, list[Phone]](list)
    for row in rows:
        if row["phone"]:
            numbers = [Phone(number=row["phone"], whose=row["name"])]
        elif row["key"] in with_phone or row["barred"]:
            continue
        else:
            numbers = list(_in_fields(row, config.school.phone_region))
        for phone in numbers:
            if phone.number not in (*row["barred"], *(each.number for each in found[row["key"]])):
                found[row["key"]].append(phone)
    return found


def _in_fields(person: Record, region: str | None) -> Iterator[Phone]:
    for name, text in sorted(person["fields"].items()):
        if _PHONE_FIELD.search(fold(name)):
            with suppress(BadValueError):
                yield Phone(number=phones.parse(text, region), whose=name)
