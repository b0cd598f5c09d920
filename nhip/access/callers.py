"""Who is asking, and what they may do."""

import hashlib
from dataclasses import dataclass

from nhip.base.permissions import Scope


@dataclass(frozen=True)
class Caller:
    scope: Scope
    address_id: int | None = None
    person_ids: tuple[str, ...] = ()
    """The address's active accounts, the newest first."""
    name: str | None = None
    locale: str | None = None
    timezone: str | None = None
    given_name: str | None = None
    lacks_passkey: bool = False
    """She has a role and a passkey, and signed in by a mailed code alone. So `scope` allows nothing."""
    needs_code: bool = False
    """She has a role or classes, and came by a welcome's link, which opens neither."""
    teaching: Scope | None = None
    """A mentor's rights to her own classes. They stay apart from her role's, so that neither widens."""

    @property
    def actor(self) -> str:
        return self.scope.actor


def digest(secret: str) -> bytes:
    """What is stored of a token, a cookie or a link. They hold 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).digest()
