"""Creates and changes events."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from asyncpg import Record

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Text
from nhip.calendar import waiting_list
from nhip.calendar.times import Span, all_day_span, event_span
from nhip.school.entities import made_ids
from nhip.school.entities.communities import EVENTS
from nhip.school.timetable import questions
from nhip.school.timetable.edit_models import EventEdit, NewEvent
from nhip.school.timetable.editor import Editor


async def create(editor: Editor, event: NewEvent) -> str:
    return await _insert(editor, _timed(editor, None, event), event)


async def copy(editor: Editor, event_id: str, edit: EventEdit) -> str:
    """Makes a new event like this one but for the edit, with no bookings. It is not cancelled."""
    original = await editor.stored(EVENTS, event_id)
    values = {column.name: original[column.name] for column in EVENTS.columns}
    if values["status"] == "cancelled":
        values["status"] = "scheduled"
    return await _insert(editor, values | _timed(editor, original, edit), edit)


async def _insert(editor: Editor, values: dict[str, Any], event: EventEdit) -> str:
    slug = await made_ids.unused_slug(editor.conn, EVENTS, values["title"])
    await editor.insert(EVENTS, values | {"id": slug, "slug": slug})
    after = await editor.stored(EVENTS, slug)
    editor.ask([*questions.about_summary(event.summary, after), *_about(editor, None, after, taken=0)])
    await editor.finish("event.created", slug, {})
    return slug


async def change(editor: Editor, event_id: str, edit: EventEdit) -> None:
    before = await editor.stored(EVENTS, event_id)
    if not (fields := await editor.update(EVENTS, [(before, _timed(editor, before, edit))])):
        return
    taken = await editor.conn.fetchval("SELECT seats_taken($1)", event_id)
    after = await editor.stored(EVENTS, event_id)
    editor.ask([*questions.about_summary(edit.summary, after), *_about(editor, before, after, taken)])
    await editor.finish("event.updated", event_id, {"fields": fields}, edit.notify)
    await waiting_list.move_on(editor.conn, editor.config, event_id, editor.now)


def _timed(editor: Editor, row: Record | None, edit: EventEdit) -> dict[str, Any]:
    """The edit's columns, with its times as instants. A new start alone keeps the length."""
    school, given = editor.config.school, dict[str, Any](edit.columns)
    if not {"starts_at", "ends_at", "all_day"} & given.keys():
        return given
    for name, value in given.items():
        if isinstance(value, datetime):
            given[name] = value.replace(tzinfo=value.tzinfo or editor.zone).astimezone(UTC)
    values: dict[str, Any] = {"ends_at": None, "all_day": False} | dict(row or {}) | given
    starts_at, ends_at = values["starts_at"], values["ends_at"]
    keeps_length = row and ends_at and "ends_at" not in given
    if values["all_day"]:
        first, last = school.day_of(starts_at), school.day_of(ends_at or starts_at)
        if row and keeps_length:
            last += first - school.day_of(row["starts_at"])
        starts_at, ends_at = school.at(first), None if last == first else school.at(last)
    elif row and keeps_length:
        ends_at += starts_at - row["starts_at"]
    if ends_at and ends_at <= starts_at and not keeps_length:
        raise InvalidError(N_("The event would end before it starts. Correct the end, or clear it."))
    return given | {"starts_at": starts_at, "ends_at": ends_at, "all_day": values["all_day"]}


def _span(editor: Editor, row: Record) -> Span:
    times = row["starts_at"], row["ends_at"]
    return all_day_span(*times, editor.zone) if row["all_day"] else event_span(*times)


def _about(editor: Editor, before: Record | None, after: Record, taken: int) -> Iterator[Text]:
    def differs(*names: str) -> bool:
        return before is None or any(before[name] != after[name] for name in names)

    old = _span(editor, before) if before else None
    yield from questions.about_time(old, _span(editor, after), editor.now, editor.zone)
    yield from questions.about_link(before, after)
    if taken and differs("status") and after["status"] == "draft":
        yield Text(
            N_(
                "Seats taken: %(count)s. As a draft the event leaves their calendars and its page closes. The"
                " bookings are kept, and a mail about this says that it is postponed."
            ),
            count=taken,
        )
    if taken and differs("group_id") and after["group_id"]:
        yield Text(N_("Those who booked and are not in the group keep their seats, marked on the door list."))
    if before and before["group_id"] and not after["group_id"]:
        yield Text(N_("It is no longer only for its group, so others can see it and book."))
    if differs("capacity") and after["capacity"] is not None and after["capacity"] < taken:
        yield Text(N_("Seats taken: %(count)s, which is more. Nobody loses theirs."), count=taken)
    if differs("public", "mode") and after["public"] and after["mode"] == "online":
        yield Text(N_("A meeting link is never public. Guests without an account must ask you for it."))
