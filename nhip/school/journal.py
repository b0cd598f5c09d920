"""The rows that each import added or changed. Triggers write them, so no entity can forget to."""

from collections.abc import Collection, Mapping

from nhip.base.db import Connection


async def start(conn: Connection, import_id: int) -> None:
    """Until `stop`, what this transaction writes to the school's tables belongs to the import."""
    await conn.execute("SELECT set_config('nhip.import', $1, true)", str(import_id))


async def stop(conn: Connection) -> None:
    await conn.execute("SELECT set_config('nhip.import', '', true)")


async def second(conn: Connection, import_id: int | None, column: str, address_ids: str) -> None:
    """Records that these addresses' opt-outs in `column` no longer rest on an earlier import alone."""
    await conn.execute(
        f"""UPDATE import_changes SET seconded_by = seconded_by || $1::bigint
            WHERE table_name = 'addresses' AND before IS NOT NULL AND before ? $2 AND import_id <> $1
              AND import_id IN (SELECT id FROM imports WHERE undone_at IS NULL)
              AND NOT coalesce($1 = ANY(seconded_by), false) AND address_id IN ({address_ids})""",
        import_id or 0,
        column,
    )


async def second_answers(conn: Connection, import_id: int | None, answers: Mapping[str, bool]) -> None:
    """The same for people's answers about texts. Those of someone whom that import added go with them."""
    await conn.execute(
        """UPDATE import_changes c SET seconded_by = seconded_by || $1::bigint
           FROM unnest($2::text[], $3::boolean[]) AS said (person_id, granted)
           WHERE table_name = 'text_consents' AND c.person_id = said.person_id AND import_id <> $1
             AND (after -> 'granted')::boolean = said.granted AND NOT coalesce($1 = ANY(seconded_by), false)
             AND import_id IN (SELECT id FROM imports WHERE undone_at IS NULL)
             AND NOT EXISTS (SELECT FROM import_changes WHERE table_name = 'people' AND before IS NULL
                               AND import_id = c.import_id AND person_id = c.person_id)""",
        import_id or 0,
        list(answers),
        list(answers.values()),
    )


async def hand_over(conn: Connection, import_id: int, rows: str) -> None:
    """Gives each seconded opt-out among `rows` to the next import that brought it, to undo in its turn."""
    await conn.execute(
        f"""UPDATE import_changes c SET import_id = (
                SELECT min(id) FROM imports WHERE id = ANY(c.seconded_by) AND id <> $1 AND undone_at IS NULL)
            WHERE import_id = $1 AND {rows} AND EXISTS (
                SELECT FROM imports WHERE id = ANY(c.seconded_by) AND id <> $1 AND undone_at IS NULL)""",
        import_id,
    )


async def drop(conn: Connection, import_ids: Collection[int]) -> None:
    await conn.execute("DELETE FROM import_changes WHERE import_id = ANY($1)", list(import_ids))


async def refill(conn: Connection, import_id: int, rows: str) -> None:
    """Replaces an import's rows by the query's (table_name, before, after)."""
    await drop(conn, [import_id])
    await conn.execute(
        f"""INSERT INTO import_changes (import_id, step, table_name, before, after)
            SELECT $1, now(), * FROM ({rows}) AS given""",
        import_id,
    )


async def forget(conn: Connection, person_ids: Collection[str]) -> None:
    """Removes the rows that mention these people, so that no undo brings them back."""
    await conn.execute(
        """DELETE FROM import_changes
           WHERE $1 && ARRAY[person_id, after ->> 'guardian_id', after ->> 'private_learner_id',
                             after ->> 'mentor_id', before ->> 'mentor_id',
                             after #>> '{file_values,mentor_id}', before #>> '{file_values,mentor_id}',
                             after #>> '{file_values,email}', before #>> '{file_values,email}']""",
        list(person_ids),
    )


async def forget_rows(conn: Connection, table: str, key: Collection[str], rows: str, *args: object) -> None:
    """Puts the query's rows of the table out of reach of any undo."""
    same = " AND ".join(f"c.after ->> '{name}' = t.{name}::text" for name in key)
    await conn.execute(
        f"DELETE FROM import_changes c USING ({rows}) t WHERE c.table_name = '{table}' AND {same}", *args
    )
