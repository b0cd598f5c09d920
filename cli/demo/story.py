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
class Teaching:
    """The days on which teachers write. They may begin before the school's first plan."""

    days: int
    """Before the last, each with its evening."""
    teacher: str
    """Someone whose page is worth a look."""
    play_day: Callable[[Runtime, date, date], Awaitable[None]]
    """What teachers and families do at noon, given the day and the last day."""


@dataclass(frozen=True, kw_only=True)
class Story:
    folder: str
    """Its home, inside NHIP_HOME."""
    command: str
    config: Mapping[str, Any]
    settings: Mapping[str, object]
    has_texts: bool = False
    teaching: Teaching | None = None
    parent: str
    """Someone whose calendar is worth a look."""
    prepare: Callable[[Connection, Path, date], Awaitable[None]]
    """Writes an import folder, and stores whatever its files count on, given the day of the first plan."""
    begin: Callable[[Runtime, datetime], Awaitable[None]]
    """What the office does after the import, given the time at which the first mail can go."""
    end: Callable[[Runtime, date], Awaitable[None]]
    """What it does at noon on the last day."""
