"""Queues the evening's roundups: one blank row for each address that has something to be told."""

from datetime import date, datetime, timedelta

from nhip.base.db import Connection
from nhip.calendar import notification_log, revisions, rewrites, slot_letters
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.letter import ROUNDUP, Letter
from nhip.members import settings
from nhip.notices import post_readers, readers, store
from nhip.notices.roundups import contents, hours, letters
from nhip.runtime import Runtime
from nhip.sending import downtime, due_work, outbox, stop_all

TOPIC = rewrites.ROUNDUP_TOPIC
REMEMBERED_FOR = timedelta(days=60)


def of_job(job: str) -> date:
    """The day on whose evening a job's roundups go."""
    return date.fromisoformat(job.removeprefix(rewrites.ROUNDUP_JOBS)) - DAY


async def ask_if_due(conn: Connection, config: Config, now: datetime) -> None:
    school, current = config.school, await settings.read(conn, config)
    today, began = school.day_of(now), hours.latest(school, current.roundup_hour, now)
    if (
        hours.is_evening(school, current.roundup_hour, now)
        and not await downtime.was_restored_since(conn, began)
        and (
            current.class_reminders
            or (current.booking_mail and await slot_letters.booked_on(conn, today + DAY))
            or await post_readers.any_open(conn, now, began)
            or await contents.reminders(conn, config, today, began)
        )
    ):
        await due_work.schedule(conn, TOPIC, (today + DAY).isoformat(), now)


async def queue(runtime: Runtime, task: due_work.DueTask) -> None:
    config, job = runtime.config, f"{rewrites.ROUNDUP_JOBS}{task.key}"
    evening = of_job(job)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        await stop_all.hold_off(conn)
        if config.school.day_of(now) != evening or await stop_all.is_active(conn):
            return
        await revisions.wait_for_writers(conn)
        await rewrites.ask(conn, now)
        await _find_readers(conn, evening, now)
        current = await settings.read_or_fail(conn, config)
        found = await contents.gather(conn, config, runtime.links, current, evening, now)
        for address_id in await _served(conn, job, config.school.at(evening), now):
            found.pop(address_id, None)
        recipients = await letters.recipients(conn, found)
        free = await outbox.make_room(conn, job, recipients.keys())
        # Should the quota not hold them all, those who have waited longest go first.
        order = sorted(
            free, key=lambda each: (not found[each].posts, [one.post.id for one in found[each].posts])
        )
        await outbox.enqueue(
            conn,
            job,
            [Letter(ROUNDUP, recipients[address_id], {}, sender=letters.SENDER) for address_id in order],
            now=now,
            # It says "tomorrow", so it must not go after midnight.
            useful_until=config.school.at(evening + DAY),
            subjects=dict.fromkeys(order, (job,)),
            is_assembled=True,
        )
        await notification_log.forget_before(conn, now - REMEMBERED_FOR)


async def _find_readers(conn: Connection, today: date, now: datetime) -> None:
    """Until a post goes, whoever joins its class is owed it too."""
    waiting = await store.get_many(conn, await post_readers.not_gone(conn, now))
    await post_readers.add(conn, (reader[:3] for reader in await readers.of(conn, waiting, today)))
    await post_readers.follow_moves(conn, now)


async def _served(conn: Connection, job: str, midnight: datetime, now: datetime) -> list[int]:
    """The addresses that have today's roundup, or are suppressed.

    After a change of time zone, today's may be of another day's job.
    """
    rows = await conn.fetch(
        f"""SELECT o.address_id FROM outbox o LEFT JOIN deliveries d ON d.id = o.delivery_id
            WHERE starts_with(job, $2) AND useful_until > $3 AND CASE
                WHEN job = $1 THEN {outbox.WHY_UNSENT} IS DISTINCT FROM 'withdrawn'
                ELSE d.sent_at >= $3 AND d.status <> 'failed' OR o.state = 'waiting' AND useful_until > $4 END
            UNION ALL SELECT id FROM addresses WHERE suppressed_at IS NOT NULL""",
        *(job, rewrites.ROUNDUP_JOBS, midnight, now),
    )
    return [address_id for (address_id,) in rows]


async def may_have_gone(
    conn: Connection, config: Config, since: datetime | None, now: datetime
) -> datetime | None:
    """If posts were due in an evening between the two moments, returns the hour of the last such evening."""
    school = config.school
    began = hours.latest(school, (await settings.read_or_fail(conn, config)).roundup_hour, now)
    if since and since >= school.at(school.day_of(began) + DAY):
        return None
    return began if await post_readers.any_open(conn, began, began) else None


async def doubt_since(conn: Connection, config: Config, backed_up_at: datetime | None, now: datetime) -> None:
    """After a restore, gives up the posts that a forgotten roundup may have held."""
    if began := await may_have_gone(conn, config, backed_up_at, now):
        await _find_readers(conn, config.school.day_of(began), began)
        await post_readers.doubt(conn, began)
