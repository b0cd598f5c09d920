"""Jinja, set up once for each language and time zone."""

import hashlib
from collections.abc import Callable
from datetime import date, datetime
from datetime import time as time_of_day
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

from jinja2 import BytecodeCache, Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.bccache import Bucket
from jinja2.runtime import Context
from markupsafe import Markup

from nhip import labels
from nhip.base import formats, i18n, languages, phones
from nhip.base.formats import Times
from nhip.labels.label import Label
from nhip.mail.colours import palette
from web import charts
from web.forms.keys import with_form_keys

TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"
NOTHING = "–"


@cache
def static_url(name: str) -> str:
    """A static file's URL. It changes with the file, so an upgrade never meets a stale stylesheet."""
    return f"/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


class _Compiled(BytecodeCache):
    """Compiles each template once for all readers, whatever their language and zone."""

    def __init__(self) -> None:
        self._code: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


_COMPILED = _Compiled()


def _at_run_time(function: Callable[..., str]) -> Callable[..., str]:
    """Keeps Jinja from working out `1000|number` as it compiles, which would fix one reader's form."""
    return pass_context(lambda context, *values, **options: function(*values, **options))


def _with_one_full_stop(gettext: Any) -> Callable[..., Markup]:
    @pass_context
    def worded(context: Context, /, *args: object, **values: object) -> Markup:
        # Jinja's gettext has escaped the values already.
        return Markup(i18n.one_full_stop(gettext(context, *args, **values)))

    return worded


@lru_cache(maxsize=64)
def environment(times: Times, wording: str, kinds: tuple[tuple[str, str], ...] = ()) -> Environment:
    """Sets Jinja up for one reader. `kinds` holds each kind's name and title, for the labels."""
    locale = times.locale

    def printed(value: object) -> object:
        return value.worded(wording) if isinstance(value, i18n.Text) else "" if value is None else value

    env = Environment(
        loader=FileSystemLoader(TEMPLATES),
        bytecode_cache=_COMPILED,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=printed,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    env.install_gettext_translations(i18n.translations(wording), newstyle=True)  # type: ignore[attr-defined]
    env.policies["ext.i18n.trimmed"] = True
    env.globals.update({name: _with_one_full_stop(env.globals[name]) for name in ("gettext", "ngettext")})

    def day(value: date | None, skeleton: str = "yMMMd") -> str:
        if value is None:
            return NOTHING
        local = times.local(value)
        return formats.skeleton(local.date() if isinstance(local, datetime) else local, skeleton, locale)

    def short_day(value: date) -> str:
        return formats.day(times.local(value), locale, "short_date")

    def time(value: datetime | None, online: bool = False) -> str:
        return times.time(value, online) if value else NOTHING

    def clock(value: time_of_day | str | None) -> str:
        at = time_of_day.fromisoformat(value) if isinstance(value, str) else value
        return "" if at is None else formats.clock(at, locale)

    def until(start: datetime, end: datetime, online: bool = False) -> str:
        return times.times(start, end, online)

    def moment(value: datetime | None, online: bool = False) -> str:
        return f"{day(value)}, {time(value, online)}" if value else NOTHING

    def number(value: float | None, digits: int = 0) -> str:
        pattern = "#,##0." + "0" * digits if digits else "#,##0"
        return NOTHING if value is None else formats.number(value, locale, pattern)

    def percent(value: float | None, digits: int = 0) -> str:
        return NOTHING if value is None else f"{number(value * 100, digits)}%"

    def translated(text: i18n.Text | str) -> str:
        """For a text made at run time. `_()` would read its percent signs as placeholders."""
        return i18n.word(text, wording)

    for function in (day, short_day, time, clock, until, moment, number, percent, translated):
        env.filters[function.__name__] = _at_run_time(function)
    env.filters["from_iso"] = datetime.fromisoformat
    env.filters["with_form_keys"] = with_form_keys
    env.globals.update(
        locale=locale,
        language_name=languages.name,
        day_of=times.day_of,
        zip=zip,
        palette=palette,
        show_phone=phones.show,
        static_url=static_url,
        stack_columns=charts.stack_columns,
    )
    words = labels.translated(wording)
    words["kind"].update((name, Label(title)) for name, title in kinds)
    env.globals.update(labels=words)
    env.globals["ui"] = env.get_template("components.html").module
    env.globals["form_ui"] = env.get_template("forms.html").module
    return env
