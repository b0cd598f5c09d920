"""Turns the audit log's entries into what a page shows: whom each concerns, by name, and what changed."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple
from urllib.parse import quote

from nhip.base.db import Connection
from nhip.insight.reports.audit_log import AuditEntry


class _Table(NamedTuple):
    query: str
    """Selects the id and the name of the row that `$1`, a text, stands for."""
    page: str | None = None


_NUMBER = "substring($1 FROM '^[0-9]{1,18}$')::bigint"
_UUID = "substring($1 FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid"
_TABLES = {
    "person": _Table("SELECT id, coalesce(name, id) FROM people WHERE id = $1", "/admin/people/view/"),
    "address": _Table(f"SELECT id, email FROM addresses WHERE id = {_NUMBER}", "/admin/people/"),
    "suppression": _Table(f"SELECT id, email FROM addresses WHERE public_id = {_UUID}", "/admin/people/"),
    "course": _Table("SELECT id, office_title(c) FROM courses c WHERE id = $1", "/admin/courses/"),
    "session": _Table(
        "SELECT id, office_title FROM calendar_items WHERE type = 'session' AND id = $1", "/admin/sessions/"
    ),
    "event": _Table("SELECT id, title FROM events WHERE id = $1", "/admin/events/"),
    "community": _Table("SELECT slug, name FROM communities WHERE slug = $1"),
    "group": _Table(f"SELECT id, name FROM groups WHERE id = {_NUMBER}", "/admin/groups/"),
    "campaign": _Table(f"SELECT id, name FROM campaigns WHERE id = {_NUMBER}", "/admin/campaigns/"),
    "notice": _Table(
        f"""SELECT id, jsonb_path_query_first(writing::jsonb, '$.**.subject') #>> '{{}}' FROM notices
            WHERE id = {_NUMBER}""",
        "/admin/notices/",
    ),
}
# What an entry's subject is, by its action. Any other has the table that the action's first word names.
_SUBJECTS = {
    "course_session.updated": "session",
    "course_session.cancelled_by_mentor": "session",
    "course_session.moved_by_mentor": "session",
    "course_session.created": "course",
    "course_session.deleted": "course",
    "enrollment.updated": "course",
    "lesson.started": "course",
    "lesson.ended": "course",
    "slot.booked": "session",
    "slot.cancelled": "session",
    "people.tagged": "group",
    "test_mail.refused": "campaign",
    "test_mail.unanswered": "campaign",
}
_REFERENCES = {
    "guardian_id": "person",
    "learner_id": "person",
    "person_id": "person",
    "course_id": "course",
    "event_id": "event",
    "community": "community",
}


class Mention(NamedTuple):
    name: str
    page: str | None = None


class AuditStory(NamedTuple):
    entry: AuditEntry
    about: list[Mention]
    day: date | None
    facts: dict[str, Any]
    """The new values and the other details, without those that `about` has named."""


async def tell(conn: Connection, entries: Sequence[AuditEntry]) -> list[AuditStory]:
    known: dict[tuple[str, str], Mention | None] = {}
    stories = []
    for entry in entries:
        wanted = list(_references(entry))
        for table, key in wanted:
            if (table, key) not in known:
                known[table, key] = await _name(conn, _TABLES[table], key)
        about = list(dict.fromkeys(named for one in wanted if (named := known[one])))
        if entry.action in ("sign_in_link.created", "staff.changed", "passkey.cleared"):
            about.append(Mention(entry.subject))
        has_day = entry.action.startswith(("plan.", "day.", "slots."))
        stories.append(
            AuditStory(entry, about, date.fromisoformat(entry.subject) if has_day else None, _facts(entry))
        )
    return stories


def _references(entry: AuditEntry) -> Iterator[tuple[str, str]]:
    table, detail = _SUBJECTS.get(entry.action, entry.action.partition(".")[0]), entry.detail
    if table == "consent":  # The page's route names a person, and the API's an address.
        yield "address" if entry.subject.isdigit() else "person", entry.subject
    elif table in _TABLES:
        yield table, entry.subject or str(detail.get("id", ""))
    if detail.get("to") in _TABLES:
        yield detail["to"], str(detail.get("id"))
    yield from ((table, str(detail[key])) for key, table in _REFERENCES.items() if detail.get(key))


async def _name(conn: Connection, table: _Table, key: str) -> Mention | None:
    """None for what has since been deleted or erased."""
    row = await conn.fetchrow(table.query, key)
    return Mention(row[1], table.page and table.page + quote(str(row[0]))) if row and row[1] else None


def _facts(entry: AuditEntry) -> dict[str, Any]:
    if entry.action in ("person.erased", "POST /api/admin/pictures", "POST /api/admin/files"):
        return {}
    facts = {key: value for key, value in entry.detail.items() if key not in {*_REFERENCES, "id", "reason"}}
    if entry.action.startswith("school."):
        facts = {key: count for key, count in facts.items() if count}
    # Of a field whose values are not kept, such as a meeting link, the entry has the name alone.
    for listing in ("fields", "changed"):
        if isinstance(facts.get(listing), list):
            names = ["place" if name == "mode" else name for name in facts.pop(listing)]
            facts |= (
                {"touched": rest} if (rest := [name for name in names if name not in entry.after]) else {}
            )
    return facts | entry.after
