"""What all parts of the outbox know of a row: its statuses, its letter, and SQL that describes it."""

from enum import StrEnum

from pydantic import ConfigDict, TypeAdapter, ValidationError

from nhip.mail.letter import Letter

PACE = "outbox"
TEXT_JOBS = "text:"
"""Starts the name under which a job's texts are filed, so that what reads a job's mail never meets one."""
E_RENDER = "E_RENDER"

UNDER_WAY = """(o.state = 'waiting'
                OR (SELECT status = 'sending' FROM deliveries WHERE id = o.delivery_id))"""
"""SQL that is true of a row `o` that waits, or that the relay may yet hand back."""
WHY_UNSENT = """CASE WHEN o.state = 'cancelled' AND o.rewrite THEN 'withdrawn'
                     WHEN o.state IN ('cancelled', 'expired') THEN 'stopped'
                     WHEN o.state = 'suppressed'
                          OR (SELECT status = 'failed' FROM deliveries WHERE id = o.delivery_id)
                     THEN 'undeliverable' END"""
"""SQL that is null unless the row `o` has ended and certainly reached nobody."""
LETTERS = TypeAdapter(list[Letter], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


class MailStatus(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    UNKNOWN = "unknown"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    SUPPRESSED = "suppressed"


def parse_letter(letter: str | None) -> Letter | None:
    """None for a letter that is emptied or damaged."""
    try:
        return LETTERS.validate_json(f"[{letter}]")[0] if letter else None
    except ValidationError:
        return None
