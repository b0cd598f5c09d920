"""Renders a letter into its subject, HTML and text."""

import traceback
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from html import escape
from typing import NamedTuple
from uuid import UUID

from jinja2 import Template, TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError
from markupsafe import Markup

from nhip.base import formats, languages
from nhip.base.i18n import N_, SOURCE_LOCALE
from nhip.config import Config, placeholders
from nhip.mail import commonmark, figures, file_cards, parts, question_box, sandbox
from nhip.mail.destinations import usable, with_utm
from nhip.mail.errors import RenderError
from nhip.mail.filters import TIMES, written_number, written_time
from nhip.mail.layout import Layout, Shape, Trimmings
from nhip.mail.letter import Letter, Part, PreviewNote, Purpose, Recipient, Rendered
from nhip.mail.links import Links
from nhip.mail.markup import Block, Document, parse, with_button
from nhip.mail.names import calling_name, is_name
from nhip.mail.part_layout import PartLayout
from nhip.mail.plain import one_line, shorten
from nhip.mail.sources import HOME_FOLDER, LAYOUT, Sources
from nhip.mail.writing import LONGEST_SUBJECT, NOTICE, Writing

LONGEST_TITLE = 200
# Gmail hides whatever follows the first 102 KB, which would be the unsubscribe link.
LARGEST_HTML = 95_000


class RecipientLinks:
    """A template's `links`. With no recipient they lead to the page that explains a preview."""

    def __init__(self, links: Links, public_id: UUID | None, welcome_id: UUID | None = None) -> None:
        self._links, self._id, self._welcome_id = links, public_id, welcome_id
        self.prefs = links.prefs(public_id) if public_id else links.preview("prefs")
        self.unsubscribe = links.unsubscribe(public_id) if public_id else links.preview("unsubscribe")

    @property
    def welcome(self) -> str:
        if self._id and self._welcome_id:
            return self._links.welcome(self._welcome_id)
        return self._links.preview("welcome")

    @property
    def reconnect_yes(self) -> str:
        return self._links.reconnect(self._id, True) if self._id else self._links.preview("reconnect-yes")

    @property
    def reconnect_no(self) -> str:
        return self._links.reconnect(self._id, False) if self._id else self._links.preview("reconnect-no")


class MailContent(NamedTuple):
    """A mail's own words, whether a template or a written text gave them."""

    document: Document
    values: list[str]
    """The text for each of the document's slots."""
    locale: str


class PageText(NamedTuple):
    """A notice's text for a page to lay out."""

    subject: str
    locale: str
    blocks: list[Block]
    urls: list[str]
    values: list[str]

    def filled(self, html: Markup) -> Markup:
        """Takes the blocks' HTML, and fills its slots."""
        return Markup(_filled(html, _escaped(self.values)))


def _filled(outline: str, values: list[str]) -> str:
    return sandbox.SLOT.sub(lambda match: values[int(match[1])], outline)


def _escaped(texts: Collection[str]) -> list[str]:
    return [escape(text).replace("\n", "<br>") for text in texts]


def _finish(
    document: Document, values: list[str], notice: Writing | None, links: Links, reader: UUID | None
) -> list[str]:
    """Returns where the document's links lead for this reader, and shortens the values in its titles."""
    urls = [usable(_filled(link, values)) or "" for link in document.links]
    if notice and not notice.for_guests:
        urls = [file_cards.behind_sign_in(url) for url in urls]
    for number in document.title_slots:
        values[number] = shorten(" ".join(values[number].split()), LONGEST_TITLE)
    return [links.personal(url, reader) for url in urls] if reader else urls


def _with_own_pictures(html: str, notice: Writing | None, links: Links, reader: UUID | None) -> str:
    """A mail app has no sign-in, so a class's pictures are signed for the reader."""
    if not (notice and notice.for_class and reader):
        return html
    return figures.SOURCE.sub(lambda found: found[0] + escape(links.picture_query(found[1], reader)), html)


def explain(template: str, error: Exception) -> RenderError:
    if isinstance(error, TemplateSyntaxError):
        return RenderError(
            N_("%(name)s, line %(lineno)s: %(message)s"),
            name=error.name,
            lineno=error.lineno,
            message=error.message,
        )
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".jinja")
    ]
    place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else template
    if isinstance(error, UndefinedError | SecurityError | TemplateNotFound | sandbox.Unprintable):
        return RenderError(N_("%(place)s: %(cause)s"), place=place, cause=error)
    # Python's own messages quote the value, which may be personal.
    return RenderError(
        N_("%(place)s: a value is not of the type or form expected (%(name)s)"),
        place=place,
        name=type(error).__name__,
    )


def _calling_name(recipient: Recipient, locale: str) -> str:
    if recipient.given_name and is_name(recipient.given_name):
        return shorten(one_line(recipient.given_name), 40)
    return calling_name(recipient.name, locale)


class Renderer:
    def __init__(self, config: Config, sources: Sources, offers: Collection[str]) -> None:
        self._config = config
        self._sources = sources
        self._offers = offers
        self._environment = sandbox.environment(sources, config.content.currency)
        self._languages = cache(sources.languages)
        self._locale_of = lru_cache(maxsize=256)(self._reading_locale)
        self._layout = Layout(sources, config.school)
        self._parts = PartLayout(self._layout)
        self._school = {"name": config.school.name, "url": config.links.site, "portal": config.links.portal}

    def render(self, letter: Letter, links: Links, delivery_id: UUID | None = None) -> Rendered:
        """With no delivery the mail is only to be looked at: nothing in it acts for the recipient."""
        try:
            return self._render(letter, links, delivery_id)
        except RenderError:
            raise
        except Exception as error:  # A template can raise anything, and must cost only its own mail.
            raise explain(letter.template, error) from None

    def page_text(self, letter: Letter, notice: Writing, links: Links) -> PageText:
        document, values, locale = self._from_writing(letter, notice)
        subject = self._subject(letter, _filled(document.subject, values))
        return PageText(
            subject, locale, document.blocks, _finish(document, values, notice, links, None), values
        )

    def faults(self) -> dict[str, str]:
        """What is wrong with each file of the home that does not compile, though no sample may reach it."""
        found = {}
        for name in self._sources.from_home:
            if name.endswith(".jinja") and not name.startswith(f"{LAYOUT}/"):
                try:
                    self._environment.get_template(name)
                except RenderError as error:
                    found[name] = str(error)
                except Exception as error:
                    found[name] = str(explain(name, error))
        return found

    def _template(self, name: str, wanted: str | None) -> tuple[Template, str, str]:
        """The template in the best language that it has, that language, and the reader's full tag."""
        written, school = self._languages(name), self._config.school
        if not written:
            raise RenderError(
                N_("There is no template %(name)s. Add %(file)s."),
                name=name,
                file=f"{HOME_FOLDER}/{name}/{languages.base(school.locale)}.jinja",
            )
        last_resort = SOURCE_LOCALE if SOURCE_LOCALE in written else written[0]
        language, locale = languages.pick(written, wanted, school.locale) or (last_resort, last_resort)
        return self._environment.get_template(f"{name}/{language}.jinja"), language, locale

    def _address(self, letter: Letter, locale: str) -> tuple[str, str]:
        """The name to call the recipient by, and the greeting."""
        name, words = _calling_name(letter.recipient, locale), self._layout.words(locale)
        return name, words["greeting"].replace("{name}", name) if name else words["greeting_without_name"]

    def _from_template(self, letter: Letter, own: RecipientLinks, given: Mapping[str, object]) -> MailContent:
        template, language, locale = self._template(letter.template, letter.recipient.locale)
        times = self._config.school.times_for(locale, letter.recipient.timezone)
        name, greeting = self._address(letter, locale)
        variables = {"name": name, "greeting": greeting, "school": self._school, "links": own}
        outline, values = sandbox.run(
            template, {**variables, **letter.data, **given, "locale": language, TIMES: times}
        )
        document = parse(outline)
        if not document.blocks:
            raise RenderError(N_("%(template)s gives an empty mail."), template=template.name)
        return MailContent(document, values, locale)

    def _from_writing(self, letter: Letter, writing: Writing) -> MailContent:
        school = self._config.school
        language = writing.language_for(letter.recipient.locale, school.locale)
        if not (language and writing.texts[language].subject and writing.texts[language].body):
            raise RenderError(N_("The mail needs a subject and a text."))
        locale = self._locale_of(language, letter.recipient.locale)
        # Only the events' cards show times, so without them all zones share one parse.
        times = school.times_for(locale, letter.recipient.timezone if writing.events else None)
        read = commonmark.parse_notice if letter.template == NOTICE else commonmark.parse
        parsed = read(writing.texts[language], writing.events, times, school.public_url)
        if parsed.too_large:
            raise RenderError(commonmark.TOO_LARGE)
        known = self._field_values(letter, locale) if parsed.fields else {}
        return MailContent(parsed.document, [field.filled(known) for field in parsed.fields], locale)

    def _reading_locale(self, language: str, wanted: str | None) -> str:
        """The full tag for a reader of a text that is written in this language."""
        school = self._config.school
        _, tag = languages.pick([language], wanted, school.locale) or (language, language)
        return school.locale_for(tag)

    def _field_values(self, letter: Letter, locale: str) -> dict[str, str]:
        name, greeting = self._address(letter, locale)
        full_name = one_line(letter.recipient.name or "")[:LONGEST_TITLE]
        return {
            **letter.own_fields,
            "greeting": greeting,
            "given_name": name,
            "full_name": full_name if is_name(full_name) else "",
            "school": self._config.school.name,
        }

    def _render(self, letter: Letter, links: Links, delivery_id: UUID | None) -> Rendered:
        is_whole = not letter.parts
        mail = (
            self._whole(letter, links, delivery_id, {})
            if is_whole
            else self._with_parts(letter, links, delivery_id)
        )
        if len(mail.html) * 4 > LARGEST_HTML and len(mail.html.encode()) > LARGEST_HTML:
            raise RenderError(
                N_("The mail is over %(size)s KB, and Gmail would hide its end. Cut some text or links.")
                if letter.writing or letter.template == NOTICE
                else N_("%(template)s gives over %(size)s KB of HTML. Give it less text."),
                template=letter.template,
                size=LARGEST_HTML // 1000,
            )
        return mail

    def _with_parts(self, letter: Letter, links: Links, delivery_id: UUID | None) -> Rendered:
        """While the mail is too long, it leaves out the body of the longest written part."""
        reader = letter.recipient.public_id if delivery_id else None
        every = [self._part(letter, part, links, reader) for part in letter.parts]
        sizes = {n: len(part.html.encode()) for n, part in enumerate(every)}
        spare = sorted((n for n in sizes if letter.parts[n].writing), key=sizes.__getitem__)
        while True:
            given = [
                {"subject": part.subject, "body": parts.mark(n) if n in sizes else ""}
                for n, part in enumerate(every)
            ]
            subject, html, text = self._whole(letter, links, delivery_id, {"parts": given})
            excess = len(html.encode()) + sum(sizes.values()) - LARGEST_HTML
            if excess <= 0 or not spare:
                return Rendered(
                    subject,
                    parts.set_in(html, {n: every[n].html for n in sizes}, is_html=True),
                    parts.set_in(text, {n: every[n].text for n in sizes}, is_html=False),
                )
            while excess > 0 and spare:
                excess -= sizes.pop(spare.pop())

    def _part(self, outer: Letter, part: Part, links: Links, reader: UUID | None) -> Rendered:
        letter, writing = (
            Letter(part.template, outer.recipient, part.data, own_fields=outer.own_fields),
            part.writing,
        )
        document, values, locale = (
            self._from_writing(letter, writing)
            if writing
            else self._from_template(letter, RecipientLinks(links, reader), {"greeting": ""})
        )
        subject = self._subject(letter, _filled(document.subject, values))
        urls = _finish(document, values, writing, links, reader)
        shape = Shape(document, locale, len(values), tuple(map(bool, urls)), False, False, False)
        frame, slots = self._parts.frame(shape, bool(writing)), (*values, *urls)
        html = _with_own_pictures(frame.html.fill(_escaped(slots)), writing, links, reader)
        return Rendered(subject, html, frame.text.fill(slots))

    def _whole(
        self, letter: Letter, links: Links, delivery_id: UUID | None, given: Mapping[str, object]
    ) -> Rendered:
        sample = letter.purpose == Purpose.SAMPLE
        tracked = delivery_id if letter.purpose == Purpose.ENGAGEMENT else None
        reader = letter.recipient.public_id if delivery_id and not sample else None
        own = RecipientLinks(links, reader, letter.welcome_id)
        writing = Writing.model_validate(letter.data) if letter.template == NOTICE else letter.writing
        content = self._from_writing(letter, writing) if writing else self._from_template(letter, own, given)
        document, values, locale = content
        if asked := letter.question:
            text = question_box.text_for(asked, letter.recipient.locale, self._config.school.locale)
            url = links.question(asked.notice_id, reader) if reader else links.preview("question")
            words = self._layout.words(locale)
            document, values = question_box.added(document, values, asked, text, url, words, locale)
        if letter.alert_id and not placeholders.in_mailed_links(self._config):
            label = self._layout.words(locale)["got_it"]
            document = with_button(document, label, sandbox.slot(len(values)), leads=not writing)
            got_it = links.alert(letter.alert_id, "mail", letter.recipient.address_id)
            values = [*values, got_it if reader else links.preview("got-it")]
        subject = self._subject(letter, _filled(document.subject, values))
        notice = writing if letter.template == NOTICE else None
        urls = _finish(document, values, notice, links, reader)
        urls, hrefs = self._tagged(letter, document, urls, links, tracked) if tracked else (urls, urls)
        pixel = links.pixel(tracked) if tracked and self._config.mail.track_opens else ""
        banner = self._banner(letter.preview) if sample else ""
        trimmings = Trimmings(subject, own.prefs, own.unsubscribe, banner, pixel)
        engagement = sample or letter.purpose == Purpose.ENGAGEMENT
        frame = self._layout.frame(
            Shape(document, locale, len(values), tuple(map(bool, urls)), engagement, sample, bool(pixel))
        )
        html = _with_own_pictures(
            frame.html.fill(_escaped((*values, *hrefs, *trimmings))), notice, links, reader
        )
        return Rendered(subject, html, frame.text.fill((*values, *urls, *trimmings)))

    def _tagged(
        self, letter: Letter, document: Document, urls: list[str], links: Links, delivery_id: UUID
    ) -> tuple[list[str], list[str]]:
        """The links for the text part, which shows where they lead, and for the HTML.

        A link to another site is counted only in a campaign, where the redirect can check it. One with
        a field names its campaign too, so that all readers' clicks count as one link's.
        """
        tagged = {url: with_utm(url, letter.template) for url in urls if links.is_own_page(url)}
        clicks = tagged
        if self._config.mail.track_clicks:
            outside = {url for url in urls if letter.writing and url not in tagged and url.startswith("http")}
            among = len(tagged) + len(outside)
            clicks = {url: links.click(delivery_id, target, among) for url, target in tagged.items()}
            if letter.writing:
                filled = {
                    url for url, link in zip(urls, document.links, strict=True) if sandbox.SLOT.search(link)
                }
                for url in outside | (filled & tagged.keys()):
                    clicks[url] = links.click(delivery_id, tagged.get(url, url), among, letter.template)
        return [tagged.get(url, url) for url in urls], [clicks.get(url, url) for url in urls]

    def _subject(self, letter: Letter, written: str) -> str:
        subject = shorten(one_line(written), LONGEST_SUBJECT)
        if not subject:
            raise RenderError(
                N_('%(template)s has no subject. Start the template with "Subject: …".'),
                template=letter.template,
            )
        prefix = self._config.mail.offer_prefix
        if letter.template in self._offers and not subject.startswith(prefix):
            subject = f"{prefix} {subject}"
        if letter.purpose == Purpose.SAMPLE:
            locale = self._config.school.locale
            # At the end, so that the reviewer's inbox shows the start as the member's will.
            subject += f" · {self._layout.words(locale)['preview']}"
            if letter.preview:
                subject += f" {formats.day(letter.preview.plan_date, locale, 'short_date')}"
        return subject

    def _banner(self, note: PreviewNote | None) -> str:
        """In the school's language, since it speaks to the reviewer and not to the member."""
        locale = self._config.school.locale
        words = self._layout.words(locale)
        if not (note and note.recipients):
            return words["banner"]
        when = written_time("datetime", note.send_at or note.plan_date, self._config.school.times_for(locale))
        plan = words["banner_plan"].replace("{count}", written_number(note.recipients, locale))
        return f"{words['banner']} {plan.replace('{when}', when)}"
