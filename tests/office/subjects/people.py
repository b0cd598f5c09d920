"""Families come, enrol, join the group of donors, and leave."""

from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, nth, promise

COURSES = ("piano", "choir")
MENTOR = "mentor@example.com"
TAG = "donor"


@dataclass
class Adult:
    id: str
    email: str
    tagged: bool = False
    active: bool = True
    has_account: bool = True
    language: str = "en"


@dataclass
class Family:
    child_id: str
    guardians: list[Adult]
    courses: set[str]
    former_emails: set[str] = field(default_factory=set)
    has_other_classes: bool = False
    """Whether the child has had any outside COURSES, which may have ended."""


@dataclass
class People:
    adults: dict[str, Adult] = field(default_factory=lambda: {MENTOR: Adult("mentor", MENTOR)})
    families: list[Family] = field(default_factory=list)
    added: int = 0

    def new_email(self, stem):
        self.added += 1
        return f"{stem}{self.added}@example.com"

    def active(self):
        return {email for email, adult in self.adults.items() if adult.active}

    def accounts(self):
        return {email for email in self.active() if self.adults[email].has_account}

    def of_course(self, course):
        """The addresses that hear of a class."""
        guardians = {
            one.email for family in self.families if course in family.courses for one in family.guardians
        }
        return (guardians | {MENTOR}) & self.active()


async def add(office, course, second_guardian):
    people, course = office[People], nth(COURSES, course)
    child = {"name": f"Child {people.added}", "course_id": course}
    family = Family((await office.do("POST", f"{API}/persons", child)).json()["id"], [], {course})
    people.families.append(family)
    for _ in range(1 + second_guardian):
        email = people.new_email("parent")
        tagged = people.added % 2 == 0
        new = {"name": f"Parent {people.added}", "email": email, "tags": [TAG] * tagged}
        made = await office.do("POST", f"{API}/persons", new | {"child_id": family.child_id})
        people.adults[email] = Adult(made.json()["id"], email, tagged)
        family.guardians.append(people.adults[email])


@action(course=WHICH, second_guardian=EITHER)
async def add_family(office, course, second_guardian):
    await add(office, course, second_guardian)


@action(family=WHICH, course=WHICH)
async def enrol_or_withdraw(office, family, course):
    family, course = nth(office[People].families, family), nth(COURSES, course)
    family.courses ^= {course}
    status = "active" if course in family.courses else "withdrawn"
    await office.do(
        "PUT", f"{API}/enrollments", {"person_id": family.child_id, "course_id": course, "status": status}
    )


@action(weight=2, who=WHICH)
async def join_or_leave_group(office, who):
    adult = nth(office[People].adults.values(), who)
    await office.do("POST", f"{API}/tags", {"tag": TAG, "person_ids": [adult.id], "remove": adult.tagged})
    adult.tagged = not adult.tagged


@action(family=WHICH)
async def leave_or_return(office, family):
    adult = nth(office[People].families, family).guardians[0]
    adult.active = not adult.active
    await office.do(
        "PATCH", f"{API}/persons/{adult.id}", {"status": "active" if adult.active else "inactive"}
    )


@promise
def mail_goes_only_to_people_of_the_school(office, mail):
    assert mail.to in office[People].active()
