"""The office keeps a group of the families of those enrolled, which follows who comes and goes."""

from dataclasses import dataclass

from tests.office.office import API
from tests.office.registry import action, claim
from tests.office.subjects.people import COURSES, MENTOR, People


@dataclass
class Groups:
    families: int | None = None


@action()
async def save_the_group_of_families(office):
    group = {"name": "Families", "rule": {"guardians_of": {"enrolled": True}}}
    office[Groups].families = (await office.do("POST", f"{API}/groups", group)).json()["id"]


@claim
async def the_group_of_families_counts_them(office):
    if group := office[Groups].families:
        families = {email for course in COURSES for email in office[People].of_course(course)} - {MENTOR}
        others = {one.email for f in office[People].families if f.has_other_classes for one in f.guardians}
        count = (await office.get(f"{API}/groups/{group}"))["count"]
        assert len(families) <= count <= len(families | others & office[People].active())
