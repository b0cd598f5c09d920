"""The import's second step for a calendar: a menu for each series."""

from dataclasses import replace

from starlette.responses import Response

from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.text import clean
from nhip.importing import archives
from nhip.importing.calendars import matching, store, suggestions
from nhip.importing.reading.conventions import conventions
from nhip.importing.reading.options import Options
from nhip.importing.uploads import Upload
from web.call import Call
from web.forms.state import FormState

SHOWN = 450
"""A form has room for 1,000 fields. Series that are still open come first, so each gets its turn."""
MENU_ITEMS = 5_000
"""Beyond this many in all, a course is typed, with one list of suggestions for the whole page."""
LONGEST_NAME = 100
SERIES, TYPED = "series:", "typed:"


async def show(call: Call, upload: Upload) -> Response:
    options = upload.options
    try:
        source = (await archives.unpack([upload.source()], options.member))[0]
        async with call.db() as conn:
            now = await call.now(conn)
        export = await source.read_calendar(options, conventions(call.config, now))
        today = call.config.school.day_of(now)
        async with call.db() as conn:
            courses = await suggestions.courses(conn)
            # A course may have been merged or deleted since it was chosen.
            options = replace(options, matches=matching.usable(options.matches, courses))
            found = await matching.match(conn, export, source.name, upload.entity, options, today)
            names = await store.names(conn)
    except InvalidError as error:
        members = error.paths if isinstance(error, archives.SeveralFilesError) else ()
        return call.render("imports/series.html", upload=upload, error=error, members=members, found=None)
    shown = sorted(found.matches, key=lambda one: (not one.is_open, one.answer is None))[:SHOWN]
    return call.render(
        "imports/series.html",
        upload=upload,
        error=None,
        found=found,
        shown=shown,
        names=names,
        is_typed=len(shown) * len(courses.active) > MENU_ITEMS,
    )


async def answered(conn: Connection, options: Options, form: FormState) -> Options:
    """A typed course that is nobody's title leaves its series open."""
    values = {name: clean(text) for name, text in form.values.items() if isinstance(text, str)}
    said = {name.removeprefix(SERIES): text for name, text in values.items() if name.startswith(SERIES)}
    said |= {
        name.removeprefix(TYPED): f"{store.Role.COURSE}:{text}"
        for name, text in values.items()
        if name.startswith(TYPED) and text
    }
    # Two calendars can come to have one name, so the name that was shown is no answer.
    name = values.get("calendar", "")[:LONGEST_NAME]
    return replace(
        options,
        matches=matching.usable({**options.matches, **said}, await suggestions.courses(conn)),
        calendar=options.calendar if name == values.get("shown") else name or None,
        partial=bool(values.get("partial")),
    )
