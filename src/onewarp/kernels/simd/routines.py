"""Vector functions that are compiled by themselves, once for each kind of data that turns up.

A kernel calls one through its address, as C calls through a pointer. So one loop serves every
type of pixel, and what two loops share is compiled once.
"""

import functools
import inspect
import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from typing import Annotated, Any, get_args

from ..jit import Function, addressed_kernel, fast_kernel, intrinsic
from .control import as_arguments, widened
from .memory import Memory

# A routine's arguments are these contiguous arrays, and integers.
Bytes = Annotated[Memory, "uint8", 1]
ByteRows = Annotated[Memory, "uint8", 2]
Floats = Annotated[Memory, "float32", 1]
FloatRows = Annotated[Memory, "float32", 2]
IntRows = Annotated[Memory, "int64", 2]
Places = Annotated[Memory, "int32", 1]
WordRows = Annotated[Memory, "uint32", 2]


class Routine:
    """Nothing checks the arguments of a call against the function's annotations."""

    def __init__(self, function: Callable[..., None], *fixed: Hashable) -> None:
        self._function, self._fixed = function, fixed

    @functools.cached_property
    def address(self) -> int:
        """For `call`."""
        compiled = self._compile(by_address=True)
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

    @functools.cached_property
    def _entry(self) -> Function:
        return self._compile(by_address=False).entry_point

    def __call__(self, *arguments: Any) -> None:
        self._entry(arguments)

    def _compile(self, by_address: bool) -> Any:
        function, fixed, kinds = self._function, self._fixed, self._argument_types()

        @intrinsic
        def code(typing: Any, given: Any) -> Any:
            from numba import types
            from numba.core.cgutils import unpack_tuple

            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                own = unpack_tuple(builder, values[0])
                if by_address:
                    own = _from_integers(context, builder, kinds, iter(own))
                function(*fixed, *as_arguments(context, builder, kinds, own))
                return context.get_dummy_value()

            return types.void(given), generate

        def run(arguments: Any) -> None:
            code(arguments)

        # Compiled code is found by name, so two that differ must not share one.
        name = re.sub(r"\W+", "_", f"{function.__name__} {fixed} {by_address}")
        run.__name__, run.__qualname__ = function.__name__, name
        kernel: Any = addressed_kernel(run) if by_address else fast_kernel(run)
        signature = (_integers(kinds) if by_address else kinds,)
        kernel.compiled.compile(signature)
        return kernel.compiled.overloads[signature]

    def _argument_types(self) -> Any:
        from numba import types

        kinds: list[Any] = []
        parameters = list(inspect.signature(self._function).parameters.values())
        for given in parameters[len(self._fixed) :]:
            if described := get_args(given.annotation):
                _, item, axes = described
                kinds.append(types.Array(getattr(types, item), axes, "C"))
            else:
                kinds.append(types.int64)
        return types.Tuple(kinds)


def routine(function: Callable[..., None]) -> Callable[..., Routine]:
    """Calling the result with the function's first arguments, which are plain values that shape
    the code, gives the `Routine` of the rest."""
    return functools.cache(functools.partial(Routine, function))


@intrinsic
def call(typing: Any, address: Any, kinds: Any) -> Any:
    """In a kernel: `call(address, (first, second, ...))` runs a routine.

    An array goes as its address and shape alone. All its fields would be three times the stores.
    """
    from numba import types
    from numba.core.cgutils import pack_array, unpack_tuple

    kinds = types.Tuple(widened(kinds))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        integers = []
        for given in as_arguments(context, builder, kinds, unpack_tuple(builder, values[1])):
            parts = [given.address(), *given.shape] if isinstance(given, Memory) else [given]
            integers += [part.value for part in parts]
        convention, taken, packed = (
            context.call_conv,
            [_integers(kinds)],
            pack_array(builder, integers),
        )
        kind = convention.get_function_type(types.none, taken)
        function = builder.inttoptr(values[0], kind.as_pointer())
        status, _ = convention.call_function(builder, function, types.none, taken, [packed])
        with builder.if_then(status.is_error, likely=False):  # only when bounds are checked
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.void(types.int64, kinds), generate


def _integers(kinds: Any) -> Any:
    from numba import types

    return types.UniTuple(types.int64, sum(1 + getattr(kind, "ndim", 0) for kind in kinds))


def _from_integers(context: Any, builder: Any, kinds: Any, integers: Iterator[Any]) -> list[Any]:
    values = []
    for kind in kinds:
        value = next(integers)
        if hasattr(kind, "ndim"):
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(value, array.data.type)
            shape = list(itertools.islice(integers, kind.ndim))
            # `Memory` looks at no strides.
            context.populate_array(
                array, data=data, shape=shape, strides=shape, itemsize=0, meminfo=None
            )
            value = array._getvalue()
        values.append(value)
    return values
