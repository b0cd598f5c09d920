"""An office does things in any order. Every promise holds, and whatever the console says is so."""

import os
from random import Random

import pytest

from tests.office import drawing
from tests.office.office import API, Office
from tests.office.school import REVIEWERS, open_school
from tests.office.subjects import campaigns, clock, consent, opening, relay
from tests.support.general import ADMIN

FIRST, _, LAST = os.environ.get("NHIP_OFFICE_SEEDS", f"1-{drawing.ROUND}").partition("-")
STEPS = int(os.environ.get("NHIP_OFFICE_STEPS", "24"))
NAMED = os.environ.get("NHIP_OFFICE_SUBJECTS", "").replace(",", " ").split()
# Nothing changes any more, so the last forecasts must come true.
QUIET_END = (relay.recover(), clock.wait_minutes(minutes=40), clock.wait_until_night(days=1))


@pytest.mark.slow
@pytest.mark.timeout(120 + 15 * STEPS)
@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
async def test_an_office_that_does_anything(seed, home, database_url, temporal_address, known_types):
    random, subjects = Random(seed), NAMED or drawing.subjects_of(seed)
    first = opening.open_office(families=random.randint(4, 8), strategy=random.choice(["rules", "learned"]))
    steps = [first, *drawing.steps_of(seed, subjects, STEPS), *QUIET_END]
    reviewers = (ADMIN,) if seed % 2 else REVIEWERS
    print(f"Seed {seed}: {', '.join(subjects)}")
    async with open_school(home, database_url, temporal_address, reviewers) as school:
        office = Office(school)
        for step in steps:
            print(f"{step},")
            await office.take(step)
    print(f"{office.steps} steps, {len(office.mails)} mails, {office.checked}")
    print(f"Actions that did something: {office.done}")


@pytest.fixture
async def play_office(home, database_url, temporal_address, known_types):
    """Plays given steps, such as those that a failed run printed, and returns the office."""
    async with open_school(home, database_url, temporal_address) as school:

        async def play(*steps):
            office = Office(school)
            for step in steps:
                await office.take(step)
            return office

        yield play


@pytest.mark.slow
async def test_a_campaign_after_the_last_tick_goes_as_foretold(play_office):
    office = await play_office(
        opening.open_office(families=2, strategy="rules"),
        campaigns.write(when="21:40", donors_only=False, extra=None, how_far="approve"),
        clock.wait(ticks=8),
        clock.wait_until_night(days=0),
    )
    assert len(office.got(kind="campaign_1")) == 4 and office.checked["forecasts"]


@pytest.mark.slow
async def test_a_campaign_on_an_unplanned_day_gives_a_reason_only_to_its_group(play_office):
    office = await play_office(
        opening.open_office(families=3, strategy="rules"),
        consent.unsubscribe_by_phone(who=3),
        consent.unsubscribe_by_phone(who=2),
        campaigns.write(when="now", donors_only=True, extra=None, how_far="approve"),
        clock.wait(ticks=3),
    )
    assert [mail.to for mail in office.got(is_engagement=True)] == ["parent4@example.com"]
    for email, why in {"parent1@example.com": "not_planned", "parent2@example.com": "unsubscribed"}.items():
        profile = await office.get(f"{API}/people/{await consent.address_id(office, email)}")
        assert {one["day"]: one["fate"]["why"] for one in profile["days"]}[str(office.today)] == why
