"""Running a workflow from a file, a dict or a message."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from google.protobuf import json_format

from tileyard._arrays.array import Array, operand
from tileyard._arrays.record import Record
from tileyard._arrays.sparse import SparseMatrix
from tileyard._connection.job import Job
from tileyard._connection.stored import Stored, View
from tileyard._errors import InputError
from tileyard._launching.command_line import run_cli
from tileyard._operations import files, sparse
from tileyard._operations.operation import Operation
from tileyard._transfers.upload import upload
from tileyard._values.elements import is_sparse, stored_dtype
from tileyard._values.scalars import parameter_text
from tileyard._values.tiling import Tiling
from tileyard._workflows.result import Result
from tileyard.v1 import job_pb2
from tileyard.v1.workflow_pb2 import Workflow

WorkflowLike = files.FilePath | Mapping[str, Any] | Workflow

# With this label, the cluster refuses an output that is not one array before the job runs.
_DOWNLOAD_LABEL = "tileyard-download"


def read(workflow: WorkflowLike, params: Mapping[str, object]) -> Workflow:
    """The command line reads files and dicts, so that they mean here what they mean there."""
    texts = {name: parameter_text(value) for name, value in params.items()}
    message = Workflow()
    if isinstance(workflow, Workflow):
        message.CopyFrom(workflow)
        message.params.update(texts)
        return message
    changes = [f"--set={name}={text}" for name, text in texts.items()]
    if isinstance(workflow, Mapping):
        fields = _parse_mapping(workflow, changes)
    else:
        fields = json.loads(run_cli("parse", os.path.abspath(workflow), *changes))
    json_format.ParseDict(fields, message)
    return message


def _parse_mapping(workflow: Mapping[str, Any], changes: list[str]) -> Any:
    """Parses it from a temporary file, whose name and line numbers are kept out of errors."""

    def encodable(value: object) -> object:
        return value.tolist() if isinstance(value, np.ndarray) else parameter_text(value)

    def without_line(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if key != "line" or not isinstance(value, int)}

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        json.dump({"name": "workflow", **workflow}, file.file, default=encodable, ensure_ascii=False)
        file.flush()
        try:
            parsed = run_cli("parse", file.name, "--directory", os.getcwd(), *changes)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{file.name}:1: ")) from None
    return json.loads(parsed, object_hook=without_line)


def _bind(operation: Operation, variable: str, value: object) -> None:
    """Makes `value` the source of a workflow's array. Its tile, type and other options stay."""
    source = operation.workflow.arrays[variable]
    for origin in ("file", "use", "data", "rows", "cols", "fill", "seed", "consume"):
        source.ClearField(origin)
    if is_sparse(value) and not isinstance(value, Record):
        value = SparseMatrix(*sparse.upload(operation.connection, value))
    if isinstance(value, Record):
        value._require_whole()
        for option in ("structure", "type", "tile") if is_sparse(value) else ():
            source.ClearField(option)
        stored, source.use = value._stored, value._stored.name
    else:
        view = operand(value.copy() if isinstance(value, Array) and not value._part.is_whole() else value)
        if not isinstance(view, View):
            view = upload(operation.connection, view, stored_dtype(view.dtype), Tiling())
            source.consume = True
        view.check_usable()
        stored, source.use = view.stored, view.path
    stored.before_change()
    operation.depend_on(stored)


def submit(operation: Operation, arrays: Mapping[str, object], outputs: Iterable[str]) -> Job[Result]:
    """Files that the agents cannot use go through this process, before and after the job."""
    connection, workflow = operation.connection, operation.workflow
    files.pass_umask(workflow)
    for variable, value in arrays.items():
        _bind(operation, variable, value)
    for variable, source in list(workflow.arrays.items()):
        if source.file and workflow.params.get(source.structure, source.structure) == "sparse":
            dtype, tile = (workflow.params.get(text, text) for text in (source.type, source.tile))
            source.label = source.label or os.path.basename(source.file)
            options = np.dtype(dtype) if dtype else None, int(tile) if tile else None
            _bind(operation, variable, SparseMatrix(*sparse.make(connection, source.file, *options)))
        elif source.file and not files.agents_can_use(connection, source.file):
            source.label = source.label or os.path.basename(source.file)
            type_name = workflow.params.get(source.type, source.type)
            _bind(operation, variable, Array(files.load(connection, source.file, Tiling(), type_name)))
            source.consume = True

    kept = {key: Stored(connection, output.keep) for key, output in workflow.outputs.items() if output.keep}
    kept |= {key: operation.keep(key) for key in outputs if key not in kept}
    downloads = []
    for key, output in list(workflow.outputs.items()):
        if output.file and not files.agents_can_use(connection, output.file):
            if not operation.request.lease:
                raise ValueError(
                    f"a detached job can write only .npy files under a data root, not {output.file!r}"
                )
            if not os.access(os.path.dirname(output.file) or ".", os.W_OK):
                raise ValueError(f"cannot write {output.file!r}: its directory is missing or read-only")
            downloads.append((kept.get(key) or operation.keep(key), output.file))
            output.file, output.labels[_DOWNLOAD_LABEL] = "", ""

    def conclude(job: job_pb2.Job) -> Result:
        for stored, path in downloads:
            files.save(stored, stored.name, path)
        return Result(job, kept)

    return Job(connection, operation.start(), conclude)
