"""The office records consent to texts, on a person's page or for those ticked in the list."""

from pydantic import Field
from starlette.responses import Response

from nhip.base import audit
from nhip.base.errors import ConflictError, InvalidError
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.base.permissions import Permission
from nhip.school.people import texting
from web.call import Call
from web.forms.held import LocalPath
from web.inputs import Form
from web.routes.people import person_path
from web.routing import page

RECORDED = "person.answered_about_texts"


class AnswerForm(Form):
    granted: bool
    number: str
    answered_at: str = ""
    """Of the answer that the page showed."""


class TickedForm(Form):
    granted: bool
    person_id: list[str] = Field([], max_length=200)
    back: LocalPath = "/admin/people"


@page("POST", "/admin/people/texts/{person_id:path}", Permission.PEOPLE_EDIT, audit=RECORDED)
async def record_answer(call: Call, person_id: str, form: AnswerForm) -> Response:
    call.audit_detail = {"granted": form.granted}
    async with call.transaction() as conn:
        person = (await texting.of_people(conn, call.runtime, call.scope, [person_id])).get(person_id)
        stored = person.answer if person else None
        if stored and stored.granted != form.granted and stored.at.isoformat() != form.answered_at:
            raise ConflictError(N_("Someone changed this while your page was open. Look at it again first."))
        await texting.record_for_one(conn, call.runtime, call.scope, person_id, form.number, form.granted)
    return call.redirect(person_path(person_id), call.gettext("The answer is on record."))


@page("POST", "/admin/people/texts", Permission.PEOPLE_EDIT, audit=None)
async def record_for_ticked(call: Call, form: TickedForm) -> Response:
    if not form.person_id:
        raise InvalidError(N_("Tick the people first."))
    async with call.db() as conn, conn.transaction():
        recorded = await texting.record_for_many(conn, call.runtime, call.scope, form.person_id, form.granted)
        now = await call.now(conn)
        for person_id in recorded.changed:
            await audit.record(conn, now, call.scope.actor, RECORDED, person_id, {"granted": form.granted})
    said = [Text(N_("Answers about texts recorded: %(count)s."), count=Number(len(recorded.changed)))]
    for count, sentence in (
        (recorded.without_phone, N_("Left out, with no phone number: %(count)s.")),
        (recorded.declined, N_("Left out, since they said no themselves: %(count)s.")),
    ):
        if count:
            said.append(Text(sentence, count=Number(count)))
    return call.redirect(form.back, call.gettext(Joined(" ", said)))
