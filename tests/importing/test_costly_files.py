"""Small files that ask their parser for endless time or memory, and files that must not affect each other."""

import html
import io
import re
import struct
import zipfile
import zlib

import openpyxl
import pytest

from nhip.base.errors import InvalidError


@pytest.fixture
def config_changes():
    return {"school": {"locale": "en"}}


def calendar(uid="a", *, offset="+0700", zone_rule="", rule="COUNT=1"):
    return f"""BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VTIMEZONE
TZID:Customized Time Zone
BEGIN:STANDARD
DTSTART:19700101T000000{zone_rule}
TZOFFSETFROM:{offset}
TZOFFSETTO:{offset}
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:19600101T000000
TZOFFSETFROM:{offset}
TZOFFSETTO:{offset}
END:DAYLIGHT
END:VTIMEZONE
BEGIN:VEVENT
UID:{uid}
SUMMARY:{uid}
DTSTART;TZID=Customized Time Zone:20260410T160000
RRULE:FREQ=WEEKLY;{rule}
END:VEVENT
END:VCALENDAR
"""


def workbook_of_styles():
    openpyxl.Workbook().save(plain := io.BytesIO())
    styles = b"".join(b'<xf numFmtId="%d"/>' % (n % 997) for n in range(2000)) * 600
    with zipfile.ZipFile(plain) as parts, zipfile.ZipFile(huge := io.BytesIO(), "w") as archive:
        for name in parts.namelist():
            content = parts.read(name).replace(b"</cellXfs>", styles + b"</cellXfs>")
            archive.writestr(name, content, zipfile.ZIP_DEFLATED, 1)
    return huge.getvalue()


def png(width, height):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    pixels = zlib.compress(bytes(height * (1 + (width + 7) // 8)), 1)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (b"IHDR" + header, b"IDAT" + pixels, b"IEND")))


async def test_a_calendars_time_zone_is_not_that_of_an_earlier_file(load, db):
    await load("events", calendar("Hanoi", offset="+0700"), "a.ics")
    await load("events", calendar("London", offset="+0000"), "b.ics")
    starts = await db.fetch("SELECT title, starts_at FROM events ORDER BY title")
    assert [(title, at.hour) for title, at in starts] == [("Hanoi", 9), ("London", 16)]


async def test_a_repeat_that_never_moves_on_is_refused_by_name(admin):
    stuck = calendar("Piano", rule="INTERVAL=0")
    page = await admin.post("/admin/import", files={"file": ("a.ics", stuck)}, follow_redirects=True)
    check = await admin.get(f"{page.url}/check")
    assert re.search('"Piano" on .*Apr.*: its dates cannot be read', html.unescape(check.text))


async def test_the_console_refuses_a_calendar_that_takes_for_ever(admin):
    endless = calendar(zone_rule="\nRRULE:FREQ=SECONDLY")
    page = await admin.post("/admin/import", files={"file": ("a.ics", endless)}, follow_redirects=True)
    assert "a.ics takes too much memory or time" in page.text


async def test_a_workbook_that_fills_the_memory_is_refused(load):
    with pytest.raises(InvalidError, match="takes too much memory or time"):
        await load("people", workbook_of_styles(), "a.xlsx")


@pytest.mark.parametrize(
    ("height", "refusal"), [(50_000_000, "over 25 megapixels"), (25_000_000, "too much memory or time")]
)
async def test_the_api_refuses_a_picture_that_fills_the_memory(admin, height, refusal):
    answer = await admin.post("/api/admin/pictures", content=png(1, height))
    assert answer.status_code == 400 and refusal in answer.text
