"""kube-scheduler's verdict on every node, got without letting it change the cluster.

It offers an extender the nodes that have passed all its filters. This one notes them and refuses
them all, so nothing is ever assumed or bound and the cases of a scene cannot affect each other.
"""

import asyncio

from aiohttp import web

from berth.sandbox.processes import LOOPBACK, free_port
from tests.e2e.cluster import condition

_TIMEOUT = 120


async def verdicts(plane, stage, *flags, ungate=False):
    """For each pending pod's name: the nodes where it may go, and kube-scheduler's message.

    `ungate` removes the pods' scheduling gates once kube-scheduler is ready. Its caches of devices
    are filled from its lists in the background, and this gives them time.
    """
    feasible = {}

    async def note(request):
        body = await request.json()
        feasible[body["Pod"]["metadata"]["name"]] = set(body["NodeNames"])
        refused = dict.fromkeys(body["NodeNames"], "feasible")
        return web.json_response({"NodeNames": [], "FailedNodes": refused})

    app = web.Application()
    app.router.add_post("/filter", note)
    runner, port = web.AppRunner(app), free_port()
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, port).start()
        # A fresh process lists everything before it schedules, so it cannot be behind.
        process = await plane.start_kube_scheduler(_configuration(port), *flags)
        try:
            if ungate:
                await stage.ungate()
            messages = await asyncio.wait_for(_messages(stage, process), _TIMEOUT)
        finally:
            process.kill()
    finally:
        await runner.cleanup()
    return {name: (feasible.get(name, set()), message) for name, message in messages.items()}


def _configuration(port):
    extender = {
        "urlPrefix": f"http://{LOOPBACK}:{port}",
        "filterVerb": "filter",
        "nodeCacheCapable": True,
        "httpTimeout": f"{_TIMEOUT}s",
    }
    no_preemption = {"postFilter": {"disabled": [{"name": "*"}]}}
    return {"extenders": [extender], "profiles": [{"plugins": no_preemption}]}


async def _messages(stage, process):
    """The extender never hears of a pod that fits nowhere, but every attempt leaves a condition."""
    while True:
        process.check()
        pending = [pod for pod in await stage.stored(["Pod"]) if "nodeName" not in pod["spec"]]
        found = {pod["metadata"]["name"]: _outcome(pod) for pod in pending}
        if all(found.values()):
            return {name: each["message"] for name, each in found.items()}
        await asyncio.sleep(0.1)


def _outcome(pod):
    """The pod's condition, unless it is left from a gate that has been removed."""
    found = condition(pod, "PodScheduled")
    outdated = found.get("reason") == "SchedulingGated" and "schedulingGates" not in pod["spec"]
    return {} if outdated else found
