"""Sends Setup's test text, and renews the provider's token once it has been accepted."""

import hashlib
from datetime import datetime
from uuid import uuid4

from nhip import labels
from nhip.base import audit
from nhip.base.db import Connection
from nhip.base.errors import InvalidError
from nhip.base.i18n import N_, Joined, Text
from nhip.base.permissions import Permission, Scope
from nhip.config import Config
from nhip.runtime import Runtime
from nhip.sending import pace
from nhip.sending.outcomes import Accepted
from nhip.sending.texts import account, consent, faults, providers, trial
from nhip.sending.texts.failures import Failure, TextRefused
from nhip.sending.texts.line import Line
from nhip.sending.texts.providers.provider import OutgoingText

TEST_TEXT = N_("%(school)s: this is a test of texts for closures and urgent notices.")
_AFTER_LOGIN = (Failure.SENDER, Failure.ACCOUNT, Failure.BAD_NUMBER, Failure.STOPPED)
"""Refusals that only someone who has logged in gets."""


def explained(failure: Failure) -> Text:
    """What is wrong, and its fix."""
    label = labels.groups()["text_failure"][failure]
    return Joined(". ", [Text(part) for part in (label.text, label.hint) if part])


async def send_test(runtime: Runtime, scope: Scope, number: str, body: str) -> Failure | None:
    """Returns why the provider did not take it."""
    record = await trial.send(runtime, scope, number, body)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        await audit.record(conn, now, scope.actor, "texts.tested", runtime.config.sms.provider or "")
        if record.is_told:
            await _note_test(conn, runtime.config, now)
            return None
    return record.why or Failure.NO_ANSWER


async def renew_token(runtime: Runtime, scope: Scope, token: str, number: str, body: str) -> Failure | None:
    """Tries it with a test text, so that a slip replaces no good token. Returns why that text did not go."""
    scope.require(Permission.SETTINGS_EDIT)
    config = runtime.config
    providers.of(config)
    async with runtime.pool.acquire() as conn:
        await refuse_if_not_textable(conn, runtime, number)
    async with Line(config, config.sms.model_copy(update={"token": token})) as line:
        outcome = await line.send(OutgoingText(uuid4(), number, body, int(trial.USEFUL_FOR.total_seconds())))
    failure = None
    if not isinstance(outcome, Accepted):
        failure = outcome.failure if isinstance(outcome, TextRefused) else Failure.NO_ANSWER
        if failure not in _AFTER_LOGIN:
            cause = labels.text("text_failure", failure)
            raise InvalidError(N_("%(cause)s. The token was not changed."), cause=cause)
    async with runtime.pool.acquire() as conn, conn.transaction():
        now = await runtime.clock.now(conn)
        await account.renew_token(conn, config, runtime.secrets, token)
        await faults.end(conn, now, Failure.LOGIN, late=True)
        await pace.wait_until(conn, faults.WAIT, now)
        await audit.record(conn, now, scope.actor, "texts.token_renewed", config.sms.provider or "")
        if not failure:
            await faults.end(conn, now, late=False)
    return failure


async def refuse_if_not_textable(conn: Connection, runtime: Runtime, number: str) -> None:
    """For an admin's own number, which needs no consent."""
    if obstacle := (await consent.obstacles(conn, runtime, [number], to_staff=True))[number]:
        raise InvalidError(N_("Nothing was changed. %(cause)s"), cause=explained(obstacle))


async def is_tested(conn: Connection, config: Config) -> bool:
    return bool(await conn.fetchval("SELECT account_hash = $1 FROM last_test_text", _hash(config)))


async def _note_test(conn: Connection, config: Config, now: datetime) -> None:
    await conn.execute(
        """INSERT INTO last_test_text (account_hash, at) VALUES ($1, $2)
           ON CONFLICT (only_row) DO UPDATE SET account_hash = $1, at = $2""",
        _hash(config),
        now,
    )


def _hash(config: Config) -> str:
    """The token is left out: the gateway's is a password, which could be guessed from a backup."""
    sms = config.sms.model_dump_json(include={"provider", "url", "account", "sender"})
    return hashlib.sha256(sms.encode()).hexdigest()
