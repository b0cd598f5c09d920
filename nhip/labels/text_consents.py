"""Words for whether someone can be texted, and for where their answer came from."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

TEXT_STANDING = {
    "texted": Label(N_("Can be texted"), "good", N_("Texts are only for closures and urgent notices.")),
    "no_phone": Label(N_("No phone number"), hint=N_("Add a mobile number under Edit.")),
    "inactive": Label(N_("Gets no texts"), hint=N_("Nobody who is inactive is texted.")),
    "stopped": Label(N_("Replied STOP"), "warn", N_("Only their own reply START lifts it.")),
    "unasked": Label(N_("No consent to texts"), "warn", N_("They have given no answer for this number.")),
    "declined": Label(N_("Said no to texts"), "warn"),
    "declined_by_other": Label(N_("Gets no texts"), "warn", N_("Someone else who has this number said no.")),
    "country": Label(N_("Country not texted"), "warn", N_("Add the country to sms.countries in nhip.toml.")),
}

TEXT_CONSENT_SOURCE = {
    "import": Label(N_("From an import")),
    "office": Label(N_("Recorded by the office")),
    "guardian": Label(N_("Given on their own page")),
}
