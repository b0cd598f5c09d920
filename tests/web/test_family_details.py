"""A guardian corrects her own phone and language, and reads how to reach the school."""

import pytest

from tests.support.forms import submit
from tests.support.general import ADMIN, general_config
from tests.support.texts import AN, BINH

PAGE = "/calendar/details"
PEOPLE = f"""id,name,email,phone,locale,birth_date,sms_consent
an,An Le,an@example.com,{AN},en,,yes
kim,Kim Le,an@example.com,,en,2020-01-01,
"""


@pytest.fixture
def config(database_url, smtp, carrier):
    return general_config(
        database_url, smtp, {"sms": carrier.settings, "school": {"languages": ["en", "vi"]}}
    )


@pytest.fixture
async def an(load, signed_in):
    await load("people", PEOPLE)
    return await signed_in("an@example.com")


async def stored(db):
    return {
        id_: (phone, locale) for id_, phone, locale in await db.fetch("SELECT id, phone, locale FROM people")
    }


async def test_she_changes_only_her_own_and_the_old_list_does_not_undo_it(an, load, db):
    page = await submit(an, await an.get(PAGE + "?lang=en"), "details", phone=BINH, locale="vi")
    assert "Đã lưu thông tin của bạn." in page.text and 'lang="vi"' in page.text.partition("<head")[0]
    await load("people", PEOPLE)
    assert await stored(db) == {"an": (BINH, "vi"), "kim": (None, "en")}


async def test_a_new_number_gets_texts_only_if_she_asks_in_the_same_form(an):
    for phone, texts, said in ((BINH, None, "off"), (AN, None, "off"), (BINH, "on", "on")):
        page = await submit(an, await an.get(PAGE), "details", phone=phone, texts=texts)
        assert f"Your details are saved. Texts are {said}." in page.text


@pytest.mark.parametrize("typed", [{"phone": "call me"}, {"locale": "fr"}])
async def test_a_bad_value_saves_nothing(an, db, typed):
    before = await stored(db)
    page = await submit(an, await an.get(PAGE), "details", **{"phone": BINH, "locale": "vi"} | typed)
    assert page.status_code == 400 and await stored(db) == before


async def test_adults_who_share_an_address_cannot_change_each_other(an, load, db):
    page = await an.get(PAGE)
    await load("people", "id,name,email\ntam,Tam Vo,an@example.com")
    before = await stored(db)
    assert (await submit(an, page, "details", phone=BINH)).status_code == 409
    assert await stored(db) == before and "Several adults" in (await an.get("/calendar")).text


async def test_the_page_says_how_to_reach_the_office(an, signed_in):
    admin = await signed_in(ADMIN)
    assert "mailto:hello@" in (await an.get("/calendar")).text
    form = await admin.get("/admin/welcome/contact")
    assert (await submit(admin, form, "contact", phone="soon")).status_code == 400
    await submit(admin, form, "contact", phone=BINH, email="desk@example.org", hours="Mon <9>")
    page = (await an.get("/calendar")).text
    assert all(text in page for text in (f"tel:{BINH}", "mailto:desk@example.org", "Mon &lt;9&gt;"))
