"""Turns the answers to `nhip init` into the values of a starter nhip.toml."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from babel.core import get_global
from babel.numbers import get_territory_currencies

from nhip.base import languages
from nhip.base.i18n import N_, Text, convention, word
from nhip.config import merge, placeholders
from nhip.config.mail import MAILBOX
from nhip.sending import providers

Values = dict[str, Any]

LONGEST_SENDER = 100
_SENDERS = {
    "learning": N_("Learning · %(school)s"),
    "events": N_("Events · %(school)s"),
    "founder": N_("Founder · %(school)s"),
    "library": N_("Library · %(school)s"),
    "pro": N_("Pro · %(school)s"),
}


@dataclass(frozen=True)
class Answers:
    """What `nhip init` was told. What is left out becomes a placeholder, or the preset's default."""

    name: str | None = None
    locale: str | None = None
    timezone: str | None = None
    domain: str | None = None
    admin: str | None = None
    url: str | None = None
    provider: Values = field(default_factory=dict)
    """The tables of nhip.toml that connect the relay, and the way back for bounces."""


def portal(answers: Answers) -> Values:
    """A school with a learning portal of its own: all the built-in kinds, with links to that portal."""
    values = _shared(answers, locale="vi", timezone="Asia/Ho_Chi_Minh")
    school = values["school"]
    senders = {
        key: {
            "mailbox": key,
            "name": Text(name, school=school["name"]).worded(school["locale"])[:LONGEST_SENDER],
        }
        for key, name in _SENDERS.items()
    }
    domain = values["mail"]["domains"][0]
    links = {"portal": f"https://learn.{domain}", "site": f"https://www.{domain}"}
    return merge(values, {"mail": {"senders": senders}, "links": links})


def general(answers: Answers) -> Values:
    """Any school: its own newsletters, notices and calendar, with links to the pages that Nhịp hosts."""
    values = _shared(answers, locale="en", timezone="UTC")
    domain = values["mail"]["domains"][0]
    return merge(
        values,
        {
            "first_settings": {
                "calendar_mail": True,
                "booking_mail": True,
                "mentor_tools": True,
                "weekly_summary": True,
                "review": "on_change",
                "strategy": "learned",
                "live_classes": ["relationship", "newsletter", "keep_in_touch"],
            },
            "school": {"languages": [values["school"]["locale"]]},
            "links": {"other_hosts": [domain, f"*.{domain}"]},
            "content": {"kinds": ["event_upcoming", "reconnect"]},
            "calendar": {"signs_of_life": True},
        },
    )


PRESETS: dict[str, Callable[[Answers], Values]] = {"general": general, "portal": portal}


def _shared(answers: Answers, *, locale: str, timezone: str) -> Values:
    # A zone that was asked for says where the school is, and so how its dates and money are written.
    country = get_global("zone_territories").get(answers.timezone or "")
    locale = answers.locale or locale
    if country and not convention("date", locale):  # A language with its own patterns needs no region.
        locale = languages.in_region(locale, country)
    name = answers.name or word(placeholders.SCHOOL_NAME, locale)
    admin = answers.admin or f"admin@{placeholders.DOMAIN}"
    reviewers = [admin] if answers.admin else [f"reviewer{n}@{placeholders.DOMAIN}" for n in (1, 2)]
    values: Values = {
        "school": {"name": name, "timezone": answers.timezone or timezone, "locale": locale},
        "review": {"reviewers": reviewers},
        "access": {"admins": [admin]},
        "https": {"proxy": "builtin"},
        "mail": {
            "domains": [answers.domain or placeholders.DOMAIN],
            "senders": {"hello": {"mailbox": "hello", "name": name}},
            "offer_prefix": word(N_("[Ad]"), locale),
        },
    }
    if answers.url:
        values["school"]["public_url"] = answers.url
    if currencies := get_territory_currencies(country or languages.cldr(locale).territory or ""):
        values["content"] = {"currency": currencies[0]}
    smtp = answers.provider.get("smtp", {})
    mailbox, _, domain = unquote(urlsplit(smtp.get("url", "")).username or "").lower().partition("@")
    if (
        domain == answers.domain
        and re.fullmatch(MAILBOX, mailbox)
        and providers.of(smtp["url"]).sends_as_login
    ):
        values["mail"]["senders"]["hello"]["mailbox"] = mailbox
    return merge(values, answers.provider)
