"""What one demo school differs in from another."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from nhip.base.db import Connection
from nhip.runtime import Runtime

ACTOR = "demo"
SENDING_DAYS = 3


@dataclass(frozen=True, kw_only=True)
class Story:
    folder: str
    """Its home, inside NHIP_HOME."""
    command: str
    config: Mapping[str, Any]
    settings: Mapping[str, object]
    has_texts: bool = False
    parent: str
    """Someone whose calendar is worth a look."""
    prepare: Callable[[Connection, Path, date], Awaitable[None]]
    """Writes an import folder, and stores whatever its files count on, given the first day."""
    begin: Callable[[Runtime, datetime], Awaitable[None]]
    """What the office does after the import, given the time at which the first mail can go."""
    end: Callable[[Runtime, date], Awaitable[None]]
    """What it does at noon on the last day."""
