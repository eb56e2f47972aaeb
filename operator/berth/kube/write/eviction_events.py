"""The events of an eviction. They are all that is left of it once the victim has gone."""

from collections.abc import Iterable, Iterator

from berth.explain.jobs import owners
from berth.kube.write.context import WriteContext
from berth.ledger.ledger import Ledger
from berth.model.objects import Object, ObjectRef
from berth.model.pods import Pod
from berth.scheduler.decisions import Victim


def for_victim(context: WriteContext, victim: Victim) -> None:
    related = _beneficiary(context.ingest.ledger, victim)
    context.event(victim.pod, victim.reason, victim.message, related=related)


def for_owners(context: WriteContext, victims: Iterable[Victim]) -> None:
    """One event for each owner, however many of its pods went."""
    ledger, found = context.ingest.ledger, dict[tuple[ObjectRef, str], list[Victim]]()
    for victim in victims:
        for owner in set(_owners(ledger, victim.pod)):
            found.setdefault((owner, victim.reason), []).append(victim)
    for (owner, reason), (first, *rest) in found.items():
        more = f" and {len(rest)} more" if rest else ""
        note = f"Pod {first.pod.name}{more}: {first.message}"
        context.event(owner, reason, note, related=_beneficiary(ledger, first))


def _owners(ledger: Ledger, pod: Pod) -> Iterator[ObjectRef]:
    """With their UIDs where those are known, since `kubectl describe` finds events by them."""
    uids = {(each.kind, each.name): each.uid for each in pod.controllers}
    for each in owners(ledger, pod) if not (pod.belongs_to_node or pod.is_placeholder) else ():
        known = ledger.workloads.get_by_key(each)
        uid = uids.get((each.kind, each.name)) or (known.uid if known else "")
        yield each._replace(uid=uid, controller=None)


def _beneficiary(ledger: Ledger, victim: Victim) -> Object | None:
    uid = victim.eviction.preemptor
    stores = ledger.pods.by_uid, ledger.reservations.effective, ledger.maintenance_windows.by_uid
    return next((each[uid] for each in stores if uid in each and uid != victim.pod.uid), None)
