"""The page of one closure or absence: who was reached, telling the rest, and reversing it."""

from starlette.responses import Response

from nhip.base.permissions import Permission
from nhip.calendar.items import Appointment
from nhip.school.timetable import closing, closure_alerts, closure_reports, closures
from nhip.school.timetable.edit_models import Reason
from nhip.sending import stop_all
from nhip.sending.outbox import MailStatus
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form, Id
from web.routes.alerts import call_list
from web.routes.calendar import closures_api
from web.routes.calendar.asking_form import typed_translations
from web.routes.calendar.editing_api import editor
from web.routing import page


class ReversalForm(Form):
    message: str = ""
    tell: bool = False
    despite_stop: bool = False


@page("GET", "/admin/closures/{closure_id}", Permission.TIMETABLE_READ)
async def closure_page(call: Call, closure_id: Id) -> Response:
    report = await closures_api.closure(call, closure_id)
    more_texts = await call_list.more_texts(call, report.roll_call)
    async with call.db() as conn:
        now, stored = await call.now(conn), await closures.get(conn, closure_id)
        return call.render(
            "calendar/closure.html",
            form=FormState.showing({}),
            closure=report,
            more_texts=more_texts,
            reversal_texts=await closure_alerts.preview_reversal(conn, call.runtime, stored, now),
            sessions=await closures.sessions(conn, stored),
            still_on=await closure_reports.still_on(conn, call.config, stored, now),
            span_of=lambda row: Appointment.of(row, call.config.school.zone).span,
            today=call.config.school.day_of(now),
            stopped=await stop_all.is_active(conn),
        )


@page("POST", "/admin/closures/{closure_id}/reverse", Permission.CLOSURES_EDIT, audit=None)
async def reverse(call: Call, closure_id: Id, form: FormState) -> Response:
    back = f"/admin/closures/{closure_id}"
    with form:
        typed = form.parse(ReversalForm)
        reason = Reason(message=typed.message, translations=typed_translations(form))
        async with editor(call) as edit:
            done = await closing.reverse(
                edit, closure_id, reason, call.scope, despite_stop=typed.despite_stop, tell=typed.tell
            )
        if done is None:
            return call.redirect(back, call.gettext("It had been reversed already."), tone="warn")
        if done.still_closed:
            notice = call.gettext(
                "Sessions put back: %(back)s. Sessions that another closure keeps cancelled: %(kept)s.",
                back=done.back_on,
                kept=done.still_closed,
            )
            return call.redirect(back, notice, tone="warn")
        if not done.back_on:
            return call.redirect(back, call.gettext("It is reversed. It had no session to put back."))
        return call.redirect(back, call.gettext("Sessions put back: %(count)s.", count=done.back_on))
    return call.redirect(back, call.gettext(form.errors.get("message") or form.refusal or ""), tone="bad")


@page("POST", "/admin/closures/{closure_id}/tell", Permission.CLOSURES_EDIT, audit=None)
async def tell_rest(call: Call, closure_id: Id, form: FormState) -> Response:
    back = f"/admin/closures/{closure_id}"
    with form:
        mail = (await closures_api.tell_rest(call, closure_id, form.parse(closures_api.Sending))).mail
        count = mail[MailStatus.WAITING] + mail[MailStatus.SENDING]
        return call.redirect(back, call.gettext("Mails on their way: %(count)s.", count=count))
    return call.redirect(back, call.gettext(form.refusal or ""), tone="bad")
