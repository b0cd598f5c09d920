"""Stores a provider's token that was renewed in the console, and lays it over nhip.toml's.

A renewal names the token that it replaces. Once the file has another, the file holds.
"""

import json
from contextlib import suppress

from nhip.base.db import Connection
from nhip.config import Config, stored_secrets
from nhip.config.secrets import Secrets
from nhip.config.sms import Sms

SECRET = "sms.token"


async def current(conn: Connection, config: Config, secrets: Secrets) -> Sms:
    with suppress(stored_secrets.WrongKeyError):
        if stored := await stored_secrets.read(conn, secrets, SECRET):
            replaces, token = json.loads(stored)
            if replaces == config.sms.token:
                return config.sms.model_copy(update={"token": token})
    return config.sms


async def renew_token(conn: Connection, config: Config, secrets: Secrets, token: str) -> None:
    await stored_secrets.write(conn, secrets, SECRET, json.dumps([config.sms.token, token]))
