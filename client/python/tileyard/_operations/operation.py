"""One call of the package as a small workflow."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from tileyard._connection.connection import Connection, latest_connection
from tileyard._connection.job_chain import JobChain
from tileyard._connection.stored import Stored, View
from tileyard._errors import linalg_warning, user_stacklevel
from tileyard._terminal import plain_text
from tileyard._transfers.upload import upload
from tileyard._values.elements import DType, Host, Shape, stored_dtype, to_inline
from tileyard._values.scalars import from_scalar, literal
from tileyard._values.tiling import Tiling
from tileyard.v1.array_pb2 import Record
from tileyard.v1.job_pb2 import Job
from tileyard.v1.tileyard_pb2 import SubmitJobRequest
from tileyard.v1.workflow_pb2 import ArraySource

Operand = View | Host

_INLINE_BYTES = 256 << 10  # of all operands together; the daemon sends them to every agent
_OVERWRITTEN = "it was overwritten; leave out overwrite_a, or pass a copy"


def connection_of(operands: Iterable[object]) -> Connection:
    views = (operand for operand in operands if isinstance(operand, View))
    return next((view.stored.connection for view in views), None) or latest_connection()


def call(routine: str, *expressions: str, **values: object) -> str:
    """The text of a call. Named arguments are numbers and texts."""
    named = (f"{name}={literal(value)}" for name, value in values.items())
    return f"{routine}({', '.join([*expressions, *named])})"


class Operation:
    """Name the operands with `use`, add steps, name the results with `keep`, then `start` or `run`.

    One thread owns it. It keeps its operands alive until the daemon has bound them.
    """

    def __init__(self, name: str, connection: Connection) -> None:
        self.connection = connection
        self.request = SubmitJobRequest(lease=connection.lease.id)
        self.workflow = self.request.workflow
        self.workflow.name = name
        self.workflow.params["workflow_functions"] = "builtin"  # whatever names the plugins have taken
        self._variables: dict[object, str] = {}
        self._inputs: list[Stored] = []
        self._written: list[Stored] = []
        self._given_up: list[Stored] = []
        self._inline_bytes = 0

    def use(
        self, label: str, operand: Operand, dtype: DType | None = None, tiling: Tiling | None = None
    ) -> str:
        """The expression for an operand. `dtype` and `tiling` apply to one that has to be uploaded."""
        if not isinstance(operand, View):
            return self._send(
                label, operand, stored_dtype(operand.dtype if dtype is None else dtype), tiling or Tiling()
            )
        self.depend_on(operand.stored)
        operand.check_usable()
        variable = self._variables.get(operand.path)
        if variable is None:
            variable = self._variables[operand.path] = self.declare(label, ArraySource(use=operand.path))
        if operand.trans == "n":
            return variable
        return call("transpose", variable, conjugate=operand.trans == "c")

    def use_record(self, label: str, record: Stored) -> str:
        self.depend_on(record)
        return self.declare(label, ArraySource(use=record.name))

    def use_in_place(self, label: str, view: View) -> str:
        if not view.whole:
            raise ValueError(f"{label} is a transpose or part of a record: change a copy of it")
        view.stored.before_change()
        self._written.append(view.stored)
        return self.use(label, view)

    def overwrite(self, operand: Operand, allowed: bool, *others: Operand) -> bool:
        """Whether the routine may have the operand's tiles. If so, a remote operand is gone afterwards."""
        if not isinstance(operand, View):
            return True
        shared = any(isinstance(other, View) and other.stored is operand.stored for other in others)
        if not allowed or not operand.whole or shared:
            return False
        operand.stored.before_change()
        self._given_up.append(operand.stored)
        return True

    def depend_on(self, stored: Stored) -> None:
        if stored.connection.cluster.id != self.connection.cluster.id:
            raise ValueError("the arrays are in different clusters: move one with yard.asarray(a.to_numpy())")
        stored.connection.channel.check_open()
        stored.check_usable()
        self._inputs.append(stored)

    def declare(self, label: str, source: ArraySource) -> str:
        """The variable of a new entry of the workflow's arrays. Error messages call it `label`."""
        variable = f"{label}_{len(self.workflow.arrays)}" if label in self.workflow.arrays else label
        self.workflow.arrays[variable].CopyFrom(source)
        self.workflow.arrays[variable].label = label
        return variable

    def _send(self, label: str, array: Host, dtype: DType, tiling: Tiling) -> str:
        size = array.size * dtype.itemsize
        if self._inline_bytes + size <= _INLINE_BYTES:
            self._inline_bytes += size
            source = tiling.source()
            source.data.CopyFrom(to_inline(array, dtype))
            return self.declare(label, source)
        stored = upload(self.connection, array, dtype, tiling).stored
        self._inputs.append(stored)
        return self.declare(label, ArraySource(use=stored.name, consume=True))

    def temporary(self, expression: str) -> str:
        """The variable of a new step, so that no expression grows too long or too deep."""
        variable = f"value{len(self.workflow.steps)}"
        self.step(f"{variable} = {expression}")
        return variable

    def once(self, key: object, express: Callable[["Operation"], str]) -> str:
        """The variable for an expression that may be used several times."""
        if key not in self._variables:
            text = express(self)
            self._variables[key] = text if text.isidentifier() else self.temporary(text)
        return self._variables[key]

    def step(self, text: str) -> None:
        self.workflow.steps.add(call=text)

    def keep(self, variable: str, name: str | None = None) -> Stored:
        stored = Stored(self.connection, name)
        output = self.workflow.outputs[variable]
        output.keep, output.lease = stored.name, "" if stored.named else self.connection.lease.id
        self._written.append(stored)
        return stored

    def keep_array(self, expression: str, shape: Shape, dtype: DType) -> View:
        variable = f"result{len(self.workflow.outputs) or ''}"
        self.step(f"{variable} = {expression}")
        return View(self.keep(variable), shape, dtype)

    def _submit(self) -> JobChain:
        inputs = [stored.chain for stored in self._inputs if stored.chain]
        chain = self.connection.submit(self.request, inputs)
        for stored in self._written:
            stored.chain = chain
        return chain

    def start(self) -> JobChain:
        """Submits the job, and returns without waiting for it."""
        chain = self._submit()
        self._release()
        return chain

    def run(self) -> Job:
        """Waits, and raises the job's error. If it fails, the operands to be overwritten stay usable."""
        self.request.wait = True
        job = self.connection.result(self._submit())
        self._release()
        if "warning" in job.scalars:
            message = plain_text(job.scalars["warning"].text)
            warnings.warn(message, linalg_warning(), stacklevel=user_stacklevel())
        return job

    def finish(self, wait: bool) -> None:
        if wait:
            self.run()
        else:
            self.start()

    def _release(self) -> None:
        for stored in self._given_up:
            stored.give_up(_OVERWRITTEN)

    def array(self, expression: str, shape: Shape, dtype: DType, wait: bool = False) -> View:
        view = self.keep_array(expression, shape, dtype)
        self.finish(wait)
        return view

    def replace(self, target: View, expression: str) -> None:
        """Gives `target`, and so every view of its name, the value of an expression like it. It waits.

        The name changes over only if the job succeeds, and earlier jobs keep the value that they were given.
        """
        target.stored.before_change()
        if target.trans != "n":
            expression = call("transpose", expression, conjugate=target.trans == "c")
        self.step(f"result = {expression}")
        stored, output = target.stored, self.workflow.outputs["result"]
        output.keep, output.lease = stored.name, stored.connection.lease.id
        if stored.named:
            description = stored.describe(wait=False)
            output.lease = description.lease
            output.labels.update(description.labels)
        stored.triangle = None
        self._written.append(stored)
        self.run()

    def record(self, expression: str) -> tuple[Stored, Record]:
        """Waits for the record that the expression gives, and returns it with its description."""
        self.step(f"result = {expression}")
        stored = self.keep("result")
        return stored, self.run().kept["result"].record

    def fields(self, expression: str, *names: str) -> list[View]:
        """Waits for these arrays of the record that the expression gives. Each then stands alone."""
        self.step(f"record = {expression}")
        kept = {}
        for name in names:
            self.step(f"its_{name} = record.{name}")
            kept[f"its_{name}"] = self.keep(f"its_{name}")
        job = self.run()
        return [View.of(stored, job.kept[variable].layout) for variable, stored in kept.items()]

    def number(self, expression: str, dtype: DType) -> Any:
        self.step(f"result = {expression}")
        return dtype.type(from_scalar(self.run().scalars["result"]))
