"""Compile both kernels for one compute capability, with no GPU, and print what each uses.

Run as a script, because a process in which Triton interprets cannot compile.
"""

import subprocess
import sys
import tempfile

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from onewarp.render.cuda import device, kernels

POINTERS = {"table": "*i32", "surfaces": "*i64"}


def compile_kernel(kernel, constants, capability, **options):
    signature = {
        name: "constexpr" if name in constants else POINTERS.get(name, "i32")
        for name in kernel.arg_names
    }
    target = GPUTarget("cuda", capability, 32)
    aligned = {(place,): [["tt.divisibility", 16]] for place in range(len(POINTERS))}
    compiled = triton.compile(ASTSource(kernel, signature, constants, aligned), target, options)
    with tempfile.NamedTemporaryFile() as file:
        file.write(compiled.asm["cubin"])
        file.flush()
        tool = triton.knobs.nvidia.cuobjdump.path
        for option in "--list-elf", "--dump-resource-usage":
            subprocess.run([tool, option, file.name], check=True)


if __name__ == "__main__":
    tile = dict(zip(("HEIGHT", "WIDTH"), device.TILE, strict=True))
    compile_kernel(kernels.render, tile, int(sys.argv[1]), num_warps=device.WARPS)
    compile_kernel(kernels.average, {"BLOCK": device.MEAN_BLOCK}, int(sys.argv[1]))
