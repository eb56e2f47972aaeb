"""Which devices fit together, by brute force and by arithmetic of its own."""

from collections import Counter
from itertools import combinations, product

from berth.model import cel
from berth.model.claims import DeviceResult, ResourceClaim
from berth.model.devices import DeviceClass, DeviceTaintRule, ResourceSlice


class Inventory:
    """For complete pools, and devices that one node or all nodes reach."""

    def __init__(self, world):
        slices = world.all(ResourceSlice)
        self.devices = {device.id: device for each in slices for device in each.devices}
        self.counters = {
            (each.driver, each.pool, name, counter): amount
            for each in slices
            for name, counters in each.counter_sets
            for counter, amount in counters.items()
        }
        self.classes = {each.name: each for each in world.all(DeviceClass)}
        self.rules = world.all(DeviceTaintRule)

    def fit_together(self, results):
        results = [each for each in results if not each.admin and each.device in self.devices]
        drawn = Counter()
        for name in {each.device for each in results}:
            device, there = self.devices[name], [e for e in results if e.device == name]
            if len(there) > 1 and any(each.consumed is None for each in there):
                return False
            taken = sum((Counter(dict(each.consumed or ())) for each in there), Counter())
            if any(amount > device.capacity[key].value for key, amount in taken.items()):
                return False
            drawn.update({(*name[:2], *use[:2]): use.amount for use in device.counters})
        return all(amount <= self.counters[key] for key, amount in drawn.items())

    def allocations(self, spec, node):
        """Every way to meet a claim on an empty node, whether or not its devices fit together."""
        ways = [
            [(each, results) for each in request for results in self._ways(each, node)]
            for request in spec.requests
        ]
        for chosen in product(*ways):
            results = [result for _, part in chosen for result in part]
            whole = [each.device for each in results if each.consumed is None]
            if len(whole) == len(set(whole)) and all(
                self._holds(constraint, chosen) for constraint in spec.constraints
            ):
                yield results

    def can_allocate(self, specs, node, taken):
        if not specs:
            return True
        ways = ([*taken, *each] for each in self.allocations(specs[0], node))
        return any(self.fit_together(e) and self.can_allocate(specs[1:], node, e) for e in ways)

    def _ways(self, request, node):
        query, found = request.query, []
        selectors = (*self.classes[query.device_class].selectors, *query.selectors)
        for device in self.devices.values():
            selected = all(cel.evaluate(each, device) is True for each in selectors)
            if device.reach.node in ("", node) and selected:
                found += self._result(request, device)
        usable = [each for each in found if query.tolerations or not self._is_tainted(each.device)]
        if not request.devices:
            return [tuple(found)] if found and found == usable else []
        return combinations(usable, request.devices)

    def _result(self, request, device):
        """For capacities with a default at most, which are asked for without their domain."""
        asked = {f"{device.id.driver}/{name}": amount for name, amount in request.query.capacity}
        if any(k not in device.capacity or n > device.capacity[k].value for k, n in asked.items()):
            return []
        unasked = {
            k: e.value if e.default is None else e.default for k, e in device.capacity.items()
        }
        consumed = tuple(sorted((unasked | asked).items())) if device.shareable else None
        return [DeviceResult(device.id, request.name, consumed, request.admin)]

    def _is_tainted(self, name):
        return self.devices[name].taints or any(rule.covers(name) for rule in self.rules)

    def _holds(self, constraint, chosen):
        values = [
            self.devices[result.device].attributes.get(constraint.attribute)
            for request, results in chosen
            if not constraint.requests or request.name.split("/")[0] in constraint.requests
            for result in results
        ]
        wanted = len(values) if constraint.distinct else min(len(values), 1)
        return None not in values and len(set(values)) == wanted


def allocated(world):
    return [result for claim in world.all(ResourceClaim) for result in claim.results or ()]
