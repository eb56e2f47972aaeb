"""Logging: structlog for Berth's records and for its libraries', as JSON unless on a terminal."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from berth.model.text import printable

_RETRIED = (
    "Request attempt",  # From kopf.
    "Fatal error on SSL protocol",  # From uvloop, of one connection that was cut.
)
_IGNORED = (
    "Unresolved resources cannot be served",  # Another project's CRD is absent.
    # kopf leaves a watch that is stopped between two events for the loop to close, which fails.
    "closing of asynchronous generator <async_generator object infinite_watch",
)


def _escape(_: object, __: str, event: EventDict) -> EventDict:
    return {key: printable(each) if isinstance(each, str) else each for key, each in event.items()}


def configure(level: str) -> None:
    common: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    render: list[Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    if sys.stderr.isatty():
        plain = structlog.dev.plain_traceback
        render = [_escape, structlog.dev.ConsoleRenderer(exception_formatter=plain)]
    structlog.configure(
        processors=[*common, *render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*common, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *render],
        )
    )
    # The libraries' debug records hold whole objects, and kopf reports each event as handled.
    floor = max(logging.INFO, logging.getLevelNamesMapping()[level.upper()])
    logging.basicConfig(handlers=[handler], level=floor, force=True)
    logging.getLogger("kopf").setLevel(max(floor, logging.WARNING))
    logging.captureWarnings(True)
    handler.addFilter(_tone_down)


def _tone_down(record: logging.LogRecord) -> bool:
    """Log as warnings what is only retried, and drop the records in `_IGNORED`."""
    if str(record.msg).startswith(_RETRIED):
        record.levelno, record.levelname = logging.WARNING, "WARNING"
    return not any(each in str(record.msg) for each in _IGNORED)
