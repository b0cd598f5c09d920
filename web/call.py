"""What a handler is given: the request, who made it, and the ways to answer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any
from urllib.parse import quote, unquote

from pydantic import ValidationError
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from temporalio.client import Client

from nhip.access.callers import Caller
from nhip.base import audit, i18n, languages
from nhip.base.db import Connection
from nhip.base.formats import Times
from nhip.base.i18n import N_, Text
from nhip.base.permissions import Permission, Scope
from nhip.base.validation import field_problems
from nhip.config import Config
from nhip.config.school import School
from nhip.kinds import registry
from nhip.mail.branding import Branding
from nhip.runtime import Runtime
from web.errors import HttpError
from web.navigation import menu
from web.rendering import environment
from web.routing import Access, AnyRoute

LANGUAGE_COOKIE = "nhip_lang"
NOTICE_COOKIE = "nhip_notice"


@dataclass
class Call:
    request: Request
    route: AnyRoute
    runtime: Runtime
    temporal_client: Client | None
    visitor: Caller | None = None
    """Who is signed in, if anyone. Always None on a signed route."""
    branding: Branding = field(default_factory=Branding)
    person_locale: str | None = None
    person_timezone: str | None = None
    audit_detail: dict[str, Any] = field(default_factory=dict)
    """What a handler adds to the audit log's entry for this write."""
    audit_change: audit.AuditChange = field(default_factory=audit.AuditChange)
    audited: bool = False
    afterwards: BackgroundTask | None = None
    """Runs once the answer has gone out."""
    cookies: list[tuple[str, str, int]] = field(default_factory=list)

    @property
    def config(self) -> Config:
        return self.runtime.config

    @property
    def school(self) -> School:
        """On a page, with the look and the languages that were chosen in the console."""
        return self.branding.over(self.config).school

    @property
    def caller(self) -> Caller:
        if self.visitor is None:
            raise HttpError(401, "unauthenticated", N_("Sign in, or send a bearer token."))
        return self.visitor

    @property
    def scope(self) -> Scope:
        """The caller's rights on this route. A stranger's allow nothing."""
        if self.visitor is None:
            return Scope("")
        role, access = self.visitor.scope, self.route.access
        as_mentor = access is Access.MENTOR or (self.route.mentors and access not in role.permissions)
        if teaching := self.visitor.teaching:
            return teaching if as_mentor else replace(role, teaching=teaching if self.route.mentors else None)
        return role

    @property
    def client(self) -> str:
        """The IP address that the request came from."""
        return self.request.client.host if self.request.client else ""

    @property
    def temporal(self) -> Client:
        if self.temporal_client is None:
            raise HttpError(503, "unavailable", N_("This web process has no connection to Temporal."))
        return self.temporal_client

    @property
    def chosen_locale(self) -> str | None:
        wishes = (self.request.query_params.get("lang"), self.request.cookies.get(LANGUAGE_COOKIE))
        return next((wish for wish in wishes if wish in self._languages or wish in i18n.installed()), None)

    @property
    def locale(self) -> str:
        return self.config.school.locale_for(self.chosen_locale or self.person_locale)

    @property
    def wording(self) -> str:
        """The tag that strings are worded by. A school with no portal has teachers and students."""
        return self.locale if self.config.has_portal else self.locale + i18n.SCHOOL_TERMS

    @property
    def times(self) -> Times:
        """Writes moments for this reader. The console keeps to the school's zone, as its forms do."""
        in_console = self.request.url.path.startswith("/admin")
        return self.config.school.times_for(self.locale, None if in_console else self.person_timezone)

    @property
    def _languages(self) -> list[str]:
        """What the language switch offers: the school's languages and the reader's own, each once."""
        tags = filter(None, (*self.school.offered_languages, self.person_locale))
        return [
            tag
            for base, tag in {languages.base(tag): tag for tag in tags}.items()
            if base in i18n.installed()
        ]

    def gettext(self, message: Text | str, /, **values: object) -> str:
        """Words a string, a Text or an error in the page's language."""
        return (message if isinstance(message, Text) else Text(message, **values)).worded(self.wording)

    def field_errors(self, error: ValidationError) -> dict[str, str]:
        """What is wrong with each field of a form, in the page's language."""
        return {field: self.gettext(text) for field, text in field_problems(error)}

    @asynccontextmanager
    async def db(self) -> AsyncIterator[Connection]:
        """A connection. Give it back before calling anything that takes its own, such as the gateway."""
        async with self.runtime.pool.acquire() as conn:
            yield conn

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        """On an admin's write, the audit entry commits with the change or not at all."""
        async with self.db() as conn, conn.transaction():
            yield conn
            await self.write_audit(conn)

    def skip_audit(self) -> None:
        """For a request that failed or changed nothing. The log says what happened, not what was asked."""
        self.audited = True

    async def write_audit(self, conn: Connection) -> None:
        if self.route.audit_action and not self.audited:
            subject = " ".join(map(str, self.request.path_params.values()))
            now = await self.now(conn)
            await audit.record(
                conn,
                now,
                self.caller.actor,
                self.route.audit_action,
                subject,
                self.audit_detail,
                *self.audit_change,
            )
            self.audited = True

    async def now(self, conn: Connection) -> datetime:
        return await self.runtime.clock.now(conn)

    async def today(self, conn: Connection) -> date:
        return self.config.school.day_of(await self.now(conn))

    def render(self, template: str, /, *, status: int = 200, **context: Any) -> Response:
        tone, _, text = unquote(self.request.cookies.get(NOTICE_COOKIE, "")).partition(":")
        frame = {
            "url": self.request.url,
            "here": self.request.url if self.route.method == "GET" else None,
            "school": self.school,
            "other_languages": [
                t for t in self._languages if languages.base(t) != languages.base(self.locale)
            ],
            "rehearsal": self.config.rehearsal,
            "visitor": self.visitor,
            "can": lambda name: self.scope.allows(Permission(name)),
            "as_mentor": self.scope.mentor is not None,
            "menu": menu(self.request.url.path, self.visitor, self.config.has_portal) if self.visitor else [],
            "flash": (tone, text) if text else None,
        }
        page = environment(self.times, self.wording, self._kind_titles()).get_template(template)
        if text:
            self.set_cookie(NOTICE_COOKIE, "", 0)
        if (
            self.route.access is not Access.SIGNED
            and (chosen := self.chosen_locale)
            and chosen == self.request.query_params.get("lang")
        ):
            self.set_cookie(LANGUAGE_COOKIE, chosen, 365 * 86400)
        return HTMLResponse(page.render(frame | context), status)

    def _kind_titles(self) -> tuple[tuple[str, str], ...]:
        built_in = {name: kind.title(self.locale) for name, kind in registry.built_in().items()}
        return tuple((built_in | self.runtime.kind_titles(self.locale)).items())

    def redirect(self, path: str, notice: str | None = None, *, tone: str = "good") -> Response:
        """After a POST. The next page shows the notice once. A `bad` one tells of a failure."""
        if tone == "bad":
            self.skip_audit()
        if notice:
            self.set_cookie(NOTICE_COOKIE, quote(f"{tone}:{notice[:400]}", safe=""), 60)
        return RedirectResponse(path, 303)

    def set_cookie(self, name: str, value: str, seconds: int) -> None:
        self.cookies.append((name, value, seconds))
