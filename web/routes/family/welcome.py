"""The page behind a welcome's link. Opening it changes nothing, since mail scanners open links too."""

import secrets
from contextlib import suppress
from typing import Literal
from uuid import UUID

from starlette.responses import Response

from nhip.access import logins
from nhip.access.callers import digest
from nhip.base.errors import ConflictError, NotFoundError
from nhip.calendar import feeds, welcomes
from nhip.mail.links import WELCOME_PATH, BadLink
from web.call import Call
from web.forms.held import sign_in_page
from web.guards import BROWSER_COOKIE
from web.inputs import Form
from web.routes.auth import begin
from web.routing import KB, Access, page

APPS = {"apple": "Apple Calendar", "google": "Google Calendar", "outlook": "Outlook"}


class AppForm(Form):
    app: Literal["apple", "google", "outlook"] | None = None


@page("GET", WELCOME_PATH, Access.PUBLIC)
async def welcome(call: Call) -> Response:
    link = await _link(call)
    if not (link and link.works) and _signed_in_as(call, link) is None:
        return await _ask_for_code(call, link)
    if BROWSER_COOKIE not in call.request.cookies:
        call.set_cookie(BROWSER_COOKIE, secrets.token_urlsafe(16), 3600)
    return call.render("family/welcome.html", email=link.email if link else None)


@page("POST", WELCOME_PATH, Access.PUBLIC, body_limit=4 * KB)
async def start(call: Call, form: AppForm) -> Response:
    """Signs in, makes a feed and leads to the app's own "Subscribe"."""
    link, cookie = await _link(call), None
    address_id = _signed_in_as(call, link)
    async with call.db() as conn, conn.transaction():
        now, welcome_id = await call.now(conn), _welcome_id(call)
        welcomed = await welcomes.use(conn, welcome_id, _browser(call), now) if welcome_id else None
        # A login that she has already may have more rights, and stays.
        if welcomed and welcomed != address_id:
            address_id = welcomed
            cookie = await logins.start(conn, call.config, welcomed, now, logins.Proof.WELCOME_LINK)
    if address_id is None:
        return await _ask_for_code(call, link)
    if cookie:
        await begin(call, cookie)
    if form.app is None:
        return call.redirect("/calendar")
    try:
        async with call.db() as conn:
            feed = await feeds.create(conn, call.config, address_id, APPS[form.app], now)
    except (ConflictError, NotFoundError) as error:
        return call.redirect("/calendar", call.gettext(error), tone="warn")
    return call.redirect(
        {"apple": feed.apple_url, "google": feed.google_url, "outlook": feed.outlook_url}[form.app]
    )


def _welcome_id(call: Call) -> UUID | None:
    with suppress(BadLink):
        return call.runtime.links.read_welcome(call.request.query_params)
    return None


def _browser(call: Call) -> bytes | None:
    cookie = call.request.cookies.get(BROWSER_COOKIE)
    return digest(cookie) if cookie else None


async def _link(call: Call) -> welcomes.Link | None:
    if (welcome_id := _welcome_id(call)) is None:
        return None
    async with call.db() as conn:
        link = await welcomes.look_up(conn, welcome_id, _browser(call), await call.now(conn))
        reader = link and await logins.caller_at(conn, call.config, link.email, link.address_id)
    if reader:
        call.person_locale = reader.locale
    return link


def _signed_in_as(call: Call, link: welcomes.Link | None) -> int | None:
    """The visitor's address, unless the link is someone else's."""
    visitor = call.visitor
    if visitor and visitor.person_ids and (link is None or link.address_id == visitor.address_id):
        return visitor.address_id
    return None


async def _ask_for_code(call: Call, link: welcomes.Link | None) -> Response:
    is_old = "w" in call.request.query_params
    return await sign_in_page(call, WELCOME_PATH, email=link.email if link else "", old_link=is_old)
