import html
import re
from datetime import date

import pytest

from nhip.base import addresses
from nhip.base.errors import InvalidError, NhipError
from nhip.base.permissions import Scope
from nhip.config.mail import Identity
from nhip.importing import starter_files
from nhip.importing.importer import import_folder
from nhip.insight.readiness import going_live
from nhip.members import settings
from nhip.members.audience.load import members
from tests.support.general import ADMIN, general_config
from tests.support.installation import make_config
from tests.support.school import add

DAY = date(2026, 3, 3)


@pytest.fixture
def config(database_url, smtp, config_changes):
    return general_config(database_url, smtp, config_changes)


@pytest.fixture
def last_seen(db, config):
    async def read(day=DAY):
        found = await members(db, config, day)
        return {m.email[:-12]: date.fromordinal(m.last_seen_day) for m in found if m.last_seen_day}

    return read


async def test_it_starts_with_calendar_mail_and_newsletters_until_someone_says_otherwise(db, config, runtime):
    first = await settings.read_or_fail(db, config)
    assert (first.mode, first.calendar_mail, first.review) == ("preview", True, "on_change")
    assert first.live_classes == ("relationship", "newsletter", "keep_in_touch")
    await settings.write(db, {"calendar_mail": False}, "test", await runtime.clock.now(db))
    await settings.start_with(db, config)
    assert not (await settings.read_or_fail(db, config)).calendar_mail


@pytest.mark.parametrize("first", [{"mode": "live"}, {"calender_mail": True}])
async def test_first_settings_can_neither_go_live_nor_be_misspelt(db, first):
    with pytest.raises(NhipError, match=next(iter(first))):
        await settings.start_with(db, make_config({"first_settings": first}))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"domains": ("example.org",)}, "mail.domains"),
        ({"senders": {"founder": Identity(mailbox="a", name="Người sáng lập · Trường của tôi")}}, "founder"),
        ({"senders": {"hello": Identity(mailbox="a", name="My School")}}, "senders.hello"),
    ],
)
async def test_going_live_is_refused_while_a_sender_is_a_placeholder(db, config, runtime, change, said):
    async def go_live(config):
        runtime.config = config
        await going_live.change_settings(
            runtime, Scope.unlimited("test"), db, {"mode": "live", "daily_quota": 100}
        )

    real = config.model_copy(update={"rehearsal": False})
    with pytest.raises(InvalidError, match=f"a placeholder.*{said}"):
        await go_live(real.model_copy(update={"mail": config.mail.model_copy(update=change)}))
    await go_live(real)


@pytest.mark.parametrize(
    ("config_changes", "counts"), [({}, True), ({"calendar": {"signs_of_life": False}}, False)]
)
async def test_a_class_a_sign_in_and_a_booking_are_signs_of_life(db, last_seen, set_clock, signed_in, counts):
    await set_clock("2026-02-20T12:00")
    for name in ("parent", "learner", "dropped", "visitor", "booker", "silent"):
        await add(db, "people", id=name, email=f"{name}@example.com")
    await add(db, "guardians", guardian_id="parent", learner_id="learner")
    await add(db, "courses", id="c1")
    await add(db, "sessions", course_id="c1", date="2026-03-10")
    await add(db, "sessions", course_id="c1", date="2026-03-01", status="cancelled")
    await add(db, "enrollments", person_id="learner", course_id="c1")
    await add(db, "enrollments", person_id="dropped", course_id="c1", status="withdrawn")
    await add(db, "events", id="e1", starts_at="2026-04-01T18:00")
    await add(db, "registrations", event_id="e1", person_id="booker", registered_at="2026-02-25T20:00")
    await (await signed_in("visitor@example.com")).post("/sign-out")

    others = {"visitor": date(2026, 2, 20), "booker": date(2026, 2, 25)}
    assert await last_seen() == ({"parent": DAY, "learner": DAY} | others if counts else {})
    assert await last_seen(date(2026, 3, 2)) == (others if counts else {})


async def test_preferences_offer_only_what_the_school_sends_and_what_was_chosen(db, runtime, client):
    await add(db, "people", id="p1", email="an@example.com")
    url = runtime.links.prefs((await addresses.find(db, "an@example.com")).public_id)

    async def boxes():
        return re.findall(r'type="checkbox" name="\w+" value="(\w+)"', (await client.get(url)).text)

    assert await boxes() == ["events", "news"]
    await db.execute("UPDATE addresses SET muted = '{reading}', promo_consent_at = now()")
    assert await boxes() == ["events", "news", "reading", "true"]


async def test_its_sample_files_import(runtime, tmp_path, db):
    starter_files.write_general(tmp_path / "import", DAY)
    await import_folder(runtime, Scope.unlimited("test"), tmp_path / "import")
    assert await db.fetchval("SELECT count(*) FROM course_followers WHERE via = 'guardian'") == 2


async def test_no_page_of_the_console_names_what_the_school_does_not_use(runtime, tmp_path, admin):
    starter_files.write_general(tmp_path / "import", DAY)
    await import_folder(runtime, Scope.unlimited("test"), tmp_path / "import")
    menu = re.findall(r'<a href="(/admin[^"]*)"', (await admin.get("/admin")).text.partition("</nav>")[0])
    folded = (await admin.get("/admin")).text.partition("<details")[2].partition("</details>")[0]
    assert ("/admin/overview" in folded, "/admin/plan" in folded, "/admin/people" in folded) == (
        True,
        True,
        False,
    )
    assert (
        menu.index("/admin/notices")
        < menu.index("/admin/people")
        < menu.index("/admin/events")
        < menu.index("/admin/plan")
    )
    found = {}
    for path in (
        *menu,
        "/admin/kinds/event_upcoming",
        "/admin/kinds/reconnect",
        "/admin/people/view/p1",
        "/admin/campaigns/new",
    ):
        page = await admin.get(path, follow_redirects=True)
        words = re.sub(r"<[^>]*>", " ", html.unescape(page.text))
        if strange := set(
            re.findall(r"(?i)\bPro\b|playbook|portal|restaurant|founder|Tiếng|Trường|Lê Thu|₫", words)
        ):
            found[path] = (page.status_code, strange)
    assert found == {}


async def test_the_gallery_has_no_heading_for_a_class_with_no_kinds(admin):
    page = (await admin.get("/admin/kinds")).text.partition("<main")[2]
    assert re.findall("<h2>(.*?)</h2>", page) == ["Newsletter", "Keep in touch"]


async def test_a_reviewer_reads_of_a_spanish_mail_in_the_schools_own_words(db, steps, smtp):
    await add(db, "people", id="p1", email="ana@example.com", locale="es", last_seen_at="2026-03-02T06:00")
    await add(db, "events", id="e1", slug="recital", title="Recital", starts_at="2026-03-06T18:00")
    await steps.ready(DAY, "2026-03-02T07:07", strategy="rules", threshold_scale=0)
    sample, digest = smtp.to(ADMIN)
    assert "Hola" in sample.text and "This is a preview for reviewers." in sample.text
    assert sample.subject.endswith("preview 3/3")
    assert "Upcoming event" in digest.text and "0 candidates: Reconnect" in digest.text


async def test_a_spanish_speaker_gets_spanish_in_the_schools_region(db, client, smtp, signed_in):
    await add(db, "people", id="p1", email="ana@example.com", name="Ana Ruiz", locale="es")
    await client.post("/v1/auth/code", json={"email": "ana@example.com"})
    [mail] = smtp.to("ana@example.com")
    assert mail.subject == "Tu código de acceso para Lakeside School of Music"
    assert "Hola, Ana:" in mail.text
    page = (await (await signed_in("ana@example.com")).get("/calendar")).text
    assert '<html lang="es-US">' in page
    assert "Tu calendario" in page
    assert re.findall(r'lang="[\w-]+">(\w+)</a>', page) == ["English"]


async def test_wording_is_offered_in_its_own_languages_and_in_one_that_it_has_reworded(admin):
    async def tabs():
        page = await admin.get("/admin/wording/event_upcoming/en")
        return re.findall(r'href="/admin/wording/event_upcoming/(\w+)" lang=', page.text)

    assert await tabs() == ["en"]
    spanish = "/api/admin/wording/event_upcoming/es"
    subject = (await admin.get(spanish)).json()["phrases"][0]["original"]
    await admin.put(spanish, json={"phrases": {subject: "Ven"}})
    assert await tabs() == ["en", "es"]
