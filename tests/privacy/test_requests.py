import json
from datetime import UTC, date, datetime

import pytest

from nhip.base import addresses, audit
from nhip.base.errors import NotFoundError
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.daily.planning import partitions
from nhip.feedback import suppressions
from nhip.importing import starter_files
from nhip.importing.importer import import_folder
from nhip.privacy import disclosure, erasure, subjects, tables
from tests.support.importing import tables_holding
from tests.support.school import add

NOW = datetime(2026, 3, 2, tzinfo=UTC)
AN = "an@example.com"
# No member is named in these. A table that names one needs a foreign key to people or addresses.
IMPERSONAL = """
    calendar_entries calendar_series calendar_sources
    campaign_interruptions forecast_outcomes import_jobs import_matchings pictures
    books brakes calendar_edition calendar_writes holidays terms rollovers rollover_runs
    branding catalog_revision communities delivery_counts due_work events
    feedback_mailboxes groups holdout_experiments installation job_cases news opt_out_counts pace plan_counts
    playbooks prices quota_usage restore_mark schema_migrations settings sign_in_codes
    closure_reserve spent_challenges wrong_recovery_codes
    spent_webhook_tokens tokens units workshops
    files backup_places backup_runs downtime recovery_sheet
    erased_names distinct_courses
    alarms last_heartbeat probe_results stored_secrets
    questions text_faults text_replies
    alarm_texts last_test_text office_contact text_inbox
"""
# These hold copies with no key, and erasure has a step for each.
SCRUBBED = """
    audit_log campaign_reviews import_uploads imports notices plan_holds plan_kinds plan_runs plan_shards
    campaign_revisions campaigns notice_drafts merged_courses merged_sessions wording_revisions
    phone_numbers alerts
"""


@pytest.fixture
async def school(runtime, tmp_path, set_clock):
    await set_clock(NOW)
    starter_files.write(tmp_path / "import", date(2026, 3, 2))
    await import_folder(runtime, Scope.unlimited("test"), tmp_path / "import")


async def test_every_table_is_either_reached_by_privacy_requests_or_known_to_name_nobody(db):
    every = await db.fetch(
        """SELECT relname FROM pg_class
           WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition"""
    )
    reached = {link.table for link in await tables.links(db)}
    assert {name for (name,) in every} - reached == {*IMPERSONAL.split(), *SCRUBBED.split()}


async def test_an_export_holds_their_rows_and_no_credential_link_or_stranger(school, db, signed_in):
    await signed_in("sam@example.com")
    held = await disclosure.disclose(db, COMMAND_LINE, await subjects.by_address(db, "Sam@Example.com"))
    assert " ".join(sorted(held)) == (
        "activation_requests addresses calendar_revisions courses import_changes"
        " last_sign_ins logins memberships orders people"
        " registrations"
    )
    assert held["courses"] == [{"id": "c1", "title": "Vẽ cơ bản", "mentor_id": "p2"}]
    assert not any(secret in json.dumps(held) for secret in ("_hash", "meet.example.com", AN))


async def test_erasure_leaves_no_trace_in_any_table_old_or_new_and_harms_nobody_else(
    school, runtime, db, load, exported
):
    await load("people", "id,email\np1,an@example.net")
    subject = await subjects.by_address(db, "an@example.net")
    await db.execute("CREATE TABLE diary (author text REFERENCES people ON DELETE CASCADE, entry text)")
    await db.execute("CREATE TABLE notes (address_id bigint, entry text)")
    await add(db, "diary", author="p1", entry="Nguyễn Thị An")
    await add(db, "notes", email=AN, entry="Nguyễn Thị An")
    await db.execute(
        "INSERT INTO plan_runs (plan_date, status, mode) VALUES ('2026-03-03', 'planned', 'live')"
    )
    await add(
        db,
        "plan_kinds",
        plan_date="2026-03-03",
        sample_address_ids=list(subject.addresses),
        sample_subject="Nguyễn Thị An ơi",
    )
    await audit.record(db, NOW, "cli", "noted", AN, {"note": f"{AN} wrote, and so did dan@example.com."})
    assert {"diary", "notes", "consents", "audit_log"} <= (
        await disclosure.disclose(db, COMMAND_LINE, subject)
    ).keys()

    await erasure.erase(runtime, Scope.unlimited("test"), db, subject)
    for trace in ("Nguyễn Thị An", "an@example.net", f"{AN} ", f"{AN},", "(p1,", ",p1,"):
        assert await tables_holding(db, trace) == []
    assert await tables_holding(db, "dan@example.com") == ["audit_log"]
    assert await exported("people", "id") == ["p2", "p3", "p4"]
    with pytest.raises(NotFoundError):
        await subjects.by_address(db, AN)


async def test_an_erased_address_comes_back_opted_out_by_any_door(runtime, db, load, exported):
    people = "email,opt_out\na@example.com,{}\nb@example.com,{}\nc@example.com,\nd@example.com,"
    await load("people", people.format("complaint", "bounce"))
    for letter in "abc":
        await erasure.erase(
            runtime, Scope.unlimited("test"), db, await subjects.by_address(db, f"{letter}@example.com")
        )
    await addresses.ensure(db, runtime.secrets.address_key, "c@example.com")
    report = await load("people", people.format("", "").upper())
    assert "erased are back: 2" in str(report.notes[0])
    assert await exported("suppressions", "email", "reason") == [
        ("a@example.com", "complaint"),
        ("b@example.com", "bounce"),
        ("b@example.com", "unsubscribed"),
        ("c@example.com", "unsubscribed"),
    ]


async def test_erasing_a_child_leaves_the_parents_address_as_it_was(runtime, db, load, exported):
    await load("people", f"id,email,name\nmother,{AN},An\nchild,{AN},Khang")
    subject = await subjects.by_person(db, "child")
    assert (await disclosure.disclose(db, COMMAND_LINE, subject)).keys() == {
        "people",
        "shared_addresses",
        "import_changes",
    }
    assert await erasure.erase(runtime, Scope.unlimited("test"), db, subject) == {"people": 1}
    assert await exported("people", "id", "email", "opt_out") == [("mother", AN, "")]


async def test_erasure_reaches_notes_and_errors(runtime, db, load):
    await load("people", f"id,email,name,opt_out\n1,{AN},Nguyễn Thị An,bounce")
    await suppressions.lift(
        db, COMMAND_LINE, (await addresses.find(db, AN)).public_id, now=NOW, note="in hospital"
    )
    said = f"Nguyễn Thị An wrote from\n{AN}"
    await audit.record(db, NOW, "cli", "plan.held", "2026-03-03", {"reason": said})
    await add(db, "plan_holds", plan_date="2026-03-03", held_at=NOW, reason=said)
    await db.execute(
        """INSERT INTO plan_runs (plan_date, status, mode, error, dispatch_error, stats)
           VALUES ('2026-03-03', 'planned', 'live', $1, $1, $2)""",
        said,
        {"kind_errors": {"own": said}},
    )
    await add(db, "plan_kinds", plan_date="2026-03-03", sample_address_ids=[], preview_error=said)
    subject = await subjects.by_address(db, AN)
    assert "in hospital" in json.dumps(await disclosure.disclose(db, COMMAND_LINE, subject))
    await erasure.erase(runtime, Scope.unlimited("test"), db, subject)
    for trace in ("Nguyễn Thị An", AN, "in hospital"):
        assert await tables_holding(db, trace) == []


async def test_a_planned_mail_about_an_erased_child_is_dropped_and_no_other(runtime, db, load):
    await load(
        "people",
        f"id,email,name\nchild,{AN},Khang\nmother,{AN},An\nfather,b@example.com,Bình\nx,x@example.com,",
    )
    await load("guardians", "guardian_id,learner_id\nfather,child")
    await partitions.create(db, NOW.date())
    await db.execute(
        """WITH decided AS (
               INSERT INTO decisions (plan_date, generation, address_id, tier, segment, threshold, kind, data)
               SELECT $1, 1, id, 'hot', 'account', 0, 'own', '{"pupil": "Khang"}' FROM addresses)
           INSERT INTO plan_items (plan_date, address_id, rank, kind, ref, send_at, status)
           SELECT $1, id, id, 'own', 'r', now(), 'planned' FROM addresses""",
        NOW.date(),
    )
    await erasure.erase(runtime, Scope.unlimited("test"), db, await subjects.by_person(db, "child"))
    left = await db.fetch(
        """SELECT status, data ->> 'pupil' FROM plan_items JOIN decisions USING (address_id)
           ORDER BY address_id"""
    )
    assert list(map(tuple, left)) == [("skipped", None), ("skipped", None), ("planned", "Khang")]


async def test_a_request_about_a_former_address_names_who_had_it(db, load):
    await load("people", f"id,email\n1,{AN}")
    await load("people", "id,email\n1,an@example.net")
    subject = await subjects.by_address(db, AN)
    assert (subject.people, subject.moved_away) == ({}, ("1",))
