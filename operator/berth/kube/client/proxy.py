"""Which proxy leads to a server, by the rules of Go's HTTP client. urllib's know no CIDR."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from berth.kube.client.kubeconfig import KubeconfigError


def proxy_for(server: str, configured: str = "") -> str | None:
    """`configured` is the kubeconfig's `proxy-url`, to which there are no exceptions."""
    url, proxy = urlsplit(server), configured
    port = url.port or (443 if url.scheme == "https" else 80)
    if not proxy and not _is_exempt(url.hostname or "", port):
        proxy = _variable(f"{url.scheme}_proxy")
    if not proxy:
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if (scheme := urlsplit(proxy).scheme) not in ("http", "https"):
        raise KubeconfigError(f"a {scheme} proxy is not supported, only http and https")
    return proxy


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_exempt(host: str, port: int) -> bool:
    entries = ("localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(","))
    return any(_matches(entry.strip(), host, port) for entry in entries if entry.strip())


def _matches(entry: str, host: str, port: int) -> bool:
    """An entry is `*`, a CIDR, or an address or domain with an optional port."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name, colon, entry_port = entry.rpartition(":")
    if colon and entry_port != str(port):
        return False
    name = name.strip("[]") if colon else entry
    with suppress(ValueError):
        return ip_address(host) == ip_address(name)
    # A leading dot leaves out the domain itself.
    return name in ("*", host) or host.endswith("." + name.removeprefix("*").removeprefix("."))
