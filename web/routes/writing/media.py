"""Uploading the pictures and files of written mail, and taking them down."""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from nhip.base.permissions import Permission
from nhip.campaigns import changes, media
from nhip.mail import fields, file_cards, files, pictures
from nhip.mail.figures import PICTURE_PATH
from web.call import Call
from web.paging import Paging
from web.routing import MB, api, page

PAGE = "/admin/campaigns/pictures"
Name = Annotated[str, Field(pattern=r"^[\w.-]{1,40}$")]


class Uploaded(BaseModel):
    name: str
    source: str = Field(description="What a text writes in `![description](source)`.")
    url: str


class NewFile(BaseModel):
    filename: str = Field(max_length=1000, description="With its ending, as in `Programme.pdf`.")


class UploadedFile(BaseModel):
    name: str
    source: str = Field(description="What a text writes in `[words](source)`.")
    title: str = Field(description="Its filename without the ending.")


@api(
    "POST",
    "/api/admin/pictures",
    Permission.TEXTS_WRITE,
    status=201,
    body_limit=pictures.LARGEST_MB * MB,
    mentors=True,
)
async def upload_picture(call: Call, body: bytes) -> Uploaded:
    """Takes a JPEG, HEIC, PNG, GIF or WebP file as the body, scales it and strips its metadata."""
    picture = await pictures.prepare_upload(body)
    call.audit_detail = {"name": picture.name}
    async with call.transaction() as conn:
        await pictures.store(conn, call.scope, picture, await call.now(conn))
    url = f"{call.config.school.public_url}{PICTURE_PATH}/{picture.name}"
    return Uploaded(name=picture.name, source=f"picture:{picture.name}", url=url)


@api("DELETE", "/api/admin/pictures/{name}", Permission.PICTURES_DELETE)
async def delete_picture(call: Call, name: Name) -> None:
    """Takes a picture down. A campaign that has it stops, and mail that has gone shows its description."""
    async with call.transaction() as conn:
        await changes.take_down_picture(conn, call.scope, name)
    async with call.db() as conn:
        await changes.stop_changed(call.runtime, conn)


@api(
    "POST",
    "/api/admin/files",
    Permission.TEXTS_WRITE,
    status=201,
    body_limit=files.LARGEST_MB * MB,
    mentors=True,
)
async def upload_file(call: Call, query: NewFile, body: bytes) -> UploadedFile:
    """Takes a PDF, DOCX, XLSX, PPTX, ODT, ODS or ODP file as the body."""
    file = await files.check_upload(query.filename, body)
    call.audit_detail = {"name": file.name}
    async with call.transaction() as conn:
        await files.store(conn, call.scope, file, body, await call.now(conn))
    return UploadedFile(name=file.name, source=f"attachment:{file.name}", title=file.title)


@api("DELETE", "/api/admin/files/{name}", Permission.PICTURES_DELETE)
async def delete_file(call: Call, name: Name) -> None:
    """Takes a file down. A campaign that has it stops, and its links no longer work."""
    async with call.transaction() as conn:
        await changes.take_down_file(conn, call.scope, name)
    async with call.db() as conn:
        await changes.stop_changed(call.runtime, conn)


@page("GET", PAGE, Permission.CAMPAIGNS_READ)
async def list_page(call: Call, query: Paging) -> Response:
    skip = query.after or 0
    async with call.db() as conn:
        found = await media.page(conn, call.scope, skip, query.limit + 1)
    return call.render(
        "writing/media.html",
        items=found[: query.limit],
        following=skip + query.limit if len(found) > query.limit else None,
        picture_path=PICTURE_PATH,
        file_path=file_cards.sign_in_path,
        file_facts=file_cards.facts,
        as_title=fields.as_title,
    )


@page("POST", "/admin/campaigns/pictures/{name}/delete", Permission.PICTURES_DELETE)
async def take_down_picture(call: Call, name: Name) -> Response:
    await delete_picture(call, name)
    return call.redirect(PAGE, call.gettext("The picture is taken down."))


@page("POST", "/admin/campaigns/files/{name}/delete", Permission.PICTURES_DELETE)
async def take_down_file(call: Call, name: Name) -> Response:
    await delete_file(call, name)
    return call.redirect(PAGE, call.gettext("The file is taken down."))
