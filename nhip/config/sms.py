"""The provider of text messages, and the limits on them."""

import ipaddress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from nhip.base import phones
from nhip.base.errors import BadValueError
from nhip.base.i18n import N_
from nhip.config.feedback import EXAMPLE_SECRET
from nhip.config.mail import is_loopback
from nhip.config.section import BaseUrl, Section


def is_local(url: str) -> bool:
    """Whether the host is this machine, or an address on its own network."""
    try:
        return ipaddress.ip_address(urlsplit(url).hostname or "").is_private
    except ValueError:
        return is_loopback(url)


def _api_url(url: str) -> str:
    parts = urlsplit(url)
    # The Android app's own server has no certificate.
    if not (parts.scheme == "https" or is_local(url)) or parts.username or parts.query or parts.fragment:
        raise BadValueError(N_("write an https:// address with no login, or http:// on your own network"))
    return url


class Sms(Section):
    """Text messages, for closures and urgent notices."""

    provider: Literal["twilio", "android_gateway"] | None = Field(
        None, description="twilio or android_gateway. Left out, there are no texts.", examples=["twilio"]
    )
    url: Annotated[BaseUrl, AfterValidator(_api_url)] | None = Field(
        None,
        description="The base of its API, if not the provider's own. A rehearsal needs a loopback one.",
        examples=["https://api.twilio.com"],
    )
    account: str = Field(
        "", description="Twilio's Account SID, or the gateway's user name.", examples=["AC" + "0" * 32]
    )
    token: str = Field(
        "",
        repr=False,
        description="Twilio's Auth Token, or the gateway's password.",
        examples=[EXAMPLE_SECRET],
    )
    sender: str = Field(
        "",
        description="Twilio's number, brand name or Messaging Service SID. The gateway needs none.",
        examples=["+12025550100"],
    )
    signing_key: str = Field(
        "",
        repr=False,
        description="The key with which the gateway signs its webhooks. Left out, it is the token.",
        examples=[EXAMPLE_SECRET],
    )
    countries: tuple[Annotated[str, AfterValidator(phones.checked_region)], ...] = Field(
        (),
        description="The countries whose numbers are texted. Left out, it is the school's region.",
        examples=[["US", "CA"]],
    )
    per_minute: int = Field(60, ge=1, le=6000, description="The pace, which all workers share.")
    daily_limit: int = Field(2000, ge=1, description="The most texts on one day. The rest wait.")
    timeout: float = Field(
        20, gt=0, le=60, description="Seconds to wait for the provider's answer. Then the text is in doubt."
    )

    @model_validator(mode="after")
    def _has_a_login(self) -> Self:
        needed = {None: (), "twilio": ("account", "token", "sender")}.get(self.provider, ("account", "token"))
        if missing := [key for key in needed if not getattr(self, key)]:
            raise BadValueError(N_("this provider also needs %(keys)s"), keys=", ".join(missing))
        return self
