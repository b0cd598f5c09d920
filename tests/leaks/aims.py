"""What to put in each route's path, query and body, so that it is aimed at something real.

`<child>` stands for each child in turn, and so on for the other sorts in `things`.
"""

from nhip.mail import file_cards
from tests.leaks.school import CHILDREN, MENTORS, PARENTS

PARAMETERS = {
    **dict.fromkeys(("course", "course_id"), "course"),
    **dict.fromkeys(("session", "session_id"), "session"),
    **dict.fromkeys(("learner", "learner_id"), "pupil"),
    **dict.fromkeys(("mentor", "mentor_id"), "mentor"),
    **dict.fromkeys(("event", "event_id", "slug", "e"), "event"),
    **{f"{sort}_id": sort for sort in ("absence", "answer", "booking", "slot", "feed", "person")},
    "id": "notice",
    "key": "draft",
    "name": "file",
    "token": "token",
}
"""The sort of thing that a path's or a query's parameter names. Another is given as 1, or left out."""
PATHS = {
    "/pictures/{name}": "/pictures/<picture>",
    "/api/system/email/pictures/{name}": "/api/system/email/pictures/<picture>",
    "/files/{key}": "/files/<file_key>",
    "/files/{key}/download": "/files/<file_key>/download",
    "/calendar/questions/{id}": "/calendar/questions/<question>",
    "/v1/questions/{id}/answers": "/v1/questions/<question>/answers",
    "/v1/slots/{slot_id}/book": "/v1/slots/<offer>/book",
    "/calendar/slots/{booking_id}/cancel": "/calendar/slots/<own_booking>/cancel",
    "/v1/slot-bookings/{booking_id}": "/v1/slot-bookings/<own_booking>",
}
"""Where the parameter's name does not say it."""
NAME_NOTHING_PRIVATE = {
    *("delivery", "what", "truncated", "provider", "days", "limit", "after", "next", "ics", "sheets"),
    *("filename", "group", "group_id", "all", "lessons"),
}

TEXT = {"subject": "Hello", "body": "Hello"}
TYPED = {"subject.vi": "Hello", "body.vi": "Hello"}
STRETCH = {"start_time": "14:00", "end_time": "15:00", "minutes": 10}
AUDIENCES = [{"course_id": "<course>"}, {"session_id": "<session>"}, {"learner_id": "<pupil>"}]
ABSENCES = [
    {"learner_id": "<child>", "session_id": "<lesson>"},
    {"learner_id": "<child>", "first_day": "2026-03-17"},
]
WRITES = {
    "POST /v1/absences": ABSENCES,
    "POST /calendar/absences": ABSENCES,
    "POST /v1/questions/{id}/answers": [
        {"answers": [{"learner_id": "<child>", "choice": "no"}], "name": "X"}
    ],
    "POST /calendar/questions/{id}": [{"choice.<child>": "yes", "name": "Y"}],
    "POST /v1/slots/{slot_id}/book": [{"learner_id": "<child>", "move": True}],
    "POST /v1/slot-bookings": [{"picks": [{"slot_id": "<offer>", "learner_id": "<child>"}], "move": True}],
    "POST /calendar/slots": [{"slot_id": "<offer>", "learner_id": "<child>", "move": "on"}],
    "POST /api/admin/slots": [STRETCH | {"date": "2026-03-11", "mentor_id": "<mentor>"}],
    "POST /admin/slots/new": [STRETCH | {"date": "2026-03-12", "mentor_ids": "<mentor>"}],
    "POST /api/admin/slots/{slot_id}/book": [
        {"learner_id": "<pupil>", "guardian_id": "<parent>", "move": True}
    ],
    "POST /admin/slots/{slot_id}/book": [{"family": '["<parent>", "<pupil>"]', "move": "on"}],
    "POST /admin/slots/withdraw": [{"slot_id": "<slot>"}],
    "POST /api/admin/notices": [TEXT | {"to": to, "idempotency_key": "new"} for to in AUDIENCES],
    "POST /admin/notices/drafts/{key}/send": [{"when": "roundup", "_version": "<draft_version>"}],
    "POST /api/admin/notices/{id}/answers": [{"learner_id": "<pupil>", "choice": "no", "name": "X"}],
    "POST /admin/notices/{id}/answers/paper": [{"learner_id": "<pupil>", "choice": "yes", "name": "Y"}],
    "PATCH /api/admin/notices/{id}/question": [{"by": "2026-03-10"}],
    "POST /admin/notices/{id}/answers/last-day": [{"by": "2026-03-11"}],
    "PUT /api/admin/notices/{id}/text": [TEXT],
    "POST /admin/notices/{id}/text": [TYPED],
    "POST /api/admin/notices/{id}/send-now": [{}],
    "POST /admin/notices/{id}/send-now": [{}],
    "PATCH /api/admin/sessions/{session_id:path}": [{"start_time": "06:00"}],
    "POST /teaching/move/{session_id:path}": [{"date": "2026-03-08", "start_time": "07:00"}],
    "POST /teaching/cancel/{session_id:path}": [{}],
    "POST /teaching/put-back/{session_id:path}": [{}],
}
"""The bodies of the writes that must be refused if anything that they name is another's.

One that takes no body need not be listed.
"""
OWN_WRITES = {
    "POST /calendar/class-reminders": [{}],
    "POST /calendar/details": [{}],
    "POST /calendar/feeds": [{}],
    "POST /v1/calendar/feeds": [{}],
    "POST /calendar/posts-at-once": [{}],
    "POST /calendar/texts": [{}],
    "POST /calendar/seats": [{}],
    "POST /calendar/seats/give-up": [{}],
    "POST /v1/events/{event_id:path}/register": [{"seats": 0}],
    "DELETE /v1/events/{event_id:path}/register": [{}],
    "POST /api/admin/files": [{}],
    "POST /api/admin/pictures": [{}],
    "POST /api/admin/pastes": [{"html": "<p>Hello</p>"}],
    "POST /api/admin/previews": [{"language": "vi", "text": TEXT | {"body": "[Notes](<file_source>)"}}],
    "POST /api/admin/notices/preview": [
        TEXT | {"to": to, "idempotency_key": "<sent_key>"} for to in AUDIENCES
    ],
    # Saved under another's key, it becomes a draft of her own.
    "POST /admin/notices/drafts/{key}/text": [TYPED | {"to": "course:<course>"}],
}
"""Those that change only what is the caller's own, or nothing. Their answers are still read for secrets."""


def things(school, reader):
    """By sort, each real id, and whether the reader may act on it."""
    rules = school.rules

    def each(ids, is_hers=lambda _: True):
        return {str(id_): bool(is_hers(id_)) for id_ in ids}

    def is_ward(children):
        return any(rules.guards(reader, child) for child in children)

    some_slots = [id_ for id_ in rules.slots if id_ % 4 == 0]
    return {
        "child": each(CHILDREN, lambda id_: rules.guards(reader, id_)),
        "lesson": each(rules.sessions, lambda id_: is_ward(rules.attending(id_))),
        "question": each(rules.notices, lambda id_: is_ward(rules.concerned(id_))),
        "offer": each(
            some_slots, lambda id_: is_ward(c for c in CHILDREN if rules.has_in_class(rules.slots[id_], c))
        ),
        "absence": each(rules.absences, lambda id_: rules.did(reader, rules.absences[id_])),
        "own_booking": each(rules.bookings, lambda id_: rules.did(reader, rules.bookings[id_])),
        "feed": each(rules.feeds, lambda id_: rules.feeds[id_] == reader),
        "course": each(rules.courses, lambda id_: rules.teaches(reader, id_)),
        "session": each(rules.sessions, lambda id_: rules.runs(reader, id_)),
        "pupil": each(CHILDREN, lambda id_: rules.has_pupil(reader, id_)),
        "parent": each(PARENTS, lambda id_: rules.contact(reader, id_)),
        "mentor": each(MENTORS, lambda id_: id_ == reader),
        "notice": each(rules.notices, lambda id_: rules.manages(reader, id_)),
        "answer": each(rules.answers, lambda _: False),
        "slot": each(some_slots, lambda id_: rules.slots[id_] == reader),
        "booking": each(rules.bookings, lambda id_: rules.bookings[id_].about == reader),
        "draft": each(rules.drafts, lambda id_: rules.drafts[id_] == reader),
        "person": each(rules.mailboxes, lambda _: False),
        "event": each(["talk"]),
        "file": each(school.files),
        "file_key": each(map(file_cards.key_of, school.files)),
        "file_source": each(school.file_sources),
        "picture": each(school.pictures),
        "draft_version": each(school.draft_versions),
        "sent_key": each(school.sent_keys),
        # A feed's address is its password, so each reader has only her own.
        "token": each([school.feed_tokens.get(reader, "none")]),
    }
