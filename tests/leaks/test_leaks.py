"""Everyone in a random school walks every route, and reads or changes nothing that is another's.

school.py makes the school, rules.py says who may read what, and aims.py says how to fill in each route.
"""

import pytest

from nhip.daily import tick
from tests.leaks import aims
from tests.leaks.rules import TODAY
from tests.leaks.school import API, DAYS, School
from tests.leaks.walk import PARAMETER, Walk, admits, is_for_office, is_open, name_of, query_fields
from tests.support.due import run_due
from web.routing import table

ROUTES = {name_of(route): route for route in table()}
READS = {name for name, route in ROUTES.items() if route.method == "GET"}
OWN_WRITES = {name for name, route in ROUTES.items() if is_open(route)} - READS | {*aims.OWN_WRITES}
AIMED_WRITES = {*ROUTES} - READS - OWN_WRITES


@pytest.fixture
def config_changes(carrier):
    return {"sms": carrier.settings}


@pytest.fixture
async def school(seed, runtime, db, set_clock, change_settings, admin, signed_in):
    await set_clock(f"{TODAY}T09:00")
    await change_settings(mentor_tools=True, calendar_mail=True, booking_mail=True, class_reminders=True)
    school = School(seed, runtime, db, admin, signed_in)
    await school.open()
    await school.write()
    await school.respond()
    return school


def test_the_walk_knows_how_to_fill_in_every_route_that_families_or_mentors_reach():
    listed = {*aims.WRITES, *aims.OWN_WRITES}
    assert listed <= {*ROUTES}
    for name, route in ROUTES.items():
        if not is_for_office(route):
            parameters = {*PARAMETER.findall(route.path), *query_fields(route)}
            assert parameters <= {*aims.PARAMETERS, *aims.NAME_NOTHING_PRIVATE}, name
            if {"body", "form"} & {*route.hints} and not is_open(route):
                assert name in listed


@pytest.mark.parametrize(
    ("seed", "is_thorough"), [(1, False), *(pytest.param(n, True, marks=pytest.mark.slow) for n in (2, 3))]
)
async def test_nobody_reads_or_changes_what_is_anothers(
    school, is_thorough, runtime, set_clock, client, smtp, carrier
):
    walk = Walk(school, client, most=6 if is_thorough else 1)

    async def deliver(time):
        await set_clock(f"{TODAY}T{time}")
        await tick.begin(runtime)
        await run_due(runtime)
        await walk.read_mail(smtp, carrier)

    def routes(reader, names):
        """A short walk shares out the routes that refuse a reader before they look at anything."""
        turn = list(walk.clients).index(reader)
        share = list(ROUTES)[turn :: len(walk.clients)]
        return [
            route
            for name, route in ROUTES.items()
            if name in names and (is_thorough or admits(route, reader) or name in share)
        ]

    await deliver("09:30")
    # All that was written is still there afterwards, for those who have lost the right to it.
    await school.upheaval()
    await school.alert()
    await deliver("10:30")
    school.rules.leaving.clear()
    await school.write()

    for reader in walk.clients:
        for route in routes(reader, READS):
            await walk.look(reader, route)
        await walk.meddle(reader, routes(reader, AIMED_WRITES))

    await deliver("17:10")
    await school.do(None, f"{API}/closures", json={"date": str(DAYS[2]), "idempotency_key": "storm"})
    await deliver("17:40")
    for reader in walk.clients:
        # Signing out comes last.
        for route in sorted(routes(reader, OWN_WRITES), key=lambda each: each.path.endswith("out")):
            await walk.look(reader, route)

    assert not walk.faults, "\n".join(walk.faults)
    assert walk.walked == {*ROUTES}
    assert {*walk.seen} == {"messages", "texts", *(each.sort for each in school.secrets.values())}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
async def test_the_bodies_that_are_refused_work_for_someone_entitled(school, client):
    await school.write()
    walk = Walk(school, client, most=1)
    assert [name for name in aims.WRITES if not await walk.works_for_someone(ROUTES[name])] == []
