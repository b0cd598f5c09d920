"""The mentor's sessions go to a substitute and back. They lie beyond the timetable, which closures act on."""

import re
from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import EITHER, action, claim, promise
from tests.office.subjects.people import COURSES, MENTOR, People
from tests.office.subjects.relay import Relay, has_caught_up
from tests.office.subjects.settings import Switches

DAYS_AHEAD = 200
TITLE, SUBSTITUTE, COURSE = "Masterclass", "Sam Standin", COURSES[0]


@dataclass
class Absence:
    days: list[str] = field(default_factory=list)
    id: int | None = None
    """While it stands."""
    made: int = 0
    owed_to: set[str] = field(default_factory=set)
    stops: int = 0


def families(office):
    return office[People].of_course(COURSE) - {MENTOR}


def names_substitute(mail):
    return bool(re.search(f"{SUBSTITUTE} (teaches this session instead|dạy thay)", mail.text))


def heard(office, email):
    return [names_substitute(mail) for mail in office.mails if mail.to == email and TITLE in mail.text]


async def _add_sessions(office):
    days = office[Absence].days = [str(office.day(DAYS_AHEAD + n)) for n in range(2)]
    session = {"course_id": COURSE, "title": TITLE, "start_time": "10:00"}
    for entity, rows in {
        "people": [{"id": "substitute", "name": SUBSTITUTE, "role": "mentor"}],
        "sessions": [session | {"id": f"master-{day}", "date": day} for day in days],
    }.items():
        await office.do("POST", f"/v1/ingest/{entity}", rows, client=office.school.program)


@action(weight=2, twice=EITHER)
async def give_a_substitute_or_take_it_back(office, twice):
    absence, switches = office[Absence], office[Switches]
    if not absence.days:
        await _add_sessions(office)
    sending = {"despite_stop": switches.stopped}
    if absence.id:
        for _ in range(1 + twice):
            await office.do("POST", f"{API}/closures/{absence.id}/reverse", sending)
        absence.id = None
    else:
        away = {"mentor_id": "mentor", "substitute_id": "substitute", "date": absence.days[0]}
        for _ in range(1 + twice):
            absence.made += 1
            again = {"last_date": absence.days[-1], "idempotency_key": f"away {absence.made}"}
            made = (await office.do("POST", f"{API}/closures", away | again | sending)).json()
            assert made["was_closed_already"] == (made["id"] == absence.id)
            absence.id = made["id"]
        # An imported class may be on these days too.
        assert {one["session_id"] for one in made["substitutions"]} >= {
            f"master-{day}" for day in absence.days
        }
    absence.owed_to, absence.stops = families(office), switches.stops
    switches.allowed.add(TITLE)


@promise
def news_of_a_substitute_is_true_and_whole_and_goes_only_to_the_class(office, mail):
    if TITLE in mail.text and mail.to != MENTOR:
        assert mail.to in families(office)
        assert names_substitute(mail) == bool(office[Absence].id)
        own = [card for card in mail.text.split("\n\n") if TITLE in card]
        assert sum(bool(re.search("teaches this session|buổi này", card)) for card in own) == len(
            office[Absence].days
        )


@claim
async def each_family_knows_who_teaches(office):
    absence = office[Absence]
    absence.owed_to &= families(office) - office[Relay].bounced
    if absence.owed_to and absence.stops == office[Switches].stops and has_caught_up(office):
        for email in absence.owed_to:
            assert [False, *heard(office, email)][-1] == bool(absence.id), email
        office.checked["substitutes' news"] += 1
