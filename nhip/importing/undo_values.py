"""SQL for what an undo makes of one row, as JSON.

`c` is a row of the journal, `was` the row as the import left it, and `t` the row as it is.
"""

from nhip.school import hand_edits
from nhip.school.entities import ENTITIES
from nhip.school.entities.runs import WEEKLY_RUNS

_BY_VALUE = {entity.table for entity in (*ENTITIES.values(), WEEKLY_RUNS)} - {"consents", "deliveries"}
"""In the other tables, what one statement changed in a row is one fact, such as an opt-out and its source."""

_NOW, _WROTE, _BEFORE = "to_jsonb(t)", "to_jsonb(was)", "(to_jsonb(was) || c.before)"


def reverted(table: str) -> str:
    """The row with each value put back that is still what the import wrote."""
    untouched, whole = _untouched(_NOW, _WROTE, _BEFORE), f"{_NOW} || c.before"
    if table not in _BY_VALUE:
        return f"CASE WHEN {untouched} = differing({_BEFORE}, {_WROTE}) THEN {whole} ELSE {_NOW} END"
    row = f"{_NOW} || {untouched}"
    if table == "people":
        row += f" || jsonb_build_object('tags', {_tags()}, 'fields', {_fields()})"
    if table == "events":
        # Half of a move could let it end before it starts.
        row += """ || CASE WHEN (t.starts_at, t.ends_at) IS NOT DISTINCT FROM (was.starts_at, was.ends_at)
                      THEN '{}' ELSE jsonb_build_object('starts_at', t.starts_at, 'ends_at', t.ends_at) END"""
    if table == "weekly_runs":
        row += """ || CASE WHEN (t.first_date, t.last_date) = (was.first_date, was.last_date) THEN '{}'
                      ELSE jsonb_build_object('first_date', t.first_date, 'last_date', t.last_date) END"""
    if table in hand_edits.TABLES:
        # What the files have said goes back too, also of a value that stays.
        now, wrote, before = (f"values_in_files({one})" for one in (_NOW, _WROTE, _BEFORE))
        said = f"differing({now} || {_untouched(now, wrote, before)}, record_values(r))"
        row = f"(SELECT r || jsonb_build_object('file_values', {said}) FROM (SELECT {row}) AS x (r))"
    return f"CASE WHEN {_NOW} = {_WROTE} THEN {whole} ELSE {row} END"


NOT_BACK = f"""differing(
    {_NOW} || (c.before - ARRAY['tags', 'fields', 'file_values', 'changed_at'])
    || CASE WHEN c.before ? 'fields' THEN jsonb_build_object('fields', jsonb_strip_nulls(
           {_NOW} -> 'fields' || differing(c.before -> 'fields', c.after -> 'fields'))) ELSE '{{}}' END,
    {_NOW})"""
"""The old values that a reverted row did not get back, or NULL. A tag, being on or off, is never one."""


def _untouched(now: str, wrote: str, before: str) -> str:
    """Of three JSON objects, the values `before` the import, where `now` has what it `wrote`."""
    changed_since = f"ARRAY(SELECT jsonb_object_keys(differing({now}, {wrote})))"
    return f"(coalesce(differing({before}, {wrote}), '{{}}') - {changed_since})"


def _fields() -> str:
    before = "coalesce(c.before -> 'fields', was.fields)"
    return f"jsonb_strip_nulls(t.fields || {_untouched('t.fields', 'was.fields', before)})"


def _tags() -> str:
    before = "ARRAY(SELECT jsonb_array_elements_text(coalesce(c.before -> 'tags', to_jsonb(was.tags))))"
    among = "caseless(tag) = ANY(tag_keys({}))".format
    return f"""CASE WHEN t.tags = was.tags THEN {before} ELSE ARRAY(
        SELECT tag FROM unnest(t.tags) AS tag WHERE {among(before)} OR NOT {among("was.tags")}
        UNION ALL SELECT tag FROM unnest({before}) AS tag WHERE NOT {among("was.tags || t.tags")}) END"""
