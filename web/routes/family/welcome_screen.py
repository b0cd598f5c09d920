"""The office sees who has not started, and sends the welcome."""

from collections import Counter

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.i18n import N_, Joined, Number, Text
from nhip.base.permissions import Permission
from nhip.calendar import welcomes
from nhip.calendar.welcomes import Account, Audience, Sent
from nhip.members.groups import saved
from nhip.school.people import profile
from nhip.sending import stop_all
from web.call import Call
from web.forms.held import LocalPath
from web.inputs import Form
from web.routing import Nav, api, page

PATH = "/admin/welcome"
PAGE_SIZE = 100


class Listing(Audience):
    after: int = Field(0, ge=0)


class Sending(Audience):
    despite_stop: bool = Field(False, description="An admin's word that it should go after stop-all.")


class SendingForm(Form, Sending):
    back: LocalPath = PATH


class Accounts(BaseModel):
    count: int = Field(description="How many would be mailed.")
    items: list[Account]


@api("GET", "/api/admin/welcomes", Permission.PEOPLE_READ)
async def list_accounts(call: Call, query: Audience) -> Accounts:
    """Each family's address, and whether it has started."""
    async with call.db() as conn:
        found = await welcomes.accounts(conn, call.config, call.scope, query, await call.now(conn))
    return Accounts(count=sum(one.is_due for one in found), items=found)


@api("POST", "/api/admin/welcomes", Permission.NOTICES_SEND, audit=None)
async def send_welcomes(call: Call, body: Sending) -> Sent:
    """Welcomes those who have not started. Whoever has a welcome that still works gets no second."""
    async with call.db() as conn:
        now = await call.now(conn)
        return await welcomes.send(conn, call.config, call.scope, body, now, despite_stop=body.despite_stop)


@page("GET", PATH, Permission.PEOPLE_READ, nav=Nav(N_("Welcome"), "mail", 225))
async def welcome_page(call: Call, query: Listing) -> Response:
    return await _page(call, query)


@page("POST", PATH, Permission.NOTICES_SEND, audit=None)
async def send(call: Call, form: SendingForm) -> Response:
    sent, back = await send_welcomes(call, form), form.back
    if not sent.count:
        return call.redirect(back, call.gettext("Nobody needed a welcome, so nothing was sent."), tone="info")
    said = [Text(N_("Welcomes on their way: %(count)s."), count=Number(sent.count - sent.later))]
    if sent.later:
        said.append(Text(N_("Going once the quota has room: %(count)s."), count=Number(sent.later)))
    return call.redirect(back, call.gettext(Joined(" ", said)))


async def _page(call: Call, query: Listing) -> Response:
    accounts = await list_accounts(call, query)
    waiting, end = [one for one in accounts.items if not one.has_started], query.after + PAGE_SIZE
    async with call.db() as conn:
        return call.render(
            "family/welcome_screen.html",
            query=query,
            due=accounts.count,
            counts=Counter(one.standing.value for one in accounts.items),
            not_started=len(waiting),
            listed=waiting[query.after : end],
            next=end if waiting[end:] else None,
            room=await welcomes.room(conn, call.config, await call.now(conn)),
            days=welcomes.LINK_LIFETIME.days,
            is_stopped=await stop_all.is_active(conn),
            groups=await saved.listed(conn, call.scope),
            person=await profile.person(conn, query.person_id) if query.person_id else None,
        )
