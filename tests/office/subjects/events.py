"""Events are made, booked, moved and cancelled, while invitations to them are planned."""

import re
from dataclasses import dataclass, field

from tests.office.office import API, EDITS_SETTLE
from tests.office.registry import EITHER, WHICH, action, nth, promise
from tests.office.subjects.people import People


@dataclass
class Event:
    id: str
    title: str
    hall: int = 1
    cancelled: bool = False


@dataclass
class Events:
    by_title: dict[str, Event] = field(default_factory=dict)

    def named_in(self, mail):
        return [self.by_title[title] for title in set(re.findall(r"Recital \d+", mail.text))]


async def add(office, days):
    events = office[Events].by_title
    title = f"Recital {len(events) + 1}"
    new = {"title": title, "starts_at": f"{office.day(days)}T22:05", "mode": "offline", "venue": "Hall 1"}
    events[title] = Event((await office.do("POST", f"{API}/events", new)).json()["id"], title)


@action(weight=2, days=range(2, 10))
async def add_event(office, days):
    await add(office, days)


@action(weight=2, which=WHICH, cancel=EITHER)
async def change_event(office, which, cancel):
    """Cancels it or puts it back on, or else moves it to another hall."""
    event = nth(office[Events].by_title.values(), which)
    event.cancelled ^= cancel
    event.hall += not cancel
    changes = {"status": "cancelled" if event.cancelled else "scheduled", "venue": f"Hall {event.hall}"}
    await office.do("PATCH", f"{API}/events/{event.id}", changes)
    office.has_changed(EDITS_SETTLE)


@action(which=WHICH, who=WHICH)
async def book(office, which, who):
    event, adult = nth(office[Events].by_title.values(), which), nth(office[People].adults.values(), who)
    seat = {"event_id": event.id, "person_id": adult.id}
    await office.do("POST", "/v1/ingest/registrations", [seat], client=office.school.program)
    office.has_changed(EDITS_SETTLE)


@promise
def mail_tells_of_an_event_as_it_now_is(office, mail):
    for event in office[Events].named_in(mail):
        assert event.cancelled == mail.subject.startswith(("Cancelled", "Đã huỷ"))
        assert event.cancelled or f"Hall {event.hall}" in mail.text


@promise
def nobody_is_invited_to_an_event_twice(office, mail):
    if mail.kind == "event_upcoming" and not mail.is_copy:
        events = office[Events]
        assert events.named_in(mail) not in map(events.named_in, office.got(to=mail.to, kind=mail.kind))
