"""The office uploads one list again and again, types allergies in between, and takes an upload back."""

import re
from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import action, claim
from tests.office.subjects import imports
from tests.support.forms import form_in

PUPILS = ("pupil-a", "pupil-b")
PUPIL = PUPILS
ALLERGY = ("", "nuts", "milk", "eggs")


@dataclass
class WeeklyList:
    """Each has an allergy by pupil."""

    listed: dict[str, str] = field(default_factory=lambda: dict.fromkeys(PUPILS, ""))
    stored: dict[str, str] = field(default_factory=dict)
    last: tuple[str, dict[str, str], dict[str, str], dict[str, str]] | None = None
    """The last import's page, what was listed and stored before it, and what it left."""


async def upload(office, listed, side=None):
    """With a `side`, the console must ask, and that is the answer."""
    rows = [f"{pupil},{pupil.title()},{allergy}" for pupil, allergy in listed.items()]
    file = {"file": ("weekly.csv", "\n".join(["id,name,field:Allergy", *rows]).encode())}
    path = (await office.do("POST", "/admin/import", data={"entity": "people"}, files=file)).url.path
    if side:
        check = await office.admin.get(f"{path}/check")
        (conflict,) = re.findall(f'name="(\\w+)" value="{side}"', check.text)
        await office.do("POST", form_in(check, "conflicts")[0], data={conflict: side})
    return await imports.confirm(office, path)


async def the_list(office):
    if not (weekly := office[WeeklyList]).stored:
        await upload(office, weekly.listed)
        weekly.stored = dict(weekly.listed)
    return weekly


@action(weight=2, pupil=PUPIL, allergy=ALLERGY, side=("here", "file"))
async def upload_the_weekly_list(office, pupil, allergy, side):
    weekly = await the_list(office)
    listed, stored = weekly.listed, weekly.stored
    is_new = allergy != listed[pupil]
    is_conflict = is_new and stored[pupil] not in (listed[pupil], allergy)
    weekly.listed = listed | {pupil: allergy}
    page = await upload(office, weekly.listed, side if is_conflict else None)
    if is_new and (side == "file" or not is_conflict):
        weekly.stored = stored | {pupil: allergy}
    weekly.last = (page, listed, stored, weekly.stored) if weekly.stored != stored else None


@action(weight=2, pupil=PUPIL, allergy=ALLERGY)
async def type_an_allergy(office, pupil, allergy):
    weekly = await the_list(office)
    await office.do("PATCH", f"{API}/persons/{pupil}", {"fields": {"Allergy": allergy or None}})
    weekly.stored = weekly.stored | {pupil: allergy}


@action()
async def undo_the_weekly_list(office):
    if not (weekly := office[WeeklyList]).last:
        return
    (page, weekly.listed, before, left), weekly.last = weekly.last, None
    await office.do("POST", f"{page}/undo")
    await office.settle()
    weekly.stored = {one: before[one] if now == left[one] else now for one, now in weekly.stored.items()}


@claim
async def no_allergy_is_lost(office):
    for pupil, allergy in office[WeeklyList].stored.items():
        assert (await office.get(f"{API}/persons/{pupil}"))["fields"].get("Allergy", "") == allergy
