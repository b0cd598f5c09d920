"""Weekly runs, under one set of rules for forms, the API and files. `run_sessions` makes their sessions."""

from nhip.base.i18n import N_
from nhip.school.batch import Batch
from nhip.school.entities.base import Check, Column, Entity, reference
from nhip.school.entities.communities import JOINING_DETAILS, PLACE
from nhip.school.entities.courses import SESSIONS
from nhip.school.entities.values import DAY, TIME, Type, whole

MAX_WEEKS = 53
_KEY = Type("bigint", whole(1, 2**63 - 1).parse)
TERM_OF = """(SELECT id FROM terms WHERE {0}.first_date + ({0}.last_date - {0}.first_date) / 2
                                         BETWEEN first_day AND last_day
              ORDER BY last_day - first_day, id LIMIT 1)""".format
"""SQL: the shortest term that holds the middle of a run's dates."""


class WeeklyRuns(Entity):
    def values(self) -> dict[str, str]:
        return super().values() | {"created_at": "coalesce(t.created_at, run.now)"}

    async def resolve(self, batch: Batch) -> None:
        """A row with no id is the course's run of that weekday, time and first date, or else a new one."""
        await batch.execute(
            f"""UPDATE {batch.table} s SET id = t.id FROM weekly_runs t
                WHERE s.id IS NULL AND t.start_time IS NOT DISTINCT FROM s.start_time
                  AND (t.course_id, t.weekday, t.first_date) = (s.course_id, s.weekday, s.first_date)"""
        )
        await batch.execute(
            f"""UPDATE {batch.table} s SET id = new.id
                FROM (SELECT array_agg(line) AS lines, nextval('weekly_runs_id_seq') AS id FROM {batch.table}
                      WHERE id IS NULL GROUP BY course_id, weekday, first_date, start_time
                      ORDER BY min(line)) AS new, unnest(lines) AS each (line)
                WHERE s.line = each.line"""
        )
        # A venue would not show in a course that is online.
        await batch.execute(
            f"""UPDATE {batch.table} s SET mode = 'offline', given = given | {self.bit("mode")}
                WHERE venue IS NOT NULL AND meeting_url IS NULL AND NOT {self.given("mode")}
                  AND course_id IN (SELECT id FROM courses WHERE mode = 'online')"""
        )


WEEKLY_RUNS = WeeklyRuns(
    "weekly_runs",
    ("id",),
    (
        Column("id", _KEY, sticky=True),
        reference("course_id", "courses"),
        Column("term_id", _KEY, default=TERM_OF("s")),
        Column("set_id", _KEY, sticky=True),
        Column("weekday", whole(1, 7), required=True),
        Column("first_date", DAY, required=True),
        Column("last_date", DAY, required=True),
        Column("start_time", TIME),
        Column("end_time", TIME),
        SESSIONS.column("mentor_id"),
        SESSIONS.column("mode"),
        *PLACE,
        JOINING_DETAILS,
    ),
    checks=(
        *(check for check in SESSIONS.checks if check.column in ("mentor_id", "end_time")),
        Check(
            "last_date",
            f"s.last_date - s.first_date NOT BETWEEN 0 AND {7 * MAX_WEEKS}",
            N_("the last date must be on or after the first, and within a year of it"),
        ),
        Check(
            "term_id",
            "s.term_id IS NOT NULL AND s.term_id NOT IN (SELECT id FROM terms)",
            N_("there is no such term"),
        ),
    ),
    in_calendar=True,
)
