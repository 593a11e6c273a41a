"""A cluster's address, token and certificate, and the directory that they are read from."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tileyard._errors import AccessError, ClusterError, InputError
from tileyard._launching.command_line import run_cli


@dataclass(frozen=True)
class Access:
    address: str
    token: str = field(repr=False)
    certificate: str = field(default="", repr=False)  # PEM; empty without TLS
    directory: Path | None = None  # where these came from
    published: tuple[str, str] = field(default=("", ""), repr=False)  # the address and token in it

    @staticmethod
    def read(cluster: str | os.PathLike[str] | None) -> "Access":
        directory = Path(cluster or os.environ.get("TILEYARD_CLUSTER") or _default_directory()).expanduser()
        address = _read(directory / "address")
        if not address:
            reason = _read(directory / "stopped")
            stopped = f" (the last one stopped: {reason})" if reason else ""
            raise ClusterError(
                f"no cluster is running in {directory}{stopped}: start one with 'tileyard up', "
                "or use tileyard.local()"
            )
        token = _token_in(directory)
        certificate = _read(directory / "certificate.pem")
        return Access(address, token, certificate, directory.absolute(), (address, token))

    def was_replaced(self) -> bool:
        """Whether another cluster has started in the directory. A restarted daemon changes neither file."""
        if self.directory is None:
            return False
        address = _read(self.directory / "address")
        return bool(address) and (address, _token_in(self.directory)) != self.published

    def may_have_journal(self) -> bool:
        """False only if the cluster is known to keep none."""
        files = self.directory
        return files is None or not (files / "lock").exists() or (files / "journal.db").exists()

    def stop_reason(self) -> str:
        return _read(self.directory / "stopped") if self.directory else ""

    @contextlib.contextmanager
    def as_directory(self) -> Iterator[str]:
        """A cluster directory for the `tileyard` program, which takes no token on its command line."""
        files = {"address": self.address, "token": self.token, "certificate.pem": self.certificate}
        with tempfile.TemporaryDirectory(prefix="tileyard-access-") as directory:
            for name, text in files.items():
                if text:
                    Path(directory, name).write_text(text + "\n")
            yield directory


def _default_directory() -> Path:
    """The cluster that the command line would use: this Slurm job's, or else the one that is running."""
    home = Path.home() / ".tileyard"
    if job := os.environ.get("SLURM_JOB_ID"):
        return home / f"job-{job}"
    addresses = [*home.glob("default/address"), *home.glob("job-*/address")]
    if len(addresses) < 2:
        return addresses[0].parent if addresses else home / "default"
    # A daemon that was killed leaves its address behind. The command line knows which of them are stale.
    try:
        return Path(json.loads(run_cli("status", "--json"))["cluster"])
    except InputError as error:
        raise ClusterError(str(error).replace("--cluster", "connect(directory)")) from None


def _token_in(directory: Path) -> str:
    return _read(directory / "token") or _read(directory / "read-token")


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise AccessError(f"cannot read {path}: {error.strerror}") from None
