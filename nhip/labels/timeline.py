"""Words for an address's timeline."""

from nhip.base.i18n import N_
from nhip.labels import campaigns, plans
from nhip.labels.label import Label

MAIL_PATH = {
    "automatic": Label(N_("Automatic mail")),
    "campaign": Label(N_("Campaign")),
    "notice": Label(N_("Notice or post")),
    "closure": Label(N_("Closure or absence")),
    "calendar": Label(N_("Calendar mail")),
    "confirmation": Label(N_("Code or confirmation")),
    "app": Label(N_("From the school's app")),
    "staff": Label(N_("Mail to staff")),
    "imported": Label(N_("Sent before Nhịp")),
}

MAIL_STATUS = {
    "sent": Label(N_("Sent"), "good", N_("The mail server took it.")),
    "waiting": Label(N_("Waiting"), "info"),
    "held": plans.FATE["held"],
    "will_not_go": plans.FATE["will_not_go"],
    "sending": Label(N_("Sending"), "info"),
    "unknown": Label(
        N_("In doubt"), "warn", N_("The mail server gave no clear answer. It may have arrived.")
    ),
    "failed": Label(N_("Failed"), "bad"),
    "not_sent": Label(N_("Not sent"), "warn"),
    "nothing": plans.FATE["nothing"],
}

MAIL_WHY = {
    **campaigns.CAMPAIGN_REASON,
    **plans.WHY,
    "outranked": campaigns.CAMPAIGN_REASON["outranked"],
    "over_cap": campaigns.CAMPAIGN_REASON["cap"],
    "not_in_time": Label(N_("It could not be sent while it was still of use")),
    "withdrawn": Label(N_("It was withdrawn, because something had changed")),
    "called_off": Label(N_("It was stopped before it went")),
    "E_SETUP": Label(N_("The mail server could not be reached, or did not let Nhịp in")),
    "E_RATE_LIMIT_EXCEEDED": Label(N_("The mail server asked Nhịp to wait")),
}
