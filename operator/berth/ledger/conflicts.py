"""What a placed task has that can conflict with another: ports, volumes, affinity terms."""

from collections.abc import Iterator
from typing import NamedTuple

from berth.ledger.charges import Charge
from berth.model.constraints import PodTerm


class UsesPort(NamedTuple):
    protocol: str
    port: int
    address: str | None
    """None stands for every use of the port, on whichever address."""


class UsesDisk(NamedTuple):
    driver: str
    identity: str
    only_exclusive: bool


class UsesClaim(NamedTuple):
    namespace: str
    name: str


class HasAffinityTerm(NamedTuple):
    term: PodTerm
    repels: bool


ConflictKey = UsesPort | UsesDisk | UsesClaim | HasAffinityTerm
"""These are tuples for speed. Their fields differ in type, so two kinds never compare equal."""


def conflict_keys(charge: Charge) -> Iterator[ConflictKey]:
    task, constraints = charge.task, charge.task.constraints
    for protocol, port, address in charge.ports:
        yield UsesPort(protocol, port, address)
        yield UsesPort(protocol, port, None)
    if not charge.counted:
        return
    for disk in constraints.disks:
        yield UsesDisk(disk.driver, disk.identity, False)
        if disk.exclusive:
            yield UsesDisk(disk.driver, disk.identity, True)
    for use in constraints.claims:
        yield UsesClaim(task.namespace, use.name)
    for term in constraints.anti_affinity:
        yield HasAffinityTerm(term, repels=True)
    for term in constraints.preferred_pods:
        yield HasAffinityTerm(term, repels=False)
    for term in constraints.affinity:
        yield HasAffinityTerm(term._replace(weight=1), repels=False)
