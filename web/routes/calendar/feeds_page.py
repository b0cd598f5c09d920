"""Making and revoking feeds on the family's page."""

from pydantic import Field
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.calendar import feeds
from web.call import Call
from web.family_page import Place, Visit, part
from web.forms import shown_once
from web.inputs import Form
from web.routes.calendar.agenda_api import address_of
from web.routes.calendar.feeds_api import MAX_LABEL
from web.routing import Access, page


class FeedForm(Form):
    label: str | None = Field(None, max_length=MAX_LABEL)


@part(Place.SETTINGS, "family/feeds.html", order=60)
async def own_feeds(call: Call, conn: Connection, visit: Visit) -> dict[str, object]:
    owned = await feeds.owned_by(conn, visit.address_id)
    return {"feeds": owned, "has_room": len(owned) < feeds.MAX_FEEDS, "most_label": MAX_LABEL}


@page("POST", "/calendar/feeds", Access.PERSON)
async def create_feed(call: Call, form: FeedForm) -> Response:
    async with call.transaction() as conn:
        feed = await feeds.create(conn, call.config, address_of(call), form.label, await call.now(conn))
        return call.redirect(await shown_once.keep(call, conn, "/calendar/feeds", feed))


@page("GET", "/calendar/feeds", Access.PERSON)
async def new_feed(call: Call) -> Response:
    feed = await shown_once.take(call)
    if feed is None:
        gone = call.gettext(
            "A calendar link is shown only once. If you did not copy it, revoke it and make another."
        )
        return call.redirect("/calendar", gone, tone="info")
    return call.render("calendar/new_feed.html", feed=feed)


@page("POST", "/calendar/feeds/{feed_id}/revoke", Access.PERSON)
async def revoke_feed(call: Call, feed_id: str) -> Response:
    async with call.db() as conn:
        await feeds.revoke(conn, address_of(call), feed_id)
    return call.redirect("/calendar", call.gettext("The link is revoked and no longer works."))
