"""TLS for a console that other machines reach."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ..errors import UserError
from .access import secret_file

LIFETIME = timedelta(days=820)  # Apple's systems refuse more than 825 days


@dataclass(frozen=True)
class Tls:
    context: ssl.SSLContext
    fingerprint: str  # SHA-256, as browsers and openssl show it
    names: list[str]


def given(certificate: Path, key: Path | None = None) -> Tls:
    """From PEM files; the key may be in the certificate's."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
        leaf = x509.load_pem_x509_certificate(certificate.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(
            f"{certificate} and {key or 'the key in it'} cannot serve for TLS ({error}); give a PEM certificate "
            "with its own key, without a password."
        ) from error
    names = [
        name
        for extension in leaf.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value.get_values_for_type(x509.DNSName)
    ]
    return Tls(context, leaf.fingerprint(hashes.SHA256()).hex(":").upper(), names)


def self_signed(path: Path, names: list[str]) -> Tls:
    """Kept until it expires, since browsers and clients know the console by its fingerprint."""
    make = partial(_make, names)
    try:
        expired = x509.load_pem_x509_certificate(secret_file(path, make)).not_valid_after_utc < datetime.now(UTC)
    except ValueError as error:
        raise UserError(f"{path} is damaged; delete it to get a new certificate.") from error
    if expired:
        path.unlink()
        secret_file(path, make)
    return given(path)


def _make(names: list[str]) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "flickerlab console")])
    begins = datetime.now(UTC) - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(begins)
        .not_valid_after(begins + LIFETIME)
        .add_extension(x509.SubjectAlternativeName([_alternative(name) for name in names]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + secret


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())
