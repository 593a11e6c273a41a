"""Between NumPy arrays and the messages of tileyard.v1."""

from dataclasses import dataclass

import numpy as np
from google.protobuf import json_format

from tileyard.v1 import array_pb2, job_pb2, workflow_pb2


def element_type(dtype):
    return array_pb2.ElementType.Value(np.dtype(dtype).name.upper())


def dtype_of(element_type):
    return np.dtype(array_pb2.ElementType.Name(element_type).lower())


def to_inline(array):
    return array_pb2.InlineArray(shape=array.shape, type=element_type(array.dtype), data=array.tobytes())


def from_inline(inline):
    return np.frombuffer(inline.data, dtype_of(inline.type)).reshape(tuple(inline.shape)).copy()


def from_scalar(scalar):
    kind = scalar.WhichOneof("kind")
    return (
        complex(scalar.complex.real, scalar.complex.imaginary) if kind == "complex" else getattr(scalar, kind)
    )


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def _step(step):
    if isinstance(step, str):
        return {"call": step}
    return {
        key: [_step(inner) for inner in value] if key in ("do", "else") else _text(value)
        for key, value in step.items()
    }


def _source(array, layout):
    fields = {"data": to_inline(array)} if isinstance(array, np.ndarray) else array
    fields = layout | fields
    verbatim = ("data", "consume", "line")
    return workflow_pb2.ArraySource(**{k: v if k in verbatim else _text(v) for k, v in fields.items()})


def make_workflow(steps, outputs=(), params=None, layouts=None, tile=None, **arrays):
    """The Workflow message.

    `steps` are strings and dicts, as in a file. Each of `arrays` is an ndarray, or a dict of ArraySource's
    fields. `layouts` adds such fields by array, and `tile` to all that are not kept ones. `outputs` lists the
    variables to get back, or maps each to a dict of Output's fields.
    """
    steps = [steps] if isinstance(steps, str) else steps
    workflow = json_format.ParseDict({"steps": [_step(step) for step in steps]}, workflow_pb2.Workflow())
    workflow.params.update({name: _text(value) for name, value in (params or {}).items()})
    for name, array in arrays.items():
        tiled = tile is not None and not (isinstance(array, dict) and "use" in array)
        layout = ({"tile": tile} if tiled else {}) | (layouts or {}).get(name, {})
        workflow.arrays[name].CopyFrom(_source(array, layout))
    for name in outputs:
        fields = outputs[name] if isinstance(outputs, dict) else {"reply": True}
        workflow.outputs[name].CopyFrom(workflow_pb2.Output(**fields))
    return workflow


@dataclass
class Result:
    job: job_pb2.Job

    def __post_init__(self):
        self.arrays = {name: from_inline(inline) for name, inline in self.job.results.items()}
        self.scalars = {name: from_scalar(scalar) for name, scalar in self.job.scalars.items()}

    def __getitem__(self, name):
        return self.arrays[name] if name in self.arrays else self.scalars[name]
