"""Ends the enrolments whose last day has passed.

The date keeps later sessions from the learner. The status takes them out of rosters, groups and notices.
"""

from nhip.base.permissions import Scope
from nhip.runtime import Runtime
from nhip.school.entities.courses import ENROLLMENTS
from nhip.school.timetable.editor import editing

_DUE = """SELECT person_id, course_id, 'completed' AS status FROM enrollments
          WHERE last_day < $1 AND status IN ('active', 'paused')"""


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
