"""A random school in which every secret is a marker that can be found in any text."""

import random
import re
from datetime import date, timedelta
from html import unescape
from io import BytesIO
from itertools import count
from typing import NamedTuple
from uuid import uuid4

from PIL import Image

from nhip.calendar.after_write import after_write
from nhip.calendar.news import NotifyOptions
from tests.leaks.rules import TODAY, Act, Course, Notice, Rules, Session
from tests.support.school import add
from tests.support.texts import consenting

API = "/api/admin"
MENTORS = ("mentor", "teaching_parent", "former_mentor", "substitute")
FAMILIES = {
    ("mother", "father"): ("teenager", "sibling"),
    ("guardian", "revoked"): ("ward",),
    ("sharer",): ("sharing_child",),
    ("teaching_parent",): ("mentors_child",),
    ("neighbour",): ("leaver", "newcomer"),
}
PARENTS = [parent for parents in FAMILIES for parent in parents]
CHILDREN = [child for children in FAMILIES.values() for child in children]
CLASSES = {"c0": "mentor", "c1": "teaching_parent", "c2": "former_mentor"}
DAYS = [TODAY + timedelta(days=n) for n in (0, 2, 6, 14)]
ALWAYS = (date(2026, 1, 1), date(2026, 12, 31))
MARKER = re.compile(r"secretz[a-z]{4,11}\d{3}x|912777\d{3}|booking-[0-9a-f]{16}")


def markers_in(text):
    """A page puts spaces in a phone number, and a feed folds its lines."""
    return set(MARKER.findall(re.sub(r"\s", "", text).lower()))


class Secret(NamedTuple):
    sort: str
    rule: str
    """The method of `Rules` that says who may read it."""
    of: object


class School:
    """Each step is made in the product, and noted in `rules`."""

    def __init__(self, seed, runtime, db, admin, signed_in):
        self.rng, self.serial, self.rules = random.Random(seed), count(100), Rules()
        self.runtime, self.db, self.admin, self.signed_in = runtime, db, admin, signed_in
        self.secrets, self.emails, self.phones, self.clients = {}, {}, {}, {}
        self.files, self.file_sources, self.feed_tokens, self.sent_keys = [], [], {}, []
        self.pictures, self.draft_versions = {}, []

    def marker(self, sort):
        return f"secretz{sort.replace(' ', '')}{next(self.serial)}x"

    def secret(self, sort, rule, of, marker=None):
        marker = marker or self.marker(sort)
        self.secrets[marker] = Secret(sort, rule, of)
        return marker

    def may_read(self, reader, marker):
        secret = self.secrets[marker]
        return getattr(self.rules, secret.rule)(reader, secret.of)

    async def do(self, who, path, method="POST", **request):
        client = self.clients[self.rules.mailboxes[who]] if who else self.admin
        response = await client.request(method, path, **request)
        assert response.status_code < 400, (who, path, response.text)
        return response.json() if "json" in response.headers.get("content-type", "") else None

    async def open(self):
        await self._add_people()
        await self._add_timetable()
        await after_write(self.db, self.runtime.config, await self.now(), NotifyOptions(tell=False))
        away = {"date": str(DAYS[1]), "mentor_id": CLASSES["c1"], "substitute_id": "substitute"}
        await self.do(None, f"{API}/closures", json=away | {"idempotency_key": "away"})
        for session in self.rules.sessions.values():
            if (session.day, self.rules.courses[session.course].mentor) == (DAYS[1], CLASSES["c1"]):
                session.substitute = "substitute"
        for mailbox, email in self.emails.items():
            self.clients[mailbox] = await self.signed_in(email)

    async def now(self):
        return await self.runtime.clock.now(self.db)

    async def _add_people(self):
        shared = {"sharing_child": "sharer", "ward": self.rng.choice(["revoked", "guardian", None])}
        for person in dict.fromkeys((*MENTORS, *PARENTS, "outsider", *CHILDREN)):
            is_child = person in CHILDREN
            mailbox = shared.get(person, None if is_child and person != "teenager" else person)
            self.rules.mailboxes[person] = mailbox
            # Families are told a mentor's name, and reply to her address.
            if person in MENTORS:
                name, self.emails[person] = person, f"{person}@example.com"
            else:
                name = self.secret(*["child" if is_child else "guardian"] * 2, person)
                if mailbox == person:
                    self.emails[person] = self.secret("address", "mailbox", person) + "@example.com"
            role, born = "mentor" if person in MENTORS else "member", "2012-05-05" if is_child else None
            email = self.emails.get(mailbox)
            await add(self.db, "people", id=person, name=name, email=email, role=role, birth_date=born)
            if mailbox == person:
                self.phones[person] = "+84" + self.secret(
                    "phone", "contact", person, f"912777{next(self.serial)}"
                )
        await consenting(self.runtime, self.phones)
        for parents, children in FAMILIES.items():
            self.rules.guardians |= {(parent, child) for parent in parents for child in children}
        await self.db.executemany(
            "INSERT INTO guardians (guardian_id, learner_id) VALUES ($1, $2)", sorted(self.rules.guardians)
        )

    async def _add_timetable(self):
        rules, rng = self.rules, self.rng
        rules.courses = {id_: Course(mentor) for id_, mentor in CLASSES.items()}
        # Dealt in turn, so that no class is empty and none has everyone.
        for n, child in enumerate(
            rng.sample(CHILDREN[:-2], len(CHILDREN) - 2) + rng.sample(CHILDREN[:-2], 1)
        ):
            rules.courses[f"c{n % 3}"].learners[child] = ALWAYS
        rules.courses[rng.choice(["c0", "c1"])].learners["leaver"] = (ALWAYS[0], DAYS[0])
        rules.courses[rng.choice(["c0", "c1"])].learners["newcomer"] = (DAYS[2], ALWAYS[1])
        private = {"p0": "former_mentor", "p1": rng.choice(MENTORS[:2])}
        for (id_, mentor), child in zip(private.items(), rng.sample(CHILDREN[:4], 2), strict=True):
            rules.courses[id_] = Course(mentor, {child: ALWAYS})

        for hour, (id_, course) in enumerate(rules.courses.items(), 17):
            await add(
                self.db,
                "courses",
                id=id_,
                title=self.secret("course", "course", id_),
                meeting_url="https://meet.example.com/" + self.secret("meeting link", "meeting_link", id_),
                mentor_id=course.mentor,
                private_learner_id=next(iter(course.learners)) if id_ in private else None,
            )
            for child, (first, last) in course.learners.items():
                await add(
                    self.db, "enrollments", person_id=child, course_id=id_, first_day=first, last_day=last
                )
            for n, day in enumerate(DAYS):
                # She is named by hand on two sessions, one of them the course's last.
                session = Session(id_, day, "substitute" if id_ == "c0" and n % 2 else None)
                rules.sessions[key := f"{id_}-{n}"] = session
                await add(
                    self.db,
                    "sessions",
                    id=key,
                    course_id=id_,
                    title=self.secret("session", "session", key),
                    date=day,
                    start_time=f"{hour}:00",
                    mentor_id=session.substitute,
                )

        link = "https://meet.example.com/" + self.secret("event link", "event_link", "talk")
        await add(self.db, "events", id="talk", starts_at=f"{DAYS[1]}T08:00", public=True, meeting_url=link)
        for parent in rng.sample(PARENTS, 2):
            await add(self.db, "registrations", event_id="talk", person_id=parent)
            rules.seats.add(("talk", parent))

    async def write(self):
        """The office and each mentor write to each sort of audience that they have."""
        rules = self.rules
        for id_, course in rules.courses.items():
            courses = frozenset({id_})
            if id_ in CLASSES:
                await self._notice(Notice(course.mentor, course=id_, courses=courses))
            else:
                [child] = course.learners
                hers = {each for each in rules.courses if rules.teaches(course.mentor, each)}
                courses = frozenset(each for each in hers if child in rules.courses[each].learners)
                await self._notice(Notice(course.mentor, learner=child, courses=courses))
        course = self.rng.choice(list(CLASSES))
        await self._notice(Notice(None, course=course, courses=frozenset({course})))
        await self._notice(Notice("substitute", session="c1-1"), when="now")

    async def alert(self):
        for course in CLASSES:
            await self._notice(Notice(None, course=course, courses=frozenset({course})), "now", urgent=True)

    async def _notice(self, notice, when="roundup", urgent=False):
        sorts = ("alert",) * 5 if urgent else ("post", "post", "file", "picture", "question")
        subject, body, filename, shown, question = markers = [self.marker(sort) for sort in sorts]
        to = {
            f"{sort}_id": id_ for sort in ("course", "session", "learner") if (id_ := getattr(notice, sort))
        }
        new = {"to": to, "subject": subject, "body": body, "when": when, "idempotency_key": str(uuid4())}
        if urgent:
            new["urgent"] = True
        else:
            content = f"%PDF-1.7 {filename} %%EOF"
            file = await self.do(notice.author, f"{API}/files?filename={filename}.pdf", content=content)
            self.files.append(file["name"])
            self.file_sources.append(file["source"])
            Image.new("RGB", (next(self.serial), 8)).save(png := BytesIO(), "PNG")
            picture = await self.do(notice.author, f"{API}/pictures", content=png.getvalue())
            self.pictures[picture["name"]] = shown
            new["body"] += f"\n\n[Notes]({file['source']})\n\n![Us]({picture['source']})"
            new["ask"] = {"question": question, "choices": ["Yes", "No"], "by": str(DAYS[2])}
        id_ = (await self.do(notice.author, f"{API}/notices", json=new))["id"]
        self.rules.notices[id_] = notice
        self.sent_keys.append(new["idempotency_key"])
        for sort, marker in zip(sorts, markers, strict=True):
            self.secret(sort, "notice", id_, marker)

    async def respond(self):
        """Mentors offer slots, and guardians answer, book and mark absences."""
        for hour, mentor in enumerate(MENTORS[:3], 8):
            link = "https://meet.example.com/" + self.secret("slot link", "slot_link", mentor)
            times = {"date": "2026-03-06", "start_time": f"{hour:02}:00", "end_time": f"{hour + 1:02}:00"}
            offer = times | {"minutes": 5, "meeting_url": link}
            for slot in (await self.do(mentor, f"{API}/slots", json=offer))["items"]:
                self.rules.slots[slot["id"]] = mentor
        for parent, child in sorted(self.rules.guardians):
            await self._answer(parent, child)
            await self._mark_absent(parent, child)
            await self._book(parent, child)
        for mailbox in self.emails:
            feed = await self.do(
                mailbox, "/v1/calendar/feeds", json={"label": self.secret("feed", "own", mailbox)}
            )
            self.rules.feeds[feed["id"]], self.feed_tokens[mailbox] = (
                mailbox,
                feed["url"].rpartition("/")[2][:-4],
            )
        for course, mentor in CLASSES.items():
            draft = {
                "to": f"course:{course}",
                "subject.vi": self.secret("draft", "own", mentor),
                "body.vi": "x",
            }
            await self.do(mentor, f"/admin/notices/drafts/{(key := uuid4())}/text", data=draft)
            self.rules.drafts[key] = mentor
            page = await self.clients[mentor].get(f"/admin/notices/drafts/{key}")
            self.draft_versions.append(unescape(re.search(r'name="_version" value="(.+?)"', page.text)[1]))

    async def _answer(self, parent, child):
        for notice in (each for each in self.rules.notices if child in self.rules.concerned(each)):
            note = self.marker("answer")
            reply = {"learner_id": child, "choice": self.rng.choice(["yes", "no"]), "note": note}
            await self.do(parent, f"/v1/questions/{notice}/answers", json={"answers": [reply], "name": "Me"})
            id_ = await self.db.fetchval("SELECT id FROM answers WHERE note = $1", note)
            self.rules.answers[id_] = Act(parent, child, notice)
            self.secret("answer", "answer", id_, note)

    async def _mark_absent(self, parent, child):
        rules = self.rules
        marked = {each.about for each in rules.absences.values() if each.child == child}
        sessions = [id_ for id_, each in rules.sessions.items() if each.day < DAYS[3] and id_ not in marked]
        session, note = (
            self.rng.choice([s for s in sessions if child in rules.attending(s)]),
            self.marker("absence"),
        )
        new = {"learner_id": child, "session_id": session, "note": note}
        id_ = (await self.do(parent, "/v1/absences", json=new))["id"]
        rules.absences[id_] = Act(parent, child, session)
        self.secret("absence", "absence", id_, note)

    async def _book(self, parent, child):
        free = (await self.do(parent, "/v1/slots", "GET"))["items"]
        if hers := [slot for slot in free if child in [each["id"] for each in slot["learners"]]]:
            slot = self.rng.choice(hers)
            id_ = (await self.do(parent, f"/v1/slots/{slot['id']}/book", json={"learner_id": child}))["id"]
            self.rules.bookings[id_] = Act(parent, child, slot["mentor_id"])
            self.secret("booking", "booking", id_, id_)

    async def upheaval(self):
        """A guardian is revoked, a class is handed over, and a child is taken out of one."""
        rules = self.rules
        await self.db.execute("UPDATE guardians SET status = 'revoked' WHERE guardian_id = 'revoked'")
        rules.guardians.remove(("revoked", "ward"))
        rules.barred.add(("revoked", "ward"))

        rules.leaving["c2"] = rules.courses["c2"].mentor
        rules.courses["c2"].mentor = heir = self.rng.choice(MENTORS[:2])
        await self.do(None, f"{API}/courses/c2", "PATCH", json={"mentor_id": heir})

        course = self.rng.choice([id_ for id_ in CLASSES if len(rules.courses[id_].learners) > 1])
        child = self.rng.choice(list(rules.courses[course].learners))
        del rules.courses[course].learners[child]
        gone = {"person_id": child, "course_id": course, "status": "withdrawn"}
        await self.do(None, f"{API}/enrollments", "PUT", json=gone)
