"""Words an alert's text. It names no class, since a title can hold a child's name."""

from collections.abc import Mapping, Sequence

from nhip.alerts import public_words
from nhip.alerts.public_words import Words
from nhip.alerts.readers import Change, ChangedSession
from nhip.base import formats
from nhip.base.i18n import N_, Text, word
from nhip.config import Config
from nhip.mail.plain import one_line, shorten

LONGEST_LEAD = 120
HEADLINES = {
    Change.CLOSED: N_("Closed %(days)s."),
    Change.CANCELLED: N_("Class cancelled %(days)s."),
    Change.BACK_ON: N_("Class is back on %(days)s."),
    Change.SUBSTITUTE: N_("A substitute teaches %(days)s."),
    Change.MENTOR_BACK: N_("No substitute after all %(days)s."),
}
# Each of these would cut a segment to less than half.
_PLAIN = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "…": "...", "\xa0": " "})


def headline(sessions: Sequence[ChangedSession], locale: str) -> str:
    if not sessions:
        return word(N_("Urgent."), locale)
    change = min(each.change for each in sessions)
    own = [each for each in sessions if each.change is change]
    days = sorted({*(own[0].closed_days or (each.day for each in own))})
    first, last = (formats.skeleton(day, "MMMEd", locale) for day in (days[0], days[-1]))
    are_two_days = len(days) == 2 and not own[0].closed_days
    shown = first if len(days) == 1 else f"{first} {'&' if are_two_days else '-'} {last}"
    return Text(HEADLINES[change], days=shown.removesuffix(".")).worded(locale)


def body(
    config: Config,
    words: Mapping[str, Words],
    sessions: Sequence[ChangedSession],
    wanted_locale: str | None,
    link: str | None,
) -> str:
    locale = config.school.locale_for(wanted_locale)
    own = public_words.for_reader(config, words, wanted_locale)
    parts = (
        f"{config.school.name}:",
        headline(sessions, locale),
        own and own.fits_a_text and shorten(one_line(own.lead), LONGEST_LEAD),
        link,
        word(N_("Reply STOP to opt out"), locale),
    )
    return " ".join(part for part in parts if part).translate(_PLAIN)
