"""The lesson sheet as an entity. It has no table of its own.

Its rows become terms, courses, enrollments, weekly runs and sessions, under those entities' rules.
"""

from nhip.base.i18n import N_
from nhip.importing.timetable import courses, names, pairing, periods, runs
from nhip.importing.timetable.columns import COLUMNS
from nhip.school.batch import Batch
from nhip.school.entities.base import Entity
from nhip.school.entities.identity import ACTIVE_COURSES
from nhip.school.entities.values import WEEKDAYS
from nhip.school.timetable.questions import WAKING_HOURS


class Timetable(Entity):
    @property
    def can_replace(self) -> bool:
        return True

    async def resolve(self, batch: Batch) -> None:
        await _sort_rows(batch)
        await _fill_times(batch)
        await periods.fill_dates(batch)
        await names.find_mentors(batch, self.column("mentor"))
        await names.find_learners(batch)
        await names.find_courses(batch)

    async def write(self, batch: Batch) -> None:
        await pairing.list_runs(batch)
        await pairing.pair(batch)
        await pairing.find_lessons(batch)
        await periods.add_terms(batch)
        await courses.write(batch)
        await runs.write(batch, self)

    async def count_or_end_missing(self, batch: Batch, end: bool) -> None:
        await runs.count_or_end_missing(batch, end)

    def export_query(self) -> str:
        """People and courses go by name, unless another has the same."""
        return f"""
            WITH person AS (SELECT id, CASE WHEN count(*) OVER (PARTITION BY name_key(name)) = 1
                                            THEN coalesce(name, id) ELSE id END AS name FROM people),
                 class AS (SELECT id, CASE WHEN count(*) OVER (PARTITION BY name_key(title)) = 1
                                            AND id IN (SELECT id FROM ({ACTIVE_COURSES}) AS known)
                                           THEN title ELSE id END AS name
                           FROM courses WHERE private_learner_id IS NULL)
            SELECT learner.name AS learner, class.name AS course,
                   CASE WHEN class.id IS NULL THEN c.title END AS title, mentor.name AS mentor,
                   initcap((ARRAY{list(WEEKDAYS)})[r.weekday]) AS weekday, r.start_time,
                   mod(extract(epoch FROM r.end_time - r.start_time)::integer / 60 + 1440, 1440) AS minutes,
                   r.end_time, coalesce(r.venue, c.venue) AS venue,
                   coalesce(r.meeting_url, c.meeting_url) AS meeting_url, terms.name AS term,
                   first_date, last_date
            FROM weekly_runs r JOIN courses c ON c.id = r.course_id LEFT JOIN class ON class.id = c.id
            LEFT JOIN person learner ON learner.id = c.private_learner_id
            LEFT JOIN person mentor ON mentor.id = coalesce(r.mentor_id, c.mentor_id)
            LEFT JOIN terms ON terms.id = r.term_id
            WHERE r.start_time IS NOT NULL
              AND EXISTS (SELECT FROM weekly_run_sessions WHERE run_id = r.id AND state = 'due')
            ORDER BY terms.first_day, r.weekday, r.start_time, mentor.name, r.id"""


async def _sort_rows(batch: Batch) -> None:
    """Leaves each row with either a learner or a course. A learner's course is the lesson's subject."""
    classes = f"(SELECT name_key(name) FROM ({ACTIVE_COURSES}) AS class)"
    await batch.warn(
        N_(
            "Rows with a learner and a class, which make private lessons: %(count)s. For the class's own"
            " time, leave the learner out. See rows %(rows)s."
        ),
        f"SELECT line, course FROM {batch.table} WHERE learner IS NOT NULL AND name_key(course) IN {classes}",
    )
    await batch.execute(
        f"UPDATE {batch.table} SET title = coalesce(title, course), course = NULL WHERE learner IS NOT NULL"
    )
    await batch.execute(
        f"""UPDATE {batch.table} SET course = title
            WHERE learner IS NULL AND course IS NULL AND name_key(title) IN {classes}"""
    )
    await batch.reject(
        None,
        N_("the row needs a learner or a course"),
        f"SELECT line FROM {batch.table} WHERE learner IS NULL AND course IS NULL",
    )


async def _fill_times(batch: Batch) -> None:
    """Leaves one time in `start_time`, whose cell may have held the end too."""
    await batch.reject(
        "end_time",
        N_("the start's cell gives another end; correct one, or leave it out"),
        f"SELECT line FROM {batch.table} WHERE end_time <> start_time[2]",
    )
    await batch.conn.execute(
        f"""ALTER TABLE {batch.table} ALTER end_time TYPE time USING coalesce(end_time, start_time[2]),
                                      ALTER start_time TYPE time USING start_time[1]"""
    )
    ends = "start_time + make_interval(mins => minutes)"
    await batch.reject(
        "end_time",
        N_("the end and the minutes disagree; correct one, or leave it out"),
        f"SELECT line FROM {batch.table} WHERE end_time <> {ends}",
    )
    await batch.execute(f"UPDATE {batch.table} SET end_time = {ends} WHERE minutes IS NOT NULL")
    await batch.warn(
        N_("Runs that start at night: %(count)s. Check morning and evening. See rows %(rows)s."),
        f"""SELECT line, to_char(start_time, 'HH24:MI') FROM {batch.table}
            WHERE extract(hour FROM start_time) NOT BETWEEN {WAKING_HOURS[0]} AND {WAKING_HOURS[-1]}""",
    )


TIMETABLE = Timetable(
    "timetable",
    ("line",),
    COLUMNS,
    needs=(("course", "learner"), ("last_date", "term")),
    in_calendar=True,
    tells_changes=True,
)
