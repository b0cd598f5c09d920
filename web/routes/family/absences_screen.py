"""The office's list of absences, and marking one for a family that phoned."""

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import rosters
from nhip.calendar.absences import reading
from nhip.calendar.absences.marking import NewAbsence
from nhip.school.people import profile
from web.call import Call
from web.forms.held import LocalPath
from web.forms.state import FormState
from web.inputs import Form, Id
from web.routes.calendar.asking_form import path_of
from web.routes.family import absences_api
from web.routing import Nav, page

PATH = "/admin/absences"


class Who(BaseModel):
    learner_id: str | None = None
    q: str = ""


class Back(Form):
    back: LocalPath = PATH


@page("GET", PATH, Permission.ROSTERS_READ, nav=Nav(N_("Absences"), "person", 325))
async def absences(call: Call, query: Who) -> Response:
    return await _page(call, query)


@page("POST", PATH, Permission.SESSIONS_EDIT, audit=None)
async def mark(call: Call, form: FormState) -> Response:
    with form:
        marked = await absences_api.mark_for_family(call, form.parse(NewAbsence))
        back = path_of("sessions", marked.session_id) if marked.session_id else PATH
        return call.redirect(back, call.gettext("The absence is recorded."))
    return await _page(call, Who(learner_id=form.values.get("learner_id") or None), form)


@page("POST", PATH + "/{absence_id}/take-back", Permission.SESSIONS_EDIT, audit=None)
async def take_back(call: Call, absence_id: Id, form: Back) -> Response:
    await absences_api.take_back_for_family(call, absence_id)
    return call.redirect(form.back, call.gettext("The absence is taken back."))


async def _page(call: Call, who: Who, form: FormState | None = None) -> Response:
    async with call.db() as conn:
        now = await call.now(conn)
        today = call.config.school.day_of(now)
        form = form or FormState.showing({"first_day": today})
        return call.render(
            "family/absences_screen.html",
            status=form.status,
            form=form,
            today=today,
            search=who.q,
            absences=await reading.of_school(conn, call.config, call.scope, now, who.learner_id),
            learner=await profile.person(conn, who.learner_id) if who.learner_id else None,
            found=await rosters.candidates(conn, call.scope, None, who.q) if who.q.strip() else [],
        )
