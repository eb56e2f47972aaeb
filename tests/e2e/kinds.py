"""Where each kind of object lives in the API, learnt from the server's discovery document."""

from dataclasses import dataclass

DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@dataclass(frozen=True)
class Kind:
    group: str
    version: str
    plural: str
    namespaced: bool

    def path(self, namespace=None, name=None):
        root = f"/apis/{self.group}" if self.group else "/api"
        scope = f"namespaces/{namespace}" if self.namespaced and namespace else None
        return "/".join(filter(None, (root, self.version, scope, self.plural, name)))


async def discover(api):
    """Kinds by name, and by `name.group`. Of two with one name, Berth's or the core one wins."""
    kinds = {}
    for root in ("/api", "/apis"):
        for group in (await api.request("GET", root, accept=DISCOVERY))["items"]:
            name = group["metadata"].get("name", "")
            for version in group["versions"]:
                for each in version.get("resources", []):
                    namespaced = each["scope"] == "Namespaced"
                    kind = Kind(name, version["version"], each["resource"], namespaced)
                    title = each["responseKind"]["kind"]
                    kinds.setdefault(f"{title}.{name}", kind)
                    if title not in kinds or name == "berth.dev":
                        kinds[title] = kind
    return kinds
