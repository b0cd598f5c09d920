"""The columns of a lesson sheet, the headings that they go by, and how days and lengths are written."""

import re
from functools import cache

from babel.dates import get_day_names

from nhip.base import i18n
from nhip.base.errors import BadValueError
from nhip.base.i18n import N_
from nhip.base.text import fold
from nhip.school.entities.base import Column
from nhip.school.entities.context import Context
from nhip.school.entities.values import DAY, LINE, TIME, TIME_SPAN, URL, WEEKDAYS, Type

SHORTEST_MINUTES, LONGEST_MINUTES = 5, 12 * 60

_BETWEEN_DAYS = re.compile(r"[,;/&+]| (?:and|y|và) ", re.IGNORECASE)
_SHORT_DAYS = (
    ("mo", "t2", "thứ 2"),
    ("tu", "tues", "t3", "thứ 3"),
    ("we", "weds", "t4", "thứ 4"),
    ("th", "thur", "thurs", "t5", "thứ 5"),
    ("fr", "t6", "thứ 6"),
    ("sa", "t7", "thứ 7"),
    ("su", "cn"),
)
_LENGTH = re.compile(
    r"(?:(?P<hours>\d\d?(?:[.,]\d\d?)?) ?(?:h|hrs?|hours?|horas?|g|giờ|tiếng)\.? ?)?"
    r"(?:(?P<minutes>\d{1,4}) ?(?:['’′mp]|mins?|minutes?|minutos?|ph|phút)?\.?)?"
)
_LENGTH_ON_A_CLOCK = re.compile(r"(?P<hours>\d\d?):(?P<minutes>[0-5]\d)(?::00)?")


@cache
def _days_by_spelling() -> dict[str, str]:
    """Without numbers and single letters, which mean other days in other places."""
    spellings = {(fold(word), day) for day, words in enumerate(_SHORT_DAYS) for word in words}
    for language in {"en", *(tag.partition("-")[0] for tag in i18n.installed())}:
        wide, short = (get_day_names(width, locale=language) for width in ("wide", "abbreviated"))
        for day in range(7):
            spellings |= {(fold(name), day) for name in (wide[day], f"{wide[day]}s", short[day])}
    return {word: WEEKDAYS[day] for word, day in spellings}


def _weekdays(text: str, context: Context) -> str:
    known, words = _days_by_spelling(), [word for word in map(fold, _BETWEEN_DAYS.split(text)) if word]
    if words and words[0] in known and words[0][-1].isdigit():
        # "Thứ 2, 4, 6"
        words = [f"t{word}" if word.isdigit() else word for word in words]
    if not words or not known.keys() >= {*words}:
        raise BadValueError(N_("is not a day of the week; write it like Monday or Mon"))
    return ",".join(dict.fromkeys(known[word] for word in words))


def _minutes(text: str, context: Context) -> int:
    if not (found := _LENGTH_ON_A_CLOCK.fullmatch(text) or _LENGTH.fullmatch(" ".join(text.lower().split()))):
        raise BadValueError(N_("is not a length; write it in minutes, like 45"))
    minutes = round(60 * float((found["hours"] or "0").replace(",", "."))) + int(found["minutes"] or 0)
    if not SHORTEST_MINUTES <= minutes <= LONGEST_MINUTES:
        raise BadValueError(
            N_("is not between %(least)s and %(most)s"), least=SHORTEST_MINUTES, most=LONGEST_MINUTES
        )
    return minutes


def _headings(*by_language: str) -> tuple[str, ...]:
    return tuple(", ".join(by_language).split(", "))


COLUMNS = (
    Column(
        "learner",
        LINE,
        refers_to="people",
        aliases=_headings(
            "learner_id, learner name, student, student name, pupil, pupil name, child, child's name",
            "học sinh, học viên, tên học sinh, tên học viên, họ tên học sinh, họ tên học viên",
            "alumno, alumna, alumno/a, estudiante",
        ),
    ),
    Column(
        "course",
        LINE,
        aliases=_headings("course_id, class, group", "lớp, lớp học, khoá học", "curso, clase, grupo"),
    ),
    Column(
        "title",
        LINE,
        aliases=_headings(
            "instrument, subject, lesson", "nhạc cụ, môn, môn học", "instrumento, asignatura, materia"
        ),
    ),
    Column(
        "mentor",
        LINE,
        refers_to="people",
        aliases=_headings(
            "mentor_id, teacher, teacher name, instructor, tutor",
            "giáo viên, gv",
            "profesor, profesora, profesor/a, maestro, maestra, docente",
        ),
    ),
    Column(
        "weekday",
        Type("text", _weekdays, choices=WEEKDAYS),
        required=True,
        aliases=_headings(
            "day, days, day of week, day of the week", "thứ, ngày trong tuần", "día, días, día de la semana"
        ),
    ),
    Column(
        "start_time",
        TIME_SPAN,
        required=True,
        aliases=_headings(
            "time, start, starts, lesson time",
            "giờ, giờ học, giờ bắt đầu, bắt đầu",
            "hora, hora de inicio, inicio",
        ),
    ),
    Column(
        "minutes",
        Type("integer", _minutes),
        aliases=_headings(
            "min, mins, length, duration, length (min), duration (min), length (minutes), duration (minutes)",
            "phút, số phút, thời lượng",
            "minutos, duración",
        ),
    ),
    Column(
        "end_time", TIME, aliases=_headings("end, ends, finish", "giờ kết thúc, kết thúc", "hora de fin, fin")
    ),
    Column(
        "venue",
        LINE,
        aliases=_headings(
            "room, studio, location, place", "phòng, phòng học, địa điểm", "aula, sala, salón, lugar"
        ),
    ),
    Column("meeting_url", URL, aliases=_headings("link, meeting link, zoom link", "đường dẫn", "enlace")),
    Column(
        "term", LINE, aliases=_headings("semester", "học kỳ, học kì, kỳ học", "trimestre, semestre, periodo")
    ),
    Column(
        "first_date",
        DAY,
        aliases=_headings(
            "first lesson, first class, first day, start date, from date",
            "ngày bắt đầu, buổi đầu, từ ngày",
            "primera clase, fecha de inicio, desde",
        ),
    ),
    Column(
        "last_date",
        DAY,
        aliases=_headings(
            "last lesson, last class, last day, end date, to date",
            "ngày kết thúc, buổi cuối, đến ngày",
            "última clase, fecha de fin, hasta",
        ),
    ),
)
