"""Garbage collector tuning. It must stay on, since each watch event leaves reference cycles."""

import ctypes
import gc

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def collect_rarely() -> None:
    """For the start, which makes many objects and little garbage."""
    gc.set_threshold(1_000_000)


def collect_normally() -> None:
    gc.set_threshold(20_000, 20, 20)


def settle() -> None:
    """Collect, then freeze what is left. It is mostly long-lived, so later collections skip it."""
    gc.collect()
    gc.freeze()
    collect_normally()


def give_back() -> None:
    """Return the buffers of closed connections, a third of a MiB each, to the system.

    The collector counts objects, not bytes, so they do not trigger it, and glibc keeps freed
    memory.
    """
    gc.collect()
    if _trim:
        _trim(ctypes.c_size_t(0))
