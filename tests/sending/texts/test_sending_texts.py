"""A text goes at most once, and a fault of the account costs no recipient anything."""

import asyncio
import socket
from datetime import date, timedelta

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.daily.dispatch import restore
from nhip.insight.reports import health
from nhip.runtime import open_runtime
from nhip.sending import outbox, quota, stop_all
from nhip.sending.texts import account, faults, jobs, sender, trial
from nhip.timeline import counts
from tests.sending.test_outbox import Office
from tests.support.texts import AN, BINH, BOTH_PROVIDERS, CHI, consenting


async def taken(carrier, count=1):
    async with asyncio.timeout(10):
        while len(carrier.texts) < count:
            await asyncio.sleep(0.01)


@BOTH_PROVIDERS
async def test_a_job_queued_twice_and_sent_by_two_workers_texts_each_number_once(
    texting, carrier, runtime, home, config
):
    phones = {f"p{n}": f"+8491234{n:04}" for n in range(30)}
    await consenting(runtime, phones)
    assert await texting.queue(*phones.values(), body="Nghỉ học & a=b") == 30
    assert await texting.queue(*phones.values()) == 0
    async with open_runtime(home, config) as other:
        await asyncio.gather(texting.send(), sender.send_due(other))
    assert await texting.read() == ["sent"] * 30
    assert sorted(text.to for text in carrier.texts) == [*phones.values()]
    assert all(text.body == "Nghỉ học & a=b" and 7100 < text.seconds < 7200 for text in carrier.texts)


@BOTH_PROVIDERS
@pytest.mark.parametrize(("answer", "sms"), [(503, {}), ("silence", {"timeout": 1})])
async def test_a_text_in_doubt_is_never_sent_again_and_a_report_settles_it(texting, carrier, client, answer):
    carrier.answers += [answer]
    await texting.queue(AN)
    assert await texting.send() == await texting.send(after_minutes=20) == ["unknown"]
    (text,) = carrier.texts
    await client.post(**carrier.report(text, "sent"))
    assert await texting.read() == ["sent"]


async def test_a_broken_provider_is_probed_with_one_text_at_a_time(texting, carrier, runtime, db):
    phones = {f"p{n}": f"+8491234{n:04}" for n in range(30)}
    await consenting(runtime, phones)
    await texting.queue(*phones.values())
    carrier.answers += [500] * 30
    assert "waiting no_answer" in await texting.send()
    lost = len(carrier.texts)
    await texting.send(after_minutes=1)
    assert len(carrier.texts) == lost + 1 < 15
    carrier.answers.clear()
    assert (await texting.send(after_minutes=1)).count("sent") == 29 - lost
    assert await faults.current(db) is None


@BOTH_PROVIDERS
async def test_a_throttled_text_is_tried_again_and_a_bad_number_is_not(texting, carrier, db):
    carrier.answers += [429, (400, 21211)]
    await texting.queue(AN)
    assert await texting.send() == ["waiting too_fast"]
    await texting.queue(BINH)
    assert await texting.send(after_minutes=1) == ["failed bad_number", "sent"]
    assert await faults.current(db) is None


async def test_a_refused_connection_is_tried_again(texting, home, config):
    await texting.queue(AN)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        sms = config.sms.model_copy(update={"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
        async with open_runtime(home, config.model_copy(update={"sms": sms})) as cut_off:
            await sender.send_due(cut_off)
    assert await texting.read() == ["waiting unreachable"]
    assert await texting.send(after_minutes=1) == ["sent"]


@BOTH_PROVIDERS
async def test_a_wrong_token_is_stored_and_a_test_text_with_the_new_one_lets_all_go(
    texting, carrier, runtime, db
):
    carrier.token = "renewed"
    await texting.queue(AN, BINH)
    assert await texting.send() == ["waiting login"] * 2
    assert (await faults.current(db)).failure == "login"
    assert (await trial.send(runtime, COMMAND_LINE, "+84912340000", "First")).why == "login"
    await account.renew_token(db, runtime.config, runtime.secrets, "renewed")
    assert (await trial.send(runtime, COMMAND_LINE, "+84912340000", "Second")).is_told
    assert await faults.current(db) is None
    assert await texting.send() == ["sent"] * 2
    assert [text.body for text in carrier.texts] == ["Second", "Closed today", "Closed today"]


async def test_an_unregistered_sender_in_a_report_stands_until_a_text_is_delivered(
    texting, carrier, client, db
):
    await texting.queue(AN)
    await texting.send()
    for _ in range(2):
        await client.post(**carrier.report(carrier.texts[0], "undelivered", 30034))
    assert await texting.send() == ["waiting sender"]
    assert await texting.send(after_minutes=2) == ["sent"]
    assert (await faults.current(db))[:2] == ("sender", "Twilio 30034")
    await client.post(**carrier.report(carrier.texts[1], "delivered"))
    assert await faults.current(db) is None


@pytest.mark.parametrize("how", ["stop_all", "cancel", "restore", "gap", "time"])
async def test_what_holds_mail_holds_texts(texting, carrier, runtime, db, how):
    await texting.queue(AN)
    now = await runtime.clock.now(db)
    match how:
        case "stop_all":
            await stop_all.activate(db, "test", now)
        case "cancel":
            assert await outbox.cancel(db, "closure") == []
        case "restore":
            await restore.pause(db, runtime.config, now)
        case "gap":
            await outbox.hold_due(db, now)
    status = {"restore": "unknown", "gap": "waiting", "time": "expired"}.get(how, "cancelled")
    assert await texting.send(after_minutes=121 if how == "time" else 0) == [status]
    assert carrier.texts == []


async def test_a_delayed_text_can_be_cancelled_for_one_number(texting, runtime, db):
    await texting.queue(AN, BINH, not_before=await runtime.clock.now(db) + timedelta(minutes=10))
    assert await texting.send() == ["waiting"] * 2
    assert await jobs.cancel(db, "closure", [AN]) == 1
    assert await texting.send(after_minutes=10) == ["cancelled", "sent"]


@pytest.mark.parametrize("sms", [{"daily_limit": 2}])
async def test_the_daily_limit_keeps_the_rest_waiting(texting, runtime, db, set_clock):
    await set_clock("2026-03-09T23:00")
    await texting.queue(AN, BINH, CHI)
    assert sorted(await texting.send()) == ["sent", "sent", "waiting daily_limit"]
    assert await texting.send(after_minutes=61) == ["sent"] * 3


async def test_a_numbers_texts_go_in_order_and_neither_channel_waits_for_the_other(
    texting, carrier, runtime, db, set_clock
):
    office = Office(runtime, db, set_clock)
    carrier.answers += ["silence"]
    await texting.queue(AN, job="class", body="Closed")
    await texting.queue(AN, job="correction", body="Open after all")
    await office.queue("class", 2)
    sending = asyncio.create_task(sender.send_due(runtime))
    await taken(carrier)
    assert await office.send() == {"sent": 2}
    assert [text.body for text in carrier.texts] == ["Closed"]
    carrier.released.set()
    await sending
    assert [text.body for text in carrier.texts] == ["Closed", "Open after all"]


async def test_no_count_of_mail_sees_a_text(texting, carrier, runtime, db):
    async def figures():
        now, day = await runtime.clock.now(db), date(2026, 3, 9)
        overview = await health.overview(db, runtime.config, await runtime.catalog(db), now)
        return (
            [finding.code for finding in overview.findings],
            await quota.used(db, runtime.config, now),
            await counts.of_days(db, COMMAND_LINE, runtime.config, day, day),
            await db.fetchval("SELECT count(*) FROM addresses"),
        )

    before = await figures()
    carrier.answers += [500, (400, 21211), (400, 21408)]
    await texting.queue(AN, BINH, CHI)
    assert sorted(await texting.send()) == ["failed bad_number", "unknown", "waiting refused"]
    assert await figures() == before


async def test_what_is_left_of_yesterday_waits_for_the_morning(texting, runtime, db):
    now = await runtime.clock.now(db)
    await jobs.queue(db, runtime, "closure", {AN: "Closed"}, now=now, useful_until=now + timedelta(days=2))
    assert await texting.send(after_minutes=18 * 60 + 1) == ["waiting"]
    await texting.queue(BINH, job="urgent")
    assert await texting.send(job="urgent") == ["sent"]
    assert await texting.send(after_minutes=6 * 60) == ["sent"]
