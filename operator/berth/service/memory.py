"""When memory is collected. Each watch event leaves cycles behind, so collection cannot be off."""

import ctypes
import gc

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def collect_rarely() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


def settle() -> None:
    """What is loaded by now is mostly here to stay, so no collection need walk it again."""
    gc.collect()
    gc.freeze()


def give_back() -> None:
    """Return the buffers of closed connections, a third of a MiB each, to the system.

    The collector counts objects, not bytes, so it leaves them be; and glibc keeps what is freed.
    """
    gc.collect()
    if _trim:
        _trim(ctypes.c_size_t(0))
