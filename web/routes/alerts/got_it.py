"""The page behind an alert's link. Only its button counts, since scanners and phones open links unasked."""

from starlette.responses import Response

from nhip.alerts import public_words, wording
from nhip.mail.links import ALERT_PATH
from nhip.school import alert_page
from web.call import Call
from web.inputs import Form, Id
from web.routing import Access, page


class Pressed(Form):
    shown: Id | None = None


@page("GET", ALERT_PATH + "/{token}", Access.SIGNED)
async def message(call: Call, token: str) -> Response:
    link = call.runtime.links.read_alert(token)
    async with call.db() as conn:
        shown = await alert_page.read(conn, call.config, link, await call.now(conn))
    call.person_locale = shown.locale
    return call.render(
        "alerts/got_it.html",
        shown=shown,
        headline=wording.headline(shown.sessions, call.locale),
        words=public_words.for_reader(call.config, shown.alert.words, call.chosen_locale or shown.locale),
    )


@page("POST", ALERT_PATH + "/{token}", Access.SIGNED)
async def got_it(call: Call, token: str, form: Pressed) -> Response:
    link = call.runtime.links.read_alert(token)
    async with call.transaction() as conn:
        await alert_page.press(conn, link, form.shown, await call.now(conn))
    return call.redirect(f"{ALERT_PATH}/{token}?{call.request.url.query}".rstrip("?"))
