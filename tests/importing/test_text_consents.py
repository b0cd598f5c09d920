"""A file, a batch or the office's word for a whole list records who has agreed to texts."""

from datetime import UTC, datetime

import pytest

from nhip.base.permissions import Scope
from nhip.importing.undo import undo
from nhip.school.edits import editing
from nhip.school.entities.people import PEOPLE
from nhip.school.ingest import ingest
from nhip.sending.texts import consent, numbers
from nhip.sending.texts.keywords import Keyword
from tests.support.texts import AN, BINH, CHI, consenting

ALL = Scope.unlimited("test")
PHONES = f"id,name,phone\nan,An,{AN}\nbinh,Binh,{BINH}\nchi,Chi,{CHI}\n"
LIST = f"""Student,Parent name,Parent phone,Father,Father's phone
Kim Le,An Le,{AN},Binh Le,{BINH}
Tam Vo,Chi Vo,{CHI},,
"""


@pytest.fixture
def answers(db):
    async def answers():
        rows = await db.fetch(f"SELECT name, {consent.GRANTED('p')} FROM people p")
        return {name: granted for name, granted in rows if granted is not None}

    return answers


@pytest.fixture
def take_back(runtime, db):
    async def take_back(ago=0):
        return await undo(
            runtime, ALL, await db.fetchval("SELECT id FROM imports ORDER BY id DESC OFFSET $1", ago)
        )

    return take_back


async def test_a_blank_says_nothing_and_the_word_for_a_list_is_only_for_an_absent_column(load, answers):
    await load("people", PHONES)
    said = f"id,phone,SMS consent\nan,{AN},yes\nbinh,{BINH},no\nchi,{CHI},\n"
    assert (await load("people", said, texts_agreed=True)).changed == 2
    assert (await load("people", said)).unchanged == 3
    await load("people", "id,sms_consent\nan,\nbinh,\n")
    assert await answers() == {"An": True, "Binh": False}

    await load("people", f"{PHONES}dad,Dad,{BINH}\n", texts_agreed=True)
    assert await answers() == {"An": True, "Binh": False, "Chi": True}


async def test_a_class_list_answers_for_each_guardian_though_she_has_no_address(load, answers):
    await load(
        "families",
        f"""Student,Student phone,Parent name,Parent phone,Parent SMS consent,Father,Father's phone,OK to text
Kim Le,+84912345679,An Le,{AN},no,Binh Le,{BINH},yes
Lan Le,,An Le,{AN},yes,,,
Tam Vo,,Chi Vo,{CHI},,,,
Adult Ng,+84912345678,,,,,,yes
""",
        texts_agreed=True,
    )
    assert await answers() == {"An Le": False, "Binh Le": True, "Adult Ng": True}


async def test_a_whole_list_agrees_and_its_undo_leaves_nobody(load, answers, take_back, db):
    for _ in range(2):
        await load("families", LIST, texts_agreed=True)
    assert await answers() == {"An Le": True, "Binh Le": True, "Chi Vo": True}
    assert (await take_back(1)).kept == 0
    assert await db.fetchval("SELECT count(*) FROM people") == 0


async def test_a_file_lifts_neither_a_stop_nor_her_own_no_and_an_export_carries_both(
    load, runtime, db, exported, export_text
):
    everyone = f"id,phone,sms_consent\nan,{AN},yes\nbinh,{BINH},yes\nchi,{CHI},yes\n"
    await load("people", everyone)
    await consenting(runtime, {"an": AN}, False, consent.Source.GUARDIAN)
    await numbers.obey(db, runtime.secrets, BINH, Keyword.STOP, datetime.now(UTC), "1")

    report = await load("people", everyone)
    assert "stands, though the file says yes: 2" in str(report.notes[0])
    assert await consent.obstacles(db, runtime, [AN, BINH]) == {AN: "no_consent", BINH: "stopped"}
    assert await exported("people", "sms_consent") == ["false", "false", "true"]
    assert (await load("people", await export_text("people"))).unchanged == 3


async def test_a_yes_is_not_for_a_number_that_the_row_does_not_have(load, runtime, answers):
    await load("people", PHONES)
    async with editing(runtime, ALL) as edit:
        await edit.upsert(PEOPLE, {"id": "an", "phone": "+84912345679"})

    report = await load("people", f"id,phone,sms_consent\nan,{AN},yes\ndung,09123,yes\n")
    assert await answers() == {}
    assert '"09123" is not a phone number' in str(report.notes[0])
    assert "a yes to texts and no phone number: 1" in str(report.notes[1])


async def test_an_undo_takes_back_what_that_import_alone_gave(load, runtime, answers, take_back):
    await load("people", f"{PHONES}dung,Dung,+84912345678\nem,Em,+84912345679\n")
    await load("people", "id,sms_consent\nan,yes\nbinh,yes\nchi,yes\ndung,yes\nem,yes\n")
    await load("people", "id,sms_consent\nbinh,yes\n")
    await consenting(runtime, {"chi": CHI}, source=consent.Source.GUARDIAN)
    await ingest(
        runtime,
        PEOPLE,
        [{"id": "dung", "sms_consent": True}, {"id": "em", "sms_consent": False}],
        actor="app",
    )

    await take_back(1)
    assert await answers() == {"Binh": True, "Chi": True, "Dung": True, "Em": False}
    await take_back()
    assert "Binh" not in await answers()


async def test_a_no_holds_though_its_row_is_skipped(load, answers):
    await load("families", LIST, texts_agreed=True)
    skipped = f"""Student,Birth date,Parent name,Parent phone,Father,Father's phone,Father SMS consent
Kim Le,never,An Le,{AN},Binh Le,{BINH},no
"""
    assert (await load("families", skipped, skip_bad_rows=True)).refused == 1
    assert await answers() == {"An Le": True, "Binh Le": False, "Chi Vo": True}
