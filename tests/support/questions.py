"""Asks and answers questions in the small school of timetable.py."""

from uuid import uuid4

NOTICES = "/api/admin/notices"
SLIP = {"question": "May your child come to the zoo?", "choices": ["Yes", "No"], "by": "2026-03-10"}


async def ask(client, question=SLIP, to=None, expect=201, **more):
    """Returns the notice's id, or the words of the refusal."""
    new = {"to": to or {"course_id": "ielts"}, "subject": "The zoo", "body": "We leave at **nine**."}
    response = await client.post(NOTICES, json=new | {"ask": question, "idempotency_key": uuid4().hex} | more)
    assert response.status_code == expect, response.text
    return response.json()["id"] if expect == 201 else response.text


async def answer(client, notice, learner, choice="yes", note="", name="Mai"):
    reply = {"learner_id": learner, "choice": choice, "note": note}
    return await client.post(f"/v1/questions/{notice}/answers", json={"answers": [reply], "name": name})


async def results(client, notice):
    """By learner, the choice that counts, or else the status."""
    response = await client.get(f"{NOTICES}/{notice}/answers")
    assert response.status_code == 200, response.text
    return {each["learner_id"]: each["choice"] or each["status"] for each in response.json()["learners"]}
