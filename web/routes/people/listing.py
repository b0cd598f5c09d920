"""The list of people: search, and tagging those ticked."""

from pydantic import Field
from starlette.responses import Response

from nhip.base import addresses
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number
from nhip.base.permissions import Permission
from nhip.members import tags
from nhip.school.people import texting
from web.call import Call
from web.forms.held import LocalPath
from web.inputs import Form
from web.routes.admin.people import PersonQuery, Tagging, list_persons, tag_people
from web.routes.people import person_path
from web.routing import Nav, page


class TagForm(Form):
    tag: str = ""
    remove: bool = False
    person_id: list[str] = Field([], max_length=200)
    back: LocalPath = "/admin/people"


@page("GET", "/admin/people", Permission.PEOPLE_READ, nav=Nav(N_("People"), "person", 210))
async def people_page(call: Call, query: PersonQuery) -> Response:
    found = await list_persons(call, query)
    searched = query.q and query.after is None
    if searched and len(found.items) == 1 and found.next is None:
        return call.redirect(person_path(found.items[0].id))
    async with call.db() as conn:
        # An address can have mail and no person, as a reviewer's does.
        if searched and not found.items and (address := await addresses.find(conn, query.q.strip().lower())):
            return call.redirect(f"/admin/people/{address.id}")
        in_use = await tags.tags_in_use(conn)
        textable = await texting.of_people(conn, call.runtime, call.scope, [one.id for one in found.items])
    return call.render("people/list.html", found=found, query=query, tags=in_use, textable=textable)


@page("POST", "/admin/people/tag", Permission.PEOPLE_EDIT, audit="people.tagged")
async def tag_ticked(call: Call, form: TagForm) -> Response:
    if not form.person_id:
        raise InvalidError(N_("Tick the people first."))
    return await tag_and_return(
        call, form, Tagging(tag=form.tag, remove=form.remove, person_ids=form.person_id)
    )


async def tag_and_return(call: Call, form: TagForm, tagging: Tagging) -> Response:
    changed = (await tag_people(call, tagging)).changed
    done = (
        N_("People who lost the tag “%(tag)s”: %(count)s.")
        if form.remove
        else N_("People who got the tag “%(tag)s”: %(count)s.")
    )
    return call.redirect(form.back, call.gettext(done, tag=form.tag, count=Number(changed)))
