"""What a roundup says that its reader has yet to answer."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import date
from typing import NamedTuple

from nhip.base.db import Connection
from nhip.config.school import School
from nhip.mail.letter import Recipient
from nhip.mail.links import Links


class Reminder(NamedTuple):
    address_id: int
    notice_id: int | None
    title: Callable[[str], str]
    """Takes the reader's locale."""
    learners: Sequence[str]
    by: date | None
    link: Callable[[Links, Recipient], str]
    alone: bool = True
    """It is worth a roundup that has nothing else to say."""


Source = Callable[[Connection, School, date, Collection[int] | None], Awaitable[Sequence[Reminder]]]
"""Gives what is open on that day, for these addresses or for all."""
