"""The welcome: who gets it, and what its link does."""

from urllib.parse import parse_qs, urlsplit

import pytest

from nhip.members import settings
from nhip.sending import stop_all
from tests.support.forms import submit
from tests.support.timetable import events_in

API, MAI = "/api/admin/welcomes", "mai@example.com"


async def welcome(admin, **audience):
    response = await admin.post(API, json=audience)
    assert response.status_code == 200, response.text
    return response.json()


async def standings(admin):
    return {one["person_id"]: one["standing"] for one in (await admin.get(API)).json()["items"]}


def link_to(smtp, address):
    return next(link for link in smtp.to(address)[-1].links if "/welcome?" in link)


async def is_signed_in(client):
    return (await client.get("/v1/calendar/agenda")).status_code == 200


@pytest.fixture
async def link(timetable, admin, smtp):
    await welcome(admin, person_id="an")
    await timetable.wait()
    return link_to(smtp, MAI)


async def test_one_press_welcomes_each_family_that_has_not_started_once(
    timetable, admin, smtp, signed_in, viewer
):
    page = await admin.get("/admin/welcome?lang=en")
    assert "Send the welcome (2)" in page.text
    assert (await viewer.post(API, json={})).status_code == 403
    await submit(admin, page, "send")
    assert (await welcome(admin))["count"] == 0
    await timetable.wait()
    assert (await welcome(admin))["count"] == 0
    assert sorted(mail.to for mail in smtp.mails) == ["hung@example.com", MAI]
    assert (await welcome(admin, mentors=True))["count"] == 1

    await (await signed_in(MAI)).post("/sign-out")
    await timetable.wait(days=4)
    assert await standings(admin) == {"mai": "signed_in", "hung": "lapsed"}
    assert (await welcome(admin))["count"] == 1


async def test_a_group_of_learners_reaches_their_guardians_but_no_opt_out(timetable, admin, db):
    group = (await admin.post("/api/admin/groups", json={"name": "Vẽ", "rule": {"course": "drawing"}})).json()
    listed = (await admin.get(API, params={"group_id": group["id"]})).json()
    assert (listed["count"], [one["person_id"] for one in listed["items"]]) == (1, ["hung"])
    address_id = await db.fetchval("SELECT address_id FROM people WHERE id = 'hung'")
    await admin.post(f"/admin/people/{address_id}/unsubscribe")
    assert (await welcome(admin, group_id=group["id"]))["count"] == 0


@pytest.mark.parametrize("stopped", [False, True])
async def test_what_the_quota_has_no_room_for_follows_unless_all_is_stopped(
    timetable, admin, db, smtp, stopped
):
    now = await timetable.runtime.clock.now(db)
    await settings.write(db, {"daily_quota": 2}, "test", now)
    assert await welcome(admin) == {"count": 2, "later": 1}
    await timetable.wait()
    await timetable.wait(hours=1)
    assert len(smtp.mails) == 1 and (await welcome(admin))["count"] == 0
    if stopped:
        await stop_all.activate(db, "test", now)
        assert (await admin.post(API, json={})).status_code == 409
    await timetable.wait(hours=26)
    assert len({mail.to for mail in smtp.mails}) == len(smtp.mails) == 2 - stopped


async def test_the_link_outlives_a_scanner_subscribes_in_one_press_and_works_once(
    link, new_client, admin, db
):
    scanner, phone, other = new_client(), new_client(), new_client()
    await scanner.head(link)
    await scanner.get(link)
    assert not await is_signed_in(scanner) and (await standings(admin))["mai"] == "welcomed"

    await phone.get(link)
    led_to = (await phone.post(link, data={"app": "apple"})).headers["location"]
    assert led_to.startswith("webcal://") and await is_signed_in(phone)
    assert list(events_in((await other.get(urlsplit(led_to).path)).content)) == ["session-s1"]
    assert (await standings(admin))["mai"] == "subscribed"
    for app, host in (("google", "calendar.google.com"), ("outlook", "outlook.live.com")):
        assert urlsplit((await phone.post(link, data={"app": app})).headers["location"]).netloc == host

    for response in (await other.get(link + "&lang=en"), await scanner.post(link + "&lang=en")):
        assert "Sign in with a code instead" in response.text and f'value="{MAI}"' in response.text
    assert not await is_signed_in(scanner)
    (signature,) = parse_qs(urlsplit(link).query)["s"]
    for table in ("outbox", "welcomes", "deliveries", "audit_log"):
        assert not await db.fetchval(
            f"SELECT count(*) FROM {table} t WHERE strpos(t::text, $1) > 0", signature
        )


async def test_a_second_tap_whose_first_answer_was_lost_still_signs_in(link, client):
    await client.get(link)
    await client.post(link)
    del client.cookies["nhip_login"]
    await client.post(link)
    assert await is_signed_in(client)


@pytest.mark.parametrize("ending", ["time", "address", "revocation", "forgery"])
async def test_a_link_ends(timetable, link, client, load, ending):
    if ending == "time":
        await timetable.wait(days=3)
    elif ending == "address":
        await load("people", "id,email\nmai,new@example.com")
        await load("people", f"id,email\nmai,{MAI}")
    elif ending == "revocation":
        await load("guardians", "guardian_id,learner_id,status\nmai,an,revoked")
    else:
        link = link[:-2]
    assert 'action="/sign-in"' in (await client.post(link, data={"app": "apple"})).text
    assert not await is_signed_in(client)


async def test_a_revocation_stops_a_welcome_that_still_waits(timetable, admin, load, smtp):
    await welcome(admin)
    await load("guardians", "guardian_id,learner_id,status\nmai,an,revoked")
    await timetable.wait()
    assert [mail.to for mail in smtp.mails] == ["hung@example.com"]


async def test_it_opens_neither_the_console_nor_a_mentors_page(timetable, mentor_tools, admin, client, smtp):
    given = await admin.post("/admin/setup/staff", data={"email": "hung@example.com", "role": "admin"})
    assert given.status_code == 303, given.text
    await timetable.wait()
    await welcome(admin, person_id="hung")
    await timetable.wait()
    await client.post(link_to(smtp, "hung@example.com"))
    assert await is_signed_in(client)
    for path in ("/admin/people", "/admin/passkeys", "/teaching"):
        assert (await client.get(path)).headers["location"].startswith("/sign-in?")
    assert (await client.get("/api/admin/rosters/ielts")).status_code == 401
