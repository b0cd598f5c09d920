"""Reads the rows of a list that still has a merged record as rows about the record that it became.

Such a row gets the record's old id as its `former_id`. It says nothing where it is blank or repeats a value
that the merge dropped, and it yields to the kept record's own row.
"""

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.tag_columns import FIELD_PREFIX

KEPT_ID = {"people": "person_id", "courses": "course_id", "sessions": "session_id"}
"""For each sort of record, the column of its `merged_` table that names the one that was kept."""
_KNOWN_AS = {"people": "m.email = lower({0})", "courses": "caseless(m.title) = caseless({0})"}
_LINKS = ("enrollments", "guardians", "memberships", "registrations", "workshop_registrations")
_STATUSES = "ARRAY['revoked', NULL, 'active', 'registered', 'paused', 'completed']"
"""Of two rows about one link, the first in this order counts."""


async def redirect(batch: Batch, entity: Entity) -> bool:
    """Replaces each mention of a merged record. Returns whether the school has merged any."""
    any_merged = "SELECT EXISTS (SELECT FROM merged_people) OR EXISTS (SELECT FROM merged_courses)"
    if batch.is_edit or not await batch.conn.fetchval(any_merged):
        return False
    for column in entity.columns:
        if column.refers_to in _KNOWN_AS:
            for same in ("m.old_id = {0}", _KNOWN_AS[column.refers_to]):
                await _replace(batch, column.name, column.refers_to, same.format(f"s.{column.name}"))
    table = "people" if entity.name == "families" else entity.table
    if table in KEPT_ID:
        await _replace(batch, "id", table, "m.old_id = s.id")
    if entity.table == "people":
        named = "coalesce(name_key(m.name) = name_key(s.name), s.name IS NULL)"
        await _replace(batch, "id", table, f"s.id IS NULL AND m.email = s.email AND {named}")
    if entity.table == "courses":
        by_title = "s.id IS NULL AND s.private_learner_id IS NULL"
        await _replace(batch, "id", table, f"{by_title} AND {_KNOWN_AS[table].format('s.title')}")
    return True


async def _replace(batch: Batch, column: str, table: str, same: str) -> None:
    """What another record goes by today means that one."""
    taken = {
        "people": """SELECT FROM people t JOIN addresses a ON a.id = t.address_id
                     WHERE a.email = m.email AND t.id <> m.person_id""",
        "courses": """SELECT FROM courses t
                      WHERE caseless(t.title) = caseless(m.title) AND t.id <> m.course_id
                        AND t.private_learner_id IS NULL""",
    }
    is_free = f"m.old_id = s.{column}" + (f" OR NOT EXISTS ({taken[table]})" if table in taken else "")
    await batch.execute(
        f"""UPDATE {batch.table} s SET {column} = m.{KEPT_ID[table]}, former_id = m.old_id
            FROM merged_{table} m
            WHERE {same} AND ({is_free}) AND NOT EXISTS (SELECT FROM {table} WHERE id = s.{column})"""
    )


async def settle(batch: Batch, entity: Entity) -> None:
    """Call it once the rows have their ids, and their opt-outs are applied."""
    if not await redirect(batch, entity):
        return
    if entity.table in KEPT_ID:
        await _withhold_dropped(batch, entity)
    if entity.table == "guardians":
        await batch.execute(
            f"""DELETE FROM {batch.table} s WHERE former_id IS NOT NULL AND (guardian_id = learner_id
                    OR EXISTS (SELECT FROM guardians t WHERE {entity.match} AND t.status = 'revoked'))"""
        )
    if entity.table in (*KEPT_ID, *_LINKS):
        await _drop_second_rows(batch, entity)


async def _withhold_dropped(batch: Batch, entity: Entity) -> None:
    merged = f"merged_{entity.table} m JOIN {entity.table} t ON t.id = m.{KEPT_ID[entity.table]}"
    if batch.import_id and not batch.overwrite:
        # A remembered answer leads the double's row here without its old id.
        await batch.execute(
            f"""UPDATE {batch.table} s SET former_id = m.old_id FROM {merged}
                WHERE t.id = s.id AND s.former_id IS NULL AND EXISTS (
                    SELECT FROM jsonb_each(m.dropped)
                    WHERE value = record_values(to_jsonb(s) - 'address_id') -> key)"""
        )
    sets, bits = {}, []
    for column in entity.columns:
        name = column.name
        repeats = f"s.{name} IS NULL OR m.dropped -> '{name}' = to_jsonb(s.{name})"
        sets[name] = (
            f"CASE WHEN {repeats} THEN {f't.{name}' if column.required else 'NULL'} ELSE s.{name} END"
        )
        bits.append(f"CASE WHEN {repeats} THEN {entity.bit(name)} ELSE 0 END")
    sets["given"] = f"s.given & ~({' | '.join(bits)})"
    if entity.table == "people":
        sets["address_id"] = "CASE WHEN m.dropped ->> 'email' = s.email THEN NULL ELSE s.address_id END"
        sets["fields"] = f"""s.fields - ARRAY(SELECT key FROM jsonb_each(s.fields)
            WHERE value IN ('null', m.dropped -> ('{FIELD_PREFIX}' || key)))"""
        sets["tags"] = f"CASE WHEN s.tags IS NOT NULL THEN {_all_tags('t.tags || s.tags')} END"
    rows = f"{merged} WHERE m.old_id = s.former_id AND t.id = s.id"
    assignments = ", ".join(f"{name} = {value}" for name, value in sets.items())
    if count := await batch.execute(f"UPDATE {batch.table} s SET {assignments} FROM {rows}"):
        batch.report.note(
            N_("Rows of a record that was merged into another, which keeps its own details: %(count)s."),
            count=count,
        )


def _all_tags(tags: str) -> str:
    return f"ARRAY(SELECT DISTINCT ON (caseless(tag)) tag FROM unnest({tags}) AS tag ORDER BY caseless(tag))"


async def _drop_second_rows(batch: Batch, entity: Entity) -> None:
    key = ", ".join(entity.key)
    best = f"array_position({_STATUSES}, status), " if entity.table in _LINKS else ""
    seconds = f"""(SELECT * FROM (
                       SELECT *, first_value(line) OVER (
                           PARTITION BY {key} ORDER BY {best} former_id NULLS FIRST, line) AS first
                       FROM {batch.table}
                       WHERE ({key}) IN (SELECT {key} FROM {batch.table} WHERE former_id IS NOT NULL)
                   ) AS ranked WHERE line <> first) AS second"""
    if entity.table == "people":
        await batch.execute(
            f"""UPDATE {batch.table} s
                SET fields = coalesce(jsonb_strip_nulls(second.fields), '{{}}')
                             || coalesce(s.fields - ARRAY(SELECT key FROM jsonb_each(s.fields)
                                 WHERE value = 'null' AND second.fields ->> key IS NOT NULL), '{{}}'),
                    tags = CASE WHEN {entity.given("tags")} THEN {_all_tags("s.tags || second.tags")} END
                FROM {seconds} WHERE s.line = second.first"""
        )
    await batch.execute(f"DELETE FROM {batch.table} WHERE line IN (SELECT line FROM {seconds})")
