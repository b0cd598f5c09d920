"""Someone presses a button in the middle of a sending, while the relay keeps one mail waiting."""

import asyncio

from tests.office.registry import action
from tests.office.school import School
from tests.office.subjects import campaigns, clock, consent, events, notices, plan, settings, timetable
from tests.support.smtp import Fault

NEEDS = ("campaigns", "settings")
SENDINGS = [
    campaigns.write(when="now", donors_only=False, extra="event", how_far="approve"),
    campaigns.write(when="now", donors_only=False, extra=None, how_far="approve"),
    clock.wait(ticks=4),
    timetable.close_day(day=1, course=None),
    notices.send_notice(course=None, twice=False),
]
BUTTONS = [
    campaigns.stop(which=0, how="pause"),
    campaigns.stop(which=0, how="hold"),
    campaigns.stop(which=0, how="cancel"),
    campaigns.mend(which=0, keep_block=True, how_far="save"),
    consent.unsubscribe_by_phone(who=0),
    consent.change_address(family=0),
    events.change_event(which=0, cancel=True),
    notices.stop_notice(which=0),
    plan.hold(day=0, which=0),
    settings.stop_all(),
    timetable.reverse_closure(which=0),
]


class HangsOnMembers(Fault):
    def strikes(self, phase, sender, to):
        return to not in School.staff and super().strikes(phase, sender, to)


@action(weight=5, sending=SENDINGS, after=range(3), button=BUTTONS)
async def interrupt(office, sending, after, button):
    smtp = office.smtp
    if smtp.faults:
        return

    async def send():
        await sending.function(office, **sending.arguments)
        await office.settle()

    smtp.hanging.clear()
    smtp.faults.append(HangsOnMembers("hang", "body", after=after))
    async with asyncio.TaskGroup() as tasks:
        hanging = tasks.create_task(smtp.hanging.wait())
        await asyncio.wait([hanging, tasks.create_task(send())], return_when=asyncio.FIRST_COMPLETED)
        try:
            if not hanging.cancel():
                await office.judge_new_mail()
                await button.function(office, **button.arguments)
                office.checked["interruptions"] += 1
        finally:
            smtp.heal()
