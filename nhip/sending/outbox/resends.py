"""Notes which rows of the outbox send an earlier mail anew, and makes room for them."""

from dataclasses import dataclass, replace
from datetime import datetime

from nhip.base.db import Connection
from nhip.mail.letter import Letter
from nhip.sending.outbox.rows import WHY_UNSENT, parse_letter

REPLACED = "replaced:"
"""Starts `replaced:ID:JOB`, the job of a row whose place in JOB went to the mail that was sent anew."""
# An opt-out writes the address's row, and any change to a campaign or a wording moves the revision.
STAMP = """concat_ws(' ', a.xmin, (SELECT revision FROM catalog_revision),
    (SELECT string_agg(id, ' ' ORDER BY id) FROM people WHERE address_id = a.id AND status = 'active'),
    (SELECT string_agg(key || value::text, ' ' ORDER BY key) FROM settings),
    (SELECT max(held_at) AT TIME ZONE 'UTC' FROM plan_holds))"""


@dataclass(frozen=True, slots=True)
class Row:
    job: str
    address_id: int
    switch: str | None
    takes_day: bool
    useful_until: datetime
    reached_nobody: bool
    letter: Letter | None


async def get(conn: Connection, row_id: int) -> Row | None:
    row = await conn.fetchrow(
        f"""SELECT job, address_id, switch, takes_day, useful_until, {WHY_UNSENT} IS NOT NULL, letter::text
            FROM outbox o WHERE id = $1""",
        row_id,
    )
    return replace(Row(*row), letter=parse_letter(row["letter"])) if row else None


async def stamp(conn: Connection, address_id: int) -> str:
    """A digest of all that can stop engagement mail to the address. Take it before checking those."""
    return str(await conn.fetchval(f"SELECT md5({STAMP}) FROM addresses a WHERE id = $1", address_id))


async def mark_repeat(conn: Connection, job: str, address_id: int, entry: str, stamp: str | None) -> int:
    """Notes which entry of a timeline a new row sends anew. With a `stamp`, it goes only while that holds."""
    row_id: int = await conn.fetchval(
        "UPDATE outbox SET repeats = $3, cleared_under = $4 WHERE job = $1 AND address_id = $2 RETURNING id",
        *(job, address_id, entry, stamp),
    )
    return row_id


async def repeat_of(conn: Connection, entry: str) -> int | None:
    row_id: int | None = await conn.fetchval("SELECT id FROM outbox WHERE repeats = $1", entry)
    return row_id


async def set_aside(conn: Connection, job: str, address_id: int) -> None:
    """Takes an ended row out of its job, so that the address can be queued in it again."""
    await conn.execute(
        """UPDATE outbox SET job = concat($3::text, id, ':', job), rewrite = false
           WHERE job = $1 AND address_id = $2""",
        *(job, address_id, REPLACED),
    )


def first_job(job: str) -> str:
    """The job in which a row was queued, though it may have been set aside since."""
    return job.split(":", 2)[-1] if job.startswith(REPLACED) else job
