"""An alert's call list and its further texts, over the API and from a closure's or a notice's page."""

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.alerts import store
from nhip.alerts.roll_call import RollCall
from nhip.alerts.texting import TextPreview
from nhip.base.permissions import Permission
from nhip.school import alerts, call_list
from web.call import Call
from web.forms.state import FormState
from web.inputs import Body, Id
from web.routing import api, page

API = "/api/admin/alerts/{alert_id}"
PAGE = "/admin/alerts/{alert_id}"


class Tick(Body):
    household: str = Field(description="Its `key`.")
    called: bool = Field(True, description="False takes the tick back.")


class Ticked(BaseModel):
    called_already_by: str | None = Field(description="A colleague whose earlier tick stands.")


class Texting(Body):
    despite_stop: bool = Field(False, description="After stop-all, an admin must set this to send.")


class Texted(BaseModel):
    queued: int


@api("GET", API, Permission.NOTICES_READ)
async def read(call: Call, alert_id: Id) -> RollCall:
    """By household, who was told, who has seen it, and who is still to be called."""
    async with call.db() as conn:
        return await call_list.read(conn, call.scope, call.config, alert_id, await call.now(conn))


@api("POST", API + "/calls", Permission.ALERTS_SEND, audit="alert.called")
async def tick(call: Call, alert_id: Id, body: Tick) -> Ticked:
    """Ticks a household off the call list."""
    async with call.transaction() as conn:
        now, call.audit_detail["called"] = await call.now(conn), body.called
        colleague = await call_list.tick(
            conn, call.scope, call.config, alert_id, body.household, now, called=body.called
        )
    return Ticked(called_already_by=colleague)


@api("POST", API + "/text", Permission.ALERTS_SEND, audit="alert.texted")
async def text_rest(call: Call, alert_id: Id, body: Texting) -> Texted:
    """Texts at once all who have had no text and have not seen it."""
    async with call.transaction() as conn:
        queued = await alerts.text_rest(
            conn, call.runtime, call.scope, alert_id, await call.now(conn), despite_stop=body.despite_stop
        )
        call.audit_detail["texts"] = queued
    return Texted(queued=queued)


async def more_texts(call: Call, roll: RollCall) -> TextPreview | None:
    """What the page offers to text now, if anything."""
    if not (roll.alert_id and call.config.sms.provider and call.scope.allows(Permission.ALERTS_SEND)):
        return None
    async with call.db() as conn:
        now = await call.now(conn)
        # Those that are due are on their way already.
        if roll.text_at and roll.text_at <= now and "waiting" in roll.texts:
            return None
        preview = await alerts.preview_rest(conn, call.runtime, roll.alert_id, now)
    return preview if preview.numbers else None


async def _its_page(call: Call, alert_id: int) -> str:
    async with call.db() as conn:
        alert = await store.get(conn, alert_id)
    return f"/admin/closures/{alert.closure_id}" if alert.closure_id else f"/admin/notices/{alert.notice_id}"


@page("POST", PAGE + "/calls", Permission.ALERTS_SEND, audit="alert.called")
async def tick_off(call: Call, alert_id: Id, form: FormState) -> Response:
    back = await _its_page(call, alert_id)
    with form:
        if colleague := (await tick(call, alert_id, form.parse(Tick))).called_already_by:
            said = call.gettext("%(name)s had ticked them off already.", name=colleague)
            return call.redirect(back, said, tone="info")
        # The lists below the first are folded away, unless the address names one.
        return call.redirect(back + ("?open=told#told" if form.values.get("list") == "told" else "#to-call"))
    return call.redirect(back, call.gettext(form.refusal or ""), tone="bad")


@page("POST", PAGE + "/text", Permission.ALERTS_SEND, audit="alert.texted")
async def text_now(call: Call, alert_id: Id, form: FormState) -> Response:
    back = await _its_page(call, alert_id)
    with form:
        queued = (await text_rest(call, alert_id, form.parse(Texting))).queued
        return call.redirect(back, call.gettext("Texts on their way: %(count)s.", count=queued))
    return call.redirect(back, call.gettext(form.refusal or ""), tone="bad")
