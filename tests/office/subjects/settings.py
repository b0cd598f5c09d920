"""The admin changes the mode, the cap and what is live, and presses the red button."""

from dataclasses import dataclass, field

from tests.office.office import ENGINE
from tests.office.registry import action, claim, promise

ALWAYS_LIVE = ("relationship", "keep_in_touch")


@dataclass
class Switches:
    mode: str = "live"
    cap: int = 1300
    newsletters: bool = True
    invitations: bool = True
    calendar_mail: bool = True
    stopped: bool = False
    stops: int = 0
    """How often waiting mail has been ended, by stop-all or by switching calendar mail off."""
    allowed: set[str] = field(default_factory=set)
    """Words of the mail that the admin has sent in spite of this stop."""

    @property
    def live_classes(self):
        return [*ALWAYS_LIVE, *["newsletter"] * self.newsletters]


async def change(office, **settings):
    shown = (await office.do("PUT", f"{ENGINE}/settings", settings)).json()["settings"]
    assert {key: shown[key] for key in settings} == settings


@action(weight=4)
async def go_live(office):
    switches = office[Switches]
    if not (switches.mode == "live" and switches.newsletters and switches.calendar_mail):
        await change(office, mode="live", live_classes=[*ALWAYS_LIVE, "newsletter"], calendar_mail=True)
        switches.mode, switches.stopped = "live", False
        switches.newsletters = switches.calendar_mail = True


@action(mode=["preview", "off"])
async def leave_live(office, mode):
    await change(office, mode=mode)
    office[Switches].mode = mode
    office[Switches].stopped &= mode == "off"


@action(weight=3, cap=[2, 3, 5, 100])
async def set_cap(office, cap):
    await change(office, cap_start=cap, cap_max=cap)
    office[Switches].cap = cap


@action(what=["newsletters", "invitations", "invitations"])
async def switch(office, what):
    switches = office[Switches]
    setattr(switches, what, not getattr(switches, what))
    await change(
        office,
        live_classes=switches.live_classes,
        disabled_kinds=[] if switches.invitations else ["event_upcoming"],
    )


@action()
async def stop_all(office):
    await office.do("POST", f"{ENGINE}/stop-all")
    switches = office[Switches]
    switches.mode, switches.stopped, switches.calendar_mail = "off", True, False
    switches.stops += 1
    switches.allowed.clear()


@promise
def engagement_mail_goes_only_while_it_is_live_and_under_the_cap(office, mail):
    switches = office[Switches]
    if mail.is_engagement:
        assert switches.mode == "live"
        assert switches.newsletters or mail.kind == "reconnect"
        assert switches.invitations or mail.kind != "event_upcoming"
        assert mail.is_copy or len(office.got(day=mail.day, is_engagement=True)) < switches.cap


@promise
def nothing_after_stop_all_but_what_the_admin_insists_on(office, mail):
    switches = office[Switches]
    assert not switches.stopped or mail.is_copy or any(words in mail.text for words in switches.allowed)


@claim
async def the_settings_shown_are_those_in_force(office):
    shown = (await office.get(f"{ENGINE}/overview"))["settings"]
    assert (shown["mode"], shown["calendar_mail"]) == (office[Switches].mode, office[Switches].calendar_mail)
