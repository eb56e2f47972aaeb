"""The garbage collector's settings. Each watch event leaves cycles behind, so it cannot be off."""

import gc


def collect_rarely() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


def settle() -> None:
    """What is loaded by now is mostly here to stay, so no collection need walk it again."""
    gc.collect()
    gc.freeze()
