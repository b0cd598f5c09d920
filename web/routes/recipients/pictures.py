"""Serves the pictures of written mail. A class's go only to those whom it concerns."""

from starlette.responses import RedirectResponse, Response

from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.mail import pictures
from nhip.mail.figures import PICTURE_PATH
from nhip.notices import file_access
from web.call import Call
from web.routes.calendar.signed_reader import address_by_link
from web.routes.recipients.files import reading_scope
from web.routes.writing.media import Name
from web.routing import Access, page

SIGN_IN_PATH = "/pictures"


@page("GET", PICTURE_PATH + "/{name}", Access.SIGNED, bare=True)
async def serve_picture(call: Call, name: Name) -> Response:
    """Its name cannot be guessed. A class's picture also needs its reader's signature, or a sign-in."""
    async with call.db() as conn:
        if await file_access.is_open_picture(conn, name):
            return await _picture(conn, name, "public, max-age=86400")
        if "s" not in call.request.query_params:
            return RedirectResponse(f"{SIGN_IN_PATH}/{name}", 302)
        public_id = call.runtime.links.read_picture(name, call.request.query_params)
        return await _if_related(call, conn, Scope(""), await address_by_link(call, conn, public_id), name)


@page("GET", SIGN_IN_PATH + "/{name}", Access.PUBLIC)
async def class_picture(call: Call, name: Name) -> Response:
    scope = reading_scope(call)
    async with call.db() as conn:
        return await _if_related(call, conn, scope, call.caller.address_id, name)


async def _if_related(
    call: Call, conn: Connection, scope: Scope, address_id: int | None, name: str
) -> Response:
    today = call.config.school.day_of(await call.now(conn))
    await file_access.require_relation(conn, scope, address_id, name, today)
    return await _picture(conn, name, "private, no-cache")


async def _picture(conn: Connection, name: str, caching: str) -> Response:
    picture = await pictures.get(conn, name)
    return Response(picture.content, 200, {"Cache-Control": caching}, picture.media_type)
