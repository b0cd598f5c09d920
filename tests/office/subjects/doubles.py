"""A parent or a child is entered twice, and the office merges the two."""

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth
from tests.office.subjects.consent import opt_out
from tests.office.subjects.people import COURSES, TAG, People


class Doubles:
    def __init__(self):
        self.merged = set()


async def _merge(office, kept_id, **double):
    made = await office.do("POST", f"{API}/persons", double | {"is_new": True})
    if double.get("email"):
        await office.do("POST", f"{API}/people/{made.json()['address_id']}/unsubscribe")
    await office.do("POST", f"{API}/persons/{kept_id}/merge", {"other_id": made.json()["id"]})
    office[Doubles].merged.add(made.json()["id"])


@action(family=WHICH, unsubscribed=EITHER)
async def merge_a_parent_with_her_old_contact(office, family, unsubscribed):
    people = office[People]
    adult = nth(people.families, family).guardians[0]
    email = people.new_email("old") if unsubscribed else None
    status = "active" if adult.active else "inactive"
    await _merge(office, adult.id, name="Double", email=email, segment="legacy", status=status, tags=[TAG])
    adult.tagged = True
    if unsubscribed:
        opt_out(office, adult.email)


@action(family=WHICH, course=WHICH)
async def merge_a_child_who_was_enrolled_twice(office, family, course):
    family, course = nth(office[People].families, family), nth(COURSES, course)
    await _merge(office, family.child_id, name="Double", course_id=course)
    family.courses.add(course)


@claim
async def a_merged_record_is_gone(office):
    if merged := office[Doubles].merged:
        assert not merged & {one["id"] for one in (await office.get(f"{API}/persons?limit=200"))["items"]}
