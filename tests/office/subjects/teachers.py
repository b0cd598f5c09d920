"""The mentor writes to her classes and cancels their sessions, until her tools are switched off."""

import re
from dataclasses import dataclass, field

from tests.office.office import API, EDITS_SETTLE
from tests.office.registry import EITHER, action, claim, promise
from tests.office.subjects import settings
from tests.office.subjects.people import COURSES, MENTOR, People
from tests.office.subjects.relay import Relay, has_caught_up
from tests.office.subjects.settings import Switches
from tests.office.subjects.timetable import SOON, Timetable, is_to_come, owe_news
from tests.support.web import login_cookie
from web.guards import LOGIN_COOKIE


@dataclass
class Letter:
    course: str
    owed_to: set[str]
    stops: int


@dataclass
class Teaching:
    letters: list[Letter] = field(default_factory=list)


async def as_mentor(office, method, path, body, is_on):
    """Returns whether it was taken. Without her tools, or after stop-all, it must be refused."""
    await settings.change(office, mentor_tools=is_on)
    headers = {"Cookie": f"{LOGIN_COOKIE}={await login_cookie(office.school.runtime, MENTOR)}"}
    may = is_on and not office[Switches].stopped and MENTOR in office[People].active()
    answer = await office.do(
        method, path, body, client=office.stranger, headers=headers, may_refuse=() if may else (401, 403, 409)
    )
    assert bool(answer) == may
    return may


def families(office, course):
    return office[People].of_course(course) - {MENTOR}


@action(weight=2, course=COURSES, twice=EITHER, is_on=[True, True, False])
async def write_as_mentor(office, course, twice, is_on):
    letters = office[Teaching].letters
    subject = f"From the teacher {len(letters)}"
    new = {"to": {"course_id": course}, "subject": subject, "body": "Practise.", "idempotency_key": subject}
    taken = [await as_mentor(office, "POST", f"{API}/notices", new, is_on) for _ in range(1 + twice)]
    if all(taken):
        letters.append(Letter(course, families(office, course), office[Switches].stops))


@action(weight=2, day=SOON, course=COURSES, is_on=[True, True, False])
async def cancel_as_mentor(office, day, course, is_on):
    (session,) = office[Timetable].on(office.day(day), course)
    if session.cancelled or not is_to_come(office, session):
        return
    if await as_mentor(office, "PATCH", f"{API}/sessions/{session.id}", {"status": "cancelled"}, is_on):
        session.cancelled = True
        office.has_changed(EDITS_SETTLE)
        owe_news(office, [session], EDITS_SETTLE)


@promise
def her_mail_goes_once_to_her_class_in_her_name(office, mail):
    if found := re.fullmatch(r"From the teacher (\d+)", mail.subject):
        assert mail.to in families(office, office[Teaching].letters[int(found[1])].course)
        assert "Mo Mentor" in mail.header("From")
        assert mail.header("Reply-To") == MENTOR
        assert mail.is_copy or not office.got(to=mail.to, subject=mail.subject)


@claim
async def each_family_gets_what_she_wrote(office):
    for number, letter in enumerate(office[Teaching].letters):
        letter.owed_to &= families(office, letter.course) - office[Relay].bounced
        if not has_caught_up(office) or letter.stops != office[Switches].stops:
            letter.owed_to = set()
        for email in letter.owed_to:
            assert any(m.to == email and m.subject == f"From the teacher {number}" for m in office.mails)
            office.checked["mentors' notices"] += 1
