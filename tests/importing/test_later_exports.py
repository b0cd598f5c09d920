"""A calendar's series are matched once, and a later export changes what it made. Today is 2 March 2026."""

import io

import pytest

from nhip.base.errors import InvalidError
from nhip.base.permissions import Scope
from nhip.importing import undo
from nhip.importing.importer import import_streams
from nhip.importing.questions import Topic, UnansweredError
from nhip.importing.reading.calendar_export import series_key
from nhip.importing.reading.options import Options
from nhip.importing.sources import Source, named
from tests.support.calendar_files import MOVED, SKIPPED, WEEKLY, export
from tests.support.forms import submit
from tests.support.importing import finish_imports

OFFICE = Scope.unlimited("test")
CHESS = WEEKLY.replace("class@", "chess@").replace("IELTS", "Chess").replace("0310", "0312")
FAIR = "UID:fair\nSUMMARY:Fair\nDTSTART:20260411T100000"
BREAK = "UID:break\nSUMMARY:Spring break\nDTSTART;VALUE=DATE:20260323\nDTEND;VALUE=DATE:20260328"
AS_FIRST = ["10 17:30", "17 17:30", "24 17:30", "31 17:30"]


@pytest.fixture
def read(timetable, load):
    return lambda entity, content, name="school.ics", **options: load(entity, content, name, **options)


async def classes(db, course="ielts"):
    rows = await db.fetch(
        "SELECT * FROM sessions WHERE id LIKE 'ics-%' AND course_id = $1 ORDER BY date", course
    )
    return [f"{r['date']:%d} {r['start_time']:%H:%M}{' off' * (r['status'] == 'cancelled')}" for r in rows]


async def id_on(db, day):
    return await db.fetchval(f"SELECT id FROM sessions WHERE course_id = 'ielts' AND date = '2026-03-{day}'")


async def undo_last(runtime, db):
    return await undo.undo(
        runtime, OFFICE, await db.fetchval("SELECT max(id) FROM imports WHERE undone_at IS NULL")
    )


async def test_the_console_suggests_no_event_for_a_class_and_remembers_the_answers(
    timetable, editor, runtime, db
):
    async def upload(*entries):
        file = {"file": ("school.ics", export(*entries))}
        return await editor.post(
            "/admin/import", files=file, data={"entity": "events"}, follow_redirects=True
        )

    page = await upload(WEEKLY, CHESS, FAIR, BREAK)
    await submit(editor, await submit(editor, page, "/series"), "/check")
    await finish_imports(runtime)
    assert await classes(db) == ["10 17:30", "17 17:30", "31 17:30"]
    assert await classes(db, "chess") == ["12 17:30", "19 17:30", "02 17:30"]
    assert await db.fetchval("SELECT array_agg(title) FROM events WHERE id LIKE 'ics-%'") == ["Fair"]
    assert await db.fetchval("SELECT last_day - first_day FROM holidays") == 4

    page = await upload(WEEKLY, MOVED, CHESS, BREAK)
    check = await editor.get(f"{page.url}/check")
    assert all(words in check.text for words in ("Đã dời: 1", "Đã huỷ: 1", "Fair"))

    assert (await undo_last(runtime, db)).kept == 0
    for rows in ("holidays", "calendar_sources", "calendar_entries", "courses WHERE id = 'chess'"):
        assert not await db.fetchval(f"SELECT count(*) FROM {rows}")


async def test_a_script_stops_on_a_series_and_a_one_off_event_is_asked_again_once_it_repeats(read, db):
    with pytest.raises(UnansweredError) as asked:
        await read("calendar", export(WEEKLY, CHESS, FAIR, BREAK))
    suggested = {question.about: question.word for question in asked.value.questions}
    assert (suggested, await classes(db)) == (
        {"Chess": "new", "Fair": "event", "Spring break": "holiday"},
        [],
    )
    with pytest.raises(InvalidError, match='title "Chest"'):
        await read("calendar", export(CHESS), matches={"Chest": "skip", "all": "event"})
    await read("calendar", export(CHESS, FAIR), matches={"chess": "drawing", "all": "suggested"})
    assert (await read("events", export(CHESS, FAIR))).unchanged == 5
    with pytest.raises(UnansweredError, match="Fair"):
        await read("calendar", export(CHESS, f"{FAIR}\nRRULE:FREQ=WEEKLY"))


@pytest.mark.parametrize(("first", "days"), [("0317", (17, 24, 31, 7)), ("0319", (19, 26, 2, 9))])
async def test_this_and_following_is_four_moves_and_one_mail(
    read, timetable, calendar_mail, smtp, db, first, days
):
    await read("calendar", export(WEEKLY.replace("COUNT=4", "COUNT=5")))
    rest = (
        WEEKLY.replace("class@", "class_R20260317T103000@").replace("0310", first).replace("T1730", "T1800")
    )
    report = await read("calendar", export(WEEKLY.replace("COUNT=4", "COUNT=1"), rest))
    assert (report.added, report.changed, report.ended) == (0, 4, 0)
    assert await classes(db) == ["10 17:30", *(f"{day:02} 18:00" for day in days)]
    await timetable.wait(minutes=30)
    (mail,) = smtp.to("mai@example.com")
    assert (mail.text.count("18:00"), "huỷ" in mail.text) == (4, False)


async def test_changes_to_two_courses_are_one_mail(read, load, timetable, calendar_mail, smtp, db):
    await read("calendar", export(WEEKLY, CHESS), matches={"Chess": "new"})
    learners = await db.fetch("SELECT person_id FROM enrollments WHERE course_id = 'ielts'")
    await load("enrollments", "person_id,course_id\n" + "".join(f"{one},chess\n" for (one,) in learners))
    await read("calendar", export(WEEKLY + SKIPPED, CHESS.replace("T1730", "T1800")))
    await timetable.wait(minutes=30)
    (mail,) = smtp.to("mai@example.com")
    assert "IELTS" in mail.text and "Chess" in mail.text


async def test_a_deleted_repeat_is_cancelled_and_comes_back(read, runtime, db):
    await read("sessions", export(WEEKLY))
    assert (await read("sessions", export(WEEKLY + SKIPPED))).ended == 1
    assert await classes(db) == ["10 17:30", "17 17:30", "24 17:30 off", "31 17:30"]
    await read("sessions", export(WEEKLY))
    assert await classes(db) == AS_FIRST
    await undo_last(runtime, db)
    assert "24 17:30 off" in await classes(db)
    await read("sessions", export(WEEKLY))
    assert await classes(db) == AS_FIRST


async def test_new_titles_and_new_uids_keep_their_records(read, db):
    await read("calendar", export(WEEKLY, FAIR), matches={"Fair": "event"})
    retitled = [
        WEEKLY.replace("IELTS", "Exam class"),
        MOVED.replace("IELTS", "Mock test"),
        FAIR.replace("Fair", "Fête"),
    ]
    report = await read("calendar", export(*retitled))
    assert (report.added, report.changed, report.ended) == (0, 5, 0)
    assert await db.fetchval("SELECT title FROM sessions WHERE date = '2026-03-18'") == "Mock test"
    renumbered = export(*(entry.replace("UID:", "UID:2") for entry in retitled))
    report = await read("calendar", renumbered, "download (2).ics")
    assert (report.unchanged, report.wrote) == (5, False)


async def test_an_entry_that_turns_private_is_withdrawn(read, db):
    entries = [WEEKLY.replace("IELTS", "Zelda"), FAIR]
    await read("calendar", export(*entries), matches={"Zelda": "ielts", "Fair": "event"})
    await read("calendar", export(*(f"{entry}\nCLASS:PRIVATE" for entry in entries)))
    rows = await db.fetch("SELECT DISTINCT status, title, meeting_url FROM sessions WHERE id LIKE 'ics-%'")
    assert [tuple(row) for row in rows] == [("cancelled", None, None)]
    assert await db.fetchval("SELECT status FROM events WHERE title = 'Fair'") == "draft"


async def test_a_short_file_cancels_nothing_unasked_and_another_calendar_nothing_at_all(read, runtime, db):
    await read("calendar", export(WEEKLY, CHESS, name="Calendar"), matches={"Chess": "new"})
    assert (await read("events", export(FAIR, name="Calendar"))).ended == 0
    short = export(CHESS, name="Calendar")
    with pytest.raises(UnansweredError, match='4, such as "IELTS" on 2026-03-10') as asked:
        await read("calendar", short)
    assert asked.value.questions[0].topic is Topic.WHOLE_CALENDAR
    await read("calendar", short, partial=True)
    assert await classes(db) == AS_FIRST
    assert (await read("calendar", short, end_all=True)).ended == 4


async def test_two_files_in_one_import_are_two_calendars(timetable, runtime):
    for _ in range(2):
        terms = [
            export(WEEKLY, name="Classes"),
            export(WEEKLY.replace("202603", "202605").replace("UID:", "UID:2"), name="Classes"),
        ]
        sources = [Source(named("sessions"), "a.ics", io.BytesIO(content)) for content in terms]
        reports = (await import_streams(runtime, OFFICE, sources, Options())).reports
        assert [(one.added + one.unchanged, one.ended, one.cautions) for one in reports] == [(4, 0, [])] * 2


async def test_what_the_office_did_here_stands(read, admin, db):
    await read("calendar", export(WEEKLY))
    for day, changes in (
        (10, {"status": "cancelled"}),
        (24, {"date": "2026-03-25"}),
        (31, {"start_time": "17:00"}),
    ):
        (await admin.patch(f"/api/admin/sessions/{await id_on(db, day)}", json=changes)).raise_for_status()
    closure = {"date": "2026-03-17", "message": "Bão", "idempotency_key": "k"}
    (await admin.post("/api/admin/closures", json=closure)).raise_for_status()
    assert not (await read("calendar", export(WEEKLY))).wrote

    report = await read("calendar", export(WEEKLY + SKIPPED, MOVED))
    assert await classes(db) == ["10 17:30 off", "17 17:30 off", "18 18:00", "25 17:30", "31 17:00"]
    assert "since they were moved here" in " ".join(map(str, report.cautions))


async def test_a_repeat_deleted_in_closed_days_is_not_put_back_by_their_reversal(read, admin, db):
    await read("calendar", export(WEEKLY))
    closure = {"date": "2026-03-17", "last_date": "2026-03-24", "idempotency_key": "k"}
    made = (await admin.post("/api/admin/closures", json=closure)).json()
    await read("calendar", export(WEEKLY + SKIPPED))
    (await admin.post(f"/api/admin/closures/{made['id']}/reverse", json={})).raise_for_status()
    assert await classes(db) == ["10 17:30", "17 17:30", "24 17:30 off", "31 17:30"]
    await read("calendar", export(WEEKLY))
    assert "24 17:30" in await classes(db)


async def test_a_session_that_is_here_is_found_by_its_course_and_date(read, load, db):
    await load("sessions", "id,course_id,date,start_time\nown,ielts,2026-03-17,17:00\n")
    report = await read("calendar", export(WEEKLY))
    assert (report.added, report.changed, await id_on(db, 17)) == (3, 1, "own")


async def test_among_many_courses_one_is_typed_and_a_short_file_is_confirmed(
    read, admin, runtime, db, monkeypatch
):
    async def upload(*entries):
        file = {"file": ("school.ics", export(*entries))}
        return await admin.post("/admin/import", files=file, follow_redirects=True)

    monkeypatch.setattr("web.routes.console.import_series.MENU_ITEMS", 0)
    typed = f"typed:{series_key('Chess')}"
    page = await submit(admin, await upload(WEEKLY, CHESS), "/series", **{typed: "No such course"})
    check = await submit(admin, page, "/series", **{typed: "vẽ màu nước"})
    await submit(admin, check, "/check")
    await finish_imports(runtime)
    assert len(await classes(db, "drawing")) == 4

    check = await submit(admin, await upload(CHESS), "/series")
    assert 'name="sure"' in check.text
    await submit(admin, check, "/check", sure="true")
    await finish_imports(runtime)
    assert await classes(db) == [f"{one} off" for one in AS_FIRST]
