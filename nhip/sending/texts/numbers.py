"""Writes `phone_numbers`: one row a number, found by a keyed hash so that its STOP outlives the number."""

from collections.abc import Collection
from datetime import datetime

from nhip.base.addresses import keyed_hash
from nhip.base.db import Connection
from nhip.config.secrets import Secrets
from nhip.sending.texts.keywords import Keyword

_IS_UNUSED = """n.number IS NOT NULL AND NOT EXISTS (SELECT FROM text_consents WHERE number_id = n.id)
                AND NOT EXISTS (SELECT FROM outbox WHERE number_id = n.id)"""


def hashed(secrets: Secrets, number: str) -> bytes:
    return keyed_hash(secrets.address_key, number)


async def ensure(conn: Connection, secrets: Secrets, numbers: Collection[str]) -> dict[str, int]:
    """The ids by number. No text to one of them is claimed until the transaction ends."""
    distinct = sorted(set(numbers))
    rows = await conn.fetch(
        """INSERT INTO phone_numbers (number, number_hash) SELECT * FROM unnest($1::text[], $2::bytea[])
           ON CONFLICT (number_hash) DO UPDATE SET number = excluded.number RETURNING number, id""",
        distinct,
        [hashed(secrets, number) for number in distinct],
    )
    return {row["number"]: row["id"] for row in rows}


async def obey(
    conn: Connection, secrets: Secrets, number: str, keyword: Keyword, sent_at: datetime, reply_id: str
) -> bool:
    """Returns False for a reply that was seen before. One that is older than the last changes nothing."""
    async with conn.transaction():
        if not await conn.fetchval(
            "INSERT INTO text_replies VALUES ($1) ON CONFLICT DO NOTHING RETURNING true",
            hashed(secrets, f"{number} {keyword.name} {reply_id}"),
        ):
            return False
        await conn.execute(
            """INSERT INTO phone_numbers AS n (number_hash, is_stopped, replied_at) VALUES ($1, $2, $3)
               ON CONFLICT (number_hash) DO UPDATE SET is_stopped = $2, replied_at = $3
               WHERE n.replied_at IS NULL OR n.replied_at <= $3""",
            *(hashed(secrets, number), keyword is Keyword.STOP, sent_at),
        )
    return True


async def stop(conn: Connection, number_id: int) -> None:
    """Records a STOP that only the provider had received. A START carries real time, so this does too."""
    await conn.execute(
        """UPDATE phone_numbers SET is_stopped = true, replied_at = greatest(replied_at, clock_timestamp())
           WHERE id = $1""",
        number_id,
    )


async def erase(conn: Connection, number_ids: Collection[int]) -> None:
    await conn.execute(
        "UPDATE phone_numbers SET number = NULL, was_erased = true WHERE id = ANY($1)", number_ids
    )


async def forget_unused(conn: Connection) -> None:
    """Reduces to its hash each number that no consent and no text refers to."""
    async with conn.transaction():
        # Asked twice, since a statement does not see what was committed while it took its locks.
        ids = await conn.fetchval(
            f"SELECT ARRAY(SELECT id FROM phone_numbers n WHERE {_IS_UNUSED} FOR UPDATE SKIP LOCKED)"
        )
        await conn.execute(
            f"UPDATE phone_numbers n SET number = NULL WHERE id = ANY($1) AND {_IS_UNUSED}", ids
        )


async def of_people(conn: Connection, person_ids: Collection[str]) -> list[int]:
    """The ids of their numbers, and of their former ones that nobody has now."""
    rows = await conn.fetch(
        """SELECT n.id FROM phone_numbers n JOIN people p ON p.phone = n.number WHERE p.id = ANY($1)
           UNION SELECT n.id FROM phone_numbers n JOIN text_consents c ON c.number_id = n.id
           WHERE c.person_id = ANY($1) AND NOT EXISTS (SELECT FROM people WHERE phone = n.number)""",
        list(person_ids),
    )
    return [number_id for (number_id,) in rows]
