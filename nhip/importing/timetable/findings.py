"""What the office should look at in a lesson sheet: its clashes, and the runs that it leaves out."""

from collections import defaultdict
from collections.abc import Sequence

from asyncpg import Record

from nhip import labels
from nhip.base.formats import Clock
from nhip.base.i18n import N_, Joined, Text
from nhip.school import limits
from nhip.school.batch import Batch
from nhip.school.entities.values import WEEKDAYS
from nhip.school.report import Finding, Findings
from nhip.school.timetable import clashes

_HEADINGS = {
    "mentor": N_("A mentor is in two places at once"),
    "venue": N_("A room is taken twice"),
    "learners": N_("A learner is in two places at once"),
    "course": N_("A course meets twice at once"),
}
MOST_NAMED = 8


async def list_clashes(batch: Batch, session_ids: Sequence[str]) -> None:
    """One line for each mentor, room or learner and time of the week, however many lessons meet there."""
    found = await clashes.find(batch.conn, session_ids, batch.config.school.zone) if session_ids else []
    rows = await batch.conn.fetch(
        """SELECT i.id, s.line, extract(isodow FROM i.date)::integer AS weekday, i.start_time, i.venue,
                  (SELECT name FROM people WHERE id = i.mentor_id) AS mentor,
                  (SELECT name FROM people WHERE id = i.private_learner_id) AS learners
           FROM calendar_items i JOIN weekly_run_sessions ON session_id = i.id
           JOIN sheet_runs s USING (run_id)
           WHERE i.type = 'session' AND i.id = ANY ($1) ORDER BY weekday, i.start_time""",
        [clash.session_ids[0] for clash in found],
    )
    sessions = {row["id"]: row for row in rows}
    piles: dict[str, dict[tuple[str, int, object], list[clashes.Clash]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for clash in found:
        session = sessions[clash.session_ids[0]]
        what = session.get(clash.shared) or clash.title
        piles[clash.shared][what, session["weekday"], session["start_time"]].append(clash)
    for shared, heading in _HEADINGS.items():
        lines = [
            _clash(key[0], pile, [sessions[clash.session_ids[0]] for clash in pile])
            for key, pile in sorted(piles[shared].items())
        ]
        _add(batch, heading, lines)


def _clash(what: str, pile: Sequence[clashes.Clash], sessions: Sequence[Record]) -> Finding:
    titles = list(dict.fromkeys(title for clash in pile for title in (clash.other_title, clash.title)))
    return Finding(
        Joined(" · ", [what, _when(sessions[0])]),
        "; ".join(titles[:MOST_NAMED] + ["…"] * (len(titles) > MOST_NAMED)),
        sorted({session["line"] for session in sessions})[:MOST_NAMED],
    )


async def list_missing(batch: Batch, run_ids: str) -> None:
    rows = await batch.conn.fetch(
        f"""SELECT office_title(title, private_learner_id, coalesce(r.mentor_id, c.mentor_id)),
                   weekday, start_time
            FROM weekly_runs r JOIN courses c ON c.id = course_id
            WHERE r.id IN ({run_ids}) ORDER BY 2, 3, 1"""
    )
    _add(batch, N_("Missing from the file"), [Finding(_when(row), row["office_title"], []) for row in rows])


def _when(row: Record) -> Text:
    day = labels.text("import_word", WEEKDAYS[row["weekday"] - 1])
    clock = [Clock(row["start_time"])] if row["start_time"] else []
    return Joined(", ", [day, *clock])


def _add(batch: Batch, heading: str, lines: list[Finding]) -> None:
    if lines:
        batch.report.findings.append(Findings(Text(heading), len(lines), lines[: limits.PROBLEMS_LISTED]))
