"""Vector functions that are compiled by themselves, once for each kind of data that turns up.

A kernel calls one through its address, as C calls through a pointer. So one loop serves every
type of pixel, and what two loops share is compiled once.
"""

import functools
import inspect
import re
from collections.abc import Callable, Hashable
from typing import Annotated, Any, get_args

from ..jit import Function, fast_kernel, inner_kernel, intrinsic
from .control import as_arguments, widened
from .memory import Memory

# A routine's arguments are these contiguous arrays, and integers.
Bytes, ByteRows = Annotated[Memory, "uint8", 1], Annotated[Memory, "uint8", 2]
Floats, FloatRows = Annotated[Memory, "float32", 1], Annotated[Memory, "float32", 2]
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
        compiled = self._compile(inner_kernel)
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

    @functools.cached_property
    def _entry(self) -> Function:
        return self._compile(fast_kernel).entry_point

    def __call__(self, *arguments: Any) -> None:
        self._entry(arguments)

    def _compile(self, as_kernel: Callable[[Function], Any]) -> Any:
        function, fixed = self._function, self._fixed

        @intrinsic
        def code(typing: Any, kinds: Any) -> Any:
            from numba import types
            from numba.core.cgutils import unpack_tuple

            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                given = unpack_tuple(builder, values[0])
                function(*fixed, *as_arguments(context, builder, kinds, given))
                return context.get_dummy_value()

            return types.void(kinds), generate

        def run(arguments: Any) -> None:
            code(arguments)

        # Compiled code is found by name, so two that differ must not share one.
        name = re.sub(r"\W+", "_", f"{function.__name__} {fixed} {as_kernel.__name__}")
        run.__name__, run.__qualname__ = function.__name__, name
        dispatcher, signature = as_kernel(run).compiled, (self._argument_types(),)
        dispatcher.compile(signature)
        return dispatcher.overloads[signature]

    def _argument_types(self) -> Any:
        from numba import types

        kinds = []
        for given in list(inspect.signature(self._function).parameters.values())[
            len(self._fixed) :
        ]:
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
    """In a kernel: `call(address, (first, second, ...))` runs a routine."""
    from numba import types

    kinds = types.Tuple(widened(kinds))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(types.none, [kinds])
        function = builder.inttoptr(values[0], kind.as_pointer())
        status, _ = convention.call_function(builder, function, types.none, [kinds], values[1:])
        with builder.if_then(status.is_error, likely=False):  # only when bounds are checked
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.void(types.int64, kinds), generate
