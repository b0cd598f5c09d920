"""The kinds, campaigns and templates of one installation, as they stood at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from uuid import UUID

from nhip.base.db import Connection
from nhip.base.i18n import N_
from nhip.config import Config
from nhip.config.secrets import Secrets
from nhip.kinds import registry, revision
from nhip.kinds.base import Kind
from nhip.kinds.campaigns import store
from nhip.kinds.campaigns.kind import CampaignKind
from nhip.kinds.campaigns.model import SUBMITTED, Campaign
from nhip.kinds.fingerprint import fingerprint, schools_half
from nhip.kinds.home_files import HomeFiles
from nhip.mail import branding, own_templates, wording
from nhip.mail.branding import Branding
from nhip.mail.compose import Composer
from nhip.mail.errors import RenderError
from nhip.mail.letter import Letter, Message, Rendered, Sender
from nhip.mail.links import Links
from nhip.mail.render import PageText, Renderer
from nhip.mail.senders import Senders
from nhip.mail.sources import HOME_FOLDER, Sources
from nhip.mail.wording import Wording
from nhip.mail.writing import Writing
from nhip.policy.model import Category, KindClass


@dataclass(frozen=True)
class Stored:
    """The part of a catalog that is in PostgreSQL."""

    revision: int | None = None
    campaigns: Sequence[Campaign] = ()
    campaign_names: Mapping[str, str] = field(default_factory=dict)
    wording: Wording = field(default_factory=dict)
    branding: Branding = field(default_factory=Branding)

    @classmethod
    async def load(cls, conn: Connection) -> "Stored":
        # The number first: what is read after it may be newer, which only causes another load.
        number = await revision.current(conn)
        campaigns = await store.page(conn, statuses=SUBMITTED)
        return cls(
            number,
            campaigns,
            await store.names(conn),
            await wording.current(conn),
            await branding.current(conn),
        )


class Catalog:
    def __init__(self, home: Path, config: Config, stored: Stored = Stored()) -> None:
        self._config = config = stored.branding.over(config)
        self._stored = stored
        self.home = home
        self.school = config.school
        self.revision = stored.revision
        self.kinds = registry.load(home, config)
        """The automatic kinds, among which each day's planning chooses."""
        self.campaigns = {one.kind: CampaignKind.as_submitted(one) for one in stored.campaigns}
        self.sendable: Mapping[str, Kind] = {**self.kinds, **self.campaigns}
        self.files = Sources(home, {name: kind.folder for name, kind in self.kinds.items()})
        """The templates before the school's wording."""
        self._sources = self.files.reworded(stored.wording)
        self.own_templates, self.template_problems = own_templates.load(self._sources)
        self.classes: dict[str, tuple[KindClass, Category | None]] = {
            name: (own.kind_class, own.category) for name, own in self.own_templates.items()
        } | {name: (kind.rule.kind_class, kind.rule.category) for name, kind in self.kinds.items()}
        offers = {name for name, (kind_class, _) in self.classes.items() if kind_class is KindClass.OFFER}
        offers |= {one.kind for one in stored.campaigns if one.kind_class is KindClass.OFFER}
        self._offers = offers
        self._senders = Senders(config)
        self.reply_to = self._senders.reply_to
        self._renderer = Renderer(config, self._sources, offers)
        self.template_problems |= self._renderer.faults()
        self._composer = Composer(config, self._renderer, self._senders)
        # Nothing that is only looked at gets signed, so these keys are never used.
        self._unsigned = Links(config, Secrets.fresh())
        self._fingerprints: dict[tuple[str, str | None], str] = {}

    def render(self, letter: Letter) -> Rendered:
        """To look at: nothing is tracked, and the recipient's own links lead to the preview page."""
        return self._renderer.render(letter, self._unsigned)

    def page_text(self, letter: Letter, notice: Writing) -> PageText:
        return self._renderer.page_text(letter, notice, self._unsigned)

    def render_reworded(self, letter: Letter, trial: Wording) -> Rendered:
        """To look at, with this wording in place of what is stored for its files."""
        sources = self.files.reworded({**self._stored.wording, **trial})
        return Renderer(self._config, sources, self._offers).render(letter, self._unsigned)

    def compose(self, letter: Letter, links: Links, delivery_id: UUID, now: datetime) -> Message:
        return self._composer.compose(letter, links, delivery_id, now)

    def sender(self, key: str, community: str | None = None, domain: str | None = None) -> Sender:
        return self._senders.resolve(key, community, domain)

    def fingerprint(self, kind_name: str, sender_domain: str | None = None) -> str:
        if kind_name not in self.kinds:
            raise RenderError(N_("There is no kind %(name)s any more."), name=kind_name)
        if (key := (kind_name, sender_domain)) not in self._fingerprints:
            self._fingerprints[key] = fingerprint(
                self._config, self._sources, self.kinds[kind_name], sender_domain
            )
        return self._fingerprints[key]

    def campaign_fingerprint(self, kind: CampaignKind, sender_domain: str) -> str:
        """Covers what the school can change around the text, so an upgrade keeps an approval."""
        return schools_half(fingerprint(self._config, self._sources, kind, sender_domain))

    def titles(self, locale: str) -> dict[str, str]:
        """What pages call each kind, campaigns that are over included."""
        return {name: kind.title(locale) for name, kind in self.kinds.items()} | {
            **self._stored.campaign_names
        }


class Catalogs:
    """Keeps the present catalog. An edit to the home or to a campaign shows with no restart."""

    def __init__(self, home: Path, config: Config) -> None:
        self.home = home
        self._config = config
        self._files = HomeFiles(home / HOME_FOLDER, home / "kinds")
        self._stored = Stored()
        self._latest: Catalog | None = None

    async def current(self, conn: Connection) -> Catalog:
        """Costs one small query, unless something has changed."""
        if await revision.current(conn) != self._stored.revision:
            self._stored, self._latest = await Stored.load(conn), None
        return self.last_loaded()

    def last_loaded(self) -> Catalog:
        """The home's files as they are now, with what PostgreSQL held at the last call of `current`."""
        if self._files.have_changed() or self._latest is None:
            self._latest = None  # Should loading fail, the next call tries again.
            self._latest = Catalog(self.home, self._config, self._stored)
        return self._latest
