"""Asks for the runs that write the calendar's withdrawn mail afresh."""

from datetime import datetime

from nhip.base.db import Connection
from nhip.calendar import notification_log
from nhip.sending import due_work

SESSION_TOPIC = "calendar.notice"
EVENT_TOPIC = "calendar.reminder"
ROUNDUP_TOPIC = "calendar.class_reminders"
"""Stored work and workflow histories hold this name."""
WITHDRAWN = ":withdrawn"
"""The key of a run that is for no one session."""
ROUNDUP_JOBS = f"{notification_log.JOBS}classes:"
"""An evening's roundups are this job, followed by tomorrow's date."""


async def ask(conn: Connection, now: datetime) -> None:
    """Takes back all lost mail. The caller has waited for writers."""
    tasks = set()
    for line in await notification_log.take_back_unsent(conn, now):
        if line["job"] and line["job"].startswith(ROUNDUP_JOBS):
            tasks.add((ROUNDUP_TOPIC, line["job"].removeprefix(ROUNDUP_JOBS)))
        elif line["type"] == "event":
            tasks.add((EVENT_TOPIC, line["id"]))
        else:
            # Any run for sessions serves all that were withdrawn.
            tasks.add((SESSION_TOPIC, WITHDRAWN))
    for topic, key in sorted(tasks):
        await due_work.schedule(conn, topic, key, now)
