"""Signed links. The signature is the identity, so these pages need no session.

A signature covers its purpose, so one taken from a click link cannot unsubscribe anyone.
"""

import hmac
import re
from base64 import b32decode, b32encode, urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import parse_qs, unquote, urlencode, urlsplit
from uuid import UUID

from nhip.base.i18n import N_
from nhip.config import Config
from nhip.config.secrets import Secrets
from nhip.mail.destinations import usable
from nhip.mail.errors import BadLink, ExpiredLink

__all__ = [
    "ALERT_PATH",
    "PATH",
    "WELCOME_PATH",
    "AlertLink",
    "BadLink",
    "CampaignReview",
    "ExpiredLink",
    "HoldLink",
    "Links",
]

PATH = "/api/system/email"
ALERT_PATH = "/a"
WELCOME_PATH = "/welcome"
HOLD_EXPIRES_AT_HOUR = 23
# An alert's token is short, for a text: its ids in 7 bytes, and 8 of signature.
_ID_BYTES, _CONTACT_BITS = 7, 33

Query = Mapping[str, str]


class HoldLink(NamedTuple):
    day: date
    kind: str
    """A kind, or "*" for the whole day."""
    reviewer: str


class CampaignReview(NamedTuple):
    campaign_id: int
    revision: int
    reviewer: str


class AlertLink(NamedTuple):
    alert_id: int
    channel: Literal["mail", "text"]
    contact_id: int
    """An address's id or a number's."""


def _alert_token(key: bytes, ids: bytes) -> str:
    return b32encode(ids + hmac.digest(key, b"alert|" + ids, "sha256")[:8]).decode().lower()


def _encode(raw: bytes) -> str:
    return urlsafe_b64encode(raw).rstrip(b"=").decode()


def _signature(key: bytes, parts: tuple[str, ...]) -> str:
    return _encode(hmac.digest(key, "|".join(parts).encode(errors="replace"), "sha256")[:18])


def _bad() -> BadLink:
    return BadLink(N_("This link is incomplete or was changed. Open it again from the mail."))


def _target(query: Query) -> str:
    if url := usable(urlsafe_b64decode(query.get("u", "") + "==").decode()):
        return url
    raise _bad()


class Links:
    def __init__(self, config: Config, secrets: Secrets) -> None:
        self._config = config
        self._keys = [key.encode() for key in secrets.signing_keys]
        self.is_own_page = lru_cache(maxsize=4096)(self._is_own_page)
        self.base = (usable(config.school.public_url) or "") + PATH
        self._events = self.base.removesuffix(PATH) + "/events/"

    def _is_own_page(self, url: str) -> bool:
        """A page on one of the school's sites. An API's address, such as a signed link of ours, is none."""
        if url.startswith(self._events):
            return True
        if not self._config.links.owns(url) or url.startswith(self.base):
            return False
        return not urlsplit(url).path.startswith("/api/")

    def preview(self, what: str) -> str:
        return f"{self.base}/__recipient__/{what}"

    def prefs(self, public_id: UUID) -> str:
        return f"{self.base}/prefs?u={public_id.hex}&s={self._sign('prefs', public_id.hex)}"

    def read_prefs(self, query: Query) -> UUID:
        self._verify(query.get("s"), "prefs", query.get("u", ""))
        return UUID(query["u"])

    def unsubscribe(self, public_id: UUID) -> str:
        return f"{self.base}/unsubscribe?u={public_id.hex}&t={self._sign('unsubscribe', public_id.hex)}"

    def read_unsubscribe(self, query: Query) -> UUID:
        self._verify(query.get("t"), "unsubscribe", query.get("u", ""))
        return UUID(query["u"])

    def reconnect(self, public_id: UUID, answer: bool) -> str:
        word = "yes" if answer else "no"
        signature = self._sign("reconnect", public_id.hex, word)
        return f"{self.base}/reconnect?u={public_id.hex}&a={word}&s={signature}"

    def read_reconnect(self, query: Query) -> tuple[UUID, bool]:
        self._verify(query.get("s"), "reconnect", query.get("u", ""), query.get("a", ""))
        return UUID(query["u"]), query["a"] == "yes"

    def personal(self, url: str, public_id: UUID) -> str:
        """Signs a link to an event's hosted page, so that its reader can book. Others stay as given."""
        if not url.startswith(self._events) or "#" in url:
            return url
        slug, _, query = url.removeprefix(self._events).partition("?")
        signature = self._sign("seat", public_id.hex, unquote(slug), parse_qs(query).get("e", [""])[-1])
        return f"{url}{'&' if query else '?'}u={public_id.hex}&s={signature}"

    def impersonal(self, url: str) -> str:
        """The link as it was before `personal`, which is safe to store and to count."""
        return re.sub(r"(?<=[?&])u=\w+&s=[\w-]+&?", "", url) if url.startswith(self._events) else url

    def read_seat(self, slug: str, query: Query) -> UUID:
        self._verify(query.get("s"), "seat", query.get("u", ""), slug, query.get("e", ""))
        return UUID(query["u"])

    def class_reminders(self, public_id: UUID) -> str:
        return f"{self.base}/class-reminders?u={public_id.hex}&s={self._sign('reminders', public_id.hex)}"

    def read_class_reminders(self, query: Query) -> UUID:
        self._verify(query.get("s"), "reminders", query.get("u", ""))
        return UUID(query["u"])

    def posts_at_once(self, public_id: UUID) -> str:
        return f"{self.base}/posts-at-once?u={public_id.hex}&s={self._sign('posts', public_id.hex)}"

    def read_posts_at_once(self, query: Query) -> UUID:
        self._verify(query.get("s"), "posts", query.get("u", ""))
        return UUID(query["u"])

    def picture_query(self, name: str, public_id: UUID) -> str:
        """What follows the address of a class's picture in one reader's mail."""
        return f"?u={public_id.hex}&s={self._sign('picture', public_id.hex, name)}"

    def read_picture(self, name: str, query: Query) -> UUID:
        self._verify(query.get("s"), "picture", query.get("u", ""), name)
        return UUID(query["u"])

    def welcome(self, welcome_id: UUID) -> str:
        signature = self._sign("welcome", welcome_id.hex)
        return f"{self.base.removesuffix(PATH)}{WELCOME_PATH}?w={welcome_id.hex}&s={signature}"

    def read_welcome(self, query: Query) -> UUID:
        self._verify(query.get("s"), "welcome", query.get("w", ""))
        return UUID(query["w"])

    def question(self, notice_id: int, public_id: UUID) -> str:
        signature = self._sign("question", str(notice_id), public_id.hex)
        return f"{self.base}/question/{notice_id}?u={public_id.hex}&s={signature}"

    def read_question(self, notice_id: int, query: Query) -> UUID:
        self._verify(query.get("s"), "question", str(notice_id), query.get("u", ""))
        return UUID(query["u"])

    def alert(self, alert_id: int, channel: Literal["mail", "text"], contact_id: int) -> str:
        ids = ((alert_id * 2 + (channel == "text") << _CONTACT_BITS) + contact_id).to_bytes(_ID_BYTES)
        return f"{self.base.removesuffix(PATH)}{ALERT_PATH}/{_alert_token(self._keys[0], ids)}"

    def read_alert(self, token: str) -> AlertLink:
        if not re.fullmatch("[a-zA-Z2-7]{24}", token):
            raise _bad()
        ids = b32decode(token, casefold=True)[:_ID_BYTES]
        if not any(hmac.compare_digest(token.lower(), _alert_token(key, ids)) for key in self._keys):
            raise _bad()
        head, contact_id = divmod(int.from_bytes(ids), 1 << _CONTACT_BITS)
        return AlertLink(head // 2, "text" if head % 2 else "mail", contact_id)

    def hold(self, day: date, kind: str, reviewer_index: int) -> str:
        expiry = str(int(self._config.school.at(day, HOLD_EXPIRES_AT_HOUR).timestamp()))
        reviewer = self._config.review.reviewers[reviewer_index]
        signature = self._sign("hold", day.isoformat(), kind, reviewer, expiry)
        query = urlencode({"d": day, "k": kind, "r": reviewer_index, "e": expiry, "s": signature})
        return f"{self.base}/plan/hold?{query}"

    def read_hold(self, query: Query, now: datetime) -> HoldLink:
        """The reviewer's address is what is signed, so the link outlives a reordering but not a removal."""
        day, kind, expiry = (query.get(key, "") for key in "dke")
        for reviewer in self._config.review.reviewers:
            if self._signed(query.get("s"), ("hold", day, kind, reviewer, expiry)):
                if now.timestamp() > int(expiry):
                    raise ExpiredLink(
                        N_("The plan for %(day)s is over, so there is nothing left to hold."), day=day
                    )
                return HoldLink(date.fromisoformat(day), kind, reviewer)
        raise _bad()

    def campaign(self, action: str, campaign_id: int, revision: int, reviewer: str) -> str:
        """A reviewer's link to `approve` or `hold` one revision."""
        signature = self._sign("campaign", action, str(campaign_id), str(revision), reviewer)
        return f"{self.base}/campaign/{action}?c={campaign_id}&v={revision}&s={signature}"

    def read_campaign(self, action: str, query: Query) -> CampaignReview:
        """The link is good for as long as its address is a reviewer's."""
        campaign_id, revision = query.get("c", ""), query.get("v", "")
        for reviewer in self._config.review.reviewers:
            if self._signed(query.get("s"), ("campaign", action, campaign_id, revision, reviewer)):
                return CampaignReview(int(campaign_id), int(revision), reviewer)
        raise _bad()

    def click(self, delivery_id: UUID, url: str, among: int = 1, campaign: str | None = None) -> str:
        """`among` is how many such links the mail has: whoever fetches them all at once is a scanner.

        A link to another site names the kind of the `campaign` whose text holds it.
        """
        delivery, target = str(delivery_id), _encode(url.encode())
        start = f"{self.base}/c/{delivery}?u={target}&n={among}"
        if campaign:
            return f"{start}&k={campaign}&s={self._sign('outside', delivery, target, campaign)}"
        return f"{start}&s={self._sign('click', delivery, target)}"

    def read_click(self, delivery: str, query: Query) -> tuple[UUID, str]:
        self._verify(query.get("s"), "click", delivery, query.get("u", ""))
        # Even a leaked key must not turn the school's host into an open redirect.
        if not self.is_own_page(url := _target(query)):
            raise _bad()
        return UUID(delivery), url

    def read_outside_click(self, delivery: str, query: Query) -> tuple[UUID, str]:
        """The caller must still find the link in the text of the campaign `k`."""
        self._verify(query.get("s"), "outside", delivery, query.get("u", ""), query.get("k", ""))
        return UUID(delivery), _target(query)

    def pixel(self, delivery_id: UUID) -> str:
        delivery = str(delivery_id)
        return f"{self.base}/o/{delivery}?s={self._sign('open', delivery)}"

    def read_pixel(self, delivery: str, query: Query) -> UUID:
        self._verify(query.get("s"), "open", delivery)
        return UUID(delivery)

    def _sign(self, *parts: str) -> str:
        return _signature(self._keys[0], parts)

    def _signed(self, signature: str | None, parts: tuple[str, ...]) -> bool:
        given = (signature or "").encode(errors="replace")
        return any(hmac.compare_digest(given, _signature(key, parts).encode()) for key in self._keys)

    def _verify(self, signature: str | None, *parts: str) -> None:
        if not self._signed(signature, parts):
            raise _bad()
