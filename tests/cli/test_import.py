"""`nhip import` and `nhip imports`: the console's powers, as flags."""

import asyncio
import json
import shlex
from datetime import date, time, timedelta

import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from cli.main import main
from tests.support.calendar_files import export


@pytest.fixture
async def nhip(run_nhip, database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NHIP_DATABASE_URL", database_url)
    monkeypatch.setenv("NHIP_REHEARSAL", "true")
    await asyncio.to_thread(run_nhip, "init", "--locale", "en")

    async def run(line, exit_code=0, **more):
        result = await asyncio.to_thread(CliRunner().invoke, main, shlex.split(line), **more)
        assert result.exit_code == exit_code, result.output
        return result

    await run("migrate")
    return run


async def test_a_question_names_its_flag_and_the_import_can_be_listed_and_undone(nhip, tmp_path):
    (tmp_path / "p.csv").write_text("email,name,status,OK to email,Phone\na@example.com,An,left,no,0901\n")
    assert '--map "OK to email=opt_in"' in (await nhip("import people p.csv", 1)).stderr
    asked = json.loads((await nhip("import people p.csv --json", 1)).stdout)
    assert (asked["applied"], asked["questions"][0]["about"]) == (False, "OK to email")

    line = 'import people p.csv --map "OK to email=opt_in" --map Phone=field:phone'
    assert '--value "status:left=VALUE"' in (await nhip(line, 1)).stderr
    line += " --value status:left=inactive"
    assert "An (a@example.com, unsubscribed)" in (await nhip(f"{line} --dry-run")).stdout
    assert json.loads((await nhip(f"{line} --dry-run --json")).stdout)["changes"][0]["outcome"] == "opted_out"
    await nhip(line)

    (listed,) = json.loads((await nhip("imports --json")).stdout)
    assert (listed["added"], listed["opted_out"]) == (1, 1)
    assert json.loads((await nhip(f"imports undo {listed['id']} --json")).stdout)["kept"] == 0
    assert "Undone" in (await nhip("imports")).stdout
    assert "a@example.com" not in (await nhip("export people")).stdout


async def test_replacing_most_of_a_list_asks_on_a_terminal_and_stops_a_script(nhip, tmp_path, monkeypatch):
    (tmp_path / "f.csv").write_text("id,name,class\n1,An,Art\n2,Bình,Art\n3,Chi,Art\n")
    (tmp_path / "e.csv").write_text("person_id,course_id\n1,Art\n")
    await nhip("import families f.csv")
    with monkeypatch.context() as terminal:
        terminal.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
        assert "End the rows" in (await nhip("import enrollments e.csv --replace", 1, input="n\n")).output
    refusal = (await nhip("import enrollments e.csv --replace", 1)).stderr
    assert "lists 1 rows and ends 2" in refusal
    assert "--yes" in refusal
    assert json.loads((await nhip("import enrollments e.csv --replace --yes --json")).stdout)["ended"] == 2


async def test_a_near_match_stops_a_script_and_names_the_flags_that_answer(nhip, tmp_path):
    rows = "Al,2015-01-01,Joan Hill,j@a.org\nBo,2016-01-01,Mrs Joan Hill,j@a.org\n"
    (tmp_path / "f.csv").write_text(f"student,dob,parent,parent email\n{rows}")
    assert "--match spelling=same" in (await nhip("import families f.csv", 1)).stderr
    (asked,) = json.loads((await nhip("import families f.csv --json", 1)).stdout)["questions"]
    await nhip(f"import families f.csv --match {asked['key']}={asked['candidates'][0]['id']}")
    assert json.loads((await nhip("import families f.csv --json")).stdout)["added"] == 0


async def test_a_calendars_questions_name_their_flags(nhip, tmp_path):
    chess = "UID:1\nSUMMARY:Chess club\nDTSTART:20200101T170000\nRRULE:FREQ=MONTHLY"
    (tmp_path / "a.ics").write_bytes(export(chess, name="Clubs"))
    (tmp_path / "b.ics").write_bytes(export(name="Clubs"))
    assert "--match 'Chess club=new'" in (await nhip("import calendar a.ics", 1)).stderr
    await nhip("import calendar a.ics --match 'Chess club=new'")
    again = json.loads((await nhip("import sessions a.ics --json")).stdout)
    assert (again["added"], again["unchanged"] > 30) == (0, True)
    assert "--yes | --partial" in (await nhip("import calendar b.ics --calendar clubs", 1)).stderr


async def test_a_lesson_sheet_goes_in_from_excel_and_comes_out_again(nhip, tmp_path):
    (tmp_path / "p.csv").write_text(
        "id,name,email,role\nh,Helen,h@example.com,mentor\nm,Mai,m@example.com,\n"
    )
    await nhip("import people p.csv")
    book, first = Workbook(), date(2099, 1, 13)
    book.active.append(["Student", "Instrument", "Teacher", "Day", "Time", "Length", "First day", "Last day"])
    for day, start, length in (("Mon", time(15, 30), 45), ("Tue", "3:30-4:15 PM", time(0, 45))):
        book.active.append(["Mai", "Piano", "Helen", day, start, length, first, first + timedelta(days=27)])
    book.save(tmp_path / "lessons.xlsx")
    await nhip("import timetable lessons.xlsx")
    exported = (await nhip("export timetable")).stdout
    assert exported.count("15:30,45,16:15") == 2
    (tmp_path / "again.csv").write_text(exported)
    assert json.loads((await nhip("import timetable again.csv --dry-run --json")).stdout)["changes"] == []
