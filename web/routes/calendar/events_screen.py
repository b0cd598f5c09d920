"""The console's Events screen."""

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import event_mail, listings
from nhip.calendar.listings import ListedEvent
from nhip.config.links import event_path
from nhip.members import settings
from nhip.school.timetable import events
from nhip.school.timetable.edit_models import EventCopy, EventEdit, NewEvent
from web.call import Call
from web.routes.calendar.asking_form import AskingForm, path_of
from web.routes.calendar.editing_api import EventQuery, page_of_events
from web.routing import Nav, page

FIELDS = (
    *("title", "summary", "all_day", "status", "community", "group_id", "public", "capacity"),
    *("mode", "venue", "address", "meeting_url", "joining_details"),
)
BLANK = {"mode": "offline", "status": "scheduled", "all_day": False, "public": False}
OWN_PAGES = ("/admin/new-event", "/admin/door-lists")


class NewEventQuery(BaseModel):
    copy_of: str | None = None


@page("GET", "/admin/events", Permission.EVENTS_READ, nav=Nav(N_("Events"), "calendar", 340, also=OWN_PAGES))
async def all_events(call: Call, query: EventQuery) -> Response:
    return call.render("calendar/events.html", page=await page_of_events(call, query), query=query)


@page("GET", "/admin/new-event", Permission.EVENTS_EDIT)
async def new_event(call: Call, query: NewEventQuery) -> Response:
    return await _new_event_page(call, query)


@page("POST", "/admin/new-event", Permission.EVENTS_EDIT, audit=None)
async def create_event(call: Call, query: NewEventQuery, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            if query.copy_of:
                shown = _copied(call, await listings.event(edit.conn, call.scope, query.copy_of))
                event_id = await events.copy(edit, query.copy_of, form.changes(EventCopy, shown))
            else:
                event_id = await events.create(edit, form.parse(NewEvent))
        return call.redirect(path_of("events", event_id), call.gettext("The event is created."))
    return await _new_event_page(call, query, form)


@page("GET", "/admin/events/{event_id:path}", Permission.EVENTS_READ)
async def event(call: Call, event_id: str) -> Response:
    return await _event_page(call, event_id)


@page("POST", "/admin/events/{event_id:path}", Permission.EVENTS_EDIT, audit=None)
async def save_event(call: Call, event_id: str, form: AskingForm) -> Response:
    with form:
        async with form.editor(call) as edit:
            stored = await listings.event(edit.conn, call.scope, event_id)
            await events.change(edit, event_id, form.changes(EventEdit, _values(call, stored)))
        return call.redirect(path_of("events", event_id), call.gettext("The event is saved."))
    return await _event_page(call, event_id, form)


def _values(call: Call, event: ListedEvent) -> dict[str, object]:
    zone = call.config.school.zone
    times = {
        "starts_at": event.starts_at.astimezone(zone),
        "ends_at": event.ends_at and event.ends_at.astimezone(zone),
    }
    return {name: getattr(event, name) for name in FIELDS} | times


def _copied(call: Call, event: ListedEvent) -> dict[str, object]:
    """A copy needs a time of its own."""
    status = "scheduled" if event.status == "cancelled" else event.status
    return _values(call, event) | {"starts_at": None, "ends_at": None, "status": status}


async def _new_event_page(call: Call, query: NewEventQuery, form: AskingForm | None = None) -> Response:
    async with call.db() as conn:
        original = await listings.event(conn, call.scope, query.copy_of) if query.copy_of else None
        form = form or AskingForm.showing(_copied(call, original) if original else BLANK)
        return call.render(
            "calendar/new_event.html",
            status=form.status,
            form=form,
            original=original,
            communities=await listings.communities(conn, call.scope),
            groups=await listings.groups(conn, call.scope),
        )


async def _event_page(call: Call, event_id: str, form: AskingForm | None = None) -> Response:
    async with call.db() as conn:
        row = await listings.event(conn, call.scope, event_id)
        stored = AskingForm.showing(_values(call, row))
        booked = await event_mail.booked(conn, event_id)
        return call.render(
            "calendar/event.html",
            status=form.status if form else 200,
            form=form or stored,
            stored=stored,
            event=row,
            page_path=event_path(row.slug, row.id),
            communities=await listings.communities(conn, call.scope),
            groups=await listings.groups(conn, call.scope),
            seated=sum(not each["waiting"] for each in booked),
            booked=len(booked),
            sends_mail=(await settings.read(conn, call.config)).calendar_mail,
        )
