"""Queues a job's texts, and reads what came of them."""

import unicodedata
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.config import Config
from nhip.sending import ledger
from nhip.sending.context import SendingContext
from nhip.sending.outbox import texts
from nhip.sending.outbox.rows import TEXT_JOBS, MailStatus
from nhip.sending.texts import consent, faults, numbers, providers
from nhip.sending.texts.failures import OF_THE_WEBHOOK, Failure
from nhip.sending.texts.segments import MAX_CHARACTERS

# A row that can no longer go says so, though no worker has come to it yet.
_RECORDS = """
    SELECT n.number,
           CASE WHEN o.state = 'claimed' THEN d.status WHEN o.state <> 'waiting' THEN o.state
                WHEN o.useful_until <= $1 THEN 'expired'
                WHEN n.is_stopped THEN 'suppressed' ELSE 'waiting' END,
           CASE WHEN o.state = 'claimed' THEN d.error_code
                WHEN o.state = 'waiting' AND n.is_stopped THEN 'stopped'
                WHEN o.state = 'waiting' AND o.next_try_at <= $1
                THEN coalesce(o.error_code, (SELECT failure FROM text_faults WHERE failure <> ALL($3)
                                             ORDER BY last_at DESC LIMIT 1))
                ELSE o.error_code END,
           o.copy ->> 'body', coalesce(d.sent_at, o.queued_at), d.delivered_at,
           CASE WHEN o.state = 'waiting' THEN o.next_try_at END
    FROM outbox o JOIN phone_numbers n ON n.id = o.number_id LEFT JOIN deliveries d ON d.id = o.delivery_id"""


class TextRecord(NamedTuple):
    number: str
    status: MailStatus
    why: Failure | None
    body: str | None
    """With each link cut to its host. None once an erasure has emptied it."""
    at: datetime
    """When it went, or else when it was queued."""
    delivered_at: datetime | None = None
    due_at: datetime | None = None
    """While it waits."""

    @property
    def is_told(self) -> bool:
        return self.status is MailStatus.SENT

    @property
    def is_under_way(self) -> bool:
        return self.status in (MailStatus.WAITING, MailStatus.SENDING)


async def queue(
    conn: Connection,
    context: SendingContext,
    job: str,
    bodies: Mapping[str, str],
    *,
    now: datetime,
    useful_until: datetime,
    not_before: datetime | None = None,
    stoppable: bool = True,
    to_staff: bool = False,
) -> int:
    """Queues one text for each number that may get one, and returns how many were new.

    A number gets a job's text once. `outbox.cancel` stops a job's texts along with its mail.
    """
    providers.of(context.config)
    checked = {number: _checked(body) for number, body in bodies.items()}
    async with conn.transaction():
        obstacles = await consent.obstacles(conn, context, bodies, to_staff=to_staff)
        ids = await numbers.ensure(conn, context.secrets, [each for each in bodies if not obstacles[each]])
        return await texts.enqueue(
            conn,
            job,
            {number_id: checked[number] for number, number_id in ids.items()},
            texts.STAFF_TEMPLATE if to_staff else texts.TEMPLATE,
            now=now,
            useful_until=useful_until,
            not_before=not_before,
            stoppable=stoppable,
        )


def _checked(body: str) -> str:
    body = unicodedata.normalize("NFC", body.replace("\0", "")).strip()
    if not 0 < len(body) <= MAX_CHARACTERS:
        raise InvalidError(N_("A text must have from 1 to %(limit)s characters."), limit=MAX_CHARACTERS)
    return body


async def cancel(conn: Connection, job: str, only: Collection[str] | None = None) -> int:
    """Stops the job's texts that still wait, or those to `only` these numbers. Returns how many."""
    return await texts.cancel(conn, job, only)


def correction_of(job: str) -> str:
    """A new job's name."""
    return f"{job}/{uuid4()}"


async def cancel_corrections(conn: Connection, job: str) -> None:
    await texts.cancel_beginning(conn, f"{job}/")


async def make_room(conn: Connection, job: str) -> None:
    """Deletes the job's texts that wait or were stopped, so that their numbers can be queued again."""
    await texts.make_room(conn, job)


async def read(conn: Connection, job: str, now: datetime) -> list[TextRecord]:
    return await _records(conn, now, "o.job = $2 ORDER BY n.number", TEXT_JOBS + job)


async def of_numbers(conn: Connection, number_ids: Collection[int], now: datetime) -> list[TextRecord]:
    """Newest first."""
    return await _records(conn, now, "o.number_id = ANY($2) ORDER BY o.id DESC", number_ids)


async def _records(conn: Connection, now: datetime, condition: str, argument: object) -> list[TextRecord]:
    rows = await conn.fetch(f"{_RECORDS} WHERE {condition}", now, argument, list(OF_THE_WEBHOOK))
    return [
        TextRecord(number, MailStatus(status), Failure(why) if why else None, *rest)
        for number, status, why, *rest in rows
    ]


async def left_today(conn: Connection, config: Config, now: datetime) -> int:
    """How many more texts the daily limit lets go."""
    return max(0, config.sms.daily_limit - await ledger.count_texts(conn, config.school.day_of(now)))


async def tidy(conn: Connection, config: Config, now: datetime) -> None:
    """Forgets what belonged to the rows that the outbox has deleted, and a limit that no longer holds."""
    await ledger.delete_old_texts(conn, config.school.day_of(now))
    await numbers.forget_unused(conn)
    if not config.sms.provider:
        await faults.end(conn, now, late=True)
    elif await left_today(conn, config, now):
        await faults.end(conn, now, Failure.DAILY_LIMIT, late=False)
