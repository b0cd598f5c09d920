"""An import's changes by name, with the values before and after, or those that stay after its undo."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nhip.base.db import Connection
from nhip.base.text import fold
from nhip.importing.imported_consent import RATING
from nhip.school.descriptions import as_in_files, describe, make_readable
from nhip.school.entities import ENTITIES

BOOKKEEPING = (
    "former_addresses",
    "weekly_run_sessions",
    "calendar_sources",
    "calendar_series",
    "calendar_entries",
)
"""Tables whose rows nobody sees."""
_OUTCOME = f"""CASE WHEN table_name = 'addresses' THEN
                        CASE WHEN before ?| ARRAY['unsubscribed_at', 'suppressed_at'] THEN 'opted_out' END
                   WHEN after ->> 'kind' = '{RATING}' THEN NULL
                   WHEN before - 'file_values' = '{{}}' THEN NULL
                   WHEN table_name IN {BOOKKEEPING} THEN NULL
                   WHEN before IS NULL THEN 'added'
                   WHEN table_name NOT IN ('sessions', 'events') THEN 'changed'
                   WHEN before ? 'status' AND after ->> 'status' = 'cancelled' THEN 'cancelled'
                   WHEN before ?| ARRAY['date', 'start_time', 'starts_at'] THEN 'moved'
                   ELSE 'changed' END"""
_FOLLOW_RUNS = ("sessions", "enrollments")
"""Beside weekly runs, these are only counted: each run has many, and says it all."""
_ORDER = ["addresses", "terms", "weekly_runs", *dict.fromkeys(entity.table for entity in ENTITIES.values())]
_UNSEEN = {"file_values", "changed_at", "weight", "engaged_at", "actor"}.union(
    column.name for entity in ENTITIES.values() for column in entity.columns if column.secret
)


@dataclass(frozen=True)
class Difference:
    column: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Change:
    name: str
    details: dict[str, Any]
    """What tells the row from others of that name, by column."""
    differences: list[Difference]


@dataclass(frozen=True)
class Section:
    table: str
    outcome: str
    """`opted_out`, `moved`, `changed`, `cancelled` or `added`."""
    count: int
    first: list[Change]


async def sections(conn: Connection, import_id: int, most: int) -> list[Section]:
    """Opt-outs come first, then changes, then new rows. Each section lists `most` rows."""
    counts = await conn.fetch(
        f"""SELECT * FROM (SELECT table_name, {_OUTCOME} AS outcome, count(*) FROM import_changes
                           WHERE import_id = $1 GROUP BY 1, 2) AS counted
            WHERE outcome IS NOT NULL ORDER BY outcome DESC, array_position($2::text[], table_name)""",
        import_id,
        _ORDER,
    )
    found, has_runs = [], any(table == "weekly_runs" for table, _, _ in counts)
    for table, outcome, count in counts:
        if has_runs and table in _FOLLOW_RUNS:
            found.append(Section(table, outcome, count, []))
            continue
        rows = await conn.fetch(
            f"""SELECT coalesce(before, '{{}}'), after FROM import_changes
                WHERE import_id = $1 AND table_name = $2 AND {_OUTCOME} = $3 LIMIT $4""",
            import_id,
            table,
            outcome,
            most,
        )
        pairs = [(before, after) for before, after in rows]
        await make_readable(conn, [row for pair in pairs for row in pair])
        changes = await _opt_outs(conn, pairs) if table == "addresses" else [_change(*p) for p in pairs]
        found.append(Section(table, outcome, count, sorted(changes, key=_order)))
    return found


def _order(change: Change) -> tuple[str, str]:
    return fold(change.name), str(change.details.get("date") or change.details.get("starts_at", ""))


async def _opt_outs(conn: Connection, pairs: list[tuple[dict[str, Any], dict[str, Any]]]) -> list[Change]:
    rows = await conn.fetch(
        """SELECT address_id, string_agg(name, ', ' ORDER BY id) AS names FROM people
           WHERE address_id = ANY($1) GROUP BY 1""",
        [after["id"] for _, after in pairs],
    )
    names = {row["address_id"]: row["names"] for row in rows}
    changes = []
    for before, after in pairs:
        complained = after.get("unsubscribe_source") == "complaint"
        reason = "bounce" if "suppressed_at" in before else "complaint" if complained else "unsubscribed"
        name, email = names.get(after["id"]), after.get("email", "")
        changes.append(Change(name or email, ({"email": email} if name else {}) | {"reason": reason}, []))
    return changes


def _change(before: Mapping[str, Any], after: Mapping[str, Any]) -> Change:
    name, details = describe(after, but=before)
    differences = [
        Difference(as_in_files(column), old, after.get(column))
        for column, old in before.items()
        if column != "fields" and column not in _UNSEEN
    ]
    if "fields" in before:
        old, new = before["fields"], after["fields"]
        differences += [
            Difference(field, old.get(field), new.get(field))
            for field in old | new
            if old.get(field) != new.get(field)
        ]
    return Change(name, details, differences)
