"""The office imports lists of people and of opt-outs in the console, and takes an import back."""

import re
from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, claim, nth
from tests.office.subjects.consent import opt_out
from tests.office.subjects.people import TAG, Adult, People
from tests.support.forms import form_in


@dataclass
class Imports:
    undoable: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each import's page, with the addresses that it added."""


async def upload(office, entity, text):
    """Returns the import's page."""
    file = {"file": (f"{entity}.csv", text.encode())}
    matching = await office.do("POST", "/admin/import", data={"entity": entity}, files=file)
    return await confirm(office, matching.url.path)


async def confirm(office, upload_path, **ticks):
    """Returns the import's page."""
    check = await office.admin.get(f"{upload_path}/check")
    url, fields = form_in(check, "/check")
    progress = await office.do("POST", url, data=fields | ticks)
    await office.settle()
    result = await office.admin.get(progress.url.path, follow_redirects=True)
    assert "The file is imported" in result.text
    return result.url.path


@action(weight=2, count=range(1, 4), tagged=EITHER)
async def import_people(office, count, tagged):
    people = office[People]
    emails = [people.new_email("friend") for _ in range(count)]
    added = [Adult(email.partition("@")[0], email, tagged) for email in emails]
    rows = [f"{one.id},{one.email},{one.id.title()},{office.today},{TAG * tagged}" for one in added]
    page = await upload(office, "people", "\n".join(["id,email,name,created_at,tags", *rows]))
    people.adults |= {one.email: one for one in added}
    office[Imports].undoable.append((page, emails))


@action(who=WHICH)
async def import_an_opt_out(office, who):
    email = nth(office[People].adults, who)
    await upload(office, "suppressions", f"email,reason\n{email},unsubscribed")
    opt_out(office, email)


@action()
async def undo_import(office):
    """Whoever was changed since stays, and the office reads who that is."""
    if not office[Imports].undoable:
        return
    page, emails = office[Imports].undoable.pop()
    if not re.search(f'action="{page}/undo"', await office.get(page)):
        return
    await office.do("POST", f"{page}/undo")
    await office.settle()
    for email in {*emails} - await listed(office):
        office[People].adults.pop(email, None)


async def listed(office):
    return {one["email"] for one in (await office.get(f"{API}/persons?limit=200"))["items"] if one["email"]}


@claim
async def the_address_book_has_everyone(office):
    assert await listed(office) == office[People].adults.keys()
