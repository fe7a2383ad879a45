"""Compiling a kernel and all that it calls as one piece.

Numba optimises each function and makes machine code of it, and does both again inside every caller.
A function that is compiled to be called by a kernel needs neither by itself.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

ENVIRONMENT = "_ZN08NumbaEnv"  # how the names of Numba's globals for a function's constants begin


class _Part(JITCodeLibrary):
    """Code that is only linked into its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Numba goes on to write to the function's environment, so that alone gets an address."""
        codegen: Any = self._codegen
        lines = [str(codegen._create_empty_module(self.name))]
        variables = self._final_module.global_variables
        lines += [str(variable) for variable in variables if variable.name.startswith(ENVIRONMENT)]
        codegen._add_module(llvm.parse_assembly("\n".join(lines)))
        self._finalized = True


class PartCompiler(Compiler):
    """A `pipeline_class` whose results only compiled code can call."""

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Part(target.codegen(), "part"), *rest)
