import html
import re

import pytest

from activities.due_handlers import HANDLERS
from nhip import labels
from nhip.base import addresses
from nhip.base.permissions import COMMAND_LINE
from nhip.daily.planning.statuses import Detail, RunStatus, Skip, Status
from nhip.feedback.signals.verdicts import SignalVerdict
from nhip.insight.reports import people, trends
from nhip.members import settings
from nhip.members.preferences import changes
from nhip.outlook.mail_status import Outlook
from nhip.policy.cap import CapReason
from nhip.policy.model import Cadence, Category, KindClass, Reason, Tier
from tests.support.forms import form_in
from tests.support.letters import DAY, EVE, add_members, email
from tests.support.school import add
from web.routing import table

HOSTILE = "<img src=x onerror=alert(1)>\"'%s{{7*7}}"
MENU = [route.path for route in table() if route.nav]


def test_every_code_of_the_engine_has_words():
    words = labels.groups()
    groups = {"run": RunStatus, "skip": Skip, "status": Status, "cap": CapReason, "cadence": Cadence}
    groups |= {
        "category": Category,
        "kind_class": KindClass,
        "reason": Reason,
        "tier": Tier,
        "verdict": SignalVerdict,
        "why": [*Skip, *Reason, *Detail],
        "fate": [*Status, *Outlook],
        "setting": settings.Settings.model_fields,
        "task": HANDLERS,
    }
    assert [code for group, codes in groups.items() for code in codes if code not in words[group]] == []


async def test_every_page_in_the_menu_opens_on_an_empty_school_and_offers_a_viewer_no_write(admin, viewer):
    for path in MENU:
        assert (await admin.get(path)).status_code == 200, path
        response = await viewer.get(f"{path}?lang=en")
        assert response.status_code == 200, path
        if path in ("/admin/plan", "/admin/tokens"):
            assert re.findall(r'method="post" action="(.*?)"', response.text) == ["/sign-out"]


async def test_a_played_school_explains_each_person_and_keeps_their_text_as_text(
    story, script, play, db, admin
):
    script("weak", base=0.01)
    script("essay", category=Category.READING)
    story.headline = lambda member: HOSTILE
    await add_members(db, 2)
    await db.execute("UPDATE people SET name = $1", HOSTILE)
    await db.execute("UPDATE addresses SET muted = '{reading}'")
    await db.execute("UPDATE addresses SET cadence = 'important' WHERE email = $1", email(1))
    await play.go_live()
    await play.tick(f"{EVE}T07:07")
    await play.day(DAY)

    async def text(path):
        response = await admin.get(path, follow_redirects=True)
        assert response.status_code == 200, path
        assert "<img src=x" not in response.text, path
        return html.unescape(response.text)

    await text("/admin?lang=en")
    mailed, silent = await text(f"/admin/people?q={email(0)}"), await text(f"/admin/people?q={email(1)}")
    assert all(part in mailed for part in (HOSTILE, "Sent", "Muted its category", "Below the threshold"))
    assert "Chose important mail only" in silent
    listed = await text(f"/admin/recipients?date={DAY}")
    mail = await text(re.search(rf'href="(/admin/recipients/{DAY}/\d+)"', listed)[1])
    # No script may run. A class's pictures need the sign-in, and so the page's origin.
    allowed = "allow-same-origin allow-popups allow-popups-to-escape-sandbox"
    assert re.findall(r'<iframe .*?sandbox="(.*?)"', mail) == [allowed]
    assert "?u=" not in mail
    assert HOSTILE in await text(f"/admin/plan?date={DAY}")
    for path in MENU:
        await text(path)
        await text(f"{path}?lang=vi&q=%3Cimg+src%3Dx&kind=%3Cimg+src%3Dx")

    kinds = (await admin.get("/api/admin/emails/orchestrator/settings")).json()["kinds"]
    assert {kind["kind"]: kind["reach"] for kind in kinds} == {
        "story": "most",
        "essay": "most",
        "weak": "nobody",
    }


async def test_the_gallery_flags_what_the_rate_and_the_thresholds_leave_unreachable(
    db, admin, change_settings
):
    async def reach():
        kinds = (await admin.get("/api/admin/emails/orchestrator/settings")).json()["kinds"]
        return {kind["kind"]: kind["reach"] for kind in kinds}

    stats = {
        "priors": {"playbook_pick": 0.13, "win_back": 0.02},
        "best_fit": {"playbook_pick": 0.6, "event_upcoming": 0},
    }
    await add(db, "plan_runs", plan_date=DAY, status="previewed", planned_at="2026-03-09T07:07", stats=stats)
    expected = {
        "playbook_pick": "nobody",
        "unit_story": "new_only",
        "event_upcoming": "most",
        "win_back": "most",
    }
    assert expected.items() <= (await reach()).items()
    assert (await admin.get("/admin/kinds?lang=en")).text.count("Reaches nobody at this rate") == 1
    page = (await admin.get("/admin/kinds/playbook_pick")).text
    assert re.findall(r"&lt;html lang=&#34;(\w+)", page) == ["vi", "en"]
    await change_settings(threshold_scale=0.4)
    assert set((await reach()).values()) == {"most"}


class TestModeForm:
    @pytest.fixture
    def open_form(self, admin):
        async def read():
            return form_in(await admin.get("/admin/mode?lang=en"), "/admin/mode")[1]

        return read

    async def test_a_page_left_open_does_not_undo_the_red_button(
        self, db, config, admin, open_form, change_settings
    ):
        await change_settings(mode="live", daily_quota=1000)
        form = await open_form()
        await admin.post("/admin/mode/stop-all")
        await admin.post("/admin/mode", data=form | {"per_minute": "60", "live_classes": []})
        now = await settings.read(db, config)
        assert (now.mode, now.per_minute, now.live_classes) == ("off", 60, ())

    async def test_every_setting_has_a_field(self, admin):
        pages = "".join([(await admin.get(path)).text for path in ("/admin/mode", "/admin/signup")])
        fields = set(re.findall(r'<(?:input|select)[^>]* name="(\w+)"', pages))
        assert set(settings.Settings.model_fields) - fields == set()

    async def test_the_ramps_date_is_set_and_cleared(self, db, config, admin, open_form):
        for typed, stored in ((str(DAY), DAY), ("", None)):
            await admin.post("/admin/mode", data=await open_form() | {"ramp_since": typed})
            assert (await settings.read(db, config)).ramp_since == stored
            assert f'name="ramp_since" type="date" value="{typed}"' in (await admin.get("/admin/mode")).text

    async def test_a_refused_form_keeps_what_was_typed(self, db, admin, open_form):
        form = await open_form() | {"cap_start": "77"}
        for mistake, hint in (
            ({"mode": "live"}, "Live mode needs your relay"),
            ({"ramp_pct": "many"}, "aria-invalid"),
            ({"cap_max": "76"}, "It cannot be below the starting cap."),
        ):
            response = await admin.post("/admin/mode", data=form | mistake)
            assert response.status_code == 400
            assert hint in response.text
            assert 'value="77"' in response.text
        assert await db.fetchval("SELECT count(*) FROM settings") == 0


async def test_people_are_found_by_name_while_that_is_cheap_and_always_by_address_or_id(db, monkeypatch):
    await add(db, "people", id="u7", email="dao.pham@example.com", name="Phạm Thị Đào")
    await add(db, "people", id="u8", email="dao_x@example.com", name="Lê An")
    await db.execute("ANALYZE addresses")

    async def found(text, after=None):
        return [match.email[:4] for match in await people.search(db, COMMAND_LINE, text, after, 5)]

    assert await found("thi dao") == await found("PHAM@") == await found("u7") == ["dao."]
    assert await found("%") == []
    monkeypatch.setattr(people, "SEARCH_INSIDE_UP_TO", 1)
    assert await found("thi dao") == []
    assert await found("Dao") == await found("") == ["dao.", "dao_"]
    assert await found("u8") == await found("dao_") == await found("dao", after=1) == ["dao_"]


async def test_an_admins_unsubscribe_is_logged_but_is_no_mark_against_the_mail(db, config, admin, set_clock):
    now = await set_clock(f"{DAY}T09:00")
    await add_members(db, 3)
    first, *others = [(await addresses.find(db, email(n))).id for n in range(3)]
    await admin.post(f"/admin/people/{first}/unsubscribe")
    for address_id in others:
        await changes.unsubscribe(db, config, address_id, now, source="link", kind="story")
    assert (await admin.get(f"/api/admin/people/{first}")).json()["unsubscribe_source"] == "admin"
    assert [tuple(row) for row in await db.fetch("SELECT action, subject FROM audit_log")] == [
        ("address.unsubscribed", str(first))
    ]
    week = await trends.load(db, DAY, 7)
    assert [day.opt_outs for day in week.by_day(["story"])] == [0] * 6 + [2]
    assert week.total().opt_outs == 2
    assert (await admin.post("/api/admin/people/99/unsubscribe")).status_code == 404


async def test_a_large_school_filters_its_recipients_by_the_start_of_an_address(
    story, steps, db, admin, monkeypatch
):
    await add_members(db, 12)
    await steps.plan()

    async def found(text):
        response = await admin.get(f"/api/admin/emails/orchestrator/plan/{DAY}/items", params={"q": text})
        return {row["email"] for row in response.json()["items"]}

    assert await found("1@") == {email(1), email(11)}
    monkeypatch.setattr(people, "SEARCH_INSIDE_UP_TO", -2)
    assert await found(" M1") == {email(1), email(10), email(11)}
    assert await found("m1@ex") == await found(email(1)) == {email(1)}
    assert await found("1@") == await found("%") == set()


async def test_a_member_who_opens_the_console_is_told_why_not_and_where_to_go(db, signed_in):
    await add_members(db, 1)
    response = await (await signed_in(email(0))).get("/admin?lang=en")
    assert response.status_code == 403
    assert f"signed in as {email(0)}" in response.text
    assert 'href="/calendar"' in response.text


async def test_a_refused_button_leads_back_to_its_page_and_never_off_the_site(admin):
    async def way_back(referer):
        response = await admin.post(
            "/admin/plan/2001-01-01/hold?lang=en", data={"kind": "*"}, headers={"Referer": referer}
        )
        assert response.status_code == 409
        return re.search(r'href="([^"]*)">(?:Go back|Back to the overview)', response.text)[1]

    assert (
        await way_back("https://mail.example.org/admin/plan?date=2001-01-01") == "/admin/plan?date=2001-01-01"
    )
    assert await way_back("https://mail.example.org//example.net/admin") == "/admin"
