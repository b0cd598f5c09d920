"""The band's term is rolled over, with a leaver or with none, pressed twice, and undone."""

from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth
from tests.office.subjects.people import People
from tests.office.subjects.relay import Relay

WEEKS = 3
FIRST_DAYS = (700, 730)
"""Of the two terms: far from other subjects' closures, and from their runs, which would join the term."""


@dataclass
class Band:
    course_id: str | None = None
    term_ids: list[int] = field(default_factory=list)
    players: list = field(default_factory=list)
    rollovers: list = field(default_factory=list)
    """The id of each that stands, and the family that it made leave."""

    def staying(self):
        return [one for one in self.players if all(one is not leaver for _, leaver in self.rollovers)]


async def found_band(office, band):
    course = {"title": "Band", "mode": "offline", "venue": "Shed"}
    band.course_id = (await office.do("POST", f"{API}/courses", course)).json()["id"]
    for first in FIRST_DAYS:
        days = {"first_day": str(office.day(first)), "last_day": str(office.day(first + 7 * WEEKS - 1))}
        made = await office.do("POST", f"{API}/terms", days | {"name": f"Band {first}"})
        band.term_ids.append(made.json()["id"])
    run = {"course_id": band.course_id, "term_id": band.term_ids[0], "weekdays": [3], "start_time": "16:00"}
    await office.do("POST", f"{API}/sessions", run)
    band.players = office[People].families[:3]
    for family in band.players:
        family.has_other_classes = True
        await office.do(
            "PUT", f"{API}/enrollments", {"person_id": family.child_id, "course_id": band.course_id}
        )


@action(weight=2, which=WHICH, someone_leaves=EITHER, twice=EITHER)
async def roll_over(office, which, someone_leaves, twice):
    if not (band := office[Band]).course_id:
        await found_band(office, band)
    leaver = nth(band.staying()[1:], which) if someone_leaves else None
    choices = {"to_term_id": band.term_ids[1], "leavers": [leaver.child_id] if leaver else []}
    for _ in range(1 + twice):
        done = await office.do("POST", f"{API}/terms/{band.term_ids[0]}/rollover", choices)
        if done.json()["id"]:
            band.rollovers.append((done.json()["id"], leaver))


@action()
async def undo_rollover(office):
    if rollovers := office[Band].rollovers:
        await office.do("POST", f"{API}/rollovers/{rollovers.pop()[0]}/undo")


@claim
async def the_next_term_is_there_once_and_concerns_only_those_who_stay(office):
    if not (band := office[Band]).course_id:
        return
    sessions = (await office.get(f"{API}/courses/{band.course_id}"))["sessions"]
    assert len(sessions) == WEEKS * (1 + bool(band.rollovers))
    for session, families in ((sessions[0], band.players), (sessions[-1], band.staying())):
        guardians = {one.email for family in families for one in family.guardians}
        count = await office.get(f"{API}/notices/count?session_id={session['id']}")
        assert count["addresses"] == len(guardians & office[People].active() - office[Relay].bounced)
