"""`berth sandbox` as a user meets it, and Berth as a child process."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from berth.sandbox.errors import SandboxError
from tests.objects import pod


def test_the_printed_commands_lead_to_a_running_pod_and_ctrl_c_cleans_up():
    command = [sys.executable, "-m", "berth.cli", "sandbox", "--nodes", "3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            banner = ""
            while "Ctrl-C" not in banner:
                line = sandbox.stdout.readline()
                assert line, "the sandbox ended before it was ready"
                banner += line
            script = [
                *re.findall(r"export .*", banner),
                "export KUBECACHEDIR=$KUBECONFIG.cache KUBERC=off",
                "kubectl apply -f - >&2",
                "kubectl wait --for=condition=Ready pod/train >&2",
                "kubectl get pod/train -o 'jsonpath={.spec.nodeName}'",
            ]
            manifest = yaml.safe_dump(pod("train", gpu=1))
            shell = ["sh", "-euc", "\n".join(script)]
            assert subprocess.check_output(shell, input=manifest, text=True) == "node-3"
        finally:
            sandbox.send_signal(signal.SIGINT)
    assert sandbox.returncode == 0
    assert not Path(re.search(r"Log: +(.*)", banner)[1]).parent.exists()


async def test_berth_can_be_paused_crashed_and_stopped(cluster, berth):
    assert await cluster.holds() == {}
    berth.pause()
    assert os.WIFSTOPPED(os.waitpid(berth.process.pid, os.WUNTRACED)[1])
    berth.resume()
    assert await berth.ready()

    first = berth.process
    await berth.restart()
    assert first.exit_code == -signal.SIGKILL
    assert await berth.ready()
    assert await berth.stop() == 0


async def test_a_berth_that_cannot_start_says_why(new_berth):
    with pytest.raises(SandboxError, match="exited with code 2"):
        await new_berth(arguments=["--no-such-flag"]).start()
