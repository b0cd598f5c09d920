"""The switches that an operator turns while Nhịp runs."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

import structlog
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from nhip.base import audit
from nhip.base.db import FAULTS, Connection
from nhip.base.errors import BadValueError, ConflictError, InvalidError, NhipError
from nhip.base.i18n import N_, Text
from nhip.base.locks import lock_claims
from nhip.base.validation import describe
from nhip.config import CONFIG_FILE, Config
from nhip.members.holdout import share_changed
from nhip.members.tags import tidy_tags
from nhip.policy.learned.budget import MAILS_PER_WEEK
from nhip.policy.model import KindClass, Strategy

MAX_A_DAY = 10_000_000

log = structlog.get_logger()


class Mode(StrEnum):
    OFF = "off"
    PREVIEW = "preview"
    LIVE = "live"


ALL_OFF = {"mode": Mode.OFF} | dict.fromkeys(
    ("daily_email_enabled", "calendar_mail", "class_reminders", "booking_mail"), False
)


class ImportedChanges(StrEnum):
    NEAR = "near"
    CANCELLATIONS = "cancellations"
    ALL = "all"


def _listed(value: object) -> object:
    if isinstance(value, str):
        return list(dict.fromkeys(part.strip() for part in value.split(",") if part.strip()))
    return value


def _tags(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(tidy_tags(texts))


def _on_or_off(value: object) -> object:
    return {True: "on", False: "off"}[value] if isinstance(value, bool) else value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise BadValueError(N_("give a number"))
    return value


Count = Annotated[int, BeforeValidator(_not_a_switch)]
Amount = Annotated[float, BeforeValidator(_not_a_switch)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    mode: Mode = Field(
        Mode.PREVIEW, description="off plans nothing; preview mails only reviewers; live sends."
    )
    cap_start: Count = Field(150, ge=1, le=MAX_A_DAY, description="The cap on the first live day.")
    cap_max: Count = Field(1300, ge=1, le=MAX_A_DAY, description="The cap never climbs past this.")
    ramp_pct: Count = Field(0, ge=0, le=100, description="How much the cap climbs after a healthy day.")
    ramp_since: Annotated[date | None, BeforeValidator(lambda value: value or None)] = Field(
        None, description="Days before this date do not bear on the cap, which so starts again at cap_start."
    )
    daily_quota: Count = Field(0, ge=0, le=MAX_A_DAY, description="The relay's daily limit; 0 if not known.")
    per_minute: Count = Field(30, ge=1, le=MAX_A_DAY, description="Mails a minute, all workers together.")
    live_classes: Annotated[tuple[KindClass, ...], BeforeValidator(_listed)] = Field(
        (KindClass.RELATIONSHIP,), description="The classes of mail that go out when live."
    )
    disabled_kinds: Annotated[tuple[str, ...], BeforeValidator(_listed)] = Field(
        (), description="Kinds that nobody gets."
    )
    sender_domain: str = Field("", description="Which of the configured domains engagement mail comes from.")
    legacy_policy: Literal["reconnect", "open", "off"] = Field(
        "reconnect",
        description="Legacy contacts are asked first (reconnect), mailed as members (open), or not.",
    )
    legacy_cold: Literal["skip", "once"] = Field(
        "skip", description="Whether a legacy contact who never opened a mail is asked, once."
    )
    explore: Annotated[Literal["on", "off"], BeforeValidator(_on_or_off)] = Field(
        "on", description="Whether a seeded draw ranks a member's candidates."
    )
    strategy: Strategy = Field(
        Strategy.RULES,
        description="Who gets mail: by fixed thresholds (rules), or within a budget (learned).",
    )
    mails_per_week: Amount = Field(
        MAILS_PER_WEEK, gt=0, le=7, description="The learned strategy's budget, for the average member."
    )
    threshold_scale: Amount = Field(
        1.0, ge=0, le=100, description="Multiplies every threshold: more is quieter."
    )
    holdout_pct: Amount = Field(0, ge=0, le=50, description="The share of addresses kept as a control group.")
    review: Literal["daily", "on_change"] = Field(
        "daily", description="Reviewers get each kind's sample every day, or only when it has changed."
    )
    holdout_gets: Literal["nothing", "other_strategy"] = Field(
        "nothing", description="With other_strategy, the control group compares rules with learned."
    )
    daily_email_enabled: bool = Field(False, description="Whether the send API may send engagement mail.")
    calendar_mail: bool = Field(False, description="Whether event reminders and change notices go out.")
    imported_changes: ImportedChanges = Field(
        ImportedChanges.CANCELLATIONS,
        description="Which changes by import are mailed: those within 48 hours, cancellations too, or all.",
    )
    class_reminders: bool = Field(False, description="Whether households are reminded of tomorrow's classes.")
    roundup_hour: Count = Field(
        17, ge=0, le=23, description="The hour at which posts and class reminders go, as one roundup."
    )
    booking_mail: bool = Field(False, description="Whether whoever books an event or a slot is mailed.")
    mentor_tools: bool = Field(False, description="Whether mentors can see and run their own classes.")
    weekly_summary: bool = Field(False, description="Whether admins get a summary of the week each Monday.")
    signup: bool = Field(False, description="Whether anyone can ask to subscribe at /subscribe.")
    signup_tags: Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_tags)] = Field(
        (), description="The tags that someone who signs up can choose."
    )


class RefusedSettingError(InvalidError):
    """Settings that cannot hold together. `key` is the one to change."""

    def __init__(self, key: str, cause: Text) -> None:
        super().__init__(N_("Nothing was changed. %(cause)s"), cause=cause)
        self.key = key


class ChangedMeanwhileError(ConflictError):
    def __init__(self, keys: list[str], merged: Settings) -> None:
        super().__init__(N_("Someone changed this while your page was open. Look at it again first."))
        self.keys = keys
        self.merged = merged
        """What would have been saved."""


class StoredSetting(BaseModel):
    key: str
    value: Any
    updated_at: datetime
    updated_by: str


async def read(conn: Connection, config: Config) -> Settings:
    """A sender that cannot read its own switch must stand still, so a fault reads as `off`."""
    try:
        return await read_or_fail(conn, config)
    except FAULTS as error:
        log.error("settings_unreadable", error=type(error).__name__)
        return Settings(mode=Mode.OFF, sender_domain=config.mail.domains[0])


async def read_or_fail(conn: Connection, config: Config) -> Settings:
    return parse(await conn.fetchval("SELECT jsonb_object_agg(key, value) FROM settings") or {}, config)


def parse(values: Mapping[str, object], config: Config) -> Settings:
    """A missing or damaged value falls back to its default."""
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        damaged = {problem["loc"][0] for problem in error.errors()}
        settings = Settings.model_validate(
            {key: value for key, value in values.items() if key not in damaged}
        )
    mended: dict[str, object] = {"cap_max": max(settings.cap_max, settings.cap_start)}
    if settings.sender_domain not in config.mail.domains:
        mended["sender_domain"] = config.mail.domains[0]
    return settings.model_copy(update=mended)


async def stored(conn: Connection) -> list[StoredSetting]:
    return [StoredSetting(**row) for row in await conn.fetch("SELECT * FROM settings ORDER BY key")]


async def update(
    conn: Connection,
    config: Config,
    changes: Mapping[str, object],
    *,
    kinds: Mapping[str, object],
    actor: str,
    now: datetime,
    confirm: str | None = None,
    shown: Settings | None = None,
) -> Settings:
    """Checks the state that the changes would leave, then writes all of them or none.

    A form passes the settings that it had `shown`, so that it undoes nothing that was changed since.
    What a user asks for comes through `readiness.going_live`, which also checks that the school is ready.
    """
    async with conn.transaction():
        await lock_claims(conn)
        before = await read_or_fail(conn, config)
        try:
            after = Settings.model_validate(before.model_dump() | dict(changes))
        except ValidationError as error:
            raise InvalidError(N_("Nothing was changed. %(cause)s"), cause=describe(error)) from None
        if shown:
            after = _merged(shown, before, after, changes)
        for key, cause in _problems(before, after, config, kinds, confirm):
            raise RefusedSettingError(key, cause)
        compared = after.strategy.other if after.holdout_gets == "other_strategy" else None
        await share_changed(conn, after.holdout_pct, now, compared)
        if changes:
            await write(conn, after.model_dump(mode="json", include=set(changes)), actor, now)
    return after


def _merged(shown: Settings, stored: Settings, wanted: Settings, edited: Iterable[str]) -> Settings:
    """A list takes the ticks that were added or removed. Any other value must still be as it was shown."""
    lists, clashes = {}, []
    for key in edited:
        was, now, new = (getattr(one, key) for one in (shown, stored, wanted))
        if isinstance(new, tuple):
            kept = [item for item in now if item in new or item not in was]
            lists[key] = (*kept, *(item for item in new if item not in was and item not in now))
        elif now not in (was, new):
            clashes.append(key)
    merged = wanted.model_copy(update=lists)
    if clashes:
        raise ChangedMeanwhileError(clashes, merged)
    return merged


async def switch_off(conn: Connection, actor: str, now: datetime) -> None:
    """Turns off every switch that sends mail, for stop-all."""
    await write(conn, ALL_OFF, actor, now, action="settings.stop_all")


async def start_with(conn: Connection, config: Config) -> None:
    """Stores those of the config's first settings that have never been set."""
    if not config.first_settings:
        return
    try:
        first = Settings.model_validate(config.first_settings)
    except ValidationError as error:
        raise NhipError(
            N_("Correct %(file)s: %(cause)s"), file="first_settings", cause=describe(error)
        ) from None
    # These have checks of their own, which a value from the file would get around.
    if guarded := sorted(first.model_fields_set & {"mode", "legacy_policy", "holdout_pct"}):
        raise NhipError(
            N_("first_settings cannot hold %(key)s. Use `nhip settings set`, or the console."), key=guarded[0]
        )
    await conn.execute(
        "INSERT INTO settings SELECT key, value, now(), $2 FROM jsonb_each($1) ON CONFLICT DO NOTHING",
        first.model_dump(mode="json", exclude_unset=True),
        CONFIG_FILE,
    )


async def write(
    conn: Connection,
    values: Mapping[str, object],
    actor: str,
    now: datetime,
    action: str = "settings.updated",
) -> None:
    """Unchecked, so only for changes that send less."""
    async with conn.transaction():
        await lock_claims(conn)
        stored = await conn.fetchval("SELECT jsonb_object_agg(key, value) FROM settings") or {}
        before = Settings().model_dump(mode="json") | stored
        await conn.execute(
            """INSERT INTO settings SELECT key, value, $2, $3 FROM jsonb_each($1)
               ON CONFLICT (key) DO UPDATE SET value = excluded.value, updated_at = $2, updated_by = $3""",
            dict(values),
            now,
            actor,
        )
        await audit.record(
            conn, now, actor, action, detail=values, before={key: before.get(key) for key in values}
        )


def _problems(
    before: Settings, after: Settings, config: Config, kinds: Mapping[str, object], confirm: str | None
) -> Iterator[tuple[str, Text]]:
    if after.mode is Mode.LIVE and not after.daily_quota:
        yield (
            "daily_quota",
            Text(
                N_("mode=live needs daily_quota above 0: set it to your relay's daily limit."),
            ),
        )
    if after.cap_max < after.cap_start:
        message = N_("cap_max (%(most)s) is below cap_start (%(start)s): raise it too.")
        yield "cap_max", Text(message, most=after.cap_max, start=after.cap_start)
    if after.sender_domain not in config.mail.domains:
        message = N_("sender_domain must be one of the configured domains: %(domains)s.")
        yield "sender_domain", Text(message, domains=", ".join(config.mail.domains))
    if unknown := sorted(set(after.disabled_kinds) - set(before.disabled_kinds) - set(kinds)):
        message = N_("disabled_kinds names no such kind: %(unknown)s. The kinds: %(kinds)s.")
        yield "disabled_kinds", Text(message, unknown=", ".join(unknown), kinds=", ".join(sorted(kinds)))
    if after.legacy_policy == "open" != before.legacy_policy and confirm != "open":
        yield (
            "legacy_policy",
            Text(
                N_("legacy_policy=open mails contacts who never agreed to it. To go ahead, add confirm=open.")
            ),
        )
