"""Checks and stores the documents that written mail links to."""

import hashlib
import zlib
from collections.abc import Collection
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import PureWindowsPath
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from nhip.base import isolation
from nhip.base.db import Connection, changed
from nhip.base.errors import InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.mail.file_cards import key_of
from nhip.mail.plain import one_line, shorten

LARGEST_MB = 10
LONGEST_TITLE = 120
PIECE_BYTES = 256 * 1024
_OFFICE, _OPEN = "application/vnd.openxmlformats-officedocument", "application/vnd.oasis.opendocument"
MEDIA_TYPES = {
    "pdf": "application/pdf",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "pptx": f"{_OFFICE}.presentationml.presentation",
    "odt": f"{_OPEN}.text",
    "ods": f"{_OPEN}.spreadsheet",
    "odp": f"{_OPEN}.presentation",
}
GONE = N_("There is no such file. The school may have taken it down.")
_DAMAGED = N_("The file is damaged, has a password, or is not what its name says. Save it again.")


class File(NamedTuple):
    name: str
    """A digest of its title and content, then its size and type. An approved text keeps its file."""
    title: str
    size: int

    @property
    def filename(self) -> str:
        return f"{self.title}.{self.name.rpartition('.')[2]}"

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.name.rpartition(".")[2]]


async def check_upload(filename: str, content: bytes) -> File:
    """`check`, in a child process."""
    return await isolation.run(partial(check, filename, content), isolation.OverLimitError(_DAMAGED))


def check(filename: str, content: bytes) -> File:
    path = PureWindowsPath(one_line(filename))
    title, ending = shorten(path.stem.strip(), LONGEST_TITLE), path.suffix[1:].lower()
    if ending not in MEDIA_TYPES:
        raise InvalidError(
            N_("This type of file cannot be sent. Save it as one of these: %(types)s."),
            types=", ".join(MEDIA_TYPES).upper(),
        )
    if len(content) > LARGEST_MB * 1024 * 1024:
        raise InvalidError(N_("The file is over %(most)s MB. Save a smaller copy."), most=LARGEST_MB)
    if not (_is_pdf(content) if ending == "pdf" else _is_document(content, MEDIA_TYPES[ending])):
        raise InvalidError(_DAMAGED)
    digest = hashlib.sha256(f"{title}\n".encode() + content).hexdigest()[:20]
    return File(f"{digest}-{len(content)}.{ending}", title, len(content))


def _is_pdf(content: bytes) -> bool:
    """Scanners pad both ends."""
    return b"%PDF-" in content[:1024] and b"%%EOF" in content[-65536:]


def _is_document(content: bytes, media_type: str) -> bool:
    """Both families are zips that state their own type."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            names = archive.namelist()
            if any(
                name.endswith("vbaProject.bin") or name.startswith(("Basic/", "Scripts/")) for name in names
            ):
                raise InvalidError(N_("The file has macros. Save it without them, or as a PDF."))
            with archive.open(
                "mimetype" if media_type.startswith(_OPEN) else "[Content_Types].xml"
            ) as stated:
                return media_type.encode() in stated.read(1024 * 1024)
    except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error):
        return False


async def store(conn: Connection, scope: Scope, file: File, content: bytes, now: datetime) -> None:
    scope.require_in_any_class(Permission.TEXTS_WRITE)
    await conn.execute(
        """INSERT INTO files (name, key, title, content, uploaded_at) VALUES ($1, $2, $3, $4, $5)
           ON CONFLICT DO NOTHING""",
        *(file.name, key_of(file.name), file.title, content, now),
    )


async def by_key(conn: Connection, key: str) -> File:
    row = await conn.fetchrow("SELECT name, title, length(content) FROM files WHERE key = $1", key)
    if row is None:
        raise NotFoundError(GONE)
    return File(*row)


async def piece(conn: Connection, file: File, start: int) -> bytes:
    """Up to `PIECE_BYTES` of it. A whole school opens a programme at once, and each is on a slow line."""
    query = "SELECT substring(content FROM $2 + 1 FOR $3) FROM files WHERE name = $1"
    found: bytes | None = await conn.fetchval(query, file.name, start, PIECE_BYTES)
    if found is None:
        raise NotFoundError(GONE)
    return found


async def count(conn: Connection) -> int:
    return int(await conn.fetchval("SELECT count(*) FROM files"))


async def missing(conn: Connection, names: Collection[str]) -> set[str]:
    stored = await conn.fetch("SELECT name FROM files WHERE name = ANY($1)", list(names))
    return set(names) - {row["name"] for row in stored}


async def delete(conn: Connection, scope: Scope, name: str) -> None:
    scope.require(Permission.PICTURES_DELETE)
    if not changed(await conn.execute("DELETE FROM files WHERE name = $1", name)):
        raise NotFoundError(GONE)
