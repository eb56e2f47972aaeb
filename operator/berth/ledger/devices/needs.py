"""Looking up a task's claims, and adding their devices to its requests.

A task that waits asks for the least that its claims can be charged as. A placed one asks for what
it has been given.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from berth.ledger.devices.index import in_order
from berth.ledger.state import LedgerState
from berth.model.claims import (
    MOST_DEVICES,
    ClaimAllocation,
    ClaimName,
    ClaimNeed,
    ClaimRef,
    ClaimSpec,
    DeviceNeeds,
    DeviceQuery,
    Request,
    SubRequest,
    own_key,
)
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import MILLI, NOTHING, Resources, excess, largest, total
from berth.model.tasks import Task

T = TypeVar("T", bound=Task)


class Estimate(NamedTuple):
    request: Request


class _Problem(Exception):
    pass


def resolve(ledger: LedgerState, task: T, held: tuple[ClaimAllocation, ...] = ()) -> T:
    """It may have been resolved before. `held` has the devices of a placed Reservation."""
    stated = task.stated_requests
    needs, requests = None, stated
    if not (task.finished or (isinstance(task, ExpectedMember) and task.is_sized)):
        needs = _needs(ledger, task, stated)
    if needs and task.node:
        given = held or tuple(_given(ledger, needs))
        requests, overlap = ledger.devices.amounts(task, stated, given)
        needs = needs._replace(overlap=overlap or NOTHING)
    elif needs:
        asked, overlap = _asked(ledger, needs)
        needs, requests = needs._replace(overlap=overlap or NOTHING), in_order(asked, stated)
    if (needs, requests) == (task.devices, task.requests):
        return task
    return replace(task, devices=needs, requests=requests)


def beside_holds(ledger: LedgerState, task: T) -> T:
    """A waiting task without the requests for the claims that another's hold is charged for."""
    needs, is_paid = task.devices, ledger.devices.is_charged_to_a_hold
    if needs is None or not any(e.shared and e.charged and is_paid(e.key) for e in needs.claims):
        return task
    claims = tuple(e._replace(charged=e.charged and not is_paid(e.key)) for e in needs.claims)
    asked, _ = _asked(ledger, needs := needs._replace(claims=claims))
    return replace(task, devices=needs, requests=in_order(asked, needs.stated))


def dependencies(ledger: LedgerState, task: Task) -> tuple[Hashable, ...]:
    """The claims, templates and estimates by which the task was resolved."""
    if task.finished:
        return ()
    found: list[Hashable] = [name for ref in task.claim_refs if (name := _name(task, ref))]
    if not (task.node and type(task) is Pod):
        claims = task.devices.claims if task.devices else ()
        found += (Estimate(request) for each in claims for request in each.spec.requests)
        found += (Estimate((each,)) for each in _served(ledger, task.stated_requests))
    return tuple(dict.fromkeys(found))


def _needs(ledger: LedgerState, task: Task, stated: Resources) -> DeviceNeeds | None:
    claims: dict[str, ClaimNeed] = {}
    problem, unsupported = "", ""
    for ref in task.claim_refs:
        try:
            need = _claim(ledger, task, ref)
            claims.setdefault(need.key, need)
            if not ((task.node and type(task) is Pod) or _is_allocated(ledger, need.key)):
                unsupported = unsupported or _unsupported(ledger, need)
                _check_classes(ledger, need)
        except _Problem as error:
            problem = problem or str(error)
    extended: tuple[SubRequest, ...] = ()
    if not (task.node and type(task) is Pod):
        offered, inventory = ledger.devices.matches.of, ledger.devices.inventory
        extended = tuple(e for e in _served(ledger, stated) if offered(e.query).offers)
        for each in extended:
            if why := _unsupported(ledger, ClaimNeed("", "", ClaimSpec(((each,),)))):
                extended = tuple(other for other in extended if other is not each)
                unsupported = unsupported or ("" if inventory.has_plugin(each.name) else why)
    elif (key := own_key(task.uid)) in ledger.devices.usage.with_key:
        claims[key] = ClaimNeed(key, "", ClaimSpec())
    if not (claims or extended or problem or unsupported):
        return None
    if task.node and type(task) is Pod:
        return DeviceNeeds(stated, tuple(claims.values()))
    fewest = (min(e.devices for e in each) for c in claims.values() for each in c.spec.requests)
    if sum(fewest) > MOST_DEVICES:
        unsupported = f"it asks for more than {MOST_DEVICES} devices"
    return DeviceNeeds(
        stated, tuple(claims.values()), extended, NOTHING, unsupported or problem, bool(unsupported)
    )


def _name(task: Task, ref: ClaimRef) -> ClaimName | None:
    """Only a real pod has claims made for it. Any other task goes by the template."""
    if ref.template and type(task) is not Pod:
        return ClaimName(task.namespace, ref.template, is_template=True)
    return ClaimName(task.namespace, ref.claim) if ref.claim else None


def _claim(ledger: LedgerState, task: Task, ref: ClaimRef) -> ClaimNeed:
    usage, name = ledger.devices.usage, _name(task, ref)
    if name is None:
        raise _Problem(f'no claim has been made yet from resourceclaimtemplate "{ref.template}"')
    if name.is_template:
        if (template := usage.templates.get_by_key(name[:2])) is None:
            raise _Problem(f'resourceclaimtemplate "{name.name}" does not exist')
        return ClaimNeed(own_key(task.uid, ref.entry), ref.entry, template.spec)
    if (claim := usage.claims.get_by_key(name[:2])) is None:
        raise _Problem(f'resourceclaim "{name.name}" does not exist')
    if claim.terminating and not task.node:
        raise _Problem(f'resourceclaim "{name.name}" is being deleted')
    if ref.template and claim.owner_uid != task.uid:
        raise _Problem(f'resourceclaim "{name.name}" was made for another pod')
    charged = ledger.payer_of.get(name, task.uid) == task.uid
    if task.node:
        return ClaimNeed(claim.allocation_key, ref.entry, claim.spec, charged=charged)
    others = claim.reserved_for and task.uid not in claim.reserved_for
    # The writes of the pod's own attempt leave it as it was.
    shared = len(ledger.dependents[name]) > 1 or (
        claim.results is not None and claim.reserved_for != (task.uid,)
    )
    return ClaimNeed(claim.allocation_key, ref.entry, claim.spec, shared, charged and not others)


def _is_allocated(ledger: LedgerState, key: str) -> bool:
    claim = ledger.devices.usage.claim(key)
    return claim is not None and claim.results is not None


def _unsupported(ledger: LedgerState, need: ClaimNeed) -> str:
    if need.spec.unsupported:
        return f'claim "{need.entry}" {need.spec.unsupported}'
    names = (each.query.device_class for request in need.spec.requests for each in request)
    classes = filter(None, map(ledger.devices.inventory.classes.get_by_key, names))
    return next((f'deviceclass "{e.name}" {e.unsupported}' for e in classes if e.unsupported), "")


def _check_classes(ledger: LedgerState, need: ClaimNeed) -> None:
    for each in (each for request in need.spec.requests for each in request):
        if not ledger.devices.inventory.classes.get_by_key(name := each.query.device_class):
            raise _Problem(
                f'request "{each.name}" of claim "{need.entry}" names deviceclass "{name}", '
                "which does not exist"
            )


def _served(ledger: LedgerState, stated: Resources) -> Iterator[SubRequest]:
    served_by = ledger.devices.inventory.served_by
    for name in filter(served_by.__contains__, stated) if served_by else ():
        yield SubRequest(name, DeviceQuery(served_by[name]), -(-stated[name] // MILLI))


def _given(ledger: LedgerState, needs: DeviceNeeds) -> Iterator[ClaimAllocation]:
    for each in needs.claims:
        if (claim := ledger.devices.usage.claim(each.key)) and claim.results:
            yield ClaimAllocation(each.key, claim.results, charged=each.charged)


def _asked(ledger: LedgerState, needs: DeviceNeeds) -> tuple[Resources, Resources]:
    """A waiting task's requests, and the overlap in them.

    Shares that are large in different capacities fit on one device, so only one counts in full.
    """
    devices, asked = ledger.devices, dict(needs.stated)
    bounds: list[tuple[Resources, Resources]] = []
    for each in needs.extended:
        least, _ = devices.matches.least((each,))
        # Where a device plugin may meet it instead, it counts under no other name.
        names = [each.name] if devices.inventory.has_plugin(each.name) else [each.name, *least]
        asked |= {k: min(least.get(k, 0), asked.get(k, least.get(k, 0))) for k in names}
    for need in (each for each in needs.claims if each.charged):
        if need.shared and (claim := devices.usage.claim(need.key)) and claim.results is not None:
            given = (devices.inventory.amounts([each]) for each in claim.results)
            bounds += ((amounts, excess(amounts, overlap)) for amounts, overlap in given)
        elif not needs.problem:
            bounds += map(devices.matches.least, need.spec.requests)
    overlap = largest(excess(*each) for each in bounds)
    return total((asked, overlap, *(on_node for _, on_node in bounds))), overlap
