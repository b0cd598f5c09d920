"""Small exports of a calendar app."""

WEEKLY = """UID:class@example.com
SUMMARY:IELTS
DTSTART;TZID=Asia/Ho_Chi_Minh:20260310T173000
DTEND;TZID=Asia/Ho_Chi_Minh:20260310T190000
RRULE:FREQ=WEEKLY;COUNT=4
LOCATION:Phòng 3\\, tầng 2
X-GOOGLE-CONFERENCE:https://meet.example.com/added-by-the-app"""
MOVED = """UID:class@example.com
SUMMARY:IELTS
RECURRENCE-ID;TZID=Asia/Ho_Chi_Minh:20260317T173000
DTSTART:20260318T110000Z
DURATION:PT1H
LOCATION:https://meet.example.com/moved"""
SKIPPED = "\nEXDATE;TZID=Asia/Ho_Chi_Minh:20260324T173000"


def export(*entries, name=None):
    head = f"X-WR-CALNAME:{name}\n" if name else ""
    body = "".join(f"BEGIN:VEVENT\n{entry}\nEND:VEVENT\n" for entry in entries)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{head}{body}END:VCALENDAR\n".replace("\n", "\r\n").encode()
