"""The small files that `nhip init` leaves to be overwritten: one for each entity, all fitting together."""

from datetime import date
from pathlib import Path

from nhip.importing.sample_files import Files


def write(folder: Path, today: date) -> list[Path]:
    files = Files(today)
    _people(files)
    _classes(files)
    _content(files)
    return files.write(folder)


def write_general(folder: Path, today: date) -> list[Path]:
    """For a school with no portal: a family, a teacher, a class, a private lesson and an event."""
    files = Files(today)
    add = files.add
    add("people", id="p1", email="dana@example.com", name="Dana Reyes", locale="es", tags="parent, volunteer")
    add("people", id="p2", email="sam@example.com", name="Sam Carter", role="mentor")
    add("people", id="p3", name="Leo Reyes", birth_date=files.day(-4000))
    add("guardians", guardian_id="p1", learner_id="p3")
    add("suppressions", email="left@example.net", reason="unsubscribed", at=files.at(-90))
    room = {"mode": "offline", "venue": "Room 2"}
    add("courses", id="c1", slug="piano", title="Piano for beginners", mentor_id="p2", **room)
    for week in range(3):
        hours = {"start_time": "16:00", "end_time": "16:45"}
        add("sessions", id=f"s{week + 1}", course_id="c1", date=files.day(2 + 7 * week), **hours)
    add("enrollments", person_id="p3", course_id="c1")
    lesson = {"learner": "Leo Reyes", "title": "Violin", "mentor": "Sam Carter", "venue": "Room 2"}
    weeks = {"first_date": files.day(1), "last_date": files.day(70)}
    add("timetable", weekday="Tuesday", start_time="17:00", minutes=30, **lesson, **weeks)
    add("events", id="e1", slug="open-evening", title="Open evening", starts_at=files.at(6, "18:30"), **room)
    return files.write(folder)


def _people(files: Files) -> None:
    add, at = files.add, files.at
    account = {
        "segment": "account",
        "status": "active",
        "created_at": at(-10),
        "last_seen_at": at(-1, "20:15"),
    }
    add(
        "people",
        id="p1",
        email="an@example.com",
        name="Nguyễn Thị An",
        locale="vi",
        profile_complete=True,
        role="member",
        **account,
    )
    add("people", id="p2", email="sam@example.com", name="Sam Carter", locale="en", role="mentor", **account)
    add("people", id="p3", name="Trần Gia Khang", birth_date=files.day(-4000), **account)
    add("people", id="p4", email="binh@example.net", name="Lê Văn Bình", segment="legacy")
    add("guardians", guardian_id="p1", learner_id="p3", role="owner", status="active")
    add("suppressions", email="left@example.net", reason="unsubscribed", at=at(-90))
    add("suppressions", email="gone@example.net", reason="bounce", at=at(-60))
    add("consents", email="an@example.com", promo=True, at=at(-10), source="Sign-up form")
    add(
        "history",
        email="binh@example.net",
        kind="newsletter",
        sent_at=at(-40),
        opened_at=at(-40, "12:30"),
        clicked_at=None,
    )
    add("activity", person_id="p1", type="visit", at=at(-1, "20:15"))
    add("communities", slug="design", name="Thiết kế", status="active")
    add("memberships", person_id="p1", community="design", home=True, pro_until=files.day(12))
    add("memberships", person_id="p2", community="design", home=True)


def _classes(files: Files) -> None:
    add, at = files.add, files.at
    online = {"mode": "online", "meeting_url": "https://meet.example.com/room"}
    add(
        "courses",
        id="c1",
        slug="ve-co-ban",
        title="Vẽ cơ bản",
        community="design",
        created_at=at(-60),
        mentor_id="p2",
        **online,
    )
    for week in range(3):
        add(
            "sessions",
            id=f"s{week + 1}",
            course_id="c1",
            date=files.day(2 + 7 * week),
            start_time="18:00",
            end_time="19:30",
        )
    add("enrollments", person_id="p3", course_id="c1", status="active")
    add("progress", person_id="p3", course_id="c1", item="lesson-1", at=at(-1, "19:00"), type="lesson")
    add(
        "events",
        id="e1",
        slug="gap-mat",
        title="Gặp mặt thành viên mới",
        starts_at=at(6, "19:00"),
        ends_at=at(6, "20:30"),
        community="design",
        capacity=30,
        **online,
    )
    add("registrations", event_id="e1", person_id="p2", status="registered")
    add(
        "workshops",
        id="w1",
        slug="phoi-mau",
        title="Phối màu trong một giờ",
        date=files.day(9),
        start_time="19:30",
        community="design",
    )
    add("workshop_registrations", person_id="p4", workshop_id="w1")


def _content(files: Files) -> None:
    add, at = files.add, files.at
    add("prices", community="design", month=files.month(0), amount=490_000)
    add(
        "orders",
        id="o1",
        person_id="p2",
        community="design",
        amount=490_000,
        created_at=at(-1),
        status="pending",
    )
    add("activation_requests", id="a1", person_id="p2", community="design", status="submitted")
    add(
        "units",
        id="u1",
        course_id="c1",
        title="Tấm áp phích không ai đọc",
        sort_order=1,
        situation="Lan đưa đủ mọi thông tin lên tấm áp phích.",
        complication="Người đi qua không ai nhớ nổi ngày diễn ra.",
        question="Nếu chỉ giữ ba dòng, Lan nên giữ dòng nào?",
    )
    add(
        "books",
        id="b1",
        slug="khoang-trang",
        title="Khoảng trắng",
        community="design",
        chapter_title="Bớt đi để thấy",
        chapter_idea="Chỗ trống dẫn mắt người xem.",
    )
    add(
        "playbooks",
        slug="nhan-gop-y",
        title="Nhận góp ý cho bản nháp",
        published_on=files.day(-3),
        summary="Ba câu nên hỏi trước khi sửa.",
    )
    add(
        "job_cases",
        set_slug="chu-tiem",
        slug="bien-hieu",
        community="design",
        title="Biển hiệu mới",
        job="Khi mở tiệm, tôi muốn người đi đường hiểu ngay tôi bán gì.",
    )
    add(
        "news",
        id="n1",
        title="Lớp vẽ có thêm buổi tối",
        published_at=at(-2),
        audience="public",
        url="/courses/ve-co-ban",
    )
