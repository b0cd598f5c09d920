"""Takes children's names and meeting links out of what the office typed.

A text shows on a locked screen, and its link opens with no sign-in.
"""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from pydantic import BaseModel

from nhip.base import languages
from nhip.base.db import Connection
from nhip.base.text import fold
from nhip.config import Config
from nhip.mail.names import calling_name
from nhip.members.minors import is_minor

GAP = "[…]"
_WORD = re.compile(r"[^\W\d_]+")
_LINK = re.compile(r"://|\w\.[^\W\d]{2,}/")


class Typed(NamedTuple):
    lead: str
    """A closure's reason or a notice's subject."""
    lines: Sequence[str] = ()


class Words(BaseModel):
    lead: str
    lines: list[str]
    fits_a_text: bool
    """The lead had no name and no link. Otherwise a text leaves it out whole, rather than garble it."""

    @property
    def has_gaps(self) -> bool:
        return any(GAP in each for each in (self.lead, *self.lines))


class Names:
    """Finds any child's full name however it is written, and a concerned child's given name if capitalised.

    A given name such as May is passed over where it is also a month or a weekday.
    """

    def __init__(self, full: Collection[str], given: Collection[str]) -> None:
        spelled = (tuple(map(fold, _WORD.findall(name))) for name in full)
        self._full = {words for words in spelled if len(words) > 1}
        self._lengths = sorted({len(words) for words in self._full}, reverse=True)
        self._given = {word.casefold() for name in given for word in _WORD.findall(name) if len(word) > 1}

    def hidden(self, text: str, language: str) -> str:
        text = unicodedata.normalize("NFC", text)
        found, given = list(_WORD.finditer(text)), self._given - _calendar_words(language)
        folded, kept, position = tuple(fold(word[0]) for word in found), [], 0
        for n, word in enumerate(found):
            full = (length for length in self._lengths if folded[n : n + length] in self._full)
            length = next(full, int(word[0][0].isupper() and word[0].casefold() in given))
            if length and word.start() >= position:
                kept += [text[position : word.start()], GAP]
                position = found[n : n + length][-1].end()
        return "".join(kept) + text[position:]


def _calendar_words(language: str) -> set[str]:
    data = languages.cldr(language)
    return {
        name.casefold() for names in (data.months, data.days) for name in names["format"]["wide"].values()
    }


async def _names(conn: Connection, config: Config, concerned: Collection[str], today: date) -> Names:
    rows = await conn.fetch(
        f"""SELECT id, name, given_name, locale FROM people p WHERE name IS NOT NULL AND (
                {is_minor("$1")}
                -- A learner with no date of birth and no guardian on record may be a child too.
                OR birth_date IS NULL AND birth_year IS NULL AND role = 'member'
                   AND id IN (SELECT person_id FROM enrollments))""",
        today,
    )
    given = [
        row["given_name"] or calling_name(row["name"], row["locale"] or config.school.locale)
        for row in rows
        if row["id"] in concerned
    ]
    return Names([row["name"] for row in rows], given)


async def make(
    conn: Connection, config: Config, typed: Mapping[str, Typed], concerned: Collection[str], today: date
) -> dict[str, Words]:
    """Takes and returns the words by language. `concerned` are the ids of the people whom they are about."""
    if not typed:
        return {}
    names = await _names(conn, config, set(concerned), today)
    # A whole line goes, since a passcode may stand beside its link.
    rooms = await conn.fetchval(
        "SELECT ARRAY(SELECT line FROM unnest($1::text[]) AS line WHERE holds_meeting_link(line))",
        [line for lead, lines in typed.values() for line in (lead, *lines)],
    )
    made = {}
    for language, (lead, lines) in typed.items():
        shown, *rest = (GAP if line in rooms else names.hidden(line, language) for line in (lead, *lines))
        made[language] = Words(lead=shown, lines=rest, fits_a_text=not (GAP in shown or _LINK.search(shown)))
    return made


def for_reader(config: Config, words: Mapping[str, Words], locale: str | None) -> Words | None:
    picked = languages.pick(words, locale, config.school.locale)
    return words[picked[0]] if picked else None
