"""Finds the learners, mentors and courses that a lesson sheet names. It adds no person."""

from nhip.base.i18n import N_
from nhip.calendar.viewers import HAS_TEACHING_ROLE
from nhip.school.batch import Batch
from nhip.school.entities import identity, made_ids
from nhip.school.entities.base import Column
from nhip.school.matching.finder import find
from nhip.school.matching.questions import Likeness
from nhip.school.matching.search import COURSES, PEOPLE, Search, Tie, by_name


async def find_learners(batch: Batch) -> None:
    """A name that is nobody's stays, to be refused. One that several have is asked about for each lesson."""
    await batch.conn.execute(
        f"""CREATE TEMP TABLE known_names AS
                SELECT DISTINCT id, name, name_key(name) FROM ({PEOPLE.names}) n WHERE name IS NOT NULL;
            ANALYZE known_names"""
    )
    same, similar = by_name("SELECT id, name FROM known_names")
    unknown = "NOT EXISTS (SELECT FROM known_names WHERE name_key = sought.name_key)"
    search = Search(
        "pupil",
        PEOPLE,
        f"""{batch.table} s LEFT JOIN (
                SELECT name_key AS shared FROM known_names GROUP BY 1 HAVING count(DISTINCT id) > 1
            ) AS namesakes ON shared = name_key(learner)
            WHERE learner IS NOT NULL AND NOT EXISTS (SELECT FROM people WHERE id = learner)""",
        (same, Tie(f"{similar.in_file} WHERE {unknown}", similar.stored, only_stored=True)),
        likeness=Likeness.LEARNER,
        name="s.learner",
        context="CASE WHEN shared IS NOT NULL THEN concat(caseless(title), weekday, start_time) END",
        detail="concat_ws(', ', title, coalesce((SELECT name FROM people WHERE id = mentor), mentor))",
    )
    await batch.conn.execute(f"ALTER TABLE {batch.table} ADD found_id text")
    await find(batch, search, batch.table, "found_id")
    await batch.execute(f"UPDATE {batch.table} SET learner = id FROM people WHERE id = found_id")
    await batch.conn.execute("DROP TABLE known_names")


async def find_mentors(batch: Batch, column: Column) -> None:
    await identity.find_named(batch, column)
    await batch.reject(
        column.name,
        N_("this person's role is member; only a mentor, staff or admin may teach"),
        f"""SELECT line FROM {batch.table}
            WHERE mentor NOT IN (SELECT id FROM people p WHERE {HAS_TEACHING_ROLE})
              AND (mentor IN (SELECT id FROM people)
                   OR name_key(mentor) IN (SELECT name_key(name) FROM people))""",
    )


async def find_courses(batch: Batch) -> None:
    """Leaves each group class's id in `course`, and its title in `title`, for one that is new."""
    await batch.execute(f"UPDATE {batch.table} SET title = course WHERE course IS NOT NULL")
    search = Search(
        "course",
        COURSES,
        f"{batch.table} s WHERE course IS NOT NULL AND NOT EXISTS (SELECT FROM courses WHERE id = course)",
        by_name(identity.ACTIVE_COURSES, only_stored=False),
        likeness=Likeness.TITLE,
        name="s.course",
        new_id=made_ids.course_slug("s.course"),
    )
    await find(batch, search, batch.table, "course")
