"""Reads and empties what the outbox keeps of its mail for staff to read."""

from collections.abc import Sequence

from nhip.base.db import Connection
from nhip.mail.letter import Letter
from nhip.sending.outbox.rows import UNDER_WAY, parse_letter

# Mail that is neither a notice, nor the calendar's, nor sent anew may hold a token. None of it is kept.
IS_READABLE = "(o.subjects <> '{}' OR o.repeats IS NOT NULL)"
_SIGNATURE = r"[?&]u=[0-9a-f]{32}&s=[\w-]+"
COPY = f"""coalesce(o.copy, CASE WHEN {IS_READABLE} THEN
    regexp_replace((o.letter - 'attachments')::text, '{_SIGNATURE}', '', 'g')::jsonb END)"""


async def readable(conn: Connection, row_id: int) -> Letter | None:
    """The row's letter as staff may read it, with the signatures cut off its links."""
    return parse_letter(await conn.fetchval(f"SELECT {COPY}::text FROM outbox o WHERE id = $1", row_id))


async def as_json(conn: Connection, ids: Sequence[int]) -> dict[int, object]:
    """By row, the JSON of what `readable` gives."""
    rows = await conn.fetch(f"SELECT id, {COPY} FROM outbox o WHERE id = ANY($1)", ids)
    return {row[0]: row[1] for row in rows}


async def forget(conn: Connection, address_ids: Sequence[int], pattern: str | None) -> None:
    """Empties what is kept for reading of these addresses' mail, and of any mail that has a match."""
    await conn.execute(
        f"""UPDATE outbox o SET subject = NULL, copy = NULL, letter = CASE WHEN {UNDER_WAY} THEN letter END
            WHERE address_id = ANY($1) OR concat(subject, ' ', copy, letter) ~* $2""",
        address_ids,
        pattern,
    )


async def redact(conn: Connection, template: str, pattern: str) -> None:
    """Replaces each match in the words of this template's letters with an ellipsis. They still go."""
    for part in ("data", "question"):
        await conn.execute(
            """UPDATE outbox
               SET letter = jsonb_set(letter, ARRAY[$3], regexp_replace(letter ->> $3, $2, '…', 'gi')::jsonb)
               WHERE template = $1 AND letter ->> $3::text ~* $2""",
            *(template, pattern, part),
        )
