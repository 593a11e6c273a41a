"""The cluster's kernels and routines, plugins' included, with their signatures."""

import ast
import difflib
import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from tileyard._arrays.array import Array, operand
from tileyard._arrays.described import described
from tileyard._arrays.record import Record
from tileyard._connection.connection import Connection
from tileyard._errors import InputError
from tileyard._operations.operation import Operation, call
from tileyard._terminal import plain_text
from tileyard._values.scalars import from_scalar, is_number, literal, plain
from tileyard.v1 import workflow_pb2
from tileyard.v1.error_pb2 import Error

_SIGNATURE = re.compile(r"\w+\((?P<parameters>.*)\)(?: -> (?P<result>\w+))?", re.DOTALL)
_PARAMETER = re.compile(r"""(\w+): ([^,=]+?)(?: = ("[^"]*"|'[^']*'|[^,]*))?(?:, |$)""")
_WORDS = {"true": True, "false": False, "none": None}


def _default(text: str) -> object:
    try:
        return _WORDS[text] if text in _WORDS else ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text


class Function:
    """A kernel or a routine. `kinds` has each parameter's kind, such as "inout tile<float64>"."""

    def __init__(self, description: workflow_pb2.Function) -> None:
        self.name, self.signature = description.name, description.signature
        self.summary, self.plugin = description.summary, description.plugin
        parts = _SIGNATURE.fullmatch(self.signature)
        assert parts is not None, self.signature
        self.result: str | None = parts["result"]
        parameters = _PARAMETER.findall(parts["parameters"])
        self.kinds: dict[str, str] = {name: kind for name, kind, _ in parameters}
        self._defaults = {name: _default(default) for name, _, default in parameters if default}
        self.__doc__ = f"{plain_text(self.signature)}\n\n{plain_text(self.summary)}"

    @property
    def __signature__(self) -> inspect.Signature:
        empty, kind = inspect.Parameter.empty, inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature(
            [
                inspect.Parameter(name, kind, default=self._defaults.get(name, empty), annotation=annotation)
                for name, annotation in self.kinds.items()
            ],
            return_annotation=self.result,
        )

    def _bind(self, positional: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that were given, by name."""
        arguments = dict(zip(self.kinds, positional, strict=False))
        if len(arguments) < len(positional):
            raise TypeError(f"too many arguments for {self.signature}")
        for name, value in named.items():
            if name in arguments or name not in self.kinds:
                raise TypeError(f"unknown or repeated argument {name!r} for {self.signature}")
            arguments[name] = value
        for name in self.kinds:
            if name not in arguments and name not in self._defaults:
                raise TypeError(f"missing argument {name!r} for {self.signature}")
        return arguments

    def __repr__(self) -> str:
        return plain_text(f"<{self.signature}{f' from {self.plugin}' if self.plugin else ''}>")


class Routine(Function):
    """Calling it waits, and returns an Array, a Record, a number or None."""

    def __init__(self, description: workflow_pb2.Function, connection: Connection) -> None:
        super().__init__(description)
        self._connection = connection

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        arguments = self._bind(positional, named)
        if self.result != "any":
            return self._run(arguments, keep=self.result in ("array", "record"))
        try:
            return self._run(arguments, keep=True)
        except InputError as error:
            # The job was refused while it was being sized, so nothing has run.
            if error._cause != Error.RESULT_IS_SCALAR:
                raise
        return self._run(arguments, keep=False)

    def _run(self, arguments: dict[str, Any], keep: bool) -> Any:
        operation = Operation(self.name, self._connection)
        texts = [f"{name}={self._expression(operation, name, value)}" for name, value in arguments.items()]
        first = arguments.get(next(iter(self.kinds), ""))
        if arguments.get("overwrite") and isinstance(first, Array):
            operation.overwrite(first._in_place(), True)
        operation.step(("result = " if self.result else "") + call(f"user.{self.name}", *texts))
        stored = operation.keep("result") if keep else None
        job = operation.run()
        if stored is not None:
            return described(stored, job.kept["result"])
        return from_scalar(job.scalars["result"]) if "result" in job.scalars else None

    def _expression(self, operation: Operation, name: str, value: Any) -> str:
        if self.kinds[name].startswith("inout"):
            if not isinstance(value, Array):
                raise TypeError(f"{self.name} changes {name} in place, so it must be a remote array")
            return operation.use_in_place(name, value._in_place())
        if isinstance(value, Record):
            value._require_whole()
            return operation.use_record(name, value._stored)
        if isinstance(value, Array) and value.ndim == 0:
            value = value.to_numpy()
        if value is None or isinstance(value, str) or is_number(plain(value)):
            return literal(value)
        return operation.use(name, operand(value))


F = TypeVar("F", bound=Function)


class Functions(Mapping[str, F]):
    """By name, as keys and as attributes."""

    def __init__(self, noun: str, functions: Mapping[str, F]) -> None:
        self._noun = noun
        self._functions = functions

    def __getitem__(self, name: str) -> F:
        return self._functions[name]

    def __getattr__(self, name: str) -> F:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._functions:
            near = difflib.get_close_matches(name, self._functions, 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise AttributeError(f"the cluster has no {self._noun} {name!r}{hint}")
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._functions]

    def __repr__(self) -> str:
        return "\n".join(function.signature for function in self._functions.values())
