"""Names the function that runs each topic of due work. Each becomes an activity of its topic's name."""

from nhip.calendar import lapsed_bookings, notices, reminders, welcomes
from nhip.feedback import tasks
from nhip.insight import weekly_summary
from nhip.notices import owed_mail
from nhip.notices.roundups import evening
from nhip.school.slots import offers
from nhip.school.timetable import lesson_edits
from nhip.sending import outbox

HANDLERS = {
    evening.TOPIC: evening.queue,
    lapsed_bookings.TOPIC: offers.cancel_lapsed,
    lesson_edits.TOPIC: lesson_edits.complete,
    notices.TOPIC: notices.send,
    outbox.REWRITE_TOPIC: owed_mail.rewrite,
    reminders.TOPIC: reminders.send,
    weekly_summary.TOPIC: weekly_summary.send,
    welcomes.TOPIC: welcomes.send_rest,
    "feedback.brake": tasks.tell_operators,
    "feedback.settle": tasks.settle,
}
