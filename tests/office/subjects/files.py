"""A file is taken down while a campaign links to it."""

from dataclasses import dataclass, field

from nhip.mail.file_cards import OPEN_PATH
from tests.office.office import API
from tests.office.registry import action, claim, promise
from tests.support.writing import pdf

NEEDS = ("campaigns",)


@dataclass
class Files:
    up: list[str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)


async def upload(office):
    """Returns what a text names it by."""
    files = office[Files]
    path = f"{API}/files?filename={len(files.up + files.down)}.pdf"
    made = (await office.do("POST", path, content=pdf())).json()
    files.up.append(made["name"])
    return made["source"]


@action()
async def take_file_down(office):
    if (files := office[Files]).up:
        files.down.append(files.up.pop())
        await office.do("DELETE", f"{API}/files/{files.down[-1]}")


@promise
def no_mail_links_to_a_file_that_is_gone(office, mail):
    assert not [name for name in office[Files].down if name in mail.text]


@claim
async def a_mailed_file_opens_until_it_is_taken_down(office):
    files = office[Files]
    for name in files.up + files.down:
        if any(name in mail.text for mail in office.mails):
            answer = await office.stranger.get(f"{OPEN_PATH}/{name}")
            assert answer.status_code == (200 if name in files.up else 404)
