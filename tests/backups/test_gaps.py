"""After a gap, Nhịp cannot tell whether the server was stopped or put back to a snapshot."""

from datetime import timedelta

import pytest

from nhip.base.clock import Clock
from nhip.daily.dispatch import restore
from nhip.insight import weekly_summary
from nhip.insight.readiness import checklist
from nhip.insight.readiness.checks import Snapshot
from nhip.insight.reports import health
from nhip.mail.letter import Letter, Recipient
from nhip.notices.roundups import evening
from nhip.sending import downtime, due_work, outbox, outbox_sender
from tests.support.forms import submit
from tests.support.letters import DAY, EVE, add_members, email, members_mailed

EVERYONE = [email(number) for number in range(4)]


@pytest.fixture
def config_changes():
    return {"school": {"locale": "en"}}


@pytest.fixture
def worker_runs(config, db, set_clock):
    """What a worker does at its start and each second, as it does outside a rehearsal."""

    async def at(moment):
        now = await set_clock(moment)
        await restore.pause_if_restored(db, config.model_copy(update={"rehearsal": False}), now)
        return now

    return at


@pytest.fixture
def notify(runtime, db):
    async def queue(job, number, **options):
        row = await db.fetchrow("SELECT id, public_id, email FROM addresses WHERE email = $1", email(number))
        letter = Letter("sign_in_code", Recipient(*row), {"code": "123456", "minutes": 10})
        now = await Clock(rehearsal=True).now(db)
        await outbox.enqueue(db, job, [letter], now=now, useful_until=now + timedelta(days=1), **options)

    return queue


@pytest.fixture
async def after_a_gap(story, steps, db, worker_runs, notify):
    """The day's mail and a notice fell due between 07:30 and 12:00."""
    await add_members(db, len(EVERYONE))
    await steps.ready()
    await worker_runs(f"{DAY}T07:30")
    await notify("before", 0)
    await worker_runs(f"{DAY}T12:00")


async def test_what_fell_due_waits_and_a_new_notice_does_not(after_a_gap, runtime, steps, db, notify, smtp):
    assert await steps.send(at="12:07") == "downtime"
    await notify("after", 1)
    await outbox_sender.send_due(runtime)
    assert members_mailed(smtp) == [email(1)]
    alarms = await checklist.alarms(await Snapshot.of(runtime, db))
    assert [alarm.result.status for alarm in alarms if alarm.result.check == "downtime"] == ["failed"]


async def test_one_press_sends_it_all_once(after_a_gap, runtime, steps, admin, viewer, smtp):
    asked, path = await admin.get("/admin"), "/admin/setup/backups/gap"
    assert "Was this server restored" in asked.text
    assert (await viewer.post(path, data={"was": "stopped"})).status_code == 403
    assert "Was this server restored" not in (await submit(admin, asked, path, was="stopped")).text
    assert "already answered" in (await submit(admin, asked, path, was="restored")).text
    await outbox_sender.send_due(runtime)
    await steps.send(at="12:07")
    assert members_mailed(smtp) == sorted([email(0), *EVERYONE])


async def test_if_it_was_restored_none_of_it_ever_goes(after_a_gap, runtime, steps, admin, db, smtp):
    await submit(admin, await admin.get("/admin"), "/gap", was="restored")
    assert (await steps.tick(f"{DAY}T12:07")).mode == "off"
    await steps.go_live()
    await steps.send(at="13:07")
    await outbox_sender.send_due(runtime)
    assert members_mailed(smtp) == []
    assert await steps.ends() == {"unknown:restored": 4}
    assert await downtime.unexplained_gap(db) is None


async def test_the_home_page_says_once_what_to_put_back_also_when_mail_was_given_up(
    after_a_gap, runtime, config, db
):
    now, real = await runtime.clock.now(db), config.model_copy(update={"rehearsal": False})
    await restore.pause(db, config, now)
    findings = (await health.overview(db, real, await runtime.catalog(db), now)).findings
    said = {finding.code: finding.detail for finding in findings}
    assert "restored" in said and "tripped" not in said
    assert "Put back the opt-outs" in said["stopped_by_restore"]


async def test_no_question_is_asked_without_cause(story, steps, config, db, worker_runs, set_clock):
    await add_members(db, len(EVERYONE))
    await steps.ready()
    # A first start after an upgrade, and then a night in which nothing was due.
    for moment in (f"{EVE}T20:00", f"{DAY}T07:30"):
        await worker_runs(moment)
    # Under an hour, with mail due.
    await worker_runs(f"{DAY}T08:25")
    # A rehearsal's clock jumps.
    await restore.pause_if_restored(db, config, await set_clock(f"{DAY}T12:00"))
    assert await downtime.unexplained_gap(db) is None


async def test_reminders_that_the_tick_would_have_asked_for_are_in_doubt_too(
    steps, config, db, admin, worker_runs, change_settings
):
    await change_settings(class_reminders=True)
    await worker_runs(f"{DAY}T16:30")
    now = await worker_runs(f"{DAY}T18:30")
    await evening.ask_if_due(db, config, now)
    assert await downtime.unexplained_gap(db)
    assert not await due_work.has_due(db, now)

    await submit(admin, await admin.get("/admin"), "/gap", was="restored")
    await change_settings(class_reminders=True)
    for days, is_asked in ((0, False), (1, True)):
        await evening.ask_if_due(db, config, later := now + timedelta(days=days, hours=1))
        assert await db.fetchval("SELECT count(*) FROM due_work WHERE topic = $1", evening.TOPIC) == is_asked
    assert await due_work.has_due(db, later)


async def test_the_weekly_summary_is_not_sent_again_after_a_restore(config, db, set_clock, change_settings):
    await change_settings(weekly_summary=True)
    monday = await set_clock(f"{EVE}T10:00")
    await restore.pause(db, config, monday)
    for now, is_asked in ((monday + timedelta(hours=1), False), (monday + timedelta(weeks=1), True)):
        await weekly_summary.ask_if_due(db, config, now)
        assert await due_work.has_due(db, now) == is_asked
