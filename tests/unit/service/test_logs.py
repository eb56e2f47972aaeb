"""Which of the event loop's reports reach the log, and at what level."""

import json
import subprocess
import sys

SCRIPT = """
import asyncio
from berth.service import logs

logs.configure("info")
loop = asyncio.new_event_loop()
loop.set_exception_handler(logs.on_loop_error)
for error in (ConnectionResetError("cut"), KeyError("bug")):
    loop.call_exception_handler({"message": "failed", "exception": error, "transport": None})
"""


def test_a_cut_connection_is_a_warning_and_a_bug_is_an_error():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    cut, bug = map(json.loads, ran.stderr.splitlines())
    assert (cut["level"], cut["error"]) == ("warning", "cut")
    assert bug["level"] == "error"
    assert "KeyError" in bug["exception"]
