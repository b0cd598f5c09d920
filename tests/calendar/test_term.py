"""Running a term from the console. It is Monday 2 March; IELTS meets tomorrow from 19:00 to 20:30."""

import re

import pytest

from tests.support.forms import submit
from tests.support.timetable import ROOM, agenda_of, events_in, subscribe

SESSION, EVENT, COURSE = "/admin/sessions/s1", "/admin/events/talk", "/admin/courses/ielts"
RUN = {
    "course_id": "ielts",
    "first_date": "2026-03-09",
    "weeks": 3,
    "weekdays": [1, 4],
    "start_time": "17:30",
}


@pytest.fixture
async def office(timetable, editor):
    await editor.get("/admin/courses?lang=en")
    return editor


async def fill(office, path, form, **typed):
    return await submit(office, await office.get(path), form, **typed)


def questions(page):
    found = re.search(r'<ul id="questions">(.*?)</ul>', page.text, re.S)
    return re.findall(r"<li>(.*?)</li>", found[1]) if found else []


async def times(db, where="id = 's1'"):
    rows = await db.fetch(f"SELECT * FROM sessions WHERE {where} ORDER BY date")
    return [f"{row['date']:%d} {str(row['start_time'])[:5]}-{str(row['end_time'])[:5]}" for row in rows]


async def test_the_api_makes_ids_and_slugs(timetable, editor, signed_in):
    event = {"title": "Hội chợ Đầu xuân!", "starts_at": "2026-03-05T09:00"}
    made = [await editor.post("/api/admin/events", json=event) for _ in range(2)]
    assert [(each.status_code, each.json()["slug"]) for each in made] == [
        (201, "hoi-cho-dau-xuan"),
        (201, "hoi-cho-dau-xuan-2"),
    ]
    assert (await editor.post("/api/admin/courses", json={"title": "IELTS"})).json()["id"] == "ielts-2"
    assert (await editor.post("/api/admin/courses", json={"title": "数学"})).json()["id"] == "course"
    for path, body in (
        ("events", {"title": "No start"}),
        ("courses", {}),
        ("events", event | {"community": "x"}),
    ):
        assert (await editor.post(f"/api/admin/{path}", json=body)).status_code == 400
    assert "hoi-cho-dau-xuan" in await agenda_of(await signed_in("an@example.com"), path="open-events")


async def test_a_course_is_made_filled_and_seen_without_a_file(office, signed_in):
    course = await fill(
        office, "/admin/new-course", "course", title="Cờ vua", venue="Phòng 3", mentor_id="lan"
    )
    found = await office.get(f"{course.url}?find=le%20binh")
    course = await submit(office, found, "/admin/enrollments/co-vua")
    assert all(name in course.text for name in ("Lê Bình", "Trần Thị Mai"))
    preview = await submit(office, course, "weekly", first_date="2026-03-04", weeks="2", start_time="16:00")
    assert questions(preview) == ["Sessions to add: 2, from Wednesday 4 March to Wednesday 11 March."]
    mai = await signed_in("mai@example.com")
    assert len(await agenda_of(mai, days=30)) == 1
    await submit(office, preview, "weekly")
    assert len(await agenda_of(mai, days=30)) == 3
    week = (await office.get("/admin/timetable")).text
    assert re.findall(r'class="name">([^<]+)', week) == ["Luyện nói", "IELTS", "Cờ vua", "Vẽ màu nước"]


async def test_an_event_of_several_whole_days(office, signed_in):
    days = {"starts_at": "2026-03-04T10:00", "ends_at": "2026-03-06T08:00", "all_day": "on"}
    await fill(office, "/admin/new-event", "event", title="Trại xuân", **days)
    await office.patch("/api/admin/events/trai-xuan", json={"starts_at": "2026-03-05"})
    an = await signed_in("an@example.com")
    await an.post("/v1/events/trai-xuan/register")
    event = events_in((await an.get(await subscribe(an))).content)["event-trai-xuan"]
    assert (str(event.dtstart.value), str(event.dtend.value)) == ("2026-03-05", "2026-03-08")
    assert (await office.get("/admin/timetable")).text.count(">Trại xuân<") == 3


async def test_a_run_skips_holidays_and_closed_days_and_warns_of_overlaps(office, db):
    await fill(
        office,
        "/admin/timetable/holidays",
        "holiday",
        name="Giỗ Tổ",
        first_day="2026-03-14",
        last_day="2026-03-15",
    )
    await office.post("/api/admin/closures", json={"date": "2026-03-21", "idempotency_key": "k"})
    await office.patch("/api/admin/courses/ielts", json={"mentor_id": "lan"})
    run = {"first_date": "2026-03-07", "weeks": "4", "start_time": "10:00"}
    preview = await fill(office, COURSE, "weekly", **run)
    assert "Giỗ Tổ" in preview.text
    assert questions(preview)[1:] == [
        "The mentor also teaches “Vẽ màu nước” at this time on Saturday 7 March."
    ]
    await submit(office, preview, "weekly")
    assert await times(db, "start_time = '10:00'") == ["07 10:00-None", "28 10:00-None"]


async def test_a_run_is_changed_from_a_date_onward(timetable, admin, db, calendar_mail, smtp):
    ids = [
        each["id"]
        for each in (await admin.post("/api/admin/sessions", json=RUN | {"end_time": "19:00"})).json()[
            "items"
        ]
    ]
    await admin.patch(f"/api/admin/sessions/{ids[1]}", json={"date": "2026-03-13", "onward": "weekday"})
    await admin.patch(f"/api/admin/sessions/{ids[3]}", json={"start_time": "18:00", "onward": "run"})
    assert await times(db, "date > '2026-03-08'") == [
        *(f"{day} 17:30-19:00" for day in ("09", "13", "16")),
        *(f"{day} 18:00-19:30" for day in ("20", "23", "27")),
    ]
    await timetable.wait(minutes=10)
    assert len(smtp.to("mai@example.com")) == 1


@pytest.mark.parametrize("known", [None, "by mail", "by feed"])
async def test_a_run_is_removed_only_while_nobody_knows_of_it(
    timetable, admin, db, calendar_mail, signed_in, known
):
    run = (await admin.post("/api/admin/sessions", json=RUN)).json()
    if known == "by mail":
        await admin.patch(f"/api/admin/sessions/{run['items'][0]['id']}", json={"start_time": "18:00"})
        await timetable.wait(minutes=6)
    elif known == "by feed":
        mai = await signed_in("mai@example.com")
        await mai.get(await subscribe(mai))
    answer = await admin.delete(f"/api/admin/weekly-runs/{run['run_id']}")
    assert (answer.status_code, await db.fetchval("SELECT count(*) FROM sessions")) == (
        (409, 8) if known else (204, 2)
    )


async def test_saving_over_a_cancellation_in_another_tab_is_a_conflict(office, db):
    first, second = await office.get(EVENT), await office.get(EVENT)
    await submit(office, first, "cancel-form")
    refused = await submit(office, second, "event", capacity="40")
    assert (refused.status_code, 'value="40"' in refused.text) == (409, True)
    await submit(office, refused, "event")
    assert tuple(await db.fetchrow("SELECT status, capacity FROM events")) == ("cancelled", 40)


async def test_a_new_start_keeps_the_length(office, db):
    saved = await fill(office, SESSION, "session", start_time="21:00")
    assert (await times(db), "21:00 – 22:30" in saved.text) == (["03 21:00-22:30"], True)
    await office.patch("/api/admin/sessions/s1", json={"start_time": "23:00"})
    await office.patch("/api/admin/sessions/s1", json={"start_time": "09:00"})
    assert await times(db) == ["03 09:00-10:30"]


@pytest.mark.parametrize(
    ("typed", "asked"),
    [
        ({"end_time": "08:30"}, "is 13.5 hours"),
        ({"start_time": "07:00", "end_time": "08:30"}, "from 07:00 to 08:30"),
        ({"start_time": "07:00"}, "is 13.5 hours"),
        ({"start_time": "05:30", "end_time": "07:00"}, "from 05:30 to 07:00"),
        ({"start_time": ""}, "an end and no start"),
        ({"date": "2025-03-03"}, "is in the past"),
    ],
)
async def test_a_likely_slip_is_asked_about_and_saved_once_confirmed(office, db, typed, asked):
    page = await fill(office, SESSION, "session", **typed)
    (question,) = questions(page)
    before = await db.fetchrow("SELECT * FROM sessions WHERE id = 's1'")
    assert (asked in question, await times(db), before["date"].year) == (True, ["03 19:00-20:30"], 2026)
    assert questions(await submit(office, page, "session", start_time="03:00", end_time="04:10"))
    await submit(office, page, "session")
    assert await db.fetchrow("SELECT * FROM sessions WHERE id = 's1'") != before


async def test_going_online_with_no_link_and_drafting_a_booked_event_are_asked_about(office, timetable):
    (question,) = questions(await fill(office, "/admin/sessions/d1", "session", mode="online"))
    assert "Link to follow" in question
    await timetable.add("registrations", event_id="talk", person_id="mai", seats=3)
    (question,) = questions(await fill(office, EVENT, "event", status="draft"))
    assert ("Seats taken: 3" in question, "postponed" in question) == (True, True)


async def test_an_imported_event_with_a_long_summary_can_be_cancelled(office, load, db):
    await load(
        "events", f"id,slug,title,starts_at,summary\ntalk,talk,{'T' * 450},2026-03-06 19:30:15,{'a' * 2400}"
    )
    await fill(office, EVENT, "event", status="cancelled")
    assert await db.fetchval(
        "SELECT status = 'cancelled' AND extract(second FROM starts_at) = 15 FROM events"
    )


async def test_a_sessions_message_has_a_box_for_each_language(office, admin, calendar_mail, timetable, smtp):
    await timetable.change("UPDATE people SET locale = 'es' WHERE id = 'mai'")
    await submit(admin, await admin.get("/admin/setup/languages"), "languages", languages="es")
    assert 'name="message.es"' in (await office.get(SESSION)).text
    await fill(office, SESSION, "cancel-form", message="Thầy ốm.", **{"message.es": "Está enfermo."})
    await timetable.wait(minutes=6)
    assert [mail.to for mail in smtp.mails if "Está enfermo." in mail.text] == ["mai@example.com"]
    assert sum("Thầy ốm." in mail.text for mail in smtp.mails) == 3


async def test_a_dialog_says_who_will_be_told_or_that_mail_is_off(office, calendar_mail, timetable, smtp):
    assert "2 households" in (await office.get(SESSION)).text
    await fill(office, SESSION, "cancel-form", quiet="on")
    await timetable.wait(minutes=6)
    assert smtp.mails == []
    await fill(office, SESSION, "restore-form", message="Thầy đã khoẻ.")
    await timetable.wait(minutes=6)
    assert ["Thầy đã khoẻ." in mail.text for mail in smtp.mails] == [True] * 4
    await calendar_mail(False)
    assert "Calendar mail is switched off" in (await office.get(SESSION)).text


async def test_courses_are_found_without_accents(office):
    assert [each["id"] for each in (await office.get("/api/admin/courses?q=ve MAU")).json()["items"]] == [
        "drawing"
    ]


async def test_a_mentor_of_his_own_childs_class_is_told_that_he_teaches(timetable, signed_in):
    await timetable.add("enrollments", person_id="chi", course_id="ielts")
    hung = await signed_in("hung@example.com")
    item = (await agenda_of(hung))["s1"]
    assert (item["via"], item["teaches"]) == ("guardian", True)
    page = (await hung.get("/calendar?lang=en&days=2")).text
    assert ("You teach" in page, "with Phạm Hùng" in page) == (True, False)


async def test_too_many_days_show_as_many_as_there_are(timetable, signed_in):
    await timetable.add("sessions", course_id="ielts", date="2026-04-28", title="Buổi cuối")
    an = await signed_in("an@example.com")
    assert "Buổi cuối" in (await an.get("/calendar?days=90")).text
    assert (await an.get("/calendar?days=soon")).status_code == 200


@pytest.mark.parametrize("config_changes", [{"calendar": {"meeting_links_in_feeds": False}}])
async def test_a_feed_without_links_has_none_in_its_text_either(timetable, signed_in):
    await timetable.change(f"UPDATE sessions SET title = 'Buổi 1 ({ROOM})' WHERE id = 's1'")
    an = await signed_in("an@example.com")
    event = events_in((await an.get(await subscribe(an))).content)["session-s1"]
    assert (event.summary.value, "ielts-room" in event.serialize().replace("\r\n ", "")) == (
        "IELTS: Buổi 1",
        False,
    )


async def test_every_link_on_the_offices_pages_leads_somewhere(office, timetable):
    await timetable.add("registrations", event_id="talk", person_id="mai")
    pages = [(await office.get(path)).text for path in ("/admin/timetable", COURSE, SESSION, EVENT)]
    links = {link for page in pages for link in re.findall(r'href="(/[^"]*)"', page.partition("<main")[2])}
    assert "/admin/campaigns/new?event=talk" in links
    ends = {link: await office.get(link, follow_redirects=True) for link in sorted(links)}
    assert [link for link, end in ends.items() if end.status_code != 200 or end.url.path == "/sign-in"] == []


async def test_an_event_given_by_its_dates_alone_lasts_all_day(timetable, editor):
    for last in ("2026-04-04", "2026-04-05"):
        body = {"title": "Trại", "starts_at": "2026-04-04", "ends_at": last}
        assert (await editor.post("/api/admin/events", json=body)).json()["all_day"] is True
