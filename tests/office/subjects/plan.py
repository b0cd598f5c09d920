"""The office holds, releases and replans days, and reads their counts and forecasts."""

from collections import Counter, defaultdict
from datetime import timedelta

from tests.office.office import ENGINE
from tests.office.registry import WHICH, action, claim, nth, promise

WHOLE_DAY = "*"
REVIEW = timedelta(hours=24)
SLACK = timedelta(minutes=2)
"""A mail's time is noted when its step has ended."""
DAY = [0, 0, 1]


class Holds(defaultdict):
    """The kinds that are held, by day."""

    def __init__(self):
        super().__init__(set)


@action(weight=2, day=DAY, which=WHICH)
async def hold(office, day, which):
    day = office.day(day)
    planned = [one["kind"] for one in (await office.get(f"{ENGINE}/plan/{day}"))["kinds"] if one["counts"]]
    kind = nth([WHOLE_DAY, *sorted(planned)], which)
    await office.do("POST", f"{ENGINE}/plan/{day}/hold", {"kind": kind})
    office[Holds][day].add(kind)


@action(weight=3)
async def release(office):
    for day in (office.today, office.day(1)):
        for kind in sorted(office[Holds].pop(day, ())):
            await office.do("POST", f"{ENGINE}/plan/{day}/hold", {"kind": kind, "release": True})


@action()
async def replan(office):
    path = f"{ENGINE}/plan/{office.day(1)}/run"
    if started := await office.do("POST", path, {"replan": True}, may_refuse=[400, 409]):
        await office.school.temporal.get_workflow_handle(started.json()["workflow_id"]).result()


@promise
def nothing_after_a_hold(office, mail):
    assert not (mail.is_engagement and {WHOLE_DAY, mail.kind} & office[Holds][mail.day])


@promise
def automatic_mail_was_shown_to_every_reviewer_a_day_before(office, mail):
    if mail.is_engagement and not mail.is_copy and not mail.kind.startswith("campaign_"):
        for reviewer in office.school.reviewers:
            seen = [
                one for one in office.staff_mails if one.to == reviewer and mail.at - one.at > REVIEW - SLACK
            ]
            assert mail.kind in [one.kind for one in seen]
            assert any(
                one.link("/plan/hold") and not one.kind and (mail.day - one.day).days == 1 for one in seen
            )


@claim
async def the_plan_counts_what_the_relay_got(office):
    for day in (office.day(-1), office.today):
        plan = await office.get(f"{ENGINE}/plan/{day}")
        went = {
            one["kind"]: sum(one["counts"].get(s, 0) for s in ("sent", "unknown")) for one in plan["kinds"]
        }
        assert +Counter(went) == Counter(mail.kind for mail in office.got(day=day, is_engagement=True))


@claim
async def the_plans_page_counts_nobody_twice(office):
    figures = await office.figures(f"/admin/plan?date={office.today}")
    went = figures.get("Sent", 0) + figures.get("In doubt", 0)
    assert went == len(office.got(day=office.today, is_engagement=True))
    assert sum(figures.values()) <= len((await office.get("/api/admin/people?limit=200"))["items"]), figures


@claim
async def what_is_foretold_to_go_goes(office):
    for forecast, day in zip(
        (await office.get(f"{ENGINE}/overview"))["forecasts"], (office.today, office.day(1)), strict=True
    ):
        # Until a day is planned, its forecast says only that.
        if day == office.today or (await office.get(f"{ENGINE}/plan/{day}"))["run"]:
            _foretell(office, day, forecast)


def _foretell(office, day, forecast):
    def went():
        return Counter(mail.kind for mail in office.got(day=day, is_engagement=True))

    total = went() + Counter(forecast["going_by_kind"])

    def check():
        assert went().total() <= total.total() if forecast["estimated"] else went() == total, forecast

    office.foretell(day, f"the plan's {dict(total)}", check, knows_calendar=True)
