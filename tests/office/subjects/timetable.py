"""Sessions are moved and cancelled, and days closed and opened again. Each household hears the truth."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from tests.office.office import API, EDITS_SETTLE
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects.agendas import CANCELLED, Readers
from tests.office.subjects.alerts import texted
from tests.office.subjects.people import COURSES, MENTOR, People
from tests.office.subjects.relay import Relay, has_caught_up
from tests.office.subjects.settings import Switches

DAYS = 40
ENDS_AT_HOUR = 19
SOON = range(3)


@dataclass
class Session:
    id: str
    course: str
    day: date
    room: int = 1
    cancelled: bool = False
    owed_to: set[str] = field(default_factory=set)
    """Who must hear of its last change, unless they have left or the mail was stopped."""
    owed_from: datetime | None = None
    stops: int = 0

    @property
    def state(self):
        return "cancelled" if self.cancelled else f"Room {self.room}"


@dataclass
class Closure:
    id: int
    sessions: list[Session]
    message: str
    covered: list[Session]
    """All of its days and classes, also those that were cancelled before."""
    held: list[Session] = field(default_factory=list)
    """Those that it keeps cancelled after another closure's reversal."""
    reversed: bool = False


@dataclass
class Timetable:
    sessions: dict[str, Session] = field(default_factory=dict)
    closures: list[Closure] = field(default_factory=list)

    def on(self, day, course=None):
        return [one for one in self.sessions.values() if one.day == day and course in (None, one.course)]


def said_in(mail):
    """What a mail says of each session that it names: that it is cancelled, or its room."""
    parts = re.split(r"Lesson (\d+)", mail.text)
    return {
        id: "cancelled" if re.match(CANCELLED, said[0]) else said[0]
        for id, text in zip(parts[1::2], parts[2::2], strict=True)
        if (said := re.search(rf"Room \d+|{CANCELLED}", text))
    }


def last_heard(office, email, session):
    heard = [said_in(mail).get(session.id) for mail in office.mails if mail.to == email]
    return next(filter(None, reversed(heard)), None)


def is_to_come(office, session):
    return office.now < office.at(session.day, ENDS_AT_HOUR)


def owe_news(office, sessions, wait=timedelta()):
    for session in sessions:
        session.owed_to = office[People].of_course(session.course)
        session.owed_from, session.stops = office.now + wait, office[Switches].stops
        office[Switches].allowed.add(f"Lesson {session.id}")


async def make_timetable(office):
    sessions = [
        Session(str(100 + day * len(COURSES) + n), course, office.day(day))
        for day in range(DAYS)
        for n, course in enumerate(COURSES)
    ]
    office[Timetable].sessions = {one.id: one for one in sessions}
    place = {"mode": "offline", "venue": "Room 1", "mentor_id": "mentor"}
    hours = {"start_time": f"{ENDS_AT_HOUR - 1}:00", "end_time": f"{ENDS_AT_HOUR}:00"}
    for entity, rows in {
        "people": [{"id": "mentor", "name": "Mo Mentor", "email": MENTOR, "role": "mentor"}],
        "courses": [{"id": id, "slug": id, "title": id.title()} | place for id in COURSES],
        "sessions": [
            {"id": one.id, "course_id": one.course, "date": str(one.day), "title": f"Lesson {one.id}"} | hours
            for one in sessions
        ],
    }.items():
        await office.do("POST", f"/v1/ingest/{entity}", rows, client=office.school.program)


@action(weight=3, day=SOON, course=COURSES, cancel=EITHER)
async def change_session(office, day, course, cancel):
    """Cancels it or puts it back on, or else moves it to another room."""
    (session,) = office[Timetable].on(office.day(day), course)
    session.cancelled ^= cancel
    session.room += not cancel
    changes = {"status": "cancelled" if session.cancelled else "scheduled", "venue": f"Room {session.room}"}
    await office.do("PATCH", f"{API}/sessions/{session.id}", changes)
    office.has_changed(EDITS_SETTLE)
    if not office[Switches].calendar_mail:
        session.owed_to = set()
    elif cancel or not session.cancelled:
        owe_news(office, [session], EDITS_SETTLE)


@action(
    weight=4,
    day=SOON,
    course=[None, *COURSES],
    more=[0, 0, 2],
    away=EITHER,
)
async def close_day(office, day, course, more=0, away=False):
    """With `away`, it is the mentor's absence."""
    timetable, days = office[Timetable], [office.day(day + n) for n in range(more + 1)]
    covered = [one for each in days for one in timetable.on(each, course)]
    sessions = [one for one in covered if is_to_come(office, one) and not one.cancelled]
    if not sessions:
        return
    message = f"Snow, for the reason ({len(timetable.closures)})."
    closing = {
        "date": str(days[0]),
        "last_date": str(days[-1]),
        "course_ids": course and [course],
        "message": message,
    }
    sending = {"idempotency_key": message, "despite_stop": office[Switches].stopped}
    held = []
    if away:
        closing["mentor_id"] = "mentor"
        kept = [each for one in timetable.closures if not one.reversed for each in one.sessions + one.held]
        held = [one for one in covered if one.cancelled and one in kept and is_to_come(office, one)]
    made = (await office.do("POST", f"{API}/closures", closing | sending)).json()
    assert {*made["session_ids"]} & timetable.sessions.keys() == {one.id for one in sessions}
    timetable.closures.append(
        Closure(made["id"], sessions, message, sessions + held if away else covered, held)
    )
    for session in sessions:
        session.cancelled = True
    owe_news(office, sessions)
    # Closing a day again also tells those whom its earlier closures did not reach.
    alike = [one for one in standing(office) if not one.reversed]
    office[Switches].allowed |= {f"Lesson {one.id}" for closure in alike for one in closure.covered}


def standing(office):
    return [one for one in office[Timetable].closures if is_to_come(office, one.sessions[-1])]


@action(weight=2, which=WHICH)
async def reverse_closure(office, which):
    closures = [one for one in standing(office) if not one.reversed]
    if not (closure := nth(closures, which)):
        return
    cancelled = [one for one in closure.sessions + closure.held if one.cancelled]
    if cancelled and not (cancelled := [one for one in cancelled if is_to_come(office, one)]):
        return
    closure.reversed, closure.message = True, f"It has thawed ({closure.id})."
    reversal = {"message": closure.message, "despite_stop": office[Switches].stopped}
    await office.do("POST", f"{API}/closures/{closure.id}/reverse", reversal)
    others = [one for one in office[Timetable].closures if not one.reversed]
    back_on = []
    for session in cancelled:
        if keepers := [one for one in others if session in one.covered]:
            min(keepers, key=lambda one: (one.covered[0].day, one.id)).held.append(session)
        else:
            session.cancelled = False
            back_on.append(session)
    owe_news(office, back_on)


@action(which=WHICH)
async def tell_the_rest(office, which):
    if closure := nth(standing(office), which):
        despite = {"despite_stop": office[Switches].stopped}
        await office.do("POST", f"{API}/closures/{closure.id}/tell", despite)
        office[Switches].allowed |= {f"Lesson {one.id}" for one in closure.covered}


@action(day=SOON)
async def a_program_says_scheduled(office, day):
    """It has no say in a day that is closed."""
    closed = [each for one in office[Timetable].closures if not one.reversed for each in one.sessions]
    for session in office[Timetable].on(office.day(day)):
        if session.cancelled and session in closed:
            row = {
                "id": session.id,
                "course_id": session.course,
                "date": str(session.day),
                "status": "scheduled",
            }
            await office.do("POST", "/v1/ingest/sessions", [row], client=office.school.program)


@promise
def news_of_a_session_is_true_and_new_and_goes_only_to_its_class(office, mail):
    """So it is also in order: no mail is ever older than the last."""
    for id, said in said_in(mail).items():
        session = office[Timetable].sessions[id]
        assert mail.to in office[People].of_course(session.course)
        assert said == session.state
        assert mail.is_copy or said != last_heard(office, mail.to, session)


@claim
async def everyone_concerned_has_been_told(office):
    for session in office[Timetable].sessions.values():
        session.owed_to &= office[People].of_course(session.course) - office[Relay].bounced
        if not (session.owed_to and is_to_come(office, session) and session.stops == office[Switches].stops):
            continue
        if office.now >= session.owed_from and has_caught_up(office):
            for email in session.owed_to:
                heard = last_heard(office, email, session)
                # Whoever has heard nothing of it goes by the calendar.
                assert heard == session.state or not (heard or session.cancelled), (email, session)
            office.checked["sessions' news"] += 1


@claim
async def a_closure_counts_and_names_whom_it_reached(office):
    for closure in standing(office):
        said = await office.get(f"{API}/closures/{closure.id}")
        heard = {mail.to for mail in office.mails if any(one.id in said_in(mail) for one in closure.covered)}
        got = {mail.to for mail in office.mails if closure.message in mail.text}
        # Other subjects have sessions on its days too.
        days = {one.day for one in closure.covered}
        heard |= got | {email for email, reader in office[Readers].items() if days & reader.days_heard_of}
        assert said["mail"]["sent"] + said["mail"]["unknown"] <= len(heard)
        for missed in said["not_reached"]:
            assert missed["email"] not in got or missed["status"] == "unknown", missed
        if has_caught_up(office):
            assert not said["mail"]["waiting"] + said["mail"]["sending"]
        heard |= texted(office, said["roll_call"]["alert_id"])
        _check_households(office, closure, said, got - office[Relay].in_doubt, heard)
        office.checked["closure reports"] += 1


def _check_households(office, closure, said, got, heard):
    """Each household that has the closure's own mail is told, and none that has had no word of the day."""
    people, courses = office[People], {one.course for one in closure.sessions + closure.held}
    homes = [{MENTOR}, *({one.email for one in f.guardians} | f.former_emails for f in people.families)]
    concerned = set().union(*map(people.of_course, courses))
    assert said["households"] == sum(said["reach"].values()) <= len(homes)
    assert said["reach"]["told"] <= sum(bool(home & heard) for home in homes)
    assert said["reach"]["told"] >= sum(bool(home & got & concerned) for home in homes)
    if not closure.reversed and all(one.cancelled for one in closure.sessions + closure.held):
        concerned = set().union(*(people.of_course(one.course) for one in closure.sessions))
        assert said["households"] >= sum(bool(home & concerned) for home in homes)
