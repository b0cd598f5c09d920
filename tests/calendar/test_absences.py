"""Hùng teaches IELTS on Tuesday, Wednesday and Thursday evening. Lan has Drawing on Wednesday evening."""

import itertools

import pytest

from tests.support.forms import submit
from tests.support.timetable import agenda_of

CLOSURES = "/api/admin/closures"
AWAY = {"mentor_id": "hung", "date": "2026-03-03", "last_date": "2026-03-05", "message": "Hùng is ill."}
SNOW = {"date": "2026-03-04", "message": "Snow."}
AS_PLANNED = {"s1": "hung", "s2": "hung", "s3": "hung"}


@pytest.fixture(autouse=True)
async def week(timetable, db):
    await db.execute("UPDATE people SET locale = 'en'; UPDATE people SET role = 'mentor' WHERE id = 'dung'")
    for id_, course, day in (("s2", "ielts", 4), ("s3", "ielts", 5), ("d0", "drawing", 4)):
        await timetable.add("sessions", id=id_, course_id=course, date=f"2026-03-0{day}", start_time="19:00")


@pytest.fixture
def close(admin):
    keys = itertools.count()

    async def close(body, **more):
        made = await admin.post(CLOSURES, json=body | more | {"idempotency_key": str(next(keys))})
        assert made.status_code == 201, made.text
        return made.json()

    return close


@pytest.fixture
def reverse(admin):
    async def reverse(closure, **body):
        done = await admin.post(f"{CLOSURES}/{closure['id']}/reverse", json=body)
        assert done.status_code == 200, done.text

    return reverse


@pytest.fixture
def mailed(timetable, smtp):
    """The mail since the last call, by reader, of which each has one at most."""

    async def mailed():
        await timetable.wait(minutes=10)
        mails = {mail.to.partition("@")[0]: mail for mail in smtp.mails}
        assert len(mails) == len(smtp.mails)
        smtp.clear()
        return mails

    return mailed


async def ielts(db):
    """Who teaches each session, or None while it is cancelled."""
    query = (
        "SELECT id, CASE status WHEN 'scheduled' THEN mentor_id END FROM calendar_items WHERE course_id = $1"
    )
    return dict(await db.fetch(query, "ielts"))


async def test_everyone_gets_one_mail_for_all_of_it_and_one_when_it_is_taken_back(
    close, reverse, mailed, admin, db, signed_in
):
    await db.execute("INSERT INTO sessions (id, course_id, date) VALUES ('s9', 'ielts', '2026-03-06')")
    made = await close(AWAY, substitute_id="lan", substitutes={"s2": None})
    mails = await mailed()
    assert sorted(mails) == ["an", "binh", "hung", "lan", "mai"]
    counts = {
        who: [
            mails[who].text.count(words)
            for words in ("instead of Phạm Hùng", "Cancelled:", "now teach", "no longer")
        ]
        for who in ("mai", "hung", "lan")
    }
    assert counts == {"mai": [2, 1, 0, 0], "hung": [0, 1, 0, 2], "lan": [0, 0, 2, 0]}
    report = (await admin.get(f"{CLOSURES}/{made['id']}")).json()
    assert (report["reach"]["told"], report["households"], report["session_ids"]) == (3, 3, ["s2"])
    lan = await signed_in("lan@example.com")
    assert sorted(await agenda_of(lan)) == ["d0", "d1", "s1", "s3"]
    assert "mai" not in await mailed()

    await reverse(made)
    mails = await mailed()
    assert mails["mai"].text.count("Phạm Hùng teaches this session.") == 2
    assert (mails["lan"].text.count("no longer"), mails["hung"].text.count("now teach")) == (2, 2)
    assert sorted(await agenda_of(lan)) == ["d0", "d1"]
    assert (
        await db.fetchval(
            "SELECT count(*) FROM sessions WHERE mentor_id IS NOT NULL OR status <> 'scheduled'"
        )
        == 0
    )


async def test_a_family_that_never_got_word_of_the_substitute_hears_nothing_of_it(close, reverse, mailed):
    await reverse(await close(AWAY, substitute_id="dung"))
    assert not {"mai", "an", "binh", "dung"} & {*await mailed()}


@pytest.mark.parametrize("substitute", [None, "dung"])
@pytest.mark.parametrize("made_first", ["away", "snow"])
@pytest.mark.parametrize("reversed_first", ["away", "snow"])
async def test_a_closure_inside_an_absence_and_either_reversed(
    close, reverse, mailed, db, substitute, made_first, reversed_first
):
    bodies, made = {"away": AWAY | {"substitute_id": substitute}, "snow": SNOW}, {}
    for name in sorted(bodies, key=lambda name: name != made_first):
        made[name] = await close(bodies[name])
        await mailed()
    away = dict.fromkeys(AS_PLANNED, substitute)
    assert await ielts(db) == away | {"s2": None}
    await reverse(made.pop(reversed_first))
    assert await ielts(db) == (away if reversed_first == "snow" else AS_PLANNED | {"s2": None})
    mai = (await mailed()).get("mai")
    if reversed_first == "snow":
        assert "Đỗ Dũng teaches this session instead" in mai.text if substitute else mai is None
    else:
        assert "Wednesday" not in mai.text
    await reverse(*made.values())
    assert (await ielts(db), "Wednesday" in (await mailed())["mai"].text) == (AS_PLANNED, True)


async def test_a_substitute_is_found_later_and_then_is_away_herself(close, reverse, mailed, db):
    first = await close(AWAY)
    await mailed()
    second = await close(AWAY, substitute_id="dung")
    assert (await mailed())["mai"].text.count("Đỗ Dũng teaches") == 3
    await close(AWAY, mentor_id="dung", substitutes={"s1": "lan"})
    assert await ielts(db) == {"s1": "lan", "s2": None, "s3": None}
    await reverse(second)
    assert await ielts(db) == dict.fromkeys(AS_PLANNED)
    await reverse(first)
    assert await ielts(db) == AS_PLANNED


async def test_the_form_shows_the_substitutes_clashes_and_each_session_can_differ(editor, db):
    page = await editor.get("/admin/away?mentor_id=hung&date=2026-03-03&last_date=2026-03-05&lang=en")
    preview = await submit(editor, page, "closure", message="Ill", **{"for": "by:lan", "for.s3": "keep"})
    assert "Vũ Lan also teaches “Vẽ màu nước”" in preview.text and await ielts(db) == AS_PLANNED
    again = await submit(editor, preview, "closure", press="back")
    preview = await submit(editor, again, "closure", **{"for.s2": "cancel"})
    assert 'id="clashes"' not in preview.text
    done = await submit(editor, preview, "closure")
    assert await ielts(db) == {"s1": "lan", "s2": None, "s3": "hung"}
    assert "still on: 1" in done.text and "Phạm Hùng is away" in (await editor.get("/admin/today")).text


@pytest.mark.parametrize("path", ["/admin/closures?", "/admin/away?mentor_id=hung&"])
async def test_the_second_of_two_people_is_told_and_makes_nothing(admin, editor, db, mailed, path):
    async def preview(client, last):
        page = await client.get(f"{path}date=2026-03-03&last_date=2026-03-0{last}&lang=en")
        return await submit(client, page, "closure", message=f"Until {last}")

    first, same, longer = await preview(admin, 4), await preview(editor, 3), await preview(editor, 5)
    await submit(admin, first, "closure")
    assert "Someone has done this already" in (await submit(editor, same, "closure")).text
    refused = await submit(editor, longer, "closure")
    assert (refused.status_code, "Until 5" in refused.text) == (409, True)
    assert await db.fetchval("SELECT count(*) FROM closures") == 1
    assert "Until 4" in (await mailed())["mai"].text


async def test_a_range_that_began_yesterday_and_is_reversed_half_way(close, reverse, mailed, db, set_clock):
    await set_clock("2026-03-04T06:00")
    made = await close(SNOW, date="2026-03-03", last_date="2026-03-07")
    assert sorted(made["session_ids"]) == ["d0", "d1", "s2", "s3"]
    assert (await mailed())["mai"].text.count("Cancelled:") == 2
    await set_clock("2026-03-05T06:00")
    await reverse(made)
    assert await ielts(db) == AS_PLANNED | {"s2": None}


async def test_a_silent_closure_and_its_reversal_mail_only_when_asked(
    close, reverse, mailed, admin, calendar_mail
):
    await reverse(await close(SNOW, tell=False))
    assert await mailed() == {}
    await reverse(await close(SNOW, tell=False), tell=True)
    assert "on again" in (await mailed())["mai"].subject
    made = await close(SNOW, tell=False)
    assert (made["households"], await mailed()) == (0, {})
    await admin.post(f"{CLOSURES}/{made['id']}/tell", json={})
    assert "Snow." in (await mailed())["mai"].text
    await admin.post(f"{CLOSURES}/{made['id']}/tell", json={})
    assert await mailed() == {}


async def test_who_was_mailed_a_cancellation_hears_that_a_silent_closure_is_reversed(close, reverse, mailed):
    away, holiday = await close(AWAY), await close(SNOW, tell=False)
    await mailed()
    await reverse(away)
    await mailed()
    await reverse(holiday)
    assert sorted(await mailed()) == ["an", "binh", "hung", "mai"]


async def test_no_file_undoes_a_closure_or_a_substitute(close, reverse, load, db):
    away = await close(AWAY, substitute_id="dung", session_ids=["s1"])
    snow = await close(SNOW)
    rows = "s1,ielts,2026-03-03\ns2,ielts,2026-03-04\ns3,ielts,2026-03-04\nnew,ielts,2026-03-04\n"
    text = "id,course_id,date,status,mentor_id\n" + rows.replace("\n", ",scheduled,\n")
    report = await load("sessions", text, overwrite=True)
    assert (await ielts(db), len(report.cautions)) == ({"s1": "dung", "s2": None, "s3": None, "new": None}, 2)
    await reverse(snow)
    await reverse(away)
    assert await ielts(db) == AS_PLANNED | {"new": "hung"}


async def test_what_a_file_adds_to_an_absence_is_cancelled_until_she_is_back(close, reverse, load, db):
    away = await close(AWAY, session_ids=["s1", "s2"])
    await load("sessions", "id,course_id,date\nwed,ielts,2026-03-04\nthu,ielts,2026-03-05\n")
    learner = await db.fetchval("SELECT name FROM people WHERE id = 'an'")
    sheet = "Student,Instrument,Teacher,Day,Time,Minutes,First lesson,Last lesson\n"
    await load("timetable", sheet + f"{learner},Piano,Phạm Hùng,Wednesday,15:00,30,2026-03-04,2026-03-11\n")
    query = "SELECT ARRAY(SELECT to_char(date, 'DD') FROM sessions WHERE status = 'cancelled' ORDER BY date)"
    assert await db.fetchval(query) == ["03", "04", "04", "04"]
    await reverse(away)
    assert await db.fetchval(query) == []


async def test_a_mentor_who_is_back_is_not_called_her_substitutes_substitute(close, reverse, editor):
    first = await close(AWAY, substitute_id="dung")
    second = await close(AWAY, mentor_id="dung")
    await reverse(first)
    assert "Substitute:" not in (await editor.get(f"/admin/closures/{second['id']}?lang=en")).text


async def test_bad_input_changes_nothing(admin, db):
    for change, status in (
        ({"mentor_id": "nobody"}, 400),
        ({"mentor_id": None, "substitute_id": "lan"}, 400),
        ({"substitute_id": "hung"}, 400),
        ({"substitute_id": "mai"}, 400),
        ({"last_date": "2026-03-02"}, 400),
        ({"last_date": "2028-03-02"}, 400),
        ({"substitutes": {"d0": "dung"}}, 409),
        ({"mentor_id": "dung"}, 409),
    ):
        answer = await admin.post(CLOSURES, json=AWAY | {"idempotency_key": "k"} | change)
        assert answer.status_code == status, change
    assert (await ielts(db), await db.fetchval("SELECT count(*) FROM closures")) == (AS_PLANNED, 0)
    assert (await admin.post(CLOSURES, json=AWAY | {"idempotency_key": "k"})).status_code == 201
    other = AWAY | {"idempotency_key": "k", "substitute_id": "lan"}
    assert (await admin.post(CLOSURES, json=other)).status_code == 409


async def test_private_lessons_are_one_box_a_mentor_and_all_and_none_need_no_script(timetable, editor, db):
    for who in ("an", "chi"):
        await timetable.add("courses", id=who, title="Piano", mentor_id="dung", private_learner_id=who)
        await timetable.add("sessions", id=who, course_id=who, date="2026-03-04", start_time="15:00")
    page = await editor.get("/admin/closures?date=2026-03-04")
    assert page.text.index('name="message"') < page.text.index('name="course_ids"')
    none = await submit(editor, page, "closure", message="Snow", press="none")
    every = await submit(editor, none, "closure", press="all")
    assert [each.text.count(" checked") for each in (page, none, every)] == [3, 0, 3]
    await submit(editor, await submit(editor, every, "closure", course_ids=None), "closure")
    assert await db.fetchval("SELECT session_ids FROM closures") == ["an", "chi"]


async def test_a_reversal_gives_weekly_runs_their_days_and_leaves_a_holiday_free(close, reverse, admin, db):
    async def add_run(start):
        run = {"course_id": "ielts", "first_date": "2026-03-10", "weeks": 3, "start_time": start}
        assert (await admin.post("/api/admin/sessions", json=run)).status_code == 201

    await add_run("10:00")
    made = await close(SNOW, date="2026-03-10", last_date="2026-03-17")
    await add_run("15:00")
    holiday = {"name": "Fair", "first_day": "2026-03-17"}
    assert (await admin.post("/api/admin/holidays?update_runs=true", json=holiday)).status_code == 201
    await reverse(made)
    query = """SELECT to_char(date + start_time, 'DD HH24') FROM sessions
               WHERE date > '2026-03-09' AND status = 'scheduled'"""
    assert sorted(row[0] for row in await db.fetch(query)) == [
        "10 10",
        "10 15",
        "24 10",
        "24 15",
    ]


@pytest.mark.parametrize("closure", [SNOW, AWAY], ids=["closure", "absence"])
@pytest.mark.parametrize(
    "steps", ["close add reverse remove", "close add remove reverse", "add close remove reverse"]
)
async def test_a_session_is_on_again_once_neither_a_holiday_nor_a_closure_is_left(
    close, reverse, admin, db, closure, steps
):
    run = {"course_id": "ielts", "first_date": "2026-03-10", "weeks": 3, "start_time": "10:00"}
    await admin.post("/api/admin/sessions", json=run)
    for step in steps.split():
        if step == "close":
            made = await close(closure, date="2026-03-10", last_date="2026-03-17")
        elif step == "reverse":
            await reverse(made)
        elif step == "add":
            holiday = {"name": "Fair", "first_day": "2026-03-17"}
            await admin.post("/api/admin/holidays?update_runs=true", json=holiday)
        else:
            holiday_id = await db.fetchval("SELECT id FROM holidays")
            await admin.delete(f"/api/admin/holidays/{holiday_id}?update_runs=true")
        status = await db.fetchval("SELECT status FROM sessions WHERE date = '2026-03-17'")
        assert status == ("scheduled" if steps.endswith(step) else "cancelled"), step


async def test_the_console_asks_before_a_session_is_moved_to_when_its_mentor_is_away(close, editor):
    await close(AWAY, last_date="2026-03-04")
    page = await editor.get("/admin/sessions/s3?lang=en")
    asked = await submit(editor, page, "session", date="2026-03-04", start_time="10:00")
    assert "Phạm Hùng is away on Wednesday" in asked.text
