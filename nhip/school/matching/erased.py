"""Recognises an erased person in an old list, by keyed hashes. Writes `erased_names`.

Each hash is of the name together with one more fact, so a namesake is not taken for them. The key stays out
of the database, so Python hashes.
"""

from collections.abc import Collection, Iterable

from nhip.base.addresses import keyed_hash
from nhip.base.db import Connection
from nhip.school.batch import Batch
from nhip.school.matching.questions import SKIP
from nhip.school.matching.remembered import id_key
from nhip.school.matching.search import Tie

HASHED_AT_ONCE = 20_000
ANY = "EXISTS (SELECT FROM erased_names)"


async def record(conn: Connection, key: str, person_ids: Collection[str]) -> None:
    """Call it while their rows are still there."""
    marks = await conn.fetch(
        f"""SELECT name_key(name) || '|' || fact FROM people p,
                unnest(ARRAY[birth_date::text, {id_key("p.id")}] || ARRAY(
                    SELECT a.email COLLATE "default" FROM people q JOIN addresses a ON a.id = q.address_id
                    WHERE q.id = ANY(p.id || ARRAY(SELECT guardian_id FROM guardians WHERE learner_id = p.id))
                )) AS fact
            WHERE p.id = ANY($1) AND name IS NOT NULL AND fact IS NOT NULL
            UNION SELECT key COLLATE "default" FROM import_matches
                WHERE person_id = ANY($1) AND NOT key ^@ 'id:'""",
        list(person_ids),
    )
    await conn.execute(
        "INSERT INTO erased_names SELECT unnest($1::bytea[]) ON CONFLICT DO NOTHING",
        [keyed_hash(key, mark) for (mark,) in marks],
    )


async def recognise(batch: Batch, ties: Iterable[Tie]) -> bool:
    """If anyone was erased, lists in the table `recognised` the new people who have one of their hashes."""
    conn = batch.conn
    if not await conn.fetchval(f"SELECT {ANY}"):
        return False
    facts = " UNION ".join(
        [
            'SELECT key, key COLLATE "default" FROM sought',
            *(
                f'SELECT key, value::text COLLATE "default" FROM ({tie.in_file}) t (key, value)'
                for tie in ties
            ),
        ]
    )
    await conn.execute(
        f"""CREATE TEMP TABLE recognised (key text COLLATE "C", hash bytea, left_out boolean);
            DECLARE marks NO SCROLL CURSOR FOR
            SELECT key, concat(name_key, '|', fact)
                FROM sought JOIN ({facts}) f (key, fact) USING (key) WHERE is_new
            UNION ALL SELECT key, key COLLATE "default" FROM sought WHERE is_new"""
    )
    while rows := await conn.fetch(f"FETCH {HASHED_AT_ONCE} FROM marks"):
        await conn.execute(
            """INSERT INTO recognised SELECT key, hash, left_out
               FROM unnest($1::text[], $2::bytea[]) AS m (key, hash) JOIN erased_names USING (hash)""",
            [key for key, _ in rows],
            [keyed_hash(batch.secrets.address_key, mark) for _, mark in rows],
        )
    await conn.execute("CLOSE marks")
    return True


async def keep_answers(batch: Batch) -> None:
    await batch.execute(
        f"""UPDATE erased_names SET left_out = true
            WHERE NOT left_out AND hash IN (SELECT unnest(hashes) FROM asked WHERE answer = '{SKIP}')"""
    )
