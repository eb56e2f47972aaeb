"""Fresh keys and tokens for one control plane, and kubeconfigs that use them."""

import base64
import ipaddress
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from berth.sandbox.processes import LOOPBACK


class Credentials:
    """Writes a self-signed serving certificate, a token-signing key and an admin's token."""

    def __init__(self, folder: Path) -> None:
        self.certificate = folder / "serving.crt"
        self.serving_key = folder / "serving.key"
        self.signing_key = folder / "service-accounts.key"
        self.token_file = folder / "tokens.csv"
        self.admin_token = secrets.token_urlsafe(32)

        _write_key(self.signing_key)
        self.certificate.write_bytes(_self_signed(_write_key(self.serving_key)))
        self.token_file.write_text(f"{self.admin_token},admin,admin,system:masters\n")

    def write_kubeconfig(self, file: Path, server: str, token: str, namespace: str) -> None:
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        name = "berth-sandbox"
        cluster = {"server": server, "certificate-authority-data": authority}
        context = {"cluster": name, "user": name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": context}],
            "current-context": name,
        }
        file.touch(mode=0o600)
        file.write_text(yaml.safe_dump(config))


def _write_key(file: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    file.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    return key


def _self_signed(key: ec.EllipticCurvePrivateKey) -> bytes:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "berth-sandbox")])
    hosts = [x509.IPAddress(ipaddress.ip_address(LOOPBACK)), x509.DNSName("localhost")]
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
