import pytest

from tests.support.timetable import ROOM, events_in


@pytest.fixture
def config_changes(site_url):
    return {"school": {"public_url": site_url}}


async def texts(page, selector):
    return [" ".join(text.split()) for text in await page.locator(selector).all_inner_texts()]


@pytest.mark.slow
async def test_a_parent_a_mentor_and_a_learner_on_a_phone(timetable, page, browse_as, client):
    await page.set_viewport_size({"width": 360, "height": 740})
    await timetable.change("UPDATE sessions SET title = repeat('Một tên buổi rất dài ', 8) WHERE id = 's1'")

    await browse_as("mai@example.com")
    await page.goto("/calendar")
    assert await texts(page, "#agenda .when") == ["THỨ 3 03.03 19:00 - 20:30"]
    assert await texts(page, "#agenda .badge") == ["Lê An", "Lê Bình"]
    assert await page.get_by_role("link", name="Vào phòng").get_attribute("href") == ROOM
    card = await page.locator("#agenda .when").bounding_box()
    assert card["width"] == card["height"]
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await page.get_by_role("button", name="Lấy link của tôi").click()
    url = await page.locator("#feed-url").inner_text()
    assert await page.get_by_role("link", name="Apple").get_attribute("href") == url.replace(
        "http", "webcal", 1
    )
    assert list(events_in((await client.get(url)).content)) == ["session-s1"]
    await page.goto("/calendar")
    await page.get_by_role("button", name="Thu hồi link").click()
    await page.locator(":popover-open form button").click()
    await page.get_by_role("status").wait_for()
    assert (await client.get(url)).status_code == 404

    await browse_as("hung@example.com")
    await page.goto("/calendar?lang=en")
    assert await texts(page, "#agenda .badge") == ["You teach", "Phạm Chi"]

    await browse_as("an@example.com")
    await page.goto("/calendar")
    assert await texts(page, "#open-events h3") == ["Luyện nói"]
    await page.get_by_role("button", name="Take a seat").click()
    await page.get_by_role("status").wait_for()
    assert await texts(page, "#agenda .badge") == ["Lê An", "You have a seat"]
    assert await page.locator("#open-events").count() == 0


@pytest.mark.slow
async def test_an_admin_runs_a_course_and_an_event_from_the_console(timetable, page, browse_as, db):
    async def press(name):
        async with page.expect_navigation():
            await page.get_by_role("button", name=name).click()

    async def fields_shown():
        return [
            name for name in ("meeting_url", "venue", "address") if await page.is_visible(f"[name={name}]")
        ]

    await browse_as("admin@example.org")
    await page.goto("/admin/courses/ielts?lang=en")
    assert await fields_shown() == ["meeting_url"]
    await page.check("#course [value=offline]")
    assert await fields_shown() == ["venue", "address"]
    await page.fill("[name=venue]", "Room 3")
    await page.select_option("[name=mentor_id]", label="Vũ Lan")
    await press("Save changes")
    course = await db.fetchrow("SELECT mode, venue, address, mentor_id FROM courses WHERE id = 'ielts'")
    assert tuple(course) == ("offline", "Room 3", None, "lan")

    await page.fill("[name=start_time]", "08:00")
    await page.check("[name=weekdays][value='7']")
    await press("Preview the sessions")
    await press("Yes, save it")
    assert await db.fetchval("SELECT count(*) FROM sessions WHERE extract(isodow FROM date) = 7") == 8

    await page.goto("/admin/sessions/s1")
    assert await fields_shown() == ["venue", "address"]
    await page.fill("[name=date]", "2026-03-04")
    await press("Save changes")
    await page.goto("/admin/sessions/s1")
    await page.get_by_role("button", name="Cancel the session").click()
    await press("Yes, go ahead")
    await page.goto("/admin/events/talk")
    await page.fill("[name=capacity]", "12")
    await press("Save changes")
    edits = await db.fetch(
        "SELECT detail -> 'fields' FROM audit_log WHERE subject IN ('s1', 'talk') ORDER BY id"
    )
    assert [row[0] for row in edits] == [["date"], ["status"], ["capacity"]]


@pytest.mark.slow
async def test_the_office_closes_a_day_from_a_phone(timetable, page, browse_as, smtp):
    await timetable.add("sessions", course_id="drawing", date="2026-03-03", start_time="09:00")
    smtp.refuse("550 5.1.1 No such user", to="binh@example.com")
    await page.set_viewport_size({"width": 360, "height": 740})
    await browse_as("admin@example.org")
    await page.goto("/admin/closures?lang=en")
    await page.get_by_role("link", name="Tomorrow").click()
    await page.get_by_label("Vẽ màu nước").uncheck()
    await page.get_by_label("The reason").fill("Bão số 3, các con ở nhà.")
    await page.get_by_role("button", name="See who will be told").click()
    await page.get_by_text("2 households").wait_for()
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await page.get_by_role("button", name="Cancel the classes and tell them").click()
    await page.get_by_role("link", name="Look again").wait_for()
    await timetable.wait()
    await page.get_by_role("link", name="Look again").click()
    # Bình's own address was refused, but his mother has the mail.
    await page.get_by_text("Told, but have not pressed “Got it”: 2").click()
    assert await texts(page, "main details strong") == ["Lê An, Lê Bình", "Phạm Hùng"]
    assert "binh@example.com · Their mail server refused it" in await page.inner_text("#told")
    assert await texts(page, ".reach strong") == ["2 / 2", "0", "0"]
    assert ["Bão số 3" in mail.text for mail in smtp.mails] == [True] * 3

    await page.get_by_role("button", name="Reverse the closure").click()
    await page.get_by_role("button", name="Yes, go ahead").click()
    await page.get_by_text("Sessions put back: 1.").wait_for()
    await timetable.wait()
    assert [mail.subject for mail in smtp.mails[3:]] == ["Vẫn học: IELTS"] * 3


@pytest.mark.slow
async def test_a_stranger_books_and_the_office_sees_her_at_the_door(timetable, page, browse_as, smtp):
    await timetable.change(
        "UPDATE events SET public = true, mode = 'offline', venue = 'Sân trường', capacity = 4"
    )
    await page.set_viewport_size({"width": 360, "height": 740})
    await page.goto("/events?lang=en")
    await page.get_by_role("link", name="Book a seat").click()
    await page.get_by_label("Your email").fill("khach@example.net")
    await page.get_by_label("Your name").fill("Ngô Khánh")
    await page.get_by_label("How many").select_option("3")
    await page.get_by_role("button", name="Take a seat").click()
    await page.get_by_text("Now look in your inbox").wait_for()
    await timetable.wait()
    await page.goto(next(link for link in smtp.mails[0].links if "token=" in link))
    await page.get_by_role("button", name="Confirm my seat").click()
    await page.get_by_text("You have 3 seats").wait_for()
    await page.get_by_label("How many").select_option("2")
    await page.get_by_role("button", name="Change the booking").click()
    await page.get_by_text("You have 2 seats").wait_for()

    await browse_as("admin@example.org")
    await page.goto("/admin/events/talk")
    await page.get_by_role("link", name="Door list").click()
    await page.emulate_media(media="print")
    await page.locator("#registered").wait_for()
    assert await texts(page, "#registered td:not(.box)") == ["Ngô Khánh Guest khach@example.net", "2"]
    assert not await page.is_visible(".side")
