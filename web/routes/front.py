"""The home page, and the OpenAPI document."""

from typing import Any

from starlette.responses import Response

from web import navigation, openapi
from web.call import Call
from web.routing import Access, api, page


@page("GET", "/", Access.PUBLIC)
async def front(call: Call) -> Response:
    if call.visitor is None:
        return call.redirect("/sign-in")
    return call.redirect(navigation.landing(call.visitor))


@api("GET", "/openapi.json", Access.PUBLIC)
async def description(call: Call) -> dict[str, Any]:
    """This document."""
    return openapi.document(call.config.school.public_url)
