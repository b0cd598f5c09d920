"""Reads STOP and START in a reply, in English, Spanish and Vietnamese."""

import re
import unicodedata
from enum import Enum, auto


class Keyword(Enum):
    STOP = auto()
    START = auto()


# Accents are not folded away: "đúng" means "that is right", and "dừng" means "stop".
_STOP = re.compile(
    r"(please )?(stop|unsubscribe)( .*)?"
    r"|(stopall|cancel|end|quit|revoke|opt ?out|alto|baja|cancelar|detener|parar|salir"
    r"|dừng|dung|dừng lại|dung lai|hủy|huỷ|huy|ngừng|ngưng|ngung|từ chối|tu choi|tc)( please| por favor)?"
)
_START = re.compile(r"start|unstop|yes|alta|comenzar|empezar|iniciar|bắt đầu|bat dau|đăng ký|dang ky|đk|dk")


def find(reply: str) -> Keyword | None:
    words = " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", reply).casefold()))
    if _STOP.fullmatch(words):
        return Keyword.STOP
    return Keyword.START if _START.fullmatch(words) else None
