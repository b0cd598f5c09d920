"""What became of an answer, and how it came."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

ANSWER_STATE = {
    "stands": Label(N_("Counts"), "good"),
    "replaced": Label(N_("Changed since")),
    "revoked": Label(N_("May no longer answer"), "warn"),
    "withdrawn": Label(N_("Entered by mistake")),
}

ANSWER_SOURCE = {
    "signed_in": Label(N_("Signed in")),
    "link": Label(N_("By the mail's link")),
    "paper": Label(N_("On paper")),
}
