"""Reads how far one job of the outbox has got, address by address."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from asyncpg import Record

from nhip.base.db import Connection
from nhip.sending.outbox import PACE, MailStatus
from nhip.sending.outbox.resends import REPLACED, first_job

STALLED_AFTER = timedelta(minutes=2)
"""Mail that is due is delayed, and not just in line, once nothing has gone out for this long."""

_UNSENT = (MailStatus.FAILED, MailStatus.EXPIRED, MailStatus.CANCELLED, MailStatus.SUPPRESSED)
# A row that can no longer go says so, though no worker has come to it yet.
# A pause with no error is a relay that takes mail and only finds it too fast, which is no delay.
_MAILS = f"""
    SELECT o.id, o.job, o.subjects, o.address_id, a.email, o.error_code, o.error,
           CASE WHEN o.state = 'claimed' THEN d.status WHEN o.state <> 'waiting' THEN o.state
                WHEN o.useful_until <= $1 THEN 'expired'
                WHEN a.suppressed_at IS NOT NULL THEN 'suppressed' ELSE 'waiting' END AS status,
           o.state = 'waiting' AND (
               o.error_code IS NOT NULL OR o.held
               OR EXISTS (SELECT FROM pace WHERE name = '{PACE}' AND next_at > $1)
                  AND EXISTS (SELECT FROM outbox WHERE state = 'waiting' AND error_code IS NOT NULL
                                                   AND address_id IS NOT NULL)
               OR o.next_try_at < $2 AND NOT EXISTS (
                   SELECT FROM outbox other JOIN deliveries ON deliveries.id = other.delivery_id
                   WHERE other.address_id IS NOT NULL AND other.useful_until > $2
                     AND deliveries.sent_at > $2)) AS is_delayed
    FROM outbox o JOIN addresses a ON a.id = o.address_id LEFT JOIN deliveries d ON d.id = o.delivery_id"""


class JobMail(NamedTuple):
    address_id: int
    email: str | None
    status: MailStatus
    error_code: str | None
    error: str | None
    is_delayed: bool

    @property
    def is_under_way(self) -> bool:
        return self.status in (MailStatus.WAITING, MailStatus.SENDING)

    @property
    def is_lost(self) -> bool:
        """It has ended, and certainly reached nobody."""
        return self.status in _UNSENT


def _mail(row: Record) -> JobMail:
    status = MailStatus(row["status"])
    return JobMail(
        row["address_id"], row["email"], status, row["error_code"], row["error"], row["is_delayed"]
    )


async def _rows(conn: Connection, now: datetime, condition: str, *arguments: object) -> list[Record]:
    query = f"{_MAILS} WHERE {condition} ORDER BY a.email, o.id"
    return await conn.fetch(query, now, now - STALLED_AFTER, *arguments)


async def read(conn: Connection, job: str, now: datetime) -> list[JobMail]:
    """An address that has had the mail counts as sent, whatever becomes of a copy that is sent anew."""
    mails = [_mail(row) for row in await _rows(conn, now, "o.job = $3", job)]
    unsent = [mail.address_id for mail in mails if mail.status is not MailStatus.SENT]
    condition = "o.address_id = ANY($3) AND starts_with(o.job, $4) AND d.status = 'sent'"
    earlier = await _rows(conn, now, condition, unsent, REPLACED)
    had = {row["address_id"]: _mail(row) for row in earlier if first_job(row["job"]) == job}
    return [had.get(mail.address_id, mail) for mail in mails]


async def of_rows(conn: Connection, ids: Collection[int | None], now: datetime) -> dict[int, JobMail]:
    return {row["id"]: _mail(row) for row in await _rows(conn, now, "o.id = ANY($3)", ids)}


async def with_replacements(
    conn: Connection, job: str, subjects: Collection[str], now: datetime
) -> list[JobMail]:
    """The job's mail about these subjects, with each lost mail replaced by later mail on all of them.

    A lost mail that was about none of them is left out, since nothing is owed in its place.
    """
    rows, wanted = await _rows(conn, now, "o.job = $3", job), set(subjects)
    lost = [row["address_id"] for row in rows if _mail(row).is_lost]
    others: dict[int, list[Record]] = defaultdict(list)
    for row in await _rows(conn, now, "o.address_id = ANY($3) AND o.subjects && $4", lost, subjects):
        others[row["address_id"]].append(row)
    mails = []
    for row in rows:
        if not (_mail(row).is_lost and row["subjects"]):
            mails.append(_mail(row))
        elif owed := wanted.intersection(row["subjects"]):
            since = [other for other in others[row["address_id"]] if other["id"] >= row["id"]]
            each = (_furthest(other for other in since if subject in other["subjects"]) for subject in owed)
            mails.append(max(each, key=_distance))
    return mails


def _furthest(rows: Iterable[Record]) -> JobMail:
    """Of several that are equally far, the newest."""
    return min(reversed([_mail(row) for row in rows]), key=_distance)


def _distance(mail: JobMail) -> tuple[bool, bool, bool]:
    return mail.status is not MailStatus.SENT, not mail.is_under_way, mail.is_delayed


def by_status(mails: Iterable[JobMail]) -> dict[MailStatus, int]:
    counts = Counter(mail.status for mail in mails)
    return {status: counts[status] for status in MailStatus}
