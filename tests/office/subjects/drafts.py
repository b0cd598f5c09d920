"""A campaign's first text can be opened again, whatever has happened to it since."""

from tests.office.registry import WHICH, action, nth
from tests.office.subjects.campaigns import open_ones

NEEDS = ("campaigns",)


@action(weight=2, which=WHICH)
async def look_back(office, which):
    if campaign := nth(await open_ones(office), which):
        pages = f"/admin/campaigns/{campaign.id}"
        assert f"This is version 1 of {campaign.name}." in await office.get(f"{pages}/text?revision=1")
        assert "Go back to this text" not in await office.get(f"{pages}/revisions")
