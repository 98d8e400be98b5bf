"""A cluster's own certificate authority. Nodes do not import this."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from wattdb_common.directories import make_private_directory, write_private
from wattdb_common.errors import InvalidError

# A board without a battery may boot in 1970, and must still accept its peers.
_VALID_FROM = datetime(1969, 1, 1, tzinfo=UTC)
_AUTHORITY_VALID_TO = datetime(2125, 1, 1, tzinfo=UTC)
_PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, path: Path) -> None:
        """`path` holds the key and the certificate, and is made if it is missing."""
        if not path.exists():
            make_private_directory(path.parent)
            write_private(path, _new_authority().decode().strip())
        try:
            stored = path.read_bytes()
            key = serialization.load_pem_private_key(stored, password=None)
            self._certificate = x509.load_pem_x509_certificate(stored)
        except OSError, ValueError, TypeError:
            key = None
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise InvalidError(f"{path} is not a readable key and certificate that WattDB made")
        self._key = key
        self.ca = self._certificate.public_bytes(_PEM).decode()
        """What peers must trust. It is no secret."""

    def issue(self, names: Iterable[str], expires: datetime) -> bytes:
        """A new key and its certificate, for a server with these host names and addresses."""
        first, *others = names
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            _draft(first, key, expires)
            .issuer_name(self._certificate.subject)
            .add_extension(x509.SubjectAlternativeName(map(_host, [first, *others])), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False
            )
            .sign(self._key, hashes.SHA256())
        )
        return _together(key, certificate)


def expiry_of(pem: bytes) -> datetime:
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc


def _new_authority() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    name = f"WattDB {identifier.digest.hex()[:8]}"
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    certificate = (
        _draft(name, key, _AUTHORITY_VALID_TO)
        .issuer_name(_subject(name))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), True)
        .add_extension(signs_certificates, True)
        .add_extension(identifier, False)
        .sign(key, hashes.SHA256())
    )
    return _together(key, certificate)


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey, expires: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(expires)
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        pass
    try:
        return x509.DNSName(name.encode("idna").decode())
    except UnicodeError:
        raise InvalidError(f"{name!r} cannot be a host name in a certificate") from None


def _together(key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> bytes:
    private = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + certificate.public_bytes(_PEM)
