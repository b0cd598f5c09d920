"""What the file of a provider of texts is given, and what it returns."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

import httpx2

from nhip.base.i18n import N_
from nhip.config.feedback import EXAMPLE_SECRET
from nhip.config.sms import Sms
from nhip.sending.providers.webhook import NotAuthenticError, WebhookCall
from nhip.sending.texts.failures import Failure, TextOutcome, TextRefused
from nhip.sending.texts.keywords import Keyword

BY_STATUS = {401: Failure.LOGIN, 402: Failure.ACCOUNT, 403: Failure.LOGIN, 404: Failure.LOGIN}
"""What a refusal means where the provider gives no code that is known."""


@dataclass(frozen=True, slots=True)
class OutgoingText:
    delivery_id: UUID
    number: str = field(repr=False)
    body: str = field(repr=False)
    seconds: int
    """After this long it is of no use, and the provider is to drop it."""


@dataclass(frozen=True)
class TextWebhookCall(WebhookCall):
    url: str
    """The public one, with its query."""


@dataclass(frozen=True, slots=True)
class Report:
    """News of a text: it has left the provider, has been delivered, or was refused."""

    provider_id: str
    delivery_id: UUID | None
    is_delivered: bool = False
    refused: TextRefused | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    id: str
    number: str = field(repr=False)
    """As the provider writes it."""
    keyword: Keyword
    sent_at: datetime | None = None


@dataclass(frozen=True)
class TextProvider:
    title: str
    url: str
    post: Callable[[httpx2.AsyncClient, Sms, OutgoingText, str], Awaitable[httpx2.Response]]
    """Its last argument is the URL of our webhook."""
    read_answer: Callable[[httpx2.Response, OutgoingText], TextOutcome]
    """It is given no 429 and no 5xx."""
    read_webhook: Callable[[Sms, TextWebhookCall], Report | Reply | None]
    """Raises NotAuthenticError. None is an event that changes nothing."""
    list_replies: Callable[[httpx2.AsyncClient, Sms, datetime], Awaitable[list[Reply]]]
    """Each STOP and START since that time."""
    look_up_time: Callable[[httpx2.AsyncClient, Sms, str], Awaitable[datetime]] | None = None
    """For a provider whose webhook does not say when a reply was sent."""
    register: Callable[[httpx2.AsyncClient, str], Awaitable[None]] | None = None
    """For a provider that learns of our webhook only through its API."""
    acknowledgement: tuple[str, str] = ("{}", "application/json")
    """The body and the type of the answer that its webhook expects."""


def check_signature(secret: str, given: str, sign: Callable[[bytes], str]) -> None:
    # The starter file's example is known to everyone.
    if not secret or secret == EXAMPLE_SECRET:
        raise NotAuthenticError(N_("This webhook is off. Fill in [sms] in nhip.toml."))
    if not hmac.compare_digest(given.encode(errors="replace"), sign(secret.encode()).encode()):
        raise NotAuthenticError(N_("The signature is missing or wrong. Check [sms] and school.public_url."))


def delivery_id_in(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
