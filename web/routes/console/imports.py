"""The console's list of imports, each import's page with its undo, and the downloads."""

from pydantic import BaseModel
from starlette.responses import Response

from nhip.base.i18n import N_
from nhip.base.permissions import Permission
from nhip.importing import asking_contacts, history, imported_consent, jobs, limits, preview, sources, undo
from nhip.importing.importer import CHANGES_SHOWN
from nhip.insight.readiness import going_live
from nhip.members import settings
from nhip.members.settings import Mode
from nhip.school import exporter
from web.call import Call
from web.downloads import csv_download
from web.inputs import Form, Id
from web.routing import Nav, page

PATH = "/admin/import"
PAGE_SIZE = 20


class Paging(BaseModel):
    after: Id | None = None


class AskForm(Form):
    silent_too: bool = False


@page("GET", PATH, Permission.IMPORTS_READ, nav=Nav(N_("Import"), "upload", 240))
async def show(call: Call, query: Paging) -> Response:
    """The upload form, past imports, and each entity's columns."""
    async with call.db() as conn:
        past = await history.listed(conn, call.scope, await call.now(conn), PAGE_SIZE + 1, query.after)
        unfinished = await jobs.listed(conn, call.scope)
    return call.render(
        "imports/upload.html",
        entities=sources.offered(call.config),
        exported=sources.EXPORTABLE,
        most_mb=limits.UPLOAD_BYTES // limits.MB,
        unfinished=unfinished,
        past=past[:PAGE_SIZE],
        next=past[PAGE_SIZE - 1].id if len(past) > PAGE_SIZE else None,
    )


@page("GET", "/admin/imports/{import_id}", Permission.IMPORTS_RUN)
async def show_import(call: Call, import_id: Id) -> Response:
    """What an import changed, by name, and how far its undo has got."""
    async with call.db() as conn:
        # First, so that an undo that ends meanwhile is seen as under way or as done.
        job = await jobs.find(conn, import_id=import_id)
        found = await history.get(conn, import_id, await call.now(conn))
        current = await settings.read(conn, call.config)
        undoing = job is not None and not job.has_failed
        most = undo.NAMED if found.undone_at else CHANGES_SHOWN
        may_ask = found.can_undo and not undoing and any(file["entity"] == "people" for file in found.files)
        return call.render(
            "imports/import.html",
            found=found,
            job=None if found.undone_at else job,
            sections=[] if undoing else await preview.sections(conn, import_id, most),
            not_asked=await imported_consent.not_asked(conn, call.config, current) if may_ask else None,
            switches=asking_contacts.switches_needed(current),
        )


@page("POST", "/admin/imports/{import_id}/undo", Permission.IMPORTS_RUN, audit=None)
async def undo_import(call: Call, import_id: Id) -> Response:
    """Has a worker take the import back, as far as nobody has changed its values since."""
    async with call.transaction() as conn:
        await undo.submit(conn, call.scope, import_id, await call.now(conn))
    return call.redirect(f"/admin/imports/{import_id}")


@page("POST", "/admin/imports/{import_id}/ask", Permission.SETTINGS_EDIT, audit=None)
async def ask_contacts(call: Call, import_id: Id, form: AskForm) -> Response:
    """Switches on the mail that asks contacts, if wanted also for those who never read past mail."""
    async with call.transaction() as conn:
        shown = await settings.read_or_fail(conn, call.config)
        changes = asking_contacts.switches_needed(shown) | (
            {"legacy_cold": "once"} if form.silent_too else {}
        )
        after = await going_live.change_settings(call.runtime, call.scope, conn, changes, shown=shown)
    if after.mode is Mode.LIVE:
        notice = call.gettext(
            "They will be asked from the next day that is planned, as the daily limit allows."
        )
    else:
        notice = call.gettext("They will be asked once you go live, as the daily limit allows.")
    return call.redirect(f"/admin/imports/{import_id}", notice)


# Not for viewers: an export holds children's names and the links to their classes.
@page("GET", "/admin/export/{entity}.csv", Permission.PEOPLE_EXPORT)
async def download(call: Call, entity: str) -> Response:
    """An entity as a CSV file that Excel opens."""
    wanted = sources.exportable(entity)
    return csv_download(
        call, wanted.name, lambda conn: exporter.export(conn, call.scope, wanted, call.config.school.zone)
    )
