"""Converting what is pasted into the editor."""

from pydantic import BaseModel, Field

from nhip.base import audit
from nhip.base.permissions import Permission
from nhip.mail import pictures
from nhip.mail.pasting import convert
from web.call import Call
from web.inputs import Body
from web.routes.writing.editor import Remark
from web.routing import MB, api

UPLOADED = "POST /api/admin/pictures"
"""The audit log has a pasted picture as it has any other."""


class Clipboard(Body):
    html: str
    in_cell: bool = Field(False, description="It goes into a table's cell, and so comes as one line.")


class Converted(BaseModel):
    text: str = Field(description="CommonMark.")
    inline: bool = Field(description="It is one line of a paragraph, and can go inside another.")
    remarks: list[Remark] = Field(description="What could not be kept.")


@api(
    "POST",
    "/api/admin/pastes",
    Permission.TEXTS_WRITE,
    body_limit=convert.LARGEST_MB * MB,
    audit=None,
    mentors=True,
)
async def convert_paste(call: Call, body: Clipboard) -> Converted:
    """Turns HTML into a text's markup. Pictures that it holds are stored, and no other is fetched."""
    pasted = await convert.convert_upload(body.html, body.in_cell)
    async with call.transaction() as conn:
        now = await call.now(conn)
        for picture in pasted.pictures:
            await pictures.store(conn, call.scope, picture, now)
            await audit.record(conn, now, call.scope.actor, UPLOADED, detail={"name": picture.name})
    remarks = [Remark(level="warn", text=call.gettext(remark)) for remark in pasted.remarks]
    return Converted(text=pasted.text, inline=pasted.inline, remarks=remarks)
