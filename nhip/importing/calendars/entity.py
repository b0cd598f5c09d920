"""What a file is imported as when each of its series is to be matched."""

from nhip.school.entities.base import Entity
from nhip.school.entities.communities import EVENTS
from nhip.school.entities.courses import SESSIONS

CALENDAR = Entity(
    "calendar",
    ("id",),
    tuple({column.name: column for column in (*EVENTS.columns, *SESSIONS.columns)}.values()),
    in_calendar=True,
)
"""Its columns are those that can be given one value for the whole file."""
