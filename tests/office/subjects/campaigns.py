"""Campaigns are written, submitted, approved, held, paused, mended and cancelled."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime

from tests.office.office import API, ENGINE, Received
from tests.office.registry import EITHER, WHICH, action, claim, nth, promise
from tests.office.subjects import files, pasting, pictures
from tests.office.subjects.erasure import Erased
from tests.office.subjects.events import Events
from tests.office.subjects.people import TAG, People
from tests.office.subjects.plan import REVIEW, SLACK
from tests.office.subjects.relay import Relay, has_caught_up
from tests.support.general import ADMIN

PATH = f"{API}/campaigns"
RUNNING = ("in_review", "scheduled", "sending")
ENDED = ("sent", "expired", "cancelled")
WHEN = ["now", "now", "09:40", "21:40", "tomorrow 08:00", "window"]
HOW_FAR = ["approve", "approve", "approve", "submit", "save"]


@dataclass
class Campaign:
    id: int
    number: int
    block: str
    """An event's card, a picture, a file or something pasted, after its words."""
    donors_only: bool
    two_subjects: bool
    not_before: datetime
    last_day: date | None
    version: int = 1
    submitted: bool = False
    approved: Received | None = None
    """The sample whose button was pressed."""
    revision: int = 1
    stopped_by: set[str] = field(default_factory=set)
    owes_author: int = 0
    """How often it has stopped by itself."""
    always_in_group: set[str] = field(default_factory=set)
    """The addresses that have been in its group ever since it was written."""

    @property
    def path(self):
        return f"{PATH}/{self.id}"

    @property
    def kind(self):
        return f"campaign_{self.id}"

    @property
    def name(self):
        return f"Issue {self.number}"

    @property
    def words(self):
        return f"This is version {self.version} of {self.name}."

    @property
    def texts(self):
        second = {"subject_b": f"{self.name}, B"} if self.two_subjects else {}
        return {"en": {"subject": self.name, "body": f"{self.words}\n\n{self.block}"} | second}


class Campaigns(list):
    def of(self, mail):
        return next((one for one in self if one.kind == mail.kind), None)


async def open_ones(office):
    listed = (await office.get(f"{PATH}?limit=200"))["items"]
    ids = {one["id"] for one in listed if one["status"] not in ENDED}
    return [one for one in office[Campaigns] if one.id in ids]


def group_of(office, campaign):
    people = office[People]
    return {email for email in people.active() if people.adults[email].tagged or not campaign.donors_only}


def samples(office, campaign, reviewer):
    return [
        mail
        for mail in office.staff_mails
        if (mail.to, mail.kind) == (reviewer, campaign.kind) and campaign.words in mail.text
    ]


@action(
    weight=6,
    when=WHEN,
    donors_only=EITHER,
    extra=[None, None, "event", "picture", "file", "pasted", "two subjects"],
    how_far=HOW_FAR,
)
async def write(office, when, donors_only, extra, how_far):
    day = office.day(when.startswith("tomorrow"))
    timing, not_before, last_day = {}, office.now, None
    if when == "window":
        last_day = office.day(2)
        timing = {"window": {"first_day": str(day), "last_day": str(last_day)}}
    elif when != "now":
        not_before = office.at(day, *map(int, when[-5:].split(":")))
        timing = {"send_at": not_before.isoformat()}
    block = f"{{event:{nth(office[Events].by_title.values(), 0).id}}}" if extra == "event" else ""
    if extra == "picture":
        block = f"![The choir]({await pictures.upload(office)})"
    if extra == "file":
        block = f"[The programme]({await files.upload(office)})"
    if extra == "pasted":
        block = await pasting.paste(office)
    number = len(office[Campaigns]) + 1
    campaign = Campaign(0, number, block, donors_only, extra == "two subjects", not_before, last_day)
    campaign.always_in_group = group_of(office, campaign)
    to = {"everyone": True}
    if donors_only:
        group = await office.do("POST", f"{API}/groups", {"name": f"Donors {number}", "rule": {"tag": TAG}})
        to = {"group_id": group.json()["id"]}
    new = {"name": campaign.name, "texts": campaign.texts, "test_pct": 50} | to | timing
    campaign.id = (await office.do("POST", PATH, new)).json()["id"]
    office[Campaigns].append(campaign)
    await _release(office, campaign, how_far)


async def _release(office, campaign, how_far):
    is_draft = (await office.get(campaign.path))["status"] == "draft"
    # One whose event, picture or file is gone, or whose days are over, cannot be submitted.
    if how_far == "save" or not await office.do("POST", f"{campaign.path}/submit", may_refuse=[400]):
        return
    campaign.submitted = True
    if is_draft and office.school.reviewers == (ADMIN,):
        # It may go at once, so the approval is noted before any mail is judged. Her copy has just left.
        campaign.approved = next(
            (mail for mail in reversed(office.smtp.to(ADMIN)) if campaign.words in mail.text), None
        )
    await office.settle()
    if how_far == "approve" and await _press(office, campaign, "approve"):
        campaign.approved = samples(office, campaign, office.school.reviewers[0])[-1]
        campaign.stopped_by.discard("hold")


async def _press(office, campaign, button):
    """In the first reviewer's latest sample, if she has one with that button."""
    seen = samples(office, campaign, office.school.reviewers[0])
    link = seen and seen[-1].link(f"/campaign/{button}")
    return link and await office.do("POST", link, client=office.stranger, may_refuse=[409])


@action(weight=3, which=WHICH, how_far=["approve", "approve", "submit"])
async def release(office, which, how_far):
    waiting = [one for one in await open_ones(office) if not one.approved or "hold" in one.stopped_by]
    if campaign := nth(waiting, which):
        await _release(office, campaign, how_far)


@action(weight=3, which=WHICH, keep_block=EITHER, how_far=HOW_FAR)
async def mend(office, which, keep_block, how_far):
    if campaign := nth(await open_ones(office), which):
        campaign.version += 1
        campaign.block *= keep_block
        saved = await office.do("PATCH", campaign.path, {"texts": campaign.texts})
        campaign.revision, campaign.submitted, campaign.approved = saved.json()["revision"], False, None
        campaign.stopped_by.clear()
        await _release(office, campaign, how_far)


@action(weight=4, which=WHICH, how=["pause", "pause", "hold", "cancel"])
async def stop(office, which, how):
    if not (campaign := nth(await open_ones(office), which)):
        return
    if how == "hold":
        done = await _press(office, campaign, "hold")
    else:
        done = await office.do("POST", f"{campaign.path}/{how}", may_refuse=[409])
    if done:
        campaign.stopped_by.add(how)


@action(weight=3, which=WHICH)
async def resume(office, which):
    campaign = nth([one for one in await open_ones(office) if "pause" in one.stopped_by], which)
    if campaign and await office.do("POST", f"{campaign.path}/resume", may_refuse=[409]):
        campaign.stopped_by.discard("pause")


@promise
def a_campaign_goes_once_to_its_group_in_its_time_unless_stopped(office, mail):
    if campaign := office[Campaigns].of(mail):
        assert mail.is_copy or not office.got(to=mail.to, kind=mail.kind)
        assert mail.to in group_of(office, campaign)
        assert campaign.not_before <= mail.at and (
            mail.is_copy or mail.day <= (campaign.last_day or mail.day)
        )
        assert not campaign.stopped_by


@promise
def a_campaign_goes_only_in_the_text_that_was_reviewed(office, mail):
    if not (campaign := office[Campaigns].of(mail)):
        return
    assert campaign.submitted and campaign.words in mail.text

    def is_the_same(sample):
        return re.findall(r"Hall \d+", sample.text) == re.findall(r"Hall \d+", mail.text)

    if not (campaign.approved and is_the_same(campaign.approved)):
        for reviewer in office.school.reviewers:
            seen = filter(is_the_same, samples(office, campaign, reviewer))
            assert any(mail.at - sample.at > REVIEW - SLACK for sample in seen)


@claim
async def a_report_counts_and_names_those_who_got_it(office):
    for campaign in {one.id: one for one in office[Campaigns][-2:] + await open_ones(office)}.values():
        got, report = office.got(kind=campaign.kind), await office.get(f"{campaign.path}/report")
        nameless = [mail for had in office[Erased].values() for mail in had if mail.kind == campaign.kind]
        assert report["sent"] + report["unknown"] == len(got + nameless)
        readers = (await office.get(f"{campaign.path}/readers"))["items"]
        assert sorted(one["email"] for one in readers) == sorted(mail.to for mail in got)
        missed = (await office.get(f"{campaign.path}/missed"))["items"]
        counted = {
            "failed": report["failed"],
            "waiting": sum(report["waiting"].values()),
            "left_out": sum(report["left_out"].values()),
        }
        assert Counter(one["outcome"] for one in missed) == +Counter(counted)
        for one in missed:
            assert not office.got(to=one["email"], kind=campaign.kind)
            assert one["outcome"] != "failed" or one["email"] in office[Relay].bounced
        office.checked["campaign reports"] += 1


@claim
async def one_that_stops_by_itself_tells_its_author(office):
    listed = {one["id"]: one for one in (await office.get(f"{PATH}?limit=200"))["items"]}
    for campaign in office[Campaigns]:
        campaign.always_in_group &= group_of(office, campaign)
        shown = listed[campaign.id]
        if shown["revision"] > campaign.revision:
            campaign.revision, campaign.approved = shown["revision"], None
            campaign.owes_author += 1
        assert shown["status"] not in RUNNING or (campaign.submitted and not campaign.stopped_by)
        told = [mail for mail in office.staff_mails if mail.to == ADMIN and f"“{campaign.name}”" in mail.text]
        assert len(told) >= campaign.owes_author or not has_caught_up(office), campaign


@claim
async def a_campaign_goes_on_the_days_foretold(office):
    """It assumes an approval now and no obstacle. For a window on an unplanned day it is the most."""
    for campaign in await open_ones(office):
        if not campaign.approved or campaign.stopped_by:
            continue
        forecast = await office.get(f"{campaign.path}/forecast")
        if forecast["obstacles"]:
            continue
        for day in (office.today, office.day(1)):
            is_exact = not campaign.last_day or (await office.get(f"{ENGINE}/plan/{day}"))["run"]
            _foretell(office, campaign, day, forecast, is_exact)


def _foretell(office, campaign, day, forecast, is_exact):
    total = len(office.got(kind=campaign.kind)) + sum(n for on, n in forecast["days"] if on <= str(day))

    def check():
        went = len(office.got(kind=campaign.kind))
        assert went == total or (went < total and not is_exact), f"{went} got it: {forecast}"

    office.foretell(day, f"{campaign.name} to {total}", check)
