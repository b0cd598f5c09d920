"""Words for the kinds of mail."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

# Mail that is no kind. A kind has its label in its own folder.
KIND = {
    "signup_confirmation": Label(N_("Confirmation of a sign-up")),
    "seat_confirmation": Label(N_("Confirmation of a seat")),
    "digest": Label(N_("Reviewer's digest")),
    "brake": Label(N_("Alert that the brake stopped a day")),
    "test_mail": Label(N_("Test mail")),
    "alarm": Label(N_("Alarm for admins")),
    "campaign_stopped": Label(N_("Word that a campaign has stopped")),
    "staff_invitation": Label(N_("Invitation to the console")),
    "weekly_summary": Label(N_("Weekly summary")),
    "sign_in_code": Label(N_("Sign-in code")),
    "slot_booking": Label(N_("Mail about a booked slot")),
    "booking_receipt": Label(N_("Receipt for a booking")),
    "event_reminder": Label(N_("Event reminder")),
    "session_notice": Label(N_("Notice about a session")),
    "waiting_list_notice": Label(N_("Notice to a waiting list")),
    "timetable_notice": Label(N_("Notice about the timetable")),
    "absence_notice": Label(N_("Word of an absence")),
    "welcome": Label(N_("Welcome")),
    "class_reminder": Label(N_("Class reminder")),
    "roundup": Label(N_("Roundup")),
    "notice.written": Label(N_("Notice or post")),
}

KIND_CLASS = {
    "relationship": Label(N_("Relationship"), hint=N_("About a member's own account and learning.")),
    "newsletter": Label(N_("Newsletter"), hint=N_("Events, news and things to read.")),
    "keep_in_touch": Label(N_("Keep in touch"), hint=N_("For people who have been away.")),
    "offer": Label(N_("Offer"), hint=N_("Only for those who agreed to offers.")),
}

REACH = {
    "most": Label(N_("Clears the threshold"), "good"),
    "new_only": Label(
        N_("Reaches only new members"),
        "warn",
        hint=N_(
            "At its present rate, its best item clears only the threshold of new members. Others get it "
            "only if they engage more than most, or as a check-in."
        ),
    ),
    "nobody": Label(
        N_("Reaches nobody at this rate"),
        "bad",
        hint=N_(
            "At its present rate, even its best item misses every threshold. Only an unusually engaged "
            "member, or a check-in, can get it. Improve the mail, raise its base value in nhip.toml, or "
            "lower the threshold scale."
        ),
    ),
}
