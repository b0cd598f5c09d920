"""Ends the enrolments whose last day has passed, and keeps on one that gets new lessons.

The date keeps later sessions from the learner. The status takes them out of rosters, groups and notices.
"""

from collections.abc import Collection

from nhip.base.permissions import Scope
from nhip.runtime import Runtime
from nhip.school import ingest
from nhip.school.batch import Batch
from nhip.school.entities.courses import ENROLLMENTS
from nhip.school.timetable.editor import editing

_DUE = """SELECT person_id, course_id, 'completed' AS status FROM enrollments
          WHERE last_day < $1 AND status IN ('active', 'paused')"""


async def keep_on(batch: Batch, new_run_ids: Collection[int]) -> None:
    """A new run of a private lesson, past the day on which its learner was to leave, means that they stay."""
    if rows := await batch.conn.fetch(
        """SELECT DISTINCT person_id, course_id, NULL AS last_day
           FROM weekly_runs run JOIN courses c ON c.id = course_id JOIN enrollments e USING (course_id)
           WHERE run.id = ANY ($1) AND c.private_learner_id = person_id AND e.last_day < run.first_date
             AND e.status IN ('active', 'paused')""",
        new_run_ids,
    ):
        await ingest.write_within(batch, ENROLLMENTS, [dict(row) for row in rows])


async def end_due(runtime: Runtime) -> None:
    """As an edit by hand, so that importing the old class list again does not bring them back."""
    async with runtime.pool.acquire() as conn:
        today = runtime.config.school.day_of(await runtime.clock.now(conn))
        # Looking first keeps the tick from waiting behind an import for nothing.
        if not await conn.fetchval(f"SELECT EXISTS ({_DUE})", today):
            return
    async with editing(runtime, Scope.unlimited("system")) as editor:
        if rows := await editor.conn.fetch(_DUE, today):
            await editor.insert(ENROLLMENTS, *map(dict, rows))
            await editor.finish("enrollment.ended", "", {"enrollments": len(rows)})
