"""A person's page: every mail that the address got, what it will get, and why it gets nothing."""

from tests.office.office import API, ENGINE
from tests.office.registry import WHICH, action, claim, nth
from tests.office.school import School
from tests.office.subjects.campaigns import Campaigns
from tests.office.subjects.consent import Consent, address_id
from tests.office.subjects.people import People
from tests.office.subjects.relay import Relay, has_caught_up
from tests.office.subjects.settings import Switches

LOOKED_AT = 3
"""Of the addresses, this many in turn after each step."""


def looked_at(office):
    turns = range(office.steps * LOOKED_AT, (office.steps + 1) * LOOKED_AT)
    return sorted({nth(office[People].adults, turn) for turn in turns})


async def timeline(office, email):
    """Its path, and the entries of mail that may have arrived."""
    path = f"{API}/people/{await address_id(office, email)}/timeline"
    return path, [one for one in (await office.get(path))["items"] if one["status"] in ("sent", "unknown")]


@action(weight=2, who=WHICH, which=range(2))
async def send_anew(office, who, which):
    email = nth(office[People].adults, who)
    path, went = await timeline(office, email)
    if not (went and has_caught_up(office)):
        return
    resend, asked = (
        f"{path}/{nth(went[::-1], which)['id']}/resend",
        {"despite_stop": office[Switches].stopped},
    )
    if made := await office.do("POST", resend, asked, may_refuse=[409]):
        office.asked_anew = email if made.json()["status"] == "waiting" else None
        await office.settle()
        assert office.asked_anew is None, "It did not go."


@claim
async def the_timeline_has_each_mail_that_the_relay_got_and_no_other(office):
    for email in looked_at(office):
        _, went = await timeline(office, email)
        since = office.day(-30)
        got = {m.header("Message-ID"): m for m in office.mails if m.to == email and m.day >= since}
        assert len(went) == len(got), email
        for entry in went:
            (mail,) = [mail for id, mail in got.items() if entry["delivery_id"] in id]
            assert (entry["subject"], entry["day"], entry["anew"]) == (
                mail.subject,
                str(mail.day),
                mail.is_copy,
            )
            assert entry["status"] == "sent" or email in office[Relay].in_doubt


@claim
async def a_days_count_is_of_all_that_the_relay_got(office):
    counts = await office.get(f"{API}/mail-counts?date={office.today}")
    went = [one["n"] for one in counts if one["path"] != "staff" and one["status"] in ("sent", "unknown")]
    assert sum(went) == len([mail for mail in office.mails if mail.day == office.today]), counts


@claim
async def each_day_says_what_became_of_its_mail_and_why(office):
    for email in looked_at(office):
        profile = await office.get(f"{API}/people/{await address_id(office, email)}")
        days = {one["day"]: one["fate"] for one in profile["days"]}
        for day in (office.day(-1), office.today, office.day(1)):
            fate, got = days.get(str(day)), office.got(to=email, day=day, is_engagement=True)
            assert bool(got) == bool(fate and fate["status"] in ("sent", "unknown")), (email, day, fate)
            if fate and not got:
                _check_reason(office, email, day, fate)
                if day >= office.today:
                    await _foretell(office, email, day, fate)


def _check_reason(office, email, day, fate):
    why, about = fate["why"], (email, day, fate)
    assert why or fate["status"] in ("planned", "over_cap"), about
    if fate["held_by"] not in (None, *School.staff):
        assert any(campaign.owes_author for campaign in office[Campaigns]), about
    if why == "unsubscribed":
        assert email in office[Consent].ever_opted_out, about
    if why == "suppressed":
        assert email in office[Relay].bounced, about
    if why == "not_planned" and (others := _could_have_had(office, email, day)):
        assert office[Consent].opted_out.get(email, office.now) >= others[0].at, about
    office.checked["reasons"] += 1


def _could_have_had(office, email, day):
    """The day's mail to others. A plan considers everyone, and a campaign only its group."""
    return [
        mail
        for mail in office.got(day=day, is_engagement=True)
        if not (campaign := office[Campaigns].of(mail)) or email in campaign.always_in_group
    ]


async def _foretell(office, email, day, fate):
    subjects = []
    if fate["status"] == "planned":
        subjects = [(await office.get(f"{ENGINE}/plan/{day}/items/{email}/render"))["subject"]]

    def check():
        assert [mail.subject for mail in office.got(to=email, day=day, is_engagement=True)] == subjects, fate

    office.foretell(day, f"{subjects} to {email}", check)
