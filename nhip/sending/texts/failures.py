"""Why a text does not go, and whose fault that is."""

from dataclasses import dataclass
from enum import StrEnum

from nhip.sending.outcomes import Accepted, InDoubt


class Failure(StrEnum):
    STOPPED = "stopped"
    NO_CONSENT = "no_consent"
    COUNTRY = "country"
    BAD_NUMBER = "bad_number"
    UNDELIVERED = "undelivered"
    REFUSED = "refused"
    """For a reason that is not known. Several in a row are the account's fault."""
    TOO_FAST = "too_fast"
    UNREACHABLE = "unreachable"
    NO_ANSWER = "no_answer"
    LOGIN = "login"
    SENDER = "sender"
    ACCOUNT = "account"
    DAILY_LIMIT = "daily_limit"
    PHONE = "phone"
    """The gateway's phone could not send. Part of a long text may have gone."""
    NO_WEBHOOK = "no_webhook"
    """The provider would not register our webhook, so no STOP can reach us."""
    SIGNATURE = "signature"
    """The provider's reports fail our check, and so would a STOP."""
    UNREAD_REPLIES = "unread_replies"
    """A restore forgot the latest replies, and the provider does not list them."""


FINAL = frozenset({Failure.STOPPED, Failure.BAD_NUMBER, Failure.UNDELIVERED})
"""These end one number's text, and say nothing of the next."""
OF_THE_ACCOUNT = frozenset({Failure.UNREACHABLE, Failure.LOGIN, Failure.SENDER, Failure.ACCOUNT})
"""The text certainly reached nobody, and none will until this is mended."""
OF_THE_WEBHOOK = frozenset({Failure.NO_WEBHOOK, Failure.SIGNATURE})
"""These hold no text back."""


@dataclass(frozen=True, slots=True)
class TextRefused:
    failure: Failure
    detail: str = ""
    """The provider's code. Its words are not kept, since they quote the number."""


TextOutcome = Accepted | TextRefused | InDoubt
