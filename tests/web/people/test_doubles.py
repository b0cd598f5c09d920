"""Merging two people or two courses, and the list of likely doubles."""

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.importing.undo import undo
from nhip.members.groups.rules import Part
from nhip.school.doubles import references
from tests.support.forms import submit

API = "/api/admin"
ROSTER = """Student,Date of birth,Class,Parent 1,Parent 1 email
An Lê,2018-03-04,Piano,Mai Nguyễn,mai@example.com
Bi Tran,2019-05-06,Choir,Hoa Tran,hoa@example.com
"""


async def merge(client, kept, other, status=200, of="persons", **more):
    answer = await client.post(f"{API}/{of}/{kept}/merge", json={"other_id": other, **more})
    assert answer.status_code == status, answer.text
    return answer.json()


async def rows(db, query):
    return sorted(map(tuple, await db.fetch(query)))


async def followers(db):
    query = """SELECT DISTINCT email, learner_id FROM course_followers f JOIN people p ON p.id = f.person_id
               JOIN addresses a ON a.id = p.address_id"""
    return await rows(db, query)


async def test_every_column_that_names_a_record_follows_a_merge(db):
    """By foreign key or by name. An import's journal is forgotten instead, and the rest are views."""
    named = {
        "people": "(person|learner|guardian|mentor)_ids?$",
        "courses": "course_ids?$",
        "sessions": "(session|held)_ids?$",
    }
    for record, pattern in named.items():
        found = await db.fetch(
            """SELECT relname::text, attname::text FROM pg_class t JOIN pg_attribute c ON attrelid = t.oid
               WHERE relkind IN ('r', 'p') AND relnamespace = current_schema()::regnamespace
                 AND relname <> 'import_changes' AND (attname ~ $2 OR EXISTS (
                     SELECT FROM pg_constraint
                     WHERE conrelid = t.oid AND attnum = ANY(conkey) AND confrelid = $1::text::regclass))""",
            record,
            pattern,
        )
        known = [*references.REFERENCES[record], *references.IN_ARRAYS.get(record, ())]
        assert set(map(tuple, found)) == {each[:2] for each in known}


def test_every_rule_that_names_a_record_follows_a_merge():
    parts, found = [Part], set()
    for part in parts:
        parts += part.__subclasses__()
        if part.refers_to and part.refers_to[0] in references.IN_JSON:
            found.add((part.refers_to[0], part.key()))
    known = references.IN_JSON.items()
    assert set() < found <= {(record, key) for record, places in known for _, _, key in places}


async def test_nothing_of_either_is_lost_and_the_old_list_changes_nothing(editor, load, db):
    people = (
        "id,name,email,phone,tags,field:Allergy\n"
        "a,Mai Nguyễn,a@example.com,,choir,nuts\nb,Mai Nguyen,b@example.com,0912345678,donor,bees\n"
    )
    enrolments = "person_id,course_id,status\na,art,withdrawn\nb,art,active\n"
    await load("people", people)
    await load("courses", "id,slug,title\nart,art,Art")
    await load("enrollments", enrolments)
    preview = await editor.get("/admin/people/merge/a?other_id=b")
    assert "a@example.com will newly hear of these classes" in preview.text
    assert await db.fetchval("SELECT count(*) FROM people") == 2
    person = (await submit(editor, preview, "merge")).url.path
    assert person == "/admin/people/view/a"

    merged = (await editor.get(f"{API}/persons/a")).json()
    assert (merged["name"], merged["email"], merged["phone"]) == (
        "Mai Nguyễn",
        "a@example.com",
        "+84912345678",
    )
    assert (merged["tags"], merged["fields"]) == (
        ["choir", "donor"],
        {"Allergy": "nuts", "Allergy (2)": "bees"},
    )
    assert [course["status"] for course in merged["courses"]] == ["active"]
    header, _, double = people.splitlines()
    for entity, text in (
        ("people", people),
        ("people", f"{header}\n{double}\n"),
        ("people", "name,email\nMai Nguyen,b@example.com\n"),
        ("enrollments", enrolments),
    ):
        report = await load(entity, text)
        assert (report.added, report.changed) == (0, 0), text
        assert (await editor.get(f"{API}/persons/a")).json() == merged

    await load("people", "id,opt_out\nb,unsubscribed\n")
    assert await rows(db, "SELECT email FROM addresses WHERE unsubscribed_at IS NOT NULL") == [
        ("a@example.com",)
    ]
    assert (await editor.delete(f"{API}/persons/a")).status_code == 200
    assert await rows(db, "SELECT old_id FROM merged_people") == []


async def test_a_merge_outlasts_an_undo_and_a_change_in_the_old_row(editor, load, db, runtime):
    await load("families", ROSTER)
    await load("families", ROSTER.replace("An Lê", "Annie"), matches={"all": "new"})
    ids = dict(await db.fetch("SELECT name, id FROM people"))
    await merge(editor, ids["Annie"], ids["An Lê"])
    before = await followers(db)
    await undo(runtime, COMMAND_LINE, await db.fetchval("SELECT max(id) FROM imports"))
    assert await followers(db) == before
    assert not (await load("families", ROSTER.replace("2018-03-04", ""))).wrote


async def test_a_class_list_does_not_bring_back_a_child_a_parent_or_a_course(editor, load, db):
    await load("families", ROSTER)
    await load("people", "id,name,email\nchild,Annie,\nmum,Mrs N,new@example.com\n")
    await load("courses", "id,slug,title\nkeys,keys,Keyboard")
    ids = dict(await db.fetch("SELECT name, id FROM people UNION SELECT title, id FROM courses"))
    await merge(editor, "child", ids["An Lê"])
    await merge(editor, "mum", ids["Mai Nguyễn"])
    await merge(editor, "keys", ids["Piano"], of="courses")
    report = await load("families", ROSTER)
    assert (report.added, report.changed) == (0, 0)
    assert ("new@example.com", "child") in await followers(db)


@pytest.mark.parametrize(("kept", "other"), ["12", "21"])
async def test_a_list_may_keep_both_rows_of_a_child_and_of_her_mother(editor, load, db, kept, other):
    await db.execute("INSERT INTO people (id, name) VALUES ('1', 'An'), ('2', 'Annie')")
    roster = (
        "id,Student,Class,Parent,Parent email\n1,An,Art,Mai,a@example.com\n2,Annie,Judo,Ms N,b@example.com\n"
    )
    await load("families", roster)
    mothers = dict(await db.fetch("SELECT learner_id, guardian_id FROM guardians"))
    await merge(editor, kept, other)
    await merge(editor, mothers[kept], mothers[other])
    before = await rows(db, "SELECT id, name, address_id FROM people")
    assert (await load("families", roster)).added == 0
    assert await rows(db, "SELECT id, name, address_id FROM people") == before


@pytest.mark.parametrize("kept", "ab")
async def test_every_opt_out_holds_and_nothing_is_sent_again(editor, load, db, kept):
    await load("people", "id,name,email,opt_out\na,Mai,a@example.com,\nb,Mai,b@example.com,unsubscribed\n")
    await db.execute(
        """UPDATE addresses SET cadence = 'weekly', muted = '{news}' WHERE email = 'b@example.com';
           INSERT INTO class_reminder_opt_outs SELECT id, now() FROM addresses WHERE email = 'b@example.com';
           INSERT INTO sent_refs (address_id, kind, ref, day)
           SELECT id, 'campaign_1', '1', current_date FROM addresses WHERE email = 'b@example.com'"""
    )
    assert (await merge(editor, kept, "ab".replace(kept, "")))["opted_out"]
    assert await rows(
        db,
        """SELECT cadence, muted, kind FROM people JOIN addresses a ON a.id = address_id
           JOIN class_reminder_opt_outs USING (address_id) JOIN sent_refs USING (address_id)""",
    ) == [("weekly", ["news"], "campaign_1")]


@pytest.mark.parametrize("kept", ["dad", "twin"])
async def test_a_guardian_who_is_revoked_under_either_record_is_barred_at_both_addresses(
    editor, family, load, db, kept
):
    await load("people", "id,name,email\ntwin,Minh,twin@example.com\n")
    await load("guardians", "guardian_id,learner_id,status\ntwin,kim,revoked\n")
    await merge(editor, kept, {"dad": "twin", "twin": "dad"}[kept])
    await load("guardians", "guardian_id,learner_id,status\ntwin,kim,revoked\ndad,kim,active\n")
    assert await followers(db) == [("ha@example.com", "kim")]
    barred = "SELECT DISTINCT email FROM barred_addresses JOIN addresses ON id = address_id"
    assert await rows(db, barred) == [("minh@example.com",), ("twin@example.com",)]


async def test_a_childs_bars_hold_for_her_double(editor, family, load, db):
    await load("people", "id,name\ntwin,Kimmy\n")
    await load("guardians", "guardian_id,learner_id,status\nmum,twin,revoked\n")
    await merge(editor, "kim", "twin")
    assert await followers(db) == [("minh@example.com", "kim")]


async def test_a_minor_stays_one_and_is_not_merged_with_her_guardian(editor, family, load):
    await load("people", "id,name,birth_date\nold,Vy,1990-01-01\nyoung,Vi,2020-01-01\n")
    merged = await merge(editor, "old", "young")
    assert (merged["is_minor"], merged["person"]["birth_date"]) == (True, "2020-01-01")
    await merge(editor, "dad", "kim", 409)
    await merge(editor, "dad", "dad", 400)
    await merge(editor, "dad", "nobody", 404)


async def test_no_mailbox_rises_by_a_merge(editor, viewer, family, load, db):
    await load(
        "people",
        "id,name,email,segment,role\nstranger,Someone,who@example.com,legacy,\n"
        "teacher,Thu,thu@example.com,,mentor\nlodger,Tú,khanh@example.com,,\n",
    )
    await merge(viewer, "stranger", "mum", 403)
    assert (await merge(editor, "stranger", "mum"))["person"]["email"] == "ha@example.com"
    await merge(editor, "other", "stranger", 409)
    assert await db.fetchval("SELECT count(*) FROM people WHERE id = 'stranger'") == 1
    person = (await merge(editor, "other", "teacher"))["person"]
    assert (person["email"], person["role"]) == ("thu@example.com", "mentor")


async def test_merged_courses_keep_their_sessions_places_and_groups(editor, family, load, db):
    courses = "id,slug,title,mode,venue\none,one,Piano,offline,P1\ntwo,two,Keys,offline,P2\n"
    sessions = (
        "id,course_id,date,start_time,venue\n"
        "s1,one,2099-01-05,17:00,Hall\ns2,two,2099-01-05,17:00,Hall\ns3,two,2099-01-12,17:00,\n"
    )
    await load("courses", courses)
    await load("sessions", sessions)
    await load("enrollments", "person_id,course_id\nkim,one\nkim,two\nother,two")
    await editor.post(f"{API}/groups", json={"name": "Rest", "rule": {"not": {"course": "two"}}})
    await db.execute("UPDATE sessions SET status = 'cancelled' WHERE id = 's2'")
    assert "Make them agree first" in (await editor.get("/admin/merge-course/one?other_id=two")).text
    await db.execute("UPDATE sessions SET status = 'scheduled'")
    await submit(editor, await editor.get("/admin/merge-course/one?other_id=two"), "merge")

    for _ in range(2):
        items = await rows(db, "SELECT id, course_id, venue FROM calendar_items")
        assert items == [("s1", "one", "Hall"), ("s3", "one", "P2")]
        assert await rows(db, "SELECT id, venue FROM courses WHERE id <> 'art'") == [("one", "P1")]
        assert await rows(db, "SELECT id FROM calendar_revisions WHERE expected IS NOT NULL") == []
        await load("courses", courses)
        await load("sessions", sessions)
    assert await rows(db, "SELECT person_id FROM enrollments WHERE course_id = 'one'") == [
        ("kim",),
        ("other",),
    ]
    assert await db.fetchval("SELECT rule FROM groups WHERE name = 'Rest'") == {"not": {"course": "one"}}


async def test_only_an_empty_course_is_deleted(editor, family, load, db):
    await load("courses", "id,slug,title\nnew,new,Drums\nruled,ruled,Judo")
    await editor.post(f"{API}/groups", json={"name": "Judo", "rule": {"course": "ruled"}})
    answers = [await editor.delete(f"{API}/courses/{each}") for each in ("art", "ruled", "new", "new")]
    assert [answer.status_code for answer in answers] == [409, 409, 204, 404]


async def test_likely_doubles_are_listed_until_the_office_says_otherwise(editor, family, db):
    await db.execute(
        """INSERT INTO people (id, name) VALUES ('bao', 'Do Bao'), ('ha', 'Tran Ha'), ('far', 'Kim');
           INSERT INTO people (id, name, birth_date)
           VALUES ('b', 'Bella Đỗ', '2013-08-01'), ('e', 'Ella Đỗ', '2011-08-28');
           INSERT INTO guardians VALUES ('dad', 'b'), ('dad', 'e');
           INSERT INTO guardians VALUES ('dad', 'bao')"""
    )

    async def listed():
        return [
            (pair["id"], pair["other_id"]) for pair in (await editor.get(f"{API}/doubles")).json()["items"]
        ]

    assert await listed() == [("a/b", "bao"), ("ha", "mum")]
    await editor.post("/admin/people/doubles", data={"id": "bao", "other_id": "a/b"})
    assert await listed() == [("ha", "mum")]


@pytest.mark.parametrize("asked", [True, False])
async def test_a_contacts_newsletters_go_on_or_the_page_says_that_they_stop(editor, load, db, asked):
    await load("people", "id,name,email,segment\nfan,Fan,old@example.com,legacy\n")
    await load("consents", "email,newsletter\nold@example.com,yes\n")
    page = await editor.get("/admin/people/address/fan")
    unticked = {} if asked else {"keep_consent": ""}
    saved = await submit(editor, page, "address", email="new@example.com", **unticked)
    agreed = await db.fetchval("SELECT reconnect_answer FROM addresses WHERE email = 'new@example.com'")
    assert (bool(agreed), "their newsletters stop" in saved.text) == (asked, not asked)


async def test_those_whom_no_mail_reaches_come_with_numbers_to_ring(admin, family, load, db):
    await db.execute(
        """UPDATE people SET address_id = NULL;
           UPDATE people SET phone = '+84912000003' WHERE id = 'mum';
           UPDATE people SET phone = '+84912000009' WHERE id = 'other';
           UPDATE people SET fields = '{"Parent phone": "0912 000 005", "Pupil no": "0912000006"}'
           WHERE id = 'a/b';
           INSERT INTO guardians VALUES ('other', 'kim', 'owner', 'revoked');
           INSERT INTO enrollments VALUES ('a/b', 'art')"""
    )
    day = (await db.fetchval("SELECT current_date + 30")).isoformat()
    await load("sessions", f"id,course_id,date\ns,art,{day}\n")
    closure = await admin.post(f"{API}/closures", json={"date": day, "idempotency_key": "k"})
    notice = {"to": {"course_id": "art"}, "subject": "Hi", "body": "Hi", "idempotency_key": "k"}
    await load("people", "id,name,email\nnew,Zed,zed@example.com\n")
    await load("enrollments", "person_id,course_id\nnew,art")
    sent = await admin.post(f"{API}/notices", json=notice)
    for path in (f"/admin/closures/{closure.json()['id']}", f"/admin/notices/{sent.json()['id']}"):
        page = (await admin.get(path)).text
        assert [f'href="tel:+8491200000{n}"' in page for n in (3, 5, 6, 9)] == [True, True, False, False]
