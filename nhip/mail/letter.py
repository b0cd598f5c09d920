"""A mail before it is rendered, and after."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import UUID

from nhip.mail.writing import Writing

ROUNDUP = "roundup"


class Purpose(StrEnum):
    ENGAGEMENT = "engagement"
    SAMPLE = "sample"
    """An engagement mail as the reviewers get it."""
    DIGEST = "digest"
    TRANSACTIONAL = "transactional"


class Recipient(NamedTuple):
    address_id: int
    public_id: UUID
    email: str
    name: str | None = None
    """Whom the mail greets. A sample goes to a reviewer's address under the member's name."""
    locale: str | None = None
    timezone: str | None = None
    """The zone to write times in, if not the school's."""
    given_name: str | None = None
    """What the greeting uses. Left out, it is taken from the name."""


class PreviewNote(NamedTuple):
    """What a sample's banner tells the reviewer."""

    plan_date: date
    recipients: int = 0
    send_at: datetime | None = None


class MailedQuestion(NamedTuple):
    notice_id: int
    texts: Mapping[str, str]
    """By language."""
    language: str
    """The one that it was asked in."""
    last_day: date
    only_seen: bool
    may_answer: bool = False


class Attachment(NamedTuple):
    filename: str
    content_type: str
    content: bytes


class Part(NamedTuple):
    """A mail that is set inside another, for the same recipient."""

    template: str
    data: Mapping[str, Any]
    writing: Writing | None = None


@dataclass(slots=True)
class Letter:
    template: str
    recipient: Recipient
    data: Mapping[str, Any]
    purpose: Purpose = Purpose.TRANSACTIONAL
    sender: str = "hello"
    community: str | None = None
    sender_domain: str | None = None
    ref: str | None = None
    plan_date: date | None = None
    preview: PreviewNote | None = None
    attachments: Sequence[Attachment] = ()
    writing: Writing | None = None
    """Rendered in place of a template. `template` then only names the mail."""
    own_fields: Mapping[str, str] = field(default_factory=dict)
    """The recipient's values for the school's own fields in a written text, as under `field:grade`."""
    alert_id: int | None = None
    """Adds the button that leads to this alert's "Got it"."""
    question: MailedQuestion | None = None
    parts: Sequence[Part] = ()
    """The template's `parts`, each with a `subject` and a `body`. One that does not fit has no body."""
    welcome_id: UUID | None = None
    """Signed into `links.welcome` as the mail goes, so that no stored letter can sign anyone in."""
    despite_suppression: bool = False
    """For a colleague's sign-in code: she has to get in to lift a mistaken suppression."""


class Sender(NamedTuple):
    email: str
    name: str


class Rendered(NamedTuple):
    subject: str
    html: str
    text: str


class Message(NamedTuple):
    delivery_id: UUID
    from_email: str
    to: str
    subject: str
    raw: bytes
    """ASCII lines, each ended by CRLF."""
