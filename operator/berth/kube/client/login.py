"""Credentials shared by all connections, and reloaded as tokens rotate."""

import asyncio
import copy
import logging
import os
import ssl
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import structlog
from kubernetes_asyncio import config
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import kube_config

from berth.errors import SetupError

log = structlog.get_logger()

REFRESH_SECONDS = 60.0
PLUGIN_SECONDS = 30.0


def _raise_errors(record: logging.LogRecord) -> bool:
    """Raise the loader's logged errors. After an exec plugin fails, it would otherwise go on."""
    if record.levelno >= logging.ERROR:
        raise config.ConfigException(record.getMessage())
    return True


kube_config.logger.addFilter(_raise_errors)


class Login:
    """Credentials from `--kubeconfig`, `KUBECONFIG`, the pod's account or `~/.kube/config`."""

    def __init__(self, kubeconfig: Path | None = None, context: str | None = None) -> None:
        self._files = str(kubeconfig) if kubeconfig else os.environ.get("KUBECONFIG")
        if not self._files and "KUBERNETES_SERVICE_HOST" not in os.environ:
            self._files = str(Path("~/.kube/config").expanduser())
        self._context = context
        self._refreshing = asyncio.Lock()
        self.configuration = Configuration()
        self.namespace = "default"

    @classmethod
    async def load(cls, kubeconfig: Path | None = None, context: str | None = None) -> "Login":
        login = cls(kubeconfig, context)
        await login._read()
        settings = login.configuration
        # Looking the proxy up for each request, the client's default, halves the bind rate.
        settings.trust_env = False
        server = urlsplit(login.server)
        if not settings.proxy and not urllib.request.proxy_bypass(server.netloc):
            settings.proxy = urllib.request.getproxies().get(server.scheme)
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
        files = self._files
        if files and not any(Path(file).expanduser().is_file() for file in files.split(os.pathsep)):
            raise SetupError(f"no kubeconfig at {files}: pass --kubeconfig or set KUBECONFIG")
        try:
            if files:
                async with asyncio.timeout(PLUGIN_SECONDS):
                    loader = await config.load_kube_config(
                        files, self._context, self.configuration, persist_config=False
                    )
                context = loader.current_context or {"context": {}}
                self.namespace = context["context"].get("namespace", "default")
            else:
                config.load_incluster_config(self.configuration, try_refresh_token=False)
        except Exception as error:  # The loader raises whatever YAML, files and plugins do.
            source = f"kubeconfig {files}" if files else "the pod's service account"
            cause = " ".join(str(error).split()) or "its exec plugin does not answer"
            raise SetupError(
                f"cannot log in with {source} ({cause}): correct it or pass --kubeconfig"
            ) from error
