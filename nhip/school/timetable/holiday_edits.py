"""Adds or removes a holiday after the term was put in, and has the weekly runs follow."""

from datetime import date, timedelta

from nhip.calendar.news import NotifyOptions
from nhip.school.timetable import holidays, run_sessions, weekly_runs
from nhip.school.timetable.edit_models import NewHoliday
from nhip.school.timetable.editor import Editor
from nhip.school.timetable.run_sessions import Synced


async def add(editor: Editor, holiday: NewHoliday, notify: NotifyOptions, *, update_runs: bool = True) -> int:
    """Cancels the runs' sessions on its days."""
    holiday_id = await holidays.add(editor.conn, editor.scope, holiday)
    days = _days(holiday.first_day, holiday.last_day or holiday.first_day)
    cancelled = await run_sessions.skip(editor.batch(), days) if update_runs else []
    editor.ask(await weekly_runs.describe(editor.conn, Synced(cancelled=cancelled)))
    await editor.finish("holiday.added", holiday.name, {"sessions": len(cancelled)}, notify)
    await weekly_runs.tell_together(editor, cancelled)
    return holiday_id


async def remove(editor: Editor, holiday_id: int, *, update_runs: bool = True) -> int:
    """Gives the runs their sessions on its days, and counts them."""
    holiday = await holidays.remove(editor.conn, editor.scope, holiday_id)
    days = _days(holiday["first_day"], holiday["last_day"])
    synced = await run_sessions.refill(editor.batch(), days) if update_runs else Synced()
    count = len(synced.added) + len(synced.changed)
    await editor.finish("holiday.removed", holiday["name"], {"sessions": count}, NotifyOptions())
    await weekly_runs.tell_together(editor, synced.changed)
    return count


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]
