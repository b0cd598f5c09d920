"""What the console says of a day's mail must be what then happens to it."""

import re
from datetime import timedelta
from itertools import pairwise

import pytest

from nhip.base import addresses
from nhip.daily.dispatch import dry_run
from nhip.members import settings
from nhip.outlook.explain import explain
from nhip.policy.model import KindClass
from nhip.sending import outbox_sender
from tests.support.forms import form_in
from tests.support.letters import DAY, EVE, NEXT, add_members, email, members_mailed
from tests.support.reading import Page, read

HOLD = f"/admin/plan/{DAY}/hold"


@pytest.fixture
def mode_form(admin):
    """Opens the Mode page, and returns what its form would post."""

    async def open_page():
        return form_in(await admin.get("/admin/mode"), "/admin/mode")[1]

    return open_page


@pytest.fixture
def person(admin, db):
    async def read_page(number=0):
        return await read(admin, f"/admin/people/{(await addresses.find(db, email(number))).id}")

    return read_page


@pytest.fixture
async def two_classes(script, steps, db):
    """Planned in preview: six newsletters, which rank first, and four relationship mails."""
    script("story", base=3).offers = lambda m, day: m.address_id <= 6 and f"item:{day}"
    nudge = script("nudge", kind_class=KindClass.RELATIONSHIP)
    nudge.offers = lambda m, day: m.address_id > 6 and f"item:{day}"
    await add_members(db, 10)

    async def plan(**changes):
        await steps.at(f"{EVE}T07:00")
        await steps.set(explore="off", **changes)
        await steps.plan()
        await steps.preview()

    return plan


async def test_going_live_on_a_preview_plan_warns_and_offers_to_plan_again(
    two_classes, steps, admin, mode_form, smtp
):
    await two_classes()
    saved = await read(admin, "/admin/mode", await mode_form() | {"mode": "live", "daily_quota": 1000})
    assert "6 of tomorrow's mails will not go: its class is not live." in saved
    overview = await read(admin, "/admin")
    assert "in order" not in overview
    assert "Will go 4 Will not go 6" in overview
    assert "Plan again" in overview

    await steps.send()
    assert len(members_mailed(smtp)) == 4
    assert "Mail was skipped because its class is not live 6" in await read(admin, "/admin")


@pytest.mark.parametrize("most_judged", [2000, 0])
@pytest.mark.parametrize("closing", [{"live_classes": "relationship"}, {"disabled_kinds": "story"}])
async def test_rows_that_cannot_go_take_no_place_under_the_cap(
    two_classes, steps, admin, closing, most_judged, monkeypatch
):
    monkeypatch.setattr(dry_run, "MAX_JUDGED", most_judged)
    await two_classes(cap_start=3)
    await steps.go_live(**closing)
    assert "3 Will not go 3 Over the cap 4" in await read(admin, f"/admin/plan?date={DAY}")
    assert "Will not go" in await read(admin, f"/admin/recipients?date={DAY}&status=planned")
    for hour in (8, 9, 10, 11):
        await steps.send(at=f"{hour:02}:07")
    assert (await steps.view()).run.counts == {"sent": 3, "skipped": 3, "over_cap": 4}


async def test_a_class_that_is_made_live_in_the_morning_sends_what_is_left(two_classes, steps):
    await two_classes(cap_start=4)
    await steps.go_live(live_classes="relationship")
    await steps.send(at="08:07")
    await steps.go_live()
    await steps.send()
    sent = [row.kind for row in (await steps.rows()).values() if row.status == "sent"]
    assert sent == ["story"] * 3 + ["nudge"]


async def test_a_new_sending_domain_is_reviewed_in_time_or_named_as_the_cause(
    story, steps, db, admin, mode_form, person, smtp
):
    await add_members(db, 2)
    await steps.ready()
    moved = {"sender_domain": "news.example.org"}
    await steps.tick(f"{EVE}T19:07")
    assert "will not go" not in await read(admin, "/admin/mode", await mode_form() | moved)
    assert "2 · Will go once reviewers have had a new sample" in await read(admin, "/admin")

    await steps.set(sender_domain="example.org")
    await steps.tick(f"{EVE}T21:07")
    saved = await read(admin, "/admin/mode", await mode_form() | moved)
    assert "Tomorrow's mail will not go: the sending domain changed after the preview." in saved
    await steps.send()
    assert members_mailed(smtp) == []
    for page in (await read(admin, "/admin"), await person()):
        assert "The sending domain changed after the preview" in page
        assert "template" not in page


async def test_each_day_after_the_red_button_says_that_the_mode_was_off(story, steps, db, admin, person):
    await add_members(db, 1)
    await steps.ready()
    await admin.post("/admin/mode/stop-all")
    assert "Will not go The mode is off" in await person()
    await steps.tick(f"{NEXT}T22:07")
    await steps.go_live()
    page = await person()
    assert re.search(r"10 Mar Yesterday · \S+ story Automatic mail Not sent The mode was off", page)
    assert "11 Mar Today Nothing The mode was off, so the day was not planned" in page
    for day in (DAY, NEXT):
        assert "the mode was off" in (await explain(steps.runtime, db, email(0), day)).summary
    assert "Mail was kept back until its day ended 1 The mode was off" in await read(admin, "/admin")


async def test_three_full_mailbox_bounces_read_as_a_pause(story, steps, db, smtp, person):
    await add_members(db, 1)
    days = [DAY + timedelta(days=n) for n in range(5)]
    await steps.ready()
    for day, following in pairwise(days):
        await steps.plan(following, at=f"{day}T07:07")
        await steps.preview(following)
        smtp.refuse("452 4.2.2 Mailbox full", "rcpt")
        await steps.send(day)
        smtp.heal()
    page = await person()
    assert re.search(r"13 Mar .{,60} Not sent The address is paused after bounces until \d", page)
    assert re.search(r"14 Mar.{,40} Nothing The address is paused after bounces until \d", page)
    assert "opted out" not in page.lower()


async def test_two_tabs_each_disable_a_kind(script, db, config, admin, mode_form, change_settings):
    script("story"), script("essay"), script("poem")
    await change_settings(disabled_kinds="poem")
    first, second, third = [await mode_form() for _ in range(3)]
    await read(admin, "/admin/mode", first | {"disabled_kinds": ["story"], "per_minute": 5})
    await read(admin, "/admin/mode", second | {"disabled_kinds": ["poem", "essay"]})
    assert (await settings.read(db, config)).disabled_kinds == ("story", "essay")

    refused = await admin.post("/admin/mode", data=third | {"per_minute": 7})
    assert refused.status_code == 409
    assert "Mails a minute is now: 5" in Page(refused.text).lines


@pytest.mark.parametrize("kind", ["story", "*"])
@pytest.mark.parametrize(
    ("at", "mode", "said", "fate"),
    [
        ("20:07", "live", "goes with the next tick", "Waiting"),
        ("21:07", "live", "but too late", "Will not go The day's sending has ended"),
        ("22:07", "live", "but too late", "A hold on"),
        ("12:07", "off", "nothing goes while the mode is off", "Will not go The mode is off"),
        ("12:07", "preview", "only reviewers get mail", "Will not go"),
    ],
)
async def test_a_release_says_whether_the_mail_will_go(
    story, steps, db, admin, person, kind, at, mode, said, fate
):
    await add_members(db, 1)
    await steps.ready()
    await admin.post(HOLD, data={"kind": kind})
    await steps.set(mode=mode)
    await steps.tick(f"{DAY}T{at}")
    assert said in await read(admin, HOLD, {"kind": kind, "release": "true"})
    assert fate in await person()
    if said == "but too late":
        await steps.tick(f"{NEXT}T00:07")
        assert "A hold on" in await person()


async def test_history_gives_each_day_the_mode_that_it_had(story, steps, db, admin):
    await add_members(db, 1)
    await steps.ready()
    await steps.set(mode="preview")
    await steps.plan(NEXT, at=f"{DAY}T07:07")
    await steps.at(f"{NEXT}T07:00")
    await steps.go_live()
    await steps.at(f"{NEXT}T09:00")
    await admin.post("/admin/mode/stop-all")
    await steps.tick("2026-03-14T12:07")
    page = await read(admin, "/admin/history")
    assert "10 Mar Preview " in page
    assert "11 Mar Live → Off " in page
    assert "12 Mar – 14 Mar Off The mode was off, so the day was not planned" in page


async def test_mail_in_doubt_is_counted_as_sent_on_no_page(story, steps, db, admin, smtp):
    await add_members(db, 4)
    await steps.ready()
    await steps.send(at="10:07")
    smtp.refuse("drop", "body")
    await steps.send()
    assert await steps.ends() == {"sent": 3, "unknown": 1}
    for path in ("", "/charts", "/deliverability", "/history", f"/plan?date={DAY}"):
        page = await read(admin, f"/admin{path}")
        assert set(re.findall(r"\b[Ss]ent (\d+)", page)) == {"3"}, path
        assert "1 in doubt" in page or "In doubt 1" in page, path


async def test_raised_caps_say_which_cap_is_in_force_and_why(story, steps, db, admin, mode_form):
    await add_members(db, 12)
    await steps.ready(cap_start=8)
    await steps.send()
    await steps.plan(NEXT.replace(day=12), at=f"{NEXT}T07:07")
    await steps.preview(NEXT.replace(day=12))
    saved = await read(admin, "/admin/mode", await mode_form() | {"cap_start": 1000, "cap_max": 1000})
    why = "After each healthy day it climbs by a quarter, up to the starting cap of 1,000."
    assert "The cap in force is 10." in saved
    assert why in saved
    assert "The cap has risen since the day was planned" in saved
    await steps.plan(NEXT.replace(day=12), at=f"{NEXT}T08:07", replan=True)
    assert why in await read(admin, "/admin/plan")
    assert "in force is 1,000" in await read(admin, "/admin/mode", await mode_form() | {"ramp_since": NEXT})


async def test_recipients_tells_a_hold_and_reconnects_own_limit_from_the_cap(script, steps, db, admin):
    script("story").offers = lambda m, day: m.segment == "account" and "item"
    script("reconnect", kind_class=KindClass.KEEP_IN_TOUCH, unconfirmed_ok=True, no_threshold=True)
    await add_members(db, 1)
    await add_members(db, 9, first=1, segment="legacy")
    await steps.ready(cap_start=10)
    await admin.post(HOLD, data={"kind": "story"})
    held = await read(admin, f"/admin/recipients?date={DAY}&kind=story")
    assert "Held A hold on its kind: admin@example.org" in held
    over = await read(admin, f"/admin/recipients?date={DAY}&status=over_cap")
    assert "Reconnect mail has a daily limit of its own" in over


async def test_the_overview_counts_a_campaign_before_and_after_it_is_added(story, steps, db, admin, office):
    await add_members(db, 2)
    await steps.at(f"{DAY}T08:00")
    await steps.go_live()
    await office.approved("Spring news")
    page = await read(admin, "/admin")
    assert page.count("Will go 2") == page.count("added on the day itself: Spring news") == 1
    assert "set the mode to live" not in page
    await office.advance()
    assert (await read(admin, "/admin")).count("Will go 2") == 1
    assert "added on the day itself" not in await read(admin, "/admin")


async def test_a_quiet_day_with_only_notes_is_in_order(story, steps, db, admin):
    story.offers = lambda member, day: None
    await add_members(db, 2)
    await steps.ready()
    await steps.tick(f"{EVE}T08:07")
    page = await read(admin, "/admin")
    assert "Some kinds have no candidates" in page
    assert "Today and tomorrow are in order" in page


async def test_a_lift_says_that_an_address_which_also_complained_stays_stopped(db, admin):
    await add_members(db, 2)
    await db.execute("UPDATE addresses SET suppressed_at = now(), suppression_reason = 'hard_bounce'")
    public_id = await db.fetchval(
        """UPDATE addresses SET unsubscribed_at = now(), unsubscribe_source = 'complaint'
           WHERE email = $1 RETURNING public_id""",
        email(0),
    )
    page = await read(admin, "/admin/suppressions")
    assert f"{email(0)} also complained or unsubscribed, so engagement mail stays stopped" in page
    assert f"{email(1)} can be mailed again" in page
    assert "stays stopped" in await read(admin, f"/admin/suppressions/{public_id}/lift", {})


async def test_a_notice_that_failed_is_named_and_linked(story, db, admin, runtime, smtp):
    await add_members(db, 1)
    notice = {"to": {"all": True}, "subject": "Closed", "body": "Snow.", "idempotency_key": "k"}
    sent = (await admin.post("/api/admin/notices", json=notice)).json()
    smtp.refuse("550 5.1.1 No such user", "rcpt")
    await outbox_sender.send_due(runtime)
    assert "may not have reached everyone 1 Notice or post" in await read(admin, "/admin")
    assert f"/admin/notices/{sent['id']}" in Page((await admin.get("/admin")).text).links


@pytest.mark.parametrize(("base", "passed"), [(2, True), (0.01, False)])
async def test_the_threshold_is_named_only_for_mail_that_passed_it(script, steps, db, admin, base, passed):
    script("story", base=base, no_threshold=True)
    await add_members(db, 1)
    await steps.plan()
    page = await admin.get(f"/admin/people/{(await addresses.find(db, email(0))).id}?lang=en")
    assert "× fatigue" in page.text
    assert ("The threshold is 0.080." in page.text) is passed
