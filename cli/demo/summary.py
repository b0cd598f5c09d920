"""What the demo's days came to, read back from the records."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from rich.table import Table

from cli.language import _, language
from cli.output import out
from nhip.base.db import Connection
from nhip.base.i18n import N_, Number
from nhip.base.permissions import COMMAND_LINE
from nhip.daily.planning import items, view
from nhip.daily.planning.statuses import Status
from nhip.labels import Phrase
from nhip.mail.letter import ROUNDUP
from nhip.runtime import Runtime

MAX_DAYS = 7


@dataclass(frozen=True)
class DayLine:
    date: date
    sent: int
    planned: int
    over_cap: int
    not_sent: int
    nothing: int


@dataclass(frozen=True)
class KindLine:
    kind: str
    title: str
    sent: int
    subject: str | None


@dataclass(frozen=True)
class Summary:
    school: str
    addresses: int
    days: list[DayLine]
    kinds: list[KindLine]
    last_day: date
    silence: dict[str, int]
    """On `last_day`, the latest on which mail went out."""
    someone: str | None
    notices: int
    """Mail outside the plan and the roundups, such as the closure's."""


async def read(runtime: Runtime) -> Summary:
    kinds = runtime.kinds()
    sent: Counter[str] = Counter()
    subjects = {}
    async with runtime.pool.acquire() as conn:
        runs = (await view.runs(conn, MAX_DAYS))[::-1]
        titles = (await runtime.catalog(conn)).titles(language())
        for run in runs:
            for kind in (await view.day(conn, kinds, run.plan_date)).kinds:
                if count := kind.counts.get(Status.SENT):
                    sent[kind.kind] += count
                    subjects[kind.kind] = kind.sample_subject
        silence = {run.plan_date: await _silence(conn, run.plan_date) for run in runs}
        notices = await conn.fetchval(
            "SELECT count(*) FROM outbox_mails WHERE status = 'sent' AND template <> $1", ROUNDUP
        )
        last = max(runs, key=lambda run: (Status.SENT in run.counts, run.plan_date))
        first_row = await items.page(conn, COMMAND_LINE, last.plan_date, status=Status.SENT, limit=1)
    return Summary(
        school=runtime.config.school.name,
        addresses=last.stats.members,
        days=[_day_line(run, sum(silence[run.plan_date].values())) for run in runs],
        kinds=[
            KindLine(kind, titles.get(kind, kind), count, subjects[kind])
            for kind, count in sent.most_common()
        ],
        last_day=last.plan_date,
        silence=silence[last.plan_date],
        someone=first_row[0].email if first_row else None,
        notices=notices,
    )


async def _silence(conn: Connection, day: date) -> dict[str, int]:
    """Why people got nothing, the commonest first. A plan's own figures are from before its campaigns."""
    rows = await conn.fetch(
        """SELECT silence, count(*) FROM decisions d JOIN plan_runs USING (plan_date, generation)
           WHERE plan_date = $1 AND silence IS NOT NULL
             AND NOT EXISTS (SELECT FROM plan_items WHERE plan_date = $1 AND address_id = d.address_id)
           GROUP BY 1 ORDER BY 2 DESC""",
        day,
    )
    return {row["silence"]: row["count"] for row in rows}


def _day_line(run: view.Run, nothing: int) -> DayLine:
    named = [run.counts.get(status, 0) for status in (Status.SENT, Status.PLANNED, Status.OVER_CAP)]
    sent, planned, over_cap = named
    not_sent = sum(run.counts.values()) - sum(named)
    return DayLine(run.plan_date, sent, planned, over_cap, not_sent, nothing)


def show(summary: Summary) -> None:
    heading(
        _(
            "%(school)s: %(addresses)s addresses, at most one mail each a day",
            school=summary.school,
            addresses=Number(summary.addresses),
        )
    )
    days = table(
        _("Day"),
        ">" + _("Sent"),
        ">" + _("In review"),
        ">" + _("Over the cap"),
        ">" + _("Dropped at sending"),
        ">" + _("No mail"),
    )
    for day in summary.days:
        counts = (day.sent, day.planned, day.over_cap, day.not_sent, day.nothing)
        days.add_row(f"{day.date:%a %d %b}", *(f"{count:,}" if count else "·" for count in counts))
    out.print(days)
    if any(kind.kind == "reconnect" for kind in summary.kinds):
        own_cap = _("Reconnect mail to legacy contacts has a small cap of its own, within the day's.")
        out.print(f"  {own_cap}", style="dim")

    heading(_("Who got what"))
    kinds = table(">" + _("Mails"), _("Kind"), _("The sample that reviewers saw"))
    for kind in summary.kinds:
        kinds.add_row(f"{kind.sent:,}", kind.title, kind.subject)
    out.print(kinds)
    closure = N_("Today's closure and the bookings made %(count)s more, which go at once.")
    out.print("  " + _(closure, count=Number(summary.notices)), style="dim")

    heading(_("Who got nothing on %(last_day)s, and why", last_day=format(summary.last_day, "%a %d %b")))
    for reason, count in summary.silence.items():
        out.print(f"  {count:5,}  {Phrase('reason', reason)}")


def heading(text: str) -> None:
    out.print(f"\n{text}", style="bold")


def table(*columns: str) -> Table:
    """Makes a table. A leading `>` aligns a column to the right."""
    made = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for column in columns:
        made.add_column(column.lstrip(">"), justify="right" if column.startswith(">") else "left")
    return made
