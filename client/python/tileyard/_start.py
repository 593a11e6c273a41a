"""The two ways to get a Yard."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from tileyard._channel.access import Access
from tileyard._channel.certificate import pin
from tileyard._connection.connection import Connection
from tileyard._launching.private_cluster import PrivateCluster
from tileyard._operations.files import FilePath
from tileyard._yard import Yard

_LONGEST_LEASE = 24 * 3600


def connect(
    cluster: FilePath | None = None,
    *,
    address: str | None = None,
    token: str | None = None,
    certificate: FilePath | None = None,
    progress: bool = False,
    lease: float = 120,
) -> Yard:
    """Connects to a running cluster, by default the one that the command line would use.

    `address`, `token` and `certificate` (a file, or PEM text) replace those of the cluster directory, which
    is not needed if the first two are given. The cluster frees the unnamed arrays of a process `lease`
    seconds after it has lost the connection to it.
    """
    if address and token and cluster is None:
        access = Access(address, token.strip())
    else:
        found = Access.read(cluster)
        access = dataclasses.replace(
            found, address=address or found.address, token=(token or found.token).strip()
        )
    if certificate is not None:
        is_text = isinstance(certificate, str) and "-----BEGIN" in certificate
        pem = os.fspath(certificate) if is_text else Path(certificate).expanduser().read_text()
        pin(pem)  # an empty file must not turn TLS off
        access = dataclasses.replace(access, certificate=pem)
    return Yard(Connection(access, lease, progress))


def local(
    agents: int = 1,
    *,
    cores: int | None = None,
    memory: int | str | None = None,
    plugins: Sequence[FilePath] = (),
    progress: bool = False,
    **options: object,
) -> Yard:
    """Starts a private cluster on this machine, which ends with the Yard or with this process.

    `cores` and `memory` (bytes, or such as "8G") are for each agent, and default to its share of the machine.
    Other options are those of `tileyard up`, such as `no_shared_memory=True`.
    """
    libraries = [plugins] if isinstance(plugins, str | os.PathLike) else list(plugins)
    chosen: dict[str, object] = {
        "agents": agents,
        "cores": cores,
        "memory": memory,
        "plugin": libraries,
        "data_root": "/",
    }
    chosen["no_journal"] = not options.keys() & {"cluster", "resume"}
    cluster = PrivateCluster(chosen | options)
    try:
        return Yard(Connection(Access.read(cluster.directory), _LONGEST_LEASE, progress), cluster)
    except BaseException:
        cluster.close()
        raise
