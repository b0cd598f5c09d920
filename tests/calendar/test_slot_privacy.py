"""Slots in the random schools of test_privacy.py: a booking is shown only to its booker and its mentor."""

import re
from collections import Counter

import pytest

from tests.calendar.test_privacy import PEOPLE, RandomSchool, entitled, secrets_in
from tests.support.due import run_due

PATHS = (
    "/calendar",
    "/calendar/slots",
    "/v1/slots",
    "/v1/calendar/agenda",
    "/api/admin/slots",
    "/admin/slots",
)
STRETCH = {"date": "2026-03-06", "start_time": "10:00", "end_time": "12:00", "minutes": 10, "title": "Chat"}
BOOKING = r"booking-[0-9a-f]{16}"


class Bookings(dict):
    """By id, each one's booker, learner and mentor."""

    def __init__(self, school):
        super().__init__()
        self.school = school

    def _is_at(self, person, address):
        row = self.school.rows["people"][person,]
        return row["address_id"] == address.id and row["status"] == "active"

    def teaches(self, address, mentor):
        return self._is_at(mentor, address) and self.school.rows["people"][mentor,]["role"] != "member"

    def of(self, address):
        rows = self.school.rows
        learners, *_ = entitled(rows, address.id, ("account", "legacy"))
        return {
            id_
            for id_, (booker, learner, mentor) in self.items()
            if self.teaches(address, mentor)
            or (
                self._is_at(booker, address)
                and learner in learners
                and (booker == learner or rows["guardians"][booker, learner]["status"] == "active")
            )
        }

    def names_for(self, address, mentors):
        """A family reads its own learners' names and the mentors'."""
        learners, *_ = entitled(self.school.rows, address.id, ("account", "legacy"))
        pupils = [self[id_][1] for id_ in self.of(address)]
        here = [p for p in PEOPLE if self._is_at(p, address)]
        return {f"name-{p}" for p in (*learners, *pupils, *mentors, *here)}


@pytest.mark.parametrize("seed", [2, 6])
async def test_nobody_else_is_shown_a_booking_or_books_for_the_child(
    runtime, db, seed, set_clock, signed_in, admin, change_settings, smtp
):
    await set_clock("2026-03-03T09:10")
    school, mentors, seen = RandomSchool(runtime, db, seed), set(), Counter()
    await school.create()
    await change_settings(mentor_tools=True, booking_mail=True)
    made = Bookings(school)
    for _ in range(4):
        # Left to chance, few classes would have a mentor who may teach.
        for course, mentor in (("c0", "p3"), ("c1", "p6")):
            await school.update("people", mentor, {"role": "mentor", "status": "active"})
            await school.update("courses", course, {"mentor_id": mentor})
        for person in PEOPLE:
            if (await admin.post("/api/admin/slots", json=STRETCH | {"mentor_id": person})).is_success:
                mentors.add(person)
        slots = (await admin.get("/api/admin/slots")).json()["items"]
        for address in school.addresses:
            member, (learners, *_) = await signed_in(address.email), entitled(school.rows, address.id)
            offered = (await member.get("/v1/slots")).json().get("items") or slots
            for learner in PEOPLE:
                path = f"/v1/slots/{school.rng.choice(offered)['id']}/book"
                answer = await member.post(path, json={"learner_id": learner})
                assert answer.status_code in ((200, 404, 409) if learner in learners else (401, 403, 404))
                if answer.is_success:
                    booked = answer.json()
                    booker = await db.fetchval("SELECT booker_id FROM courses WHERE id = $1", booked["id"])
                    made[booked["id"]] = booker, learner, booked["mentor_id"]
        for _ in range(5):
            await school.change()
        await school.written()
        smtp.clear()
        await run_due(runtime)
        for address in school.addresses:
            member, own, names = (
                await signed_in(address.email),
                made.of(address),
                made.names_for(address, mentors),
            )
            for path in PATHS:
                text = (await member.get(path)).text
                assert set(re.findall(BOOKING, text)) <= own, (address, path)
                seen["bookings"] += len(re.findall(BOOKING, text))
                if path in ("/calendar/slots", "/v1/slots"):
                    assert secrets_in(text) <= names, (address, path)
            for mail in smtp.to(address.email):
                assert own and {each.lower() for each in secrets_in(mail.text)} <= names
                seen["mails"] += 1
            seen["kept from"] += len(made.keys() - own)
    assert min(seen["bookings"], seen["kept from"]) > 10 and seen["mails"] > 1, seen
