"""Queues a notice in the outbox, and keeps its waiting mail to those whom it concerns."""

from collections.abc import Sequence
from datetime import datetime

from nhip.alerts import store as alerts
from nhip.base.db import Connection
from nhip.mail import fields
from nhip.mail.letter import Letter, Recipient
from nhip.mail.writing import NOTICE
from nhip.members import own_fields
from nhip.notices import post_readers, store
from nhip.notices.questions import notice_mail
from nhip.notices.store import Notice
from nhip.sending import outbox


async def queue(
    conn: Connection, notice: Notice, recipients: Sequence[Recipient], now: datetime, *, until: datetime
) -> None:
    data = notice.writing.model_dump(mode="json")
    address_ids = [recipient.address_id for recipient in recipients]
    values = await own_fields.of_addresses(
        conn, fields.own_in(notice.writing).keys(), address_ids, now.date()
    )
    alert = await alerts.of_job(conn, notice.job)
    asked = await notice_mail.for_readers(conn, notice.id, address_ids, now.date()) if notice.ask else {}
    await outbox.enqueue(
        conn,
        notice.job,
        [
            Letter(
                NOTICE,
                one,
                data,
                ref=notice.job,
                own_fields=values.get(one.address_id, {}),
                alert_id=alert.id if alert else None,
                question=asked.get(one.address_id),
            )
            for one in recipients
        ],
        now=now,
        useful_until=until,
        # Any notice may correct the one before it.
        subjects={recipient.address_id: ["notices"] for recipient in recipients},
    )
    if notice.is_post:
        await post_readers.take_by_job(conn, notice.id, notice.job)


async def follow_audience(conn: Connection, now: datetime) -> None:
    """Withdraws notices from addresses that have left their audience, and queues those that are still owed.

    One is owed where its mail was withdrawn, and at the new address of someone whom it did not reach.
    """
    unsent = await conn.fetch(
        f"""SELECT job, bool_or({outbox.UNDER_WAY}) FROM outbox o
            WHERE useful_until > $1 AND starts_with(job, $2) AND rewrite
              AND ({outbox.UNDER_WAY} OR {outbox.WHY_UNSENT} IS NOT NULL)
            GROUP BY job ORDER BY min(useful_until), job""",
        now,
        store.JOBS,
    )
    for job, is_under_way in unsent:
        notice = await store.get(conn, int(job.removeprefix(store.JOBS)))
        if not (is_under_way or await _owed(conn, notice)):
            continue
        related = await store.concerned(conn, notice)
        queued = await conn.fetch("SELECT address_id FROM outbox WHERE job = $1", job)
        await outbox.withdraw(conn, job, {address_id for (address_id,) in queued} - related.keys())
        if notice.is_post:
            continue  # Whoever is still owed it gets it in a roundup.
        owed = await _owed(conn, notice) & related.keys()
        readers = [related[each] for each in await outbox.make_room(conn, job, owed)]
        await queue(conn, notice, readers, now, until=notice.sent_at + store.USEFUL_FOR)


async def _owed(conn: Connection, notice: Notice) -> set[int]:
    rows = await conn.fetch(
        f"""WITH unsent AS (
                SELECT address_id, {outbox.WHY_UNSENT} AS why FROM outbox o WHERE job = $1 AND rewrite)
            SELECT address_id FROM unsent WHERE why = 'withdrawn'
            UNION SELECT p.address_id FROM unsent JOIN former_addresses former USING (address_id)
            JOIN people p ON p.id = former.person_id
            WHERE why IN ('withdrawn', 'undeliverable') AND former.left_at >= $2
              AND NOT EXISTS (SELECT FROM outbox WHERE job = $1 AND address_id = p.address_id)""",
        notice.job,
        notice.sent_at,
    )
    return {address_id for (address_id,) in rows}
