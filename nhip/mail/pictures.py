"""Checks, scales and stores the pictures of written mail."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import partial
from io import BytesIO
from typing import NamedTuple

from asyncpg import ForeignKeyViolationError
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from nhip.base import isolation
from nhip.base.db import Connection, changed
from nhip.base.errors import ConflictError, InvalidError, NotFoundError
from nhip.base.i18n import N_
from nhip.base.permissions import Permission, Scope
from nhip.mail import heic
from nhip.mail.figures import COLUMN_WIDTH
from nhip.mail.writing import Writing

LARGEST_MB = 30
MAX_MEGAPIXELS = 65
MAX_DECODED_MEGAPIXELS = 25
"""Each takes 4 MB or more. A JPEG or a HEIC is shrunk as it is decoded, and other formats cannot be."""
SECONDS_PER_MEGAPIXEL = 0.3
# Twice the column, which is sharp on a phone's screen.
BOUNDS = (2 * COLUMN_WIDTH, 4000)
# Three times the height at which mail shows it.
LOGO_BOUNDS = (720, 108)
LARGEST_PNG = 300_000
FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png"}


class Picture(NamedTuple):
    name: str
    content: bytes

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.name.rpartition(".")[2]]


class ListedPicture(NamedTuple):
    name: str
    uploaded_at: datetime


async def prepare_upload(upload: bytes, bounds: tuple[int, int] = BOUNDS) -> Picture:
    """`prepare`, in a child process."""
    over_limit = isolation.OverLimitError(
        N_("The picture takes too much memory or time to read. Save a smaller copy.")
    )
    return await isolation.run(partial(prepare, upload, bounds), over_limit)


def prepare(upload: bytes, bounds: tuple[int, int] = BOUNDS) -> Picture:
    """Turns a picture upright, scales it, and leaves out all that a camera wrote beside it, such as where."""
    if len(upload) > LARGEST_MB * 1024 * 1024:
        raise InvalidError(N_("The picture is over %(most)s MB. Save a smaller copy."), most=LARGEST_MB)
    try:
        with _opened(upload, bounds[0]) as opened:
            if opened.width * opened.height > MAX_DECODED_MEGAPIXELS * 1_000_000:
                raise _too_large(MAX_DECODED_MEGAPIXELS)
            return _encoded(_scaled(opened, bounds), is_drawing=opened.format in ("PNG", "GIF"))
    except Image.DecompressionBombError:
        raise _too_large(MAX_MEGAPIXELS) from None
    except UnidentifiedImageError:
        if b"<svg" in upload[:4096]:
            raise InvalidError(N_("Most mail apps do not show an SVG. Save it as a PNG.")) from None
        raise InvalidError(
            N_("This is not a JPEG, HEIC, PNG, GIF or WebP picture. Save it as one.")
        ) from None
    except (OSError, SyntaxError, ValueError):
        raise InvalidError(N_("The picture is damaged or cut short. Save it again.")) from None


def _opened(upload: bytes, least_width: int) -> Image.Image:
    if heic.is_container(upload):
        return heic.decode(upload, least_width, _check_size)
    opened = Image.open(BytesIO(upload), formats=FORMATS)
    _check_size(*opened.size)
    opened.draft(None, (least_width, least_width))
    return opened


def _check_size(width: int, height: int) -> None:
    if (megapixels := width * height / 1_000_000) > MAX_MEGAPIXELS:
        raise _too_large(MAX_MEGAPIXELS)
    isolation.allow(SECONDS_PER_MEGAPIXEL * megapixels)


def _too_large(megapixels: int) -> InvalidError:
    return InvalidError(N_("The picture has over %(most)s megapixels. Save a smaller copy."), most=megapixels)


def _scaled(image: Image.Image, bounds: tuple[int, int]) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    profile, is_grey = image.info.get("icc_profile"), Image.getmodebase(image.mode) == "L"
    if image.mode == "I;16":  # Converting would clip all but the darkest greys to white.
        image = image.point(lambda level: level / 256)
    # Scaling with transparency takes two more copies of the whole picture.
    mode = "RGBA" if image.has_transparency_data else "CMYK" if image.mode == "CMYK" else "RGB"
    scaled = image if image.mode == mode else image.convert(mode)
    scaled.thumbnail(bounds, Image.Resampling.LANCZOS)
    result = scaled.convert("RGBA")
    if profile:
        colours = scaled if mode == "CMYK" else scaled.convert("L" if is_grey else "RGB")
        result.paste(_in_srgb(colours, profile))
        result.putalpha(scaled.getchannel("A") if mode == "RGBA" else 255)
    result.info.clear()
    return result


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Mail apps take a picture with no profile as sRGB. A damaged profile is ignored, as browsers do."""
    with suppress(ImageCms.PyCMSError):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def _encoded(image: Image.Image, is_drawing: bool) -> Picture:
    """A PNG keeps transparency and a drawing's sharp edges. A photo is far smaller as a JPEG."""
    is_opaque = image.getchannel("A").getextrema()[0] == 255
    file, ending = BytesIO(), "png"
    if is_drawing or not is_opaque:
        image.save(file, "PNG")
    if is_opaque and not 0 < file.tell() <= LARGEST_PNG:
        file, ending = BytesIO(), "jpg"
        image.convert("RGB").save(file, "JPEG", quality=84, optimize=True)
    content = file.getvalue()
    return Picture(f"{hashlib.sha256(content).hexdigest()[:20]}-{image.width}.{ending}", content)


async def store(conn: Connection, scope: Scope, picture: Picture, now: datetime) -> None:
    scope.require_in_any_class(Permission.TEXTS_WRITE)
    await conn.execute("INSERT INTO pictures VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", *picture, now)


async def keep_for_class(conn: Connection, writing: Writing) -> None:
    """Marks a class's pictures, whose bare addresses then no longer open them."""
    query = "UPDATE pictures SET for_class = true WHERE name = ANY (media_names($1::jsonb)) AND NOT for_class"
    await conn.execute(query, writing.model_dump(mode="json"))


async def get(conn: Connection, name: str) -> Picture:
    content = await conn.fetchval("SELECT content FROM pictures WHERE name = $1", name)
    if content is None:
        raise NotFoundError(N_("There is no such picture."))
    return Picture(name, content)


async def page(conn: Connection, scope: Scope, skip: int, limit: int) -> list[ListedPicture]:
    """Newest first."""
    scope.require(Permission.CAMPAIGNS_READ)
    query = "SELECT name, uploaded_at FROM pictures ORDER BY uploaded_at DESC, name OFFSET $1 LIMIT $2"
    return [ListedPicture(*row) for row in await conn.fetch(query, skip, limit)]


async def count(conn: Connection) -> int:
    return int(await conn.fetchval("SELECT count(*) FROM pictures"))


async def missing(conn: Connection, names: Collection[str]) -> set[str]:
    stored = await conn.fetch("SELECT name FROM pictures WHERE name = ANY($1)", list(names))
    return set(names) - {row["name"] for row in stored}


async def delete(conn: Connection, scope: Scope, name: str) -> None:
    scope.require(Permission.PICTURES_DELETE)
    try:
        status = await conn.execute("DELETE FROM pictures WHERE name = $1", name)
    except ForeignKeyViolationError:
        raise ConflictError(N_("This picture is the school's logo. Remove it under Setup first.")) from None
    if not changed(status):
        raise NotFoundError(N_("There is no such picture."))
