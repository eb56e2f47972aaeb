"""Credentials shared by all connections, and reloaded as tokens rotate."""

import asyncio
import base64
import copy
import os
import ssl
from pathlib import Path
from urllib.parse import quote

import msgspec
import structlog
from kubernetes_asyncio import config
from kubernetes_asyncio.client import Configuration
from msgspec.structs import replace

from berth.errors import SetupError
from berth.kube.client import exec_plugin, kubeconfig
from berth.kube.client.kubeconfig import KubeconfigError, Selection, User
from berth.kube.client.proxy import proxy_for

log = structlog.get_logger()

REFRESH_SECONDS = 60.0


class Login:
    """Credentials from `--kubeconfig`, `KUBECONFIG`, `~/.kube/config` or the pod's account.

    The server and the user are fixed by the first read. Later ones only renew the token.
    """

    def __init__(self, file: Path | None = None, context: str | None = None) -> None:
        self._files = [file.expanduser()] if file else _default_files()
        self._context = context
        self._selection: Selection | None = None
        self._refreshing = asyncio.Lock()
        self.configuration = Configuration()
        self.namespace = "default"
        self.impersonation: list[tuple[str, str]] = []
        """The headers that every request carries."""
        self.allows_compression = True

    @classmethod
    async def load(cls, file: Path | None = None, context: str | None = None) -> "Login":
        login = cls(file, context)
        await login._read()
        return login

    def copy(self) -> "Login":
        """The same login, for use on another thread's event loop."""
        twin = copy.copy(self)
        twin.configuration = copy.copy(self.configuration)
        twin.configuration.api_key = dict(self.configuration.api_key)
        twin._refreshing = asyncio.Lock()  # noqa: SLF001
        return twin

    def tls(self) -> ssl.SSLContext:
        settings = self.configuration
        context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        # As in Go: any certificate may be the authority, and none needs key identifiers.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
        if not settings.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    @property
    def server(self) -> str:
        return str(self.configuration.host)

    @property
    def authorization(self) -> str | None:
        return self.configuration.api_key.get("BearerToken")

    async def refresh(self, rejected: str | None) -> bool:
        """Read the credentials again, and say whether they now differ from `rejected`."""
        async with self._refreshing:
            if self.authorization == rejected:
                try:
                    await self._read()
                except SetupError as error:
                    log.warning("cannot refresh the credentials", error=str(error))
        return self.authorization != rejected

    async def keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            await self.refresh(self.authorization)

    async def _read(self) -> None:
        first, names = not self.configuration.api_key and not self._selection, _names(self._files)
        if first and self._files and not any(file.exists() for file in self._files):
            raise SetupError(f"no kubeconfig at {names}: pass --kubeconfig or set KUBECONFIG")
        try:
            if self._files:
                await self._read_kubeconfig()
            else:
                config.load_incluster_config(self.configuration, try_refresh_token=False)
                self.configuration.proxy = proxy_for(self.server)
            if first:
                self.tls()
        except Exception as error:  # The library's loader raises whatever files and OIDC do.
            source = f"kubeconfig {names}" if self._files else "the pod's service account"
            cause = " ".join(str(error).split()) or type(error).__name__
            raise SetupError(
                f"cannot log in with {source} ({cause}): correct it or pass --kubeconfig"
            ) from error

    async def _read_kubeconfig(self) -> None:
        pinned = self._selection
        selection = (
            self._reselect(pinned) if pinned else kubeconfig.select(self._files, self._context)
        )
        cluster, loaded = selection.cluster, Configuration()
        # kubectl sends no credentials in the clear.
        user = await _credentials(selection) if cluster.server.startswith("https") else User()
        entries = {"cluster": cluster, "user": user, "context": {"cluster": "_", "user": "_"}}
        document = {f"{key}s": [{"name": "_", key: each}] for key, each in entries.items()}
        async with asyncio.timeout(exec_plugin.SECONDS):
            await config.load_kube_config_from_dict(msgspec.to_builtins(document), "_", loaded)
        if pinned:
            self.configuration.api_key = loaded.api_key
        else:
            loaded.proxy = proxy_for(cluster.server, cluster.proxy_url)
            self.configuration, self.namespace = loaded, selection.namespace
            self.impersonation = _impersonation(selection.user)
            self.allows_compression = not cluster.disable_compression
        self._selection = selection

    def _reselect(self, pinned: Selection) -> Selection:
        """The pinned context as the files have it now, unless it leads elsewhere by now."""
        try:
            now = kubeconfig.select(self._files, pinned.context)
        except KubeconfigError:
            return pinned
        same = (now.cluster.server, now.user_name) == (pinned.cluster.server, pinned.user_name)
        return pinned._replace(user=now.user) if same else pinned


def _default_files() -> list[Path]:
    """Empty for the pod's account."""
    if listed := [each for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]:
        return [Path(each).expanduser() for each in listed]
    home = Path(os.path.expanduser("~/.kube/config"))  # noqa: PTH111  A pod may have no home.
    return [] if "KUBERNETES_SERVICE_HOST" in os.environ and kubeconfig.is_empty(home) else [home]


def _names(files: list[Path]) -> str:
    return os.pathsep.join(map(str, files))


async def _credentials(selection: Selection) -> User:
    """The user with its token file read or its plugin run, so that the library need do neither."""
    user, plugin = replace(selection.user, exec=None, token_file=""), selection.user.exec
    if selection.user.token_file:
        try:
            user.token = Path(selection.user.token_file).read_text(encoding="utf-8-sig")
        except OSError:
            if not user.token:
                raise
        if not user.token.strip():
            raise KubeconfigError(f"{selection.user.token_file} is empty")
    has_own = user.token or user.username or user.client_certificate or user.client_certificate_data
    if plugin and not has_own:
        given = await exec_plugin.run(plugin, selection.cluster)
        user.token = given.token
        user.client_certificate_data = base64.b64encode(
            given.client_certificate_data.encode()
        ).decode()
        user.client_key_data = base64.b64encode(given.client_key_data.encode()).decode()
    user.token = user.token.strip()
    if not user.token.isprintable():
        raise KubeconfigError("the token has a line break or control character in it")
    return user


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += (("Impersonate-Group", each) for each in user.as_groups or ())
    for key, values in (user.as_user_extra or {}).items():
        headers += ((f"Impersonate-Extra-{quote(key, safe='')}", each) for each in values)
    if not all(value.isprintable() for _, value in headers):
        raise KubeconfigError("a name in as or its companions has a control character")
    return [(name, value) for name, value in headers if value]
