"""nhip.toml: what an operator fixes on disk, and HTTP can never change."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from nhip.base.errors import BadValueError, NhipError
from nhip.base.i18n import N_
from nhip.base.validation import describe
from nhip.config.access import AccessConfig
from nhip.config.backup import Backup
from nhip.config.calendar import Calendar
from nhip.config.feedback import Feedback
from nhip.config.https import Https
from nhip.config.links import ContentConfig, LinkTable, event_path
from nhip.config.mail import Dkim, MailSection, OAuth, Smtp, is_loopback
from nhip.config.policy import PolicyNumbers
from nhip.config.privacy import Privacy
from nhip.config.review import ReviewConfig
from nhip.config.school import School
from nhip.config.secrets import Secrets
from nhip.config.section import Section
from nhip.config.services import Services
from nhip.config.sms import Sms

CONFIG_FILE = "nhip.toml"
SECRETS_FILE = "secrets.toml"
ENVIRONMENT = {
    "NHIP_DATABASE_URL": ("services", "database_url"),
    "NHIP_TEMPORAL_ADDRESS": ("services", "temporal_address"),
    "NHIP_TEMPORAL_NAMESPACE": ("services", "temporal_namespace"),
    "NHIP_TEMPORAL_API_KEY": ("services", "temporal_api_key"),
    "NHIP_SMTP_URL": ("smtp", "url"),
    "NHIP_SMTP_TRANSACTIONAL_URL": ("smtp", "transactional_url"),
    "NHIP_SMS_TOKEN": ("sms", "token"),
    "NHIP_BACKUP_REPOSITORY": ("backup", "repository"),
    "NHIP_REHEARSAL": ("rehearsal",),
    "NHIP_REHEARSAL_WAITS": ("rehearsal_waits",),
}

S = TypeVar("S", bound=Section)


class Config(Section):
    rehearsal: bool = Field(
        False, description="No Schedule, a clock that can be moved, and loopback mail only."
    )
    rehearsal_waits: bool = Field(False, description="Whether a rehearsal keeps the pace and back-off waits.")
    first_settings: dict[str, Any] = Field(
        {},
        description="The values that settings start with. Once one is stored, only the console and "
        "`nhip settings` change it.",
        examples=[{"calendar_mail": True}],
    )
    school: School
    review: ReviewConfig
    mail: MailSection
    links: LinkTable = Field(default_factory=lambda: LinkTable())
    access: AccessConfig = Field(default_factory=lambda: AccessConfig())
    services: Services = Field(default_factory=lambda: Services())
    https: Https = Field(default_factory=lambda: Https())
    smtp: Smtp = Field(default_factory=lambda: Smtp())
    oauth: OAuth = Field(default_factory=lambda: OAuth())
    dkim: Dkim = Field(default_factory=lambda: Dkim())
    content: ContentConfig = Field(default_factory=lambda: ContentConfig())
    feedback: Feedback = Field(default_factory=lambda: Feedback())
    sms: Sms = Field(default_factory=lambda: Sms())
    calendar: Calendar = Field(default_factory=lambda: Calendar())
    privacy: Privacy = Field(default_factory=lambda: Privacy())
    backup: Backup = Field(default_factory=lambda: Backup())
    policy: PolicyNumbers = Field(default_factory=lambda: PolicyNumbers())
    # Not a key of the file: `load` sets it when the relay is the local stack's Mailpit.
    _has_relay: bool = True
    _has_local_database: bool = False

    @model_validator(mode="before")
    @classmethod
    def _own_pages_by_default(cls, given: Any) -> Any:
        match given:
            case {"school": {"public_url": str(url)}} if url:
                return merge({"links": {"portal": url, "site": url}}, given)
        return given

    @model_validator(mode="after")
    def _rehearsal_texts_nobody(self) -> Self:
        if self.rehearsal and self.sms.provider and not is_loopback(self.sms.url):
            raise BadValueError(N_("a rehearsal sends no real texts, so sms.url must be on this machine"))
        return self

    @property
    def has_portal(self) -> bool:
        """Whether members sign in to an app of the school's own, which reports their visits and orders."""
        return self.links.portal != self.school.public_url

    @property
    def has_relay(self) -> bool:
        return self._has_relay and self.smtp.url is not None

    @property
    def has_local_database(self) -> bool:
        return self._has_local_database

    @property
    def can_deliver(self) -> bool:
        return self.rehearsal or self.has_relay

    @property
    def waits(self) -> bool:
        return not self.rehearsal or self.rehearsal_waits

    def event_url(self, slug: str, segment: str = "account", event_id: str | None = None) -> str:
        """An event's page: the school's own if [links] names one, and otherwise the one that Nhịp hosts."""
        named = self.links.model_fields_set
        if "event" in named or (segment == "legacy" and "event_legacy" in named):
            return self.links.url("event", segment, slug=slug)
        return self.school.public_url + event_path(slug, event_id)


def load(
    home: Path, local: Mapping[str, Any] | None = None, environ: Mapping[str, str] = os.environ
) -> Config:
    """The environment overrides the file, and the file overrides `local`, the local stack's addresses."""
    path = home / CONFIG_FILE
    given = _read(path)
    overridden = []
    for name, keys in ENVIRONMENT.items():
        if value := environ.get(name):
            overridden.append(name)
            given = merge(given, {keys[0]: {keys[1]: value} if keys[1:] else value})
    source = f"{path} (with {', '.join(overridden)} from the environment)" if overridden else path
    config = _validate(Config, merge(local or {}, given), source)
    config._has_relay = "url" in given.get("smtp", {})
    config._has_local_database = "database_url" not in given.get("services", {})
    return config


def load_secrets(home: Path) -> Secrets:
    return _validate(Secrets, _read(home / SECRETS_FILE), home / SECRETS_FILE)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise NhipError(
            N_("There is no %(path)s. Run `nhip init`, or set NHIP_HOME to the right folder."), path=path
        ) from None
    except UnicodeDecodeError:
        raise NhipError(N_("%(path)s is not in UTF-8. Save it again in that encoding."), path=path) from None
    except tomllib.TOMLDecodeError as error:
        raise NhipError(
            N_("%(path)s is not valid TOML: %(cause)s. Correct that line."), path=path, cause=error
        ) from None


def _validate(model: type[S], values: dict[str, Any], source: object) -> S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise NhipError(N_("Correct %(file)s: %(cause)s"), file=source, cause=describe(error)) from None
