"""After stop-all, the console offers to start again all that it stopped."""

import pytest

from nhip.daily.dispatch import restore
from nhip.members import settings
from tests.support.forms import form_in, submit
from tests.support.reading import read

ON = {
    "mode": "live",
    "calendar_mail": True,
    "daily_email_enabled": True,
    "class_reminders": False,
    "booking_mail": False,
}
STILL_OFF = "Still off since all mail was stopped"


@pytest.fixture
async def switches(db, config, change_settings):
    await change_settings(**ON, daily_quota=1000)

    async def now():
        return (await settings.read(db, config)).model_dump(include=set(ON))

    return now


@pytest.mark.parametrize(("path", "form"), [("/admin/mode", "restart"), ("/admin/setup/live", "live")])
async def test_going_live_again_restores_what_was_on_even_after_two_presses(admin, switches, path, form):
    for _ in range(2):
        await admin.post("/admin/mode/stop-all")
    await submit(admin, await admin.get(path), form)
    assert await switches() == ON
    assert STILL_OFF not in await read(admin, "/admin")


async def test_the_offer_is_made_after_a_restore(db, config, runtime, admin, switches):
    await restore.pause(db, config, await runtime.clock.now(db))
    await submit(admin, await admin.get("/admin/mode"), "restart")
    assert await switches() == ON


async def test_home_tells_of_what_is_still_off_until_it_is_on_or_left_off(admin, switches):
    await admin.post("/admin/mode/stop-all")
    view = (await admin.put("/api/admin/emails/orchestrator/settings", json={"mode": "live"})).json()
    assert "calendar_mail=true daily_email_enabled=true" in " ".join(view["obstacles"])
    home = await read(admin, "/admin")
    assert f"{STILL_OFF}: Event reminders" in home and "in order" not in home

    await submit(admin, await admin.get("/admin/setup/live"), "restart", setting=["calendar_mail"])
    assert await switches() == ON | {"daily_email_enabled": False}
    assert STILL_OFF not in await read(admin, "/admin")


async def test_an_offer_left_open_does_not_undo_a_later_stop(admin, switches):
    await admin.post("/admin/mode/stop-all")
    action, fields = form_in(await admin.get("/admin/mode"), "restart")
    await admin.post("/admin/mode/stop-all")
    assert "Someone changed this" in await read(admin, action, fields)
    assert await switches() == settings.ALL_OFF
