"""Words for the settings, their values and what can be wrong with them."""

from nhip.base.i18n import N_
from nhip.labels import plans, strategies
from nhip.labels.label import Label

SETTING = {
    "mode": Label(N_("Mode")),
    "cap_start": Label(N_("Starting cap")),
    "cap_max": Label(N_("Highest cap")),
    "ramp_pct": Label(N_("Daily climb, in percent")),
    "ramp_since": Label(N_("Start the climb again from")),
    "daily_quota": Label(N_("Daily quota")),
    "per_minute": Label(N_("Mails a minute")),
    "live_classes": Label(N_("Classes that go out when live")),
    "disabled_kinds": Label(N_("Disabled kinds")),
    "sender_domain": Label(N_("Sending domain")),
    "legacy_policy": Label(N_("Legacy contacts")),
    "legacy_cold": Label(N_("Those who never opened a mail")),
    "explore": Label(N_("Exploration")),
    "strategy": Label(N_("Strategy")),
    "mails_per_week": Label(N_("Mails a week for the average member")),
    "threshold_scale": Label(N_("Threshold scale")),
    "holdout_pct": Label(N_("Holdout, in percent")),
    "holdout_gets": Label(N_("The holdout gets")),
    "review": Label(N_("Mail to reviewers")),
    "daily_email_enabled": Label(N_("Engagement mail through the send API")),
    "calendar_mail": Label(N_("Event reminders and notices of changed classes")),
    "imported_changes": Label(N_("Imported changes that are emailed")),
    "booking_mail": Label(N_("Receipts for bookings")),
    "class_reminders": Label(N_("Class reminders")),
    "roundup_hour": Label(N_("Hour of the roundup")),
    "mentor_tools": Label(N_("Mentors run their own classes")),
    "weekly_summary": Label(N_("Weekly summary")),
    "signup": Label(N_("Sign-up")),
    "signup_tags": Label(N_("Tags to choose at sign-up")),
}

# The values of a setting are in the group `choices_of_<its key>`.
CHOICES_OF_MODE = plans.MODE

CHOICES_OF_EXPLORE = {
    "on": Label(N_("Try less proven kinds now and then")),
    "off": Label(N_("Always take the best known")),
}

CHOICES_OF_STRATEGY = strategies.STRATEGY

CHOICES_OF_HOLDOUT_GETS = {
    "nothing": Label(N_("Only deadline mail")),
    "other_strategy": Label(N_("Mail by the other strategy")),
}

CHOICES_OF_REVIEW = {
    "daily": Label(N_("Every sample, every day")),
    "on_change": Label(N_("Only new samples, and no digest on a day with no mail")),
}

CHOICES_OF_IMPORTED_CHANGES = {
    "near": Label(N_("Only those in the next 48 hours")),
    "cancellations": Label(N_("Those in the next 48 hours, and every cancellation")),
    "all": Label(N_("All, however far off")),
}

CHOICES_OF_LEGACY_POLICY = {
    "reconnect": Label(N_("Ask them first")),
    "open": Label(N_("Mail them like members")),
    "off": Label(N_("Send them nothing")),
}

CHOICES_OF_LEGACY_COLD = {
    "skip": Label(N_("Leave them alone")),
    "once": Label(N_("Ask them once")),
}

# A form says this under the field. Programs and the command line are told the same by the setting's key.
SETTING_PROBLEM = {
    "daily_quota": Label(N_("Live mode needs your relay's daily limit here.")),
    "cap_max": Label(N_("It cannot be below the starting cap.")),
    "legacy_policy": Label(N_("This mails people who never agreed to it. Tick the box below to go ahead.")),
}
