"""Agendas, feeds and events under random revocations, moves and erasures. tests/leaks walks the routes."""

import io
import random
import re
from collections import Counter, defaultdict
from datetime import UTC, date, datetime
from itertools import product

import pytest

from nhip.base import addresses
from nhip.base.errors import NotFoundError
from nhip.base.permissions import COMMAND_LINE, Scope
from nhip.calendar import agenda, event_pages, feeds
from nhip.calendar.after_write import after_write
from nhip.calendar.news import NotifyOptions
from nhip.calendar.serving import FeedServer
from nhip.calendar.times import coming_days
from nhip.importing.importer import import_streams
from nhip.importing.reading.options import Options
from nhip.importing.sources import Source, named
from nhip.members import barred, settings
from nhip.members.audience import load as audience
from nhip.notices.roundups import evening
from nhip.privacy import erasure, subjects
from tests.support.due import run_due
from tests.support.timetable import agenda_of, events_in, subscribe

NOW = datetime(2026, 3, 2, 2, tzinfo=UTC)
PEOPLE = [f"p{n}" for n in range(7)]
COURSES, SESSIONS, EVENTS, COMMUNITIES = (
    ["c0", "c1", "c2", "c3"],
    ["s0", "s1", "s2", "s3", "s4", "s5"],
    ["e0", "e1", "e2"],
    ["a", "b"],
)
PRIVATE = {"c2": "p1", "c3": "p4"}
"""The courses that are private lessons, and whose."""
GROUPS = {1: {"course": "c0"}, 2: {"role": "member"}}
KEYS = {
    "people": ("id",),
    "communities": ("slug",),
    "memberships": ("person_id", "community"),
    "courses": ("id",),
    "sessions": ("id",),
    "enrollments": ("person_id", "course_id"),
    "guardians": ("guardian_id", "learner_id"),
    "events": ("id",),
    "registrations": ("event_id", "person_id"),
}


def choices(address_ids):
    """For each table, its keys, and the values that each column may take."""
    return {
        "people": (
            product(PEOPLE),
            {
                "address_id": [*address_ids, None],
                "status": ["active"] * 4 + ["inactive"],
                "segment": ["account"] * 5 + ["legacy"],
                "role": ["member", "member", "mentor", "staff"],
            },
        ),
        "communities": (product(COMMUNITIES), {"name": ["x"], "status": ["active", "active", "hidden"]}),
        "memberships": (product(PEOPLE, COMMUNITIES), {"status": ["active", "ended"]}),
        "courses": (
            product(COURSES),
            {
                "mode": ["online", "online", "offline"],
                "mentor_id": [None, *PEOPLE],
            },
        ),
        "sessions": (
            product(SESSIONS),
            {
                "course_id": COURSES,
                "date": [date(2026, 3, 4)],
                "status": ["scheduled"] * 3 + ["cancelled"],
                "mode": [None, None, "online", "offline"],
                "mentor_id": [None] * 6 + PEOPLE,
            },
        ),
        "enrollments": (
            ((p, course) for p, course in product(PEOPLE, COURSES) if PRIVATE.get(course, p) == p),
            {"status": ["active", "active", "paused", "completed", "withdrawn"]},
        ),
        "guardians": (
            ((a, b) for a, b in product(PEOPLE[:3], PEOPLE) if a < b and b != "p3"),
            {"status": ["active", "revoked"]},
        ),
        "events": (
            product(EVENTS),
            {
                "starts_at": [NOW.replace(day=5)],
                "community": [None, *COMMUNITIES],
                "public": [False, False, True],
                "group_id": [None, None, *GROUPS],
                "status": ["scheduled"] * 3 + ["cancelled", "draft"],
                "mode": ["online", "online", "offline"],
            },
        ),
        "registrations": (product(EVENTS, PEOPLE), {"status": ["registered", "cancelled", "cancelled"]}),
    }


def link(id_):
    return f"https://meet.example.com/{id_}"


# How an event's passcode arrives: with the link in its description, or beside it. e2 is written in SQL.
IMPORTED = {
    "e0": "DESCRIPTION:Join at https://zoom.us/j/1\\nSay code-e0",
    "e1": f"DESCRIPTION:Say code-e1\nX-GOOGLE-CONFERENCE:{link('e1')}",
}


def is_member(school, person, group_id):
    if group_id == 1:
        return school["enrollments"][person, "c0"]["status"] == "active"
    return school["people"][person,]["role"] == "member"


def entitled(school, address_id, segments=("account",)):
    """The address's people and learners, its items with their links or None, and the events open to it."""

    def is_(table, *key, status="active"):
        return school[table].get(key, {}).get("status") == status

    people = school["people"]
    here = [p for p in PEOPLE if people[p,]["address_id"] == address_id]
    kept_away = {
        p for (g, p), held in school["held"].items() if address_id in held and not is_("guardians", g, p)
    }
    shown = [p for p in PEOPLE if is_("people", p) and p not in kept_away]
    me = [p for p in shown if p in here and people[p,]["segment"] in segments]
    learners = [p for p in shown if p in me or any(is_("guardians", g, p) for g in me)]
    active = [p for p in here if p in shown]
    items, invitations = {}, set()
    for (id_,), session in school["sessions"].items():
        course = school["courses"][session["course_id"],]
        mentor = session["mentor_id"] or course["mentor_id"]
        teaches = mentor in me and people[mentor,]["role"] != "member"
        if teaches or any(is_("enrollments", p, session["course_id"]) for p in learners):
            is_open = session["status"] == "scheduled" and (session["mode"] or course["mode"]) == "online"
            items[id_] = link(session["course_id"]) if is_open else None
    for (id_,), event in school["events"].items():
        community, is_on = event["community"], event["status"] == "scheduled"
        if event["group_id"] and not any(is_member(school, p, event["group_id"]) for p in active):
            continue
        if any(is_("registrations", id_, p, status="registered") for p in me):
            if event["status"] != "draft":
                items[id_] = link(id_) if is_on and event["mode"] == "online" else None
        elif is_on and any(
            event["public"]
            or not community
            or (is_("memberships", p, community) and is_("communities", community))
            for p in learners
        ):
            invitations.add(id_)
    return learners, items, invitations


def links_in(feed):
    found = {}
    for event in feed.decode().replace("\r\n ", "").split("BEGIN:VEVENT")[1:]:
        id_ = event.split("UID:")[1].split("@")[0].split("-")[1]
        found[id_] = next((link(each) for each in COURSES + EVENTS if link(each) in event), None)
    return found


async def put(db, table, key, values):
    if table == "events" and values["group_id"]:
        values["public"] = False
    row = dict(zip(KEYS[table], key, strict=True)) | values
    if table in ("courses", "events"):
        row |= {"meeting_url": link(key[0]), "slug": key[0], "title": f"title-{key[0]}"}
    if table == "events" and key[0] not in IMPORTED:
        row["summary"] = f"Join at {link(key[0])}\nSay code-{key[0]}"
    if table == "courses":
        row["private_learner_id"] = PRIVATE.get(key[0])
    if table == "people":
        row["name"] = f"name-{key[0]}"
    slots = ", ".join(f"${n + 1}" for n in range(len(row)))
    await db.execute(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({slots}) ON CONFLICT ({', '.join(KEYS[table])})"
        f" DO UPDATE SET ({', '.join(row)}) = ({slots})",
        *row.values(),
    )


class RandomSchool:
    def __init__(self, runtime, db, seed):
        self.runtime, self.db, self.rng = runtime, db, random.Random(seed)
        # `held` has the mailboxes that a guardian has had while revoked, by guardian and learner.
        self.rows, self.done = {"held": defaultdict(set)}, Counter()

    async def create(self):
        await self._find_addresses()
        for id_, rule in GROUPS.items():
            await self.db.execute(
                "INSERT INTO groups (id, name, rule, created_at) OVERRIDING SYSTEM VALUE"
                " VALUES ($1, 'x', $2, $3)",
                *(id_, rule, NOW),
            )
        for id_, lines in IMPORTED.items():
            entry = (
                f"UID:{id_}\nSUMMARY:{id_}\nDTSTART:{await self.runtime.clock.now(self.db):%Y%m%d}\n{lines}"
            )
            stream = io.BytesIO(f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{entry}\nEND:VEVENT\nEND:VCALENDAR".encode())
            await import_streams(
                self.runtime,
                Scope.unlimited("test"),
                [Source(named("events"), f"{id_}.ics", stream)],
                Options(),
            )
            await self.db.execute("UPDATE events SET id = $1, all_day = false WHERE id LIKE 'ics-%'", id_)
        for table, (keys, columns) in self.tables.items():
            self.rows[table] = {
                key: {n: self.rng.choice(each) for n, each in columns.items()} for key in keys
            }
        for (course, learner), session in zip(PRIVATE.items(), SESSIONS, strict=False):
            self.rows["sessions"][session,] |= {"course_id": course, "mode": "online", "status": "scheduled"}
            self.rows["enrollments"][learner, course]["status"] = "active"
        await self._put_all()

    async def change(self):
        """Changes one value, erases someone or lifts a bar, and returns the table."""
        step = self.rng.choice([self._set] * 8 + [self._move_guardian] * 2 + [self._erase, self._lift])
        table = await step()
        self._note_mailboxes()
        return table

    async def _set(self):
        table = self.rng.choice([*self.tables, "people", "guardians", "guardians", "enrollments"])
        columns = self.tables[table][1]
        column = self.rng.choice([name for name, values in columns.items() if len(values) > 1])
        return await self._vary(table, self.rng.choice(list(self.rows[table])), column)

    async def _move_guardian(self):
        self.done["moves"] += 1
        return await self._vary("people", (self.rng.choice(PEOPLE[:3]),), "address_id")

    async def _vary(self, table, key, column):
        row = self.rows[table][key]
        row[column] = self.rng.choice([v for v in self.tables[table][1][column] if v != row[column]])
        await put(self.db, table, key, row)
        # Relations get no hook: a revocation must take effect with no help.
        if table in ("courses", "sessions", "events"):
            await self.written()
        return table

    async def _erase(self):
        """Then an old file brings everyone back, and makes the erased person an active guardian again."""
        gone, before, held = self.rng.choice(PEOPLE[:4]), self.addresses, self.rows["held"]
        await erasure.erase(
            self.runtime, Scope.unlimited("test"), self.db, await subjects.by_person(self.db, gone)
        )
        await self._find_addresses()
        renumbered = {old.id: new.id for old, new in zip(before, self.addresses, strict=True)}
        for person in self.rows["people"].values():
            person["address_id"] = renumbered.get(person["address_id"])
        self.rows["held"] = defaultdict(set)
        for (guardian, learner), mailboxes in held.items():
            in_force = self.rows["guardians"].get((guardian, learner)) != {"status": "active"}
            if learner != gone and (guardian != gone or in_force):
                key = None if guardian == gone else guardian, learner
                self.rows["held"][key] |= {renumbered[each] for each in mailboxes}
        for (guardian, _), row in self.rows["guardians"].items():
            row["status"] = "active" if guardian == gone else row["status"]
        await self._put_all()
        self.done["erasures"] += 1
        return "people"

    async def _lift(self):
        learner = self.rng.choice(PEOPLE[4:])
        ids = {address.email: address.id for address in self.addresses}
        left = [
            bar for bar in await barred.concerning(self.db, COMMAND_LINE, learner) if not bar.is_on_record
        ]
        for bar in (bar for bar in left if bar.learner_id == learner):
            await barred.lift(self.db, COMMAND_LINE, bar.id)
            self.rows["held"][bar.guardian_id, learner].discard(ids[bar.email])
        return "guardians"

    async def _find_addresses(self):
        key = self.runtime.secrets.address_key
        self.addresses = [await addresses.ensure(self.db, key, f"a{n}@example.com") for n in range(5)]
        self.tables = choices([address.id for address in self.addresses])

    async def _put_all(self):
        for table in self.tables:
            for key, row in self.rows[table].items():
                await put(self.db, table, key, row)
        await self.written()
        self._note_mailboxes()

    async def written(self):
        await after_write(self.db, self.runtime.config, NOW, NotifyOptions(tell=False))
        for (_, person), row in self.rows["registrations"].items():
            if self.rows["people"][person,]["status"] == "inactive":
                row["status"] = "cancelled"

    def _note_mailboxes(self):
        for (guardian, learner), row in self.rows["guardians"].items():
            if row["status"] == "revoked" and (address_id := self.rows["people"][guardian,]["address_id"]):
                self.rows["held"][guardian, learner].add(address_id)

    def _in_group(self, address_id, event):
        here = [p for (p,), row in self.rows["people"].items() if row["address_id"] == address_id]
        return any(is_member(self.rows, p, event["group_id"]) for p in here)

    def may_read(self, address_id, segments=("account",)):
        """The names, titles, links and passcodes that the address may be shown."""
        learners, items, invitations = entitled(self.rows, address_id, segments)
        sessions = [row for (id_,), row in self.rows["sessions"].items() if id_ in items]
        mentors = [
            row["mentor_id"] or self.rows["courses"][row["course_id"],]["mentor_id"] for row in sessions
        ]
        # The mentor of a private lesson's session reads whose it is.
        pupils = [
            PRIVATE.get(row["course_id"])
            for row, mentor in zip(sessions, mentors, strict=True)
            if mentor and self.rows["people"][mentor,]["address_id"] == address_id
        ]
        # A cancelled event stays listed for those it was open to, and a booked one for whoever has a seat.
        holders = [p for p in learners if self.rows["people"][p,]["address_id"] == address_id]
        events = [
            id_
            for (id_,), row in self.rows["events"].items()
            if (row["status"] == "cancelled" and (not row["group_id"] or self._in_group(address_id, row)))
            or row["public"]
            or (
                row["group_id"]
                and any(self.rows["registrations"][id_, p]["status"] == "registered" for p in holders)
            )
        ]
        titled = [*items, *invitations, *events, *(row["course_id"] for row in sessions)]
        return {
            *(f"name-{p}" for p in learners + mentors + pupils),
            *(f"title-{id_}" for id_ in titled),
            *items.values(),
            *(f"code-{id_}" for id_ in IMPORTED if items.get(id_)),
        }


def secrets_in(text):
    return set(
        re.findall(
            r"name-p\d|title-[ce]\d|code-e\d|https://meet\.example\.com/\w+", text.replace("\r\n ", ""), re.I
        )
    )


@pytest.mark.parametrize("seed", [1, 2, 6])
async def test_everyone_sees_their_own_items_and_links_and_no_others(runtime, db, config, seed):
    zone, server, made_up = config.school.zone, FeedServer(config), RandomSchool(runtime, db, seed)
    window, tokens, links_seen, private_seen = coming_days(NOW, 7, zone), {}, 0, 0
    await made_up.create()
    for _ in range(60):
        table = await made_up.change()
        for address_id, *_ in made_up.addresses:
            me, items, invitations = entitled(made_up.rows, address_id)
            links_seen += sum(map(bool, items.values()))
            shown = await agenda.read(db, address_id, window, zone)
            assert {i.id: i.meeting_url for i in shown} == items
            assert {i.id for i in shown if "code-" in repr(i)} == {id_ for id_ in IMPORTED if items.get(id_)}
            names = {each for each in secrets_in(repr(shown)) if each.startswith("name")}
            assert names <= made_up.may_read(address_id)
            private_seen += sum(bool(i.private) for i in shown)
            offered = await event_pages.open_events(db, address_id, window, NOW, zone)
            assert {e.item.id: e.item.meeting_url for e in offered} == dict.fromkeys(invitations)
            assert "code-" not in repr(offered)
            if me and address_id not in tokens:
                made = await feeds.create(db, config, address_id, None, NOW)
                tokens[address_id] = made.url.rpartition("/")[2].removesuffix(".ics")
            if address_id in tokens:
                try:
                    feed = await server.serve(db, tokens[address_id], NOW)
                except NotFoundError:
                    assert table in ("people", "guardians")
                    del tokens[address_id]
                else:
                    assert me
                    assert links_in(feed.body) == items
    assert min(links_seen, private_seen) > 20 and made_up.done["erasures"] and made_up.done["moves"]


@pytest.mark.parametrize("seed", [4, 5])
async def test_no_page_or_mail_shows_a_name_title_or_link_to_the_wrong_address(
    runtime, db, config, seed, set_clock, signed_in, client, admin, smtp
):
    await set_clock("2026-03-03T17:10")
    school = RandomSchool(runtime, db, seed)
    await school.create()
    await settings.write(db, {"calendar_mail": True, "class_reminders": True}, "test", NOW)
    paths, seen = ["/calendar", "/events", "/events.ics", *(f"/events/{id_}" for id_ in EVENTS)], Counter()
    for turn in range(6):
        for _ in range(8):
            await school.change()
        await school.written()
        for path in paths:
            public = {f"title-{id_}" for (id_,), row in school.rows["events"].items() if row["public"]}
            assert secrets_in((await client.get(path)).text) <= public
        for address in school.addresses:
            member = await signed_in(address.email)
            for path in paths:
                found = secrets_in((await member.get(path)).text)
                assert found <= school.may_read(address.id), (address, path)
                seen["pages"] += len(found)
            signed = runtime.links.personal(config.event_url("e0"), address.public_id)
            linked = {"title-e0"}
            if school.rows["events"]["e0",]["group_id"]:
                linked &= school.may_read(address.id, ("account", "legacy"))
            assert secrets_in((await client.get(signed)).text) <= linked

        smtp.clear()
        await evening.ask_if_due(db, config, await runtime.clock.now(db))
        await run_due(runtime)
        closure = await admin.post(
            "/api/admin/closures", json={"date": "2026-03-04", "idempotency_key": f"k{turn}"}
        )
        await run_due(runtime)
        await admin.post(f"/api/admin/closures/{closure.json()['id']}/reverse")
        await run_due(runtime)
        for address in school.addresses:
            allowed = school.may_read(address.id, ("account", "legacy"))
            for mail in smtp.to(address.email):
                found = {each.lower() for each in secrets_in(mail.subject + mail.text + mail.html)}
                assert found <= {each for each in allowed if each and each.startswith(("name", "title"))}
                seen["mails"] += len(found)
    assert min(seen["pages"], seen["mails"]) > 20 and school.done["erasures"] and school.done["moves"]


async def test_a_revoked_guardian_whose_child_uses_his_address_sees_nothing_of_her(
    timetable, signed_in, admin, load, smtp, db, config
):
    await load("people", "id,email\nan,mai@example.com")
    await timetable.add("registrations", event_id="talk", person_id="an")
    await db.execute("DELETE FROM guardians WHERE learner_id = 'binh'")
    mai = await signed_in("mai@example.com")
    url = await subscribe(mai)
    assert list(await agenda_of(mai)) == ["s1", "talk"]

    await load("guardians", "guardian_id,learner_id,status\nmai,an,revoked")
    assert await agenda_of(mai) == events_in((await mai.get(url)).content) == {}
    page = await mai.get("/calendar")
    assert not any(text in page.text for text in ("IELTS", "Lê An", "-room"))
    closure = await admin.post("/api/admin/closures", json={"date": "2026-03-03", "idempotency_key": "k"})
    await timetable.wait()
    assert smtp.to("mai@example.com") == []
    assert [each["id"] for each in closure.json()["without_address"]] == ["an"]
    members = await audience.members(db, config, date(2026, 3, 2))
    assert not any("an" in member.person_ids for member in members)
    for path in ("/admin/timetable", "/admin/people/view/an", "/admin/people/view/mai"):
        assert (
            'href="/admin/people/address/an"'
            in (await admin.get(path)).text.partition('id="needing-address"')[2]
        )

    await load("people", "id,email\nan,an@example.com")
    assert list(await agenda_of(await signed_in("an@example.com"))) == ["s1", "talk"]
    assert "needing-address" not in (await admin.get("/admin/timetable")).text
