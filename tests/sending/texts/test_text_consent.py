"""No text goes without consent or after a STOP, and what is held about a number can be asked for."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.daily import tick
from nhip.daily.dispatch import restore
from nhip.privacy import disclosure, erasure, subjects
from nhip.school.doubles import references
from nhip.sending.texts import consent, faults, numbers, sender, trial
from nhip.sending.texts.consent import Source
from nhip.sending.texts.keywords import Keyword
from tests.sending.texts.test_sending_texts import taken
from tests.support.importing import tables_holding
from tests.support.texts import AN, BINH, BOTH_PROVIDERS, CHI, consenting


async def test_consent_is_checked_again_at_the_claim(texting, carrier, runtime, db):
    await texting.queue(AN, BINH, CHI)
    await consenting(runtime, {"an": AN}, False, Source.GUARDIAN)
    await consenting(runtime, {"an": AN}, True, Source.IMPORT)
    await db.execute("UPDATE people SET phone = '+84912340000' WHERE id = 'binh'")
    assert await texting.send() == ["suppressed no_consent", "suppressed no_consent", "sent"]
    assert await texting.obstacle("+84912340000") == "no_consent"
    assert (await consent.of_people(db, ["an", "binh"]))["an"][:3] == (AN, False, "guardian")


async def test_the_newest_answer_counts_for_a_shared_number_and_for_merged_people(texting, runtime, db):
    await consenting(runtime, {"husband": AN}, False)
    assert await texting.obstacle(AN) == "no_consent"
    await references.repoint(db, "people", "an", "husband")
    assert await db.fetchval(f"SELECT {consent.GRANTED('p')} FROM people p WHERE id = 'an'") is False
    await consenting(runtime, {"husband": AN})
    assert await texting.obstacle(AN) is None


@pytest.mark.parametrize("sms", [{"countries": ["US"]}])
async def test_only_the_chosen_countries_are_texted_though_others_share_their_code(texting, runtime):
    phones = {"ohio": "+16145550123", "jamaica": "+18762101234"}
    await consenting(runtime, phones)
    assert await texting.queue(AN, *phones.values()) == 1
    assert (await trial.send(runtime, COMMAND_LINE, phones["jamaica"], "Test")).why == "country"


async def test_no_text_is_claimed_while_a_stop_is_being_stored(texting, carrier, runtime, db):
    await texting.queue(AN)
    async with db.transaction():
        await numbers.obey(db, runtime.secrets, AN, Keyword.STOP, datetime.now(UTC), "1")
        await sender.send_due(runtime)
    assert await texting.send() == ["suppressed stopped"]
    assert carrier.texts == []


@BOTH_PROVIDERS
async def test_only_a_later_start_lifts_a_stop(texting, carrier, client, runtime):
    first, held_up = (
        carrier.reply(AN, "START", datetime.now(UTC) - timedelta(minutes=ago)) for ago in (9, 5)
    )
    for call in (first, carrier.reply(AN, " Hủy. "), first, held_up, carrier.reply(AN, "Cảm ơn")):
        assert (await client.post(**call)).status_code == 200
    await consenting(runtime, {"an": AN})
    assert await texting.obstacle(AN) == "stopped"
    await client.post(**carrier.reply(AN, "start"))
    assert await texting.obstacle(AN) is None


async def test_twilios_own_block_counts_as_a_stop(texting, carrier):
    carrier.answers += [(400, 21610)]
    await texting.queue(AN)
    assert await texting.send() == ["failed stopped"]
    assert await texting.obstacle(AN) == "stopped"


@BOTH_PROVIDERS
async def test_a_webhook_that_is_not_the_providers_changes_nothing(texting, carrier, client, text_provider):
    signed = carrier.reply(AN, "STOP")
    other = {"twilio": "android_gateway", "android_gateway": "twilio"}[text_provider]
    carrier.token = ""
    for call in (
        signed | {"headers": {}},
        signed | {"url": f"/v1/feedback/sms/{other}"},
        carrier.reply(AN, "STOP"),
    ):
        assert (await client.post(**call)).status_code == 401
    assert await texting.obstacle(AN) is None


@BOTH_PROVIDERS
async def test_reports_may_overtake_the_answer_and_each_other(texting, carrier, client, runtime):
    carrier.answers += ["silence"] * 2
    await texting.queue(AN, BINH)
    sending = asyncio.create_task(sender.send_due(runtime))
    await taken(carrier, 2)
    an, binh = sorted(carrier.texts, key=lambda text: text.to)
    for text, status in ((an, "failed"), (an, "sent"), (binh, "delivered"), (binh, "failed")):
        assert (await client.post(**carrier.report(text, status))).status_code == 200
    carrier.released.set()
    await sending
    assert await texting.read() == ["failed undelivered", "sent"]


@pytest.mark.parametrize("text_provider", ["android_gateway"])
async def test_the_gateways_phone_reports_its_own_fault_and_national_numbers(texting, carrier, client, db):
    await texting.queue(AN)
    await texting.send()
    await client.post(**carrier.report(carrier.texts[0], "failed", "RESULT_ERROR_NO_SERVICE"))
    assert await texting.send(after_minutes=5) == ["failed phone"]
    assert (await faults.current(db)).failure == "phone"
    await client.post(**carrier.reply("0912345672", "TC"))
    assert await texting.obstacle(BINH) == "stopped"


@pytest.mark.parametrize("text_provider", ["android_gateway"])
async def test_a_test_text_registers_the_gateways_webhook_or_says_that_it_could_not(carrier, runtime, db):
    carrier.takes_webhooks = False
    assert (await trial.send(runtime, COMMAND_LINE, AN, "Test")).is_told
    assert (await faults.current(db)).failure == "no_webhook"
    carrier.takes_webhooks = True
    await trial.send(runtime, COMMAND_LINE, AN, "Test")
    assert await faults.current(db) is None
    assert carrier.webhooks["sms:received"] == "https://mail.example.org/v1/feedback/sms/android_gateway"


async def test_her_page_and_her_export_show_her_texts_without_their_links(texting, admin, db):
    await texting.queue(AN, BINH, body="Closed: https://mail.example.org/a/secret")
    await texting.send()
    held = await disclosure.disclose(db, COMMAND_LINE, await subjects.by_person(db, "an"))
    assert {"texts", "text_consents", "phone_numbers"} <= held.keys()
    for shown in ((await admin.get("/admin/people/view/an")).text, json.dumps(held)):
        assert "Closed: https://mail.example.org/" in shown
        assert "/a/secret" not in shown
        assert BINH not in shown


async def test_erasure_leaves_a_stop_and_a_shared_number_and_no_file_brings_consent_back(
    texting, carrier, client, runtime, db
):
    await consenting(runtime, {"husband": CHI})
    await texting.queue(AN, BINH, CHI)
    await texting.send()
    await client.post(**carrier.reply(AN, "STOP"))
    for person in ("an", "binh", "chi"):
        await erasure.erase(runtime, COMMAND_LINE, db, await subjects.by_person(db, person))
    assert await tables_holding(db, AN[1:]) == await tables_holding(db, BINH[1:]) == []
    assert await texting.read() == ["sent"]
    await consenting(runtime, {"an": AN, "binh": BINH}, source=Source.IMPORT)
    assert [await texting.obstacle(each) for each in (AN, BINH, CHI)] == ["stopped", "no_consent", None]
    await consenting(runtime, {"an": AN, "binh": BINH})
    assert [await texting.obstacle(each) for each in (AN, BINH)] == ["stopped", None]


async def test_old_texts_are_deleted_with_the_numbers_that_only_they_named(texting, runtime, db, set_clock):
    await trial.send(runtime, COMMAND_LINE, "+84912340000", "Test")
    await texting.queue(AN)
    await texting.send()
    await set_clock("2026-07-01T06:00")
    await tick.tidy(runtime)
    assert await db.fetchval("SELECT count(*) FROM deliveries") == 0
    assert await tables_holding(db, "84912340000") == await tables_holding(db, "Closed today") == []
    assert await texting.obstacle(AN) is None


@BOTH_PROVIDERS
async def test_a_stop_that_no_webhook_brought_is_read_before_a_text_goes(texting, carrier):
    for number, body in ((AN, "Dừng"), (BINH, "STOP"), (BINH, "START")):
        carrier.reply(number, body)
    await texting.queue(AN, BINH)
    assert await texting.send() == ["suppressed stopped", "sent"]


@pytest.mark.parametrize("text_provider", ["android_gateway"])
@pytest.mark.parametrize("lists_replies", [True, False])
async def test_no_text_goes_after_a_restore_until_the_replies_are_read(
    texting, carrier, runtime, db, lists_replies
):
    carrier.lists_replies = lists_replies
    await texting.queue(CHI, job="before")
    assert await texting.send(job="before") == ["sent"]
    carrier.reply(AN, "STOP")
    await restore.pause(db, runtime.config, await runtime.clock.now(db))
    await texting.queue(AN, BINH)
    if not lists_replies:
        assert await texting.send() == ["waiting unread_replies"] * 2
        await consenting(runtime, {"an": AN}, granted=False)
        await trial.send(runtime, COMMAND_LINE, CHI, "Test")
    assert (await texting.send())[1] == "sent"
    assert AN not in [text.to for text in carrier.texts] and not await faults.current(db)


@pytest.mark.parametrize("code", [21635, 21408, 21703])
async def test_one_numbers_refusal_holds_up_no_other(texting, carrier, db, code):
    carrier.answers += [(400, code)]
    await texting.queue(AN, job="first")
    await texting.send()
    await texting.queue(BINH)
    assert (await texting.send(), await faults.current(db)) == (["sent"], None)
