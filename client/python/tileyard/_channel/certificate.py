"""Pinning a certificate with grpcio, which cannot be told to skip the check of the server's name."""

from tileyard._errors import InputError


def pin(pem: str) -> tuple[bytes, str]:
    """Returns the first certificate, as the only root to trust, and a name that it is valid for."""
    # These are slow to import, and a connection without TLS does not need them.
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        certificate = x509.load_pem_x509_certificate(pem.encode())
        alternatives = [
            str(name.value).replace("*", "tileyard")
            for extension in certificate.extensions
            if isinstance(extension.value, x509.SubjectAlternativeName)
            for name in extension.value
            if isinstance(name, x509.DNSName | x509.IPAddress)
        ]
        common = [
            str(name.value) for name in certificate.subject.get_attributes_for_oid(x509.OID_COMMON_NAME)
        ]
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        raise InputError("the certificate is not in PEM form: give the cluster's certificate.pem") from None
    return certificate.public_bytes(Encoding.PEM), next(iter(alternatives + common), "")
