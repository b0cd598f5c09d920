"""The console's menu, gathered from the route table."""

from itertools import groupby
from typing import NamedTuple

from nhip.access.callers import Caller
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from web.routing import table

HOME, TODAY, OVERVIEW = "/admin", "/admin/today", "/admin/overview"
TEACHING = "/teaching"
# The home page, then the office's jobs, then the engine.
GROUPS = ("", N_("Write"), N_("People"), N_("Calendar"), N_("Daily mail"), N_("Insight"), N_("System"))
_OF_THE_ENGINE = GROUPS[4:6]
_ENGINE = N_("Mail engine")


class MenuItem(NamedTuple):
    label: str
    icon: str
    path: str
    current: bool


class MenuSection(NamedTuple):
    label: str
    entries: list[MenuItem]
    folded: bool
    """It shows as one entry, which opens."""


def home(scope: Scope, has_portal: bool) -> str:
    """The page that is shown at /admin."""
    return OVERVIEW if has_portal and scope.allows(Permission.REPORTS_READ) else TODAY


def landing(caller: Caller) -> str:
    """Where someone goes after signing in."""
    if caller.scope.allows(Permission.CONSOLE_READ) or not caller.person_ids:
        return HOME
    return TEACHING if caller.teaching and caller.teaching.permissions else "/calendar"


def menu(path: str, caller: Caller, has_portal: bool) -> list[MenuSection]:
    own = [MenuSection("", [MenuItem(N_("My classes"), "book", TEACHING, False)], folded=False)]
    return (own if caller.teaching else []) + _for_role(path, caller.scope, has_portal)


def _for_role(path: str, scope: Scope, has_portal: bool) -> list[MenuSection]:
    first = home(scope, has_portal)
    pages = [(route.nav, route.path) for route in table() if route.nav and route.access in scope.permissions]
    pages.sort(key=lambda page: (page[1] != first, page[0].order))
    owners = {HOME: first} | {prefix: p for nav, p in pages for prefix in (p, *nav.also)}
    nearest = max((prefix for prefix in owners if f"{path}/".startswith(f"{prefix}/")), key=len, default="")
    current = owners.get(nearest)

    def section_of(order: int, page: str) -> str:
        group = "" if page == first else GROUPS[min(order // 100, len(GROUPS) - 1)]
        return _ENGINE if group in _OF_THE_ENGINE and not has_portal else group

    return [
        MenuSection(
            label,
            [MenuItem(nav.label, nav.icon, HOME if p == first else p, p == current) for nav, p in members],
            folded=label == _ENGINE,
        )
        for label, members in groupby(pages, key=lambda page: section_of(page[0].order, page[1]))
    ]
