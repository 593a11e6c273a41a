"""Pinning a certificate with grpcio, which cannot be told to skip the check of the server's name."""

import base64
import binascii
import ipaddress
import re
from collections.abc import Iterator

from tileyard._errors import InputError

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)
_CONSTRUCTED, _OBJECT_ID, _OCTETS, _DNS_NAME, _IP_ADDRESS = 0x20, 0x06, 0x04, 0x82, 0x87
_COMMON_NAME, _ALTERNATIVE_NAMES = (_OBJECT_ID, b"\x55\x04\x03"), (_OBJECT_ID, b"\x55\x1d\x11")


def _leaves(der: bytes) -> Iterator[tuple[int, bytes]]:
    """The tag and contents of each primitive DER value, in order."""
    while der:
        tag, length, start = der[0], der[1], 2
        if length & 0x80:
            start += length & 0x7F
            length = int.from_bytes(der[2:start], "big")
        contents, der = der[start : start + length], der[start + length :]
        yield from _leaves(contents) if tag & _CONSTRUCTED else [(tag, contents)]


def _server_name(der: bytes) -> str:
    name = ""
    leaves = _leaves(der)
    for leaf in leaves:
        if leaf == _COMMON_NAME:
            name = next(leaves)[1].decode()  # the subject's comes after the issuer's
        elif leaf == _ALTERNATIVE_NAMES:
            for tag, contents in _leaves(next(octets for tag, octets in leaves if tag == _OCTETS)):
                if tag == _DNS_NAME:
                    return contents.decode().replace("*", "tileyard")
                if tag == _IP_ADDRESS:
                    return str(ipaddress.ip_address(contents))
    return name


def pin(pem: str) -> tuple[bytes, str]:
    """The first certificate, as the only root to trust, and a name that it is valid for."""
    first = _PEM.search(pem)
    try:
        if first:
            return first[0].encode() + b"\n", _server_name(base64.b64decode(first[1]))
    except (binascii.Error, IndexError, StopIteration, ValueError):
        pass
    raise InputError("the certificate is not in PEM form: give the cluster's certificate.pem")
