"""A small school in which something of every sort has happened, and a walk through all of its pages."""

from collections import Counter, deque
from io import BytesIO
from urllib.parse import urljoin, urlsplit

import pytest
from PIL import Image
from starlette.routing import compile_path

from nhip.base import addresses
from nhip.base.permissions import Scope
from nhip.importing.importer import import_folder
from nhip.mail import file_cards
from nhip.sending import outbox_sender
from tests.support.calendar_files import export
from tests.support.installation import ADMIN
from tests.support.letters import DAY, EVE, NEXT
from tests.support.reading import Page
from tests.support.school import add
from web.routing import Access, table

PAGES = [route for route in table() if route.is_page and route.method == "GET"]
PATTERNS = [(compile_path(route.path)[0], route) for route in PAGES]
VISITS = 3
"""Of one route, with different parameters."""
PARENT = "lan@example.com"


def route_of(url):
    return next((route for pattern, route in PATTERNS if pattern.match(urlsplit(url).path)), None)


def is_for_members(route):
    return route.access in (Access.PERSON, Access.MENTOR)


async def walk(staff, member, starts, language):
    """Yields the route, the URL and the answer of every page that links lead to from `starts`."""
    waiting, seen, visits = deque(starts), set(), Counter()
    while waiting:
        url = waiting.popleft()
        route = route_of(url)
        if (
            route is None
            or url in seen
            or "lang=" in url
            or (visits[route.path] >= VISITS and url not in starts)
        ):
            continue
        seen.add(url)
        visits[route.path] += 1
        client = member if is_for_members(route) else staff
        url += f"{'&' if '?' in url else '?'}lang={language}"
        response = await client.get(url)
        assert response.status_code < 500, url
        yield route, url, response
        if "html" in response.headers.get("content-type", ""):
            links = (urljoin(str(response.url), link).partition("#")[0] for link in Page(response.text).links)
            waiting += [_local(link) for link in links if link.startswith(str(staff.base_url))]


def _needs_nothing(route):
    query = route.hints.get("query")
    return "{" not in route.path and not (query and any(f.is_required() for f in query.model_fields.values()))


def _local(url):
    parts = urlsplit(url)
    return f"{parts.path}?{parts.query}".rstrip("?")


@pytest.fixture
async def tour(runtime, db, steps, office, admin, client, smtp, signed_in):
    """The URLs to start from: each page without parameters, and those that only a mail or a form leads to."""

    async def do(method, path, **body):
        response = await admin.request(method, path, **body)
        assert response.status_code < 400, (path, response.text)
        return response

    await steps.at(f"{EVE}T06:00")
    await steps.go_live(calendar_mail=True, signup=True, threshold_scale=0, holdout_pct=1)
    joined = {"created_at": "2026-03-05T09:00", "last_seen_at": f"{EVE}T05:00", "profile_complete": False}
    for name in ("lan", "minh", "hoa", "binh", "chi", "dung"):
        await add(db, "people", id=name, name=name.title(), email=f"{name}@example.com", **joined)
    upload = await do("POST", "/admin/import", files={"file": ("a.csv", "email,name\nvy@example.com,Vy\n")})
    typed = (await do("POST", "/api/admin/persons", json={"name": "Uyên"})).json()["id"]
    weekly = export("UID:1\nSUMMARY:Piano 2\nDTSTART:20260401T100000\nRRULE:FREQ=WEEKLY;COUNT=3")
    series = await do("POST", "/admin/import", files={"file": ("c.ics", weekly)})
    disputed = await do("POST", "/admin/import", files={"file": ("b.csv", f"id,name\n{typed},Uyên Lê\n")})
    place = {"mode": "offline", "venue": "P1"}
    course = (await do("POST", "/api/admin/courses", json={"title": "Piano", **place})).json()["id"]
    await add(db, "sessions", id="s1", course_id=course, date=str(NEXT), start_time="17:00")
    await add(db, "sessions", id="s2", course_id=course, date="2026-03-13", start_time="17:00")
    await do(
        "POST", "/api/admin/terms", json={"name": "Xuân", "first_day": "2026-03-02", "last_day": "2026-05-29"}
    )
    await do(
        "POST", "/api/admin/sessions", json={"course_id": course, "first_date": "2026-05-04", "weeks": 2}
    )
    concert = {"title": "Hoà nhạc", "starts_at": "2026-03-14T19:00", "public": True, "capacity": 9, **place}
    event = (await do("POST", "/api/admin/events", json=concert)).json()
    child = (await do("POST", "/api/admin/persons", json={"name": "Bi", "course_id": course})).json()["id"]
    await do("POST", "/api/admin/guardianships", json={"guardian_id": "lan", "learner_id": child})
    await do("PUT", "/api/admin/enrollments", json={"person_id": "minh", "course_id": course})
    summer = {"name": "Hè", "first_day": "2026-06-01", "last_day": "2026-06-28"}
    runs = (await do("GET", f"/api/admin/weekly-runs?course_id={course}")).json()["items"]
    choices = {
        "to_term_id": (await do("POST", "/api/admin/terms", json=summer)).json()["id"],
        "leavers": ["minh"],
        "also_run_ids": [run["id"] for run in runs],
    }
    await do("POST", f"/api/admin/terms/{runs[0]['term_id']}/rollover", json=choices)
    await do("PATCH", "/api/admin/persons/minh", json={"name": "Minh Anh", "role": "mentor"})
    await do("PATCH", f"/api/admin/courses/{course}", json={"venue": "P2"})
    lesson = {"learner_id": child, "subject": "Sáo", "mentor_id": "minh", "weekday": 1, "start_time": "16:00"}
    await do("POST", "/api/admin/private-lessons", json=lesson | {"last_date": "2026-03-30"})
    stretch = {"mentor_id": "minh", "date": "2026-03-20", "start_time": "16:00", "end_time": "17:00"}
    slot = (await do("POST", "/api/admin/slots", json=stretch | {"minutes": 20, "title": "Họp"})).json()[
        "items"
    ][1]["id"]
    await do("POST", f"/api/admin/slots/{slot}/book", json={"guardian_id": "lan", "learner_id": child})
    await do("POST", "/api/admin/tags", json={"tag": "piano", "person_ids": ["lan"]})
    await do("POST", "/api/admin/groups", json={"name": "Piano", "rule": {"tag": "piano"}})
    await do("POST", "/admin/tokens", data={"name": "Zalo", "scopes": "ingest"})
    file = BytesIO()
    Image.new("RGB", (8, 8)).save(file, "PNG")
    picture = (await do("POST", "/api/admin/pictures", content=file.getvalue())).json()["url"]
    programme = (
        await do("POST", "/api/admin/files?filename=Programme.pdf", content=b"%PDF-1.7 %%EOF")
    ).json()

    body = f"[Ảnh Tết](https://www.example.org/a)\n\n[Chương trình]({programme['source']})"
    text = {"vi": {"subject": "Tin", "body": body}}
    group = (await do("GET", "/api/admin/groups")).json()["items"][0]["id"]
    await office.approved("Tin", texts=text, group_id=group)
    await office.do(await office.write("Tết", texts=text, send_at="2026-03-12T09:00"), "submit")
    draft = await office.write("Nháp", texts=text, send_at="2026-03-20T09:00")
    await steps.plan()
    await steps.preview()
    await steps.plan(NEXT, at=f"{DAY}T07:07")
    await steps.preview(NEXT)
    smtp.refuse("550 5.1.1 No such user", "rcpt")
    await office.send(at="08:07")
    smtp.heal()
    await office.send()
    await do("POST", f"/admin/plan/{NEXT}/hold", data={"kind": "profile_incomplete"})
    await steps.set(live_classes="relationship")

    notice = {"to": {"all": True}, "subject": "Nghỉ", "body": "Bão.", "idempotency_key": "k"}
    await do("POST", "/api/admin/notices", json=notice)
    slip = {"to": {"course_id": course}, "ask": {"question": "Đi không?", "choices": ["yes", "no"]}}
    asked = (await do("POST", "/api/admin/notices", json=notice | slip | {"idempotency_key": "q"})).json()[
        "id"
    ]
    await do("POST", f"/api/admin/notices/{asked}/answers", json={"learner_id": child, "choice": "yes"})
    post = notice | {"to": {"course_id": course}, "when": "roundup", "idempotency_key": "p"}
    posted = (await do("POST", "/api/admin/notices", json=post)).json()["id"]
    seen = notice | {"ask": {}, "idempotency_key": "s"}
    to_see = (await do("POST", "/api/admin/notices", json=seen)).json()["id"]
    editor = (await do("GET", "/admin/notices/new")).headers["location"]
    await do(
        "POST", editor, data={"to": f"group:{group}", "subject.vi": "Nhớ mang sách", "body.vi": "Mang sách."}
    )
    await do(
        "POST", "/api/admin/closures", json={"date": str(NEXT), "message": "Bão.", "idempotency_key": "k"}
    )
    await client.post("/subscribe", data={"email": "moi@example.com", "name": "Mơ"})
    await client.post(f"/events/{event['slug']}", data={"email": "khach@example.com", "name": "Khách"})
    await outbox_sender.send_due(runtime)
    await do("POST", f"/admin/people/{(await addresses.find(db, 'dung@example.com')).id}/unsubscribe")
    imported = await _import(runtime)
    await steps.set(mentor_tools=True)
    await do("PATCH", "/api/admin/persons/lan", json={"role": "mentor"})
    await do("PATCH", f"/api/admin/courses/{course}", json={"mentor_id": "lan"})
    moved = await (await signed_in(PARENT)).patch("/api/admin/sessions/s2", json={"start_time": "18:00"})
    assert moved.status_code == 200, moved.text
    await add(db, "sessions", id="off", course_id=course, date="2026-03-14", start_time="17:00")
    await (await signed_in(PARENT)).patch("/api/admin/sessions/off", json={"status": "cancelled"})

    links, parent = runtime.links, (await addresses.find(db, PARENT)).public_id
    mailed = {route_of(link): link for mail in smtp.mails for link in mail.links}
    unlinked = [
        *(link for route, link in mailed.items() if route),
        *(links.reconnect(parent, True), links.class_reminders(parent), links.preview("prefs"), picture),
        f"{file_cards.OPEN_PATH}/{programme['name']}",
        *(links.question(to_see, parent), f"/admin/notices/{asked}/answers", f"/calendar/questions/{asked}"),
        *(links.posts_at_once(parent), f"/calendar/posts/{posted}", f"/admin/notices/{posted}/text"),
        *(f"/pictures/{picture.rpartition('/')[2]}", "/teaching/put-back/off"),
        links.pixel(await db.fetchval("SELECT id FROM deliveries LIMIT 1")),
        *(upload.headers["location"], upload.headers["location"] + "/check", f"/admin/imports/{imported}"),
        *(disputed.headers["location"] + "/check", series.headers["location"]),
        *(f"/admin/campaigns/{draft}/{step}" for step in ("text", "audience", "missed", "missed.csv")),
        f"/admin/people/guardianship/end?guardian_id=lan&learner_id={child}",
        *("/admin/people/merge/lan?other_id=hoa", f"/admin/merge-course/{course}"),
        *("/admin/people/view/lan", "/admin/people/view/dung", f"/admin/people/view/{child}"),
        *(f"/admin/plan?date={DAY}", f"/admin/recipients?date={DAY}", "/api/system/email/cut-off"),
    ]
    return [*(route.path for route in PAGES if _needs_nothing(route)), *map(_local, unlinked)]


async def _import(runtime):
    folder = runtime.home / "import"
    folder.mkdir()
    (folder / "people.csv").write_text("email,name\nkim@example.com,Kim\n")
    await import_folder(runtime, Scope.unlimited(ADMIN), folder)
    return await runtime.pool.fetchval("SELECT max(id) FROM imports")
