"""In random schools, everyone tries to answer for every learner, and reads every page of every question."""

import re
from collections import Counter

import pytest

from tests.calendar.test_privacy import COURSES, PEOPLE, RandomSchool, entitled, secrets_in
from tests.support.questions import NOTICES, SLIP, answer


def may_answer(school, address_id, course):
    """The rule, restated: an active guardian, or a learner for whom no guardian was ever on record."""
    people, guardians = school["people"], school["guardians"]
    learners, *_ = entitled(school, address_id)
    me = [p for p in learners if (people[p,]["address_id"], people[p,]["segment"]) == (address_id, "account")]
    return {
        learner
        for learner in learners
        if school["enrollments"].get((learner, course), {}).get("status") == "active"
        and (
            any(guardians.get((g, learner), {}).get("status") == "active" for g in me)
            or (learner in me and not any(child == learner for _, child in guardians))
        )
    }


@pytest.mark.parametrize("seed", [4, 6])
async def test_only_a_learners_own_answer_for_her_and_nobody_reads_anothers_note(
    runtime, db, seed, set_clock, signed_in, client, admin
):
    await set_clock("2026-03-03T09:00")
    school, asked, seen = RandomSchool(runtime, db, seed), {}, Counter()
    await school.create()
    for _ in range(4):
        for course in COURSES[:2]:
            new = {"to": {"course_id": course}, "subject": f"title-{course}", "body": "x", "ask": SLIP}
            made = await admin.post(NOTICES, json=new | {"idempotency_key": course})
            asked |= {made.json()["id"]: course} if made.status_code == 201 else {}
        for address in school.addresses:
            member, allowed = await signed_in(address.email), school.may_read(address.id)
            for notice, course in asked.items():
                own = may_answer(school.rows, address.id, course)
                for learner in PEOPLE:
                    for signer in (
                        p for (p,), row in school.rows["people"].items() if row["address_id"] == address.id
                    ):
                        given = await answer(
                            member, notice, learner, note=f"note-{signer}", name=f"name-{signer}"
                        )
                        if given.status_code != 400:
                            break
                    else:
                        continue
                    assert (given.status_code == 200) == (learner in own), (address, learner, given.text)
                    seen[given.status_code] += 1
                link = await client.get(runtime.links.question(notice, address.public_id))
                assert not secrets_in(link.text)
                for path in ("/v1/questions", f"/calendar/questions/{notice}", f"{NOTICES}/{notice}/answers"):
                    text = (await member.get(path)).text
                    assert secrets_in(text) <= allowed | {
                        f"title-{c}" for c in COURSES if may_answer(school.rows, address.id, c)
                    }
                    for writer in re.findall(r"note-(p\d)", text):
                        assert school.rows["people"][writer,]["address_id"] == address.id
                        seen["notes"] += 1
        for _ in range(8):
            await school.change()
    assert min(seen[200], seen[403], seen["notes"]) > 3
