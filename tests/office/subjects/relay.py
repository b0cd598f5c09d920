"""The relay goes down, puts someone off, refuses a mailbox, loses its answer, and recovers."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.office.registry import WHICH, action, nth, promise
from tests.office.subjects.people import People

RECOVERY = timedelta(minutes=20)
"""The outbox's longest wait between two tries, and a little."""


@dataclass
class Relay:
    healed_at: datetime | None = None
    dead_mailboxes: list = field(default_factory=list)
    lost_answers: list = field(default_factory=list)

    @property
    def bounced(self):
        return {fault.to for fault in self.dead_mailboxes if fault.after < 0}

    @property
    def in_doubt(self):
        return {fault.to for fault in self.lost_answers if fault.after < 0}


def has_caught_up(office):
    """Whether all that waited for the relay has had the time to go."""
    healed_at = office[Relay].healed_at
    return not office.smtp.faults and (healed_at is None or office.now - healed_at > RECOVERY)


@action(weight=3, fault=["down", "greylists", "no such mailbox", "no answer"], who=WHICH)
async def fail(office, fault, who):
    smtp, email = office.smtp, nth(office[People].adults, who)
    if fault == "down":
        smtp.throttle()
    elif fault == "greylists":
        smtp.refuse("450 4.2.0 Greylisted, try again later", to=email)
    elif fault == "no such mailbox":
        smtp.refuse("550 5.1.1 No such user", to=email)
        office[Relay].dead_mailboxes.append(smtp.faults[-1])
    else:
        smtp.drop(to=email, times=1)
        office[Relay].lost_answers.append(smtp.faults[-1])
    office.has_changed()


@action(weight=6)
async def recover(office):
    if office.smtp.faults:
        office.smtp.heal()
        office[Relay].healed_at = office.now
        office.has_changed(RECOVERY)


@promise
def nothing_after_a_hard_bounce(office, mail):
    assert mail.to not in office[Relay].bounced
