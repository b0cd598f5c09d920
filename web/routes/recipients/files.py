"""Serves the files of written mail: a campaign's to whoever has its link, and a class's after a sign-in."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from starlette.responses import RedirectResponse, Response, StreamingResponse

from nhip.base.errors import ForbiddenError
from nhip.base.permissions import Permission, Scope
from nhip.mail import file_cards, files
from nhip.mail.file_cards import OPEN_PATH, SIGN_IN_PATH
from nhip.mail.files import File
from nhip.notices import file_access
from web.call import Call
from web.routes.writing.media import Name
from web.routing import Access, page


@page("GET", OPEN_PATH + "/{name}", Access.SIGNED, bare=True)
async def open_file(call: Call, name: Name) -> Response:
    async with call.db() as conn:
        file = await files.by_key(conn, file_cards.key_of(name))
        is_open = await file_access.is_open(conn, name)
    # A preview links here before its text is saved.
    return _download(call, file) if is_open else RedirectResponse(file_cards.sign_in_path(name), 302)


@page("GET", SIGN_IN_PATH + "/{key}", Access.PUBLIC)
async def file_page(call: Call, key: Name) -> Response:
    """A page, since a sign-in that ended in a download would leave its own form on the screen."""
    try:
        file = await _permitted(call, key)
    except ForbiddenError as error:
        return call.render("writing/file.html", status=403, refusal=call.gettext(error))
    return call.render("writing/file.html", file=file, facts=file_cards.facts(file.name, call.locale))


@page("GET", SIGN_IN_PATH + "/{key}/download", Access.PUBLIC)
async def download_file(call: Call, key: Name) -> Response:
    return _download(call, await _permitted(call, key))


async def _permitted(call: Call, key: str) -> File:
    """A stranger is sent to sign in before anything is looked up."""
    scope = reading_scope(call)
    async with call.db() as conn:
        file, today = await files.by_key(conn, key), call.config.school.day_of(await call.now(conn))
        await file_access.require_relation(conn, scope, call.caller.address_id, file.name, today)
    return file


def reading_scope(call: Call) -> Scope:
    """The caller's role if that reads notices, or else her rights as a mentor."""
    caller = call.caller
    return caller.scope if caller.scope.allows(Permission.NOTICES_READ) else caller.teaching or caller.scope


def _download(call: Call, file: File) -> Response:
    async def pieces() -> AsyncIterator[bytes]:
        for start in range(0, file.size, files.PIECE_BYTES):
            async with call.db() as conn:
                piece = await files.piece(conn, file, start)
            yield piece

    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.filename, safe='')}",
        "Content-Length": str(file.size),
    }
    return StreamingResponse(pieces(), headers=headers, media_type=file.media_type)
