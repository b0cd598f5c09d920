"""Stores how families reach the office. Writes `office_contact`."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.config.section import Email
from nhip.mail.plain import one_line

LONGEST_HOURS = 200


class Contact(BaseModel):
    phone: Annotated[str, Field(max_length=40)] | None = None
    """As E.164, once it is stored."""
    email: Email | None = None
    hours: Annotated[str, Field(max_length=LONGEST_HOURS), AfterValidator(one_line)] | None = None


async def read(conn: Connection, *, lock: bool = False) -> Contact:
    query = f"SELECT to_jsonb(c) FROM office_contact c {'FOR NO KEY UPDATE' * lock}"
    return Contact.model_validate(await conn.fetchval(query))


async def write(conn: Connection, scope: Scope, contact: Contact) -> None:
    scope.require(Permission.SETTINGS_EDIT)
    await conn.execute(
        "UPDATE office_contact SET phone = $1, email = $2, hours = $3",
        contact.phone,
        contact.email,
        contact.hours,
    )
