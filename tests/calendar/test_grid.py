"""The Timetable's grid. It is Monday 2 March; IELTS meets on Tuesday evening, and Drawing on Saturday."""

import re
from datetime import date, time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nhip.base.errors import NotFoundError
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.calendar.grid import hours, rows, weeks
from nhip.calendar.grid.items import GridItem
from nhip.calendar.grid.rows import By
from nhip.school.timetable import clashes
from tests.support.timetable import ROOM

MONDAY = date(2026, 3, 2)


@pytest.fixture
async def look(timetable, editor):
    async def look(**query):
        response = await editor.get("/admin/timetable", params=query | {"lang": "en"}, follow_redirects=True)
        assert response.status_code == 200, response.text
        return response.text.partition("<main")[2]

    return look


def drawn(html):
    """The words of each item, by its id."""
    links = re.findall(r'<a class="item[^>]*href="/admin/\w+/([^"]+)"[^>]*>(.*?)</a>', html, re.S)
    return {id_: " ".join(re.sub("<.*?>", "", words).split()) for id_, words in links}


def table(page):
    found = re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', page, re.S)
    return {re.sub("<.*?>", "", name): drawn(cells) for name, cells in found}


async def add_sessions(db, values):
    await db.execute(
        f"INSERT INTO sessions (id, course_id, date, start_time, end_time, mentor_id, status) VALUES {values}"
    )


async def test_the_rows_are_mentors_rooms_or_courses_and_private_lessons_share_their_subjects(look, db):
    for learner, room in (("an", "Phòng 30"), ("binh", "phòng 30")):
        await db.execute(
            """INSERT INTO courses (id, slug, title, private_learner_id, mentor_id, mode, venue)
               VALUES ($1, $1, 'Piano', $1, 'lan', 'offline', $2)""",
            learner,
            room,
        )
    await add_sessions(
        db,
        """('p1', 'an', '2026-03-04', '16:00', '16:30', NULL, 'scheduled'),
           ('p2', 'binh', '2026-03-04', '16:30', '17:00', NULL, 'scheduled')""",
    )
    shapes = {by: [(name, *ids) for name, ids in table(await look(by=by)).items()][1:] for by in By}
    assert [ids for _, *ids in shapes["mentor"]] == [["s1"], ["p1", "p2", "d1"]]
    assert shapes["room"] == [("Phòng 30", "p1", "p2"), ("Phòng 201, 5 Phố Mẫu", "d1"), ("Online", "s1")]
    assert shapes["course"] == [("IELTS", "s1"), ("Vẽ màu nước", "d1"), ("Piano (private)", "p1", "p2")]
    assert drawn(await look(of="lan"))["p1"] == "16:00 - 16:30 Lê An Piano · Phòng 30"
    assert list(drawn(await look(view="day", first="2026-03-04"))) == ["p1", "p2"]
    assert (await look(view="sheets")).count("<h2") == 2


async def test_what_is_out_of_the_ordinary_is_said_in_words(look, db):
    await db.execute("INSERT INTO enrollments (person_id, course_id) VALUES ('an', 'drawing')")
    await add_sessions(
        db,
        """('off', 'ielts', '2026-03-07', '09:00', '10:00', NULL, 'cancelled'),
           ('covered', 'ielts', '2026-03-07', '10:30', '11:00', 'lan', 'scheduled'),
           ('late', 'drawing', '2026-03-04', '23:00', '01:00', NULL, 'scheduled'),
           ('early', 'ielts', '2026-03-05', '00:30', NULL, NULL, 'scheduled')""",
    )
    await db.execute("INSERT INTO holidays (name, first_day, last_day) VALUES ('Tết', $1, $1)", MONDAY)
    page = await look()
    _, hung, lan = table(page).values()
    assert lan == {
        "late": "23:00 Vẽ màu nước ▲ Clash: same learner",
        "d1": "09:00 Vẽ màu nước",
        "covered": "10:30 IELTS ⇄ Substitute for Phạm Hùng",
    }
    assert hung["off"] == "09:00 IELTS ✕ Cancelled"
    assert "Covered by" in hung["covered"]
    assert "Tết" in page
    assert set(drawn(await look(only="clash"))) == {"talk", "late", "early"}

    await db.execute(
        """UPDATE sessions SET start_time = '10:29' WHERE id = 'covered';
           UPDATE events SET starts_at = '2026-03-07 08:30+07', mode = 'offline', venue = 'Phòng 201',
                             address = '5 Phố Mẫu'"""
    )
    words = drawn(await look())
    assert re.findall(r"same (\w+)", words["d1"]) == ["learner", "mentor", "room"]
    assert "same room" in words["talk"]


async def test_the_grid_and_a_form_find_the_same_clashes(timetable, db, config):
    async def clashing(session_id, scope=COMMAND_LINE):
        day = await db.fetchval("SELECT date FROM sessions WHERE id = $1", session_id)
        week = await weeks.read(db, scope, config, day)
        marked = {each for item, shared in week.clashes.items() if item.id == session_id for each in shared}
        assert {each.shared for each in await clashes.find(db, [session_id], config.school.zone)} == marked
        return marked

    # Over the midnight between two weeks.
    await db.execute("INSERT INTO enrollments (person_id, course_id) VALUES ('an', 'drawing')")
    await add_sessions(
        db,
        """('late', 'drawing', '2026-03-08', '23:30', NULL, NULL, 'scheduled'),
           ('early', 'ielts', '2026-03-09', '00:15', '01:00', NULL, 'scheduled')""",
    )
    assert await clashing("late", Scope("lan", course_ids=frozenset({"drawing"}))) == {"learners"}
    for dates, shared in (
        ("NULL, '2026-03-07'", set()),
        ("'2026-03-09', NULL", set()),
        ("'2026-03-08', '2026-03-08'", {"learners"}),
    ):
        await db.execute(
            f"UPDATE enrollments SET (first_day, last_day) = ({dates}) WHERE course_id = 'drawing'"
        )
        assert await clashing("late") == await clashing("early") == shared
    await db.execute("UPDATE people SET status = 'inactive' WHERE id = 'an'")
    assert not await clashing("late")

    await db.execute(
        """UPDATE events SET starts_at = '2026-03-07 08:30+07', mode = 'offline', venue = 'phòng 201',
                             address = '5 Phố Mẫu';
           UPDATE sessions SET date = '2026-03-09', start_time = '00:30', mentor_id = 'lan' WHERE id = 's1'"""
    )
    assert await clashing("d1") == {"venue"}
    assert await clashing("early") == {"course"}


async def test_before_a_term_it_opens_at_the_first_week_with_sessions(look, db, editor):
    await db.execute("UPDATE sessions SET date = date + 21")
    page = await look()
    assert set(drawn(page)) == {"s1", "d1"}
    assert "This week has no sessions." in page
    this_week = await look(first="2026-03-02", of="hung")
    assert list(drawn(this_week)) == ["talk"]
    assert "Phạm Hùng" in this_week
    assert "?first=2026-03-24&amp;of=hung" in this_week
    assert (await editor.get("/admin/timetable?of=mai")).status_code == 404


async def test_a_page_draws_a_bounded_part_and_leads_to_the_rest(look, db):
    await db.execute(
        """INSERT INTO courses (id, slug, title) SELECT n, n, 'Lớp ' || n FROM generate_series(1, 60) n;
           INSERT INTO sessions (id, course_id, date, start_time)
           SELECT n, n % 60 + 1, date '2026-03-02' + n % 7, '08:00' FROM generate_series(1, 840) n"""
    )
    pages = [drawn((await look(by="course", page=n)).partition('id="day"')[0]) for n in (1, 2, 3)]
    assert all(len(page) <= rows.MAX_ITEMS + 1 for page in pages)
    assert len(set().union(*pages)) == 843
    assert "80 more" in await look()
    assert [len(drawn(await look(view="day", of="-", page=n))) for n in (1, 2)] == [100, 20]


async def test_someone_limited_to_a_class_sees_no_other(timetable, db, config):
    scope = Scope("hung", course_ids=frozenset({"ielts"}))
    week = await weeks.read(db, scope, config, MONDAY)
    assert [item.id for item in week.sessions + week.events] == ["s1"]
    for by, key in ((By.COURSE, "drawing"), (By.MENTOR, "lan")):
        with pytest.raises(NotFoundError):
            await rows.find(db, scope, [], by, key)


async def test_a_link_pasted_as_a_room_is_not_shown(look, db):
    await db.execute("UPDATE courses SET venue = $1", "https://zoom.us/j/123456789")
    assert not re.search(f"zoom|{ROOM}", await look(by="room"))


@given(st.lists(st.tuples(st.times(), st.none() | st.times()), max_size=12))
def test_each_item_is_in_one_block_and_no_block_covers_another(times):
    items = [
        GridItem("session", str(n), MONDAY, start, end, "scheduled", "", False, None, None)
        for n, (start, end) in enumerate(sorted(times, key=lambda each: each[0]))
    ]
    bands, blocks = hours.lay_out({MONDAY: items})
    assert [item for block in blocks[MONDAY] for item in block.items] == items
    assert all(0 < block.bands <= len(bands) - block.first_band for block in blocks[MONDAY])
    assert all(a.first_band + a.bands <= b.first_band for a, b in pairwise(blocks[MONDAY]))
    assert {time(item.start_time.hour) for item in items} <= {band.hour for band in bands}


@pytest.mark.parametrize("config_changes", [{"school": {"locale": "en-US"}}])
async def test_an_american_office_reads_one_clock_format(timetable, editor):
    for path in ("/admin/timetable?of=hung", "/admin/courses/ielts", "/admin/today", "/admin/mode"):
        words = re.sub("<.*?>", " ", (await editor.get(path)).text, flags=re.S)
        assert re.search(r"\d:\d\d PM", words), path
        assert not re.findall(r"\b\d?\d:\d\d\b(?! [AP]M)", words), path
