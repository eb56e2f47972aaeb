"""Berth's verdicts on devices beside kube-scheduler's."""

import json
from collections import Counter

from berth.kube import kinds
from berth.placement.base import View
from berth.placement.filter import PodFilter
from tests.parity import differences
from tests.parity.compare import load, new_ledger
from tests.parity.dra.coverage import WITHOUT


class Comparison:
    """One ledger serves all scenes, so its inventory is tested as it is kept up to date."""

    def __init__(self, *, coverage=True):
        self._ledger = new_ledger()
        self._rules = WITHOUT if coverage else {}
        self.cases = 0
        self.verdicts = 0
        self.admitted = 0
        self.disagreements = []
        self.differing = Counter()
        """By listed difference: the cases in which it changes a verdict."""
        self.unjudged = 0
        """Cases on which kube-scheduler gave up. They are not among `cases`."""
        self.decided = Counter()
        """By rule: the verdicts that would be otherwise without it."""

    def add(self, scene, stored, verdicts):
        judged = {n: v for n, v in verdicts.items() if not differences.gave_up(v[1])}
        self.unjudged += len(verdicts) - len(judged)
        ours = self._verdicts(stored, judged)
        for difference in differences.DEVICES:
            if difference.undo and (read := difference.undo(stored, verdicts)) != stored:
                meant, ours, stored = ours, self._verdicts(read, judged), read
                self.differing[difference.name] += sum(meant[n] != ours[n] for n in judged)
        for name, (feasible, message) in judged.items():
            self.cases += 1
            self.verdicts += len(list(self._ledger.nodes))
            self.admitted += len(feasible)
            if ours[name] != feasible:
                self.disagreements.append(
                    _describe(scene, stored, name, ours[name], feasible, message)
                )
        for rule, without in self._rules.items():
            other = self._verdicts(without(stored), judged)
            self.decided[rule] += sum(len(ours[name] ^ other[name]) for name in judged)

    @property
    def listed(self):
        return self.differing.total()

    @property
    def uncovered(self):
        return [rule for rule in self._rules if not self.decided[rule]]

    def coverage(self):
        rows = [("rule", "verdicts decided"), *((rule, self.decided[rule]) for rule in self._rules)]
        rows += [("", ""), ("difference", "cases"), *self.differing.items()]
        rows += [("kube-scheduler gave up", self.unjudged)]
        return "\n".join(f"{name:28}{count:>18}" for name, count in rows)

    def _verdicts(self, stored, names):
        """For each of the named pods, the nodes that Berth allows."""
        ledger, values = self._ledger, [kinds.parse(raw) for raw in stored]
        load(ledger, values)
        # The pools of the scene before would linger, as if their driver were restarting.
        ledger.devices.inventory._set_published({})
        ledger.advance(0)
        found = {}
        for raw, value in zip(stored, values, strict=True):
            if raw["kind"] == "Pod" and value.name in names:
                pod = ledger.pods.by_uid[value.uid]
                fit = PodFilter(ledger, pod)
                allowed = [room for room in ledger.nodes if fit.on(room, View.IDLE)]
                bound = fit.nodes(View.IDLE)
                assert all(bound[room.row] for room in allowed), f"{pod.path}: no upper bound"
                found[pod.name] = set() if pod.problem else {room.name for room in allowed}
        return found


def _describe(scene, stored, name, ours, theirs, message):
    parts = [
        f"  {each['metadata']['name']}: {json.dumps(each['spec'])}"
        for each in stored
        if f"{each['metadata']['name']}-".startswith(f"{name}-")
    ]
    heading = f"device scene {scene.seed}, {name}: {', '.join(scene.cases[name])}"
    verdicts = f"  Berth allows {sorted(ours)}, and kube-scheduler {sorted(theirs)}: {message}"
    return "\n".join([heading, verdicts, *parts])
