"""An interpreter that also plays the controllers of workloads, claims and volumes."""

from dataclasses import replace

from berth.model.claims import ResourceClaim
from berth.model.holds import Hold
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.record import NO_RECORD
from berth.model.storage import PV, PVC
from berth.model.times import NEVER
from berth.model.workloads import Workload
from berth.scheduler.decisions import BindVolumes, Decision
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler


class SimulatedCluster(Interpreter):
    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self._owners = {each.key: each for each in self.ledger.workloads}
        self._own_claims: dict[str, list[ResourceClaim]] = {}
        """By the UID of a pod that has ended, those that had been made for it from templates."""

    def carry_out(self, decision: Decision) -> None:
        super().carry_out(decision)
        if isinstance(decision, BindVolumes):
            self._provision(decision.hold)

    def create(self, decision: object) -> None:
        """No placeholder is made, since no autoscaler would see it, and no Reservation of a set."""

    def read_owner(self, ref: ObjectRef) -> Workload | None:
        return self._owners.get(ref)

    def stop(self, pod: Pod, *, succeeded: bool) -> None:
        """End a pod, and release its devices."""
        usage = self.ledger.devices.usage
        claims = [usage.claims.by_uid[uid] for uid in usage.reserved_for[pod.uid]]
        # A gang counts its members that have succeeded, and would be broken without them.
        if succeeded and pod.gang and not pod.terminating:
            self.store(replace(pod, phase="Succeeded"))
        else:
            self.drop(pod)
        for claim in claims:
            if claim.owner_uid != pod.uid:
                self.store(claim.without([pod.uid]))
                continue
            self.drop(claim)
            if not claim.for_extended:
                self._own_claims.setdefault(pod.uid, []).append(claim)

    def replacement(self, pod: Pod, serial: int) -> Pod:
        """What the controller of a pod that was stopped would make. Its claims are made here."""
        uid = f"{pod.uid.partition('+')[0]}+{serial}"
        for claim in self._own_claims.get(pod.uid, ()):
            fresh = replace(claim, uid=f"{uid} {claim.name}", owner_uid=uid, protected=True)
            self.ledger.put(fresh.without(claim.reserved_for))
        return replace(
            pod,
            uid=uid,
            version=max(pod.version, serial),
            created=self.ledger.now,
            requests=pod.stated_requests,
            devices=None,
            node="",
            phase="Pending",
            ready=False,
            started=None,
            checkpointed=-NEVER,
            deleted=None,
            condition=None,
            record=NO_RECORD,
            disruption_target=False,
            reservation_uid="",
            timing=pod.timing._replace(borrowed_until=NEVER),
        )

    def _provision(self, hold: Hold) -> None:
        """Bind each claim at once, to the volume that was chosen or to a new one."""
        for ref, name, _ in hold.allocation.volumes:
            if (claim := self.read(PVC, ref.uid)) and not claim.bound:
                if not name:
                    name = f"pvc-{claim.uid}"
                    kind = self.ledger.storage.classes.get_by_key(claim.storage_class)
                    new = PV(uid=name, name=name, size=claim.size, labels={}, claim=ref)
                    self.store(replace(new, driver=kind.driver if kind else "", handle=name))
                self.store(replace(claim, volume=name, bound=True))
