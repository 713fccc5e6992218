"""Has Numba write the exported functions as LLVM's IR, for any target and any options.

Optimizing would bake this processor's pointer size into the IR. Numba has one switch for that, which it
reads on import, so this runs as a process of its own.
"""

import inspect
import os
import subprocess
import sys
from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir

from zerodelay.errors import Error
from zerodelay.export import decoder, encoder, soft_float
from zerodelay.export.interface import Address

ENCODING, DECODING = (
    {name: function for name, function in vars(module).items() if name.startswith("zd_")}
    for module in (encoder, decoder)
)
INT64 = ir.IntType(64)
C_TYPES = {int: ir.IntType(32), Address: ir.IntType(8).as_pointer(), soft_float.Bits: INT64}


@cache
def portable_ir() -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # -P, since the working directory's files are not ours to import.
    command = [sys.executable, "-P", "-m", __name__]
    result = subprocess.run(command, env=environment | {"NUMBA_OPT": "0"}, capture_output=True, check=False)
    if result.returncode:
        raise Error(f"Numba could not compile the kernels: {result.stderr.decode(errors='replace')}")
    return result.stdout.decode()


def _with_c_interface(name: str, function: Any) -> binding.ModuleRef:
    """The function, in a wrapper from C's calling convention to Numba's."""
    hints = inspect.signature(function)
    kinds, result = (
        [C_TYPES[each.annotation] for each in hints.parameters.values()],
        C_TYPES[hints.return_annotation],
    )
    function.compile(signature := (numba.int64,) * len(kinds))
    compiled, module = function.overloads[signature], ir.Module()
    wrapper = ir.Function(module, ir.FunctionType(result, kinds), name)
    builder, context = ir.IRBuilder(wrapper.append_basic_block()), compiled.target_context
    words = [(builder.ptrtoint if arg.type.is_pointer else builder.sext)(arg, INT64) for arg in wrapper.args]
    inner, returned = context.declare_function(module, compiled.fndesc), compiled.signature.return_type
    builder.ret(
        builder.trunc(context.call_conv.call_function(builder, inner, returned, signature, words)[1], result)
    )
    linked = binding.parse_assembly(str(module))
    linked.link_in(compiled.library._get_module_for_linking(), preserve=True)
    return linked


if __name__ == "__main__":
    whole = binding.parse_assembly("")
    for entry in (ENCODING | DECODING | soft_float.ARM_CALLS).items():
        whole.link_in(_with_c_interface(*entry))
    sys.stdout.buffer.write(str(whole).encode())
