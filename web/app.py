"""The Starlette application, built from the route table."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

import pydantic_core
import structlog
from starlette import routing
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from temporalio.client import Client

from nhip.mail import branding
from nhip.mail.links import WELCOME_PATH
from nhip.runtime import Runtime
from web import guards, inputs, passkey_prompt
from web.call import Call
from web.errors import ErrorBody, HttpError, as_http
from web.forms import held, repeats
from web.rendering import STATIC
from web.routing import Access, AnyRoute, Route, table

log = structlog.get_logger()

# Inline styles and remote images are for the school's colour, its logo and its mails.
CONTENT_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' https: data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# A browser applies form-action to each redirect, and a welcome's lead on through a calendar's own sign-in.
WELCOME_POLICY = CONTENT_POLICY.replace("form-action 'self'", "form-action 'self' https: webcal:")
# Only the staff's pages run scripts, and only our own files. A recipient's page runs none.
SCRIPTED_PATHS = ("/admin", passkey_prompt.PATH)
CONSOLE_POLICY = f"{CONTENT_POLICY}; script-src 'self'; connect-src 'self'"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}


def create_app(runtime: Runtime, temporal: Client | None) -> Starlette:
    def endpoint(route: AnyRoute) -> Callable[[Request], Awaitable[Response]]:
        async def serve(request: Request) -> Response:
            call = Call(request, route, runtime, temporal)
            try:
                response = await _answer(call)
            except Exception as error:
                response = _failure(call, error)
            return _finished(call, response)

        return serve

    async def unrouted(request: Request, error: Exception) -> Response:
        is_page = "text/html" in request.headers.get("accept", "")
        call = Call(request, Route("GET", "", Access.SIGNED, unrouted, is_page), runtime, temporal)
        response = _finished(call, _failure(call, error))
        if response.status_code == 405:
            # Each method is a route of its own, and Starlette names only the first.
            here = [one for one in routes if one.matches(request.scope)[0] is routing.Match.PARTIAL]
            if methods := {method for one in here for method in one.methods or ()}:
                response.headers["Allow"] = ", ".join(sorted(methods))
        return response

    routes = [routing.Route(route.path, endpoint(route), methods=[route.method]) for route in table()]
    return Starlette(
        routes=[*routes, routing.Mount("/static", StaticFiles(directory=STATIC))],
        exception_handlers={404: unrouted, 405: unrouted},
    )


async def _answer(call: Call) -> Response:
    route = call.route
    call.request = guards.limited(call.request, route.body_limit)
    guards.refuse_cross_site_write(call)
    call.visitor = await guards.identify(call)
    if call.visitor:
        call.person_locale, call.person_timezone = call.visitor.locale, call.visitor.timezone
    if route.is_page and not route.bare:
        async with call.db() as conn:
            call.branding = await branding.current(conn)
            if call.visitor and route.method == "GET":
                # Any page may name a campaign, and another process may have submitted or renamed it.
                await call.runtime.catalog(conn)
    guarded_form = (
        route.is_page and route.method == "POST" and route.access not in (Access.PUBLIC, Access.SIGNED)
    )
    if guarded_form and call.visitor is None:
        return await held.ask_to_sign_in(call)
    if route.is_page and guards.wants_passkey(route.access, call.visitor):
        return await passkey_prompt.interrupt(call)
    guards.authorise(call)
    async with AsyncExitStack() as cleanup:
        arguments = await inputs.arguments(route, call.request, cleanup)
        if guarded_form:
            data = await cleanup.enter_async_context(call.request.form())
            return await repeats.at_most_once(call, data, lambda: _handle(call, arguments))
        return await _handle(call, arguments)


async def _handle(call: Call, arguments: dict[str, object]) -> Response:
    route = call.route
    result = await route.handler(call, **arguments)
    if isinstance(result, Response):
        response = result
    elif result is None:
        response = Response(status_code=204)
    else:
        response = json_response(result, route.status)
    if route.audit_action and not call.audited and response.status_code < 400:
        async with call.db() as conn:
            await call.write_audit(conn)
    return response


def json_response(value: object, status: int) -> Response:
    return Response(pydantic_core.to_json(value, by_alias=True), status, media_type="application/json")


def _failure(call: Call, error: Exception) -> Response:
    failure = as_http(error)
    if failure.status >= 500 and not isinstance(error, HttpError):
        # The route's pattern and not the URL, which may hold a token.
        log.error("request_failed", method=call.route.method, route=call.route.path, exc_info=error)
    if not call.route.is_page:
        problem = failure.problem
        # The console's scripts show the message to a person.
        if call.request.headers.get("x-requested-with") == "console":
            problem = problem.model_copy(update={"message": call.gettext(failure.text)})
        response = json_response(ErrorBody(error=problem), failure.status)
    elif failure.status == 401 and call.route.method == "GET" and call.route.access is not Access.SIGNED:
        return held.redirect_and_return(call, "/sign-in")
    else:
        shown = {
            "code": failure.status,
            "problem": failure.problem,
            "text": failure.text,
            "back": _console_page_before(call),
        }
        response = call.render("error.html", status=failure.status, **shown)
    response.headers.update(failure.headers)
    return response


def _console_page_before(call: Call) -> str | None:
    """The page whose button was refused. Only its path is taken, so the link stays on this site."""
    found = re.fullmatch(r"https?://[^/]+(/admin\b.*)", call.request.headers.get("referer", ""))
    return found[1] if found and call.route.method == "POST" else None


def _finished(call: Call, response: Response) -> Response:
    # A signed URL is a secret. Elsewhere `no-referrer` would blank the Origin of our own forms.
    referrer = "no-referrer" if call.route.access is Access.SIGNED else "same-origin"
    if call.route.is_page and call.route.path.startswith(SCRIPTED_PATHS):
        response.headers.setdefault("Content-Security-Policy", CONSOLE_POLICY)
    if call.route.path == WELCOME_PATH:
        response.headers.setdefault("Content-Security-Policy", WELCOME_POLICY)
    for name, value in (*HEADERS.items(), ("Referrer-Policy", referrer)):
        response.headers.setdefault(name, value)
    secure = call.config.school.public_url.startswith("https:")
    for name, value, seconds in call.cookies:
        response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=secure)
    response.background = response.background or call.afterwards
    return response
