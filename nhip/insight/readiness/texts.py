"""Checks that texts can go. None of this keeps the school from going live, or holds any mail."""

from nhip import labels
from nhip.base.i18n import N_, Joined, Number, Text
from nhip.insight.readiness.checks import Snapshot
from nhip.insight.readiness.results import CheckResult, failed, ok, skipped, warning
from nhip.insight.setup import text_account
from nhip.sending.texts import consent, faults
from nhip.sending.texts.failures import Failure

CHECK = "texts"


async def are_tested(school: Snapshot) -> CheckResult | None:
    if not school.config.sms.provider:
        return skipped(CHECK, Text(N_("Optional. The school sends no texts.")))
    if await can_go(school):
        return None  # `can_go` tells of that.
    if not await text_account.is_tested(school.conn, school.config):
        found = Text(N_("No test text has gone with this account and sender."))
        return warning(CHECK, found, Text(N_("Send one, in Setup under Text messages.")))
    return ok(CHECK, Text(N_("The provider took a test text")))


async def can_go(school: Snapshot) -> CheckResult | None:
    config = school.config
    if not config.sms.provider:
        return None
    if not (config.sms.countries or config.school.phone_region):
        found = Text(N_("No country is chosen, so nobody is texted."))
        return warning(CHECK, found, Text(N_("Add the country to sms.countries in nhip.toml.")))
    if (fault := await faults.current(school.conn)) is None:
        return None
    label = labels.groups()["text_failure"][fault.failure]
    found = Joined("", [Text(label.text), f" ({fault.detail})." if fault.detail else "."])
    fix = Text(label.hint or N_("Look up the error in the provider's own log."))
    return (warning if fault.failure is Failure.DAILY_LIMIT else failed)(CHECK, found, fix)


async def have_consent(school: Snapshot) -> CheckResult | None:
    if not school.config.sms.provider:
        return None
    if count := await _consenting_numbers(school):
        return ok("text consent", Text(N_("Numbers with a yes to texts: %(count)s"), count=Number(count)))
    return warning(
        "text consent",
        Text(N_("Nobody has agreed to texts yet.")),
        Text(N_("Record it when you import a list, or tick people under People.")),
    )


async def limit_covers_school(school: Snapshot) -> CheckResult | None:
    limit = school.config.sms.daily_limit
    if not school.config.sms.provider or (count := await _consenting_numbers(school)) <= limit:
        return None
    found = Text(
        N_("Closing the school can take %(count)s texts, and the daily limit is %(limit)s."),
        count=Number(count),
        limit=Number(limit),
    )
    fix = Text(
        N_("Raise sms.daily_limit in nhip.toml to %(limit)s, which leaves room for a correction."),
        limit=2 * count,
    )
    return warning("text limit", found, fix)


async def _consenting_numbers(school: Snapshot) -> int:
    count: int = await school.conn.fetchval(
        f"""SELECT count(DISTINCT p.phone) FROM people p JOIN phone_numbers known ON known.number = p.phone
            WHERE p.status = 'active' AND NOT known.is_stopped AND {consent.GRANTED("p")}"""
    )
    return count
