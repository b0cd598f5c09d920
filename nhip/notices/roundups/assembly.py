"""Puts a batch of roundups together as the outbox sends them, and records what each one took."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from nhip.base.db import Connection
from nhip.calendar import notification_log, revisions
from nhip.calendar.times import DAY
from nhip.config import Config
from nhip.mail.letter import ROUNDUP
from nhip.mail.links import Links
from nhip.members import settings
from nhip.members.settings import Settings
from nhip.notices import post_readers
from nhip.notices.roundups import contents, evening, letters
from nhip.notices.roundups.contents import Contents
from nhip.sending import budgets
from nhip.sending.context import SendingContext
from nhip.sending.outbox import assembled
from nhip.sending.outbox.claims import Queued
from nhip.sending.outcomes import Code

QUOTA_WAIT = timedelta(minutes=15)


@dataclass(frozen=True)
class Roundups:
    config: Config
    settings: Settings
    token: UUID
    rows: Sequence[Queued]
    contents: Mapping[int, Contents]
    """By row."""

    async def room(self, conn: Connection, now: datetime) -> int:
        if await settings.read_or_fail(conn, self.config) != self.settings:
            return 0
        return await _room(conn, self.config, self.settings, now, len(self.rows))

    async def claimed(self, conn: Connection, rows: Sequence[Queued]) -> None:
        classes = {row.id: mail for row in rows if (mail := self.contents[row.id].classes)}
        await assembled.keep(
            conn,
            {row.id: replace(row.letter, parts=()) for row in rows},
            {row_id: mail.subjects for row_id, mail in classes.items()},
        )
        await post_readers.take(
            conn,
            {
                row.id: (
                    row.letter.recipient.address_id,
                    [each.post.id for each in self.contents[row.id].posts],
                )
                for row in rows
            },
        )
        for job in {row.job for row in rows if row.id in classes}:
            await notification_log.record(
                conn, job, [classes[row.id] for row in rows if row.job == job and row.id in classes]
            )

    async def put_back(self, conn: Connection, row: Queued) -> None:
        await post_readers.give_back(conn, row.id)
        if await assembled.blank(conn, row.id, ROUNDUP):
            await notification_log.forget(conn, row.job, row.letter.recipient.address_id)


async def _room(conn: Connection, config: Config, current: Settings, now: datetime, wanted: int) -> int:
    if not current.daily_quota:
        return wanted
    return max(await budgets.spare(conn, config, current.daily_quota, now), 0)


async def assemble(context: SendingContext, rows: Sequence[Queued]) -> Roundups:
    config, school = context.config, context.config.school
    links = Links(config, context.secrets)
    async with context.pool.acquire() as conn:
        async with conn.transaction():
            # A writer has either committed by now, or has yet to outdate the token.
            await revisions.wait_for_writers(conn)
            token = await assembled.begin(conn, [row.id for row in rows])
        now, current = await context.clock.now(conn), await settings.read_or_fail(conn, config)
        room = await _room(conn, config, current, now, len(rows))
        await assembled.postpone(
            conn, [row.id for row in rows[room:]], now + QUOTA_WAIT, Code.E_DAILY_LIMIT_EXCEEDED
        )
        jobs: defaultdict[str, dict[int, Queued]] = defaultdict(dict)
        for row in rows[:room]:
            jobs[row.job][row.letter.recipient.address_id] = row
        ready, held = [], {}
        for job, by_address in jobs.items():
            day = evening.of_job(job)
            # The time zone or the hour has changed since it was queued. The next evening has its posts.
            if not school.at(day, current.roundup_hour) <= now < school.at(day + DAY):
                continue
            found = await contents.gather(conn, config, links, current, day, now, by_address.keys())
            for address_id, letter in (await letters.write(conn, config, links, found, day)).items():
                ready.append(replace(by_address[address_id], letter=letter))
                held[ready[-1].id] = found[address_id]
        await assembled.discard(conn, [row.id for row in rows[:room] if row.id not in held], token)
    return Roundups(config, current, token, ready, held)
