"""A picture is taken down while a campaign shows it."""

from dataclasses import dataclass, field

from tests.office.office import API
from tests.office.registry import action, promise
from tests.support.writing import photo

NEEDS = ("campaigns",)


@dataclass
class Pictures:
    up: list[str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)


async def upload(office):
    """Returns what a text names it by."""
    pictures = office[Pictures]
    another = photo((60 + len(pictures.up + pictures.down), 40))
    made = (await office.do("POST", f"{API}/pictures", content=another)).json()
    pictures.up.append(made["name"])
    return made["source"]


@action()
async def take_down(office):
    if (pictures := office[Pictures]).up:
        pictures.down.append(pictures.up.pop())
        await office.do("DELETE", f"{API}/pictures/{pictures.down[-1]}")


@promise
def no_mail_shows_a_picture_that_is_gone(office, mail):
    assert not [name for name in office[Pictures].down if name in mail.html]
