"""Claims texts, and records what the provider said of each, at once or in a later report."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from nhip.base.db import Connection
from nhip.sending import ledger, pace
from nhip.sending.claim_batcher import PATIENCE_SECONDS
from nhip.sending.context import SendingContext
from nhip.sending.outbox import MailStatus, claims, texts
from nhip.sending.outbox.texts import QueuedText
from nhip.sending.outcomes import Accepted, InDoubt
from nhip.sending.texts import consent, faults, numbers
from nhip.sending.texts.failures import FINAL, OF_THE_ACCOUNT, Failure, TextOutcome, TextRefused
from nhip.sending.texts.providers.provider import OutgoingText, Report

SHORTEST_LIFE = timedelta(seconds=10)
"""Providers take no text that expires much sooner."""
WAIT_AFTER_REPORT = timedelta(minutes=1)
"""The provider charges for a text that fails late, so such a fault is probed less often."""


class Attempt(NamedTuple):
    row_id: int
    number_id: int
    text: OutgoingText
    claimed_at: datetime


async def claim(
    conn: Connection, context: SendingContext, rows: Sequence[QueuedText], now: datetime
) -> list[Attempt]:
    """Claims the rows that may still go, and ends the others. They and their numbers must be locked."""
    obstacles = {}
    for template in {row.template for row in rows}:
        wanted = [row.number for row in rows if row.template == template]
        to_staff = template == texts.STAFF_TEMPLATE
        obstacles[template] = await consent.obstacles(conn, context, wanted, to_staff=to_staff)
    attempts = []
    for row in rows:
        if (life := row.useful_until - now) < SHORTEST_LIFE:
            await texts.end(conn, row.id, MailStatus.EXPIRED)
        elif obstacle := obstacles[row.template][row.number]:
            await texts.end(conn, row.id, MailStatus.SUPPRESSED, obstacle)
        else:
            text = OutgoingText(uuid4(), row.number, row.body, int(life.total_seconds()))
            attempts.append(Attempt(row.id, row.number_id, text, now))
    within = timedelta(seconds=context.config.sms.timeout + PATIENCE_SECONDS)
    await texts.claim(conn, {each.row_id: each.text.delivery_id for each in attempts}, within)
    entries = {each.text.delivery_id: each.number_id for each in attempts}
    await ledger.begin_texts(conn, entries, now, context.config.school.day_of(now))
    return attempts


async def record(conn: Connection, attempt: Attempt, outcome: TextOutcome, now: datetime) -> None:
    delivery_id = attempt.text.delivery_id
    if isinstance(outcome, Accepted):
        await ledger.accept_text(conn, delivery_id, outcome.provider_id)
        await pace.set_faults(conn, faults.WAIT, 0)
        await faults.end(conn, attempt.claimed_at, late=False)
    elif isinstance(outcome, InDoubt):
        await ledger.doubt(conn, delivery_id)
    elif outcome.failure in FINAL:
        await _fail(conn, delivery_id, attempt.number_id, outcome)
    elif not await _put_back(conn, attempt.row_id, delivery_id, now):
        return
    elif outcome.failure is Failure.REFUSED:
        # It may be this one number's doing, so the others get their turn first.
        await claims.note_failure(conn, attempt.row_id, outcome.failure, outcome.detail, now)
    else:
        await texts.explain(conn, attempt.row_id, outcome.failure)
        await faults.make_all_wait(conn, now)
        if outcome.failure in OF_THE_ACCOUNT:
            await faults.record(conn, outcome, now)


async def apply(conn: Connection, report: Report, now: datetime) -> bool:
    """Returns False if the text is not known. Delivery is final, and a failure outlasts all else."""
    text = await ledger.lock_text(conn, report.delivery_id, report.provider_id)
    if text is None:
        return False
    if report.is_delivered:
        await ledger.deliver_text(conn, text.id, now)
        await faults.end(conn, text.sent_at, late=True)
    elif text.is_settled:
        pass
    elif report.refused is None:
        await ledger.accept_text(conn, text.id, report.provider_id)
        await faults.end(conn, text.sent_at, Failure.PHONE, late=True)
    else:
        if report.refused.failure in OF_THE_ACCOUNT and await _put_back(conn, text.row_id, text.id, now):
            await claims.note_failure(conn, text.row_id, report.refused.failure, report.refused.detail, now)
        else:
            await _fail(conn, text.id, text.number_id, report.refused)
        if report.refused.failure not in FINAL:
            await faults.make_all_wait(conn, now, shortest=WAIT_AFTER_REPORT)
            await faults.record(conn, report.refused, now, is_late=True)
    return True


async def _fail(conn: Connection, delivery_id: UUID, number_id: int, refused: TextRefused) -> None:
    if refused.failure is Failure.STOPPED:
        await numbers.stop(conn, number_id)
    await ledger.fail_text(conn, delivery_id, refused.failure)


async def _put_back(conn: Connection, row_id: int, delivery_id: UUID, now: datetime) -> bool:
    if is_back := await claims.put_back(conn, row_id, delivery_id, now):
        await ledger.withdraw_text(conn, delivery_id)
    return is_back
