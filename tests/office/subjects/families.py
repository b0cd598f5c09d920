"""The office welcomes families, and marks children absent for those who phone."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

from tests.office.office import API, ENGINE
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects.people import MENTOR, People
from tests.office.subjects.settings import Switches
from tests.office.subjects.timetable import SOON, Timetable, is_to_come

ABSENT, BACK = "Absent today: ", "Coming after all: "


@dataclass
class Absences:
    standing: dict[int, str] = field(default_factory=dict)
    """The session of each, by id."""
    marked_on: defaultdict = field(default_factory=lambda: defaultdict(set))
    """By day, the sessions of that very day from which someone was marked absent."""


@action(weight=2, family=WHICH, day=SOON, twice=EITHER)
async def mark_absent(office, family, day, twice):
    family = nth(office[People].families, family)
    sessions = [one for one in office[Timetable].on(office.day(day)) if one.course in family.courses]
    if not (session := nth(sessions, 0)):
        return
    await office.do("PUT", f"{ENGINE}/settings", {"mentor_tools": True})
    new = {"learner_id": family.child_id, "session_id": session.id}
    made = await office.do("POST", f"{API}/absences", new, may_refuse=[404, 409])
    if made:
        assert is_to_come(office, session) and not session.cancelled
        office[Absences].standing[made.json()["id"]] = session.id
        if not day:
            office[Absences].marked_on[office.today].add(session.id)
    if twice:
        assert not await office.do("POST", f"{API}/absences", new, may_refuse=[404, 409])


@action(which=WHICH)
async def take_absence_back(office, which):
    if absence_id := nth(office[Absences].standing, which):
        del office[Absences].standing[absence_id]
        await office.do("DELETE", f"{API}/absences/{absence_id}", may_refuse=[404, 409])


@action(twice=EITHER)
async def send_welcome(office, twice):
    count = (await office.get(f"{API}/welcomes"))["count"]
    new = {"despite_stop": office[Switches].stopped}
    office[Switches].allowed.add("/welcome?w=")
    for expected in (count, 0)[: 1 + twice]:
        assert (await office.do("POST", f"{API}/welcomes", new)).json()["count"] == expected


@promise
def a_mentor_hears_of_todays_absences_and_never_the_same_twice(office, mail):
    if mail.subject.startswith((ABSENT, BACK)):
        assert mail.to not in {one.email for family in office[People].families for one in family.guardians}
        (session_id, *_) = re.findall(r"Lesson (\d+)", mail.text)
        assert session_id in office[Absences].marked_on[mail.day]
        child = mail.subject.partition(": ")[2]
        earlier = [
            one.subject
            for one in office.got(to=mail.to, day=mail.day)
            if one.subject in (ABSENT + child, BACK + child) and f"Lesson {session_id}" in one.text
        ]
        assert mail.subject != (earlier or [BACK + child])[-1]


@promise
def nobody_has_two_welcomes_that_work(office, mail):
    if "/welcome?w=" in mail.text:
        assert mail.to != MENTOR
        earlier = [one for one in office.got(to=mail.to) if "/welcome?w=" in one.text]
        assert all(mail.at - one.at >= timedelta(days=2) for one in earlier)


@claim
async def an_absence_covers_only_its_session_while_that_is_on(office):
    if standing := office[Absences].standing:
        for one in (await office.get(f"{API}/absences"))["items"]:
            session = office[Timetable].sessions[standing[one["id"]]]
            assert one["session_ids"] in ([], [session.id] * (not session.cancelled))
