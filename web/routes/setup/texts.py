"""The step that sets up a provider of texts: its lines for nhip.toml, a test text, and a new token."""

from typing import Literal

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base import phones
from nhip.base.errors import BadValueError
from nhip.base.i18n import N_, Joined, Text
from nhip.base.permissions import Permission
from nhip.config import CONFIG_FILE
from nhip.insight.readiness.checks import Step
from nhip.insight.setup import text_account
from nhip.sending.relay_passwords import Credential
from nhip.sending.texts import providers
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form
from web.routes.setup.frame import PATH, render_step, require_person
from web.routing import page

TEXTS = f"{PATH}/texts"
TAKEN = N_("The provider took the test text. See that it arrives: a carrier can still refuse it.")


class Chosen(BaseModel):
    provider: Literal["twilio", "android_gateway"] | None = None


class NewToken(Form):
    token: Credential


def typed_number(call: Call, form: FormState) -> str:
    try:
        return phones.parse(str(form.values.get("number", "")).strip(), call.config.school.phone_region)
    except BadValueError as error:
        raise form.refuse("number", error) from None


@page("GET", TEXTS, Permission.SETTINGS_READ)
async def texts_page(call: Call, query: Chosen) -> Response:
    return await _page(call, query)


@page("POST", f"{TEXTS}/test", Permission.SETTINGS_EDIT, audit=None)
async def send_test_text(call: Call, form: FormState) -> Response:
    require_person(call)
    with form:
        number = typed_number(call, form)
        if failure := await text_account.send_test(call.runtime, call.scope, number, _test_text(call)):
            return call.redirect(TEXTS, call.gettext(text_account.explained(failure)), tone="bad")
        return call.redirect(TEXTS, call.gettext(TAKEN))
    return await _page(call, Chosen(), test=form)


@page("POST", f"{TEXTS}/token", Permission.SETTINGS_EDIT, audit=None)
async def renew_text_token(call: Call, form: FormState) -> Response:
    require_person(call)
    with form:
        token, number = form.parse(NewToken).token, typed_number(call, form)
        failure = await text_account.renew_token(call.runtime, call.scope, token, number, _test_text(call))
        outcome = text_account.explained(failure) if failure else Text(TAKEN)
        said = call.gettext(Joined(" ", [Text(N_("The new token is in use.")), outcome]))
        return call.redirect(TEXTS, said, tone="warn" if failure else "good")
    return await _page(call, Chosen(), renewal=form)


def _test_text(call: Call) -> str:
    return call.gettext(text_account.TEST_TEXT, school=call.config.school.name)


async def _page(
    call: Call, query: Chosen, test: FormState | None = None, renewal: FormState | None = None
) -> Response:
    blank = FormState({}, {})
    return await render_step(
        call,
        Step.TEXTS,
        status=(test or renewal or blank).status,
        test=test or blank,
        renewal=renewal or blank,
        chosen=query.provider,
        config_file=call.runtime.home / CONFIG_FILE,
        webhook_url=providers.webhook_url(call.config),
    )
