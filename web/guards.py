"""What is checked before a handler runs: the body's size, the request's origin and the caller's rights."""

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import Message

from nhip.access import logins, tokens
from nhip.access.callers import Caller
from nhip.base.errors import ForbiddenError
from nhip.base.i18n import N_, Number, Text
from nhip.base.permissions import NOT_ALLOWED, NOT_YOUR_CLASS, Permission
from web.call import Call
from web.errors import HttpError
from web.routing import Access

LOGIN_COOKIE = "nhip_login"
BROWSER_COOKIE = "nhip_signing_in"
"""Tells a second tap on “Sign in” from someone else's use of the same code."""
CHALLENGE = {"WWW-Authenticate": "Bearer"}
ASK_FOR_PASSKEY = N_("You have a passkey, so a mailed code alone does not open the console.")
ASK_FOR_CODE = N_("A welcome's link opens only your calendar. Sign in with a code for this.")
NOT_A_MENTOR = N_(
    "This page is for mentors, once the school has switched it on. A mentor needs an email address that no"
    " child shares. Ask the office."
)


def limited(request: Request, limit: int) -> Request:
    """Refuses a declared size at once, and an undeclared one as soon as it passes the limit."""
    too_large = HttpError(
        413,
        "too_large",
        Text(N_("The body is over this route's limit of %(limit)s bytes."), limit=Number(limit)),
    )
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > limit):
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return Request(request.scope, receive)


def refuse_cross_site_write(call: Call) -> None:
    if not (
        call.route.method == "GET"
        or call.route.any_site
        or call.route.access is Access.SIGNED
        or _bearer(call.request)
    ):
        refuse_cross_site(call)


def refuse_cross_site(call: Call) -> None:
    """A browser says where a write comes from, and a page cannot change that. A program says nothing.

    Another port or subdomain counts as another site: it gets our cookie, but is not us.
    """
    headers = call.request.headers
    if site := headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    elif origin := headers.get("origin"):
        hosts = (headers.get("host"), urlsplit(call.config.school.public_url).netloc)
        ours = origin.partition("://")[2] in hosts
    else:
        ours = True
    if not ours:
        raise HttpError(403, "cross_site", N_("This request came from another site, so nothing was changed."))


async def identify(call: Call) -> Caller | None:
    access = call.route.access
    if access is Access.SIGNED or (access is Access.PUBLIC and not call.route.is_page):
        return None
    if token := _bearer(call.request):
        async with call.db() as conn:
            caller = await tokens.caller_of(conn, token, await call.now(conn))
        if caller is None:
            raise HttpError(
                401, "unauthenticated", N_("This token is unknown or revoked."), headers=CHALLENGE
            )
        return caller
    if cookie := call.request.cookies.get(LOGIN_COOKIE):
        async with call.db() as conn:
            return await logins.caller_of(conn, call.config, cookie, await call.now(conn))
    return None


def wants_passkey(access: Access | Permission, caller: Caller | None) -> bool:
    is_guarded = isinstance(access, Permission) or access is Access.MENTOR
    return is_guarded and caller is not None and caller.lacks_passkey


def authorise(call: Call) -> None:
    access, caller = call.route.access, call.visitor
    if access in (Access.PUBLIC, Access.SIGNED):
        return
    if caller is None:
        raise HttpError(401, "unauthenticated", N_("Sign in, or send a bearer token."), headers=CHALLENGE)
    if wants_passkey(access, caller):
        raise HttpError(401, "passkey_required", ASK_FOR_PASSKEY, headers=CHALLENGE)
    if caller.needs_code and access is not Access.PERSON:
        raise HttpError(401, "unauthenticated", ASK_FOR_CODE, headers=CHALLENGE)
    if access is Access.PERSON and not caller.person_ids:
        raise HttpError(403, "forbidden", N_("Only a signed-in member with an active account can do this."))
    if access is Access.MENTOR and not caller.teaching:
        raise ForbiddenError(NOT_A_MENTOR)
    if isinstance(access, Permission):
        if caller.address_id is None and not caller.scope.allows(access):
            if scope := tokens.scope_for(access):
                raise ForbiddenError(N_("This needs the scope “%(scope)s”."), scope=scope)
            raise ForbiddenError(N_("A token cannot do this. Sign in instead."))
        if not call.scope.allows(access):
            has_no_class = call.scope.mentor and not call.scope.permissions
            raise ForbiddenError(NOT_YOUR_CLASS if has_no_class else NOT_ALLOWED)


def _bearer(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
