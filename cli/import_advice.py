"""The flags that answer an import's questions and notes. The console has menus in their place."""

import shlex

from cli.language import _
from nhip import labels
from nhip.base.i18n import Number, Text
from nhip.importing import imported_consent, matchings
from nhip.importing.questions import BadRowsError, Question, Topic, UnansweredError
from nhip.importing.reading import sheet
from nhip.importing.reading.options import Options
from nhip.school.matching.questions import NEW, SAME, SKIP, Likeness, NearMatchError, Shown
from nhip.school.report import PROBLEMS_IN_A_MESSAGE

_ANSWERS = {
    Topic.ENCODING: "--encoding cp1252 | cp1258 | utf-16",
    Topic.MEMBER: '--member "{about}"',
    Topic.SHEET: '--sheet "{about}"',
    Topic.COLUMN: '--map "HEADING={about}"',
    Topic.HEADING: '--map "{about}=COLUMN" | --map "{about}="',
    Topic.WORD: '--value "{about}:{word}=VALUE" | --value "{about}:{word}=skip"',
    Topic.DATE_ORDER: "--date-order {about}",
    Topic.END_ALL: "--yes",
    Topic.WHOLE_CALENDAR: "--yes | --partial | --calendar NAME",
}
_NOTES = {
    sheet.MAY_MEAN: "--map {heading}={column}",
    sheet.HIDDEN_READ: "--hidden-rows skip",
    matchings.RECALLED: "--forget",
    imported_consent.NOT_ASKED: "--agreed yes | nhip settings set legacy_cold=once",
    imported_consent.SWITCHED_OFF: "nhip settings set live_classes=…,keep_in_touch disabled_kinds=…",
}


def unanswered(error: UnansweredError) -> str:
    lines = [f"{error.source}: {_asked(question)}" for question in error.questions]
    if error.questions[0].topic is Topic.SERIES:
        lines += [
            _("An answer is a course's id or title, new (a new course), event, holiday or skip."),
            _("All like this: %(flags)s", flags="--match all=suggested | --match all=skip"),
        ]
    return "\n".join([*lines, _("Nothing was changed.")])


def near_matches(error: NearMatchError) -> str:
    lines = [_(error)]
    for likeness, count in error.questions.counts.items():
        answers = (SKIP, NEW) if likeness is Likeness.ERASED else (SAME, NEW, SKIP)
        lines += ["", f"{_(labels.text('likeness', likeness))}: {count:,}"]
        listed = [match for match in error.questions.open if match.likeness is likeness]
        for match in listed[:PROBLEMS_IN_A_MESSAGE]:
            lines.append(f"  {_side(match.in_file)}")
            lines += [f"    --match {match.key}={one.id}  {_side(one)}" for one in match.candidates]
            lines.append(
                "    " + " | ".join(f"--match {match.key}={word}" for word in answers if word != SAME)
            )
        if (more := count - len(listed[:PROBLEMS_IN_A_MESSAGE])) > 0:
            lines.append("  " + _("… and %(count)s more.", count=Number(more)))
        flags = " | ".join(f"--match {likeness}={word}" for word in answers)
        lines.append("  " + _("All like this: %(flags)s", flags=flags))
    return "\n".join([*lines, _("Nothing was changed.")])


def _side(side: Shown) -> str:
    place = _("Row %(row)s of the file", row=side.row) if side.row else _("Already here")
    facts = (side.name, side.email, side.birth_date, side.detail)
    return f"{place}: {' · '.join(str(fact) for fact in facts if fact)}"


def refusal(error: BadRowsError, options: Options) -> str:
    skipping = "" if options.replace else " (--skip-bad-rows)"
    return "\n".join([_(error) + skipping, *map(_asked, error.questions[:PROBLEMS_IN_A_MESSAGE])])


def note(text: Text) -> str:
    flags = _NOTES.get(text.message)
    return f"{_(text)} ({flags.format_map(text.values)})" if flags else _(text)


def _asked(question: Question) -> str:
    if question.topic is Topic.SERIES:
        return f"{_(question.text)}\n  --match {shlex.quote(f'{question.about}={question.word}')}"
    if question.topic is Topic.COLUMN and question.about == "term":
        return f'{_(question.text)}\n  --set "term=NAME" | --set first_date=DATE --set last_date=DATE'
    if question.topic is not Topic.CONSENT:
        return f"{_(question.text)}\n  {_ANSWERS[question.topic].format_map(vars(question))}"
    meanings = {
        "opt_out": _("a yes in it means no mail"),
        "opt_in": _("a no in it means no mail"),
        "": _("it is about something else"),
    }
    flags = (f'  --map "{question.about}={meaning}"  {when}' for meaning, when in meanings.items())
    return "\n".join([_(question.text), *flags])
