"""Lays a document out as HTML and as text, with its slots still open."""

import re
import tomllib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import css_inline
from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

from nhip.base.i18n import N_, fallbacks, word
from nhip.config.school import School
from nhip.mail import parts
from nhip.mail.colours import palette
from nhip.mail.errors import RenderError
from nhip.mail.markup import Document
from nhip.mail.sandbox import SLOT, slot
from nhip.mail.sources import LAYOUT, Sources

WORDS = {
    "greeting": N_("Hi {name},"),
    "greeting_without_name": N_("Hello,"),
    "why": N_("You get this mail because you signed up with {school}."),
    "prefs": N_("Choose what you get"),
    "unsubscribe": N_("Unsubscribe"),
    "got_it": N_("Tell us that you have seen this"),
    "please_confirm": N_("Please confirm that you have seen this."),
    "answer": N_("Read and answer"),
    "answer_by": N_("Answer by {day}."),
    "guardians_answer": N_("A guardian answers for each child."),
    "preview": N_("preview"),
    "banner": N_("This is a preview for reviewers."),
    "banner_plan": N_("Planned recipients: {count}, from {when}."),
}


class Shape(NamedTuple):
    """All that two mails must have in common to share a frame."""

    document: Document
    locale: str
    value_count: int
    live_links: tuple[bool, ...]
    engagement: bool
    sample: bool
    pixel: bool


class Trimmings(NamedTuple):
    """What the layout adds to a template. Their slots follow those of the values and of the links."""

    subject: str
    prefs: str
    unsubscribe: str
    banner: str
    pixel: str


class Stencil:
    def __init__(self, text: str) -> None:
        self._parts = SLOT.split(text)
        self.slots = [int(number) for number in self._parts[1::2]]

    def fill(self, values: Sequence[str]) -> str:
        parts = self._parts.copy()
        parts[1::2] = [values[number] for number in self.slots]
        return "".join(parts)


class Frame(NamedTuple):
    html: Stencil
    text: Stencil


@lru_cache(maxsize=32)
def _compiled(name: str, source: str) -> Template:
    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, autoescape=".html" in name, trim_blocks=True, lstrip_blocks=True
    )
    return Template.from_code(environment, environment.compile(source, name, name), environment.globals)


class Layout:
    def __init__(self, sources: Sources, school: School) -> None:
        self._sources = sources
        self._school = school.model_dump(include={"name", "postal_address", "logo_url"})
        self._colours = palette(school.colour)
        self.words = lru_cache(maxsize=None)(self._words)
        self.frame = lru_cache(maxsize=1024)(self._frame)

    def _words(self, locale: str) -> dict[str, str]:
        """The layout's words, with those that the school changed in its own `layout/<language>.toml`."""
        words = {key: word(text, locale) for key, text in WORDS.items()}
        for tag in reversed(fallbacks(locale)):
            if (name := f"{LAYOUT}/{tag}.toml") in self._sources:
                try:
                    words |= tomllib.loads(self._sources[name])
                except tomllib.TOMLDecodeError as error:
                    raise RenderError(
                        N_("%(file)s is not valid TOML: %(cause)s."), file=name, cause=error
                    ) from None
        return words

    def _render(self, file: str, variables: dict[str, object]) -> str:
        name = f"{LAYOUT}/{file}"
        return _compiled(name, self._sources[name]).render(variables)

    def _frame(self, shape: Shape) -> Frame:
        return Frame(*map(Stencil, self._lay_out(shape)))

    def part(self, shape: Shape) -> Frame:
        """The document's blocks with no mail around them."""
        marked = parts.between_marks(shape.document)
        html, text = self._lay_out(shape._replace(document=marked))
        return Frame(Stencil(parts.cut_out(html, is_html=True)), Stencil(parts.cut_out(text, is_html=False)))

    def _lay_out(self, shape: Shape) -> tuple[str, str]:
        first = shape.value_count + len(shape.live_links)
        trimmings = Trimmings(*(slot(first + n) for n in range(len(Trimmings._fields))))
        variables = {
            **trimmings._asdict(),
            "mail": shape.document,
            "hrefs": [slot(shape.value_count + n) if live else "" for n, live in enumerate(shape.live_links)],
            "banner": trimmings.banner if shape.sample else "",
            "pixel": trimmings.pixel if shape.pixel else "",
            "engagement": shape.engagement,
            "locale": shape.locale,
            "school": self._school,
            "colours": self._colours,
            "words": {
                key: text.replace("{school}", self._school["name"])
                for key, text in self.words(shape.locale).items()
            },
        }
        html = css_inline.inline(
            re.sub(r"\n\s+", "\n", self._render("mail.html.jinja", variables)),
            extra_css=self._render("style.css.jinja", variables),
            style_tags="keep",
            link_tags="remove",
        )
        text = re.sub(r"\n{3,}", "\n\n", self._render("mail.txt.jinja", variables)).strip() + "\n"
        if shape.engagement and not (trimmings.unsubscribe in html and trimmings.unsubscribe in text):
            raise RenderError(N_("layout/ leaves out the unsubscribe link. Put {{ unsubscribe }} back."))
        return html, text
