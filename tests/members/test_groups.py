from datetime import date
from random import Random

import pytest

from nhip.base.permissions import COMMAND_LINE
from nhip.daily.planning import partitions
from nhip.members.groups import membership
from nhip.members.groups.rules import RULE
from nhip.school.people import tagging

DONOR, ART = {"tag": "DONOR"}, {"course": "art"}


@pytest.fixture
async def school(load, db):
    """Kim shares her mother's address, Bo has none, and Tam's guardianship has ended."""
    await load(
        "people",
        "id,email,tags,status,segment\nmai,mai@example.com,Donor,,\nkim,mai@example.com,,,\nbo,,scholar,,\n"
        "ha,ha@example.com,,,\ntam,tam@example.com,,,legacy\ngone,gone@example.com,donor,inactive,",
    )
    await load("courses", "id,slug,title\nart,art,Art")
    await load("enrollments", "person_id,course_id,status\nkim,art,\nbo,art,\nha,art,completed")
    await load("guardians", "guardian_id,learner_id,status\nmai,kim,\nha,bo,\ntam,bo,revoked")
    await db.execute("""UPDATE people SET fields = '{"city": "Đà Nẵng"}' WHERE id = 'ha'""")


async def members(db, rule):
    arguments = []
    query = membership.address_ids(RULE.validate_python(rule), arguments)
    rows = await db.fetch(f"SELECT email FROM addresses WHERE id IN ({query}) ORDER BY 1", *arguments)
    return " ".join(email.partition("@")[0] for (email,) in rows)


async def test_each_rule_picks_its_addresses(school, db):
    for rule, expected in [
        ({"all": []}, "ha mai tam"),
        ({"any": []}, ""),
        (DONOR, "mai"),
        ({"tag": "'; DROP TABLE people; --"}, ""),
        (ART, "mai"),
        (ART | {"status": "completed"}, "ha"),
        ({"guardians_of": ART}, "ha mai"),
        ({"guardians_of": {"all": [ART, {"not": {"tag": "scholar"}}]}}, "mai"),
        ({"guardians_of": {"not": DONOR}}, "ha mai"),
        ({"not": DONOR}, "ha tam"),
        ({"not": {"not": DONOR}}, "mai"),
        ({"all": [DONOR, ART]}, ""),
        ({"any": [DONOR, {"segment": "legacy"}]}, "mai tam"),
        ({"field": "city"}, "ha"),
        ({"field": "city", "is": "đà nẵng"}, "ha"),
        ({"field": "city", "is": "Đà"}, ""),
        ({"field": "city", "contains": "ĐÀ"}, "ha"),
        ({"not": {"field": "city", "is": "Huế"}}, "ha mai tam"),
    ]:
        assert await members(db, rule) == expected, rule


async def test_teachers_their_learners_and_languages(school, load, db):
    await load(
        "people", "id,email,role,locale\nhead,head@example.com,admin,es-MX\nsub,sub@example.com,mentor,"
    )
    await load("courses", "id,slug,title,mentor_id\nart,art,Art,head\noboe,oboe,Oboe,")
    await load("sessions", "id,course_id,date,mentor_id\n1,art,2027-03-02,sub\n2,oboe,2027-03-03,sub")
    await load("enrollments", "person_id,course_id\ntam,oboe")
    await db.execute("UPDATE courses SET status = 'hidden'")
    for rule, expected in [
        ({"guardians_of": {"all": []}}, "ha mai"),
        ({"enrolled": True}, "mai tam"),
        ({"teacher": True}, "head sub"),
        ({"guardians_of": {"taught_by": "head"}}, "ha mai"),
        ({"taught_by": "sub"}, "tam"),
        ({"language": "es"}, "head"),
        ({"not": {"language": "es"}}, "ha mai sub tam"),
        ({"language": "vi", "or_unset": True}, "ha mai sub tam"),
    ]:
        assert await members(db, rule) == expected, rule


async def test_a_field_is_compared_as_a_number_or_a_date(school, db):
    for text, test, expected in [
        ("$1,250.50", {"above": 1250.25}, True),
        ("1.200.000 đ", {"above": 1_000_000}, True),
        ("12,5", {"below": 13}, True),
        ("-3", {"below": 0}, True),
        ("100", {"above": 100}, False),
        ("5k", {"below": 100}, None),
        ("2026-03-02 10:00", {"after": "2026-03-01"}, True),
        ("2/3/2026", {"after": "2026-03-01", "date_order": "dmy"}, True),
        ("2/3/2026", {"after": "2026-03-01", "date_order": "mdy"}, False),
        ("2/3/2026", {"before": "2030-01-01"}, None),
        ("2026-02-30", {"before": "2030-01-01"}, None),
        ("13/13/2026", {"before": "2030-01-01", "date_order": "dmy"}, None),
    ]:
        await db.execute("UPDATE people SET fields = $1 WHERE id = 'ha'", {"x": text})
        rule = {"field": "x"} | test
        assert await members(db, rule) == ("ha" if expected else ""), text
        assert await members(db, {"not": rule}) == ("mai tam" if expected else "ha mai tam"), text
        unreadable = await membership.unreadable(db, RULE.validate_python(rule))
        assert unreadable == ({"x": (1, text)} if expected is None else {}), text


async def test_random_rules_agree_with_a_plain_reading_of_them(school, db):
    people = {row["id"]: row for row in await db.fetch("SELECT * FROM people WHERE status = 'active'")}
    leaves = [
        (DONOR, {"mai"}),
        ({"tag": "scholar"}, {"bo"}),
        (ART, {"kim", "bo"}),
        (ART | {"status": "completed"}, {"ha"}),
        ({"segment": "legacy"}, {"tam"}),
        ({"field": "city"}, {"ha"}),
    ]
    random = Random(1)

    def draw(levels, mailed):
        """Returns a rule and the people whom it picks."""
        key = (
            random.choice(["all", "any", "not", "guardians_of"]) if levels and random.random() < 0.8 else None
        )
        if key is None:
            return random.choice(leaves)
        if key in ("all", "any"):
            rules, sets = zip(*(draw(levels - 1, mailed) for _ in range(random.randint(1, 3))), strict=True)
            return {key: list(rules)}, (set.intersection if key == "all" else set.union)(*sets)
        rule, found = draw(levels - 1, False)
        if key == "guardians_of":
            return {key: rule}, {adult for adult, child in (("mai", "kim"), ("ha", "bo")) if child in found}
        if "not" in rule:
            return draw(levels, mailed)
        shared = {"mai", "kim"} if mailed and found & {"mai", "kim"} else set()
        return {key: rule}, set(people) - found - shared

    for _ in range(150):
        rule, expected = draw(3, True)
        assert set(await tagging.ids_in(db, COMMAND_LINE, RULE.validate_python(rule))) == expected, rule


async def test_a_tier_is_that_of_the_latest_published_plan(school, db):
    for number, status, tier in [(1, "previewed", "hot"), (2, "planned", "cool"), (3, "planning", "warm")]:
        await partitions.create(db, day := date(2026, 3, number))
        await db.execute(
            "INSERT INTO plan_runs (plan_date, status, generation, mode) VALUES ($1, $2, 7, 'live')",
            day,
            status,
        )
        await db.execute(
            """INSERT INTO decisions (plan_date, generation, address_id, tier, segment, threshold, silence)
               SELECT $1, 7, address_id, $2, 'account', 0, 'gap' FROM people WHERE id = 'ha'""",
            day,
            tier,
        )
    assert [await members(db, {"tier": tier}) for tier in ("hot", "cool", "warm")] == ["", "ha", ""]


async def test_given_addresses_are_checked_against_the_rule(school, db):
    ids = dict(await db.fetch("SELECT id, address_id FROM people"))
    rule = RULE.validate_python({"guardians_of": ART})
    assert await membership.among(db, rule, [ids["ha"], ids["tam"]]) == {ids["ha"]}


async def test_a_saved_group_is_counted_afresh_each_time(school, editor, load):
    made = (await editor.post("/api/admin/groups", json={"name": "Art", "rule": ART})).json()
    assert (made["count"], made["people"], made["without_address"], made["rule"]) == (1, 2, 1, ART)
    await load("people", "id,email,opt_out\nbo,bo@example.com,yes")
    path = f"/api/admin/groups/{made['id']}"
    assert (await editor.get(path)).json().items() >= {"count": 2, "opted_out": 1}.items()
    assert (await editor.patch(path, json={"rule": {"not": DONOR}})).json()["rule"] == {"not": DONOR}
    await editor.delete(path)
    assert (await editor.get(path)).status_code == 404


async def test_a_rule_that_is_unknown_too_deep_or_too_large_is_refused(editor):
    deep = DONOR
    for _ in range(8):
        deep = {"not": deep}
    for rule, cause in [
        ({"sql": "true"}, "one of the keys"),
        (DONOR | ART, "course"),
        ({"not": {"course": "typo"}}, "typo"),
        (deep, "levels"),
        ({"any": [{"all": [DONOR] * 60}] * 2}, "parts"),
    ]:
        response = await editor.post("/api/admin/groups", json={"name": "x", "rule": rule})
        assert (response.status_code, cause in response.text) == (400, True), response.text
