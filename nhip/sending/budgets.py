"""Limits the mail that a stranger can cause. Sign-in codes and confirmations each have a budget.

Half of a budget is always there. The other half goes only while the quota has room beside a closure's share.
One visitor or one mailbox gets a third, and so never reaches that second half.
"""

import ipaddress
from dataclasses import dataclass
from datetime import datetime

from nhip.base.addresses import keyed_hash
from nhip.base.db import Connection
from nhip.config import Config
from nhip.members import settings
from nhip.sending import quota

SHARE_OF_QUOTA = 5
LEAST_FOR_ONE = 5
IPV6_PREFIX = 56
"""A home or an office has this whole network, and may use any address in it."""


@dataclass(frozen=True)
class Budget:
    size: int
    """Mails in 24 hours."""
    quota_has_room: bool

    @property
    def for_one(self) -> int:
        """The most that one visitor or one mailbox may take."""
        return max(LEAST_FOR_ONE, self.size // 3)

    def is_tight(self, taken: int) -> bool:
        """Whether the half that is always there has gone."""
        return taken * 2 >= self.size


async def read(conn: Connection, config: Config, now: datetime, without_quota: int) -> Budget:
    """A fifth of the relay's quota, or `without_quota` if that is not known."""
    daily_quota = (await settings.read_or_fail(conn, config)).daily_quota
    if not daily_quota:
        return Budget(without_quota, quota_has_room=True)
    return Budget(daily_quota // SHARE_OF_QUOTA, await spare(conn, config, daily_quota, now) > 0)


async def spare(conn: Connection, config: Config, daily_quota: int, now: datetime) -> int:
    """How many more mails the quota holds beside a closure's share and the first half of a budget."""
    kept = (
        quota.closure_share(daily_quota, await quota.closure_size(conn)) + daily_quota // SHARE_OF_QUOTA // 2
    )
    return daily_quota - kept - await quota.used(conn, config, now)


def visitor_hash(key: str, client: str) -> bytes:
    """Stands for the visitor at an IP address."""
    return keyed_hash(key, f"client|{_network(client)}")


def _network(client: str) -> str:
    try:
        address = ipaddress.IPv6Address(client)
    except ValueError:
        return client
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), IPV6_PREFIX), strict=False))
