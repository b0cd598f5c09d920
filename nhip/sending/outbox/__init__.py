"""Writes `outbox`: texts, and mail outside the daily plan that nobody waits for. One row a point of contact.

A job is the mail that one cause calls for, such as a closure. Queue it in the transaction of that cause.
A row that is *withdrawn* is still owed, and whoever queued it writes it afresh. One that is *stopped* is not.
"""

from nhip.sending.outbox.assembled import outdate
from nhip.sending.outbox.jobs import (
    REWRITE_TOPIC,
    cancel,
    cancel_naming,
    cancel_template,
    doubt_due,
    enqueue,
    hold_due,
    make_room,
    progress,
    release_held,
    stop,
    tidy,
    withdraw,
)
from nhip.sending.outbox.rows import E_RENDER, PACE, UNDER_WAY, WHY_UNSENT, MailStatus

__all__ = [
    "E_RENDER",
    "PACE",
    "REWRITE_TOPIC",
    "UNDER_WAY",
    "WHY_UNSENT",
    "MailStatus",
    "cancel",
    "cancel_naming",
    "cancel_template",
    "doubt_due",
    "enqueue",
    "hold_due",
    "make_room",
    "outdate",
    "progress",
    "release_held",
    "stop",
    "tidy",
    "withdraw",
]
