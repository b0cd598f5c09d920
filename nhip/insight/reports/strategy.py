"""What the learned strategy has learned, how its forecasts came out, and what another budget would bring."""

from datetime import date

from pydantic import BaseModel, Field

from nhip.base.db import Connection
from nhip.base.permissions import Permission, Scope
from nhip.daily.planning.learning import Lesson, lesson_of

FEWEST_CLICKS = 100
"""With fewer behind it, the model still rests mostly on its assumptions."""
GROUPS = ("own_low", "own_usual", "own_high")


class ForecastCheck(BaseModel):
    """Some mails, the clicks that were forecast for them when they were planned, and those that came."""

    name: date | str
    mails: int
    predicted: float
    clicks: int


class BudgetForecast(BaseModel):
    """One budget, by the latest plan's forecasts. It supposes a week of days like that one."""

    mails_per_week: float
    mails: float = Field(description="In a week, for the average member.")
    mails_change: float | None = Field(
        description="Against the plan's own budget: 0.5 is half as much again."
    )
    clicks_change: float | None


class LearnedReport(BaseModel):
    plan_date: date
    mails_per_week: float
    campaigns: float = Field(description="The past week's, with roundups, for the average member.")
    bar: float
    rate: float = Field(description="The chance that a rested, ordinary member clicks an ordinary mail.")
    fatigue: float = Field(description="The factor for each mail of the past week.")
    kinds: dict[str, float] = Field(description="By kind: that chance, for a mail of the kind.")
    hours: list[float] = Field(description="The share of engagement in each hour of the school's day.")
    clicks: int = Field(description="How many clicks on its own forecasts it has learned from.")
    settled: bool = Field(description="Whether those are enough to outweigh its assumptions.")
    budgets: list[BudgetForecast]


class StrategyReport(BaseModel):
    learned: LearnedReport | None = Field(description="None if the latest plan was made by the rules alone.")
    weeks: list[ForecastCheck] = Field(description="Named by their Mondays, oldest first.")
    kinds: list[ForecastCheck]
    members: list[ForecastCheck] = Field(
        description="By how often the member had responded: " + ", ".join(GROUPS)
    )


async def latest_lesson(conn: Connection) -> tuple[date, Lesson] | None:
    # A day that holds only campaigns was not planned by either strategy.
    row = await conn.fetchrow(
        """SELECT plan_date, lesson FROM plan_runs WHERE planned_at IS NOT NULL AND stats ? 'members'
           ORDER BY plan_date DESC LIMIT 1"""
    )
    return (row["plan_date"], lesson) if row and (lesson := lesson_of(row["lesson"])) else None


async def report(conn: Connection, scope: Scope) -> StrategyReport:
    scope.require(Permission.REPORTS_READ)
    latest = await latest_lesson(conn)
    own_step = "steps[5]"
    group = "CASE WHEN {0} < 2 THEN '{1}' WHEN {0} = 2 THEN '{2}' ELSE '{3}' END".format(own_step, *GROUPS)
    return StrategyReport(
        learned=_learned(*latest) if latest else None,
        weeks=await _checks(conn, "date_trunc('week', day)::date", "name"),
        kinds=await _checks(conn, "kind", "mails DESC, name"),
        members=await _checks(conn, group, f"min({own_step})"),
    )


async def _checks(conn: Connection, name: str, order: str) -> list[ForecastCheck]:
    rows = await conn.fetch(
        f"""SELECT {name} AS name, sum(mails) AS mails, sum(predicted)::float8 AS predicted,
                   sum(clicks) AS clicks
            FROM forecast_outcomes GROUP BY 1 ORDER BY {order}"""
    )
    return [ForecastCheck(**row) for row in rows]


def _learned(day: date, lesson: Lesson) -> LearnedReport:
    model, spending = lesson.model, lesson.spending
    own = next(step for step in spending.what_if if step.mails_per_week == spending.mails_per_week)
    return LearnedReport(
        plan_date=day,
        mails_per_week=spending.mails_per_week,
        campaigns=spending.campaigns,
        bar=spending.bar,
        rate=model.rate,
        fatigue=model.fatigue,
        kinds={kind: model.rate * factor for kind, factor in model.kinds.items()},
        hours=[votes / (sum(lesson.pattern) or 1) for votes in lesson.pattern],
        clicks=round(model.clicks),
        settled=model.clicks >= FEWEST_CLICKS,
        budgets=[
            BudgetForecast(
                mails_per_week=step.mails_per_week,
                mails=7 * step.mails,
                mails_change=step.mails / own.mails - 1 if own.mails else None,
                clicks_change=step.clicks / own.clicks - 1 if own.clicks else None,
            )
            for step in spending.what_if
        ],
    )
