"""A family's posts, and its switch for getting them at once, on its page and behind the roundup's link."""

from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.i18n import N_
from nhip.mail.links import PATH
from nhip.members import settings
from nhip.notices import at_once, family_posts
from nhip.notices.family_posts import ShownPost
from nhip.notices.roundups.letters import PAGE
from web.call import Call
from web.family_page import Place, Visit, part
from web.inputs import Form, Id
from web.paging import Paging
from web.routes.calendar.agenda_api import address_of
from web.routes.calendar.signed_reader import address_by_link
from web.routing import Access, page

NEWEST = 3
ON_A_PAGE = 20
SWITCHED = {
    True: N_("From now on you get each post as it is written."),
    False: N_("From now on you get posts in one email each evening."),
}


class AtOnceForm(Form):
    wanted: bool = False


@part(Place.NEWS, "family/posts.html", order=20)
async def newest(call: Call, conn: Connection, visit: Visit) -> list[ShownPost]:
    posts = await family_posts.listed(conn, call.config, visit.address_id, visit.now)
    return await family_posts.shown(
        call.runtime, conn, visit.address_id, posts[:NEWEST], call.locale, visit.now
    )


@part(Place.SETTINGS, "family/posts_at_once.html", order=30)
async def choice(call: Call, conn: Connection, visit: Visit) -> dict[str, bool] | None:
    wanted = await at_once.is_wanted(conn, visit.address_id)
    has_posts = (
        wanted
        or (await settings.read(conn, call.config)).mentor_tools
        or await family_posts.listed(conn, call.config, visit.address_id, visit.now)
    )
    return {"wanted": wanted} if has_posts else None


@page("GET", PAGE, Access.PERSON)
async def posts_page(call: Call, query: Paging) -> Response:
    address_id = address_of(call)
    async with call.db() as conn:
        now = await call.now(conn)
        every = await family_posts.listed(conn, call.config, address_id, now)
        posts = [each for each in every if not query.after or each.post.id < query.after]
        shown = await family_posts.shown(call.runtime, conn, address_id, posts[:ON_A_PAGE], call.locale, now)
    return _render(call, shown, shown[-1].id if posts[ON_A_PAGE:] else None)


@page("GET", PAGE + "/{id}", Access.PERSON)
async def post_page(call: Call, id: Id) -> Response:
    address_id = address_of(call)
    async with call.db() as conn:
        now = await call.now(conn)
        post = await family_posts.get(conn, call.config, address_id, id, now)
        return _render(
            call, await family_posts.shown(call.runtime, conn, address_id, [post], call.locale, now)
        )


def _render(call: Call, posts: list[ShownPost], following: int | None = None) -> Response:
    days = call.config.privacy.keep_posts_days
    return call.render("calendar/posts.html", posts=posts, following=following, days=days, all_posts=PAGE)


@page("POST", "/calendar/posts-at-once", Access.PERSON)
async def switch(call: Call, form: AtOnceForm) -> Response:
    async with call.db() as conn:
        await at_once.switch(conn, address_of(call), form.wanted, await call.now(conn))
    return call.redirect("/calendar", call.gettext(SWITCHED[form.wanted]))


@page("GET", PATH + "/posts-at-once", Access.SIGNED)
async def switch_page(call: Call) -> Response:
    public_id = call.runtime.links.read_posts_at_once(call.request.query_params)
    async with call.db() as conn:
        wanted = await at_once.is_wanted(conn, await address_by_link(call, conn, public_id))
    return call.render("calendar/posts_at_once.html", wanted=wanted)


@page("POST", PATH + "/posts-at-once", Access.SIGNED)
async def switch_by_link(call: Call, form: AtOnceForm) -> Response:
    public_id = call.runtime.links.read_posts_at_once(call.request.query_params)
    async with call.db() as conn:
        await at_once.switch(
            conn, await address_by_link(call, conn, public_id), form.wanted, await call.now(conn)
        )
    return call.redirect(f"{call.route.path}?{call.request.url.query}", call.gettext(SWITCHED[form.wanted]))
