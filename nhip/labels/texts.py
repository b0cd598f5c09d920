"""Words for text messages. A failure's hint is its fix."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

TEXT_STATUS = {
    "waiting": Label(N_("Waiting"), "info"),
    "sending": Label(N_("Sending"), "info"),
    "sent": Label(N_("Sent"), "good", N_("The provider took it.")),
    "unknown": Label(N_("In doubt"), "warn", N_("The provider gave no clear answer. It may have arrived.")),
    "failed": Label(N_("Failed"), "bad"),
    "expired": Label(N_("Not sent"), "warn", N_("It could not be sent while it was still of use")),
    "cancelled": Label(N_("Not sent"), "warn", N_("It was stopped before it went")),
    "suppressed": Label(N_("Not sent"), "warn"),
}

TEXT_FAILURE = {
    "stopped": Label(N_("They replied STOP"), "warn", N_("Only their own reply START lifts it.")),
    "no_consent": Label(N_("No consent to texts is on record for this number"), "warn"),
    "country": Label(
        N_("The school does not text this number's country"),
        "warn",
        N_("Add the country to sms.countries in nhip.toml."),
    ),
    "bad_number": Label(N_("The number cannot receive texts"), "bad", N_("Ask them for a mobile number.")),
    "undelivered": Label(N_("The phone network did not deliver it"), "bad"),
    "refused": Label(
        N_("The provider refuses texts"), "bad", N_("Look up the error in the provider's own log.")
    ),
    "too_fast": Label(N_("The provider asked to slow down"), "info"),
    "unreachable": Label(
        N_("The provider of texts cannot be reached"),
        "bad",
        N_("Check sms.url in nhip.toml, and the server's connection."),
    ),
    "no_answer": Label(
        N_("The provider of texts gives no clear answer"),
        "bad",
        N_("Check the provider's status, or that the gateway's phone is online. Then send a test text."),
    ),
    "login": Label(
        N_("The provider of texts refuses the login"),
        "bad",
        N_("Correct account, token and url under [sms] in nhip.toml. Then send a test text."),
    ),
    "sender": Label(
        N_("The sender of texts is wrong or not registered"),
        "bad",
        N_("Check sms.sender, and register it with the provider, which can take three weeks."),
    ),
    "account": Label(
        N_("The account for texts is suspended, unpaid or on trial"),
        "bad",
        N_("Settle it with the provider. Then send a test text."),
    ),
    "daily_limit": Label(
        N_("Today's limit of texts is reached"), "warn", N_("Raise sms.daily_limit in nhip.toml.")
    ),
    "no_webhook": Label(
        N_("The gateway cannot pass on a STOP"),
        "bad",
        N_("Check that school.public_url starts with https://. Then send a test text."),
    ),
    "signature": Label(
        N_("The provider's reports and replies are refused, since their signature does not fit"),
        "bad",
        N_("Check sms.signing_key, school.public_url and the server's clock. Then send a test text."),
    ),
    "unread_replies": Label(
        N_("Texts wait, since the replies that came after the restored backup cannot be read"),
        "bad",
        N_("Look for STOP on the phone or at the provider, and record a no for each. Then send a test text."),
    ),
    "phone": Label(
        N_("The gateway's phone cannot send"),
        "bad",
        N_("Check its signal, its SIM and its permission to send texts. Then send a test text."),
    ),
}
