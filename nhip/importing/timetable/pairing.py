"""Finds the stored run that each row of a lesson sheet means, however the row was mended.

It makes the table `sheet_runs`, with a row for each weekday of each row of the file.
"""

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.values import WEEKDAYS


def said(record: str, column: str, sql_type: str = "text") -> str:
    """SQL: a stored record's value as the files last gave it, whatever was set by hand since."""
    return f"coalesce(({record}.file_values ->> '{column}')::{sql_type}, {record}.{column})"


def middle(run: str) -> str:
    return f"{run}.first_date + ({run}.last_date - {run}.first_date) / 2"


def same_period(one: str, other: str) -> str:
    """SQL. Two terms that touch, or share a week, are not one."""
    within = "{} BETWEEN SYMMETRIC {other}.first_date AND {other}.last_date".format
    return f"({within(middle(one), other=other)} OR {within(middle(other), other=one)})"


_AS_FILES_SAID = ", ".join(
    f"{said('r', column, sql_type)} AS {column}"
    for column, sql_type in {
        "weekday": "integer",
        "start_time": "time",
        "first_date": "date",
        "last_date": "date",
    }.items()
)
_SAME_DAY = "s.weekday IN (was.weekday, r.weekday)"
_SAME_TIME = "s.start_time IN (was.start_time, r.start_time)"
_SAME_MENTOR = f"coalesce(s.mentor_id = coalesce({said('r', 'mentor_id')}, {said('c', 'mentor_id')}), false)"
_IS_LISTED = "NOT coalesce(r.file_values ? 'listed', false)"


async def list_runs(batch: Batch) -> None:
    await batch.conn.execute(
        f"""CREATE TEMP TABLE sheet_runs AS
                SELECT row_number() OVER (ORDER BY line, day) AS place, *,
                       array_position(ARRAY{list(WEEKDAYS)}, day) AS weekday,
                       NULL::bigint AS run_id, true AS is_new
                FROM (SELECT line, given, learner, title, course AS course_id, mentor AS mentor_id,
                             start_time, end_time, venue, meeting_url, term, first_date, last_date,
                             coalesce('learner ' || learner, 'course ' || course) AS whose,
                             CASE WHEN learner IS NOT NULL THEN caseless(title) END AS subject,
                             unnest(string_to_array(weekday, ',')) AS day
                      FROM {batch.table}) AS s;
            ANALYZE sheet_runs"""
    )
    await _settle_repeats(batch)


async def _settle_repeats(batch: Batch) -> None:
    """A row that repeats an earlier one is harmless. One that contradicts it is refused."""
    content = "ROW({0}.end_time, {0}.mentor_id, {0}.venue, {0}.meeting_url, {0}.first_date, {0}.last_date)"
    repeats = f"""(first.whose, first.weekday, first.start_time) = (s.whose, s.weekday, s.start_time)
                  AND first.subject IS NOT DISTINCT FROM s.subject AND first.place < s.place
                  AND {same_period("first", "s")}"""
    await batch.reject(
        None,
        N_("row %(first)s has the same lesson at this time, with other values"),
        f"""SELECT s.line, min(first.line) AS first FROM sheet_runs s JOIN sheet_runs first ON {repeats}
            WHERE {content.format("s")} IS DISTINCT FROM {content.format("first")} GROUP BY 1""",
    )
    await batch.execute(
        f"DELETE FROM sheet_runs s WHERE NOT EXISTS (SELECT FROM {batch.table} WHERE line = s.line)"
    )
    await batch.execute(f"DELETE FROM sheet_runs s USING sheet_runs first WHERE {repeats}")


async def pair(batch: Batch) -> None:
    """Of a lesson's or a course's runs in the same period, a row takes the one that is most like it."""
    await batch.conn.execute(
        f"""CREATE TEMP TABLE likely_runs AS
            SELECT s.place, r.id, r.course_id, {_SAME_DAY} AS same_day, row_number() OVER (
                       ORDER BY {_SAME_DAY} AND {_SAME_TIME} DESC, {_IS_LISTED} DESC,
                                {_SAME_MENTOR} DESC, {_SAME_DAY} DESC, {_SAME_TIME} DESC,
                                abs(s.first_date - was.first_date) + abs(s.last_date - was.last_date),
                                s.weekday, s.start_time, r.weekday, r.start_time, s.place, r.id) AS rank
            FROM weekly_runs r JOIN courses c ON c.id = r.course_id
            CROSS JOIN LATERAL (SELECT {_AS_FILES_SAID}) AS was
            JOIN sheet_runs s ON s.whose = coalesce('learner ' || c.private_learner_id, 'course ' || c.id)
            WHERE (s.subject IS NULL OR s.subject IN (caseless(c.title), caseless({said("c", "title")})))
              AND ({same_period("s", "was")} OR {same_period("s", "r")})
              -- Another day's row does not move a run that is over, or a day that a class was given by hand.
              AND ({_SAME_DAY} OR (r.last_date >= $1) = (s.last_date >= $1)
                                  AND ({_IS_LISTED} OR s.learner IS NOT NULL))""",
        batch.config.school.day_of(batch.now),
    )
    while await batch.execute(
        """UPDATE sheet_runs s SET run_id = best.id, course_id = best.course_id, is_new = false
           FROM (SELECT *, min(rank) OVER (PARTITION BY place) AS of_row,
                        min(rank) OVER (PARTITION BY id) AS of_run
                 FROM likely_runs l
                 WHERE NOT EXISTS (SELECT FROM sheet_runs WHERE place = l.place AND NOT is_new)
                   AND NOT EXISTS (SELECT FROM sheet_runs WHERE run_id = l.id)) AS best
           WHERE best.place = s.place AND rank = of_row AND rank = of_run"""
    ):
        await batch.conn.execute("ANALYZE sheet_runs")
    await batch.warn(
        N_(
            "Runs that move to another day: %(count)s. If the old day goes on too, give it a row as well."
            " See rows %(rows)s."
        ),
        """SELECT line, NULL::text FROM sheet_runs s
           JOIN likely_runs l ON (l.place, l.id) = (s.place, s.run_id) WHERE NOT same_day""",
    )
    await batch.conn.execute(
        """DROP TABLE likely_runs;
           UPDATE sheet_runs SET run_id = nextval('weekly_runs_id_seq') WHERE is_new;
           ANALYZE sheet_runs"""
    )


async def find_lessons(batch: Batch) -> None:
    """A new run belongs to the learner's lesson in that subject with that mentor, from whichever term."""
    await batch.execute(
        """UPDATE sheet_runs s SET course_id = paired.course_id FROM sheet_runs paired
           WHERE s.course_id IS NULL AND paired.course_id IS NOT NULL AND paired.whose = s.whose
             AND (paired.subject, paired.mentor_id) IS NOT DISTINCT FROM (s.subject, s.mentor_id)"""
    )
    await batch.execute(
        f"""UPDATE sheet_runs s SET course_id = (
                SELECT id FROM courses c
                WHERE booker_id IS NULL AND private_learner_id = s.learner
                  AND (s.subject IS NULL OR s.subject IN (caseless(title), caseless({said("c", "title")})))
                  AND (s.mentor_id IS NULL OR s.mentor_id IN (c.mentor_id, {said("c", "mentor_id")})
                       OR EXISTS (SELECT FROM weekly_runs WHERE course_id = c.id AND mentor_id = s.mentor_id))
                ORDER BY (c.mentor_id = s.mentor_id) IS true DESC, status, created_at DESC, id LIMIT 1)
            WHERE course_id IS NULL"""
    )
    # An id stands in links and logs, which outlast an erasure, so it says nothing of anyone.
    await batch.execute(
        """UPDATE sheet_runs s SET course_id = made.id
           FROM (SELECT array_agg(place) AS places, 'lesson-' || right(gen_random_uuid()::text, 12) AS id
                 FROM sheet_runs WHERE course_id IS NULL GROUP BY learner, subject, mentor_id) AS made,
                unnest(places) AS its_place
           WHERE s.place = its_place"""
    )
    await batch.conn.execute("ANALYZE sheet_runs")
