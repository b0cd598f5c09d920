"""A mentor's rights follow the timetable."""

import re

import pytest

from nhip.access import mentors
from tests.support.school import add
from web.routing import table


@pytest.fixture
def rights(mentor_tools, runtime, db):
    async def of(person_id):
        address_id = await db.fetchval("SELECT address_id FROM people WHERE id = $1", person_id)
        scope = await mentors.scope_at(db, runtime.config, address_id, "x", await runtime.clock.now(db))
        return scope and (set(scope.course_ids), set(scope.session_ids))

    return of


async def test_she_lands_on_her_page_only_while_the_setting_is_on(hung, signed_in, change_settings):
    assert (await hung.get("/")).headers["location"] == "/teaching"
    assert (await hung.get("/teaching")).status_code == 200
    assert (await (await signed_in("mai@example.com")).get("/teaching")).status_code == 403
    await change_settings(mentor_tools=False)
    assert (await hung.get("/")).headers["location"] == "/calendar"
    assert (await hung.get("/teaching")).status_code == 403


async def test_a_course_is_hers_until_three_weeks_after_its_end(rights, set_clock):
    assert await rights("hung") == ({"ielts"}, set())
    await set_clock("2026-03-24T09:00")
    assert await rights("hung") == ({"ielts"}, set())
    await set_clock("2026-03-25T09:00")
    assert await rights("hung") == (set(), set())


async def test_a_substitute_has_one_session_from_a_week_before_to_the_day_after(
    rights, substitute, set_clock
):
    for day, sessions in (("02-25", set()), ("02-26", {"s2"}), ("03-06", {"s2"}), ("03-07", set())):
        await set_clock(f"2026-{day}T09:00")
        assert await rights("thu") == (set(), sessions), day


@pytest.mark.parametrize("is_run", [True, False])
async def test_a_course_passes_to_whoever_takes_its_later_sessions(rights, db, editor, set_clock, is_run):
    await add(db, "courses", id="math", title="Toán", mentor_id="hung", mode="offline", venue="P1")
    if is_run:
        run = {"course_id": "math", "weekdays": [3], "first_date": "2026-03-04", "last_date": "2026-03-25"}
        made = await editor.post("/api/admin/sessions", json=run | {"start_time": "10:00"})
        assert made.status_code == 201, made.text
    else:
        await db.execute(
            """INSERT INTO sessions (id, course_id, date, start_time)
               SELECT n, 'math', date '2026-03-04' + 7 * n, '10:00' FROM generate_series(0, 3) n"""
        )
    second = await db.fetchval("SELECT id FROM sessions WHERE date = '2026-03-11'")
    handed = await editor.patch(f"/api/admin/sessions/{second}", json={"mentor_id": "lan", "onward": "run"})
    assert handed.status_code == 200
    assert "math" in (await rights("hung"))[0]
    await set_clock("2026-03-05T09:00")
    assert "math" not in (await rights("hung"))[0]
    if not is_run:
        assert await rights("lan") == ({"drawing"}, {second})
        await editor.patch("/api/admin/courses/math", json={"mentor_id": "lan"})
    assert await rights("lan") == ({"drawing", "math"}, set())


@pytest.mark.parametrize("mentor_id", ["hung", None])
async def test_being_named_on_several_sessions_gives_only_those(rights, substitute, db, mentor_id):
    await db.execute("UPDATE courses SET mentor_id = $1 WHERE id = 'ielts'", mentor_id)
    await add(db, "sessions", id="s3", course_id="ielts", date="2026-03-19", mentor_id="thu")
    assert await rights("thu") == (set(), {"s2"})


async def test_a_mailbox_that_a_child_shares_has_no_rights(rights, db):
    await db.execute(
        "UPDATE people SET address_id = (SELECT address_id FROM people WHERE id = 'hung') WHERE id = 'chi'"
    )
    await db.execute("UPDATE people SET birth_date = '2012-01-01' WHERE id = 'lan'")
    assert (await rights("hung"), await rights("lan")) == (None, None)


async def test_no_route_that_does_not_admit_mentors_lets_one_in(hung):
    for route in table():
        if route.is_for_staff and not route.mentors:
            path = re.sub(r"\{.*?\}", "1", route.path)
            assert (await hung.request(route.method, path)).status_code == 403, route


async def test_a_page_says_that_a_class_is_no_longer_hers(hung, timetable):
    await timetable.change("UPDATE courses SET mentor_id = 'lan'")
    for path in ("/teaching/classes/ielts", "/teaching/cancel/s1", "/admin/notices/new"):
        assert "not a class that you teach now" in (await hung.get(f"{path}?lang=en")).text, path


async def test_she_reaches_the_family_of_a_child_who_uses_a_revoked_guardians_address(lan, timetable):
    await timetable.change(
        """INSERT INTO guardians (guardian_id, learner_id, status) VALUES ('dung', 'chi', 'revoked');
           UPDATE people SET address_id = (SELECT address_id FROM people WHERE id = 'dung')
           WHERE id = 'chi'"""
    )
    assert (await lan.get("/teaching/classes/drawing")).status_code == 200
    assert 'value="learner:chi"' in (await lan.get("/admin/notices/new", follow_redirects=True)).text
    assert (await lan.get("/api/admin/notices/count?learner_id=chi")).json()["addresses"] == 1
