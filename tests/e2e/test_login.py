"""Berth and kubectl, side by side: one kubeconfig must lead both to one server, as one user."""

import asyncio
import base64
import json
import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from berth.errors import SetupError
from berth.kube.client.api import Client
from berth.kube.client.login import Login
from berth.sandbox.processes import LOOPBACK, free_port

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
EXEC = "client.authentication.k8s.io/v1"
ACCOUNT = "system:serviceaccount:berth-system:berth"


class Setting:
    """A folder of kubeconfigs. Berth and kubectl run elsewhere, so that relative paths matter."""

    def __init__(self, plane, account, folder, monkeypatch):
        self.plane, self.folder, self.environment = plane, folder, monkeypatch
        self.admin = plane.credentials.admin_token
        self.account = yaml.safe_load(account.read_text())["users"][0]["user"]["token"]
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith("KUBE"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(folder / "home"))

    def write(self, name, user, *, current=True, context=None, **cluster):
        trust = {"certificate-authority": str(self.plane.credentials.certificate)}
        cluster = {"server": self.plane.server} | trust | cluster
        entry = context or name
        content = {
            "current-context": entry if current else "",
            "clusters": [{"name": entry, "cluster": cluster}],
            "users": [{"name": entry, "user": user}],
            "contexts": [{"name": entry, "context": {"cluster": entry, "user": entry}}],
        }
        (self.folder / name).write_text(yaml.safe_dump(content))
        return name

    def use(self, *names):
        paths = (str(self.folder / each) if each else "" for each in names)
        self.environment.setenv("KUBECONFIG", os.pathsep.join(paths))

    async def kubectl(self, *arguments):
        command = [self.plane.binaries / "kubectl", *arguments]
        return await asyncio.to_thread(
            subprocess.run, command, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )

    async def agreed_user(self, *names):
        self.use(*names)
        (self.folder / "review.json").write_text(json.dumps(REVIEW))
        ran = await self.kubectl("create", "--raw", REVIEWS, "-f", self.folder / "review.json")
        assert ran.returncode == 0, ran.stderr
        theirs = json.loads(ran.stdout)["status"]["userInfo"]
        login = await Login.load()
        for direct in (False, True):
            async with Client(login, direct_posts=direct) as api:
                assert (await api.request("POST", REVIEWS, REVIEW))["status"]["userInfo"] == theirs
        return theirs


@pytest.fixture
def setting(plane, account, tmp_path, monkeypatch):
    return Setting(plane, account, tmp_path, monkeypatch)


async def test_the_first_file_wins_and_empty_or_missing_ones_are_passed_over(setting):
    setting.write("staging", {"token": setting.account})
    setting.write("prod", {"token": setting.admin})
    setting.write("no-current", {"token": setting.admin}, current=False)
    setting.write("namesake", {"token": setting.admin}, current=False, context="staging")
    (setting.folder / "empty").touch()
    for files, user in (
        (["staging", "prod"], ACCOUNT),
        (["prod", "staging"], "admin"),
        (["empty", "", "absent", "no-current", "staging", "prod"], ACCOUNT),
        (["namesake", "staging"], "admin"),
    ):
        assert (await setting.agreed_user(*files))["username"] == user


@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "crlf", "json with tabs"])
async def test_a_file_as_people_save_it(form, setting):
    file = setting.folder / setting.write("config", {"token": setting.admin})
    text = file.read_text()
    if form == "json with tabs":
        file.write_text(json.dumps(yaml.safe_load(text), indent="\t"))
    else:
        file.write_text(text, encoding="utf-8" if form == "crlf" else form, newline="\r\n")
    assert (await setting.agreed_user("config"))["username"] == "admin"


async def test_keys_without_values_and_faults_in_unused_entries_are_passed_over(setting):
    file = setting.folder / setting.write("config", {"token": setting.admin, "tokenFile": None})
    content = yaml.safe_load(file.read_text())
    content["contexts"][0]["context"]["namespace"] = None
    content["users"].append({"name": "old", "user": {"exec": {"command": "gone"}}})
    file.write_text(yaml.safe_dump(content))
    assert (await setting.agreed_user("config"))["username"] == "admin"


@pytest.mark.parametrize("text", ["", "contexts: null\ncurrent-context: ''\n"])
async def test_in_a_pod_an_empty_file_at_home_leaves_the_login_to_the_account(text, setting):
    (home := setting.folder / "home" / ".kube").mkdir(parents=True)
    (home / "config").write_text(text)
    setting.environment.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    with pytest.raises(SetupError, match="cannot log in with the pod's service account"):
        await Login.load()


async def test_impersonation(setting):
    extra = {"example.com/scopes": ["a", "b"]}
    acting = {"as": "jo", "as-uid": "7", "as-groups": ["g", "h"], "as-user-extra": extra}
    user = await setting.agreed_user(setting.write("config", {"token": setting.admin} | acting))
    assert (user["username"], user["groups"][:2], user["extra"]) == ("jo", ["g", "h"], extra)


@pytest.mark.parametrize("beside", [{}, {"token": "outdated"}])
async def test_a_relative_token_file_that_ends_in_a_newline(beside, setting):
    (setting.folder / "token").write_text(f"{setting.account}\r\n")
    name = setting.write("config", {"tokenFile": "token"} | beside)
    assert (await setting.agreed_user(name))["username"] == ACCOUNT


async def test_a_relative_plugin_is_told_of_the_cluster(setting):
    told, plugin = setting.folder / "told", setting.folder / "bin" / "plugin"
    reply = {"apiVersion": EXEC, "kind": "ExecCredential", "status": {"token": setting.account}}
    plugin.parent.mkdir()
    plugin.write_text("""#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$1"\necho "$REPLY"\n""")
    plugin.chmod(0o755)
    run = {
        "apiVersion": EXEC,
        "command": "./bin/plugin",
        "args": [str(told)],
        "env": [{"name": "REPLY", "value": json.dumps(reply)}],
        "interactiveMode": "Never",
        "provideClusterInfo": True,
    }
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    name = setting.write("config", {"exec": run}, extensions=extensions)
    assert (await setting.agreed_user(name))["username"] == ACCOUNT
    to_kubectl, to_berth = map(json.loads, filter(None, told.read_text().splitlines()))
    assert to_berth == to_kubectl

    name = setting.write("config", {"exec": run, "token": setting.admin})
    assert (await setting.agreed_user(name))["username"] == "admin"


async def test_a_refresh_stays_with_the_cluster_and_user_of_the_start(setting):
    elsewhere = f"https://{LOOPBACK}:{free_port()}"
    setting.use(setting.write("staging", {"token": "first"}), "prod")
    setting.write("prod", {"token": "of prod"}, server=elsewhere)
    login = await Login.load()

    async def refreshed():
        await login.refresh(login.authorization)
        return login.server, login.authorization

    assert (await setting.kubectl("config", "use-context", "prod")).returncode == 0
    assert await refreshed() == (setting.plane.server, "Bearer first")
    setting.write("staging", {"token": "second"}, current=False)
    assert await refreshed() == (setting.plane.server, "Bearer second")
    setting.write("staging", {"token": "half\nwritten"})
    assert await refreshed() == (setting.plane.server, "Bearer second")
    setting.write("staging", {"token": "of another"}, server=elsewhere)
    assert await refreshed() == (setting.plane.server, "Bearer second")
    (setting.folder / "staging").unlink()
    assert await refreshed() == (setting.plane.server, "Bearer second")


@pytest.fixture
async def tunnel(plane):
    """An HTTP proxy that leads only to the sandbox. Gives its URL, and the requests so far."""
    requests, pipes = [], set()

    async def pipe(reader, writer):
        try:
            while data := await reader.read(2**16):
                writer.write(data)
        finally:
            writer.close()

    async def serve(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, plane.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        pipes.add(
            asyncio.gather(
                pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True
            )
        )

    server = await asyncio.start_server(serve, LOOPBACK)
    yield f"http://{LOOPBACK}:{server.sockets[0].getsockname()[1]}", requests
    server.close()
    await asyncio.gather(*pipes)


@pytest.mark.skipif(sys.platform != "linux", reason="only there does 0.0.0.0 lead to loopback")
@pytest.mark.parametrize(("no_proxy", "tunnelled"), [("0.0.0.0/8", 0), ("10.0.0.0/8", 3)])
async def test_a_cidr_in_no_proxy(no_proxy, tunnelled, setting, tunnel):
    url, requests = tunnel
    setting.environment.setenv("HTTPS_PROXY", url)
    setting.environment.setenv("NO_PROXY", f"example.com,{no_proxy}")
    # An address of this machine that is not exempt from every proxy.
    local = {"server": f"https://0.0.0.0:{setting.plane.port}", "tls-server-name": "localhost"}
    await setting.agreed_user(setting.write("config", {"token": setting.admin}, **local))
    assert len(requests) == tunnelled


def certificate(name, issuer=None, *, authority):
    """A certificate and its key. It has no key identifiers, as older clusters' have none."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        issuer[0].subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(hours=1),
        now + timedelta(hours=1),
    ).add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
    if not authority:
        names = x509.SubjectAlternativeName([x509.DNSName(name)])
        builder = builder.add_extension(names, critical=False)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256()), key


@pytest.mark.parametrize("trusted", ["root", "intermediate"])
async def test_any_certificate_of_the_chain_may_be_the_authority(trusted, setting):
    pem = serialization.Encoding.PEM
    chain = {"root": certificate("root", authority=True)}
    chain["intermediate"] = certificate("intermediate", chain["root"], authority=True)
    leaf, key = certificate("api.test", chain["intermediate"], authority=False)
    (served := setting.folder / "served.pem").write_bytes(
        leaf.public_bytes(pem)
        + chain["intermediate"][0].public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    identity = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    identity.load_cert_chain(served)

    async def answer(request):
        return web.json_response({"status": {"userInfo": request.headers["Authorization"]}})

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, port := free_port(), ssl_context=identity).start()
    authority = base64.b64encode(chain[trusted][0].public_bytes(pem)).decode()
    cluster = {"certificate-authority": "", "certificate-authority-data": authority}
    cluster |= {"server": f"https://{LOOPBACK}:{port}", "tls-server-name": "api.test"}
    try:
        assert (
            await setting.agreed_user(setting.write("config", {"token": "t"}, **cluster))
            == "Bearer t"
        )
        assert not (await Login.load()).tls().verify_flags & ssl.VERIFY_X509_STRICT
    finally:
        await runner.cleanup()


@pytest.mark.parametrize(
    ("user", "cluster", "cause"),
    [
        ({}, {"proxy-url": f"socks5://{LOOPBACK}:1"}, "a socks5 proxy is not supported"),
        ({}, {"server": "api.test:6443"}, "does not begin with https://"),
        ({}, {"insecure-skip-tls-verify": True}, "both a certificate authority and insecure"),
        ({}, {"certificate-authority": "config"}, "no certificate"),
        ({}, {"certificate-authority": "absent"}, "absent"),
        ({"auth-provider": {"name": "azure"}}, {}, "the auth-provider azure is not supported"),
        ({"as-groups": ["x"]}, {}, "need a user in as"),
        ({"as": "a\nb"}, {}, "control character"),
        ({"token": "a\nb"}, {}, "line break"),
        ({"token": 5}, {}, r'the user "config": Expected `str`, got `int` - at `\$.token`'),
        ({"tokenFile": "absent"}, {}, "No such file"),
        ({"exec": {"apiVersion": EXEC, "command": "./no", "installHint": "Get it"}}, {}, "Get it"),
        ({"exec": {"apiVersion": EXEC, "command": "true"}}, {}, "gave no ExecCredential"),
    ],
)
async def test_what_cannot_work_is_refused_in_one_line(user, cluster, cause, setting):
    setting.use(setting.write("config", user, **cluster))
    with pytest.raises(SetupError, match=f"^cannot log in with kubeconfig .*{cause}.*\\Z"):
        await Login.load()
