"""A person's page, and the changes made right on it."""

from typing import Any, Literal

from starlette.responses import Response

from nhip.base.errors import ConflictError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.calendar import households
from nhip.insight.reports import people
from nhip.members import barred
from nhip.members.groups import choices
from nhip.school.entities.communities import MEMBERSHIPS
from nhip.school.entities.courses import ENROLLMENTS
from nhip.school.people import profile, records, texting
from nhip.school.timetable import lesson_lists
from nhip.timeline import texts
from web.call import Call
from web.editing import editing
from web.forms.state import FormState
from web.inputs import Form, Id
from web.routes.admin.people import read_profile, record_consent
from web.routes.admin.reports import unsubscribe_person
from web.routes.admin.timeline import TimelineQuery, read_timeline
from web.routes.people import person_path
from web.routing import page


class LinkForm(Form):
    to: Literal["course", "community"]
    id: str
    status: str = "active"
    was: str | None = None
    """The status that the page showed, if it listed this one."""


class Origin(Form):
    person_id: str | None = None
    """The person on whose page the button was, if not on the address's."""

    def path(self, address_id: int) -> str:
        return person_path(self.person_id) if self.person_id else f"/admin/people/{address_id}"


@page("GET", "/admin/people/view/{person_id:path}", Permission.PEOPLE_READ)
async def person_page(call: Call, person_id: str, query: TimelineQuery) -> Response:
    return await _person_page(call, person_id, query, FormState.showing({}))


@page("GET", "/admin/people/{address_id}", Permission.PEOPLE_READ)
async def address_page(call: Call, address_id: Id, query: TimelineQuery) -> Response:
    return call.render("people/address_mail.html", **await _mail(call, address_id, query))


@page("POST", "/admin/people/{address_id}/unsubscribe", Permission.PEOPLE_EDIT, audit="address.unsubscribed")
async def unsubscribe(call: Call, address_id: Id, form: Origin) -> Response:
    await unsubscribe_person(call, address_id)
    return call.redirect(form.path(address_id), call.gettext("The address is unsubscribed."))


@page("POST", "/admin/people/consent/{person_id:path}", Permission.PEOPLE_EDIT, audit="consent.recorded")
async def save_consent(call: Call, person_id: str, form: FormState) -> Response:
    with form:
        person = await read_profile(call, person_id)
        form.require_unchanged({"email": person.email})
        await record_consent(call, person.address_id or 0, form.parse(records.Consent))
        return call.redirect(person_path(person_id), call.gettext("The answer is on record."))
    return await _person_page(call, person_id, TimelineQuery(), form)


@page("POST", "/admin/people/link/{person_id:path}", Permission.PEOPLE_EDIT, audit="person.linked")
async def save_link(call: Call, person_id: str, form: LinkForm) -> Response:
    """Sets the person's status in a course or a community."""
    call.audit_detail = form.model_dump(exclude={"was"})
    async with editing(call) as edit:
        person = await profile.read(edit.conn, call.scope, person_id)
        entity, links = (
            (ENROLLMENTS, person.courses) if form.to == "course" else (MEMBERSHIPS, person.communities)
        )
        if any(link.id == form.id and link.status not in (form.was, form.status) for link in links):
            raise ConflictError(N_("Someone changed this while your page was open. Look at it again first."))
        await edit.upsert(
            entity, dict(zip(entity.key, (person_id, form.id), strict=True)) | {"status": form.status}
        )
    return call.redirect(person_path(person_id), call.gettext("Saved."))


async def _mail(call: Call, address_id: int | None, query: TimelineQuery) -> dict[str, Any]:
    timeline = await read_timeline(call, address_id, query) if address_id else None
    async with call.db() as conn:
        mailbox = await people.mailbox(conn, call.scope, address_id) if address_id else None
        now = await call.now(conn)
    return {"mailbox": mailbox, "timeline": timeline, "now": now, "today": call.config.school.day_of(now)}


async def _person_page(call: Call, person_id: str, query: TimelineQuery, consent: FormState) -> Response:
    person = await read_profile(call, person_id)
    async with call.db() as conn:
        menus = {"course": await choices.courses(conn), "community": await choices.communities(conn)}
        unaddressed = await barred.needing_address(conn, person.address_id) if person.address_id else []
        bars = await barred.concerning(conn, call.scope, person_id)
        lessons = await lesson_lists.of_person(conn, call.scope, person_id, await call.today(conn))
        texted = await texts.of_person(conn, call.scope, person_id, await call.now(conn))
        textable = await texting.of_people(conn, call.runtime, call.scope, [person_id])
        attended = [course.id for course in person.courses if course.status == "active"]
        unreachable = any(one.id == person_id for one in await households.unreachable(conn, attended))
    if not consent.refusal:
        consent = FormState.showing({"email": person.email})
    mail = await _mail(call, person.address_id, query)
    return call.render(
        "people/person.html",
        status=consent.status,
        person=person,
        menus=menus,
        lessons=lessons,
        texts=texted,
        textable=textable.get(person_id),
        unreachable=unreachable,
        barred=unaddressed,
        bars=bars,
        consent=consent,
        **mail,
    )
