"""Finding the cluster and the user in kubeconfig files, by kubectl's rules.

kubernetes-asyncio merges files in another order, and passes over fields that it does not know.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec
import yaml
from msgspec import field
from msgspec.structs import replace

S = TypeVar("S", bound=msgspec.Struct)


class KubeconfigError(Exception):
    pass


class Variable(msgspec.Struct):
    name: str
    value: str = ""


class Exec(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] | None = None
    env: list[Variable] | None = None
    install_hint: str = ""
    interactive_mode: str = "IfAvailable"
    provide_cluster_info: bool = False


class Extension(msgspec.Struct):
    name: str
    extension: Any = None


class Cluster(msgspec.Struct, rename="kebab", omit_defaults=True):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] | None = None


class User(msgspec.Struct, rename="kebab", omit_defaults=True):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    auth_provider: dict[str, Any] | None = None
    exec: Exec | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


class _Context(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(msgspec.Struct):
    """An item of any of the three lists. Only those that are used have to be valid."""

    name: str | None = None
    cluster: Any = None
    user: Any = None
    context: Any = None


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_Entry] | None = None
    users: list[_Entry] | None = None
    contexts: list[_Entry] | None = None


class Selection(NamedTuple):
    """One context, with all its paths made absolute."""

    context: str
    namespace: str
    cluster: Cluster
    user_name: str
    user: User


def select(paths: Sequence[Path], context_name: str | None) -> Selection:
    """The first file to set the current context wins, and so does the first to define a name."""
    files = {path: _read(path) for path in paths if path.exists()}
    currents = (file.current_context for file in files.values())
    if not (name := context_name or next(filter(None, currents), None)):
        raise KubeconfigError("it has no current-context")
    _, context = _find(files, "context", name, _Context)
    folder, cluster = _find(files, "cluster", context.cluster, Cluster)
    cluster, user = _resolved(cluster, folder, "certificate_authority"), User()
    if context.user:
        folder, user = _find(files, "user", context.user, User)
        user = _resolved(user, folder, "client_certificate", "client_key", "token_file")
        if user.exec and os.sep in user.exec.command:
            user.exec = _resolved(user.exec, folder, "command")
    _check(cluster, user)
    return Selection(name, context.namespace or "default", cluster, context.user, user)


def is_empty(path: Path) -> bool:
    """Whether the file is missing or has no context. A broken one is not: it must be reported."""
    try:
        return not _read(path).contexts
    except KubeconfigError:
        return not os.path.exists(path)  # noqa: PTH110  Path's raises if the folder is closed.


def _read(path: Path) -> _File:
    try:
        # Only libyaml takes JSON that is indented with tabs.
        return msgspec.convert(yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}, _File)
    except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise KubeconfigError(f"{path.name}: {error}") from None


def _find(files: dict[Path, _File], what: str, name: str, model: type[S]) -> tuple[Path, S]:
    for path, file in files.items():
        found = [each for each in getattr(file, f"{what}s") or () if each.name == name]
        if len(found) > 1:
            raise KubeconfigError(f'{path.name} defines the {what} "{name}" twice')
        if found:
            try:
                value = msgspec.convert(_without_nulls(getattr(found[0], what) or {}), model)
            except msgspec.ValidationError as error:
                raise KubeconfigError(f'the {what} "{name}": {error}') from None
            return path.absolute().parent, value
    raise KubeconfigError(f'there is no {what} "{name}"')


def _without_nulls(value: Any) -> Any:
    """To kubectl, a key with no value is a key that is not there. An extension is opaque."""
    if isinstance(value, dict) and "extension" not in value:
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value


def _resolved(value: S, folder: Path, *names: str) -> S:
    """A relative path starts from the folder of the file that it is in."""
    given = (name for name in names if getattr(value, name))
    return replace(value, **{name: str(folder / getattr(value, name)) for name in given})


def _check(cluster: Cluster, user: User) -> None:
    """Refuse what kubectl refuses, and what Berth cannot do as kubectl would."""
    authority = cluster.certificate_authority or cluster.certificate_authority_data
    provider = user.auth_provider and user.auth_provider.get("name")
    faults = {
        f'the server "{cluster.server}" does not begin with https:// or http://': (
            urlsplit(cluster.server).scheme not in ("https", "http")
        ),
        "it has both a certificate authority and insecure-skip-tls-verify": (
            authority and cluster.insecure_skip_tls_verify
        ),
        "it gives a certificate or key both as a file and as data": (
            (cluster.certificate_authority and cluster.certificate_authority_data)
            or (user.client_certificate and user.client_certificate_data)
            or (user.client_key and user.client_key_data)
        ),
        "it has both a token and a username": (user.token or user.token_file) and user.username,
        "it has both exec and auth-provider": user.exec and user.auth_provider,
        f"the auth-provider {provider} is not supported, only exec plugins, oidc and gcp": (
            user.auth_provider and provider not in ("oidc", "gcp")
        ),
        "as-uid, as-groups and as-user-extra need a user in as": (
            (user.as_uid or user.as_groups or user.as_user_extra) and not user.as_user
        ),
    }
    for fault, applies in faults.items():
        if applies:
            raise KubeconfigError(fault)
