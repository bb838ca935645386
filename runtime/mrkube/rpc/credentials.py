"""Mutual TLS from one self-signed certificate, which is root, server and client at once.

Whoever has its key belongs to the job, or to the standing cluster, and nobody else does.
"""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

# Pods have no stable names, so all servers go by this one.
SERVER_NAME = "mrkube"
# The names that a Secret of the type kubernetes.io/tls uses.
CERTIFICATE_FILE = "tls.crt"
KEY_FILE = "tls.key"


class Credentials(NamedTuple):
    certificate: bytes
    key: bytes

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / CERTIFICATE_FILE).read_bytes(), (folder / KEY_FILE).read_bytes())

    def save(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, contents in (KEY_FILE, self.key), (CERTIFICATE_FILE, self.certificate):
            # A temporary file is private from the start, and renaming it keeps a waiting worker
            # from reading half of it.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(contents)
            Path(draft.name).replace(folder / name)

    @classmethod
    def generate(cls) -> Self:
        # Slow to import, and local runs have no use for it.
        from cryptography import x509
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import ec

        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
        now = datetime.now(UTC)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(name)
            .issuer_name(name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))  # nodes' clocks differ
            .not_valid_after(now + timedelta(days=3650))
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        return cls(
            certificate.public_bytes(pem),
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        )
