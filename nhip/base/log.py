"""Logs: one JSON object a line, on standard error, with no addresses and no tokens.

Our own events carry ids. The scrubbing here is for what we do not write: a library's message, an SMTP
reply or a database error that quotes its input.
"""

import logging
import re
import sys
from typing import TextIO

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

SECRETS = (
    (re.compile(r"(?<=://)[^\s/@]+@"), "[login]@"),
    (re.compile(r"(?<![\w.+%'=-])[\w.+%'=-]+(?:@|%40)[\w-]+(?:\.[\w-]+)+"), "[address]"),
    (re.compile(r"(?<=/calendar/feed/)[\w-]+"), "[token]"),
    (re.compile(r"(?<=/a/)[a-z2-7]{24}"), "[token]"),
    (re.compile(r"(?i)(?<=bearer )[\w.~+/=-]+"), "[token]"),
    (re.compile(r"(?:\+|%2B)[1-9]\d{7,14}\b"), "[number]"),
    # Signatures travel in the query.
    (re.compile(r"\?\w+=[^\s\"']*"), "?[query]"),
)
SECRET_KEYS = frozenset({"authorization", "cookie", "password", "secret", "token"})
# These log each request, with its URL.
QUIET_LIBRARIES = ("httpx2", "httpcore2", "uvicorn", "uvicorn.access", "uvicorn.error")


def scrub(value: object) -> object:
    if isinstance(value, dict):
        return {key: "[hidden]" if key in SECRET_KEYS else scrub(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [scrub(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    for pattern, replacement in SECRETS:
        text = pattern.sub(replacement, text)
    return text


def _scrub_event(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    scrubbed = scrub(dict(event))
    assert isinstance(scrubbed, dict)
    return scrubbed


def configure(level: int | str = logging.INFO, stream: TextIO | None = None) -> None:
    """Sends structlog's events and the standard library's records through one formatter."""
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *stamps,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler(stream or sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamps,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                _scrub_event,
                structlog.processors.JSONRenderer(ensure_ascii=False),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    for name in QUIET_LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING)
