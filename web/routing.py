"""The route table. One declaration drives routing, validation, access and the OpenAPI document."""

import importlib
import inspect
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from typing import Any, Generic, Literal, ParamSpec, Protocol, TypedDict, TypeVar, Unpack, get_type_hints

from pydantic import TypeAdapter

from nhip.base.permissions import Permission
from web import routes

KB = 1024
MB = 1024 * KB

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
P = ParamSpec("P")
R = TypeVar("R")


class Access(StrEnum):
    """Who may use a route that is not for staff or programs. Those name a `Permission` instead."""

    PUBLIC = "public"
    SIGNED = "signed"
    """The URL or the request carries its own proof, which the handler checks. Cookies count for nothing."""
    PERSON = "person"
    """Signed in, with at least one active account."""
    MENTOR = "mentor"
    """Signed in as a mentor. The call's scope is her own classes, whatever role she has."""


@dataclass(frozen=True)
class Nav:
    """A page's entry in the console's menu."""

    label: str
    icon: str
    order: int
    """Its hundreds name the group: see `GROUPS` in navigation.py."""
    also: tuple[str, ...] = ()
    """Other paths under which this entry is the current one."""


class Options(TypedDict, total=False):
    status: int
    body_limit: int
    nav: Nav
    audit: str | None
    any_site: bool
    bare: bool
    mentors: bool


@dataclass(frozen=True)
class Route(Generic[P, R]):
    method: Method
    path: str
    access: Access | Permission
    handler: Callable[P, Awaitable[R]]
    is_page: bool
    status: int = 200
    body_limit: int = 64 * KB
    nav: Nav | None = None
    audit: str | None = ""
    """The action's name in the audit log. By default the method and path; None if the rule logs it itself."""
    any_site: bool = False
    """A form on another site may post here. Only for a public route that does nothing in a visitor's name."""
    bare: bool = False
    """A browser's route that answers with a redirect or a file, and so does not load the school's look."""
    mentors: bool = False
    """A mentor whose role lacks the permission may use it too, with her classes as the call's scope."""

    async def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Lets a page call the API's handler, so that the two cannot differ. The page's own guard applies."""
        return await self.handler(*args, **kwargs)

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def path_types(self) -> dict[str, TypeAdapter[Any]]:
        others = ("call", "query", "body", "form", "return")
        return {name: TypeAdapter(hint) for name, hint in self.hints.items() if name not in others}

    @cached_property
    def body_type(self) -> TypeAdapter[Any] | None:
        hint = self.hints.get("body", bytes)
        return None if hint is bytes else TypeAdapter(hint)

    @property
    def is_for_staff(self) -> bool:
        return self.path.startswith(("/admin", "/api/admin"))

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @property
    def audit_action(self) -> str | None:
        if not self.is_for_staff or self.method == "GET" or self.audit is None:
            return None
        return self.audit or f"{self.method} {self.path}"


AnyRoute = Route[..., Any]


def api(
    method: Method, path: str, access: Access | Permission, **options: Unpack[Options]
) -> Callable[[Callable[P, Awaitable[R]]], Route[P, R]]:
    """Declares a route for programs: its errors are JSON, and the OpenAPI document lists it."""
    return lambda handler: Route(method, path, access, handler, is_page=False, **options)


def page(
    method: Method, path: str, access: Access | Permission, **options: Unpack[Options]
) -> Callable[[Callable[P, Awaitable[R]]], Route[P, R]]:
    """Declares a route for browsers: its errors are pages, and a stranger is sent to sign in."""
    return lambda handler: Route(method, path, access, handler, is_page=True, **options)


class Declaration(Protocol):
    @property
    def handler(self) -> Callable[..., object]: ...


D = TypeVar("D", bound=Declaration)


def declared(sort: type[D]) -> list[D]:
    """All that the modules under web/routes declare of this sort, leaving out what they only import."""
    return [
        value
        for module in pkgutil.walk_packages(routes.__path__, f"{routes.__name__}.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, sort) and value.handler.__module__ == module.name
    ]


@cache
def table() -> tuple[AnyRoute, ...]:
    """Every route under web/routes, in the order in which a request is matched against them."""
    return tuple(sorted(declared(Route), key=_turn))


def _turn(route: AnyRoute) -> tuple[bool, list[tuple[bool, str]]]:
    """The staff's many routes come after the busy ones, and a fixed segment comes before a parameter."""
    return route.is_for_staff, [("{" in part, part) for part in route.path.split("/")]
