import asyncio
import json
import re

import pytest

from nhip.base.errors import InvalidError
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.importing.importer import import_folder
from nhip.importing.sources import files_in
from nhip.school import entities
from nhip.school.entities import ENTITIES
from nhip.school.exporter import export_json
from nhip.school.ingest import ingest
from nhip.school.merge import lock_records
from nhip.school.report import RefusedError
from tests.support.importing import WAITING
from tests.support.school import add


def counts(report):
    return report.added, report.changed, report.unchanged, report.refused


async def test_rows_are_added_changed_or_left_and_only_a_blank_clears(load, exported):
    await load(
        "people", "id,email,name,status,locale\n1,a@example.com,An,inactive,en\n2,b@example.com,Bình,,"
    )
    report = await load("people", "id,locale,status\n1,,\n2,,\n3,vi,")
    assert counts(report) == (1, 1, 1, 0)
    assert await exported("people", "id", "email", "name", "status", "locale", "segment", "role") == [
        ("1", "a@example.com", "An", "inactive", "", "account", "member"),
        ("2", "b@example.com", "Bình", "active", "", "account", "member"),
        ("3", "", "", "active", "vi", "account", "member"),
    ]


async def test_without_an_id_the_address_is_the_key(load, exported):
    await load("people", "id,email\n1,a@example.com\n2,home@example.com\n3,home@example.com")
    text = "email,name\nA@example.com,An\nnew@example.com,Mới\nhome@example.com,Nhà"
    assert counts(await load("people", text, matches={"address": "skip"})) == (1, 1, 0, 0)
    assert counts(await load("people", text, matches={"address": "3"})) == (0, 1, 2, 0)

    await load("communities", "slug,name\nart,Fine Arts")
    await load("memberships", "person_id,community\nA@Example.com,ART\nNew@example.com,fine arts")
    assert await exported("memberships", "person_id") == ["1", "new@example.com"]


async def test_bad_rows_refuse_the_file_unless_skipped_and_a_dry_run_writes_nothing(load, db):
    text = "id,email\n1,a@example.com\n2,nonsense\n1,a@example.com\n1,other@example.com"
    with pytest.raises(RefusedError) as refusal:
        await load("people", text)
    assert str(refusal.value).splitlines()[:2] == [
        'people.csv row 3: "nonsense" is not an email address (column email)',
        'people.csv row 5: "1" is in row 2 too, with other values (column id)',
    ]
    assert counts(await load("people", text, skip_bad_rows=True, dry_run=True)) == (1, 0, 1, 2)
    for table in ("people", "addresses", "audit_log"):
        assert await db.fetchval(f"SELECT count(*) FROM {table}") == 0
    assert counts(await load("people", text, skip_bad_rows=True)) == (1, 0, 1, 2)
    assert await db.fetchval("SELECT array_agg(email) FROM addresses") == ["a@example.com"]


async def test_what_only_the_database_knows_is_refused_by_row_and_column(load, db):
    await add(db, "people", id="pupil")
    await load("events", "id,slug,title,starts_at,ends_at\ne,e,E,2026-03-02 19:00,2026-03-02 20:00")
    for entity, text, problem in [
        ("courses", "id,slug,title,community\nc,c,C,nowhere", '"nowhere" is not among the communities'),
        ("courses", "id,slug,title,mentor_id\nc,c,C,pupil", r"may teach \(column mentor_id\)"),
        ("guardians", "guardian_id,learner_id\npupil,pupil", "their own guardian"),
        ("events", "id,slug,title,starts_at\ne,e,E,2026-03-09 19:00", "would end before it starts"),
    ]:
        with pytest.raises(RefusedError, match=f"row 2: .*{problem}"):
            await load(entity, text)


@pytest.mark.parametrize(
    ("entity", "header", "ended"),
    [
        ("guardians", "learner_id,guardian_id", "revoked"),
        ("enrollments", "person_id,course_id", "withdrawn"),
        ("memberships", "person_id,community", "ended"),
    ],
)
async def test_replace_ends_what_is_missing_and_only_a_stated_status_revives_it(
    load, exported, db, entity, header, ended
):
    await load("people", "id\na\nb\nx")
    await add(db, "courses", id="x")
    await add(db, "communities", slug="x")
    await load(entity, f"{header}\na,x\nb,x")
    assert (await load(entity, f"{header}\na,x")).missing == 1
    with pytest.raises(RefusedError, match="none can be skipped"):
        await load(entity, f"{header},status\na,x,\nb,x,actve", replace=True, skip_bad_rows=True)
    assert (await load(entity, f"{header}\na,x", replace=True, end_all=True)).ended == 1

    report = await load(entity, f"{header},status\na,x,\nb,x,")
    assert await exported(entity, "status") == ["active", ended]
    assert f"stay {ended}" in str(report.notes[0])
    await load(entity, f"{header},status\nb,x,active")
    assert await exported(entity, "status") == ["active", "active"]


async def test_options_that_cannot_apply_are_refused(load):
    for options, cause in [
        ({"replace": True}, "Replacing is for"),
        ({"mapping": {"id": "nmae"}}, '"nmae" is not a column'),
        ({"mapping": {"Ho ten": "name"}}, 'No heading is "Ho ten"'),
    ]:
        with pytest.raises(InvalidError, match=cause):
            await load("people", "id\n1", **options)


async def test_a_new_home_replaces_the_old_and_an_enrolment_is_dated_when_its_status_moves(
    load, exported, db, set_clock
):
    await load("people", "id\np")
    await load("communities", "slug,name\na,A\nb,B")
    await load("memberships", "person_id,community,home\np,a,yes")
    await load("memberships", "person_id,community,home\np,b,yes")
    assert await exported("memberships", "home") == ["false", "true"]

    await add(db, "courses", id="c")
    for day, status, dated in (("02", "", "02"), ("05", "active", "02"), ("09", "paused", "09")):
        await set_clock(f"2026-03-{day}T09:00")
        await load("enrollments", f"person_id,course_id,status\np,c,{status}")
        assert (await exported("enrollments", "changed_at"))[0].startswith(f"2026-03-{dated}")


async def test_a_stale_file_does_not_undo_later_activity(load, exported):
    stale = "id,last_seen_at\np,2025-01-01 08:00"
    await load("people", stale)
    await load("activity", "person_id,type,at\np,lesson,2025-02-01 08:00\np,visit,2025-02-03 08:00")
    assert not (await load("people", stale)).wrote
    assert await exported("people", "last_seen_at", "last_learning_at") == [
        ("2025-02-03T08:00:00+07:00", "2025-02-01T08:00:00+07:00")
    ]


async def test_imported_mail_is_evidence_only_if_its_file_tracks_and_never_counts_as_sent_by_us(
    load, db, export_text
):
    await load("history", "email,kind,sent_at,ref\na@example.com,journey_day,2025-01-01 01:00,journey:1")
    await load(
        "history",
        "email,kind,sent_at,opened_at,clicked_at\n"
        "a@example.com,news,2025-01-02,,\na@example.com,news,2025-01-03,2025-01-04,\na@example.com,news,2025-01-05,,2025-01-05",
    )
    assert not (await load("history", await export_text("history"))).wrote
    rows = await db.fetch(
        "SELECT extract(day FROM day), weight, engaged_at IS NOT NULL FROM deliveries ORDER BY 1"
    )
    assert [tuple(row) for row in rows] == [
        (1, None, False),
        (2, 0, False),
        (3, pytest.approx(0.6), True),
        (5, 1, True),
    ]
    assert await db.fetchval("SELECT ref FROM sent_refs") == "journey:1"
    assert (
        await db.fetchval(
            "SELECT (SELECT count(*) FROM quota_usage) + (SELECT count(*) FROM delivery_counts)"
        )
        == 0
    )


async def test_a_moved_session_reaches_the_calendar(load, db):
    await load("courses", "id,slug,title\nc,c,C")
    await load("sessions", "id,course_id,date\ns,c,2099-01-01")
    await load("sessions", "id,course_id,date\ns,c,2099-01-02")
    assert await db.fetchval("SELECT sequence FROM calendar_revisions") == 1


async def test_an_export_runs_no_formula_holds_no_paid_answer_and_imports_back(load, export_text):
    await load("courses", 'id,slug,title\nc,c,"=HYPERLINK(""http://example.com"")"')
    await load("units", "id,course_id,title,answer\nu,c,@home,SECRET")
    assert "'=HYPERLINK" in await export_text("courses")
    assert "'@home" in (units := await export_text("units"))
    assert "SECRET" not in units
    assert not (await load("units", units)).wrote


async def test_a_folder_goes_in_whole_or_not_at_all(runtime, db, tmp_path):
    (tmp_path / "People.csv").write_text("id\n1")
    (tmp_path / "~$People.xlsx").write_text("a spreadsheet's lock file")
    (tmp_path / "guardians.csv").write_text("guardian_id,learner_id\n1,2")
    with pytest.raises(RefusedError, match=r"guardians\.csv row 2"):
        await import_folder(runtime, Scope.unlimited("test"), tmp_path)
    assert await db.fetchval("SELECT count(*) FROM people") == 0


@pytest.mark.parametrize(("name", "cause"), [("supressions.csv", "Rename"), ("people.xlsx", "a second file")])
def test_a_folder_never_passes_over_a_file(tmp_path, name, cause):
    (tmp_path / "people.csv").touch()
    (tmp_path / name).touch()
    with pytest.raises(InvalidError, match=cause):
        files_in(tmp_path)


async def test_an_import_cut_off_while_merging_leaves_nothing(load, db):
    async with db.transaction():
        # It gets as far as the people, with their addresses already written.
        await db.execute("LOCK people IN SHARE MODE")
        importing = asyncio.create_task(load("people", "id,email\n1,a@example.com"))
        while not (pid := await db.fetchval(WAITING)):
            await asyncio.sleep(0.01)
        await db.execute("SELECT pg_terminate_backend($1)", pid)
        assert isinstance((await asyncio.gather(importing, return_exceptions=True))[0], Exception)
    assert await db.fetchval("SELECT count(*) FROM addresses") == 0
    assert (await load("people", "id,email\n1,a@example.com")).added == 1


async def test_imports_at_the_same_moment_add_each_row_once(load, db):
    text = "email,kind,sent_at\na@example.com,news,2025-01-01"
    async with db.transaction():
        await lock_records(db)
        both = asyncio.gather(load("history", text), load("history", text))
        while len(await db.fetch(WAITING)) < 2:
            await asyncio.sleep(0.01)
    assert sorted(report.added for report in await both) == [0, 1]


async def test_each_column_of_the_schools_tables_can_be_imported(db):
    for entity in ENTITIES.values():
        stored = await db.fetch(
            "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0", entity.name
        )
        if stored and entity.name != "consents":
            # Only a booking sets a course's booker.
            assert {row[0] for row in stored} - {"file_values", "booker_id"} == entity.values().keys()


async def test_someone_imported_by_address_takes_their_id_and_keeps_their_records(load, exported):
    await load("people", "email,name\na@example.com,An\nb@example.com,Bình\nc@example.com,Chi")
    await load("guardians", "guardian_id,learner_id\na@example.com,b@example.com")
    text = "id,email,name,status\n1,a@example.com,An,\n2,b@example.com,Bình,inactive\n3,c@example.com,Bé Na,"
    report = await load("people", text)
    assert (report.added, report.changed, report.unchanged) == (1, 2, 0)
    assert await exported("people", "id") == ["1", "2", "3", "c@example.com"]
    assert await exported("guardians", "guardian_id", "learner_id") == [("1", "2")]
    assert not (await load("people", text)).wrote


async def test_a_contact_who_opens_an_account_is_one_person(load, exported):
    await load("people", "email,name,segment,opt_out\na@example.com,An,legacy,yes")
    await load("people", "id,email,name\n1,a@example.com,AN")
    assert await exported("people", "id", "segment", "opt_out") == [("1", "account", "unsubscribed")]


@pytest.mark.parametrize("name", ["Al;=1+1", "Al;'=1+1", 'Al;"@SUM(1)', "=1;-2;+3"])
async def test_an_export_starts_no_formula_after_a_semicolon(load, export_text, db, name):
    await db.execute("INSERT INTO people (id, name) VALUES ('1', $1)", name)
    text = await export_text("people")
    assert not any(cell.lstrip('"').startswith(tuple("=+-@")) for cell in re.split("[,;]", text))
    assert (await load("people", text)).unchanged == 1


def test_a_folder_passes_over_no_file_that_is_named_after_an_entity(tmp_path):
    for name in ("people.csv", "suppressions.txt", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for _, path in files_in(tmp_path)] == ["people.csv", "suppressions.txt"]


async def test_a_json_export_goes_back_through_ingest_unchanged(load, runtime, db):
    await load("people", "id,name,created_at,profile_complete\n1,=An,2026-03-02 19:00,yes\n2,,,")
    people = entities.named("people")
    rows = json.loads(
        "".join([piece async for piece in export_json(db, COMMAND_LINE, people, runtime.config.school.zone)])
    )
    assert (rows[0]["name"], rows[0]["profile_complete"], rows[1]["name"]) == ("=An", True, None)
    assert (await ingest(runtime, people, rows, actor="test")).unchanged == 2
