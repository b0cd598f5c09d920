"""When roundups go. An evening's holds the posts that were written by its hour."""

from datetime import datetime

from nhip.calendar.times import DAY
from nhip.config.school import School

LAST_HOUR = 21
"""A tick up to this hour makes up for a missed one, and finds whoever has something to be told since."""


def is_evening(school: School, hour: int, now: datetime) -> bool:
    return hour <= now.astimezone(school.zone).hour <= max(hour, LAST_HOUR)


def latest(school: School, hour: int, now: datetime) -> datetime:
    """When the last evening began, which may be under way."""
    today = school.day_of(now)
    return school.at(today if school.at(today, hour) <= now else today - DAY, hour)


def next_for(school: School, hour: int, written_at: datetime, now: datetime) -> datetime:
    """When the evening begins, or began, that next takes a post."""
    began = latest(school, hour, now)
    if written_at <= began and is_evening(school, hour, now):
        return began
    return school.at(school.day_of(began) + DAY, hour)
