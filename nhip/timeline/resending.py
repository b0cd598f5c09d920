"""Sends a timeline's mail anew: a second mail through the outbox, which staff ask for on purpose.

An entry is sent anew once, so asking twice sends nothing more. For a third copy, send the second anew.
"""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial
from uuid import uuid4

from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import ConflictError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.calendar import repeats, revisions
from nhip.calendar.absences import mentor_mail
from nhip.kinds import proofs
from nhip.kinds.content import cards
from nhip.mail.letter import ROUNDUP, Letter
from nhip.mail.writing import EventCard, Writing
from nhip.notices import mailing as notice_mailing
from nhip.notices import store as notices
from nhip.runtime import Runtime
from nhip.sending import outbox, stop_all
from nhip.sending.outbox import resends
from nhip.timeline import engagement, entries
from nhip.timeline.entries import TimelineEntry
from nhip.timeline.reading import ABSENCE_NOT_KEPT, NOT_KEPT
from nhip.timeline.rows import Path, Status

TO_SEND = {
    Path.AUTOMATIC: Permission.CAMPAIGNS_EDIT,
    Path.CAMPAIGN: Permission.CAMPAIGNS_EDIT,
    Path.NOTICE: Permission.NOTICES_SEND,
    Path.CLOSURE: Permission.NOTICES_SEND,
    Path.CALENDAR: Permission.NOTICES_SEND,
}
ENGAGEMENT_USEFUL_FOR = timedelta(hours=1)

Queue = Callable[[], Awaitable[str]]
"""Queues the mail, and returns its job."""


async def obstacle(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry: TimelineEntry
) -> ConflictError | None:
    """Why `send` would refuse it now, the caller's rights aside."""
    try:
        await _prepare(runtime, conn, scope, address_id, entry)
    except ConflictError as error:
        return error
    return None


async def send(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry_id: str, *, despite_stop: bool
) -> TimelineEntry:
    """Returns the new entry, which is the earlier request's if there was one."""
    async with conn.transaction():
        entry = await entries.get(runtime, conn, scope, address_id, entry_id)
        scope.require(TO_SEND.get(entry.path, Permission.NOTICES_SEND))
        await stop_all.check_may_send(conn, scope, despite_stop=despite_stop)
        # A change of the timetable or of a family comes before the checks, or finds the mail in the outbox.
        await revisions.wait_for_writers(conn)
        if not (row_id := await resends.repeat_of(conn, entry.id)):
            stamp = await resends.stamp(conn, address_id)
            queue = await _prepare(runtime, conn, scope, address_id, entry)
            is_engagement = entry.path in (Path.AUTOMATIC, Path.CAMPAIGN)
            row_id = await resends.mark_repeat(
                conn, await queue(), address_id, entry.id, stamp if is_engagement else None
            )
            now = await runtime.clock.now(conn)
            await audit.record(
                conn, now, scope.actor, "address.mailed_anew", str(address_id), {"kind": entry.kind}
            )
        return await entries.get(runtime, conn, scope, address_id, f"o{row_id}")


async def _prepare(
    runtime: Runtime, conn: Connection, scope: Scope, address_id: int, entry: TimelineEntry
) -> Queue:
    """Makes every check, and writes nothing."""
    if entry.path is Path.CONFIRMATION:
        raise ConflictError(N_("They can ask for a new one on the page where they asked for this one."))
    if entry.path not in TO_SEND or entry.kind is None:
        raise ConflictError(N_("Only mail of which Nhịp has a copy can be sent anew."))
    if entry.status in (Status.WAITING, Status.HELD, Status.SENDING):
        raise ConflictError(N_("It has not gone yet."))
    if entry.kind == ROUNDUP:
        raise ConflictError(N_("A roundup goes once. Posts that did not go are in the next one."))
    if entry.kind == mentor_mail.TEMPLATE:
        raise ConflictError(ABSENCE_NOT_KEPT)
    row = await resends.get(conn, entry.row_id) if entry.row_id else None
    if await resends.repeat_of(conn, entry.id) or (row and row.job.startswith(resends.REPLACED)):
        raise ConflictError(N_("It has been sent anew already. To send it once more, open the newer mail."))
    if await conn.fetchval("SELECT suppressed_at FROM addresses WHERE id = $1", address_id):
        raise ConflictError(N_("The address is suppressed: mail to it bounced, or was reported as spam."))
    if entry.why in ("called_off", "withdrawn") and not entry.anew:
        raise ConflictError(N_("It was stopped on purpose, or another mail took its place."))
    now = await runtime.clock.now(conn)
    if entry.path in (Path.AUTOMATIC, Path.CAMPAIGN):
        letter = await engagement.letter_for(runtime, conn, address_id, entry, now)
        if letter.writing:
            await _check_writing(runtime, conn, letter.writing)
        return partial(_queue_engagement, conn, letter, now)
    if row is None:
        raise ConflictError(NOT_KEPT)
    if entry.path is Path.NOTICE:
        return await _notice(runtime, conn, scope, row, now)
    return partial(
        repeats.queue, conn, runtime.config, await repeats.prepare(conn, runtime.config, row, now), now
    )


async def _queue_engagement(conn: Connection, letter: Letter, now: datetime) -> str:
    job = f"again:{uuid4().hex}"
    await outbox.enqueue(
        conn, job, [letter], now=now, useful_until=now + ENGAGEMENT_USEFUL_FOR, takes_day=True
    )
    return job


async def _notice(runtime: Runtime, conn: Connection, scope: Scope, row: resends.Row, now: datetime) -> Queue:
    try:
        notice = await notices.read(conn, scope, int(row.job.removeprefix(notices.JOBS)))
    except NotFoundError:  # A post can be deleted before the record of its mail is.
        raise ConflictError(NOT_KEPT) from None
    if not (reader := (await notices.concerned(conn, notice)).get(row.address_id)):
        raise ConflictError(repeats.UNRELATED)
    if notice.is_post:
        raise ConflictError(N_("A post goes once. If it did not go, it is in the next roundup."))
    await _check_writing(runtime, conn, notice.writing)

    async def queue() -> str:
        # In the original's place, so that the notice's report, its stop and its audience all cover it.
        await resends.set_aside(conn, notice.job, row.address_id)
        await notice_mailing.queue(conn, notice, [reader], now, until=now + notices.USEFUL_FOR)
        return notice.job

    return queue


async def _check_writing(runtime: Runtime, conn: Connection, writing: Writing) -> None:
    present = (await cards.writing(conn, runtime.config, writing.texts)).events
    if len(present) != len(writing.events) or not all(map(EventCard.is_same, present, writing.events)):
        raise ConflictError(repeats.OUTDATED)
    remarks = await proofs.remarks(
        conn, await runtime.catalog(conn), runtime.links, writing, await runtime.clock.now(conn)
    )
    if remarks and remarks[0].level == "bad":
        raise ConflictError(remarks[0].text.message, **remarks[0].text.values)
