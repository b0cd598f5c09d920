"""Finds what the hourly tick owes. It goes by the database alone, so the next makes up for a missed one."""

from dataclasses import dataclass
from datetime import date, timedelta

from nhip.base import installation
from nhip.calendar import busiest_day
from nhip.daily import channels, retention
from nhip.daily.dispatch import restore, start_day, sweep
from nhip.daily.planning import counts, partitions
from nhip.daily.planning.statuses import RunStatus
from nhip.daily.review import window
from nhip.daily.tables import plan_shards
from nhip.members import settings
from nhip.members.settings import Mode
from nhip.notices.roundups import evening
from nhip.policy.hours import PLANNING_HOURS
from nhip.runtime import Runtime
from nhip.sending import confirmations, due_work, outbox, quota
from nhip.sending.texts import jobs as text_jobs

FOLD_REACH = timedelta(days=100)


@dataclass(frozen=True)
class Agenda:
    today: date
    hour: int
    mode: Mode
    plan: bool
    preview: bool
    """Tomorrow is planned, but a sample or the digest is still owed."""
    send: bool
    simulated: int
    later_work: bool


async def begin(runtime: Runtime) -> Agenda:
    config = runtime.config
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        local = now.astimezone(config.school.zone)
        today = local.date()
        await restore.pause_if_restored(conn, config, now)
        await sweep.sweep(conn, config, now)
        await quota.set_closure_size(conn, await busiest_day.addresses(conn, config, today))
        current = await settings.read(conn, config)
        mode, tomorrow = current.mode, today + timedelta(days=1)
        if may_plan := mode is not Mode.OFF and local.hour in PLANNING_HOURS:
            await window.reopen_changed(conn, await runtime.catalog(conn), tomorrow, current.sender_domain)
        status = await conn.fetchval("SELECT status FROM plan_runs WHERE plan_date = $1", tomorrow)
        await evening.ask_if_due(conn, config, now)
        await installation.note_tick(conn, now)
        return Agenda(
            today,
            local.hour,
            mode,
            plan=may_plan and status in (None, RunStatus.PLANNING, RunStatus.FAILED),
            preview=may_plan and status == RunStatus.PLANNED,
            send=mode is Mode.LIVE and await start_day.count_due(conn, today, now) > 0,
            simulated=await sweep.simulate(conn, today, now) if mode is Mode.PREVIEW else 0,
            later_work=await due_work.has_due(conn, now)
            or any([await each.has_due(conn, now) for each in channels.of_tick(runtime.config)]),
        )


async def tidy(runtime: Runtime) -> None:
    config = runtime.config
    async with runtime.pool.acquire() as conn:
        now = await runtime.clock.now(conn)
        today = config.school.day_of(now)
        await counts.fold(conn, today - FOLD_REACH)
        await plan_shards.delete(conn, date.min, today)
        await partitions.drop_before(conn, today - timedelta(days=config.privacy.keep_plans_days))
        await retention.purge(conn, config, now)
        await confirmations.tidy(conn, runtime.secrets.address_key, now)
        await outbox.tidy(conn, now, keep=timedelta(days=config.privacy.keep_plans_days))
        await text_jobs.tidy(conn, config, now)
        await due_work.forget_given_up(conn, now)
