"""Setup's step for texts, their faults on the home page, and alarms by text."""

import shutil
from datetime import timedelta
from html import unescape

import pytest

from nhip.insight.readiness import checklist, monitor
from nhip.insight.readiness.checks import Snapshot
from nhip.insight.readiness.results import CheckResult, CheckStatus
from nhip.sending.texts import replies, sender
from tests.support.forms import submit
from tests.support.texts import AN, BINH, BOTH_PROVIDERS, CHI, consenting

TEXTS, ALARMS = "/admin/setup/texts", "/admin/setup/alarms"
GB = 10**9


@pytest.fixture
def daily_limit():
    return 100


@pytest.fixture
def config_changes(carrier, daily_limit):
    return {"sms": carrier.settings | {"daily_limit": daily_limit}}


@pytest.fixture(autouse=True)
def roomy_disk(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (40 * GB, 10 * GB, 30 * GB))


async def send(admin, form, path=TEXTS, **typed):
    return unescape((await submit(admin, await admin.get(path), form, **typed)).text)


@BOTH_PROVIDERS
async def test_a_wrong_token_shows_on_the_home_page_until_a_good_one_is_entered(admin, carrier, runtime, db):
    assert "is not a phone number" in await send(admin, "test", number="0912")
    carrier.token = "the-new-token"
    assert "refuses the login" in await send(admin, "test", number=AN)
    assert "refuses the login" in (await admin.get("/admin")).text
    assert "texts" not in {one.check for one in await checklist.blockers(await Snapshot.of(runtime, db))}

    assert "The token was not changed" in await send(admin, "token", token="a-slip", number=AN)
    assert "new token is in use" in await send(admin, "token", token=carrier.token, number=AN)
    assert "refuses the login" not in (await admin.get("/admin")).text
    assert "The token was not changed" in await send(admin, "token", token="a-slip", number=AN)
    assert "took a test text" in await send(admin, "test", number=BINH)
    assert [text.to for text in carrier.texts] == [AN, BINH]


@BOTH_PROVIDERS
async def test_a_wrong_token_is_noticed_though_no_text_is_sent(admin, carrier, runtime):
    good, carrier.token = carrier.token, "another"
    await replies.catch_up(runtime, timedelta())
    assert "refuses the login" in (await admin.get("/admin")).text
    carrier.token = good
    await replies.catch_up(runtime, timedelta())
    assert "refuses the login" not in (await admin.get("/admin")).text


@BOTH_PROVIDERS
async def test_a_refused_report_shows_only_if_it_names_our_text(admin, client, carrier):
    await send(admin, "test", number=AN)
    report = carrier.report(carrier.texts[0], "delivered")
    for call, is_shown in (
        (carrier.reply(AN, "STOP") | {"headers": {}}, False),
        (report | {"headers": {}}, True),
        (report, False),
    ):
        await client.post(**call)
        assert ("signature does not fit" in (await admin.get("/admin")).text) == is_shown


async def test_an_unregistered_sender_shows_with_its_fix(admin, carrier):
    carrier.answers.append((400, 30034))
    await send(admin, "test", number=AN)
    page = (await admin.get("/admin")).text
    assert "30034" in page and "can take three weeks" in page and TEXTS in page


@pytest.mark.parametrize("daily_limit", [2])
async def test_a_limit_too_small_for_a_closure_is_announced_beforehand(admin, runtime):
    await consenting(runtime, {"an": AN, "binh": BINH, "dad": BINH})
    assert "daily limit" not in (await admin.get("/admin")).text
    await consenting(runtime, {"chi": CHI})
    assert "can take 3 texts, and the daily limit is 2" in (await admin.get("/admin")).text


async def test_failures_are_texted_once_and_at_most_hourly_without_relay_or_temporal(
    admin, carrier, runtime, db, monkeypatch
):
    failing = ["smtp"]

    async def alarms(_):
        found = [CheckResult(name, CheckStatus.FAILED, f"{name} is down.", "Fix it.") for name in failing]
        return [checklist.Alarm(result, None) for result in found]

    async def later(minutes):
        await db.execute("UPDATE installation SET monitored_at = NULL")
        await db.execute(
            """UPDATE alarm_texts SET since = since - $1::interval, seen_at = seen_at - $1::interval,
                                      texted_at = texted_at - $1::interval""",
            timedelta(minutes=minutes),
        )
        await monitor.run_round(runtime)
        await sender.send_due(runtime)
        return [name for text in carrier.texts for name in ("smtp", "temporal") if name in text.body]

    assert "does not text this number's country" in await send(
        admin, "by-text", ALARMS, number="+447400123456"
    )
    assert "Your alarms go to" in await send(admin, "by-text", ALARMS, number=AN)
    monkeypatch.setattr(checklist, "alarms", alarms)
    monkeypatch.setattr(checklist, "PROBES", [])
    assert await later(0) == []
    assert await later(4) == ["smtp"]

    failing[:] = ["temporal"]
    await later(1)
    failing.append("smtp")
    assert await later(10) == ["smtp"]
    assert await later(60) == await later(200) == ["smtp", "temporal"]

    await send(admin, "/alarms/texts", ALARMS)
    await db.execute("DELETE FROM alarm_texts")
    assert await later(0) == await later(4) == ["smtp", "temporal"]
