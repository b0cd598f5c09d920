import io
import zipfile

import pytest

from nhip.base.errors import InvalidError
from nhip.base.permissions import COMMAND_LINE
from nhip.importing import limits
from nhip.importing.importer import import_streams
from nhip.importing.reading.options import Options
from nhip.importing.sources import Source, named
from tests.support.forms import submit
from tests.support.importing import finish_imports

HEADER = "Email Address,First Name,Last Name,MEMBER_RATING"
AUDIENCE = {
    "list/cleaned_members_export_1.csv": f"{HEADER},CLEAN_TIME\ndead@example.com,Di,Le,1,2025-01-01\n",
    "list/subscribed_members_export_1.csv": f"{HEADER}\nan@example.com,An,Le,2\n",
    "list/unsubscribed_members_export_1.csv": f"{HEADER},Paid\nleft@example.com,Bo,Vu,2,yes\nx,Em,Ho,2,no\n",
    "list/nonsubscribed_members_export_1.csv": f"{HEADER}\nnever@example.com,Cy,Ng,2\n",
    "__MACOSX/list/._subscribed_members_export_1.csv": "\0",
}
OPTED_OUT = [("dead@example.com", "bounce"), ("left@example.com", "unsubscribed")]


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


async def test_a_mailchimp_zip_brings_its_opt_outs_in_the_same_import(editor, runtime, exported, db):
    file = {"file": ("audience.zip", zipped(AUDIENCE))}
    page = await editor.post("/admin/import", files=file, follow_redirects=True)
    assert "Paid" in page.text
    headings = ["Email Address", "First Name", "Last Name", "Paid"]
    meanings = ["email", "given_name", "family_name", "-"]
    check = await submit(editor, page, "matching", heading=headings, meaning=meanings, agreed="true")
    for said in (
        "list/nonsubscribed",
        "unsubscribed_members_export_1.csv: ",
        "&#34;Paid",
    ):
        assert said in check.text
    await submit(editor, check, "confirm", skip_bad_rows="true")
    await finish_imports(runtime)
    assert sorted(await exported("suppressions", "email", "reason")) == OPTED_OUT
    assert sorted(await exported("people", "given_name")) == ["An", "Bo", "Di"]
    assert await db.fetchval("SELECT count(*) FROM imports") == 1


async def test_as_suppressions_a_mailchimp_zip_leaves_its_subscribers_alone(runtime, exported):
    source = Source(named("suppressions"), "audience.zip", io.BytesIO(zipped(AUDIENCE)))
    await import_streams(runtime, COMMAND_LINE, [source], Options(skip_bad_rows=True, mapping={"Paid": ""}))
    assert sorted(await exported("suppressions", "email", "reason")) == OPTED_OUT


async def test_of_several_calendars_one_is_chosen(editor):
    calendar = (
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nSUMMARY:{}\nDTSTART:20270302T100000Z\nEND:VEVENT\nEND:VCALENDAR\n"
    ).format
    file = {
        "file": ("me.ical.zip", zipped({"Home.ics": calendar("Dentist"), "School.ics": calendar("Recital")}))
    }
    page = await editor.post("/admin/import", files=file, data={"entity": "events"}, follow_redirects=True)
    assert 'id="series"' not in page.text
    page = await submit(editor, page, "/reading", member="School.ics")
    check = await submit(editor, page, "/series")
    assert "Recital" in check.text
    assert "Dentist" not in check.text


async def test_a_list_that_is_only_called_cleaned_opts_nobody_out(load):
    report = await load("people", zipped({"members cleaned.csv": "email\nan@example.com\n"}), "a.zip")
    assert (report.added, report.opted_out) == (1, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: zipped(AUDIENCE)[:-30], "is damaged"),
        (lambda: zipped({"a.csv": "id\n1", "more.zip": zipped(AUDIENCE)}), "holds another zip"),
        (lambda: zipped({"photo.jpg": "x"}), "holds 0 CSV"),
        pytest.param(
            lambda: zipped({"a.csv": bytes(limits.ZIP_BYTES + 1)}), "more than 100 MB", marks=pytest.mark.slow
        ),
    ],
)
async def test_a_zip_that_cannot_be_read_whole_is_refused(load, content, cause):
    with pytest.raises(InvalidError, match=cause):
        await load("people", content(), "a.zip")
