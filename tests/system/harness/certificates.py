"""Certificates for clusters with TLS."""

import subprocess


def make_certificate(directory, name, *options):
    """Returns the files of the certificate and its key. It is self-signed, unless `options` give a CA."""
    certificate, key = directory / f"{name}.pem", directory / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *options]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
