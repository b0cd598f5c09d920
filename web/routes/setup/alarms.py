"""The step that says who is told when something stops, and takes the heartbeat's URL."""

from starlette.responses import Response

from nhip.access import staff
from nhip.base.errors import BadValueError
from nhip.base.permissions import Permission
from nhip.insight.readiness import alarm_texts, heartbeat
from nhip.insight.readiness.checks import Step
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form
from web.routes.setup.frame import PATH, render_step, require_person, saved
from web.routes.setup.texts import typed_number
from web.routing import page

ALARMS = f"{PATH}/alarms"


class Heartbeat(Form):
    url: str = ""


@page("GET", ALARMS, Permission.SETTINGS_READ)
async def alarms_page(call: Call) -> Response:
    return await _page(call, FormState({}, {}))


@page("POST", ALARMS, Permission.SETTINGS_EDIT, audit=None)
async def set_heartbeat(call: Call, form: FormState) -> Response:
    require_person(call)
    with form:
        try:
            await heartbeat.set_url(call.runtime, call.scope, form.parse(Heartbeat).url.strip())
        except BadValueError as error:
            raise form.refuse("url", error) from None
        return saved(call, Step.ALARMS)
    return await _page(call, form)


@page("POST", f"{ALARMS}/remove", Permission.SETTINGS_EDIT, audit=None)
async def remove_heartbeat(call: Call) -> Response:
    require_person(call)
    await heartbeat.set_url(call.runtime, call.scope, None)
    return saved(call, Step.ALARMS)


@page("POST", f"{ALARMS}/texts", Permission.SETTINGS_EDIT, audit=None)
async def set_alarm_number(call: Call, form: FormState) -> Response:
    """For the admin who is signed in, and nobody else."""
    require_person(call)
    with form:
        number = None if form.values.get("stop") else typed_number(call, form)
        await alarm_texts.set_number(call.runtime, call.scope, call.caller.address_id or 0, number)
        return saved(call, Step.ALARMS)
    return await _page(call, FormState({}, {}), form)


async def _page(call: Call, form: FormState, by_text: FormState | None = None) -> Response:
    async with call.db() as conn:
        shown = {
            "admins": await staff.admins(conn, call.config),
            "is_stored": await heartbeat.is_stored(conn),
            "last_ping": await heartbeat.last(conn),
            "alarm_number": await alarm_texts.number_of(conn, call.caller.address_id or 0),
            "by_text": by_text or FormState({}, {}),
        }
    return await render_step(call, Step.ALARMS, status=(by_text or form).status, form=form, **shown)
