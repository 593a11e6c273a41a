"""What the system tests drive Tileyard with. conftest.py turns it into fixtures."""

from harness.certificates import make_certificate
from harness.cluster import Cluster, error_of
from harness.plugins import compile_plugin
from harness.processes import BIN, ROOT, Cli, is_running, processes_naming, wait_until
from harness.workflows import Result, from_inline, make_workflow, to_inline

__all__ = [
    "BIN",
    "ROOT",
    "Cli",
    "Cluster",
    "Result",
    "compile_plugin",
    "error_of",
    "from_inline",
    "is_running",
    "make_certificate",
    "make_workflow",
    "processes_naming",
    "to_inline",
    "wait_until",
]
