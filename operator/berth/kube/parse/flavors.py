"""Parse a Flavor."""

from berth.kube.parse.values import EMPTY, Json, identity
from berth.model.flavors import Flavor, FlavorStatus


def flavor(raw: Json) -> Flavor:
    status = raw.get("status")
    return Flavor(
        **identity(raw),
        node_labels=dict((raw.get("spec") or EMPTY).get("nodeLabels") or EMPTY),
        status=FlavorStatus(status.get("nodes", 0), status.get("warning", "")) if status else None,
    )
