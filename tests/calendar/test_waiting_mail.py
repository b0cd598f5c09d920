"""Mail that waits in the outbox while its reader's relation to the class changes."""

import pytest

CLOSURE = "/api/admin/closures", {"date": "2026-03-07", "message": "Bão.", "idempotency_key": "k"}
NOTICE = (
    "/api/admin/notices",
    {"to": {"course_id": "drawing"}, "subject": "Cọ vẽ", "body": "Mang cọ.", "idempotency_key": "k"},
)


@pytest.fixture
def delayed(timetable, admin, smtp, load):
    """Queues mail, imports rows before it has gone, and returns who got it in the end."""

    async def run(call, entity, rows):
        (await admin.post(call[0], json=call[1])).raise_for_status()
        await load(entity, rows)
        await timetable.wait(minutes=1)
        await timetable.wait(minutes=20)
        return sorted(mail.to.partition("@")[0] for mail in smtp.mails)

    return run


@pytest.mark.parametrize("call", [CLOSURE, NOTICE], ids=["closure", "notice"])
@pytest.mark.parametrize(
    ("entity", "rows", "told"),
    [
        ("enrollments", "person_id,course_id,status\nchi,drawing,withdrawn", ["lan"]),
        ("guardians", "guardian_id,learner_id,status\nhung,chi,revoked", ["chi", "lan"]),
        ("people", "id,status\nhung,inactive", ["chi", "lan"]),
        ("people", "id,role\nlan,member", ["chi", "hung"]),
        ("people", "id,name\nhung,Phạm Văn Hùng", ["chi", "hung", "lan"]),
    ],
    ids=["withdrawn", "revoked", "inactive", "no longer a mentor", "renamed"],
)
async def test_it_goes_only_to_those_who_still_have_a_relation(delayed, call, entity, rows, told):
    assert await delayed(call, entity, rows) == told


async def test_a_closure_follows_a_guardian_to_his_corrected_address(delayed, smtp):
    assert await delayed(CLOSURE, "people", "id,email\nhung,right@example.com") == ["chi", "lan", "right"]
    assert all(text in smtp.to("right@example.com")[0].text for text in ("Bão.", "Phạm Chi"))


async def test_a_notice_follows_him_too(delayed):
    assert await delayed(NOTICE, "people", "id,email\nhung,right@example.com") == ["chi", "lan", "right"]


async def test_a_closure_that_has_gone_is_not_repeated_at_a_new_address(timetable, admin, load, smtp):
    await admin.post(CLOSURE[0], json=CLOSURE[1])
    await timetable.wait()
    await load("people", "id,email\nhung,right@example.com")
    await timetable.wait(minutes=20)
    assert len(smtp.mails) == 3


async def test_a_replaced_mentor_is_still_told_and_a_new_one_who_has_left_is_not(
    timetable, calendar_mail, admin, smtp, load
):
    smtp.refuse("450 4.2.1 try later")
    await admin.patch("/api/admin/sessions/s1", json={"mentor_id": "lan"})
    await timetable.wait(minutes=6)
    await load("people", "id,status\nlan,inactive")
    smtp.heal()
    await timetable.wait(minutes=20)
    assert [mail.to for mail in smtp.mails] == ["hung@example.com"]


async def test_not_even_an_overwriting_import_reopens_a_closed_day(timetable, admin, load, db):
    await admin.post(CLOSURE[0], json=CLOSURE[1])
    rows = "id,course_id,date,status\nd1,drawing,2026-03-07,"
    assert (await load("sessions", rows)).cautions == []
    await load("sessions", rows + "scheduled")
    assert await db.fetchval("SELECT status FROM sessions WHERE id = 'd1'") == "cancelled"
    report = await load("sessions", rows + "scheduled", overwrite=True)
    assert "until a closure is reversed" in str(report.cautions[0])
    assert await db.fetchval("SELECT status FROM sessions WHERE id = 'd1'") == "cancelled"
