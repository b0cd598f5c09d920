"""Keeps a notice between its editor and its sending, for its author alone. Writes `notice_drafts`."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.permissions import Scope
from nhip.mail.writing import WrittenText
from nhip.notices import store
from nhip.notices.audience import Audience
from nhip.notices.questions.ask import Ask

KEPT = timedelta(days=7)


class Draft(BaseModel):
    key: UUID
    """The notice is sent with this key, and so at most once."""
    to: Audience = Field(validation_alias="audience")
    texts: dict[str, WrittenText]
    ask: Ask | None
    saved_at: datetime


async def save(
    conn: Connection,
    scope: Scope,
    key: UUID,
    to: Audience,
    texts: Mapping[str, WrittenText],
    now: datetime,
    ask: Ask | None = None,
) -> UUID:
    """Returns its key, which is a new one if this is a colleague's, or has sent a different notice."""
    if sent := await store.sent_with(conn, str(key)):
        if (sent.to, sent.writing.texts, sent.ask) == (to, texts, ask):
            return key
    elif await conn.fetchval(
        """INSERT INTO notice_drafts AS d (key, author, audience, texts, saved_at, ask)
           VALUES ($1, $2, $3, $4, $5, $6)
           ON CONFLICT (key) DO UPDATE SET audience = $3, texts = $4, saved_at = $5, ask = $6
           WHERE d.author = $2 RETURNING true""",
        key,
        scope.actor,
        to.model_dump(exclude_defaults=True),
        {language: text.model_dump() for language, text in texts.items()},
        now,
        ask and ask.model_dump(mode="json"),
    ):
        return key
    return await save(conn, scope, uuid4(), to, texts, now, ask)


async def find(conn: Connection, scope: Scope, key: UUID) -> Draft | None:
    row = await conn.fetchrow("SELECT * FROM notice_drafts WHERE (key, author) = ($1, $2)", key, scope.actor)
    return Draft(**row) if row else None


async def listed(conn: Connection, scope: Scope) -> list[Draft]:
    """Newest first."""
    query = "SELECT * FROM notice_drafts WHERE author = $1 ORDER BY saved_at DESC, key"
    return [Draft(**row) for row in await conn.fetch(query, scope.actor)]


async def delete(conn: Connection, scope: Scope, key: UUID) -> None:
    await conn.execute("DELETE FROM notice_drafts WHERE (key, author) = ($1, $2)", key, scope.actor)


async def purge(conn: Connection, now: datetime) -> None:
    await conn.execute("DELETE FROM notice_drafts WHERE saved_at < $1", now - KEPT)
