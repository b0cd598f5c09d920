"""The OpenAPI document, made from the same types that validate requests."""

from functools import cache
from importlib import metadata
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode
from starlette.responses import Response
from starlette.routing import compile_path

from nhip.access.staff import PERMISSIONS, Role
from nhip.access.tokens import scope_for
from nhip.base.permissions import Permission
from web.errors import ErrorBody
from web.guards import LOGIN_COOKIE
from web.routing import Access, AnyRoute, table

Json = dict[str, Any]
REFS = "#/components/schemas/"


@cache
def document(public_url: str) -> Json:
    routes = [route for route in table() if not route.is_page]
    wanted: list[tuple[Any, JsonSchemaMode, TypeAdapter[Any]]] = [
        ((route, name), "serialization" if name == "return" else "validation", TypeAdapter(hint))
        for route in routes
        for name, hint in route.hints.items()
        if name != "call" and not _is_opaque(hint)
    ]
    wanted.append(((None, "error"), "serialization", TypeAdapter(ErrorBody)))
    by_key, shared = TypeAdapter.json_schemas(wanted, ref_template=REFS + "{model}")
    paths: dict[str, Json] = {}
    for route in routes:
        schemas = {name: schema for ((owner, name), _), schema in by_key.items() if owner in (route, None)}
        operation = _operation(route, schemas, shared["$defs"])
        paths.setdefault(compile_path(route.path)[1], {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Nhịp", "version": _version()},
        "servers": [{"url": public_url}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "login": {"type": "apiKey", "in": "cookie", "name": LOGIN_COOKIE},
            },
        },
    }


def _version() -> str:
    return next((found.version for found in metadata.distributions(name="nhip")), "unreleased")


def _is_opaque(hint: Any) -> bool:
    return hint in (bytes, type(None)) or (isinstance(hint, type) and issubclass(hint, Response))


def _operation(route: AnyRoute, schemas: dict[str, Json], definitions: Json) -> Json:
    summary, _, description = route.description.partition("\n\n")
    subject = route.handler.__module__.removeprefix("web.routes.")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schemas.get(name, {"type": "string"})}
        for name in compile_path(route.path)[2]
    ]
    if "query" in schemas:
        query = definitions[schemas["query"]["$ref"].removeprefix(REFS)]
        parameters += [
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
            for name, schema in query["properties"].items()
        ]
    success: Json = {"description": "Success"}
    if "return" in schemas:
        success["content"] = {"application/json": {"schema": schemas["return"]}}
    operation: Json = {
        "operationId": f"{subject}.{route.handler.__name__}".replace(".", "_"),
        "tags": [subject.partition(".")[0]],
        "summary": " ".join(summary.split()),
        "description": description,
        "parameters": parameters,
        "security": _security(route),
        "responses": {
            str(204 if route.hints.get("return") is type(None) else route.status): success,
            "default": {
                "description": "Failure",
                "content": {"application/json": {"schema": schemas["error"]}},
            },
        },
    }
    if "body" in route.hints:
        content = {"application/json": {"schema": schemas["body"]}} if "body" in schemas else {"*/*": {}}
        operation["requestBody"] = {"description": f"At most {route.body_limit:,} bytes.", "content": content}
    return operation


def _security(route: AnyRoute) -> list[Json]:
    by_token = [{"token": [scope_for(route.access)]}] if isinstance(route.access, Permission) else []
    by_login: list[Json] = (
        [{"login": []}] if route.access in {Access.PERSON, Access.MENTOR, *PERMISSIONS[Role.ADMIN]} else []
    )
    return [*by_token, *by_login]
