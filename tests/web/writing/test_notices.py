import asyncio
from datetime import timedelta

import pytest

from nhip.base.permissions import Scope
from nhip.daily import retention
from nhip.privacy import erasure, subjects
from nhip.sending.outbox_sender import send_due
from tests.support.forms import form_in, submit

API = "/api/admin/notices"


def notice(to, **more):
    return {
        "to": to,
        "subject": "Room change",
        "body": "{greeting}\n\nRoom **2**.",
        "idempotency_key": "k",
    } | more


async def begin(client, query=""):
    return await client.get(f"/admin/notices/new?lang=en&{query}", follow_redirects=True)


async def group_of(admin, *person_ids):
    await admin.post("/api/admin/tags", json={"tag": "choir", "person_ids": person_ids})
    return (await admin.post("/api/admin/groups", json={"name": "Choir", "rule": {"tag": "choir"}})).json()[
        "id"
    ]


def reached(smtp):
    return sorted(mail.to.partition("@")[0] for mail in smtp.mails)


@pytest.mark.parametrize(
    ("to", "who"),
    [
        ({"course_id": "ielts"}, ["an", "binh", "hung", "mai"]),
        ({"session_id": "d1"}, ["chi", "dung", "hung"]),
        ({"event_id": "talk"}, ["lan"]),
        ({"all": True}, ["an", "binh", "chi", "dung", "hung", "lan", "mai"]),
    ],
)
async def test_a_notice_goes_once_to_each_address_that_it_concerns(
    admin, timetable, runtime, db, smtp, to, who
):
    await db.execute(
        """UPDATE people SET role = 'mentor' WHERE id = 'dung';
           UPDATE sessions SET mentor_id = 'dung' WHERE id = 'd1';
           INSERT INTO registrations (event_id, person_id, status)
           VALUES ('talk', 'lan', 'registered'), ('talk', 'an', 'cancelled');
           UPDATE addresses SET unsubscribed_at = now()"""
    )
    assert (await admin.get(API + "/count", params=to)).json()["addresses"] == len(who)
    answers = await asyncio.gather(*(admin.post(API, json=notice(to)) for _ in range(2)))
    await send_due(runtime)
    assert answers[0].json() == answers[1].json() and reached(smtp) == who
    assert "/api/system/email" not in smtp.mails[0].html


async def test_a_reader_gets_their_language_and_a_shared_address_greets_the_parent(
    admin, timetable, runtime, db, smtp
):
    await db.execute(
        """UPDATE people SET address_id = (SELECT address_id FROM people WHERE id = 'mai') WHERE id = 'an';
           UPDATE people SET locale = 'en' WHERE id = 'mai'"""
    )
    texts = {"en": {"subject": "New room", "body": "{greeting}"}}
    await admin.post(API, json=notice({"course_id": "ielts"}, texts=texts))
    await send_due(runtime)
    [mail] = smtp.to("mai@example.com")
    assert (mail.subject, mail.text.splitlines()[0]) == ("New room", "Hi Mai,")
    assert smtp.to("binh@example.com")[0].subject == "Room change"


async def test_a_bad_notice_is_refused_and_a_stopped_one_ends(admin, viewer, timetable, runtime, smtp):
    course = {"course_id": "ielts"}
    for client, body, status in (
        (viewer, notice(course), 403),
        (admin, notice({}), 400),
        (admin, notice(course | {"all": True}), 400),
        (admin, notice({"course_id": "gone"}), 404),
        (admin, notice(course, subject=" "), 400),
        (admin, notice(course, body="x" * 3001), 400),
        (admin, notice(course), 201),
        (admin, notice(course, body="Another"), 409),
    ):
        assert (await client.post(API, json=body)).status_code == status, body
    [sent] = (await admin.get(API)).json()["items"]
    assert (await admin.post(f"{API}/{sent['id']}/stop")).json() == {"stopped": 4}
    await send_due(runtime)
    assert reached(smtp) == []


async def test_the_page_counts_before_and_lists_who_was_not_reached_after(
    admin, timetable, runtime, db, smtp
):
    await db.execute(
        """UPDATE people SET address_id = NULL WHERE id = 'chi';
           UPDATE addresses SET suppressed_at = now() WHERE email = 'hung@example.com'"""
    )
    editor = await begin(admin, "course=drawing")
    typed = {"subject.vi": "Đổi phòng", "body.vi": "Phòng 2\nTầng 3"}
    count = await submit(admin, editor, "writing", **typed)
    assert "1 address will get it." in count.text and "Phạm Chi" in count.text
    assert "Tầng 3" in (await admin.get(f"{count.url}/text")).text

    sent = await submit(admin, count, "/send")
    assert (await submit(admin, count, "/send", _key="another tab")).url == sent.url
    for earlier in (count, editor):
        assert (await admin.get(earlier.url, follow_redirects=True)).url == sent.url
    await send_due(runtime)
    assert reached(smtp) == ["lan"]
    assert (
        "Phạm Chi" in (await admin.get(sent.url)).text
        and "Đổi phòng" in (await admin.get("/admin/notices")).text
    )
    report = (await admin.get(f"/api{sent.url.path}")).json()
    assert (report["households"], report["reach"]["told"], report["reach"]["not_reached"]) == (2, 1, 1)
    assert "hung@example.com,suppressed" in (await admin.get(f"{sent.url}/not-reached.csv")).text


async def test_a_notice_to_a_group_goes_to_its_accounts_and_says_who_is_left_out(
    admin, timetable, runtime, db, smtp
):
    await db.execute(
        """UPDATE people SET address_id = NULL WHERE id IN ('an', 'chi');
           UPDATE people SET segment = 'legacy' WHERE id = 'dung'"""
    )
    to = {"group_id": await group_of(admin, "mai", "an", "chi", "dung")}
    count = (await admin.get(API + "/count", params=to)).json()
    assert (count["addresses"], count["contacts"], count["unreachable"]) == (1, 1, ["Phạm Chi"])
    assert (await admin.post(API, json=notice({"group_id": 99}))).status_code == 404
    assert (await admin.post(API, json=notice(to))).json()["about"] == "Choir"
    await send_due(runtime)
    assert reached(smtp) == ["mai"]


@pytest.mark.parametrize(("method", "body"), [("PATCH", {"rule": {"all": []}}), ("DELETE", None)])
async def test_a_waiting_notice_keeps_its_groups_rule_and_spares_whoever_leaves(
    admin, timetable, runtime, smtp, method, body
):
    group = await group_of(admin, "mai", "lan")
    sent = (await admin.post(API, json=notice({"group_id": group}))).json()
    assert (await admin.request(method, f"/api/admin/groups/{group}", json=body)).status_code < 300
    await admin.post("/api/admin/tags", json={"tag": "choir", "person_ids": ["lan"], "remove": True})
    await admin.post("/api/admin/tags", json={"tag": "choir", "person_ids": ["hung"]})
    await send_due(runtime)
    assert reached(smtp) == ["mai"]
    assert "Choir" in (await admin.get(f"/admin/notices/{sent['id']}")).text


async def test_every_language_is_shown_and_only_what_was_shown_goes(admin, timetable, runtime, db, smtp):
    group = await group_of(admin, "mai")
    editor = await begin(admin, f"group={group}")
    typed = {"subject.vi": "Nghỉ", "body.vi": "Nghỉ hôm nay", "body.en": "No choir today"}
    assert "In English: The subject is empty" in (await submit(admin, editor, "writing", **typed)).text
    shown = await submit(admin, editor, "writing", **typed, **{"subject.en": "Off"})
    assert "Nghỉ hôm nay" in shown.text and "No choir today" in shown.text
    assert "choir today" not in (await begin(admin, "course=ielts")).text

    await admin.patch(f"/api/admin/groups/{group}", json={"rule": {"all": []}})
    again = await submit(admin, shown, "/send")
    assert "Nothing was sent" in again.text and "7 addresses will get it" in again.text
    await admin.delete(f"/api/admin/groups/{group}")
    refused = await submit(admin, again, "/send")
    assert "no longer there" in refused.text and form_in(refused, "writing")[1]["body.en"] == [
        "No choir today"
    ]
    assert not await db.fetchval("SELECT count(*) FROM notices")


async def test_a_draft_is_its_authors_alone_and_is_kept_for_a_week(admin, editor, timetable, runtime, db):
    page = await begin(admin, "course=ielts")
    own = await submit(admin, page, "writing", **{"subject.vi": "Sách", "body.vi": "Mang sách"})
    assert "Sách" in (await admin.get("/admin/notices")).text
    assert "Sách" not in (await editor.get(own.url, follow_redirects=True)).text
    other = await submit(editor, page, "writing", **{"subject.vi": "Vở", "body.vi": "Mang vở"})
    assert other.url != own.url and "Mang sách" in (await admin.get(own.url)).text
    await retention.purge(db, runtime.config, await runtime.clock.now(db) + timedelta(days=8))
    assert "no longer kept" in (await submit(admin, own, "/send")).text


async def test_erasing_someone_takes_their_name_out_of_a_notice(admin, timetable, runtime, db):
    sent = (await admin.post(API, json=notice({"all": True}, body="Ask Trần Thị Mai."))).json()
    typed = {"subject.vi": "Sách", "body.vi": "Hỏi Trần Thị Mai."}
    draft = await submit(admin, await begin(admin, "course=drawing"), "writing", **typed)
    closure = {"date": "2026-03-03", "translations": {"en": "Trần Thị Mai is ill."}, "idempotency_key": "k"}
    closed = (await admin.post("/api/admin/closures", json=closure)).json()
    await erasure.erase(
        runtime, Scope.unlimited("test"), db, await subjects.by_address(db, "mai@example.com")
    )
    assert (await admin.get(f"{API}/{sent['id']}")).json()["writing"]["texts"]["vi"]["body"] == "Ask erased."
    assert "Hỏi erased." in (await admin.get(draft.url)).text
    assert (await admin.get(f"/api/admin/closures/{closed['id']}")).json()["translations"] == {
        "en": "erased is ill."
    }


async def test_a_notice_gives_each_reader_their_value_and_lists_show_none(
    admin, timetable, runtime, db, smtp
):
    await db.execute("""UPDATE people SET fields = '{"Room": "B12"}' WHERE id = 'lan'""")
    await admin.post(API, json=notice({"course_id": "drawing"}, subject="Go to {field:Room|your room}"))
    await send_due(runtime)
    subjects = {mail.to.partition("@")[0]: mail.subject for mail in smtp.mails}
    assert subjects.pop("lan") == "Go to B12" and set(subjects.values()) == {"Go to your room"}
    for path in ("/admin/notices", "/admin/today"):
        assert "Go to your room" in (await admin.get(path)).text
