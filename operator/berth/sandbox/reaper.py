"""A program that cleans up after a sandbox, however the sandbox ends.

It leads the process group that all of the sandbox's programs join, and reads a pipe that only the
sandbox holds open. The kernel closes that pipe even after a SIGKILL. Run it as a script, with the
folder to remove as its argument; it imports only the standard library.
"""

import os
import shutil
import signal
import sys
import time
from pathlib import Path


def reap(folder: Path) -> None:
    # A group that is orphaned while one of its members is paused gets SIGHUP.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()

    group = os.getpid()
    if os.fork():  # A leader cannot leave its group, so a child does the rest from outside.
        os.wait()
        return
    os.setsid()
    os.killpg(group, signal.SIGKILL)
    for _ in range(50):  # A program that is still dying may write once more.
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    reap(Path(sys.argv[1]))
