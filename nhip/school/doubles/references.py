"""Points all that refers to a merged record at the record that is kept."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from nhip.base.db import Connection
from nhip.school import journal
from nhip.school.merged_rows import KEPT_ID


class Reference(NamedTuple):
    """A column that holds a record's id."""

    table: str
    column: str
    once_per: tuple[str, ...] | None = None
    """The rest of a unique key. Where both records have a row for it, the two rows become one."""
    combine: str | None = None
    """The assignments that make one row of `kept` and `other`. Without them, `kept` stays as it is."""


def _first(column: str, *order: str) -> str:
    ranks = ", ".join(f"'{value}'" for value in order)
    return f"""{column} = (SELECT value FROM unnest(ARRAY[kept.{column}, other.{column}]) AS value
                           ORDER BY array_position(ARRAY[{ranks}], value) LIMIT 1)"""


# The dates span those of the enrolments whose status is kept. A missing date is an open end.
_ENROLLED = f"""{_first("status", "active", "paused", "completed")},
                (first_day, last_day) = (
                    SELECT CASE WHEN count(first_day) = count(*) THEN min(first_day) END,
                           CASE WHEN count(last_day) = count(*) THEN max(last_day) END
                    FROM unnest(ARRAY[kept, other]::enrollments[]) GROUP BY status
                    ORDER BY array_position(ARRAY['active', 'paused', 'completed'], status) LIMIT 1)"""
_GUARDED = _first("status", "revoked")
_BARRED = "in_force = kept.in_force OR other.in_force"
_MEMBER = f"""{_first("status", "active")}, home = kept.home OR other.home,
              pro_until = greatest(kept.pro_until, other.pro_until)"""
_SEATED = f"""{_first("status", "registered", "waiting")},
              (seats, registered_at) = (
                  SELECT seats, registered_at FROM unnest(ARRAY[kept, other]::registrations[])
                  ORDER BY status <> 'registered', status <> 'waiting', seats DESC, registered_at LIMIT 1)"""
_ANSWERED = """(granted, source, at, actor) = (
                   SELECT granted, source, at, actor FROM unnest(ARRAY[kept, other]::text_consents[])
                   ORDER BY source = 'import', at DESC, granted LIMIT 1)"""

REFERENCES: Mapping[str, tuple[Reference, ...]] = {
    "people": (
        # Before the guardianships, whose triggers add bars.
        Reference("address_bars", "learner_id", ("address_id", "guardian_id"), _BARRED),
        Reference("address_bars", "guardian_id", ("address_id", "learner_id"), _BARRED),
        Reference("guardians", "learner_id", ("guardian_id",), _GUARDED),
        Reference("guardians", "guardian_id", ("learner_id",), _GUARDED),
        Reference("absence_mails", "learner_id"),
        Reference("absences", "learner_id"),
        Reference("absences", "marked_by"),
        Reference("activation_requests", "person_id"),
        Reference("activity", "person_id", ("type", "at")),
        Reference("alert_marks", "person_id", ("alert_id", "kind")),
        Reference("answers", "learner_id"),
        Reference("answers", "person_id"),
        Reference("calendar_feeds", "person_id"),
        Reference("calendar_revisions", "mentor_id"),
        Reference("calendar_revisions", "expected_mentor_id"),
        Reference("closures", "mentor_id"),
        Reference("courses", "mentor_id"),
        Reference("courses", "private_learner_id"),
        Reference("courses", "booker_id"),
        # After the courses, whose trigger has moved most of these.
        Reference("booked_times", "mentor_id"),
        Reference("booked_times", "booker_id"),
        Reference("distinct_people", "person_id", ("other_id",)),
        Reference("distinct_people", "other_id", ("person_id",)),
        Reference("enrollments", "person_id", ("course_id",), _ENROLLED),
        Reference(
            "former_addresses",
            "person_id",
            ("address_id",),
            "left_at = greatest(kept.left_at, other.left_at)",
        ),
        Reference("import_matches", "person_id"),
        Reference("memberships", "person_id", ("community",), _MEMBER),
        Reference("merged_people", "person_id"),
        Reference("orders", "person_id"),
        Reference("presumed_minors", "person_id", ()),
        Reference("progress", "person_id", ("course_id", "at", "item")),
        Reference("registrations", "person_id", ("event_id",), _SEATED),
        Reference("rollover_enrollments", "person_id"),
        Reference("sessions", "mentor_id"),
        Reference("slots", "mentor_id"),
        Reference("weekly_runs", "mentor_id"),
        Reference("weekly_run_sessions", "mentor_id"),
        Reference("substitutions", "substitute_id"),
        Reference("text_consents", "person_id", ("number_id",), _ANSWERED),
        Reference("workshop_registrations", "person_id", ("workshop_id",), _first("status", "registered")),
    ),
    "courses": (
        Reference("calendar_series", "course_id"),
        Reference("distinct_courses", "course_id", ("other_id",)),
        Reference("distinct_courses", "other_id", ("course_id",)),
        Reference("enrollments", "course_id", ("person_id",), _ENROLLED),
        Reference("import_matches", "course_id"),
        Reference("merged_courses", "course_id"),
        Reference("progress", "course_id", ("person_id", "at", "item")),
        Reference("rollover_enrollments", "course_id"),
        Reference("sessions", "course_id"),
        Reference("units", "course_id"),
        Reference("weekly_runs", "course_id"),
    ),
    "sessions": (
        Reference("booked_times", "session_id", ()),
        Reference("absence_mails", "session_id"),
        Reference("absences", "session_id"),
        Reference("merged_sessions", "session_id"),
        Reference("substitutions", "session_id", ("closure_id",)),
        Reference("weekly_run_sessions", "session_id", ()),
    ),
}
IN_ARRAYS = {
    "courses": [("closures", "course_ids"), ("notices", "mentor_course_ids")],
    "sessions": [("closures", "session_ids"), ("closures", "held_ids")],
}
_RULES = (("groups", "rule"), ("campaign_reviews", "group_rule"), ("notices", "group_rule"))
IN_JSON = {
    "people": [
        *((*rule, "taught_by") for rule in _RULES),
        *(("notices", "audience", key) for key in ("mentor_id", "learner_id")),
    ],
    "courses": [*((*rule, "course") for rule in _RULES), ("notices", "audience", "course_id")],
    "sessions": [("notices", "audience", "session_id")],
}
"""The table, the column, and the key under which the id stands at any depth."""


async def repoint(conn: Connection, record: str, kept_id: str, other_id: str) -> None:
    """`record` is the table of the two."""
    for table, column, once_per, combine in REFERENCES[record]:
        if once_per is not None:
            both = " AND ".join(
                [f"kept.{column} = $1", f"other.{column} = $2", *(f"kept.{n} = other.{n}" for n in once_per)]
            )
            if combine:
                query = f"UPDATE {table} kept SET {combine} FROM {table} other WHERE {both}"
                await conn.execute(query, kept_id, other_id)
                # Undoing the import that brought one of the two rows would now take both away.
                joined = f"SELECT kept.* FROM {table} kept, {table} other WHERE {both}"
                await journal.forget_rows(conn, table, (column, *once_per), joined, kept_id, other_id)
            await conn.execute(
                f"DELETE FROM {table} other USING {table} kept WHERE {both}", kept_id, other_id
            )
        await conn.execute(f"UPDATE {table} SET {column} = $1 WHERE {column} = $2", kept_id, other_id)
    for table, column in IN_ARRAYS.get(record, ()):
        await conn.execute(
            f"""UPDATE {table} SET {column} = array_remove(array_remove({column}, $2), $1) || $1::text
                WHERE $2 = ANY({column})""",
            kept_id,
            other_id,
        )
    for table, column, key in IN_JSON[record]:
        await conn.execute(
            f"""UPDATE {table} SET {column} = replace({column}::text, $2, $1)::jsonb
                WHERE strpos({column}::text, $2) > 0""",
            _in_json(key, kept_id),
            _in_json(key, other_id),
        )


async def groups_naming(conn: Connection, course_id: str) -> list[str]:
    query = "SELECT name FROM groups WHERE strpos(rule::text, $1) > 0 ORDER BY name"
    return [name for (name,) in await conn.fetch(query, _in_json("course", course_id))]


def _in_json(key: str, value: str) -> str:
    """As PostgreSQL writes the pair."""
    return json.dumps({key: value}, ensure_ascii=False)[1:-1]


async def said_of(conn: Connection, record: str, record_id: str) -> dict[str, Any]:
    """A record's values as its list last gave them, or where it gave none, as they are."""
    said: dict[str, Any] = await conn.fetchval(
        f"""SELECT record_values(to_jsonb(t)) || jsonb_strip_nulls(values_in_files(to_jsonb(t)))
            FROM {record} t WHERE id = $1""",
        record_id,
    )
    return said


async def retire(
    conn: Connection,
    record: str,
    kept_id: str,
    other_id: str,
    said: Mapping[str, Any],
    **known_as: str | None,
) -> None:
    """Deletes the other record, and notes what it has become."""
    await conn.execute(f"DELETE FROM {record} WHERE id = $1", other_id)
    await conn.execute(f"DELETE FROM merged_{record} WHERE old_id = $1", other_id)
    dropped = await conn.fetchval(
        f"""SELECT jsonb_strip_nulls(differing($2, record_values(to_jsonb(t)))) - ARRAY['listed', 'course_id']
            FROM {record} t WHERE id = $1""",
        kept_id,
        said,
    )
    await conn.execute(
        f"INSERT INTO merged_{record} SELECT * FROM jsonb_populate_record(NULL::merged_{record}, $1)",
        {"old_id": other_id, KEPT_ID[record]: kept_id, "dropped": dropped or {}, **known_as},
    )
