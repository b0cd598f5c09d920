"""Makes stored rows, given as JSON, fit to show: names in place of keys, and dates in place of their text."""

from collections.abc import Container, Mapping
from datetime import date, datetime
from typing import Any

from nhip.base.db import Connection
from nhip.school.entities import ENTITIES
from nhip.school.entities.runs import WEEKLY_RUNS
from nhip.school.entities.values import WEEKDAYS

_PERSON = """SELECT p.id, coalesce(p.name, a.email, p.id) FROM people p
             LEFT JOIN addresses a ON a.id = p.address_id
             WHERE p.id = ANY($1)"""
_NAMES = {
    "learner_id": _PERSON,
    "person_id": _PERSON,
    "guardian_id": _PERSON,
    "mentor_id": _PERSON,
    "private_learner_id": _PERSON,
    "address_id": "SELECT id, coalesce(email, '') FROM addresses WHERE id = ANY($1)",
    "course_id": "SELECT id, office_title(c) FROM courses c WHERE id = ANY($1)",
    "term_id": "SELECT id, name FROM terms WHERE id = ANY($1)",
    "event_id": "SELECT id, title FROM events WHERE id = ANY($1)",
    "community": "SELECT slug, name FROM communities WHERE slug = ANY($1)",
}
"""For each column that holds a key, the query that names its rows."""
_TITLES = ("name", "title", "learner_id", "person_id", "email", "address_id", "course_id", "community", "id")
_DETAILS = (
    *("guardian_id", "address_id", "course_id", "event_id", "community", "birth_date", "date", "weekday"),
    *(
        "start_time",
        "private_learner_id",
        "starts_at",
        "first_day",
        "last_day",
        "status",
        "segment",
        "tags",
        "kind",
        "granted",
    ),
)
_USUAL = ("active", "scheduled", "registered", "published", "account")
_TYPES = {
    column.name: column.type.sql for entity in (*ENTITIES.values(), WEEKLY_RUNS) for column in entity.columns
}


async def make_readable(conn: Connection, rows: list[dict[str, Any]]) -> None:
    for row in rows:
        row |= {column: _typed(column, value) for column, value in row.items()}
    for column, query in _NAMES.items():
        if having := [row for row in rows if row.get(column) is not None]:
            names = {key: str(name) for key, name in await conn.fetch(query, [row[column] for row in having])}
            for row in having:
                row[column] = names.get(row[column], row[column])


def describe(row: Mapping[str, Any], but: Container[str]) -> tuple[str, dict[str, Any]]:
    """A readable row's name, and by column what tells it from others of that name."""
    title = next((column for column in _TITLES if row.get(column) is not None), next(iter(row)))
    return str(row[title]), {
        as_in_files(c): row[c]
        for c in _DETAILS
        if (row.get(c) or row.get(c) is False)
        and row[c] not in _USUAL
        and c != title
        and c not in but
        and as_in_files(c) not in but
    }


def as_in_files(column: str) -> str:
    return "email" if column == "address_id" else column


def _typed(column: str, value: Any) -> Any:
    if column == "weekday" and value:
        return WEEKDAYS[value - 1]
    match _TYPES.get(column) if isinstance(value, str) else None:
        case "timestamptz":
            return datetime.fromisoformat(value)
        case "date":
            return date.fromisoformat(value)
        case "time":
            return value.removesuffix(":00")
    return value
