"""Children are given private lessons, which are ended again. Only their family and their mentor hear."""

from dataclasses import dataclass
from datetime import timedelta

from tests.office.office import API, EDITS_SETTLE, OPENS_AT
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects.people import MENTOR, Family, People
from tests.office.subjects.settings import Switches

# After the classes' sessions, so that no closure takes one in.
FIRST, WEEKS = OPENS_AT.date() + timedelta(weeks=12), 3


@dataclass
class Lesson:
    course_id: str
    subject: str
    family: Family
    sessions: int = WEEKS


class Lessons(list):
    def of_present_families(self, office):
        return [one for one in self if any(one.family is family for family in office[People].families)]


@action(family=WHICH, twice=EITHER)
async def start_lesson(office, family, twice):
    family, n = nth(office[People].families, family), len(office[Lessons])
    new = {"learner_id": family.child_id, "subject": f"Harp {n:03}", "mentor_id": "mentor", "venue": "Loft"}
    new |= {"weekday": FIRST.isoweekday(), "start_time": f"{8 + n % 10:02}:00", "first_date": str(FIRST)}
    new["last_date"] = str(FIRST + timedelta(weeks=WEEKS - 1))
    made = [(await office.do("POST", f"{API}/private-lessons", new)).json() for _ in range(1 + twice)]
    assert [each["sessions_added"] for each in made] == [WEEKS, 0][: 1 + twice]
    family.has_other_classes = True
    office[Lessons].append(Lesson(made[0]["course_id"], new["subject"], family))


@action(which=WHICH, weeks=range(WEEKS))
async def end_lesson(office, which, weeks):
    if lesson := nth(office[Lessons].of_present_families(office), which):
        last = FIRST + timedelta(weeks=weeks, days=-1)
        await office.do("POST", f"{API}/private-lessons/{lesson.course_id}/end", {"last_date": str(last)})
        lesson.sessions = min(lesson.sessions, weeks)
        office[Switches].allowed.add(lesson.subject)
        office.has_changed(EDITS_SETTLE)


@action(which=WHICH, family=WHICH)
async def enrol_another_child(office, which, family):
    lesson = nth(office[Lessons].of_present_families(office), which)
    if lesson and (family := nth(office[People].families, family)) is not lesson.family:
        enrolment = {"person_id": family.child_id, "course_id": lesson.course_id}
        assert not await office.do("PUT", f"{API}/enrollments", enrolment, may_refuse=[400])


@promise
def a_private_lesson_is_named_only_to_its_family_and_its_mentor(office, mail):
    for lesson in (one for one in office[Lessons] if one.subject in mail.text):
        assert not mail.is_engagement
        assert mail.to in {MENTOR, *(one.email for one in lesson.family.guardians)}
        assert (f"{lesson.subject}: " in mail.text) == (mail.to == MENTOR)


@claim
async def a_private_lesson_has_one_learner_and_the_sessions_that_are_left(office):
    for lesson in office[Lessons].of_present_families(office)[-2:]:
        said = await office.get(f"{API}/courses/{lesson.course_id}")
        assert (said["course"]["private_learner_id"], said["course"]["learners"]) == (
            lesson.family.child_id,
            1,
        )
        assert sum(one["status"] == "scheduled" for one in said["sessions"]) == lesson.sessions
