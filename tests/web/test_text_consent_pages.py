"""The office and the guardian answer about texts, and each page says truly who gets them."""

from datetime import UTC, datetime

import pytest

from nhip.sending.texts import consent, numbers
from nhip.sending.texts.keywords import Keyword
from tests.support.forms import submit
from tests.support.general import ADMIN, general_config
from tests.support.texts import AN, BINH, CHI

PEOPLE = "/admin/people"
LIST = f"""Student,Student email,Student phone,Parent name,Parent email,Parent phone
Kim Le,,,An Le,an@example.com,{AN}
Tam Vo,,,Binh Vo,,{BINH}
Thu Ho,thu@example.com,+84912345679,Chi Ho,chi@example.com,{CHI}
Max Roe,,,Eva Roe,eva@example.com,+447400123456
"""


@pytest.fixture
def has_texts():
    return True


@pytest.fixture
def config(database_url, smtp, carrier, has_texts):
    return general_config(database_url, smtp, {"sms": carrier.settings} if has_texts else {})


@pytest.fixture
async def admin(signed_in):
    return await signed_in(ADMIN)


@pytest.fixture(autouse=True)
async def ids(load, db):
    await load("families", LIST, mapping={"Student email": "email"})
    return {name.split()[0]: id for name, id in await db.fetch("SELECT name, id FROM people")}


@pytest.fixture
def tick(admin, ids):
    async def tick(*names, granted=True):
        ticked = {"person_id": [ids[name] for name in names], "granted": granted}
        return (await admin.post(f"{PEOPLE}/texts", data=ticked, follow_redirects=True)).text

    return tick


async def test_the_office_answers_for_a_selection_and_each_page_says_why_someone_gets_no_text(
    admin, ids, tick, runtime, db
):
    page = await tick("An", "Binh", "Eva", "Kim")
    assert "recorded: 3. Left out, with no phone number: 1." in page
    assert "recorded: 0" in await tick("An")
    assert (
        await db.fetchval("SELECT count(*) FROM audit_log WHERE action = 'person.answered_about_texts'") == 3
    )

    await numbers.obey(db, runtime.secrets, AN, Keyword.STOP, datetime.now(UTC), "1")
    listed = (await admin.get(PEOPLE)).text
    for name, standing in {
        "An": "Replied STOP",
        "Binh": "Can be texted",
        "Chi": "No consent to texts",
        "Eva": "Country not texted",
    }.items():
        assert standing in (await admin.get(f"{PEOPLE}/view/{ids[name]}")).text
        assert standing in listed.partition(f'value="{ids[name]}"')[2].partition("</tr>")[0]


async def test_her_own_no_outlasts_a_tick_and_a_stale_page_and_yields_only_on_her_page(
    admin, signed_in, ids, tick, runtime, db
):
    an, path = await signed_in("an@example.com"), f"{PEOPLE}/view/{ids['An']}"
    stale = await admin.get(path)
    page = await submit(an, await an.get("/calendar"), "/calendar/texts")
    assert "Texts are on." in page.text
    assert "Texts are off." in (await submit(an, page, "/calendar/texts")).text

    assert "since they said no themselves: 1" in await tick("An")
    assert (await submit(admin, stale, f"/texts/{ids['An']}")).status_code == 409
    assert await consent.obstacles(db, runtime, [AN]) == {AN: "no_consent"}

    page = await admin.get(path)
    assert "Given on their own page" in page.text
    page = await submit(admin, page, f"/texts/{ids['An']}")
    assert "Can be texted" in page.text and "Recorded by the office" in page.text


async def test_she_answers_only_for_herself_and_for_the_number_that_she_saw(signed_in, ids, db):
    an, child = await signed_in("an@example.com"), await signed_in("thu@example.com")
    page = await an.get("/calendar")
    await submit(an, page, "/calendar/texts", person_id=ids["Chi"], number=CHI)
    await db.execute("UPDATE people SET phone = '+84912345670' WHERE id = $1", ids["An"])
    assert "The phone number was changed" in (await submit(an, page, "/calendar/texts")).text
    assert await db.fetchval("SELECT count(*) FROM text_consents") == 0
    assert "/calendar/texts" not in (await child.get("/calendar")).text


@pytest.mark.parametrize("has_texts", [False])
async def test_a_school_with_no_provider_sees_none_of_it(admin, signed_in, ids):
    pages = [await admin.get(path) for path in (PEOPLE, f"{PEOPLE}/view/{ids['An']}", "/admin/setup/alarms")]
    for page in (*pages, await (await signed_in("an@example.com")).get("/calendar")):
        assert page.status_code == 200 and "texts" not in page.text.partition("<main")[2]
