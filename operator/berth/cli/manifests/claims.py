"""What the claim controller and the API server's admission would do with a file's DRA claims."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from berth.kube.parse.values import Invalid
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim, ResourceClaimTemplate
from berth.model.objects import Namespace, Object
from berth.model.pods import Pod

ADMIN_ACCESS = "resource.kubernetes.io/admin-access"


def instantiate(objects: list[Object], ledger: Ledger) -> list[Object]:
    """The objects, with a claim for each use of a template by a pod.

    Pods that wait in the cluster for a template get their claims too.
    """
    own = (each for each in objects if isinstance(each, ResourceClaimTemplate))
    templates = {each.ref[:2]: each for each in (*ledger.devices.usage.templates, *own)}

    def with_claims(pod: Pod) -> Iterator[Object]:
        refs = []
        for ref in pod.claim_refs:
            if ref.claim or not (template := templates.get((pod.namespace, ref.template))):
                refs.append(ref)
                continue
            # No real claim has a # in its name.
            name = f"{pod.name}#{ref.entry}"
            refs.append(ref._replace(claim=name))
            yield ResourceClaim(
                uid=f"{pod.uid}#{ref.entry}",
                name=name,
                namespace=pod.namespace,
                spec=template.spec,
                owner_uid=pod.uid,
            )
        yield replace(pod, claim_refs=tuple(refs), version=pod.version + 1)

    waiting = (pod for pod in ledger.pods if pod.pending and _lacks_claims(pod))
    return [
        each
        for value in (*waiting, *objects)
        for each in (
            with_claims(value) if isinstance(value, Pod) and _lacks_claims(value) else [value]
        )
    ]


def check_admin_access(value: Object, objects: Iterable[Object], ledger: Ledger) -> None:
    """`objects` are the file's, which may label the namespace."""
    if not isinstance(value, ResourceClaim | ResourceClaimTemplate):
        return
    if not any(each.admin for request in value.spec.requests for each in request):
        return
    known = {e.name: e for e in (*ledger.stores[Namespace], *objects) if isinstance(e, Namespace)}
    namespace = known.get(value.namespace)
    if namespace is None or namespace.labels.get(ADMIN_ACCESS) != "true":
        raise Invalid(
            f'adminAccess needs the label {ADMIN_ACCESS}: "true" on namespace {value.namespace}'
        )


def _lacks_claims(pod: Pod) -> bool:
    return not all(each.claim for each in pod.claim_refs)
