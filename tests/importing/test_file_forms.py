"""Files as people save them. These tests read files and need no database."""

import asyncio
import io
import re
import unicodedata
import zipfile
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from nhip.base.errors import InvalidError
from nhip.importing import limits
from nhip.importing.questions import UnansweredError
from nhip.importing.reading.conventions import Conventions
from nhip.importing.reading.options import Options
from nhip.importing.reading.sheet import Sheet
from nhip.importing.reading.table import open_table
from nhip.importing.reading.workbook import Workbook
from nhip.school.entities import ENTITIES
from nhip.school.report import Report

ZONE = ZoneInfo("Asia/Ho_Chi_Minh")
CLEAN = """id,email,name,birth_date,profile_complete
1,an@example.com,Nguyễn Thị An,1990-03-02,true
2,binh@example.com,Lê Bình,,false
"""
EXPECTED = [
    {
        "id": "1",
        "email": "an@example.com",
        "name": "Nguyễn Thị An",
        "birth_date": date(1990, 3, 2),
        "profile_complete": True,
    },
    {
        "id": "2",
        "email": "binh@example.com",
        "name": "Lê Bình",
        "birth_date": None,
        "profile_complete": False,
    },
]
FORMS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "header case and spacing": CLEAN.replace("id,email,name,birth_date", " ID ,E-mail,Name*, Birth Date"),
    "other words for headings": CLEAN.replace("email,name,birth_date", "Email Address,Họ và tên,Ngày sinh"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n \n"),
    "a title": 'Members, March 2026\n"Exported by ""An""",,,,\nEmail\n\n' + CLEAN,
    "NFD": unicodedata.normalize("NFD", CLEAN),
    "invisible characters": CLEAN.replace("an@", "\u200ban@").replace("Lê Bình", "\u00a0Lê\u00a0 Bình "),
    "spelt dates and booleans": CLEAN.replace("1990-03-02", "2/3/1990")
    .replace("true", "Có")
    .replace("false", "N"),
    "capitals and a display name": CLEAN.replace("an@example.com", "An <AN@Example.COM>"),
    "NULL for nothing": CLEAN.replace(",,", ",NULL,"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "quotes after a space": CLEAN.replace(",Lê Bình", ', "Lê Bình"'),
    "a line break in a name": CLEAN.replace("Lê Bình", '"Lê\nBình"'),
    "the header again": CLEAN.replace("\n2,", f"\n{CLEAN.splitlines()[0]}\n2,"),
}


def read(content, name="people.csv", entity="people", **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    report = Report(entity, name)
    how = Conventions(ZONE, datetime(2026, 3, 2, tzinfo=UTC), "dmy", locale="vi")
    table = asyncio.run(open_table(name, stream, Options(**options)))
    sheet = Sheet(ENTITIES[entity], table, Options(**options), how, report)
    if questions := sheet.header_questions():
        raise UnansweredError(name, questions)
    records = [record for record in sheet.records() if record]
    if questions := sheet.row_questions():
        raise UnansweredError(name, questions)
    names = [column.name for column in sheet.validator.columns]
    return [dict(zip(names, record[2:], strict=True)) for record in records], report


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file_does(form):
    rows, report = read(FORMS[form])
    assert (rows, report.problems) == (EXPECTED, [])
    assert all(str(note).startswith("Dates were read") for note in report.notes)


def test_a_file_of_one_column_has_no_delimiter_to_guess():
    assert read("email\nmmm@example.com\n")[0] == [{"email": "mmm@example.com"}]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_asked_for_and_not_a_guess(encoding):
    content = "id,name\n1,Zoë\n".encode(encoding)
    with pytest.raises(InvalidError, match="name its encoding"):
        read(content)
    assert read(content, encoding=encoding)[0] == [{"id": "1", "name": "Zoë"}]


def test_a_workbook_reads_as_the_clean_file_does():
    members = [
        ["Members"],
        [],
        ["ID", "Email", "Name", "Birth date", "Profile complete"],
        [1, "an@example.com", "Nguyễn Thị An", date(1990, 3, 2), True],
        [2.0, "binh@example.com", "Lê Bình", None, False],
    ]
    assert read(workbook(Notes=[["Read me"]], Members=members), "people.xlsx")[0] == EXPECTED


def test_a_workbooks_times_are_times():
    content = workbook(
        Sheet=[["id", "course_id", "date", "start_time"], ["s1", "c1", date(2026, 3, 2), time(19, 30)]]
    )
    assert read(content, "sessions.xlsx", "sessions")[0][0]["start_time"] == time(19, 30)


def test_of_several_likely_sheets_one_must_be_named():
    content = workbook(Old=[["id"], [1]], New=[["id"], [2]])
    with pytest.raises(InvalidError, match="Several sheets"):
        read(content, "people.xlsx")
    assert read(content, "people.xlsx", sheet="new")[0] == [{"id": "2"}]


def test_mapping_constants_and_a_name_in_two_parts():
    rows, report = read(
        "Mã,Tên,Họ,Status,Brith date,Shoe\n7,An,Nguyễn,gold,,090\n",
        mapping={unicodedata.normalize("NFD", "mã"): "id", "Status": ""},
        constants={"segment": "legacy"},
    )
    assert rows == [{"id": "7", "given_name": "An", "name": "Nguyễn An", "segment": "legacy"}]
    assert [*map(str, report.notes)] == [
        'Ignored columns: "Status", "Brith date", "Shoe".',
        '"Brith date" may mean birth_date.',
    ]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("3,chi@example.com,Chi,31/02/2001,", 'row 6: "31/02/2001" is not a date (column birth_date)'),
        ("3,chi@example.com,Trần, Chi,,true", "row 6: the row has 6 cells and the header 5"),
        ("Total: 2", 'row 6: "Total: 2" stands alone'),
        (",,Chi,,", "row 6: the row needs id or email"),
        ("3,,#REF!,,", "is a spreadsheet's error"),
        (f"3,,{'x' * 501},,", "is longer than 500 characters (column name)"),
    ],
)
def test_a_bad_row_is_named_as_a_spreadsheet_numbers_it(row, problem):
    rows, report = read(f"Members\n\n{CLEAN}{row}\n")
    assert (rows, report.refused) == (EXPECTED, 1)
    assert problem in str(report.describe(report.problems[0]))


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "people.csv", "is empty"),
        ("1,an@example.com\n", "people.csv", "not with a header"),
        ("Số,Thư\n", "people.csv", "no column id / email"),
        ("email,Accepts Email Marketing\n", "people.csv", "may hold opt-outs"),
        ("email,Nhận email\n", "people.csv", "may hold opt-outs"),
        ("email,Email\n", "people.csv", "both mean email"),
        ("email,Do not contact\n", "people.csv", "may hold opt-outs"),
        ('id,name\n1,"An\n2,Bình\n', "people.csv", "row 2: a quotation mark is unclosed"),
        ("id\n" + "x" * 200_000, "people.csv", "longer than 100,000 characters"),
        ("id\n1\n", "people.xlsx", "is not an XLSX workbook"),
        ("id\n1\n", "people.xls", "reads CSV and XLSX"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_says_why(content, name, cause):
    with pytest.raises(InvalidError, match=cause):
        read(content, name)


def test_files_past_the_size_limits_are_refused_unread(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5_000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 50_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 60_000)
    with pytest.raises(InvalidError, match="unpacks to more than"):
        Workbook("people.xlsx", packed)
    with pytest.raises(InvalidError, match="is larger than"):
        read(CLEAN * 100)


def test_shared_strings_are_read_with_their_formatted_runs_and_without_their_phonetics():
    strings = (
        f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>An_x005F_1</t></si><si><t/></si>'
        "<si><r><t>Lê </t></r><r><rPr><b/></rPr><t>Bình</t></r><rPh sb='0' eb='1'><t>re</t></rPh></si></sst>"
    )
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    plain = zipfile.ZipFile(io.BytesIO(workbook(Sheet=[["id", "name"], [0, 1], ["b", 2]])))
    with zipfile.ZipFile(shared := io.BytesIO(), "w") as archive:
        archive.writestr("xl/sharedStrings.xml", strings)
        for name in plain.namelist():
            archive.writestr(
                name, plain.read(name).decode().replace('t="n"', 't="s"').replace("</Types>", listed)
            )
    rows, _ = read(shared.getvalue(), "people.xlsx")
    assert rows == [{"id": "An_1", "name": None}, {"id": "b", "name": "Lê Bình"}]


def test_a_workbooks_decimals_read_as_they_are_shown():
    rows, _ = read(workbook(Sheet=[["id"], [1.1], [0.1 + 0.2], [2.00001]]), "people.xlsx")
    assert [row["id"] for row in rows] == ["1.1", "0.3", "2.00001"]


def test_rows_above_a_second_header_are_not_lost_without_a_word():
    rows, report = read("email\na@example.com\nemail,name\nb@example.com,Bình\n")
    assert (len(rows), [*map(str, report.notes)]) == (
        1,
        ["The header is row 3. The addresses above it were not read."],
    )


def test_a_workbook_packed_in_an_unknown_way_is_refused_as_damaged():
    content = bytearray(workbook(Sheet=[["id"], [1]]))
    for entry in re.finditer(b"PK\x01\x02", bytes(content)):
        content[entry.start() + 10] = 9
    with pytest.raises(InvalidError, match="is damaged"):
        read(bytes(content), "people.xlsx")


def test_a_mapping_for_another_file_of_a_folder_hides_no_column():
    text = "person_id,course_id,status\n1,c1,withdrawn\n"
    rows, _ = read(text, "enrollments.csv", "enrollments", mapping={"Status": "opt_out"})
    assert rows[0]["status"] == "withdrawn"
