"""Holds a form that was sent after its login had ended. The sign-in pages carry it, so nothing is stored."""

import re
from typing import Annotated
from urllib.parse import quote, urlencode, urlsplit

from pydantic import AfterValidator, BaseModel
from starlette.responses import Response

from nhip.access import relying_party
from nhip.insight.readiness.sign_in import can_mail_codes
from web.call import Call
from web.routing import KB

MAX_BYTES = 256 * KB
SIGN_IN_BODY_LIMIT = 4 * MAX_BYTES
"""Leaves room for a held form after it is encoded again."""

# Browsers read `//host` and `/\host` as another site, and drop tabs and newlines before they do.
LocalPath = Annotated[
    str, AfterValidator(lambda path: path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/")
]


class HeldForm(BaseModel):
    action: LocalPath
    fields: list[tuple[str, str]]


async def ask_to_sign_in(call: Call) -> Response:
    """Answers a POST that has no login."""
    back, held = await hold(call)
    return await sign_in_page(call, back, held, status=401)


async def sign_in_page(
    call: Call,
    destination: str,
    held: HeldForm | None = None,
    *,
    status: int = 200,
    email: str = "",
    error: str | None = None,
    old_link: bool = False,
) -> Response:
    shown = {"next": destination, "held": held, "email": email, "error": error, "old_link": old_link}
    has_passkeys = relying_party.of(call.config) is not None
    async with call.db() as conn:
        no_mail = not await can_mail_codes(conn, call.config)
    return call.render(
        "access/sign_in.html", status=status, has_passkeys=has_passkeys, no_mail=no_mail, **shown
    )


def redirect_and_return(call: Call, path: str) -> Response:
    """Answers a GET by way of a sign-in page."""
    return call.redirect(f"{path}?{urlencode({'next': _local(str(call.request.url))})}")


async def hold(call: Call) -> tuple[str, HeldForm | None]:
    """The page that a POST came from, and its form. One with a file in it cannot be held."""
    request, held = call.request, None
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) <= MAX_BYTES:
        async with request.form() as data:
            if not any(value.size for _, value in data.multi_items() if not isinstance(value, str)):
                fields = [(name, value) for name, value in data.multi_items() if isinstance(value, str)]
                action = f"{quote(request.scope['path'])}?{request.scope['query_string'].decode('latin-1')}"
                held = HeldForm(action=action.rstrip("?"), fields=fields)
    return _local(request.headers.get("referer", "/")), held


def _local(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.path}?{parts.query}".rstrip("?")
