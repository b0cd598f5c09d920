"""A mail that someone wrote in the console: its text in each language, and the events that it shows."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from nhip.mail.plain import clean, one_line

LONGEST_SUBJECT = 150
LONGEST_PREHEADER = 200
LONGEST_BODY = 50_000
MAX_LANGUAGES = 20
NOTICE = "notice.written"
"""The template of a letter whose `data` is a `Writing`, so that it can wait in the outbox.

The dot keeps it apart from the names that a school may give its own templates."""

Language = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}$")]


class WrittenText(BaseModel):
    """A draft may leave any part empty. The body is CommonMark, and each part may hold fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    subject: Annotated[str, Field(max_length=LONGEST_SUBJECT), AfterValidator(one_line)] = ""
    preheader: Annotated[str, Field(max_length=LONGEST_PREHEADER), AfterValidator(one_line)] = ""
    body: Annotated[str, Field(max_length=LONGEST_BODY), AfterValidator(clean)] = ""

    @property
    def is_blank(self) -> bool:
        return not (self.subject or self.preheader or self.body)


class EventCard(BaseModel):
    """What a mail says of an event. It has no meeting link, since anyone may be forwarded the mail."""

    model_config = ConfigDict(frozen=True)

    id: str
    title: str
    starts_at: datetime
    all_day: bool = False
    place: str = ""
    online: bool = False
    url: str = ""
    group_id: int | None = None
    """Of the only group that may be shown the card."""
    full: bool = False

    def is_same(self, other: "EventCard") -> bool:
        """An event that fills up is still the one that was reviewed."""
        return self.model_copy(update={"full": other.full}) == other


class Author(BaseModel):
    """The mentor in whose name a mail goes, and to whom replies go."""

    model_config = ConfigDict(frozen=True)

    name: str | None
    email: str

    @model_validator(mode="before")
    @classmethod
    def _nameless_once_erased(cls, given: dict[str, str | None]) -> dict[str, str | None]:
        """Erasure leaves the word "erased" for both, and no reader should take that for a name."""
        return given if "@" in (given.get("email") or "") else given | {"name": None}

    @property
    def reply_to(self) -> str | None:
        """None once erasure has struck her address out."""
        return self.email if "@" in self.email else None


class Writing(BaseModel):
    model_config = ConfigDict(frozen=True)

    texts: dict[str, WrittenText]
    """By language."""
    events: tuple[EventCard, ...] = ()
    for_guests: bool = False
    """A notice whose readers may have no account. Any other notice's files need a sign-in."""
    for_class: bool = False
    """A notice whose pictures are only for those whom it concerns."""
    author: Author | None = None

    def language_for(self, *wanted: str | None) -> str | None:
        """The first wanted language that has a text, where `en` serves `en-GB`, or else any that has one."""
        written = [language for language, text in self.texts.items() if not text.is_blank]
        tags = [form for tag in wanted if tag for form in (tag, tag.partition("-")[0])]
        return next((tag for tag in (*tags, *sorted(written)) if tag in written), None)
