"""What the overview says of each failure, and what to do about it."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

FINDING = {
    "no_plan": Label(
        N_("There is no plan"),
        hint=N_("Each tick from 07:07 to 20:07 tries to plan the next day. Check that a worker is up."),
    ),
    "plan_failed": Label(N_("Planning failed"), hint=N_("The next tick tries again.")),
    "not_previewed": Label(
        N_("Reviewers have not had the digest yet"),
        hint=N_("Nothing goes out until 24 hours after they have."),
    ),
    "digest_error": Label(
        N_("The digest did not reach every reviewer"),
        hint=N_("Nothing goes out until it has. Check the relay and the reviewers' addresses."),
    ),
    "kind_error": Label(
        N_("A kind failed while the day was planned"),
        hint=N_("The other kinds go on. Fix the cause, then plan the day again."),
    ),
    "not_loaded": Label(
        N_("One of the school's own kinds or templates does not load"),
        hint=N_("It is left out until its file is corrected."),
    ),
    "preview_error": Label(
        N_("A sample did not reach every reviewer"), hint=N_("That kind is not sent until it has.")
    ),
    "sender_rejected": Label(
        N_("The relay refused a sender"),
        hint=N_("The kind is held. Verify the sender with your provider, then release it."),
    ),
    "sender_error": Label(N_("Mail was skipped because its sender was refused")),
    "tripped": Label(
        N_("Nhịp took itself out of live mode"),
        hint=N_("Members get no mail until you have dealt with the cause and set the mode to live again."),
    ),
    "outbox_failing": Label(
        N_("Notices or reminders are waiting after a fault"),
        hint=N_("They are tried again for as long as they are of use. All others go on."),
    ),
    "outbox_given_up": Label(
        N_("Notices or reminders may not have reached everyone"),
        hint=N_("They are not tried again. If it matters, tell these people another way."),
    ),
    "task_failing": Label(
        N_("Scheduled work is failing"),
        hint=N_("It is tried again every five minutes. The worker's log has the cause."),
    ),
    "task_given_up": Label(
        N_("Scheduled work was given up"),
        hint=N_("It failed for three days. The worker's log has the cause."),
    ),
    "no_relay": Label(
        N_("The mode is live, but there is no relay"),
        hint=N_("Mail waits until the worker has one. Set smtp.url or NHIP_SMTP_URL, and restart it."),
    ),
    "E_DAILY_LIMIT_EXCEEDED": Label(
        N_("The relay's daily quota ran out"),
        hint=N_("The rest was deferred, and the next cap is lower. Sign-in codes may fail too."),
    ),
    "soft_ceiling": Label(
        N_("Sending stopped at the soft ceiling"),
        hint=N_("The rest of the quota is kept for closures, codes and receipts. Check the daily quota."),
    ),
    "stale": Label(
        N_("Mail changed after its preview"),
        hint=N_("It waits a day, and reviewers get a new sample."),
    ),
    "template_changed": Label(N_("Mail was skipped because it changed after its preview")),
    "class_not_live": Label(
        N_("Mail was skipped because its class is not live"),
        hint=N_("The day was planned before that. A plan made since leaves such mail out."),
    ),
    "will_class_not_live": Label(
        N_("Planned mail will not go, because its class is not live"),
        hint=N_("Make the class live. Or plan the day again, so that these people can get other mail."),
    ),
    "will_domain_changed": Label(
        N_("Planned mail will not go, because the sending domain changed"),
        hint=N_("It is too late for a new review. To save it, change the domain back before its hour."),
    ),
    "will_template_changed": Label(
        N_("Planned mail will not go, because it changed after its preview"),
        hint=N_("It is too late for a new review. To save it, undo the change before its hour."),
    ),
    "will_preview_missing": Label(N_("Planned mail will not go, because reviewers did not get its preview")),
    "will_preview_window": Label(N_("Planned mail will not go, because its preview came too late")),
    "will_too_late": Label(N_("Planned mail will not go, because the day's sending has ended")),
    "will_soft_ceiling": Label(
        N_("Planned mail will not go, because too little of the daily quota is left"),
        hint=N_("The rest of the quota is kept for closures, codes and receipts. Check the daily quota."),
    ),
    "will_pace": Label(
        N_("Planned mail will not go, because the day ends first"), hint=N_("Raise the mails a minute.")
    ),
    "will_unchecked": Label(
        N_("Planned mail will not go, because its kind's last check fails"),
        hint=N_("It waits, and each tick tries again. The worker's log has the cause."),
    ),
    "cap_risen": Label(
        N_("The cap has risen since the day was planned"),
        hint=N_("A day sends no more than reviewers were told of. A new plan uses the higher cap."),
    ),
    "was_off": Label(N_("The mode was off, so the day was not planned")),
    "kept_back": Label(N_("Mail was kept back until its day ended")),
    "preview_missing": Label(N_("Mail was skipped because it was not previewed")),
    "preview_window": Label(N_("Mail was skipped because its preview came too late")),
    "already_sent_ref": Label(
        N_("Two plans chose the same item"),
        hint=N_("Nobody got it twice. It can follow a replan of an earlier day."),
    ),
    "unknown": Label(
        N_("Mail is in doubt"),
        hint=N_(
            "It may have arrived, so it is not sent again. The relay was silent, or a backup was restored."
        ),
    ),
    "failed": Label(N_("Mail failed")),
    "expired": Label(N_("Mail was not sent before its day ended")),
    "restored": Label(N_("Mail was skipped after a backup was restored")),
    "dispatch_error": Label(
        N_("Sending stopped short"), hint=N_("What is left stays planned, and the next tick goes on with it.")
    ),
    "mishaps": Label(
        N_("Sending stopped after several mails in a row failed or were left in doubt"),
        hint=N_("Each tick tries again, and may lose a few more. Hold the day while you check the relay."),
    ),
    "relay_unusable": Label(
        N_("The relay cannot be reached, or refuses Nhịp"),
        hint=N_("Mail waits, and sign-in codes may fail too. Check the relay's address and password."),
    ),
    "throttled": Label(
        N_("The relay asked Nhịp to slow down"),
        hint=N_("The rest waits and is tried again. If this recurs, send fewer mails a minute."),
    ),
    "braked": Label(
        N_("Bounces or spam reports stopped the day"),
        hint=N_("See where they came from before you release it."),
    ),
    "day_held": Label(N_("The whole day is held")),
    "kind_held": Label(N_("A kind is held")),
    "no_candidates": Label(
        N_("Some kinds have no candidates"),
        hint=N_("That is normal for a weekly or monthly kind. For the others, import more content."),
    ),
    "stopped": Label(N_("Some people have stopped reading, and get no mail")),
    "cap_zero": Label(
        N_("The cap is zero"),
        hint=N_("Other mail already takes the plan's share of the daily quota. Raise the quota."),
    ),
}

TASK = {
    "calendar.notice": Label(N_("Notice about a session")),
    "calendar.reminder": Label(N_("Event reminder")),
    "calendar.class_reminders": Label(N_("Roundup")),
    "lessons.complete": Label(N_("Ending a private lesson")),
    "slots.cancel_lapsed": Label(N_("Cancelling bookings that have lapsed")),
    "welcomes.send": Label(N_("Sending welcomes")),
    "outbox.rewrite": Label(N_("Writing withdrawn mail afresh")),
    "weekly_summary": Label(N_("Weekly summary")),
    "feedback.brake": Label(N_("Alert that the brake stopped a day")),
    "feedback.settle": Label(N_("Settling mail that was in doubt")),
}
