"""Which of the libraries' records reach the log."""

import json
import subprocess
import sys

SCRIPT = """
import asyncio
from berth.service import logs

async def stream():
    try:
        yield
    finally:
        raise RuntimeError

async def main(name):
    global kept
    kept = stream()
    kept.__qualname__ = name
    await anext(kept)

logs.configure("info")
for name in ("infinite_watch", "another"):
    asyncio.run(main(name))
"""


def test_only_kopfs_watch_may_fail_to_close_in_silence():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    (record,) = map(json.loads, ran.stderr.splitlines())
    assert record["level"] == "error"
    assert "object another" in record["event"]
