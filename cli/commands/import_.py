"""`nhip import`."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.table import Table

from cli import home, import_advice, import_changes, output
from cli.language import _
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Number
from nhip.base.permissions import COMMAND_LINE
from nhip.importing import importer, sources
from nhip.importing.importer import Outcome
from nhip.importing.questions import BadRowsError, UnansweredError
from nhip.importing.reading.options import Options, parse_constants, parse_mapping, parse_matches, parse_words
from nhip.school.entities.base import Entity
from nhip.school.matching.questions import NearMatchError
from nhip.school.report import PROBLEMS_IN_A_MESSAGE, Report, totals

KB = 1024


@click.command("import", epilog=f"Entities: {', '.join(sources.IMPORTABLE)}, calendar.")
@click.argument("what", metavar="FOLDER | ENTITY")
@click.argument(
    "paths", metavar="[FILE]...", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option(
    "--replace",
    is_flag=True,
    help="End the guardians, enrollments, memberships or weekly runs missing from the file.",
)
@click.option("--skip-bad-rows", is_flag=True, help="Import the good rows of a file that has bad ones.")
@click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="HEADING=COLUMN",
    help="Read a heading as a column, or as field:NAME; with no column, ignore it.",
)
@click.option(
    "--value",
    "words",
    multiple=True,
    metavar="COLUMN:WORD=VALUE",
    help="Say what a word in a column means; skip leaves its rows out.",
)
@click.option("--set", "constants", multiple=True, metavar="COLUMN=VALUE", help="Give every row this value.")
@click.option(
    "--match",
    "matches",
    multiple=True,
    metavar="QUESTION=ANSWER",
    help="Say who a near match is: same, new, skip or an id. QUESTION is its key, its likeness or all."
    " For a calendar, say what a title is: a course, new, event, holiday, skip or suggested.",
)
@click.option("--calendar", metavar="NAME", help="The calendar of which the file is an export.")
@click.option(
    "--partial", is_flag=True, help="Of a calendar: cancel nothing for being missing from the file."
)
@click.option("--encoding", default="utf-8", show_default=True, help="Of a CSV file: cp1252, cp1258, utf-16…")
@click.option("--member", metavar="PATH", help="Of a zip that holds several files: the one to read.")
@click.option("--sheet", help="Of a workbook that has several.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"]),
    help="How to read 03/04/2026. By default, as the school does.",
)
@click.option("--header-row", type=click.IntRange(1, 31), help="The row that has the headings.")
@click.option("--hidden-rows", type=click.Choice(["read", "skip"]), help="Of a workbook. By default, read.")
@click.option(
    "--agreed", type=bool, metavar="yes|no", help="Whether these people had agreed to get your mail."
)
@click.option("--texts-agreed", is_flag=True, help="Everyone with a phone in the list has agreed to texts.")
@click.option("--forget", is_flag=True, help="Ignore earlier answers about headings and who is who.")
@click.option(
    "--yes", is_flag=True, help="Go ahead even if the file looks cut short, and ends or cancels many rows."
)
@click.option("--overwrite", is_flag=True, help="Let the file win over what was set in the console.")
@output.json_option
def command(
    what: str,
    paths: tuple[Path, ...],
    mapping: tuple[str, ...],
    words: tuple[str, ...],
    constants: tuple[str, ...],
    matches: tuple[str, ...],
    forget: bool,
    yes: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Add and update the school's records from CSV, XLSX or calendar files.

    A folder holds files named after their entities, such as people.csv. All files go in together or not
    at all, and importing one again changes nothing.
    """
    options = Options(
        mapping=parse_mapping(mapping),
        words=parse_words(words),
        constants=parse_constants(constants),
        matches=parse_matches(matches),
        recall=not forget,
        recall_matches=not forget,
        end_all=yes,
        **reading,
    )
    files = _files(what, paths)
    try:
        if options.replace and not (yes or options.dry_run or as_json) and sys.stdin.isatty():
            options = _confirmed(files, options)
        outcome = home.run(_import(files, options))
    except BadRowsError as error:
        if as_json:
            output.print_json({"applied": False, **totals([error.report]), "files": [error.report]})
        else:
            for note in error.report.notes:
                output.err.print(f"{error.report.source}: {_(note)}")
        raise click.ClickException(import_advice.refusal(error, options)) from None
    except UnansweredError as error:
        if as_json:
            asked = [{**vars(question), "text": str(question.text)} for question in error.questions]
            output.print_json({"applied": False, **totals([]), "files": [], "questions": asked})
        raise click.ClickException(import_advice.unanswered(error)) from None
    except NearMatchError as error:
        if as_json:
            near = [{"topic": "match", **dataclasses.asdict(match)} for match in error.questions.open]
            output.print_json({"applied": False, **totals([]), "files": [], "questions": near})
        raise click.ClickException(import_advice.near_matches(error)) from None
    if as_json:
        reports = outcome.reports
        result = {"applied": not options.dry_run, "id": outcome.id, **totals(reports), "files": reports}
        output.print_json(result | ({"changes": outcome.changes} if options.dry_run else {}))
    else:
        _print(outcome)


def _files(what: str, paths: tuple[Path, ...]) -> list[tuple[Entity, Path]]:
    if paths:
        if pipe := next((path for path in paths if not path.is_file()), None):
            raise InvalidError(
                N_("%(path)s is not a regular file. Save its content to one, and import that."), path=pipe
            )
        return [(sources.named(what), path) for path in paths]
    if not Path(what).is_dir():
        raise InvalidError(
            N_("%(path)s is not a folder. For one file, name its entity too: nhip import people members.csv"),
            path=what,
        )
    return sources.files_in(Path(what))


def _confirmed(files: list[tuple[Entity, Path]], options: Options) -> Options:
    """Tries the import first, so that no transaction is open while the question waits."""
    options = dataclasses.replace(options, end_all=True)
    trial = home.run(_import(files, dataclasses.replace(options, dry_run=True)))
    if any(report.ended and report.cautions for report in trial.reports):
        _print_reports(trial.reports)
        click.confirm(_("End the rows that the file leaves out?"), abort=True, err=True)
    return options


async def _import(files: list[tuple[Entity, Path]], options: Options) -> Outcome:
    size = sum(path.stat().st_size for entity, path in files)
    async with home.running() as runtime:
        with output.progress(_("Importing (KB)"), size // KB + 1) as advance:
            return await importer.import_files(
                runtime, COMMAND_LINE, files, options, advance=lambda read: advance(read // KB)
            )


def _print(outcome: Outcome) -> None:
    _print_reports(outcome.reports)
    import_changes.print_sections(outcome.changes)
    if outcome.id is None:
        output.out.print(_("This was a dry run. Nothing was changed."))
    elif any(report.wrote for report in outcome.reports):
        output.out.print(_("To take it back: nhip imports undo %(id)s", id=outcome.id))


def _print_reports(reports: Sequence[Report]) -> None:
    counts = ("added", "changed", "unchanged", "refused")
    table = Table("file", box=None, pad_edge=False)
    for name in counts:
        table.add_column(name, justify="right")
    for report in reports:
        table.add_row(report.source, *(f"{report.count(name):,}" for name in counts))
        for sort, part in report.parts.items():
            table.add_row(f"  {sort}", *(f"{count:,}" for count in part.values()))
    output.out.print(table)
    for report in reports:
        for note in _remarks(report):
            output.out.print(f"{report.source}: {note}")
        import_changes.print_conflicts(report)
        import_changes.print_findings(report)
        for problem in report.problems[: PROBLEMS_IN_A_MESSAGE * 5]:
            output.out.print(_(report.describe(problem)))
        if len(report.problems) > PROBLEMS_IN_A_MESSAGE * 5:
            output.out.print(_("%(source)s: --json lists more of the refused rows.", source=report.source))


def _remarks(report: Report) -> list[str]:
    counted = {
        N_("Newly opted out: %(count)s."): report.opted_out,
        N_("Ended, because the file leaves them out: %(count)s."): report.ended,
        N_("Missing from the file: %(count)s. --replace would end them."): report.missing,
        N_("Values that were set here and stand, though the file has others: %(count)s."): report.kept,
        N_(
            "Conflicts, in which the value that was set here stays: %(count)s. Settle them by importing the"
            " file in the console, or let the file win with --overwrite."
        ): report.conflicted,
    }
    return [
        *(_(message, count=Number(count)) for message, count in counted.items() if count),
        *map(import_advice.note, report.notes),
    ]
