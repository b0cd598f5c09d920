"""Exports and erases someone's texts, which belong to a number and not to a person or an address."""

from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from nhip.base.db import Connection
from nhip.config.secrets import Secrets
from nhip.privacy.subjects import Subject
from nhip.sending import ledger
from nhip.sending.outbox import texts
from nhip.sending.texts import jobs, numbers


async def disclose(conn: Connection, subject: Subject) -> dict[str, list[dict[str, Any]]]:
    ids = await numbers.of_people(conn, subject.people)
    rows = await conn.fetch(
        "SELECT to_jsonb(n) - 'number_hash' FROM phone_numbers n WHERE id = ANY($1) ORDER BY id", ids
    )
    now: datetime = await conn.fetchval("SELECT clock_timestamp() + clock_offset FROM installation")
    return {
        "phone_numbers": [row for (row,) in rows],
        "texts": [to_jsonable_python(each._asdict()) for each in await jobs.of_numbers(conn, ids, now)],
    }


async def erase(conn: Connection, secrets: Secrets, subject: Subject) -> int:
    """Reduces the numbers that nobody else has to their hashes, which keep any STOP. Counts the texts."""
    people = list(subject.people)
    own = await conn.fetch(
        """SELECT phone FROM people WHERE id = ANY($1) AND phone IS NOT NULL
           UNION SELECT number FROM phone_numbers WHERE id = ANY($2)
           EXCEPT SELECT phone FROM people WHERE id <> ALL($1)""",
        people,
        await numbers.of_people(conn, people),
    )
    ids = list((await numbers.ensure(conn, secrets, [number for (number,) in own])).values())
    gone = await texts.delete(conn, ids)
    await ledger.delete_texts(conn, ids)
    await conn.execute("DELETE FROM text_consents WHERE number_id = ANY($1)", ids)
    await numbers.erase(conn, ids)
    return gone
