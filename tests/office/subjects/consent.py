"""Members unsubscribe, come back, mute a topic and ask for less."""

from dataclasses import dataclass, field
from datetime import datetime

from tests.office.office import API
from tests.office.registry import EITHER, WHICH, action, nth, promise
from tests.office.subjects.people import People
from tests.support.forms import form_in


@dataclass
class Consent:
    opted_out: dict[str, datetime] = field(default_factory=dict)
    """Since when."""
    ever_opted_out: set[str] = field(default_factory=set)
    muted: dict[str, list[str]] = field(default_factory=dict)
    weekly: set[str] = field(default_factory=set)


def opt_out(office, email):
    office[Consent].opted_out.setdefault(email, office.now)
    office[Consent].ever_opted_out.add(email)


async def address_id(office, email):
    found = await office.get(f"{API}/people?limit=200")
    return next(match["address_id"] for match in found["items"] if match["email"] == email)


@action(which=WHICH)
async def unsubscribe_by_link(office, which):
    if mail := nth(office.got(is_engagement=True), which):
        await office.do("POST", mail.header("List-Unsubscribe").strip("<>"), client=office.stranger)
        opt_out(office, mail.to)


@action(who=WHICH)
async def unsubscribe_by_phone(office, who):
    email = nth(office[People].adults, who)
    await office.do("POST", f"{API}/people/{await address_id(office, email)}/unsubscribe")
    opt_out(office, email)


@action(which=WHICH, weekly=EITHER, muted=[[], ["news"], ["events"]])
async def choose_preferences(office, which, weekly, muted):
    """Choosing a cadence also lifts an unsubscribe."""
    accounts = office[People].accounts()
    if mail := nth([one for one in office.got(is_engagement=True) if one.to in accounts], which):
        url, consent = mail.link("/prefs"), office[Consent]
        _, shown = form_in(await office.stranger.get(url), "")
        chosen = {"cadence": "weekly" if weekly else "auto", "muted": muted}
        await office.do("POST", url, data=shown | chosen, client=office.stranger)
        consent.opted_out.pop(mail.to, None)
        consent.muted[mail.to] = muted
        (consent.weekly.add if weekly else consent.weekly.discard)(mail.to)


@action(family=WHICH)
async def change_address(office, family):
    """An unsubscribe follows its person."""
    people = office[People]
    family = nth(people.families, family)
    adult = family.guardians[0]
    old, adult.email = adult.email, people.new_email("moved")
    await office.do("PUT", f"{API}/person-addresses/{adult.id}", {"email": adult.email})
    people.adults[adult.email] = people.adults.pop(old)
    family.former_emails.add(old)
    if old in office[Consent].opted_out:
        opt_out(office, adult.email)


@promise
def nothing_after_an_opt_out(office, mail):
    if mail.is_engagement:
        topic = {"event_upcoming": "events", "reconnect": None}.get(mail.kind, "news")
        assert mail.to not in office[Consent].opted_out
        assert topic not in office[Consent].muted.get(mail.to, [])


@promise
def at_most_one_engagement_mail_a_day_or_a_week(office, mail):
    if mail.is_engagement and not mail.is_copy and (earlier := office.got(to=mail.to, is_engagement=True)):
        assert (mail.day - earlier[-1].day).days >= (7 if mail.to in office[Consent].weekly else 1)
