"""A mentor writes to her own families, in her own name."""

from uuid import uuid4

import pytest

from nhip.notices import mentor_rules
from tests.support.due import run_due
from tests.support.forms import submit

NOTICES = "/api/admin/notices"


def notice(**to):
    return {"to": to, "subject": "Hello", "body": "Bring a pencil.", "idempotency_key": str(uuid4())}


@pytest.fixture
def write(runtime, smtp):
    """Sends a notice, and returns the first part of each address that got it."""

    async def send(client, **to):
        smtp.clear()
        response = await client.post(NOTICES, json=notice(**to))
        assert response.status_code == 201, response.text
        await run_due(runtime)
        return {mail.to.partition("@")[0] for mail in smtp.mails}

    return send


async def test_it_goes_in_her_name_with_replies_to_her_and_the_office_reads_it(hung, viewer, write, smtp):
    assert await write(hung, course_id="ielts") == {"mai", "an", "binh"}
    [mail] = smtp.to("mai@example.com")
    assert "Phạm Hùng" in mail.header("From")
    assert "hung@" not in mail.header("From")
    assert mail.header("Reply-To") == "hung@example.com"
    assert "Bring a pencil." in (await viewer.get(f"{NOTICES}/1")).text


async def test_she_reaches_only_the_families_that_she_teaches(hung, substitute, write, db):
    assert await write(hung, learner_id="an") == {"mai", "an"}
    assert await write(substitute, session_id="s2") == {"mai", "an", "binh"}
    # A course whose term is long over still names him.
    await db.execute(
        """UPDATE courses SET mentor_id = 'hung' WHERE id = 'drawing';
           UPDATE sessions SET date = '2025-12-01' WHERE id = 'd1'"""
    )
    assert await write(hung, mentor_id="hung") == {"mai", "an", "binh"}
    others = [{"course_id": "drawing"}, {"course_id": "none"}, {"learner_id": "chi"}, {"mentor_id": "lan"}]
    for to in (*others, {"all": True}, {"event_id": "talk"}, {"session_id": "d1"}):
        assert (await hung.post(NOTICES, json=notice(**to))).status_code == 403, to
    for to in ({"course_id": "ielts"}, {"session_id": "s1"}, {"learner_id": "an"}, {"mentor_id": "thu"}):
        assert (await substitute.post(NOTICES, json=notice(**to))).status_code == 403, to
    assert [each["id"] for each in (await substitute.get(NOTICES)).json()["items"]] == [2]
    assert (await substitute.get(f"{NOTICES}/1")).status_code == 403
    assert (await hung.post(f"{NOTICES}/2/stop")).status_code == 403


@pytest.mark.parametrize(
    "loss",
    [
        "UPDATE guardians SET status = 'revoked' WHERE learner_id = 'an'",
        "UPDATE addresses SET suppressed_at = now(), suppression_reason = 'complaint' WHERE email ~ '^mai@'",
    ],
)
async def test_a_child_whose_guardians_cannot_be_mailed_gets_nothing(hung, editor, write, db, loss):
    await db.execute(loss)
    assert "an" not in await write(hung, course_id="ielts")
    assert "Lê An" in (await hung.get(f"{NOTICES}/1")).json()["unreachable"]
    assert "an" in await write(editor, course_id="ielts")


async def test_she_cannot_make_it_urgent_use_fields_or_pass_a_stop(hung, admin):
    async def status(**more):
        return (await hung.post(NOTICES, json=notice(course_id="ielts") | more)).status_code

    assert await status(urgent=True) == 403
    assert await status(body="You gave {field:gift|nothing}.") == 400
    assert (await admin.post("/api/admin/emails/orchestrator/stop-all")).is_success
    assert await status(despite_stop=True) == 403


async def test_her_notices_have_a_daily_limit(hung, lan, change_settings, set_clock, monkeypatch, db):
    async def status(client=hung, course_id="ielts"):
        return (await client.post(NOTICES, json=notice(course_id=course_id))).status_code

    await change_settings(daily_quota=30)
    assert [await status() for _ in range(3)] == [201, 201, 429]
    assert await db.fetchval("SELECT count(*) FROM outbox") == 6
    await set_clock("2026-03-03T00:01")
    assert await status() == 201
    monkeypatch.setattr(mentor_rules, "MOST_A_DAY", 1)
    assert [await status(lan, "drawing") for _ in range(2)] == [201, 429]


async def test_she_writes_in_the_composer(hung):
    editor = await hung.get("/admin/notices/new?learner=an", follow_redirects=True)
    assert "Vẽ" not in editor.text
    assert (await hung.post("/api/admin/files?filename=a.pdf", content=b"%PDF-1 %%EOF")).status_code == 201
    confirm = await submit(hung, editor, "writing", **{"subject.vi": "Hello", "body.vi": "Bring a pencil."})
    sent = await submit(hung, confirm, "/send")
    assert sent.url.path == "/admin/notices/1"
    assert "Lê An" in sent.text


async def test_an_editor_writes_to_her_own_families_as_their_mentor(hung, write, db, smtp):
    await db.execute("INSERT INTO staff SELECT address_id, 'editor' FROM people WHERE id = 'hung'")
    await db.execute("UPDATE guardians SET status = 'revoked' WHERE learner_id = 'an'")
    for to in ({"course_id": "ielts"}, {"session_id": "s1"}, {"mentor_id": "hung"}):
        assert await write(hung, **to) == {"mai", "binh"}
        assert smtp.mails[0].header("Reply-To") == "hung@example.com"
    assert "lan" in await write(hung, course_id="drawing")
    assert "Hùng" not in smtp.mails[0].header("From")
    urgent = await hung.post(NOTICES, json=notice(course_id="ielts") | {"urgent": True})
    assert urgent.json()["recipients"] == 4
