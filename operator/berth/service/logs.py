"""Logging: structlog for Berth's records and for its libraries', as JSON unless on a terminal."""

import asyncio
import logging
import sys
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from berth.model.text import printable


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


def on_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """An event loop's handler of the exceptions that no task raises."""
    # uvloop raises RuntimeError for a TLS connection that is cut while it reads. The request that
    # used the connection fails too, and is tried again.
    if "transport" in context and isinstance(context.get("exception"), OSError | RuntimeError):
        structlog.get_logger().warning("a connection failed", error=str(context["exception"]))
    else:
        loop.default_exception_handler(context)
