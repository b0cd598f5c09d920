"""A term's figures, on a page that prints."""

from starlette.responses import Response

from nhip.base.permissions import Permission
from nhip.insight import term_summary
from nhip.insight.term_summary import TermSummary
from nhip.school.timetable import terms
from web.call import Call
from web.inputs import Id
from web.routing import api, page


@api("GET", "/api/admin/terms/{term_id}/summary", Permission.REPORTS_READ)
async def read_term_summary(call: Call, term_id: Id) -> TermSummary:
    """Counts a term's pupils, lessons, subscribed households and mail."""
    async with call.db() as conn:
        term = await terms.get(conn, term_id)
        return await term_summary.of_term(conn, call.scope, call.config, term, await call.now(conn))


@page("GET", "/admin/terms/{term_id}/summary", Permission.REPORTS_READ)
async def term_summary_page(call: Call, term_id: Id) -> Response:
    return call.render("calendar/term_summary.html", summary=await read_term_summary(call, term_id))
