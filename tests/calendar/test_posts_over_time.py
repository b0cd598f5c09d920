"""What becomes of a post when its writer or its reader changes."""

from nhip.daily import tick
from nhip.notices import at_once

NOTICES = "/api/admin/notices"


async def post(client, subject, **to):
    new = {"to": to, "subject": subject, "body": "Xin chào.", "when": "roundup", "idempotency_key": str(to)}
    return f"{NOTICES}/{(await client.post(NOTICES, json=new)).raise_for_status().json()['id']}"


async def test_the_consoles_pages_outlive_a_post_that_erasure_deleted(admin, timetable, db):
    address_id = await db.fetchval("SELECT address_id FROM people WHERE id = 'mai'")
    await at_once.switch(db, address_id, True, await timetable.runtime.clock.now(db))
    await post(admin, "Riêng", learner_id="an")
    await timetable.wait()
    row_id = await db.fetchval("SELECT id FROM outbox WHERE address_id = $1", address_id)
    (await admin.delete("/api/admin/persons/an")).raise_for_status()
    for path in ("today", f"people/{address_id}", f"people/mail/{address_id}/o{row_id}"):
        page = await admin.get(f"/admin/{path}")
        assert (page.status_code, "Riêng" in page.text) == (200, False), path


async def test_an_erased_mentors_post_goes_in_the_schools_name(timetable, lan, admin, smtp, set_clock):
    await post(lan, "Mang cọ", course_id="drawing")
    (await admin.delete("/api/admin/persons/lan")).raise_for_status()
    await set_clock("2026-03-02T17:07")
    await tick.begin(timetable.runtime)
    await timetable.wait()
    (mail,) = smtp.to("hung@example.com")
    assert "Mang cọ" in mail.text
    assert not any(trace in mail.text for trace in ("Vũ Lan", "lan@", "erased"))


async def test_a_post_that_no_roundup_takes_does_not_wait_for_ever(admin, timetable, db):
    async def stage(path):
        return (await admin.get(path)).json()["post"]["stage"]

    now = await timetable.runtime.clock.now(db)
    for (address_id,) in await db.fetch("SELECT address_id FROM people WHERE id IN ('mai', 'an')"):
        await at_once.switch(db, address_id, True, now)
    had, missed = await post(admin, "Một", learner_id="an"), await post(admin, "Hai", course_id="ielts")
    await timetable.wait()
    assert await stage(had) == "waiting"
    await timetable.wait(days=1)
    assert (await stage(had), await stage(missed)) == ("gone", "waiting")
    await timetable.wait(days=7)
    assert (await stage(had), await stage(missed)) == ("gone", "expired")
