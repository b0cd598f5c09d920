"""Proofreads a written mail against the school's records and layout, and renders it for its author."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Literal, NamedTuple
from uuid import UUID

from nhip.base import languages
from nhip.base.db import Connection
from nhip.base.i18n import N_, Number, Text
from nhip.config import Config
from nhip.kinds.catalog import Catalog
from nhip.kinds.content import cards
from nhip.mail import commonmark, fields, files, pictures, proofreading
from nhip.mail.errors import RenderError
from nhip.mail.letter import Letter, MailedQuestion, Purpose, Recipient, Rendered
from nhip.mail.links import Links
from nhip.mail.writing import Writing, WrittenText
from nhip.members import own_fields, tags

_ADDRESS = re.compile(r"""(?<![\w:/.-])[\w:/-]++\.[^\s<>()\[\]"]*[\w/]""")
_NOBODY = UUID(int=0)
_MOMENT = datetime(2000, 1, 1, tzinfo=UTC)


class Remark(NamedTuple):
    level: Literal["bad", "warn"]
    """A mail with a `bad` one cannot go."""
    language: str
    text: Text


def _letter(writing: Writing, language: str, name: str | None, purpose: Purpose) -> Letter:
    reader = Recipient(0, _NOBODY, "reader@example.com", name, language)
    # A named reader shows where each of the school's fields stands, and a nameless one their fallbacks.
    values = {key: f"[{shown}]" for key, shown in fields.own_in(writing).items()} if name else {}
    return Letter("draft", reader, {}, purpose, writing=writing, own_fields=values)


def render(
    catalog: Catalog,
    writing: Writing,
    language: str,
    name: str | None,
    purpose: Purpose,
    question: MailedQuestion | None = None,
) -> Rendered:
    """Shows one language's text as it stands. An ellipsis takes the place of what is not yet written."""
    text = writing.texts.get(language, WrittenText())
    shown = WrittenText(subject=text.subject or "…", preheader=text.preheader, body=text.body or "…")
    letter = _letter(writing.model_copy(update={"texts": {language: shown}}), language, name, purpose)
    return catalog.render(replace(letter, question=question))


async def remarks(
    conn: Connection,
    catalog: Catalog,
    links: Links,
    writing: Writing,
    goes_at: datetime,
    second_subjects: Mapping[str, str] | None = None,
) -> list[Remark]:
    """Errors first."""
    day = catalog.school.day_of(goes_at)
    found = await _of_writing(conn, catalog, links, writing, day)
    if texts := {
        tag: WrittenText(subject=one, body="…") for tag, one in (second_subjects or {}).items() if one
    }:
        said = {(remark.language, str(remark.text)) for remark in found}
        more = await _of_writing(conn, catalog, links, Writing(texts=texts), day)
        found += [remark for remark in more if (remark.language, str(remark.text)) not in said]
    for event in await cards.over(conn, catalog.school, writing.events, goes_at):
        error = Text(N_("“%(event)s” is over by the time this goes. Take its card out."), event=event.title)
        shown_in = (tag for tag, text in writing.texts.items() if event.id in commonmark.event_ids(text))
        found += [Remark("bad", language, error) for language in shown_in]
    return sorted(found, key=lambda remark: remark.level)


async def _of_writing(
    conn: Connection, catalog: Catalog, links: Links, writing: Writing, day: date
) -> list[Remark]:
    # A long text takes a second to read and lay out, for which other requests must not wait.
    found = await asyncio.to_thread(_of_the_text, catalog, links, writing)
    for language, text in writing.texts.items():
        if text.is_blank:
            continue
        parsed = commonmark.parse(text, writing.events)
        if await pictures.missing(conn, [picture.name for picture in parsed.pictures]):
            found.append(Remark("bad", language, Text(N_("A picture is no longer there. Upload it again."))))
        if await files.missing(conn, parsed.files):
            found.append(Remark("bad", language, Text(N_("A file is no longer there. Upload it again."))))
        for link in await _meeting_links(conn, f"{text.subject} {text.preheader} {text.body}"):
            warning = N_("%(link)s is a meeting link. Anyone who is forwarded the mail can join.")
            found.append(Remark("warn", language, Text(warning, link=link)))
        found += [Remark("warn", language, each) for each in await _of_fields(conn, language, text, day)]
    return found


async def _of_fields(conn: Connection, language: str, text: WrittenText, day: date) -> list[Text]:
    """Warns of the school's fields that would be filled for no reader."""
    names = fields.own_in(Writing(texts={language: text})).values()
    unknown = await tags.fields_not_in_use(conn, names)
    of_nobody = N_("Nobody has a field “%(name)s”, so everyone gets what stands after its bar.")
    of_no_reader = N_(
        "Only people who get no mail have “%(name)s”, so everyone gets what stands after its bar. "
        "A parent never gets a child's value."
    )
    return [
        Text(of_nobody if name in unknown else of_no_reader, name=name)
        for name in names
        if name in unknown or not await own_fields.has_reader(conn, name, day)
    ]


def _of_the_text(catalog: Catalog, links: Links, writing: Writing) -> list[Remark]:
    """The remarks that need no records."""
    found = [Remark("bad", *error) for error in proofreading.errors(writing)]
    faulty = {remark.language for remark in found}
    for language, text in writing.texts.items():
        if not (text.is_blank or language in faulty):
            try:  # With its tracked links, which are most of a long mail's size.
                catalog.compose(_letter(writing, language, None, Purpose.ENGAGEMENT), links, _NOBODY, _MOMENT)
            except RenderError as error:
                found.append(Remark("bad", language, error))
    return found + [Remark("warn", *warning) for warning in proofreading.warnings(writing)]


async def _meeting_links(conn: Connection, text: str) -> list[str]:
    rows = await conn.fetch(
        "SELECT word FROM unnest($1::text[]) word WHERE holds_meeting_link(word) ORDER BY 1",
        list(set(_ADDRESS.findall(text))),
    )
    return [word for (word,) in rows]


def marked_as_offer(config: Config, text: WrittenText) -> WrittenText:
    """The catalog marks only a submitted campaign's subject, and its author must see the mark before that."""
    prefix = config.mail.offer_prefix
    unmarked = text.subject and not text.subject.startswith(prefix)
    return text.model_copy(update={"subject": f"{prefix} {text.subject}"}) if unmarked else text


def missing_languages(config: Config, writing: Writing, readers: Mapping[str, int]) -> list[Remark]:
    """Warns of each language that readers want and the mail is not written in."""
    missing: Counter[tuple[str, str]] = Counter()
    for tag, count in readers.items():
        given = writing.language_for(tag, config.school.locale)
        if given and languages.base(given) != languages.base(tag):
            missing[languages.base(tag), given] += count
    warning = N_("There is no text in %(wanted)s. Its readers (%(count)s) get the one in %(given)s.")
    return [
        Remark(
            "warn",
            wanted,
            Text(warning, wanted=languages.name(wanted), given=languages.name(given), count=Number(count)),
        )
        for (wanted, given), count in missing.items()
    ]
