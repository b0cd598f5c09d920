"""Writes `post_readers`: the addresses that each post is for, and the mail that took it to each.

A post is owed to an address until a mail that may have arrived holds it. So however a roundup is lost,
its posts are in the next one, and a roundup in doubt is not repeated.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from nhip.base.db import Connection
from nhip.sending import job_mail, outbox
from nhip.sending.job_mail import JobMail
from nhip.sending.outbox import MailStatus

OWED_FOR = timedelta(days=7)
"""An older post is no news. It is shorter than the time for which the outbox keeps a row."""

_MAIL = f"SELECT FROM outbox o WHERE o.id = r.outbox_id AND {outbox.WHY_UNSENT} IS NULL"
_TAKEN = f"(r.in_doubt OR EXISTS ({_MAIL}))"
_OPEN = f"""n.is_post AND n.withdrawn_at IS NULL
            AND n.sent_at > $1::timestamptz - interval '{OWED_FOR.days} days'"""
_OWED = f"post_readers r JOIN notices n ON n.id = r.notice_id WHERE {_OPEN} AND NOT {_TAKEN}"
HAS_GONE = f"""EXISTS (SELECT FROM post_readers r WHERE r.notice_id = n.id
                       AND (r.in_doubt OR EXISTS ({_MAIL} AND o.is_assembled)))"""
"""SQL that is true of a post `n` that a roundup has taken, or may have."""


async def add(conn: Connection, readers: Iterable[tuple[int, int, str | None]]) -> None:
    """Takes the ids of a post, an address and a person. Whoever had it at a former address is left out."""
    if columns := list(zip(*set(readers), strict=True)):
        await conn.execute(
            f"""INSERT INTO post_readers (notice_id, address_id)
                SELECT DISTINCT notice_id, address_id
                FROM unnest($1::bigint[], $2::bigint[], $3::text[]) AS new (notice_id, address_id, person_id)
                WHERE NOT EXISTS (
                    SELECT FROM former_addresses f JOIN post_readers r USING (address_id)
                    JOIN notices n ON n.id = r.notice_id
                    WHERE f.person_id = new.person_id AND n.id = new.notice_id AND f.left_at >= n.sent_at
                      AND {_TAKEN})
                ON CONFLICT DO NOTHING""",
            *columns,
        )


async def follow_moves(conn: Connection, now: datetime) -> None:
    """Owes a post at the new address of someone who was still owed it at their old one."""
    rows = await conn.fetch(
        f"""SELECT n.id, p.address_id, p.id FROM former_addresses f JOIN people p ON p.id = f.person_id,
            {_OWED} AND r.address_id = f.address_id AND f.left_at >= n.sent_at
            AND p.address_id IS NOT NULL""",
        now,
    )
    await add(conn, map(tuple, rows))


async def not_gone(conn: Connection, now: datetime) -> list[int]:
    """The posts that no roundup has taken yet."""
    query = f"SELECT id FROM notices n WHERE {_OPEN} AND NOT {HAS_GONE}"
    return [post_id for (post_id,) in await conn.fetch(query, now)]


async def has_gone(conn: Connection, post_id: int) -> bool:
    return bool(await conn.fetchval(f"SELECT {HAS_GONE} FROM notices n WHERE id = $1", post_id))


async def all_have_had(conn: Connection, post_id: int) -> bool:
    query = f"SELECT bool_and({_TAKEN}) FROM post_readers r WHERE notice_id = $1"
    return bool(await conn.fetchval(query, post_id))


async def owed(
    conn: Connection, now: datetime, written_by: datetime, address_ids: Collection[int] | None = None
) -> dict[int, set[int]]:
    """By address, the ids of the posts that it is owed."""
    rows = await conn.fetch(
        f"""SELECT r.address_id, n.id FROM {_OWED} AND n.sent_at <= $2
            AND ($3::bigint[] IS NULL OR r.address_id = ANY ($3))""",
        *(now, written_by, address_ids),
    )
    found = defaultdict(set)
    for address_id, post_id in rows:
        found[address_id].add(post_id)
    return found


async def any_open(conn: Connection, now: datetime, written_by: datetime) -> bool:
    """Whether a post that was written by then is owed to someone, or has not had its first evening."""
    query = f"""SELECT EXISTS (SELECT FROM {_OWED} AND n.sent_at <= $2)
                    OR EXISTS (SELECT FROM notices n WHERE {_OPEN} AND n.sent_at <= $2 AND NOT {HAS_GONE})"""
    return bool(await conn.fetchval(query, now, written_by))


async def take(conn: Connection, held: Mapping[int, tuple[int, Collection[int]]]) -> None:
    """Records, by row of the outbox, its address and the posts that it holds."""
    triples = [(row, address, post) for row, (address, posts) in held.items() for post in posts]
    if triples:
        await conn.execute(
            """UPDATE post_readers r SET outbox_id = new.outbox_id
               FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS new (outbox_id, address_id, notice_id)
               WHERE (r.address_id, r.notice_id) = (new.address_id, new.notice_id)""",
            *zip(*triples, strict=True),
        )


async def take_by_job(conn: Connection, post_id: int, job: str) -> None:
    """Records the mail in which a post goes by itself."""
    await conn.execute(
        f"""UPDATE post_readers r SET outbox_id = own.id FROM outbox own
            WHERE r.notice_id = $1 AND (own.job, own.address_id) = ($2, r.address_id) AND NOT {_TAKEN}""",
        post_id,
        job,
    )


async def give_back(conn: Connection, outbox_id: int) -> None:
    await conn.execute("UPDATE post_readers SET outbox_id = NULL WHERE outbox_id = $1", outbox_id)


async def doubt(conn: Connection, written_by: datetime) -> None:
    """After a restore, gives up what was owed at that time, since it may have gone."""
    await conn.execute(
        f"""UPDATE post_readers r SET in_doubt = true FROM notices n
            WHERE n.id = r.notice_id AND {_OPEN} AND n.sent_at <= $1 AND NOT {_TAKEN}""",
        written_by,
    )


async def mails(conn: Connection, post_id: int, now: datetime) -> list[JobMail]:
    """How far a post has got, address by address."""
    rows = await conn.fetch(
        f"""SELECT r.address_id, a.email, r.outbox_id,
                   CASE WHEN r.in_doubt THEN 'unknown' WHEN {_TAKEN} THEN NULL
                        WHEN n.withdrawn_at IS NOT NULL THEN 'cancelled'
                        WHEN a.suppressed_at IS NOT NULL THEN 'suppressed'
                        WHEN {_OPEN} THEN 'waiting' ELSE 'expired' END
            FROM post_readers r JOIN notices n ON n.id = r.notice_id JOIN addresses a ON a.id = r.address_id
            WHERE n.id = $2 ORDER BY a.email""",
        now,
        post_id,
    )
    taken = await job_mail.of_rows(conn, [row["outbox_id"] for row in rows], now)
    found = []
    for address_id, email, outbox_id, status in rows:
        mail = taken.get(outbox_id) or JobMail(address_id, email, MailStatus.WAITING, None, None, False)
        found.append(mail._replace(status=MailStatus(status)) if status else mail)
    return found


async def forget(conn: Connection, post_id: int) -> None:
    await conn.execute("DELETE FROM post_readers WHERE notice_id = $1", post_id)
