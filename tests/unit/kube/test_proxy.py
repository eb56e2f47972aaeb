"""Which proxy is chosen from the environment."""

import pytest

from berth.kube.client.kubeconfig import KubeconfigError
from berth.kube.client.proxy import proxy_for


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("", "api.test", False),
        ("", "localhost:6443", True),
        ("", "127.0.0.2", True),
        ("", "[::1]:6443", True),
        ("*", "api.test", True),
        ("a.test, 10.96.0.0/12", "10.100.0.1", True),
        ("10.96.0.0/12", "10.0.0.1", False),
        ("10.96.0.0/12", "api.test", False),
        ("fd00::/8", "[fd00::1]:6443", True),
        ("fd00::1", "[fd00::1]:6443", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("10.0.0.1:443", "10.0.0.1", True),
        ("10.0.0.1:443", "10.0.0.1:6443", False),
        ("Corp.test", "corp.test", True),
        ("corp.test", "api.corp.test", True),
        ("corp.test", "megacorp.test", False),
        (".corp.test", "corp.test", False),
        ("*.corp.test", "api.corp.test", True),
    ],
)
def test_no_proxy(no_proxy, host, direct, monkeypatch):
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_for(f"https://{host}") == (None if direct else "http://proxy.test:3128")


def test_the_kubeconfig_comes_first_and_socks_is_refused(monkeypatch):
    assert proxy_for("https://localhost", "http://own.test") == "http://own.test"
    assert proxy_for("http://api.test") is None
    monkeypatch.setenv("HTTPS_PROXY", "socks5://proxy.test")
    with pytest.raises(KubeconfigError, match="a socks5 proxy is not supported"):
        proxy_for("https://api.test")
