"""DRA claims after an attempt: undoing those of unbound pods, and reporting conflicts."""

from itertools import chain

from berth.ledger.changes import Changes
from berth.model.devices import DeviceId
from berth.scheduler.binding import devices
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors


class ClaimController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.overallocated: set[DeviceId] = set()
        """The devices of which claims have been given more than there is."""

    def run(self, changes: Changes) -> None:
        ledger, usage = self._context.ledger, self._context.ledger.devices.usage
        if not (usage.claims or self.overallocated):
            return
        claims = [usage.claims.by_uid[uid] for key in changes.claims for uid in usage.with_key[key]]
        consumers = (uid for each in claims for uid in (*each.reserved_for, each.owner_uid))
        for uid in dict.fromkeys(chain(changes.tasks, changes.charges, sorted(consumers))):
            if (pod := ledger.pods.by_uid.get(uid)) and not pod.node:
                with IsolateErrors(self._context, pod):
                    devices.undo_leftovers(self._context, pod)
        if changes.claims:
            self._report({result.device for each in claims for result in each.results or ()})

    def _report(self, changed: set[DeviceId]) -> None:
        """The API server checks no allocation, so another scheduler may have made one too many."""
        ledger = self._context.ledger
        found = ledger.devices.usage.overallocated(changed | self.overallocated)
        for device in sorted(found.keys() - self.overallocated) if ledger.settings.primary else ():
            message = f"Device {device} is allocated to more claims than it can serve."
            for claim in found[device]:
                self._context.sink.warn_once(claim, "DeviceAllocatedTwice", message)
        self.overallocated = set(found)
