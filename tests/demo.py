"""`make demo`: a tour of Berth on a small sandbox, with real kubectl.

Each step waits until the cluster shows what it is about to say, so the tour is also a test.
"""

import asyncio
import json
import subprocess
import sys
import time

from rich.console import Console

from berth.sandbox.fleet import GPU_LABEL, fleet
from berth.sandbox.install import shipped
from berth.sandbox.processes import clean_environment
from berth.sandbox.sandbox import open_sandbox

PATIENCE = 30
GPU = "nvidia.com/gpu"
PODS = (
    "custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,"
    'NOMINATED:.status.nominatedNodeName,WHY:.status.conditions[?(@.type=="PodScheduled")].reason'
)
CLAIMS = (
    "custom-columns=POD:.status.reservedFor[*].name,NODE:.status.allocation.devices.results[*].pool,"
    "DEVICE:.status.allocation.devices.results[*].device,"
    "MEMORY:.status.allocation.devices.results[*].consumedCapacity.memory"
)


class Tour:
    def __init__(self, sandbox, console):
        self.sandbox = sandbox
        self.console = console

    def say(self, text, style=None):
        self.console.print(text, style=style, markup=False, highlight=False)

    async def kubectl(self, *args):
        """Examples are named as they are in a checkout."""
        shown = ["custom-columns=..." if each in (PODS, CLAIMS) else each for each in args]
        self.say(f"$ kubectl {' '.join(shown)}", "cyan")
        root = shipped("manifests").parent
        real = [str(root / each) if each.startswith("manifests/") else each for each in args]
        self.say((await self.sandbox.plane.kubectl(*real)).rstrip(), "dim")

    async def berth(self, *args):
        self.say(f"$ berth {' '.join(args)}", "cyan")
        kubeconfig = self.sandbox.plane.kubeconfig
        command = [sys.executable, "-m", "berth.cli", *args, "--kubeconfig", kubeconfig]
        output = await asyncio.to_thread(
            subprocess.check_output, command, text=True, env=clean_environment()
        )
        self.say(output.rstrip(), "dim")

    async def apply(self, example):
        await self.kubectl("apply", "-f", f"manifests/examples/{example}.yaml")

    async def until(self, kind, test):
        """Returns the objects of a kind by name, once they pass the test."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            items = json.loads(await self.sandbox.plane.kubectl("get", kind, "-o", "json"))["items"]
            found = {each["metadata"]["name"]: each for each in items}
            if test(found):
                return found
            await asyncio.sleep(0.1)
        raise TimeoutError(f"the {kind} did not get there. Berth's log:\n{self.sandbox.berth.log}")

    async def holds(self, kind, count):
        sample = f'berth_holds{{kind="{kind}"}}'
        async with asyncio.timeout(PATIENCE):
            while (await self.sandbox.berth.metrics())[sample] != count:
                await asyncio.sleep(0.1)
        self.say(f"/metrics: {sample} {count}", "dim")


def bound(pods, prefix):
    return [p for name, p in pods.items() if name.startswith(prefix) and "nodeName" in p["spec"]]


def scheduled(pod):
    conditions = pod["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == "PodScheduled"), {})


def phase(item):
    return item.get("status", {}).get("phase")


async def bind(tour):
    """Pods are bound"""
    await tour.apply("pods")
    pods = await tour.until("pods", lambda pods: len(bound(pods, "web")) == 2)
    await tour.kubectl("get", "pods", "-o", PODS)
    tour.say(f"Berth bound {len(pods)} pods, which fill the cluster.")


async def pipeline(tour):
    """A task is promised room that is being released, and then gets it"""
    await tour.kubectl("delete", "deployment", "web", "--wait=false")
    await tour.apply("pipelined")
    pods = await tour.until(
        "pods", lambda p: scheduled(p["successor"]).get("reason") == "Pipelined"
    )
    await tour.kubectl("get", "pods", "-o", PODS)
    tour.say(f"While the old pods stop, it says: {scheduled(pods['successor'])['message']}")
    pods = await tour.until("pods", lambda pods: len(pods) == 1 and bound(pods, "successor"))
    tour.say(f"They have gone, and it is bound to {pods['successor']['spec']['nodeName']}.")


async def reserve(tour):
    """A Reservation is held against others, and consumed by its owner"""
    await tour.apply("reservation")
    await tour.until("reservations", lambda found: phase(found["release"]) == "Available")
    await tour.kubectl("get", "reservations")
    await tour.apply("stranger")
    pods = await tour.until("pods", lambda pods: scheduled(pods["stranger"]))
    why = scheduled(pods["stranger"])["message"]
    tour.say(f"No pod runs on that node, yet the stranger waits: {why}")
    await tour.apply("reservation-owner")
    found = await tour.until("reservations", lambda found: phase(found["release"]) == "Succeeded")
    await tour.kubectl("get", "reservations")
    status = found["release"]["status"]
    tour.say(f"Pod {status['currentOwners'][0]['name']} has the room on {status['nodeName']}.")
    await tour.kubectl("delete", "pods", "stranger", "release", "successor")


async def operate(tour):
    """An operating pod is a hold, which ends when the pod does"""
    await tour.apply("operating-pod")
    await tour.holds("operating-pod", 1)
    await tour.kubectl("delete", "pod", "standby")
    await tour.holds("operating-pod", 0)
    tour.say("It never had a reservation-allocated annotation, and its hold is released.")


async def reclaim(tour):
    """One team reclaims its part of a GPU model from another"""
    for node in fleet(6):
        if model := node["metadata"]["labels"].get(GPU_LABEL):
            await tour.sandbox.api.send("POST", "/api/v1/nodes", node)
            tour.say(f"{node['metadata']['name']} joins, with eight {model}s.")
    await tour.apply("two-teams")
    await tour.until("pods", lambda pods: len(bound(pods, "vision")) == 8)
    await tour.apply("two-teams-reclaim")
    await tour.until("pods", lambda pods: len(bound(pods, "speech")) == 2)
    settled = {"speech": {"h100": "4"}, "vision": {"a100": "8", "h100": "4"}}
    await tour.until("queues", lambda found: {n: _gpus(q) for n, q in found.items()} == settled)
    await tour.berth("queues")
    events = await tour.until("events", lambda found: len(_preempted(found)) >= 2)
    for event in _preempted(events):
        tour.say(f"{event['involvedObject']['name']}: {event['message']}")
    tour.say(
        f"{len(_preempted(events))} evictions; their replacements wait, and take nothing back."
    )


async def share(tour):
    """Four notebooks share one GPU"""
    await tour.kubectl("delete", "deployments", "vision", "speech")
    await tour.until("pods", lambda pods: not pods)
    await tour.apply("gpu-node")
    await tour.apply("notebooks")
    await tour.until("pods", lambda pods: [*map(phase, pods.values())] == ["Running"] * 4)
    await tour.kubectl("get", "resourceclaims", "-o", CLAIMS)
    claims = await tour.until("resourceclaims", lambda found: len(found) == 4)
    results = [each["status"]["allocation"]["devices"]["results"][0] for each in claims.values()]
    used = sorted({f"{each['pool']}/{each['device']}" for each in results})
    tour.say(f"Berth allocated {len(results)} DRA claims, all on {' and '.join(used)}.")


async def preempt(tour):
    """A training pod preempts for a device"""
    await tour.apply("training")
    await tour.until(
        "pods", lambda p: phase(p["training"]) == "Running" and all(map(scheduled, p.values()))
    )
    await tour.kubectl("get", "pods", "-o", PODS)
    events = await tour.until("events", lambda found: len(_preempted(found, "notebook")) >= 2)
    victims = _preempted(events, "notebook")
    for event in victims:
        tour.say(f"{event['involvedObject']['name']}: {event['message']}")
    tour.say(f"It needed half of the GPU, so {len(victims)} notebooks went and the others stay.")


def _gpus(queue):
    """By flavor, those that it has."""
    flavors = queue.get("status", {}).get("flavors", [])
    return {each["name"]: each["allocated"][GPU] for each in flavors if GPU in each["allocated"]}


def _preempted(events, prefix=""):
    """The victims' own events. Their owners get one too."""
    own = ((name, e) for name, e in events.items() if e["involvedObject"]["kind"] == "Pod")
    return [e for name, e in own if e["reason"] == "Preempted" and name.startswith(prefix)]


async def main(console):
    console.print("Starting etcd, kube-apiserver, kube-controller-manager and Berth on loopback...")
    async with open_sandbox(2, dra_alpha=True) as sandbox:
        tour = Tour(sandbox, console)
        steps = bind, pipeline, reserve, operate, reclaim, share, preempt
        for number, step in enumerate(steps, 1):
            tour.say(f"\n{number}. {step.__doc__}", "bold")
            await step(tour)
    console.print("\nTo try things yourself: .venv/bin/berth sandbox --dra-alpha")


if __name__ == "__main__":
    asyncio.run(main(Console(soft_wrap=True)))
