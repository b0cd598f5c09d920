"""Erases someone. Keyed hashes stay: of each address, which wants no mail, and of the name in old lists."""

from collections import Counter
from datetime import datetime

from nhip.base import addresses, audit, locks
from nhip.base.db import BULK_SECONDS, Connection, changed, time_limit
from nhip.base.permissions import Permission, Scope
from nhip.calendar.after_write import after_write
from nhip.members import barred, minors
from nhip.notices import store as notices
from nhip.privacy import copies, tables, texts
from nhip.privacy.subjects import Subject, sparing_staff
from nhip.runtime import Runtime
from nhip.school.entities import people
from nhip.school.matching import erased
from nhip.school.merge import lock_records
from nhip.school.slots import mail as slot_mail


async def erase(runtime: Runtime, scope: Scope, conn: Connection, subject: Subject) -> dict[str, int]:
    """Returns how many rows went, by table."""
    scope.require(Permission.PEOPLE_ERASE)
    with time_limit(BULK_SECONDS):
        async with conn.transaction():
            await lock_records(conn)
            await locks.lock_claims(conn)
            subject = await sparing_staff(conn, runtime.config, subject)
            now = await runtime.clock.now(conn)
            wishes = await conn.fetch(
                """SELECT id, email, unsubscribed_at, unsubscribe_source, suppressed_at, suppression_reason
                   FROM addresses WHERE id = ANY($1) AND email IS NOT NULL ORDER BY id FOR UPDATE""",
                list(subject.addresses),
            )
            await erased.record(conn, runtime.secrets.address_key, subject.people)
            await notices.delete_posts_about(conn, list(subject.people))
            await slot_mail.before_erasure(conn, runtime.config, list(subject.people), now)
            await copies.scrub(conn, subject, now=now)
            # A child left at a revoked guardian's address loses it, and is not deleted with it.
            await people.clear_address(conn, subject.addresses, but=subject.people)
            await minors.presume_children_of(conn, subject.people)
            for address_id, email, *wish in wishes:
                hashed = addresses.keyed_hash(runtime.secrets.address_key, email)
                await barred.hand_over(conn, address_id, await _remember(conn, hashed, now, *wish))
            gone = Counter(texts=await texts.erase(conn, runtime.secrets, subject))
            for link in await tables.links(conn):
                if link.owns_row:
                    status = await conn.execute(
                        f"DELETE FROM {link.table} WHERE {link.column} = ANY($1)", link.ids(subject)
                    )
                    gone[link.table] += changed(status)
            await audit.record(conn, now, scope.actor, "person.erased", detail=+gone)
            # They may have been a mentor.
            await after_write(conn, runtime.config, now)
    return dict(+gone)


async def _remember(conn: Connection, hashed: bytes, now: datetime, *wish: object) -> int:
    """Asking to be forgotten is an opt-out too: an old spreadsheet must not start the mail again."""
    row_id: int = await conn.fetchval(
        """INSERT INTO addresses (email_hash, unsubscribed_at, unsubscribe_source,
            suppressed_at, suppression_reason)
           VALUES ($1, coalesce($3, $2::timestamptz), coalesce($4, 'erasure'), $5, $6)
           ON CONFLICT (email_hash) WHERE email_hash IS NOT NULL DO UPDATE SET email_hash = $1
           RETURNING id""",
        hashed,
        now,
        *wish,
    )
    return row_id
