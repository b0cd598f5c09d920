"""Prints by name what an import would change, what it disputes, and what stays after its undo."""

from collections.abc import Mapping, Sequence

from cli import output
from cli.language import _
from nhip.base.i18n import Number
from nhip.importing.preview import Section
from nhip.school.report import Report

PRINTED = 20


def print_sections(sections: Sequence[Section], most: int = PRINTED) -> None:
    for section in sections:
        output.out.print(f"\n{section.table}, {section.outcome.replace('_', ' ')}: {section.count:,}")
        for change in section.first[:most]:
            differences = [f"{d.column}: {_shown(d.before)} → {_shown(d.after)}" for d in change.differences]
            output.out.print("  " + "; ".join([_named(change.name, change.details), *differences]))


def print_conflicts(report: Report) -> None:
    for one in report.conflicts[:PRINTED]:
        line = _(
            "%(name)s; %(column)s: %(here)s here, %(in_file)s in the file",
            name=_named(one.name, one.details),
            column=one.column,
            here=_shown(one.here),
            in_file=_shown(one.in_file),
        )
        output.out.print(f"  {line}")
    if report.conflicted > PRINTED:
        output.out.print("  " + _("… and %(count)s more.", count=Number(report.conflicted - PRINTED)))


def print_findings(report: Report) -> None:
    for found in report.findings:
        output.out.print(f"\n{_(found.heading)}: {found.count:,}")
        for one in found.first[:PRINTED]:
            output.out.print(f"  {_(one.about)}: {one.detail}")
        if found.count > PRINTED:
            output.out.print("  " + _("… and %(count)s more.", count=Number(found.count - PRINTED)))


def _named(name: str, details: Mapping[str, object]) -> str:
    return f"{name} ({', '.join(map(str, details.values()))})" if details else name


def _shown(value: object) -> object:
    return "–" if value is None else value
