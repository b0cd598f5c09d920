"""The outbox's rows whose letter is put together as it is sent. Such a row waits with a blank letter.

Each putting together has a token, which its claim must show. Whatever could change the letter clears the
token, so a claim comes wholly before that change, or fails and the letter is made again.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from uuid import UUID, uuid4

from nhip.base.db import Connection
from nhip.mail.letter import Letter
from nhip.sending.outbox.rows import LETTERS


async def begin(conn: Connection, ids: Collection[int]) -> UUID:
    """Returns the token. Commit this before reading what the letters are made of."""
    token = uuid4()
    await conn.execute("UPDATE outbox SET assembly = $2 WHERE id = ANY($1) AND state = 'waiting'", ids, token)
    return token


async def outdate(conn: Connection) -> None:
    """Has each letter that is not claimed yet made again. It waits for the claims that are under way."""
    await conn.execute("UPDATE outbox SET assembly = NULL WHERE assembly IS NOT NULL")


async def discard(conn: Connection, ids: Collection[int], token: UUID) -> None:
    """Deletes rows that turned out to have nothing to say."""
    await conn.execute("DELETE FROM outbox WHERE id = ANY($1) AND assembly = $2", ids, token)


async def postpone(conn: Connection, ids: Collection[int], until: datetime, code: str) -> None:
    """Makes rows wait, and counts no try."""
    await conn.execute(
        "UPDATE outbox SET next_try_at = $2, error_code = $3 WHERE id = ANY($1) AND state = 'waiting'",
        *(ids, until, code),
    )


async def keep(
    conn: Connection, letters: Mapping[int, Letter], subjects: Mapping[int, Sequence[str]]
) -> None:
    """Stores in claimed rows what they hold, and what later mail must not overtake them on."""
    await conn.execute(
        """UPDATE outbox o SET letter = new.letter, template = new.letter ->> 'template',
               subjects = subjects || ARRAY(SELECT jsonb_array_elements_text($3::jsonb -> o.id::text))
           FROM ROWS FROM (unnest($1::bigint[]), jsonb_array_elements($2::text::jsonb)) AS new (id, letter)
           WHERE o.id = new.id""",
        list(letters),
        LETTERS.dump_json(list(letters.values())).decode(),
        {str(row_id): list(about) for row_id, about in subjects.items()},
    )


async def blank(conn: Connection, row_id: int, template: str) -> bool:
    """Undoes `keep` for a row that was put back. Returns whether it waits again."""
    return bool(
        await conn.fetchval(
            """UPDATE outbox SET template = $2, subject = NULL, subjects = subjects[:1],
                   letter = letter || jsonb_build_object('template', $2::text, 'data', '{}'::jsonb)
               WHERE id = $1 AND state = 'waiting' RETURNING true""",
            row_id,
            template,
        )
    )
