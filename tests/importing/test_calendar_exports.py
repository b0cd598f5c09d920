"""Sessions and events from a calendar app's export. Today is Monday 2 March 2026."""

import pytest

from nhip.base.errors import InvalidError
from nhip.importing.questions import BadRowsError
from tests.support.calendar_files import MOVED, SKIPPED, WEEKLY, export
from tests.support.importing import tables_holding


@pytest.fixture
def read(timetable, load):
    return lambda entity, content, name="school.ics", **options: load(entity, content, name, **options)


async def sessions(db):
    rows = await db.fetch("SELECT * FROM sessions WHERE id LIKE 'ics-%' ORDER BY date")
    return [
        f"{row['date']:%d} {row['start_time']:%H:%M}-{row['end_time']:%H:%M} {row['mode']}" for row in rows
    ]


async def test_repeats_become_sessions_of_the_course_with_that_title(read, db):
    await read("sessions", export(WEEKLY + SKIPPED, MOVED))
    assert await sessions(db) == ["10 17:30-19:00 offline", "18 18:00-19:00 online", "31 17:30-19:00 offline"]
    first = await db.fetchrow("SELECT course_id, title, venue FROM sessions WHERE date = '2026-03-10'")
    assert tuple(first) == ("ielts", None, "Phòng 3, tầng 2")


async def test_events_of_whole_days_other_zones_and_endless_repeats(read, db):
    await read(
        "events",
        export(
            "UID:a\nSUMMARY:Trại\nDTSTART;VALUE=DATE:20260404\nDTEND;VALUE=DATE:20260406\n"
            "DESCRIPTION:Mang <b>lều</b><br>và nước &amp\\; bánh",
            "UID:b\nSUMMARY:Tokyo\nDTSTART;TZID=Tokyo Standard Time:20260410T200000\nSTATUS:CANCELLED",
            "UID:c\nSUMMARY:Khai giảng\nDTSTART:20100905T080000\nRRULE:FREQ=YEARLY",
        ),
    )
    rows = await db.fetch(
        """SELECT title, to_char(starts_at AT TIME ZONE 'Asia/Ho_Chi_Minh', 'YY-MM-DD HH24'), all_day, status
           FROM events WHERE id LIKE 'ics-%' ORDER BY starts_at"""
    )
    assert [tuple(row) for row in rows] == [
        ("Khai giảng", "25-09-05 08", False, "scheduled"),
        ("Trại", "26-04-04 00", True, "scheduled"),
        ("Tokyo", "26-04-10 18", False, "cancelled"),
        *(("Khai giảng", f"{year}-09-05 08", False, "scheduled") for year in (26, 27)),
    ]
    camp = await db.fetchrow("SELECT (ends_at - starts_at)::text, summary FROM events WHERE all_day")
    assert tuple(camp) == ("1 day", "Mang lều\nvà nước & bánh")


@pytest.mark.parametrize("entity", ["sessions", "events"])
@pytest.mark.parametrize("marked", ["PRIVATE", "CONFIDENTIAL", "private", "X-STAFF-ONLY"])
async def test_private_entries_are_left_out_and_counted(read, db, entity, marked):
    meeting = f"UID:m\nSUMMARY:Zelda's parents re: bullying\nDTSTART:20260311T080000\nCLASS:{marked}"
    series = [each.replace("class@", "own@").replace("IELTS", "Zelda") for each in (WEEKLY, MOVED)]
    one_repeat = MOVED.replace("IELTS", "Zelda alone") + f"\nCLASS:{marked}"
    content = export(
        meeting, f"{series[0]}\nCLASS:{marked}", series[1], f"{WEEKLY}\nCLASS:PUBLIC", one_repeat
    )
    report = await read(entity, content, constants={"course_id": "ielts"} if entity == "sessions" else {})
    assert report.added == 3
    assert "Private entries, which were left out: 3." in map(str, report.notes)
    assert await tables_holding(db, "Zelda") == []


async def test_a_calendar_of_private_entries_alone_adds_nothing_and_says_why(read):
    report = await read("sessions", export(f"{WEEKLY}\nCLASS:PRIVATE"))
    assert (report.added, "left out: 1." in " ".join(map(str, report.notes))) == (0, True)


async def test_other_line_ends_and_a_fold_inside_a_letter_change_nothing(read):
    await read("sessions", export(WEEKLY))
    letter = "ò".encode()
    folded = b"\xef\xbb\xbf" + export(WEEKLY).replace(letter, letter[:1] + b"\r\n " + letter[1:])
    for content in (folded, *(export(WEEKLY).replace(b"\r\n", end) for end in (b"\n", b"\r", b"  \r\n"))):
        assert (await read("sessions", content)).unchanged == 4


@pytest.mark.parametrize(
    ("entity", "content", "cause"),
    [
        ("people", export(WEEKLY), "is a calendar"),
        ("events", b"id,title\n1,Not a calendar", "not a whole iCalendar"),
        ("events", export(WEEKLY, MOVED)[:-40], "not a whole iCalendar"),
        ("events", export(WEEKLY.replace("WEEKLY", "SECONDLY")), "more than once a day"),
        ("events", export(WEEKLY.replace("Asia/Ho_Chi_Minh", "Mars/Olympus")), "Mars/Olympus"),
        ("events", export(WEEKLY.replace("20260310T173000", "soon")), '"IELTS" on 2026-03-10: its dates'),
        ("events", export(WEEKLY + "\nEXDATE:never"), '"IELTS" on 2026-03-10: its dates'),
        ("sessions", export(WEEKLY.replace("20260310T190000", "20260312T190000")), "a day or more"),
    ],
    ids=range(8),
)
async def test_what_cannot_be_read_is_named(read, entity, content, cause):
    with pytest.raises(InvalidError, match=cause):
        await read(entity, content)


async def events(db):
    rows = await db.fetch(
        """SELECT title, to_char(starts_at AT TIME ZONE 'Asia/Ho_Chi_Minh', 'MM-DD HH24'), all_day, ends_at
           FROM events WHERE id LIKE 'ics-%' ORDER BY starts_at"""
    )
    return [tuple(row) for row in rows]


async def test_the_ways_of_outlook_and_of_apps_with_one_uid(read, db):
    whole_day = "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"
    report = await read(
        "events",
        export(
            "UID:a\nSUMMARY:Training\nDTSTART;TZID=Tokyo Standard Time:20260401T000000\n"
            f"DTEND;TZID=Tokyo Standard Time:20260402T000000\n{whole_day}",
            f"UID:b\nSUMMARY:Fair\nDTSTART:20260402T170000Z\nDTEND:20260403T170000Z\n{whole_day}",
            "UID:c\nSUMMARY:Band\nDTSTART:20260406T080000\nRRULE:FREQ=WEEKLY;COUNT=2;BYDAY=MO, WE",
            *(f"UID:1\nSUMMARY:{title}\nDTSTART:202605{n}T100000" for n, title in enumerate("ABB", 11)),
            "UID:d\nSUMMARY:Talk\nDTSTART:20260601T100000\nSEQUENCE:1",
            "UID:d\nSUMMARY:Talk\nDTSTART:20260602T100000\nSEQUENCE:2",
            "UID:e\nDTSTART:20260622T100000",
        ),
    )
    assert await events(db) == [
        ("Training", "04-01 00", True, None),
        ("Fair", "04-03 00", True, None),
        *(("Band", f"04-0{day} 08", False, None) for day in (6, 8)),
        *((title, f"05-{n} 10", False, None) for n, title in enumerate("ABB", 11)),
        ("Talk", "06-02 10", False, None),
    ]
    assert "(no title) on 2026-06-22" in str(report.cautions[0])


async def test_a_bad_entry_is_named_by_its_date_and_can_be_skipped_without_cancelling_it(read, db):
    talk = "UID:t\nSUMMARY:Talk\nDTSTART:20260410T100000"
    await read("events", export(talk))
    later = export(f"{talk}\nEXDATE:never", "UID:f\nSUMMARY:Fair\nDTSTART:20260411T100000")
    with pytest.raises(BadRowsError, match=r'school.ics: "Talk" on 2026-04-10: its dates'):
        await read("events", later)
    assert len(await events(db)) == 1
    report = await read("events", later, skip_bad_rows=True)
    assert (report.added, report.refused, report.ended) == (1, 1, 0)
