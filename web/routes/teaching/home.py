"""A mentor's page, gathered from its parts."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from starlette.responses import Response

from web.call import Call
from web.navigation import TEACHING
from web.routes.teaching import parts
from web.routing import Access, page


@cache
def _parts() -> list[tuple[str, ModuleType]]:
    names = (module.name for module in pkgutil.iter_modules(parts.__path__))
    found = [(name, importlib.import_module(f"{parts.__name__}.{name}")) for name in names]
    return sorted(found, key=lambda part: part[1].ORDER)


@page("GET", TEACHING, Access.MENTOR)
async def teaching_page(call: Call) -> Response:
    async with call.db() as conn:
        shown = [(name, await module.read(call, conn)) for name, module in _parts()]
        now = await call.now(conn)
    return call.render("teaching/home.html", parts=shown, now=now)
