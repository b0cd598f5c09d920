"""Nothing of a campaign goes out before its review has ended."""

import pytest

from tests.support.installation import REVIEWERS
from tests.support.letters import DAY, EVE, NEXT, add_members
from tests.support.office import PATH, texts
from tests.support.school import add

EVERYONE = {"m0": ["News"], "m1": ["News"]}


@pytest.fixture(autouse=True)
async def school(steps, script, db):
    await add_members(db, 2)
    await steps.at(f"{EVE}T15:00")
    await steps.go_live()


async def test_with_no_answer_it_goes_24_hours_after_the_sample(office):
    id = await office.write()
    await office.do(id, "submit")
    await office.send(at="14:59")
    assert (office.inboxes(), await office.status(id)) == ({}, "in_review")
    await office.send(at="15:01")
    assert (office.inboxes(), await office.status(id)) == (EVERYONE, "sent")


async def test_opening_the_link_approves_nothing_and_its_button_sends_on_a_day_with_no_plan(office, client):
    id = await office.write(send_at=None)
    await office.do(id, "submit")
    assert "News" in (await client.get(office.link("approve"))).text
    assert await office.advance() is None
    await client.post(office.link("approve"))
    await office.send(EVE, "15:07")
    assert office.inboxes() == EVERYONE


async def test_an_approval_is_of_one_revision(office, client):
    id = await office.approved()
    old = office.link("approve")
    await office.edit(id, texts=texts("Unseen"))
    assert (await client.post(old)).status_code == 409
    await office.do(id, "submit")
    assert (await client.post(old)).status_code == 409
    assert (await client.post(old.replace("v=1", "v=2"))).status_code == 400
    await office.send()
    assert office.inboxes() == {}


async def test_a_hold_outlasts_the_24_hours_and_only_a_reviewer_lifts_it(office, client):
    id = await office.write()
    await office.do(id, "submit")
    assert (await client.post(office.link("hold").replace("/hold", "/approve"))).status_code == 400
    await client.post(office.link("hold"))
    await office.do(id, "pause")
    assert (await office.do(id, "resume"))["status"] == "held"
    assert (await office.editor.post(f"{PATH}/{id}/approve", json={"revision": 1})).status_code == 409
    await office.send(NEXT)
    assert office.inboxes() == {}
    await client.post(office.link("approve", REVIEWERS[1]))
    await office.send(NEXT, "12:07")
    assert office.inboxes() == EVERYONE


@pytest.mark.parametrize(
    ("config_changes", "answer"),
    [
        ({"access": {"editors": REVIEWERS}}, 409),
        ({"access": {"editors": REVIEWERS}, "review": {"reviewers": REVIEWERS[:1]}}, 200),
    ],
)
async def test_an_author_approves_their_own_only_if_there_is_no_other_reviewer(office, signed_in, answer):
    author = office.editor = await signed_in(REVIEWERS[0])
    id = await office.write()
    await office.do(id, "submit")
    assert not office.link("approve") and office.link("hold")
    status = (await author.get(f"{PATH}/{id}")).json()["status"]
    assert status == ("scheduled" if answer == 200 else "in_review")
    assert (await author.post(f"{PATH}/{id}/approve", json={"revision": 1})).status_code == answer


@pytest.mark.parametrize("config_changes", [{"review": {"reviewers": REVIEWERS[:1]}}])
async def test_a_sole_reviewer_is_asked_about_what_someone_else_submits(office):
    id = await office.write()
    await office.do(id, "submit")
    assert (await office.editor.get(f"{PATH}/{id}")).json()["status"] == "in_review"
    assert office.link("approve")


async def test_the_24_hours_wait_for_the_last_reviewers_sample(office, smtp):
    smtp.refuse("450 4.2.0 Try later", to=REVIEWERS[1])
    id = await office.write()
    assert REVIEWERS[1] in (await office.do(id, "submit"))["review"]["sample_error"]
    smtp.heal()
    await office.send(at="16:07")
    assert office.inboxes() == {}
    assert [len(smtp.to(reviewer)) for reviewer in REVIEWERS] == [1, 1]
    await office.send(NEXT, "16:08")
    assert office.inboxes() == EVERYONE


async def test_a_new_sender_after_the_approval_needs_a_new_review(office, steps, smtp):
    id = await office.approved()
    await steps.tick(f"{DAY}T08:07")
    await steps.set(sender_domain="news.example.org")
    await steps.send(at="09:01")
    await office.send()
    assert (office.inboxes(), await office.status(id)) == ({}, "in_review")
    assert smtp.mails[-1].sender == "hello@news.example.org"
    await office.stranger.post(office.link("approve"))
    await office.send(at="12:07")
    assert office.inboxes() == EVERYONE


async def test_an_event_that_fills_up_after_review_is_offered_by_its_waiting_list(office, db, smtp):
    await add(db, "events", id="e1", slug="recital", title="Recital", starts_at="2026-04-01T18:00")
    await office.approved(texts=texts(body="{event:e1}"))
    await db.execute("UPDATE events SET capacity = 0")
    await office.send()
    assert office.inboxes() == EVERYONE
    assert "danh sách chờ" in smtp.mails[-1].text


async def test_an_invitation_to_an_event_that_was_cancelled_does_not_go(office, db):
    await add(db, "events", id="e1", slug="recital", title="Recital", starts_at="2026-04-01T18:00")
    id = await office.approved(texts=texts(body="{event:e1}"))
    await db.execute("UPDATE events SET status = 'cancelled'")
    await office.send()
    assert (office.inboxes(), await office.status(id)) == ({}, "draft")


@pytest.mark.parametrize(
    "content",
    [{"everyone": False}, {"texts": {}}, {"send_at": None, "last_day": "2026-03-01"}],
)
async def test_an_unfinished_campaign_is_not_submitted(office, smtp, content):
    id = await office.write(**content)
    assert (await office.editor.post(f"{PATH}/{id}/submit")).status_code == 400
    assert (await office.forecast(id))["obstacles"] and not smtp.mails


async def test_a_campaign_whose_group_was_deleted_is_not_submitted(office, db):
    group = await office.editor.post("/api/admin/groups", json={"name": "Donors", "rule": {"tag": "donor"}})
    id = await office.write(group_id=group.json()["id"])
    await db.execute("DELETE FROM groups")
    assert "does not exist any more" in (await office.editor.post(f"{PATH}/{id}/submit")).text


async def test_the_digest_names_the_campaigns_of_its_day(office, steps, smtp):
    await office.approved("Tomorrow")
    await office.approved("Later", send_at=f"{NEXT}T09:00")
    await steps.ready(at=f"{EVE}T15:07")
    assert "“Tomorrow”" in smtp.mails[-1].text and "Later" not in smtp.mails[-1].text


async def test_a_pause_past_the_last_day_is_an_obstacle(office, steps):
    id = await office.approved()
    await office.do(id, "pause")
    await steps.at("2026-03-18T09:00")
    assert [one["code"] for one in (await office.forecast(id))["obstacles"]] == ["over"]


async def test_tomorrows_forecast_counts_a_campaign_whose_sample_is_still_owed(office, steps, smtp, admin):
    await steps.at(f"{EVE}T07:30")
    smtp.refuse("450 4.2.0 Try again later", to=REVIEWERS[1])
    id = await office.write()
    assert (await office.do(id, "submit"))["review"]["shown_at"] is None
    _, tomorrow = (await admin.get("/api/admin/emails/orchestrator/overview")).json()["forecasts"]
    smtp.heal()
    await steps.tick(f"{EVE}T08:07")
    await office.send()
    assert tomorrow["going_by_kind"] == {f"campaign_{id}": len(office.inboxes())}
    assert tomorrow["in_review"] == len(office.inboxes()) > 0
