"""Memory that is no longer used goes back to the system."""

import platform
import subprocess
import sys

import pytest

SCRIPT = """
import gc, os
from berth.service import memory
from tests.benchmarks.machine import resident_mebibytes

gc.disable()
buffers = [b"x" * 2**16 for _ in range(1024)]
in_use = buffers[::16]  # The heap cannot simply shrink past these.
buffers.append(buffers)
del buffers
before = resident_mebibytes(os.getpid())
memory.give_back()
print(before - resident_mebibytes(os.getpid()))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is glibc that keeps them")
def test_buffers_in_cycles_are_given_back_from_the_middle_of_the_heap():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert float(ran.stdout) > 50
