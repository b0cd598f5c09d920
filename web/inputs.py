"""Turns a request into a handler's typed arguments."""

from contextlib import AsyncExitStack
from datetime import date
from typing import Annotated, Any, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.datastructures import FormData, ImmutableMultiDict
from starlette.requests import Request

from nhip.base.errors import InvalidError
from nhip.base.i18n import N_
from nhip.base.json_input import parse_json
from nhip.base.permissions import TO_READ
from web.errors import invalid
from web.forms.state import FormState
from web.routing import AnyRoute

BYTES_A_FIELD = 64

Id = Annotated[int, Field(ge=1, lt=2**63)]
PlanDate = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 12, 31))]


class Body(BaseModel):
    """A JSON body. A misspelt key is an error, because ignoring it would look like success."""

    model_config = ConfigDict(extra="forbid")


class Form(BaseModel):
    """What `FormState.parse` makes of a posted form. A field may be an `UploadFile`.

    A handler that names one as its `form` gets it parsed, and a wrong value is answered with an error page.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)


F = TypeVar("F", bound=Form)


async def arguments(route: AnyRoute, request: Request, cleanup: AsyncExitStack) -> dict[str, Any]:
    found: dict[str, Any] = {}
    name = ""
    try:
        for name in route.hints:
            if name in route.path_types:
                found[name] = route.path_types[name].validate_python(request.path_params[name])
            elif name == "query":
                if route.access in TO_READ and not route.is_page:
                    _refuse_unknown(route.hints[name], request.query_params)
                found[name] = _query(route.hints[name], request.query_params)
            elif name == "form":
                # Starlette's 1,000 would refuse a long list of tick boxes.
                fields = max(route.body_limit // BYTES_A_FIELD, 1000)
                found[name] = _form(
                    route.hints[name], await cleanup.enter_async_context(request.form(max_fields=fields))
                )
            elif name == "body":
                found[name] = raw = await request.body()
                if route.body_type:
                    found[name] = parse_json(route.body_type, raw or b"{}")
    except ValidationError as error:
        raise invalid(error, name) from None
    return found


def parsed(form: FormState, model: type[F]) -> F:
    """For the fields that nobody types: a wrong one is answered with an error page."""
    try:
        return form.parse(model)
    except ValidationError as error:
        raise invalid(error, "form") from None


def _form(wanted: type[Form] | type[FormState], data: FormData) -> Form | FormState:
    return wanted.posted(data) if issubclass(wanted, FormState) else FormState.posted(data).parse(wanted)


def _refuse_unknown(model: type[BaseModel], pairs: ImmutableMultiDict[str, Any]) -> None:
    """Refuses an unknown query parameter.

    An ignored filter looks like a match, and a script that pages by an ignored offset never ends.
    """
    known = [field.alias or name for name, field in model.model_fields.items()]
    if unknown := next((key for key in pairs if key not in known), None):
        raise InvalidError(
            N_("This route has no parameter “%(name)s”. It takes: %(known)s."),
            name=unknown[:100],
            known=", ".join(known),
        )


def _query(model: type[BaseModel], pairs: ImmutableMultiDict[str, Any]) -> BaseModel:
    """An empty parameter is a filter that was not chosen, and so counts as absent."""
    values = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        if given := [value for value in pairs.getlist(key) if value != ""]:
            values[key] = given if get_origin(field.annotation) in (list, set, frozenset) else given[-1]
    return model.model_validate(values)
