"""Berth's verdicts beside kube-scheduler's, and which rules they have put to the test."""

import json
from collections import Counter

from berth.kube import kinds
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.sandbox.control_plane import ControlPlane
from tests import objects
from tests.parity import differences, oracle, pods
from tests.parity.rules import GATED, RULES
from tests.parity.scenes import Scene
from tests.parity.stage import Stage

SCENE_SIZE = 100
_KINDS = (
    *("Node", "Pod", "PersistentVolume", "PersistentVolumeClaim", "StorageClass"),
    *("CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"),
)


def new_ledger():
    return Ledger(Settings.model_validate({"schedulerNames": ["default-scheduler"]}))


def load(ledger, values):
    """Make the values all that the ledger has."""
    uids = {value.uid for value in values}
    for kind, store in ledger.stores.items():
        for uid in store.by_uid.keys() - uids:
            ledger.remove(kind, uid)
    for value in values:
        ledger.put(value)


class Comparison:
    """One ledger serves all scenes, so its indexes are tested as they are kept up to date."""

    def __init__(self):
        self._ledger = new_ledger()
        self.cases = 0
        self.verdicts = 0
        self.disagreements = []
        self.listed = 0
        """Cases in which the two differ just as docs/placement.md says."""
        self.admitted = Counter()
        """By rule: it had a say, and both schedulers let the pod onto the node."""
        self.refused = Counter()
        """By rule: both refused, and Berth had no other reason."""

    def add(self, scene, stored, verdicts):
        values = [kinds.parse(raw) for raw in stored]
        load(self._ledger, values)
        for raw, value in zip(stored, values, strict=True):
            if raw["kind"] == "Pod" and value.name in scene.cases:
                self._compare(scene, raw, value, *verdicts[value.name])

    @property
    def uncovered(self):
        return [r.name for r in RULES if not (self.admitted[r.name] and self.refused[r.name])]

    def coverage(self):
        rows = [("rule", "admitted", "refused")]
        rows += [(r.name, self.admitted[r.name], self.refused[r.name]) for r in RULES]
        return "\n".join(f"{name:28}{admitted:>9}{refused:>9}" for name, admitted, refused in rows)

    def _compare(self, scene, raw, pod, feasible, message):
        self.cases += 1
        if (misread := differences.as_kube_scheduler_reads(raw)) != raw:
            meant, pod = pod, kinds.parse(misread)
            ours, theirs = (PodFilter(self._ledger, each).nodes(View.IDLE) for each in (meant, pod))
            self.listed += bool((ours != theirs).any())
        fit, waits = PodFilter(self._ledger, pod), self._ledger.is_pending_for_us(pod)
        allowed, refusals = fit.nodes(View.IDLE), list(fit.refusals(View.IDLE))
        faults = []
        for room in self._ledger.nodes:
            self.verdicts += 1
            reasons = {each.reason for each in refusals if each.nodes[room.row]}
            assert allowed[room.row] == fit.on(room, View.IDLE) == (not reasons)
            reasons |= set() if waits else {GATED}
            reasons |= {pod.problem.message} if pod.problem else set()
            if (room.name in feasible) == bool(reasons):
                faults.append(f"  {room.name}: Berth says {', '.join(reasons) or 'yes'}")
            else:
                self._count(scene, pod, room.node, reasons)
        if faults:
            heading = f"scene {scene.seed}, {pod.path}, labels {raw['metadata'].get('labels')}"
            theirs = f"  kube-scheduler allows {sorted(feasible)}: {message}"
            spec = f"  {json.dumps(raw['spec'])}"
            self.disagreements.append("\n".join([heading, *faults, theirs, spec]))

    def _count(self, scene, pod, node, reasons):
        for rule in RULES:
            if (rule.draw is None or rule in scene.cases[pod.name]) and rule.applies(scene, node):
                if not reasons:
                    self.admitted[rule.name] += 1
                elif all(reason.startswith(rule.reason) for reason in reasons):
                    self.refused[rule.name] += 1


async def observe(seeds):
    """Yields each scene, its objects as they were stored, and kube-scheduler's verdicts."""
    async with ControlPlane(controller_manager=False) as plane, plane.connect() as api:
        stage = Stage(api, _KINDS)
        namespaces = [objects.namespace(*each) for each in pods.NAMESPACES.items()]
        await stage.open([*namespaces, pods.SANDBOXED])
        for seed in seeds:
            scene = Scene(seed, SCENE_SIZE)
            await stage.put(scene.manifests)
            yield scene, await stage.stored(), await oracle.verdicts(plane, stage)
            await stage.clear()
