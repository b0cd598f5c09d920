import asyncio
import csv
import io
import json

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.daily import retention
from nhip.privacy import disclosure, erasure, subjects
from tests.support.forms import submit
from tests.support.importing import tables_holding
from tests.support.questions import NOTICES, SLIP, answer, ask, results


@pytest.fixture
async def mai(timetable, signed_in):
    return await signed_in("mai@example.com")


@pytest.fixture
async def dung(timetable, signed_in):
    """Becomes An's second guardian."""
    await timetable.add("guardians", guardian_id="dung", learner_id="an", role="guardian")
    return await signed_in("dung@example.com")


def link_in(smtp, email):
    return next((url for url in smtp.to(email)[-1].links if "/question/" in url), None)


async def test_a_parent_answers_for_all_her_children_on_one_page_and_can_change_her_mind(mai, admin, db):
    translated = {"en": {"question": "May she come?"}}
    notice = await ask(admin, SLIP | {"question": "Cháu có đi không?", "texts": translated})
    path = f"/calendar/questions/{notice}"
    assert path in (await mai.get("/calendar")).text.partition('id="questions"')[2]
    page, both = await mai.get(path + "?lang=en"), {"choice.an": "yes", "choice.binh": "no"}
    assert "May she come?" in page.text and "nine" in page.text and "<script" not in page.text

    unsigned = await submit(mai, page, "answer", **both, **{"note.an": "No nuts"})
    assert unsigned.status_code == 400 and "No nuts" in unsigned.text
    await asyncio.gather(*(submit(mai, unsigned, "answer", name="Trần Mai") for _ in range(2)))
    assert (await answer(mai, notice, "an", note="No nuts")).status_code == 200
    assert await db.fetchval("SELECT count(*) FROM answers") == 2
    assert 'id="questions"' not in (await mai.get("/calendar")).text

    await submit(mai, await mai.get(path), "answer", name="Mai", **{"choice.binh": "yes"})
    report = (await admin.get(f"{NOTICES}/{notice}/answers")).json()
    assert report["counts"] == {"yes": 2, "no": 0}
    new, old = report["learners"][1]["answers"]
    assert (new["state"], old["state"]) == ("stands", "replaced")
    assert (old["person_id"], old["typed_name"], old["at"][:10]) == ("mai", "Trần Mai", "2026-03-02")
    assert old["shown"] == {
        "language": "en",
        "subject": "The zoo",
        "question": "May she come?",
        "answer": "No",
    }


async def test_only_a_guardian_or_an_adult_learner_answers(timetable, mai, admin, signed_in, db):
    await timetable.add("people", id="em", name="Em", email="em@example.com", birth_year=1990)
    await timetable.change(
        """INSERT INTO enrollments (person_id, course_id) VALUES ('em', 'ielts');
           INSERT INTO guardians VALUES ('dung', 'an', 'supporter'), ('dung', 'em', 'supporter');
           UPDATE guardians SET status = 'revoked' WHERE learner_id = 'binh'"""
    )
    notice = await ask(admin)
    refused = [
        ("an", "an"),
        ("binh", "binh"),
        ("dung", "an"),
        ("dung", "em"),
        ("hung", "an"),
        ("mai", "binh"),
    ]
    for who, learner in [*refused, ("mai", "chi"), ("mai", "em"), ("mai", "nobody")]:
        assert (await answer(await signed_in(f"{who}@example.com"), notice, learner)).status_code == 403
    assert (await answer(mai, notice, "an", "perhaps")).status_code == 400
    assert not await db.fetchval("SELECT count(*) FROM answers")
    await answer(await signed_in("em@example.com"), notice, "em")
    assert await results(admin, notice) == {"an": "waiting", "binh": "waiting", "em": "yes"}


async def test_a_link_acknowledges_by_a_press_and_otherwise_only_leads_to_signing_in(
    timetable, admin, client, mai, smtp
):
    seen = await ask(admin, {})
    await timetable.wait()
    assert link_in(smtp, "an@example.com") is link_in(smtp, "hung@example.com") is None
    link = link_in(smtp, "mai@example.com")
    page = await client.get(link)
    assert "Lê An" not in page.text and await results(admin, seen) == {"an": "waiting", "binh": "waiting"}
    for _ in range(2):
        assert (await submit(client, page, "seen")).status_code == 200
    assert await results(admin, seen) == {"an": "seen", "binh": "seen"}
    assert await timetable.db.fetchval("SELECT count(*) FROM answers WHERE source = 'link'") == 2

    slip = await ask(admin)
    await timetable.wait()
    assert SLIP["question"] in smtp.to("mai@example.com")[-1].text
    assert (await client.get(link.replace(f"/{seen}?", f"/{slip}?"))).status_code in (400, 403)
    link = link_in(smtp, "mai@example.com")
    assert (await client.post(link.replace("?", "/seen?"))).status_code == 403
    page = (await client.get(link)).text
    assert 'value="mai@example.com"' in page and f'value="/calendar/questions/{slip}"' in page
    assert (await mai.get(link)).headers["location"] == f"/calendar/questions/{slip}"
    assert set((await results(admin, slip)).values()) == {"waiting"}


async def test_guardians_who_disagree_are_never_a_yes_and_read_no_note_but_their_own(
    timetable, mai, dung, admin, db
):
    notice = await ask(admin)
    await answer(dung, notice, "an", "no", "=HYPERLINK(1)", "Dũng")
    await answer(mai, notice, "an", "yes", "mai-wrote-this")
    report = (await admin.get(f"{NOTICES}/{notice}/answers")).json()
    assert (report["counts"], report["disputed"], report["waiting"]) == ({"yes": 0, "no": 0}, 1, 1)
    for path in ("/calendar", f"/calendar/questions/{notice}", "/v1/questions"):
        text = (await dung.get(path)).text
        assert "mai-wrote-this" not in text and "Bình" not in text
    for who in ("dung", "an"):
        held = await disclosure.disclose(db, COMMAND_LINE, await subjects.by_person(db, who))
        assert held["answers"] and "mai-wrote-this" not in json.dumps(held)
    sheet = (await admin.get(f"/admin/notices/{notice}/answers.csv?lang=en")).content.decode("utf-8-sig")
    assert [(row["result"], row["answer"], row["note"]) for row in csv.DictReader(io.StringIO(sheet))] == [
        ("Guardians disagree", "Có", "mai-wrote-this"),
        ("", "Không", "'=HYPERLINK(1)"),
        ("No answer yet", "", ""),
    ]
    await timetable.change("UPDATE guardians SET status = 'revoked' WHERE guardian_id = 'dung'")
    assert (await results(admin, notice))["an"] == "yes"
    assert (await dung.get(f"/calendar/questions/{notice}")).status_code == 403


async def test_at_a_shared_mailbox_the_name_says_who_signs_and_a_revocation_voids_its_answers(
    timetable, admin, signed_in, load
):
    await timetable.add("guardians", guardian_id="dung", learner_id="an")
    await load("people", "id,email\ndung,mai@example.com")
    notice, both = await ask(admin), await signed_in("mai@example.com")
    assert (await answer(both, notice, "an", name="X")).status_code == 400
    await answer(both, notice, "an", "no", name="Đỗ Dũng")
    await answer(both, notice, "an", "yes", name="Mai")
    assert (await results(admin, notice))["an"] == "yes"
    await load("guardians", "guardian_id,learner_id,status\ndung,an,revoked")
    await load("people", "id,email\nmai,mai@example.net")
    assert (await results(admin, notice))["an"] == "waiting"


async def test_the_last_day_ends_answers_but_not_papers_and_closing_ends_both(
    timetable, mai, dung, hung, lan
):
    notice = await ask(hung)
    path, paper = f"{NOTICES}/{notice}", {"learner_id": "an", "choice": "no", "guardian_id": "dung"}
    await timetable.wait(days=8, hours=14)
    assert (await answer(mai, notice, "binh")).status_code == 200
    await timetable.wait(hours=1)
    assert (await answer(mai, notice, "binh", "no")).status_code == 409
    for wrong in ({"guardian_id": None}, {"guardian_id": "hung"}, {"learner_id": "chi"}):
        assert (await hung.post(f"{path}/answers", json=paper | wrong)).status_code in (400, 404)
    form = await hung.get(f"/admin/notices/{notice}/answers/paper?learner=an")
    page = await submit(hung, form, "paper", **paper)
    assert (await hung.post(f"{path}/answers", json=paper)).json() == {"is_new": False}
    [entered] = (await hung.get(f"{path}/answers")).json()["learners"][0]["answers"]
    assert (entered["source"], entered["entered_by"]) == ("paper", "hung@example.com")
    await submit(hung, page, "withdraw")
    assert await results(hung, notice) == {"an": "waiting", "binh": "yes"}
    assert f"/admin/notices/{notice}/answers" in (await hung.get("/teaching")).text

    for method, end, body in (
        ("GET", "answers", None),
        ("POST", "answers", paper),
        ("POST", "question/close", None),
    ):
        assert (await lan.request(method, f"{path}/{end}", json=body)).status_code == 403
    assert (await hung.patch(f"{path}/question", json={"by": "2026-03-01"})).status_code == 400
    await submit(hung, page, "last-day", by="2026-03-20")
    assert (await answer(mai, notice, "an")).status_code == 200
    await submit(hung, page, "close")
    assert (await answer(mai, notice, "an", "no")).status_code == 409
    assert (await hung.post(f"{path}/answers", json=paper)).status_code == 409
    assert await results(hung, notice) == {"an": "yes", "binh": "yes"}


async def test_the_list_follows_those_who_join_and_leave(timetable, mai, admin):
    notice = await ask(admin)
    await answer(mai, notice, "an")
    await timetable.change(
        """UPDATE enrollments SET status = 'withdrawn' WHERE course_id = 'ielts';
           INSERT INTO enrollments (person_id, course_id, first_day)
           VALUES ('chi', 'ielts', '2026-03-09'), ('dung', 'ielts', '2026-09-01')"""
    )
    assert await results(admin, notice) == {"an": "left", "chi": "waiting"}
    assert (await admin.get(f"{NOTICES}/{notice}/answers")).json()["counts"]["yes"] == 0
    assert (await mai.get("/v1/questions")).json()["items"] == []


async def test_every_audience_is_asked_for_the_right_learners_or_refused(timetable, admin, db):
    async def group(rule):
        made = await admin.post("/api/admin/groups", json={"name": json.dumps(rule), "rule": rule})
        return {"group_id": made.json()["id"]}

    await db.execute("UPDATE people SET tags = '{choir}' WHERE id = 'an'")
    await db.execute("UPDATE people SET tags = '{helper}' WHERE id IN ('dung', 'hung')")
    choir = {"tag": "choir"}
    for to, asked in [
        ({"session_id": "d1"}, "chi"),
        ({"mentor_id": "hung"}, "an binh"),
        ({"learner_id": "binh"}, "binh"),
        ({"all": True}, "an binh chi"),
        (await group({"guardians_of": choir}), "an"),
        (await group({"any": [choir, {"guardians_of": choir}]}), "an"),
        (await group({"tag": "helper"}), "dung hung"),
    ]:
        assert sorted(await results(admin, await ask(admin, to=to))) == asked.split()
    sent = await db.fetchval("SELECT count(*) FROM notices")
    for to in ({"event_id": "talk"}, await group(choir)):
        await ask(admin, to=to, expect=400)
    for wrong in ({"choices": ["Bus"]}, {"choices": ["Bus", "bus"]}, {"question": ""}, {"by": "2026-03-01"}):
        await ask(admin, SLIP | wrong, expect=400)
    await ask(admin, {}, urgent=True, expect=400)
    assert await db.fetchval("SELECT count(*) FROM notices") == sent
    assert await ask(admin, idempotency_key="k") == await ask(admin, idempotency_key="k")
    await ask(admin, SLIP | {"question": "Or the sea?"}, idempotency_key="k", expect=409)


async def test_the_editor_keeps_a_question_from_draft_to_answers(timetable, admin, mai):
    page = await admin.get("/admin/notices/new?course=ielts", follow_redirects=True)
    typed = {
        "subject.vi": "Trưa",
        "body.vi": "Ăn trưa.",
        "ask_question": "Món nào?",
        "ask_choices": "Phở\n\nCơm",
    }
    refused = await submit(admin, page, "writing", **typed)
    assert refused.status_code == 400 and "Món nào?" in refused.text
    counted = await submit(admin, refused, "writing", ask_kind="choice")
    assert "Lê An, Lê Bình" in counted.text
    assert "Món nào?" in counted.text.partition("srcdoc=")[2]
    again = await submit(admin, await admin.get(f"{counted.url}/text"), "writing")
    sent = await submit(admin, again, "send")
    [question] = (await mai.get("/v1/questions")).json()["items"]
    assert (question["choices"], question["by"]) == (["Phở", "Cơm"], "2026-03-09")
    assert f"/admin/notices/{question['id']}/answers" in sent.text
    assert "Món nào?" in sent.text.partition("srcdoc=")[2]
    await admin.post(f"{NOTICES}/{question['id']}/stop")
    assert (await answer(mai, question["id"], "an", "Phở")).status_code == 409


async def test_answers_follow_a_merge_go_with_an_erasure_and_outlive_the_trip(
    timetable, runtime, mai, dung, admin, db, set_clock
):
    notice = await ask(admin, SLIP | {"question": "May Đỗ Dũng drive?"})
    await answer(mai, notice, "an", name="Mai")
    await answer(dung, notice, "an", "no", "dung-wrote-this", "Đỗ Dũng")
    for kept, other in (("an2", "an"), ("mai2", "mai")):
        await timetable.add("people", id=kept, name=kept)
        merged = await admin.post(f"/api/admin/persons/{kept}/merge", json={"other_id": other})
        assert merged.status_code == 200, merged.text
    assert (await results(admin, notice))["an2"] == "disputed"
    await erasure.erase(runtime, COMMAND_LINE, db, await subjects.by_person(db, "dung"))
    assert await tables_holding(db, "dung-wrote-this") == await tables_holding(db, "Đỗ Dũng") == []
    assert (await results(admin, notice))["an2"] == "yes"
    for day, kept in (("2028-03-09", 1), ("2028-03-10", 0)):
        await set_clock(f"{day}T09:00")
        await retention.purge(db, runtime.config, await runtime.clock.now(db))
        assert await db.fetchval("SELECT count(*) FROM answers") == kept
