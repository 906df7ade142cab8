"""Compiles one kernel to a file of machine code. `cache` runs this as a program.

Its arguments are that file, the kernel's fingerprint, the module that holds its `main`, and the processor's
name and features.
"""

import gc
import importlib
import sys
from pathlib import Path

import llvmlite.binding as llvm
from numba import cfunc, types

from fullrobin.common.learners.kernels.runtime import tiles
from fullrobin.common.learners.kernels.runtime.cache import ENTRY, fingerprint, link, target_machine
from fullrobin.common.learners.kernels.runtime.intrinsics import signature_of


def machine_code(kernel: str, processor: str, features: str) -> bytes:
    if "+avx512f" in features:
        tiles.columns_at_once = 4
    source = importlib.import_module(kernel)
    main = cfunc(types.void(*signature_of(source.main)), error_model="numpy")(source.main)
    module = llvm.parse_assembly(main.inspect_llvm())
    # With one public function, the optimiser drops numba's wrappers and their calls into Python.
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == main.native_name:
            symbol.name = ENTRY
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    machine = target_machine(processor, features)
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_unrolling = getattr(source, "UNROLL", True)
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    if any(function.name.startswith(("numba_", "NRT_")) for function in module.functions):
        raise RuntimeError("A kernel may raise or allocate, which needs numba's runtime.")
    code: bytes = machine.emit_object(module)
    return code


if __name__ == "__main__":
    gc.disable()  # numba makes millions of objects, and this process is short-lived.
    target, expected, kernel, processor, features = sys.argv[1:]
    code = machine_code(kernel, processor, features)
    if fingerprint(kernel) != expected:
        sys.exit("fullrobin's files have changed since it started. Start it again.")
    link(code)  # LLVM aborts on what it cannot link, and that had better end this process than the run.
    Path(target).write_bytes(code)
