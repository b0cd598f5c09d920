"""Which person or course a row means, for the lists of people and courses and the columns that name one."""

from nhip.base.clock import SQL_YESTERDAY
from nhip.base.i18n import N_
from nhip.calendar.viewers import HAS_TEACHING_ROLE
from nhip.school.batch import Batch
from nhip.school.entities.base import SHARED_ADDRESS, Column
from nhip.school.matching import erased
from nhip.school.matching.finder import find
from nhip.school.matching.questions import Likeness
from nhip.school.matching.search import COURSES, PEOPLE, Search, Tie, by_name

ADDRESSES = "SELECT key, email FROM mentions"
BIRTH_DATES = "SELECT key, birth_date FROM mentions"
AT_ADDRESS = "SELECT p.id, a.email FROM people p JOIN addresses a ON a.id = p.address_id"
AT_FORMER_ADDRESS = Tie(
    ADDRESSES,
    """SELECT p.id, a.email FROM former_addresses f JOIN addresses a ON a.id = f.address_id
       JOIN people p ON p.id = f.person_id AND p.address_id IS DISTINCT FROM a.id""",
    only_asks=Likeness.FORMER_ADDRESS,
    any_name=Likeness.FORMER_ADDRESS,
    only_stored=True,
)
# Those that a title can mean. A private lesson shares its title with hundreds.
# A hidden course is last year's, unless it has sessions to come: then it is only not advertised.
ACTIVE_COURSES = f"""
    SELECT id, n.name FROM ({COURSES.names}) n JOIN courses USING (id)
    WHERE private_learner_id IS NULL AND (status = 'active' OR id IN (
        SELECT course_id FROM sessions WHERE status = 'scheduled' AND date >= {SQL_YESTERDAY}
    ) AND caseless(title) NOT IN (
        SELECT caseless(title) FROM courses WHERE status = 'active' AND private_learner_id IS NULL))"""


async def find_people(batch: Batch) -> None:
    """Gives each row an id. Someone new who has none gets their address."""
    if batch.is_derived:
        return
    staged = batch.table
    lacking = await batch.conn.fetchval(f"SELECT EXISTS (SELECT FROM {staged} WHERE id IS NULL)")
    if lacking:
        await _find_alone_at_address(batch)
    if batch.import_id:
        await _find_doubtful(batch, lacking)
    elif lacking:
        await batch.reject(
            "email",
            SHARED_ADDRESS,
            f"""SELECT line, s.email AS value FROM {staged} s JOIN addresses a USING (email)
                WHERE s.id IS NULL
                AND EXISTS (SELECT FROM people WHERE address_id = a.id HAVING NOT bool_or(id = s.email))""",
        )
    if lacking:
        await batch.execute(f"UPDATE {staged} SET id = email WHERE id IS NULL")
        await batch.analyse(f"{staged} (id)", batch.size)


async def _find_alone_at_address(batch: Batch) -> None:
    """Settles most rows of a long list at little cost. A program means what it says, whatever the name."""
    agrees = """(s.name IN (p.name, p.file_values ->> 'name') OR s.name IS NULL)
                AND (p.birth_date = s.birth_date OR p.file_values ->> 'birth_date' IS NOT NULL
                     AND p.file_values ->> 'birth_date' = s.birth_date::text) IS NOT false
                AND (s.name IS NOT NULL OR NOT EXISTS (SELECT FROM guardians WHERE learner_id = p.id))"""
    await batch.execute(
        f"""UPDATE {batch.table} s SET id = p.id FROM addresses a JOIN people p ON p.address_id = a.id
            WHERE s.id IS NULL AND a.email = s.email AND {agrees if batch.import_id else "true"}
              AND NOT EXISTS (SELECT FROM people WHERE address_id = a.id AND id <> p.id)"""
    )


async def _find_doubtful(batch: Batch, lacking: bool) -> None:
    """Looks closer at the rows that have something in common with someone."""
    staged = batch.table
    unlisted = f"NOT EXISTS (SELECT FROM {staged} WHERE id = p.id)"
    new_id = "s.id IS NOT NULL AND NOT EXISTS (SELECT FROM people WHERE id = s.id)"
    at_address = "JOIN addresses a ON a.email = s.email JOIN people p ON p.address_id = a.id"
    # Someone known only by their address takes the new id without a question.
    not_theirs = "(p.id = s.email AND name_key(p.name) = name_key(s.name)) IS NOT true"
    doubts = [
        f"{at_address} WHERE {new_id} AND {not_theirs} AND {unlisted}",
        f"{at_address} WHERE {new_id} AND {not_theirs} AND {erased.ANY}",
        f"WHERE {new_id} AND s.email IS NULL AND {erased.ANY}",
    ]
    ties = [
        Tie(ADDRESSES, AT_ADDRESS, any_name=Likeness.ADDRESS, names_nobody=True),
        Tie(
            'SELECT key, email COLLATE "default" FROM mentions',
            "SELECT id, id FROM people",
            names_nobody=True,
            only_stored=True,
        ),
        AT_FORMER_ADDRESS,
        Tie(
            BIRTH_DATES,
            f"SELECT id, birth_date FROM people p WHERE {unlisted}",
            only_namesakes=True,
            only_stored=True,
        ),
    ]
    # Another tool's list is full of namesakes, and changes nobody's address.
    named = "name_key(name), birth_date" if batch.only_new else "name_key(name)"
    if lacking:
        doubts += [
            f"{at_address} WHERE s.id IS NULL",
            "JOIN people p ON p.id = s.email WHERE s.id IS NULL",
            """JOIN addresses a USING (email) JOIN former_addresses f ON f.address_id = a.id
               WHERE s.id IS NULL""",
            f"""WHERE email IN (SELECT email FROM {staged} GROUP BY 1
                                HAVING count(*) > greatest(1, count(id)))""",
            f"WHERE s.id IS NULL AND ({named}) IN (SELECT {named} FROM people p WHERE {unlisted})",
        ]
    if lacking and not batch.only_new:
        namesakes = f"SELECT id, name_key(name) FROM people p WHERE status = 'active' AND {unlisted}"
        asking = "SELECT key, name_key FROM mentions WHERE given_id IS NULL"
        ties.append(Tie(asking, namesakes, only_asks=Likeness.NAME, only_stored=True))
    lines = " UNION ".join(f"SELECT s.line FROM {staged} s {doubt}" for doubt in doubts)
    search = Search(
        "person",
        PEOPLE,
        f"{staged} s WHERE line IN ({lines})",
        tuple(ties),
        email="s.email",
        birth_date="s.birth_date",
        given_id="s.id",
        new_id="""CASE WHEN line = min(line) OVER (PARTITION BY email, id)
                       AND NOT EXISTS (SELECT FROM people WHERE id = s.email) THEN s.email END""",
    )
    await find(batch, search, staged)


async def find_named(batch: Batch, reference: Column) -> None:
    """Finds the courses or teachers that a column names. A name that is nobody's stays, to be refused."""
    column, target = reference.name, reference.refers_to
    is_course = target == "courses"
    search = Search(
        "course" if is_course else "teacher",
        COURSES if is_course else PEOPLE,
        f"""{batch.table} s WHERE s.{column} IS NOT NULL
            AND NOT EXISTS (SELECT FROM {target} WHERE id = s.{column})""",
        by_name(ACTIVE_COURSES if is_course else f"SELECT id, name FROM people p WHERE {HAS_TEACHING_ROLE}"),
        likeness=Likeness.TITLE if is_course else Likeness.TEACHER,
        name=f"s.{column}",
        new_id=f"s.{column}",
    )
    await find(batch, search, batch.table, column)


async def warn_of_mix_ups(batch: Batch) -> None:
    """Warns of rows that may overwrite someone. Call it before the rows are written."""
    await batch.warn(
        N_(
            "Rows that give the person with their id quite another name: %(count)s. If these ids come from"
            " another list, they overwrite someone else. See rows %(rows)s."
        ),
        f"""SELECT line, p.name || ' → ' || s.name FROM {batch.table} s JOIN people p USING (id)
            WHERE p.name <> s.name AND NOT names_alike(p.name, s.name) AND s.id IS DISTINCT FROM s.email""",
    )
    await batch.warn(
        N_(
            "Rows that move someone back to an address that they had left: %(count)s. Check that the file"
            " is up to date. See rows %(rows)s."
        ),
        f"""SELECT line, s.email FROM {batch.table} s JOIN people p USING (id)
            JOIN former_addresses f ON (f.person_id, f.address_id) = (s.id, s.address_id)
            WHERE p.address_id IS DISTINCT FROM s.address_id""",
    )
