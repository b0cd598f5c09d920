"""A campaign changes while a dispatch has a batch checked, and one mail of it at the relay."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from nhip.daily.dispatch import send_slice
from tests.support.installation import ADMIN
from tests.support.letters import DAY, NEXT, add_members
from tests.support.office import texts


@pytest.fixture
def config_changes():
    return {"smtp": {"connections": 1}}


@pytest.fixture(autouse=True)
async def school(steps, db, story):
    await add_members(db, 6)
    await steps.ready(cap_start=6)


@pytest.fixture
def third_mail_in_flight(steps, smtp):
    @asynccontextmanager
    async def during():
        await steps.tick(f"{DAY}T11:07")
        smtp.hang(after=2, times=1)
        dispatch = asyncio.create_task(send_slice.send_due(steps.runtime, (await steps.open()).plan))
        await smtp.hanging.wait()
        yield
        smtp.heal()
        await dispatch

    return during


def inboxes(office):
    return Counter(tuple(subjects) for subjects in office.inboxes().values())


async def test_an_approval_replaces_only_the_rows_that_nobody_has_claimed(
    office, steps, third_mail_in_flight
):
    await steps.at(f"{DAY}T11:00")
    id = await office.write()
    await office.do(id, "submit")
    async with third_mail_in_flight():
        await office.stranger.post(office.link("approve"))
        await asyncio.gather(office.advance(), office.advance())
    await office.send(at="12:07")
    assert inboxes(office) == {("A story",): 3, ("News",): 3}
    assert await steps.ends() == {"sent": 6}
    await office.send(NEXT)
    assert inboxes(office) == {("A story", "News"): 3, ("News",): 3}


@pytest.mark.parametrize("noticed", [False, True], ids=["before the next placing", "after it"])
@pytest.mark.parametrize("paused", [False, True])
async def test_after_an_edit_nobody_gets_both_versions(office, steps, third_mail_in_flight, paused, noticed):
    id = await office.approved("Tpyo")
    async with third_mail_in_flight():
        if paused:
            await office.do(id, "pause")
        await office.edit(id, texts=texts("Typo"))
        if noticed:
            await office.advance()
    await office.send(at="12:07")
    assert inboxes(office) == {("Tpyo",): 3}
    await office.release(id)
    await office.do(id, "resume")
    await office.send(at="12:10")
    assert inboxes(office) == {("Tpyo",): 3, ("Typo",): 3}
    assert (await steps.ends(), await office.status(id)) == ({"sent": 6}, "sent")


@pytest.mark.parametrize(("when", "rest"), [(DAY, "Typo"), (NEXT, "A story")])
async def test_it_keeps_its_places_while_it_is_reviewed_again_unless_it_was_put_off(
    office, third_mail_in_flight, when, rest
):
    id = await office.approved("Tpyo")
    async with third_mail_in_flight():
        await office.do(id, "pause")
    await office.edit(id, texts=texts("Typo"), send_at=f"{when}T09:00")
    await office.do(id, "submit")
    await office.send(at="12:07")
    assert (await office.forecast(id))["obstacles"] == []
    await office.stranger.post(office.link("approve"))
    await office.send(at="13:07")
    assert inboxes(office) == {("Tpyo",): 3, (rest,): 3}


async def test_taking_down_its_picture_stops_the_next_claim(office, db, signed_in, third_mail_in_flight):
    name = f"{'a' * 20}-10.png"
    await db.execute("INSERT INTO pictures VALUES ($1, '', now())", name)
    id = await office.approved(texts=texts(body=f"![The choir](picture:{name})"))
    admin = await signed_in(ADMIN)
    async with third_mail_in_flight():
        await admin.delete(f"/api/admin/pictures/{name}")
    assert (inboxes(office), await office.status(id)) == ({("News",): 3}, "draft")
    assert "One of its pictures was taken down." in (await admin.get(f"/admin/campaigns/{id}?lang=en")).text


async def test_a_pause_stops_the_next_claim_and_resuming_sends_the_rest(office, third_mail_in_flight):
    id = await office.approved()
    async with third_mail_in_flight():
        await office.do(id, "pause")
    assert inboxes(office) == {("News",): 3}
    await office.do(id, "resume")
    await office.send(at="11:08")
    assert inboxes(office) == {("News",): 6}


async def test_cancelling_gives_the_rest_their_days_mail_back(office, steps, third_mail_in_flight):
    id = await office.approved()
    async with third_mail_in_flight():
        await office.do(id, "cancel")
    await office.send(at="12:07")
    assert inboxes(office) == {("News",): 3, ("A story",): 3}
    assert (await steps.ends(), (await office.progress(id)).left_out) == ({"sent": 6}, {"cancelled": 3})


async def test_a_mail_that_the_relay_hands_back_after_a_cancellation_gives_its_place_back_too(
    office, steps, smtp
):
    id = await office.approved()
    await steps.tick(f"{DAY}T11:07")
    smtp.hang("mail", after=2, times=1)
    dispatch = asyncio.create_task(send_slice.send_due(steps.runtime, (await steps.open()).plan))
    await smtp.hanging.wait()
    await office.do(id, "cancel")
    await office.advance()
    smtp.heal()
    smtp.throttle("rcpt", times=1)
    await dispatch
    await office.send(at="12:07")
    assert inboxes(office) == {("News",): 2, ("A story",): 4}


@pytest.mark.parametrize("by_file", [False, True])
async def test_cancelling_its_event_stops_it_with_the_next_mail(
    office, admin, load, third_mail_in_flight, by_file
):
    event = (
        await admin.post("/api/admin/events", json={"title": "Gala", "starts_at": f"{NEXT}T19:00"})
    ).json()
    await office.approved(texts={"vi": {"subject": "News", "body": f"{{event:{event['id']}}}"}})
    async with third_mail_in_flight():
        if by_file:
            rows = f"id,slug,title,starts_at,status\ngala,gala,Gala,{NEXT} 19:00,cancelled"
            await load("events", rows, overwrite=True)
        else:
            await admin.patch(f"/api/admin/events/{event['id']}", json={"status": "cancelled"})
    assert inboxes(office) == {("News",): 3}
