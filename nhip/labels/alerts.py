"""Words for alerts and their call lists."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

ALERT_CHANGE = {
    "closed": Label(N_("Cancelled"), "bad"),
    "cancelled": Label(N_("Cancelled"), "bad"),
    "back_on": Label(N_("Going ahead"), "good"),
    "substitute": Label(N_("With a substitute"), "info"),
    "mentor_back": Label(N_("Going ahead"), "good"),
}

UNTOLD_MAIL = {
    "waiting": Label(N_("Not sent yet")),
    "sending": Label(N_("Being sent")),
    "unknown": Label(N_("It may not have arrived")),
    "failed": Label(N_("Their mail server refused it")),
    "expired": Label(N_("It could not be sent in time")),
    "cancelled": Label(N_("It was stopped")),
    "suppressed": Label(N_("This address gets no mail")),
    "no_address": Label(N_("They have no address that can be emailed")),
    "came_later": Label(N_("Joined the class, or got an address, after the mail was written")),
}
