"""What Close a day and a mentor's absence share: the days, the reason, the preview and the last press."""

import datetime as dt
import hashlib
import secrets
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Text
from nhip.school.timetable import closing, closure_plans
from nhip.school.timetable.closure_plans import NewClosure
from nhip.school.timetable.edit_models import Date, Trimmed
from nhip.sending import stop_all
from web.call import Call
from web.forms.state import FormState
from web.inputs import Form
from web.routes.alerts.texting_form import text_after_minutes
from web.routes.calendar.asking_form import typed_translations
from web.routes.calendar.editing_api import editor


class Days(NamedTuple):
    first: dt.date
    last: dt.date
    today: dt.date
    now: dt.datetime
    problem: InvalidError | None
    """Why they cannot be closed."""


class DaysQuery(BaseModel):
    date: Annotated[Date | None, Trimmed] = None
    last_date: Annotated[Date | None, Trimmed] = None

    async def days(self, call: Call, conn: Connection) -> Days:
        now = await call.now(conn)
        today = call.config.school.day_of(now)
        first = self.date or today
        days = Days(first, self.last_date or first, today, now, None)
        try:
            closure_plans.check_days(days.first, days.last, today)
        except InvalidError as error:
            return days._replace(problem=error)
        return days


class ClosingForm(Form):
    message: str = ""
    quiet: bool = False
    press: str = ""
    """A button that only changes the form."""
    idempotency_key: str | None = None
    """The preview gives it, with the id of the newest closure that it has `seen` in these days."""
    seen: int | None = None
    previewed: str = ""
    """A digest of the reason whose texts the preview showed."""
    despite_stop: bool = False


async def submit(call: Call, form: FormState, days: Days, choices: dict[str, Any], **shown: Any) -> Response:
    """The first submission shows the count. The second, which carries a key, does it."""
    typed = form.parse(ClosingForm)
    if not (typed.message or typed.quiet):
        raise form.refuse("message", Text(N_("Say why, in a sentence or two.")))
    wish = NewClosure(
        date=days.first,
        last_date=days.last,
        message=typed.message,
        translations=typed_translations(form),
        tell=not typed.quiet,
        text_after_minutes=text_after_minutes(form),
        idempotency_key=typed.idempotency_key or secrets.token_urlsafe(12),
        **choices,
    )
    reason = hashlib.sha256(repr(wish.notify.texts).encode()).hexdigest()[:12]
    is_reworded = wish.text_after_minutes is not None and typed.previewed not in ("", reason)
    if typed.idempotency_key and not is_reworded:
        async with editor(call) as edit:
            closed = await closing.close(
                edit, wish, call.scope, despite_stop=typed.despite_stop, seen=typed.seen
            )
        if closed.was_closed_already:
            return _too_late(call, closed.id)
        done = N_("The absence is saved.") if wish.mentor_id else N_("The sessions are cancelled.")
        return call.redirect(f"/admin/closures/{closed.id}", call.gettext(done))
    async with call.db() as conn:
        plan = await closure_plans.make(conn, call.config, wish, days.now)
        if plan.made_already:
            return _too_late(call, plan.made_already.id)
        if not (plan.told or plan.held or plan.standing or plan.has_slots):
            raise InvalidError(N_("No classes are left in these days."))
        return call.render(
            "calendar/closure_preview.html",
            form=form,
            wish=wish,
            plan=plan,
            preview=await closure_plans.preview(conn, call.scope, call.runtime, wish, plan, days.now),
            previewed=reason,
            is_reworded=is_reworded,
            is_near=days.first <= days.today + dt.timedelta(days=2),
            stopped=wish.tell and await stop_all.is_active(conn),
            **shown,
        )


def _too_late(call: Call, closure_id: int) -> Response:
    notice = N_("Someone has done this already, so nothing new was made. This is theirs, with their reason.")
    return call.redirect(f"/admin/closures/{closure_id}", call.gettext(notice), tone="warn")
