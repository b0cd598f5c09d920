"""An event for a group: here the talk, for the guardians of the IELTS class, who are Mai alone."""

from datetime import date

import pytest

from nhip.base import addresses
from nhip.kinds.base import Context, Planned
from nhip.kinds.content import events
from nhip.members import settings
from nhip.members.audience import load as audience
from tests.support.timetable import agenda_of, events_in, subscribe

EVENT, DOOR, REGISTER = "/api/admin/events/talk", "/api/admin/door-lists/talk", "/v1/events/talk/register"


@pytest.fixture
async def group(timetable, admin):
    rule = {"guardians_of": {"course": "ielts"}}
    group_id = (await admin.post("/api/admin/groups", json={"name": "IELTS", "rule": rule})).json()["id"]
    assert (await admin.patch(EVENT, json={"group_id": group_id})).status_code == 200
    return group_id


async def test_nothing_opens_it_to_all_by_the_way(group, admin, load, signed_in, client, runtime, db):
    assert (await admin.patch(EVENT, json={"public": True})).status_code == 400
    assert (await admin.patch(EVENT, json={"group_id": group + 1})).status_code == 400
    assert (await admin.delete(f"/api/admin/groups/{group}")).status_code == 409
    await load("events", "id,slug,title,starts_at\ntalk,talk,Nói,2026-03-06 19:30", overwrite=True)
    dung, address = await signed_in("dung@example.com"), await addresses.find(db, "dung@example.com")
    assert (await dung.post(REGISTER)).status_code == 404
    link = runtime.links.personal(runtime.config.event_url("talk"), address.public_id)
    assert [(await each).status_code for each in (client.get(link), admin.get("/events/talk"))] == [404, 200]
    assert await db.fetchval("SELECT count(*) FROM kind_views.events") == 0


async def test_whoever_leaves_the_group_keeps_the_seats_as_a_guest_would(group, admin, signed_in):
    mai = await signed_in("mai@example.com")
    await mai.post(REGISTER, json={"seats": 2})
    feed = await subscribe(mai)
    assert "event-talk" in events_in((await mai.get(feed)).content)
    await admin.patch(f"/api/admin/groups/{group}", json={"rule": {"course": "drawing"}})
    assert "event-talk" not in events_in((await mai.get(feed)).content)
    assert "talk" not in await agenda_of(mai)
    assert [(await mai.post(REGISTER, json={"seats": n})).status_code for n in (3, 1)] == [409, 200]
    (booking,) = (await admin.get(DOOR)).json()["items"]
    assert (booking["id"], booking["seats"], booking["outside_group"]) == ("person:mai", 1, True)


async def test_only_its_group_is_invited(group, admin, runtime, db, config):
    day, kind = date(2026, 3, 2), runtime.kinds()["event_upcoming"]
    members = await audience.members(db, config, day)
    ctx = Context(db, config, await settings.read(db, config), day, await runtime.clock.now(db), members)
    offers = list(await kind.candidates(ctx))
    assert [member.email for member, _ in offers] == ["mai@example.com"]
    assert await events.upcoming(ctx, 10) == []
    planned = [Planned(offers[0][0], "event:talk", None, (await kind.details(ctx, offers))[0])]
    assert await kind.still_valid(ctx, planned) == [True]

    text = {"subject": "Mời", "body": "{event:talk}"}
    for to, is_refused in (({"all": True}, True), ({"group_id": group}, False)):
        notice = await admin.post("/api/admin/notices", json={"to": to, "idempotency_key": "k", **text})
        to = {"everyone": True} if is_refused else to
        draft = await admin.post("/api/admin/campaigns", json={"name": "Mời", "texts": {"vi": text}, **to})
        campaign = await admin.post(f"/api/admin/campaigns/{draft.json()['id']}/submit")
        assert (notice.is_client_error, campaign.is_client_error) == (is_refused, is_refused)

    await admin.patch(f"/api/admin/groups/{group}", json={"rule": {"course": "drawing"}})
    submitted = (await runtime.catalog(db)).campaigns[f"campaign_{draft.json()['id']}"]
    assert await kind.still_valid(ctx, planned) == await submitted.still_valid(ctx, planned) == [False]
