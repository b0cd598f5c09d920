"""Private lessons. It is Monday 2 March. An and Bình are Mai's children, and Lan and Hùng teach."""

from uuid import uuid4

import asyncpg
import pytest

from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.calendar.grid import rows
from nhip.members import settings
from nhip.notices.roundups import evening
from nhip.privacy import erasure, subjects
from nhip.school.report import RefusedError
from nhip.school.timetable import private_lessons
from nhip.school.timetable.editor import editing
from nhip.school.timetable.private_lessons import Lesson
from tests.support.forms import submit
from tests.support.timetable import agenda_of, events_in, subscribe

API = "/api/admin"
PIANO = {"learner_id": "an", "subject": "Piano", "mentor_id": "lan", "weekday": 2, "start_time": "15:30"}
PIANO |= {"venue": "Phòng 1", "last_date": "2026-03-17"}


@pytest.fixture
def start(timetable, admin):
    async def start(**changes):
        made = await admin.post(f"{API}/private-lessons", json=PIANO | changes)
        assert made.status_code == 201, made.text
        return made.json()["course_id"]

    return start


async def sessions_of(db, course_id):
    return await db.fetch("SELECT * FROM sessions WHERE course_id = $1 ORDER BY date", course_id)


async def piano_in(reader, url):
    """The first lesson's title and sequence in a feed."""
    events = events_in((await reader.get(url)).content).values()
    return next((e.summary.value, e.sequence.value) for e in events if "Piano" in e.summary.value)


async def test_many_lessons_are_made_once_whatever_the_case_of_their_subject(timetable, runtime, db):
    piano, lower, violin = (
        Lesson("an", "Piano", "lan"),
        Lesson("an", "piano", "lan"),
        Lesson("binh", "Violin", None),
    )
    async with editing(runtime, COMMAND_LINE) as editor:
        ids = await private_lessons.find_or_make(editor, [piano, lower, violin])
    assert ids[piano] == ids[lower] != ids[violin]
    await db.execute("UPDATE courses SET status = 'hidden'; UPDATE enrollments SET status = 'withdrawn'")
    async with editing(runtime, COMMAND_LINE) as editor:
        assert await private_lessons.find_or_make(editor, [violin]) == {violin: ids[violin]}
    assert await private_lessons.find(db, [lower, Lesson("binh", "Piano", "lan")]) == {lower: ids[piano]}
    active = (
        "SELECT person_id FROM enrollments e JOIN courses c ON c.id = course_id WHERE e.status = c.status"
    )
    assert [row[0] for row in await db.fetch(active)] == ["binh"]


async def test_one_form_makes_a_lesson_and_sending_it_again_makes_nothing(timetable, admin, db):
    await admin.post(
        f"{API}/terms", json={"name": "Xuân", "first_day": "2026-02-02", "last_day": "2026-03-25"}
    )
    await admin.post(
        f"{API}/holidays", json={"name": "Nghỉ", "first_day": "2026-03-10", "last_day": "2026-03-10"}
    )
    form = await admin.get("/admin/new-lesson?learner_id=an&lang=en")
    typed = {
        "subject": "Piano",
        "mentor_id": "lan",
        "weekday": "2",
        "start_time": "15:30",
        "venue": "Phòng 1",
    }
    assert "Sessions: 3." in (await submit(admin, form, "lesson", **typed, minutes="45")).text
    again = await submit(admin, form, "lesson", **typed, minutes="45")
    assert "Piano with Vũ Lan" in again.text
    assert (await submit(admin, form, "lesson", **typed, minutes="60")).status_code == 409
    assert await db.fetchval("SELECT count(*) FROM sessions WHERE start_time = '15:30'") == 3

    # From the mentor's page, her usual subject, length and room are filled in.
    form = await admin.get("/admin/new-lesson?mentor_id=lan")
    page = await submit(admin, form, "lesson", learner="Lê", weekday="2", start_time="16:00")
    assert page.status_code == 400 and "Choose who is meant" in page.text
    page = await submit(admin, page, "lesson", learner_id="binh")
    assert "Nothing is saved yet" in page.text and "Piano: Lê An (Vũ Lan)" in page.text
    page = await submit(admin, page, "lesson", learner="le binh", learner_id="an", start_time="16:15")
    assert "Piano: Lê An" in page.text and "Piano: Lê Bình" in page.text
    later = await db.fetch("SELECT DISTINCT end_time::text, venue FROM sessions WHERE start_time = '16:15'")
    assert [tuple(row) for row in later] == [("17:00:00", "Phòng 1")]


@pytest.mark.parametrize(
    "bad",
    [
        {"learner_id": "lan"},
        {"learner_id": "nobody"},
        {"mentor_id": "dung"},
        {"subject": " "},
        {"start_time": None},
        {"last_date": None},
        {"last_date": "2026-03-02"},
        {"last_date": "2028-03-02"},
    ],
)
async def test_a_bad_lesson_leaves_nothing_behind(timetable, admin, db, bad):
    assert (await admin.post(f"{API}/private-lessons", json=PIANO | bad)).status_code == 400
    assert await db.fetchval("SELECT count(*) FROM courses") == 2


async def test_each_reader_has_a_title_that_follows_names_and_substitutes(start, admin, signed_in, db):
    course_id = await start()
    first = (await sessions_of(db, course_id))[0]["id"]
    await admin.patch(f"{API}/persons/mai", json={"locale": "es"})
    mai, lan = await signed_in("mai@example.com"), await signed_in("lan@example.com")
    feeds = [(each, await subscribe(each)) for each in (mai, lan)]
    assert [await piano_in(*each) for each in feeds] == [
        ("Piano con Vũ Lan (Lê An)", "0"),
        ("Piano: Lê An", "0"),
    ]
    assert "Piano con Vũ Lan" in (await mai.get("/calendar")).text
    assert (await agenda_of(lan))[first]["title"] == "Piano: Lê An"
    assert "Piano: Lê An (Vũ Lan)" in (await admin.get(f"/admin/sessions/{first}")).text

    await admin.patch(f"{API}/persons/lan", json={"name": "Vũ Thị Lan"})
    assert await piano_in(*feeds[0]) == ("Piano con Vũ Thị Lan (Lê An)", "1")
    await admin.patch(f"{API}/persons/an", json={"name": "Lê Ân"})
    assert await piano_in(*feeds[1]) == ("Piano: Lê Ân", "2")
    await admin.patch(f"{API}/sessions/{first}", json={"mentor_id": "hung"})
    titles = [item["title"] for item in (await agenda_of(mai, 10)).values() if item["course_id"] == course_id]
    assert titles == ["Piano con Phạm Hùng", "Piano con Vũ Thị Lan"]


async def test_a_reminder_and_an_ending_are_titled_for_their_readers(
    start, timetable, calendar_mail, admin, db, smtp, config, set_clock
):
    course_id = await start()
    await db.execute("UPDATE people SET locale = 'en'")
    await set_clock("2026-03-02T17:10")
    now = await timetable.runtime.clock.now(db)
    await settings.write(db, {"class_reminders": True}, "test", now)
    await evening.ask_if_due(db, config, now)
    await timetable.wait()
    assert "Piano with Vũ Lan (Lê An)" in smtp.to("mai@example.com")[0].text
    assert smtp.to("lan@example.com")[0].subject == "Tomorrow: Piano: Lê An"

    smtp.clear()
    await timetable.add("sessions", id="extra", course_id=course_id, date="2026-03-20", start_time="10:00")
    form = await admin.get(f"/admin/end-lesson/{course_id}?lang=en")
    assert "cancelled: 3." in (await submit(admin, form, "end", last_date="2026-03-03")).text
    again = await admin.post(f"{API}/private-lessons/{course_id}/end", json={"last_date": "2026-03-03"})
    assert again.json() == {"sessions_cancelled": 0}
    await timetable.wait(minutes=6)
    subjects = {mail.to: mail.subject for mail in smtp.mails}
    assert len(smtp.mails) == 3 and "Piano with Vũ Lan" in subjects["mai@example.com"]
    assert "Piano: Lê An" in subjects["lan@example.com"]
    enrolment = "SELECT status FROM enrollments WHERE course_id = $1"
    assert await db.fetchval(enrolment, course_id) == "active"
    await timetable.wait(days=2)
    assert await db.fetchval(enrolment, course_id) == "completed"


async def test_a_lesson_that_ends_before_it_begins_can_be_started_again(start, timetable, admin, db):
    course_id = await start(first_date="2026-03-10")
    assert await start(first_date="2026-03-09") == course_id and len(await sessions_of(db, course_id)) == 2
    await admin.post(f"{API}/private-lessons/{course_id}/end", json={"last_date": "2026-03-02"})
    assert {row["status"] for row in await sessions_of(db, course_id)} == {"cancelled"}
    await start(first_date="2026-03-10", weekday=3)
    await timetable.wait(days=2)
    assert await db.fetchval("SELECT status FROM enrollments WHERE course_id = $1", course_id) == "active"


async def test_no_second_learner_gets_in(start, admin, load, db):
    piano, other = await start(), await start(learner_id="binh", start_time="17:00")
    enrolment = {"person_id": "binh", "course_id": piano}
    assert (await admin.put(f"{API}/enrollments", json=enrolment)).status_code == 400
    assert (await admin.post(f"{API}/persons", json={"name": "Em", "course_id": piano})).status_code == 400
    for kept, gone in ((piano, other), ("ielts", piano), (piano, "ielts")):
        assert (await admin.post(f"/admin/merge-course/{kept}", data={"other_id": gone})).status_code == 409
    with pytest.raises(RefusedError, match="private lesson"):
        await load("enrollments", f"person_id,course_id\nbinh,{piano}")
    with pytest.raises(RefusedError, match="private lesson"):
        await load("courses", "id,slug,title,private_learner_id\nielts,ielts,IELTS,an")
    with pytest.raises(asyncpg.CheckViolationError):
        await db.execute("INSERT INTO enrollments (person_id, course_id) VALUES ('binh', $1)", piano)


async def test_a_file_of_classes_never_means_a_private_lesson(timetable, load, db):
    await load("courses", "id,title,private_learner_id\nlesson,Piano,an")
    await load("enrollments", "person_id,course_id\nan,lesson")
    await load("courses", "title,venue\nPiano,Hall")
    await load("courses", "id,title,private_learner_id\nlesson,Piano,")
    classes = "person_id,course\nan,IELTS\nbinh,IELTS\nchi,drawing\ndung,Piano\n"
    await load("enrollments", classes, replace=True)
    rows = await db.fetch(
        """SELECT person_id, private_learner_id, venue FROM enrollments e JOIN courses c ON c.id = course_id
           WHERE e.status = 'active' AND title = 'Piano' ORDER BY 1"""
    )
    assert [tuple(row) for row in rows] == [("an", "an", None), ("dung", None, "Hall")]


async def test_lists_leave_lessons_out_until_they_are_asked_for(start, admin, db):
    piano, _ = await start(), await start(learner_id="binh", mentor_id="hung")
    for path in ("courses", "people/view/chi", "people/new", "merge-course/ielts", "notices/new"):
        assert piano not in (await admin.get(f"/admin/{path}", follow_redirects=True)).text, path
    for query in ("q=vu+piano", "private=true&mentor_id=lan"):
        page = (await admin.get(f"/admin/courses?{query}")).text
        assert "Piano: Lê An (Vũ Lan)" in page and "Lê Bình" not in page
    for query, count in (("", 4), ("private=true", 2), ("private=false", 2)):
        assert len((await admin.get(f"{API}/courses?{query}")).json()["items"]) == count
    assert piano not in (await admin.get("/admin/people/doubles?of=courses")).raise_for_status().text
    assert not await db.fetchval("SELECT count(*) FROM kind_views.courses WHERE title = 'Piano'")


async def test_a_notice_or_a_group_takes_a_mentors_families_or_a_subjects(
    start, admin, timetable, smtp, load
):
    await start()
    rule = {"guardians_of": {"lessons": "piano"}}
    group = (await admin.post(f"{API}/groups", json={"name": "Piano", "rule": rule})).json()

    async def told(**to):
        smtp.clear()
        notice = {"to": to, "subject": "Hi", "body": "Hello.", "idempotency_key": str(uuid4())}
        (await admin.post(f"{API}/notices", json=notice)).raise_for_status()
        await timetable.wait()
        return sorted(mail.to.partition("@")[0] for mail in smtp.mails)

    assert await told(group_id=group["id"]) == ["mai"]
    assert await told(lessons="piano") == ["an", "lan", "mai"]
    assert await told(mentor_id="lan") == ["an", "chi", "hung", "lan", "mai"]
    await load("guardians", "guardian_id,learner_id,status\nmai,an,revoked")
    assert await told(lessons="Piano") == ["an", "lan"]


async def test_a_lesson_follows_a_merge_and_goes_with_an_erasure(
    start, timetable, calendar_mail, admin, db, smtp
):
    course_id = await start(learner_id="dung")
    (await admin.post(f"{API}/persons/chi/merge", json={"other_id": "dung"})).raise_for_status()
    assert await db.fetchval("SELECT private_learner_id FROM courses WHERE id = $1", course_id) == "chi"
    await admin.post(f"{API}/closures", json={"date": "2026-03-03", "idempotency_key": "k"})
    await erasure.erase(timetable.runtime, COMMAND_LINE, db, await subjects.by_person(db, "chi"))
    await timetable.wait()
    assert not await sessions_of(db, course_id)
    assert smtp.mails and not any("Chi" in mail.text for mail in smtp.mails)


async def test_a_lessons_own_row_in_the_grid_says_whose_it_is(timetable, db):
    await timetable.add("courses", id="own", title="Organ", mentor_id="hung", private_learner_id="an")
    row = await rows.find(db, Scope.unlimited("office"), [], rows.By.COURSE, "own")
    learner = await db.fetchval("SELECT name FROM people WHERE id = 'an'")
    assert row.name == f"Organ: {learner} (Phạm Hùng)"
