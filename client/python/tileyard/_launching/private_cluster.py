"""A cluster on this machine that ends with this process."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Mapping

from tileyard._launching.command_line import cli_command, cli_failure
from tileyard._launching.tether import start_tethered

# `tileyard run` keeps the cluster while this command runs, and the command runs until its input ends.
_HOLD = ["/bin/sh", "-c", 'printf "%s\\n" "$TILEYARD_CLUSTER"; read -r _']


def _words(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, values in options.items():
        flag = "--" + name.replace("_", "-")
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is not None and value is not False:
                words += [flag] if value is True else [flag, str(value)]
    return words


class PrivateCluster:
    """`options` are those of `tileyard up`. It is ready when the constructor returns."""

    def __init__(self, options: Mapping[str, object]) -> None:
        # Without these variables the cluster is private, and stays on this host even inside a Slurm job.
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("TILEYARD_CLUSTER", "SLURM_"))
        }
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            self._process = start_tethered(
                cli_command("run", *_words(options), "--", *_HOLD),
                env=environment,
                stdout=subprocess.PIPE,
                stderr=log,
            )
            assert self._process.stdout is not None
            try:
                self.directory = os.fsdecode(self._process.stdout.readline()).removesuffix("\n")
                if not self.directory:
                    self._process.wait()
                log.seek(0)
                if not self.directory:
                    raise cli_failure(self._process.returncode, log.read())
                for line in log.read().splitlines():
                    message = line.removeprefix("tileyard: ").removeprefix("warning: ")
                    warnings.warn(message, RuntimeWarning, stacklevel=3)
            except BaseException:
                self._process.terminate()
                self.close()
                raise

    def close(self) -> None:
        """Returns when its processes and files are gone."""
        if self._process.stdin is not None and not self._process.stdin.closed:
            self._process.communicate()
