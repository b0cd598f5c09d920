"""Puts the outbox, the ledger and the plan into one vocabulary, for timelines and counts alike."""

from enum import StrEnum

from nhip.base.permissions import Permission
from nhip.daily.planning import statuses
from nhip.kinds.campaigns.model import campaign_id_of
from nhip.mail.letter import ROUNDUP, Purpose
from nhip.mail.writing import NOTICE
from nhip.sending import outbox


class Path(StrEnum):
    AUTOMATIC = "automatic"
    CAMPAIGN = "campaign"
    NOTICE = "notice"
    CLOSURE = "closure"
    CALENDAR = "calendar"
    CONFIRMATION = "confirmation"
    """A sign-in code, or a link that confirms a sign-up or a seat."""
    APP = "app"
    STAFF = "staff"
    IMPORTED = "imported"


class Status(StrEnum):
    WAITING = "waiting"
    HELD = "held"
    WILL_NOT_GO = "will_not_go"
    SENDING = "sending"
    SENT = "sent"
    UNKNOWN = "unknown"
    FAILED = "failed"
    NOT_SENT = "not_sent"
    NOTHING = "nothing"
    """The day's plan had no mail for the address."""


TO_READ = {
    Path.AUTOMATIC: Permission.PLANS_READ,
    Path.CAMPAIGN: Permission.CAMPAIGNS_READ,
    Path.NOTICE: Permission.NOTICES_READ,
    Path.CLOSURE: Permission.TIMETABLE_READ,
    Path.CALENDAR: Permission.TIMETABLE_READ,
}
"""Nobody may read the mail of any other path, since it may hold a code or a token."""

_CONFIRMATIONS = ("sign_in_code", "signup_confirmation", "seat_confirmation", "welcome")
_TIMETABLE = ("session_notice", "timetable_notice")
_CALENDAR = (
    *_TIMETABLE,
    "absence_notice",
    "class_reminder",
    "booking_receipt",
    "slot_booking",
    "event_reminder",
    "waiting_list_notice",
)

QUEUED = f"""
    SELECT 'o' || o.id AS id, o.address_id, o.job, o.template AS kind, o.subject, o.delivery_id,
           coalesce(d.sent_at, o.queued_at) AS at,
           coalesce(d.day, (o.queued_at AT TIME ZONE $2)::date) AS day,
           CASE WHEN o.cleared_under IS NOT NULL THEN 'engagement'
                WHEN o.switch IS NULL THEN 'unswitched' ELSE 'switched' END AS origin,
           CASE WHEN o.state = 'claimed' THEN d.status
                WHEN o.state = 'waiting' AND a.suppressed_at IS NOT NULL THEN 'will_not_go'
                WHEN o.state = 'waiting' AND o.held THEN 'held'
                WHEN o.state IN ('waiting', 'unknown') THEN o.state ELSE 'not_sent' END AS status,
           CASE o.state
               WHEN 'claimed' THEN d.error_code
               WHEN 'waiting' THEN CASE WHEN a.suppressed_at IS NOT NULL THEN 'suppressed'
                                        WHEN o.held THEN 'downtime' ELSE o.error_code END
               WHEN 'unknown' THEN 'restored'
               WHEN 'expired' THEN 'not_in_time'
               WHEN 'cancelled' THEN CASE {outbox.WHY_UNSENT} WHEN 'withdrawn' THEN 'withdrawn'
                                     ELSE 'called_off' END
               ELSE o.state END AS why,
           o.repeats IS NOT NULL AS anew
    FROM outbox o JOIN addresses a ON a.id = o.address_id LEFT JOIN deliveries d ON d.id = o.delivery_id"""
"""Selects the outbox's rows. `$2` is the school's time zone, and `origin` is for `path_of`."""

UNQUEUED = """
    SELECT 'd' || replace(d.id::text, '-', '') AS id, d.address_id, NULL AS job, d.kind, NULL AS subject,
           d.id AS delivery_id, d.sent_at AS at, d.day,
           CASE WHEN d.purpose <> 'imported' AND starts_with(d.ref, 'request:') THEN 'app'
                ELSE d.purpose END AS origin,
           d.status, d.error_code AS why, false AS anew
    FROM deliveries d
    WHERE d.address_id IS NOT NULL AND NOT EXISTS (SELECT FROM outbox WHERE delivery_id = d.id)"""
"""Selects the rest of the ledger, with the same columns."""


def path_of(kind: str, origin: str = Purpose.ENGAGEMENT) -> Path:
    if origin in (Path.APP, Path.IMPORTED):
        return Path(origin)
    if origin in (Purpose.SAMPLE, Purpose.DIGEST):
        return Path.STAFF
    if campaign_id_of(kind):
        return Path.CAMPAIGN
    if kind in (NOTICE, ROUNDUP):
        return Path.NOTICE
    if kind in _CONFIRMATIONS:
        return Path.CONFIRMATION
    if kind in _CALENDAR:
        # Only a closure and its reversal go while calendar mail is off.
        return Path.CLOSURE if kind in _TIMETABLE and origin == "unswitched" else Path.CALENDAR
    return Path.AUTOMATIC if origin == Purpose.ENGAGEMENT else Path.STAFF


def status_of(planned: str) -> Status:
    """For a plan row's status, or for what is foretold of it."""
    if planned == statuses.Status.PLANNED:
        return Status.WAITING
    return Status(planned) if planned in list(Status) else Status.NOT_SENT
